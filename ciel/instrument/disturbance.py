"""Whether instrumenting a side changed its result. If it did, what was observed is not what the plain build does."""

import contextlib
from dataclasses import dataclass, replace

from ciel.errors import CielError
from ciel.oracle import Observation
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.sides.repeats import rough_judge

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
    """For a job with one side. It costs one plain run, and more only if that gives another result."""
    limit = max(_SHORTEST_TIMEOUT, 3 * observation.run.seconds)
    first = side.run(side.build.plain, limit)
    if replace(first.run, seconds=0) == replace(observation.run, seconds=0) and first.files == observation.files:
        return Disturbance(False)
    with contextlib.suppress(CielError):
        judge = rough_judge(side, first, limit)
        if not judge.unstable and judge.agree(first, observation):
            return Disturbance(False)
        found = [] if judge.unstable or judge.noisy else judge.differences(first, observation, 1)
        if found:
            return Disturbance(True, (found[0].good.strip(), found[0].bad.strip()))
    return Disturbance(None)
