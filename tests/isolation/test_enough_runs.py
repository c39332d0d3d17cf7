"""How many random runs are made before a difference is said to lie beyond the spread."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from ciel.isolation.accuracy import _with_enough_runs
from ciel.oracle import Judge, Observation, Rules, calibrate
from ciel.toolchain.process import Ending, Finished


@dataclass(frozen=True)
class Sides:
    context: SimpleNamespace
    judge: Judge
    good_run: Observation
    bad_run: Observation

    def agree(self, a, b):
        return self.judge.agree(a, b)


@pytest.mark.parametrize(
    ("seconds", "first", "moving_run", "runs", "is_within"),
    [
        (0.01, 8, 2, 8, True),
        (0.01, 8, 11, 16, True),
        (0.01, 8, 99, 16, False),
        (5, 4, 6, 8, True),
        (5, 4, 11, 8, False),
    ],
)
def test_a_cancellation_that_few_runs_miss_is_not_called_a_fault(seconds, first, moving_run, runs, is_within):
    good, bad = (
        Observation(Finished(Ending.EXITED, 0, text, b"", seconds), {}) for text in (b"d 6.9e-18\n", b"d 1.4e-17\n")
    )
    judge = calibrate(Rules(), [good], [bad])
    rounder = SimpleNamespace(failures=[], random_runs={}, allowing=lambda spread: judge.allowing(spread, 4))

    def spread(count):
        rounder.random_runs = {seed: bad if seed == moving_run else good for seed in range(count)}
        return judge.spread(good, list(rounder.random_runs.values()))

    rounder.spread = spread
    sides = Sides(SimpleNamespace(elapsed=0, round_seconds=1), judge, good, bad)
    accuracy = _with_enough_runs(sides, rounder, spread(first))
    assert (len(rounder.random_runs), accuracy.is_within_spread) == (runs, is_within)
