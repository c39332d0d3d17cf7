"""The first round: build both sides plainly, check that each agrees with itself, and learn how to compare them."""

import contextlib
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from dataclasses import dataclass

from ciel.errors import CielError
from ciel.oracle import Judge, Observation
from ciel.oracle.masks import Runs
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.sides.built import UNJUDGED, BuiltSide, build_side
from ciel.sides.cautions import cautions, last_words
from ciel.sides.context import Context
from ciel.sides.library_order import refuse_unknown_order
from ciel.sides.repeats import run_again, settle
from ciel.toolchain.process import Ending

_SOURCES_TIMEOUT, _PROJECT_TIMEOUT = 60.0, 1800.0
_SHORTEST_TIMEOUT = 10.0
_SLOWDOWN = 200
"""How many times longer than a plain run a promoted one may take; quad-precision math is that slow."""


@dataclass(frozen=True)
class Baseline:
    context: Context
    good: BuiltSide
    bad: BuiltSide
    good_run: Observation
    bad_run: Observation
    judge: Judge

    def agree(self, good: Observation, bad: Observation) -> bool:
        """Two runs that both fail the user's test do not agree, any more than two crashes do."""
        return self.judge.agree(good, bad) and not (self.context.job.test and good.run.status)

    def repeats(self, first: Observation, second: Observation) -> bool:
        """Whether two runs of one side did the same, which may be to fail in the same way."""
        if first.run.ending is not Ending.EXITED:
            return (first.run.ending, first.run.status) == (second.run.ending, second.run.status)
        return self.judge.agree(first, second)

    @property
    def may_change_arithmetic(self) -> bool:
        """Whether either side may compute other values than the source says."""
        return any(side.build.compiler.may_change_arithmetic for side in (self.good, self.bad))

    def plain_run(self, side: BuiltSide) -> Observation:
        return self.bad_run if side is self.bad else self.good_run

    def timeout(self, side: BuiltSide) -> float:
        """For a changed build. A side that hangs will do so in many trials, so it gets less patience."""
        usual = max(run.run.seconds for run in (self.good_run, self.bad_run) if run.run.ending is Ending.EXITED)
        if self.plain_run(side).run.ending is Ending.TIMED_OUT:
            return max(_SHORTEST_TIMEOUT if side.build.compiler.uses_gpu else 1.0, 30 * usual)
        return max(self.context.job.timeout or _SHORTEST_TIMEOUT, _SLOWDOWN * usual)


def plain_limit(job: Job) -> float:
    """Seconds for a plain run."""
    return job.timeout or (_SOURCES_TIMEOUT if job.sources else _PROJECT_TIMEOUT)


def measure(context: Context, when_built: Callable[[BuiltSide], object] | None = None) -> Baseline:
    """`when_built` is called with each side as soon as it is built, in that side's thread."""
    job, runner = context.job, context.runner
    context.announce("building both sides")
    limit = plain_limit(job)
    good_seconds: Future[float] = Future()

    def observe(spec: Side) -> tuple[BuiltSide, Runs]:
        side, name = build_side(context, spec), spec.name
        if when_built:
            when_built(side)
        patience = limit
        if name == "bad" and not job.timeout:
            with contextlib.suppress(TimeoutError):
                patience = min(limit, max(_SHORTEST_TIMEOUT, _SLOWDOWN * good_seconds.result(timeout=0.5)))
                patience = limit if side.build.compiler.uses_gpu else patience
        first = side.run(side.build.plain, patience)
        if job.test and first.run.stdout == UNJUDGED:
            raise CielError(
                f"the test {job.test!r} cannot judge the {name} side, {side.text!r}: it exited with status 125"
                + last_words(first)
            )
        if name == "good":
            _require_usable(side, first)
            good_seconds.set_result(first.run.seconds)
        return side, run_again(side, first, patience)

    started = runner.start(lambda: observe(job.good)), runner.start(lambda: observe(job.bad))
    (good, good_runs), (bad, bad_runs) = _results(*started)
    settled = settle({good: good_runs, bad: bad_runs}, limit)
    baseline = Baseline(context, good, bad, settled.runs[good][0], settled.runs[bad][0], settled.judge)
    _require_work(baseline)
    refuse_unknown_order(baseline)
    for caution in cautions(baseline):
        context.warn(caution)
    return baseline


def _results(
    good: Future[tuple[BuiltSide, Runs]], bad: Future[tuple[BuiltSide, Runs]]
) -> tuple[tuple[BuiltSide, Runs], tuple[BuiltSide, Runs]]:
    """The good side's error is the one to show when both fail, but a slow good side does not hold up the other's."""
    wait((good, bad), return_when=FIRST_EXCEPTION)
    if not good.done() and bad.done() and bad.exception():
        wait((good,), timeout=3)
        if not good.done():
            bad.result()
    return good.result(), bad.result()


def _require_usable(side: BuiltSide, observation: Observation) -> None:
    run, job = observation.run, side.context.job
    advice = {
        Ending.CRASHED: "Check its arguments and input; the good side must run to its end",
        Ending.TIMED_OUT: "Give it longer with --timeout, or a smaller input",
        Ending.FLOODED: "Make it print less, or give it a smaller input",
    }.get(run.ending)
    if job.test and run.ending is Ending.EXITED and run.status:
        raise CielError(f"the good side, {side.text!r}, does not pass the test {job.test!r}{last_words(observation)}")
    if side.spec.run and run.ending is Ending.EXITED and run.status in (126, 127):
        advice = "Check the command given with --run"
    if advice:
        raise CielError(f"the good side, {side.text!r}, {run.describe()}. {advice}{last_words(observation)}")


def _require_work(baseline: Baseline) -> None:
    """Two sides that only refuse their arguments have not been seen to agree."""
    good, bad = baseline.good_run, baseline.bad_run
    if good.run.status and not (good.run.stdout or any(good.files.values())) and baseline.agree(good, bad):
        place = "after --" if baseline.context.job.sources else "in --run"
        raise CielError(
            f"both sides {good.run.describe()} and gave no output to compare. Check the program's arguments ({place}) "
            f"and its input{last_words(good)}"
        )
