"""`compare`, and the part of every result that the first round gives."""

from dataclasses import replace

from ciel import result
from ciel.engine.baseline import Baseline, measure
from ciel.engine.context import Context, Listener
from ciel.program.job import Job
from ciel.toolchain.process import Runner

_MEASURED_BYTES = 4 << 20


def compare(job: Job, listener: Listener | None = None) -> result.Result:
    with Runner(job.jobs) as runner:
        baseline = measure(Context(job, runner, listener))
        return finished(first_result(baseline), baseline.context)


def first_result(baseline: Baseline) -> result.Result:
    """Its verdict is `unstable`, `consistent` or `different`."""
    judge, good, bad = baseline.judge, baseline.good_run, baseline.bad_run
    same = baseline.agree(good, bad)
    varying = [result.Varying(where=m.where, line=m.line, text=m.text, kind=m.kind.value) for m in judge.masked]
    varying += [result.Varying(where=n.where, line=n.line, text=n.text, kind="noise") for n in judge.noisy]
    is_short = len(good.run.stdout) <= _MEASURED_BYTES
    return result.Result(
        verdict="unstable" if judge.unstable else "consistent" if same else "different",
        good=_side(baseline, "good"),
        bad=_side(baseline, "bad"),
        reason=judge.unstable,
        differences=_differences(baseline),
        tolerance=judge.distance(good, bad).suggestion if is_short and not same and not judge.unstable else None,
        varying=tuple(dict.fromkeys(varying)),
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
    return result.Side(configuration=side.text, ending=run.ending.value, status=status, notes=tuple(side.build.notes))


def finished(draft: result.Result, context: Context) -> result.Result:
    return replace(draft, warnings=tuple(context.warnings), stats=context.stats)
