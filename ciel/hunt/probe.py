"""The search's view of the function: it evaluates points, and keeps the best witness of each thing seen."""

import copy
import time
from collections.abc import Sequence

import numpy as np

from ciel.hunt import evaluator
from ciel.hunt.evaluator import Evaluator
from ciel.hunt.function import Function, Ints
from ciel.hunt.hazards import Hazards
from ciel.hunt.outcomes import EXCEPTIONS, FAILURES, WORST, Batch, Kind, classify, gaps_between
from ciel.hunt.space import Space

_FIRST_PATIENCE = 0.001
_FRESH = 1 << 32
_LOOKED_AT = 256
"""Rows of one kind in a batch that are considered as its witness."""


class Caller:
    """One function on one side. It learns where calls fail at a cost in time, and passes over such inputs.
    With `fresh`, each call on the host is made in a process of its own, which is a thousand times slower."""

    def __init__(self, process: Evaluator, which: int, function: Function, space: Space, fresh: bool = False) -> None:
        self.process, self._result, self._space, self.fresh = process, function.result, space, fresh
        self._which = which | _FRESH if fresh else which
        self.calls = self.returned = 0
        self._patience = min(_FIRST_PATIENCE, process.timeout)
        self._costly, self._crashing = Hazards(space, 4, 0.8), Hazards(space, 500, 0.999)

    @property
    def given_up(self) -> int:
        """How many calls were too slow, or cost a GPU's context."""
        return self._costly.losses

    def calibrate(self, points: Ints, deadline: float) -> None:
        """Raise the patience until the function's ordinary calls fit well within it."""
        while self._patience < self.process.timeout and not self.process.launches and time.monotonic() < deadline:
            _, statuses = self.process.run(self._which, self._space.bits(points), self._patience / 2, deadline)
            if 2 * np.count_nonzero(statuses == evaluator.HUNG) <= len(statuses):
                return
            self._patience = min(4 * self._patience, self.process.timeout)
            points = points[:2]

    def __call__(self, points: Ints, deadline: float, avoids_crashes: bool = True) -> Batch:
        results, statuses = np.zeros(len(points), np.int64), np.full(len(points), evaluator.NOT_RUN, np.uint8)
        todo = np.arange(len(points))
        while time.monotonic() < deadline:
            todo = self._costly.safe(points, todo)
            if not len(todo := self._crashing.safe(points, todo) if avoids_crashes else todo):
                break
            whole = len(todo) == len(points)
            bits = self._space.bits(points if whole else points[todo])
            got, ended = self.process.run(self._which, bits, self._patience, deadline)
            if not self.given_up and not self.process.launches:
                self._excuse(bits, got, ended, deadline)
            rows = slice(len(got)) if whole else todo[: len(got)]
            results[rows], statuses[rows] = got, ended
            self._learn(points[rows], ended)
            todo = todo[len(got) :]
        return classify(results, statuses, self._result)

    def alone(self, point: Ints) -> Batch:
        """One call with the full timeout: on the host in a new process, on a GPU in a launch of its own."""
        if not self.process.launches:
            self.process.stop()
        bits = self._space.bits(point[None])
        while True:
            results, statuses = self.process.run(self._which, bits, self.process.timeout, time.monotonic() + 60)
            if len(results):
                return classify(results, statuses, self._result)

    def keeps_state(self, points: Ints, deadline: float) -> bool:
        """Whether some point gives another result when a new process goes through them all backwards."""
        batches, uncounted = [], copy.copy(self)
        for order in (points, points[::-1]):
            self.process.stop()
            batches.append(uncounted(order, deadline))
        forwards, backwards = batches[0], batches[1][np.arange(len(points))[::-1]]
        returned = (forwards.statuses == evaluator.RETURNED) & (backwards.statuses == evaluator.RETURNED)
        return bool(gaps_between(forwards, backwards)[returned].any())

    def _excuse(self, bits: Ints, results: Ints, statuses: evaluator.Statuses, deadline: float) -> None:
        """Until a call has proved slow, one that seems so gets a second chance: a hiccup of the machine must not
        change the course of a seeded search."""
        for row in np.flatnonzero(statuses == evaluator.HUNG):
            result, status = self.process.run(self._which, bits[row][None], 2 * self._patience, deadline)
            if not len(status) or status[0] == evaluator.HUNG:
                return
            results[row], statuses[row] = result[0], status[0]

    def _learn(self, points: Ints, statuses: evaluator.Statuses) -> None:
        failed = statuses != evaluator.RETURNED
        self.calls += len(statuses)
        self.returned += len(statuses) - int(np.count_nonzero(failed))
        costly = failed if self.process.launches else statuses == evaluator.HUNG
        self._costly.record(points, costly)
        self._crashing.record(points, failed & ~costly)


class Probe:
    """With two callers, good and bad, it looks for gaps between them and for failures of the bad one alone."""

    def __init__(self, callers: Sequence[Caller], space: Space, seconds: float) -> None:
        self.callers, self.space = tuple(callers), space
        self.deadline = time.monotonic() + seconds
        self.compares = len(callers) == 2
        self.witnesses: dict[tuple[Kind, bool], tuple[float, Ints]] = {}
        """The least odd point of each kind, with its oddness. A function of one argument has one for each sign."""
        self.widest: dict[bool, tuple[tuple[int, float], Ints]] = {}
        """The point with the widest gap, by whether both results are finite."""

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.deadline

    @property
    def missing(self) -> list[Kind]:
        found = {kind for kind, _ in self.witnesses}
        return [kind for kind in EXCEPTIONS if kind not in found]

    def __call__(self, points: Ints) -> Batch:
        if self.compares:
            return self._compare(points)
        batch = self.callers[0](points, self.deadline)
        self._note_kinds(points, batch, (*EXCEPTIONS, *FAILURES))
        return batch

    def _compare(self, points: Ints) -> Batch:
        # The good side leaves the bad one time to answer for the same points.
        good = self.callers[0](points, (time.monotonic() + self.deadline) / 2)
        rows = np.flatnonzero(good.statuses == evaluator.RETURNED)
        bad = self.callers[1](points[rows], self.deadline)
        self._note_kinds(points[rows], bad, FAILURES)
        gaps = np.zeros(len(points), np.int64)
        gaps[rows] = gaps_between(good[rows], bad)
        for finite, these in ((True, np.where(gaps < WORST, gaps, 0)), (False, np.where(gaps == WORST, gaps, 0))):
            if widest := int(these.max(initial=0)):
                oddness, point = self._plainest(points[np.flatnonzero(these == widest)[:_LOOKED_AT]])
                if finite not in self.widest or (widest, -oddness) > self.widest[finite][0]:
                    self.widest[finite] = (widest, -oddness), point
        return Batch(good.kinds, good.levels, good.statuses, gaps)

    def _note_kinds(self, points: Ints, batch: Batch, wanted: Sequence[Kind]) -> None:
        counts = np.bincount(batch.kinds, minlength=len(Kind))
        for kind in (kind for kind in wanted if counts[kind]):
            rows = np.flatnonzero(batch.kinds == np.uint8(kind))
            found = points[rows[:: len(rows) // _LOOKED_AT + 1]]
            by_sign = found.shape[1] == 1 and kind not in FAILURES
            groups = (found[found[:, 0] >= 0], found[found[:, 0] < 0]) if by_sign else (found,)
            for negative, group in enumerate(groups):
                # A plain input that is slow may be only that, so the oddest one stands for a hang.
                if len(group):
                    best, key = self._plainest(group, -1 if kind is Kind.HANG else 1), (kind, bool(negative))
                    is_better = key not in self.witnesses or best[0] < self.witnesses[key][0]
                    if is_better and (kind is not Kind.CRASH or self._crashes_alone(best[1])):
                        self.witnesses[key] = best

    def _crashes_alone(self, point: Ints) -> bool:
        """A crash may come from the damage that an earlier one left, and must not displace a true witness."""
        caller = self.callers[-1]
        return caller.process.launches or caller.alone(point).kinds[0] == Kind.CRASH

    def _plainest(self, points: Ints, direction: int = 1) -> tuple[float, Ints]:
        oddness = direction * self.space.oddness(points)
        row = int(oddness.argmin())
        return float(oddness[row]), points[row].copy()
