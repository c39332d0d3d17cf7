"""Runs plain builds again, as often as it takes to learn what in their output is a result, and how steady it is.

A program that reads no clock runs twice. So does one whose timings the second, stretched run explains; if the sides
then agree only thanks to masks, a third run with a pinned clock shows that they print the same. Any other dependence on
the clock pins it for the rest of the job. Noise takes seven runs.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ciel.oracle import Judge, Observation, Rules, calibrate, needs_more_runs
from ciel.oracle.calibration import outcome
from ciel.oracle.evidence import is_seeded
from ciel.oracle.masks import Masks, Runs, find_masks, merged, without_steady_differences, without_timings
from ciel.sides import clock, runtimes
from ciel.sides.built import BuiltSide
from ciel.toolchain.process import Ending

_GRACE, _SLOWDOWN = 10.0, 10
"""A run with a scripted clock may take so many seconds more than so many times the real one."""
_RAISED_FLAGS = "^Note: The following floating-point exceptions are signalling:"
"""gfortran's runtime says this at a STOP."""


@dataclass(frozen=True)
class Settled:
    judge: Judge
    runs: Mapping[BuiltSide, Sequence[Observation]]
    """The plain runs of each side that the judge learnt from. Later runs are held against the first."""


def run_again(side: BuiltSide, first: Observation, limit: float) -> Runs:
    """The first run of a side, and a second. It needs nothing of the other side."""
    job = side.context.job
    if first.run.ending is Ending.EXITED and first.read_clock and job.rules.mask and not job.test:
        return Runs([first], [_scripted(side, first, _stretched(side, 1))])
    ended = first.run.ending in (Ending.EXITED, Ending.CRASHED)
    return Runs([first, side.run(side.build.plain, limit) if ended else first])


def settle(sides: Mapping[BuiltSide, Runs], limit: float) -> Settled:
    """For one side or two, the good one first. Pinning the clock affects every later run of the job."""
    return _Study(sides, limit).settle()


def rough_judge(side: BuiltSide, first: Observation, limit: float) -> Judge:
    """From the fewest runs that show a side's timings. It knows of noise, but not its extent, and pins no clock."""
    return _Study({side: run_again(side, first, limit)}, limit).so_far()[2]


def _stretched(side: BuiltSide, count: int) -> clock.Script:
    """No two runs of a job start at the same time."""
    return clock.stretched(2 * count if side.name == "bad" else 2 * count - 1)


def _scripted(side: BuiltSide, real: Observation, script: clock.Script) -> Observation:
    return side.run(side.build.plain, _GRACE + _SLOWDOWN * real.run.seconds, script=script)


class _Study:
    def __init__(self, sides: Mapping[BuiltSide, Runs], limit: float) -> None:
        self._sides, self._limit = sides, limit
        self._context = next(iter(sides)).context
        rules = Rules() if self._context.job.test else self._context.job.rules
        self._rules = replace(rules, two_runtimes=runtimes.differ(self._context.job, (side.build for side in sides)))
        self._real = {side: runs.real[0] for side, runs in sides.items()}
        self._ended = [side for side, run in self._real.items() if run.run.ending in (Ending.EXITED, Ending.CRASHED)]
        self._timed = [side for side, runs in sides.items() if runs.stretched]
        if len(self._timed) == 1:
            self._stretch_again()

    def settle(self) -> Settled:
        runs, masks, judge = self.so_far()
        if not self._timed:
            return self._with_noise(runs, masks)
        # A timing on a line that only one side prints has been stretched only once.
        good, bad = _both(runs)
        if not _is_steady(judge) and len(self._timed) == 2 and not judge.distance(good[0], bad[0]).numeric:
            self._stretch_again()
            runs, masks, judge = self.so_far()
        is_explained = _is_steady(judge)
        if is_explained and (not self._agree(judge, self._real) or self._agree_unmasked(self._real, masks)):
            return self._settled(runs, masks, judge)
        patience = 1 + 3 * max(self._real[side].run.seconds for side in self._ended)
        pinned = self._pinned(patience)
        if pinned is None:
            real = {side: list(made.real) for side, made in self._sides.items()}
            self._add_run(real, self._timed)
            return self._with_noise(real, masks)
        masks = merged(masks, self._masks([Runs([run]) for run in pinned.values()]))
        if is_explained and self._agree_unmasked(pinned, masks):
            return self._settled(runs, masks, judge)
        return self._pinned_for_good(pinned, masks, patience)

    def so_far(self) -> tuple[dict[BuiltSide, list[Observation]], Masks, Judge]:
        """The real and the stretched runs, and what they show."""
        runs = {side: [*made.real, *made.stretched] for side, made in self._sides.items()}
        masks = self._masks(list(self._sides.values()))
        return runs, masks, self._judge(runs, masks)

    def _stretch_again(self) -> None:
        more = self._context.runner.map(
            lambda side: _scripted(side, self._real[side], _stretched(side, 2)), self._timed
        )
        for side, run in zip(self._timed, more, strict=True):
            self._sides[side].stretched.append(run)

    def _pinned(self, patience: float) -> dict[BuiltSide, Observation] | None:
        """None if a side does not end as it did with the real clock."""
        self._context.announce("running both sides with the same clock")
        script = clock.pinned(patience)
        runs = self._context.runner.map(lambda side: _scripted(side, self._real[side], script), self._ended)
        pinned = self._real | dict(zip(self._ended, runs, strict=True))
        return pinned if all(outcome(pinned[side].run) == outcome(self._real[side].run) for side in pinned) else None

    def _pinned_for_good(self, pinned: Mapping[BuiltSide, Observation], masks: Masks, patience: float) -> Settled:
        # An instrumented build is slow, and must not be taken for a program that waits for the clock.
        is_polled = any(run.polled_clock for run in pinned.values())
        next(iter(pinned)).clock.usual = clock.pinned(patience if is_polled else 0)
        runs = {side: [run] for side, run in pinned.items()}
        self._add_run(runs, self._ended)
        settled = self._with_noise(runs, merged(masks, self._masks([Runs(made) for made in runs.values()])))
        if _is_steady(settled.judge) and self._depends_on_start(settled.judge, pinned):
            self._context.warn(
                "the output depends on when the program starts, as with a seed from the time, so Ciel gave every run "
                "the same scripted clock; your own runs will print other values"
            )
        return settled

    def _depends_on_start(self, judge: Judge, pinned: Mapping[BuiltSide, Observation]) -> bool:
        changes = [
            judge.changes(pinned[side], run)
            for side, made in self._sides.items()
            for run in made.stretched
            if run.exits_like(pinned[side])
        ]
        return any(is_seeded([seen.get(field) for seen in changes]) for field in set().union(*changes))

    def _with_noise(self, runs: Mapping[BuiltSide, list[Observation]], masks: Masks) -> Settled:
        while True:
            kept = without_steady_differences(
                self._rules, masks, list(runs.values()), [self._real[side] for side in runs]
            )
            judge = self._judge(runs, kept)
            if not needs_more_runs(judge, *_both(runs)):
                return self._settled(runs, kept, judge)
            self._context.announce("measuring the noise")
            self._add_run(runs, self._ended)

    def _settled(self, runs: Mapping[BuiltSide, list[Observation]], masks: Masks, judge: Judge) -> Settled:
        """The exception flags left raised are compared only if nothing else differs, as any rebuild moves them."""
        firsts = {side: made[0] for side, made in runs.items()}
        if any(_RAISED_FLAGS[1:].encode() in run.run.stderr for run in firsts.values()) and not self._rules.only:
            quiet = calibrate(replace(self._rules, ignore=(*self._rules.ignore, _RAISED_FLAGS)), *_both(runs), masks)
            if self._agree(judge, firsts) or not self._agree(quiet, firsts):
                judge = quiet
        return Settled(judge, runs)

    def _add_run(self, runs: Mapping[BuiltSide, list[Observation]], sides: list[BuiltSide]) -> None:
        more = self._context.runner.map(lambda side: side.run(side.build.plain, self._limit), sides)
        for side, run in zip(sides, more, strict=True):
            runs[side].append(run)

    def _masks(self, sides: list[Runs]) -> Masks:
        """A stretched run that ends differently has met a time limit, and shows nothing."""
        usable = [
            replace(made, stretched=[run for run in made.stretched if run.exits_like(made.real[0])]) for made in sides
        ]
        now = time.time()
        return find_masks(self._rules, usable, (now - self._context.stats.seconds - 1, now))

    def _judge(self, runs: Mapping[BuiltSide, list[Observation]], masks: Masks) -> Judge:
        return calibrate(self._rules, *_both(runs), masks)

    def _agree(self, judge: Judge, runs: Mapping[BuiltSide, Observation]) -> bool:
        good, *others = runs.values()
        return all(judge.agree(good, other) for other in others)

    def _agree_unmasked(self, runs: Mapping[BuiltSide, Observation], masks: Masks) -> bool:
        return self._agree(self._judge({side: [run] for side, run in runs.items()}, without_timings(masks)), runs)


def _is_steady(judge: Judge) -> bool:
    return not (judge.unstable or judge.noisy or judge.left_out)


def _both(runs: Mapping[BuiltSide, list[Observation]]) -> tuple[list[Observation], list[Observation]]:
    """The good side's runs and the bad side's. A side that is alone is both."""
    made = list(runs.values())
    return made[0], made[-1]
