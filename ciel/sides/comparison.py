"""`compare`, and the part of every result that the first round gives."""

from dataclasses import replace

from ciel import result
from ciel.oracle import Noisy
from ciel.program.job import Job
from ciel.sides.baseline import Baseline, measure
from ciel.sides.context import Context, Listener
from ciel.toolchain.process import Ending

_MEASURED_BYTES = 4 << 20
_CLOCK_TICK = 1.0
"""Two longer runs of a program that is seeded by a clock out of Ciel's reach have differed already."""


def compare(job: Job, listener: Listener | None = None) -> result.Result:
    with job.runner() as runner:
        baseline = measure(Context(job, runner, listener))
        draft = first_result(baseline)
        if draft.verdict == "different" and (change := instability(baseline, _CLOCK_TICK)):
            draft = replace(draft, verdict="unstable", reason=change, tolerance=None)
        return finished(draft, baseline.context)


def instability(baseline: Baseline, quicker_than: float | None) -> str | None:
    """Two runs in a row can agree by luck, or by reading the clock in one second, so this runs each side once more.
    With `quicker_than`, only a side that takes fewer seconds than that and has no GPU to wait for."""
    sides = [side for side in (baseline.good, baseline.bad) if baseline.plain_run(side).run.ending is Ending.EXITED]
    if quicker_than:
        sides = [
            side
            for side in sides
            if not side.build.compiler.uses_gpu and baseline.plain_run(side).run.seconds < quicker_than
        ]
    runs = baseline.context.runner.map(lambda side: side.run(side.build.plain, baseline.timeout(side)), sides)
    for side, run in zip(sides, runs, strict=True):
        if not baseline.repeats(baseline.plain_run(side), run):
            first = baseline.judge.differences(baseline.plain_run(side), run, 1)[0]
            return f"The {side.name} side disagrees with itself: it gave '{first.good}', and later '{first.bad}'."
    return None


def first_result(baseline: Baseline) -> result.Result:
    """Its verdict is `unstable`, `consistent` or `different`."""
    judge, good, bad = baseline.judge, baseline.good_run, baseline.bad_run
    same = baseline.agree(good, bad)
    varying = [result.Varying(where=m.where, line=m.line, text=m.text, kind=m.kind.value) for m in judge.masked]
    varying += [result.Varying(where=n.where, line=n.line, text=n.text, kind="noise") for n in judge.noisy]
    is_short = len(good.run.stdout) + len(good.run.stderr) <= _MEASURED_BYTES
    return result.Result(
        verdict="unstable" if judge.unstable else "consistent" if same else "different",
        good=_side(baseline, "good"),
        bad=_side(baseline, "bad"),
        reason=judge.unstable or (_within_noise(judge.loudest) if same and judge.loudest else None),
        differences=_differences(baseline),
        tolerance=judge.distance(good, bad).suggestion if is_short and not same and not judge.unstable else None,
        varying=tuple(dict.fromkeys(varying)),
    )


def _within_noise(noisy: Noisy) -> str:
    return (
        f"The sides agree within their run-to-run noise. It is largest for its size in '{noisy.text.strip()}' "
        f"({noisy.where}:{noisy.line}), which varies by {noisy.spread:.2g}, or {noisy.relative:.1g} of its value."
    )


def _differences(baseline: Baseline) -> tuple[result.Difference, ...]:
    good, bad = baseline.good_run, baseline.bad_run
    if bad.own_status is not None:
        return (result.Difference(where="test", line=0, good="passes", bad="fails"),) if bad.run.status else ()
    found = baseline.judge.differences(good, bad)
    if baseline.context.job.test:  # the bad side did not get as far as the test, so only the endings compare
        found = found[:1]
    return tuple(result.Difference(**vars(difference)) for difference in found)


def _side(baseline: Baseline, name: str) -> result.Side:
    side = baseline.good if name == "good" else baseline.bad
    observation = baseline.plain_run(side)
    run = observation.run
    status = run.status if observation.own_status is None else observation.own_status
    own, other = side.spec, (baseline.bad if name == "good" else baseline.good).spec
    return result.Side(
        configuration=side.text,
        ending=run.ending.value,
        status=status,
        notes=tuple(side.build.notes),
        build=own.build if own.build != other.build else None,
        run=own.run if own.run != other.run else None,
    )


def finished(draft: result.Result, context: Context) -> result.Result:
    return replace(draft, warnings=tuple(context.warnings), stats=context.stats)
