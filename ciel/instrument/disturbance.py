"""Whether instrumenting a side changed its result. If it did, what was observed is not what the plain build does."""

import contextlib
from dataclasses import dataclass

from ciel.errors import CielError
from ciel.oracle import Observation, calibrate
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide

_SHORTEST_TIMEOUT = 10.0


@dataclass(frozen=True)
class Disturbance:
    changed: bool | None
    """None when the plain build's own result varies too much to tell."""
    example: tuple[str, str] | None = None
    """The first piece of output that changed, before and after, where that was looked for."""


def against_baseline(baseline: Baseline, side: BuiltSide, observation: Observation) -> Disturbance:
    return Disturbance(not baseline.repeats(baseline.plain_run(side), observation))


def against_plain_runs(side: BuiltSide, observation: Observation) -> Disturbance:
    """For a job with one side. It costs one plain run, or two if the first gives another result."""

    def plain() -> Observation:
        return side.run(side.build.plain, max(_SHORTEST_TIMEOUT, 3 * observation.run.seconds))

    def outcome(one: Observation) -> tuple[object, ...]:
        return one.run.ending, one.run.status, one.run.stdout, one.files

    rules, first = side.context.job.rules, plain()
    if outcome(first) == outcome(observation):
        return Disturbance(False)
    with contextlib.suppress(CielError):
        if calibrate(rules, [first], [observation]).agree(first, observation):
            return Disturbance(False)
        judge = calibrate(rules, [first, plain()], [observation])
        if judge.agree(first, observation):
            return Disturbance(False)
        found = [] if judge.unstable else judge.differences(first, observation, 1)
        if found:
            return Disturbance(True, (found[0].good.strip(), found[0].bad.strip()))
    return Disturbance(None)
