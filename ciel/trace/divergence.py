"""Finds the first source branch whose outcomes differ in a way that no optimisation explains.

An optimiser can drop evaluations of a branch, or add them, and then two sequences of outcomes differ though the source
took the same path. So a mismatch is named only with evidence against that. Otherwise the branch is undecided.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.families import GCC
from ciel.toolchain.flags import read
from ciel.trace.branches import Branch, Kind, Sources
from ciel.trace.evidence import Hindrance, Reading
from ciel.trace.result import Divergence, Undecided
from ciel.trace.side import Call, TracedSide
from ciel.trace.streams import Comparison, Moment, Outcome, Sign, Streams, Tally

Sides = tuple[TracedSide, TracedSide]
_RESHAPED = (Hindrance.SEVERAL_LOOPS, Hindrance.ROTATED, Hindrance.NO_LOOP)
_SWAPPED_MOST = 4
"""So many evaluations that are all opposite are more likely to have been read the wrong way round."""


@dataclass(frozen=True)
class Candidate:
    branch: Branch
    thread: str
    moments: tuple[Moment | None, Moment | None]
    """None on a side whose jumps do not show it."""
    deleted_on: int | None = None
    marks: tuple[Moment, Moment] | None = None
    """Where the sides part once they are rebuilt with marks in the branch."""
    iteration: int | None = None
    """As the marks count it, if they can."""
    function: str | None = None
    """Of a branch that has no instruction of its own in either real build."""

    @property
    def place(self) -> tuple[Branch, str]:
        return self.branch, self.thread

    def evaluation(self, moment: Moment) -> int:
        """Jumps count the first turn of each visit to a `do` loop, though no test comes before it."""
        return moment.evaluation - (moment.visit if self.branch.kind is Kind.DO else 0)

    def is_at_marks(self, index: int) -> bool:
        moment, mark = self.moments[index], self.marks and self.marks[index]
        return bool(moment and mark and (self.evaluation(moment), moment.outcome) == (mark.evaluation, mark.outcome))


@dataclass(frozen=True)
class Findings:
    candidate: Candidate | None
    divergence: Divergence | None
    compared: int
    undecided: tuple[Undecided, ...]
    marked: int
    """How many of those compared needed marks."""


def compare(
    streams: Streams, branches: Sequence[Branch], signs: Sequence[list[list[Sign]]], traces: Sequence[Path]
) -> dict[Branch, Comparison]:
    numbers: dict[Branch | None, int] = {branch: number for number, branch in enumerate(branches)}
    loops = [numbers.get(branch if branch.is_loop else branch.loop) for branch in branches]
    return dict(zip(branches, streams.compare(traces, signs, loops), strict=True))


class Search:
    def __init__(self, sides: Sides, sources: Sources, streams: Streams, outputs_differ: bool) -> None:
        self._sides, self._sources, self._streams, self._outputs_differ = sides, sources, streams, outputs_differ
        self._branches = list(dict.fromkeys(branch for side in sides for branch in side.readings.branches))
        entered = (branch for side in sides for branch in side.readings.entered)
        self.ran = list(dict.fromkeys((*self._branches, *entered)))
        """Also those that have no jump on either side."""
        self._threads = [thread for thread in sides[0].recording.traces if thread in sides[1].recording.traces]
        self._doubted: dict[Branch, str] = {}
        self._comparisons = {
            thread: self._compare(sides, [side.recording.traces[thread] for side in sides]) for thread in self._threads
        }

    def findings(self, candidate: Candidate | None = None, alike: Collection[Branch] = ()) -> Findings:
        """Marks may give the `candidate`, and show other branches to be `alike` up to it."""
        candidate = candidate or next(filter(None, map(self._earliest, self._threads)), None)
        reasons = {
            branch: self._obstacle(branch) or self._reason(branch, candidate)
            for branch in self._branches
            if self._ran_before(candidate, self._blocks(branch))
        } | dict.fromkeys(self._jumpless(candidate), f"on both sides, {Hindrance.REMOVED.value}")
        if candidate:
            reasons.pop(candidate.branch, None)
        undecided = [self._undecided(b, reason) for b, reason in reasons.items() if reason and b not in alike]
        compared, marked = len(reasons) - len(undecided), sum(map(bool, reasons.values())) - len(undecided)
        undecided += self._strays(candidate, {(item.file, item.line) for item in undecided})
        undecided.sort(key=lambda item: (not item.floating_point, item.file, item.line))
        divergence = self._divergence(candidate, is_first=not undecided) if candidate else None
        return Findings(candidate, divergence, compared, tuple(undecided), marked)

    def may_be_floating(self, branch: Branch) -> bool:
        return self._is_floating(branch) or not (branch.is_loop or any(r.signs for r in self._readings(branch)))

    def doubt(self, branch: Branch, reason: str) -> None:
        """Rule a branch out as the divergence."""
        self._doubted[branch] = reason

    def repeats(self, candidate: Candidate, index: int, trace: Path) -> bool:
        """Whether `trace`, of another run of one side, has all the branch's outcomes; a few may match by chance."""
        side, moment = self._sides[index], candidate.moments[index]
        again = self._compare((side, side), [side.recording.traces[candidate.thread], trace])[candidate.branch].sides[1]
        if moment is None:
            return True
        return sum(again.totals) >= moment.evaluation and not again.mismatch.evaluation

    def locate(self, branch: Branch, thread: str, index: int, trace: Path, signs: list[Sign]) -> Moment | None:
        """Where one side's jumps first show another outcome than the `signs` of another `trace`."""
        side = self._sides[index]
        if branch not in side.readings.branches or thread not in side.recording.traces:
            return None
        table = [self._signs(side), [signs if other is branch else [] for other in self._branches]]
        return (
            compare(self._streams, self._branches, table, [side.recording.traces[thread], trace])[branch]
            .sides[0]
            .mismatch
        )

    def _signs(self, side: TracedSide) -> list[list[Sign]]:
        readings = (side.readings.branches.get(branch) for branch in self._branches)
        return [reading.signs if reading and not reading.obstacle else [] for reading in readings]

    def _compare(self, sides: Sides, traces: Sequence[Path]) -> dict[Branch, Comparison]:
        return compare(self._streams, self._branches, [self._signs(side) for side in sides], traces)

    def _readings(self, branch: Branch) -> list[Reading]:
        return [side.readings.branches[branch] for side in self._sides if branch in side.readings.branches]

    def _reading(self, branch: Branch) -> Reading:
        return self._readings(branch)[0]

    def _function(self, branch: Branch) -> str:
        entered = (side.readings.entered[branch][0] for side in self._sides if branch in side.readings.entered)
        return self._reading(branch).scope.name if self._readings(branch) else next(entered)

    def _undecided(self, branch: Branch, reason: str) -> Undecided:
        place = branch.source.name, branch.start[0], self._function(branch)
        return Undecided(*place, branch.condition, reason, self._is_floating(branch))

    def _is_floating(self, branch: Branch) -> bool:
        return any(reading.is_floating for reading in self._readings(branch))

    def _blocks(self, branch: Branch) -> list[set[int]]:
        return [reading.blocks if (reading := side.readings.branches.get(branch)) else set() for side in self._sides]

    def _ran_before(self, candidate: Candidate | None, blocks: Sequence[set[int]]) -> bool:
        if candidate is None or not any(candidate.moments):
            return True
        pairs = zip(self._sides, candidate.moments, blocks, strict=True)
        return any(moment and side.arrival(candidate.thread, found) < moment.time for side, moment, found in pairs)

    def _obstacle(self, branch: Branch) -> str | None:
        for side in reversed(self._sides):
            reading = side.readings.branches.get(branch)
            absence = Hindrance.REMOVED if side.scopes else Hindrance.UNDESCRIBED
            if obstacle := reading.obstacle if reading else absence:
                return f"on the {side.subject.name} side, {obstacle.value}"
        return None

    def _reason(self, branch: Branch, candidate: Candidate | None) -> str | None:
        """Why a branch that both sides show cannot be said to agree up to the divergence."""
        if candidate is None or not any(candidate.moments):
            tallies = (found[branch].sides for found in self._comparisons.values())
            is_uneven = any(good.totals != bad.totals for good, bad in tallies)
            return self._doubted.get(branch, "one side tests it more often than the other" if is_uneven else None)
        pairs = zip(self._comparisons[candidate.thread][branch].sides, candidate.moments, strict=True)
        is_later = all(tally.mismatch.time > moment.time for tally, moment in pairs if moment)
        return None if is_later else self._doubted.get(branch)

    def _earliest(self, thread: str) -> Candidate | None:
        candidates = []
        for branch, comparison in self._comparisons[thread].items():
            good, bad = comparison.sides
            if branch in self._doubted:
                continue
            if deleted := self._deleted(branch, thread, comparison):
                candidates.append(deleted)
            elif bad.mismatch.evaluation:
                candidate = Candidate(branch, thread, (good.mismatch, bad.mismatch))
                if reason := next(self._objections(candidate, good, bad), None):
                    self._doubted[branch] = reason
                else:
                    candidates.append(candidate)
            elif comparison.cut:
                self._doubted[branch] = "it changed too often to be compared to the end"
            elif sum(good.totals) != sum(bad.totals) and (doubt := next(self._doubts(branch), None)):
                self._doubted[branch] = doubt
        clock = int(any(candidate.moments[0] is None for candidate in candidates))
        return min(candidates, key=lambda c: m.time if (m := c.moments[clock]) else math.inf, default=None)

    def _deleted(self, branch: Branch, thread: str, comparison: Comparison) -> Candidate | None:
        """A test for NaN or infinity that found one on one side, and that the other side's flags declare needless."""
        present = [index for index, side in enumerate(self._sides) if branch in side.readings.branches]
        if branch.if_finite is None or len(present) != 1 or not self._outputs_differ:
            return None
        moment, other = comparison.sides[present[0]].first[not branch.if_finite], self._sides[1 - present[0]]
        commands = (other.subject.flags, *(producer.split() for producer in {scope.producer for scope in other.scopes}))
        allowed = (GCC.allowed(read(words, GCC.syntax), on_device=False) for words in commands)
        if not moment.evaluation or not any(Cause.FINITE_MATH in causes for causes in allowed):
            return None
        if not other.scopes:
            return None
        return Candidate(
            branch, thread, (moment, None) if present == [0] else (None, moment), deleted_on=1 - present[0]
        )

    def _doubts(self, branch: Branch, *only: Hindrance) -> Iterator[str]:
        for side in reversed(self._sides):
            reading = side.readings.branches.get(branch)
            for doubt in reading.doubts if reading else ():
                if doubt in only or not only:
                    yield f"on the {side.subject.name} side, {doubt.value}"

    def _objections(self, candidate: Candidate, good: Tally, bad: Tally) -> Iterator[str]:
        """Each is a way in which the mismatch might arise with no change of path in the source."""
        branch = candidate.branch
        is_floating = self._is_floating(branch)
        if len(self._threads) > 1 and self._totals(branch, 0) == self._totals(branch, 1):
            yield "the threads may only have shared out the work differently"
        if good.totals[:2] == bad.totals[1::-1] and sum(good.totals) > _SWAPPED_MOST and good.mismatch.evaluation == 1:
            yield "its arms may have been read the wrong way round"
        # Dropping evaluations cannot change the outcomes and keep their number.
        is_aligned = not branch.is_loop and sum(good.totals) == sum(bad.totals) and good.totals != bad.totals
        yield from self._doubts(branch, *[Hindrance.MOVED] * is_aligned)
        if branch.is_loop:
            yield from self._loop_objections(branch, good, bad, is_floating)
        elif not is_aligned:
            yield from self._count_objections(branch, good, bad, is_floating)
        if not (is_aligned and is_floating):
            yield from self._context_objections(candidate)
        if not self._outputs_differ and not (is_aligned and is_floating and not any(self._doubts(branch))):
            yield "its jumps differ while the output does not, which optimisation can explain"

    def _totals(self, branch: Branch, index: int) -> list[int]:
        totals = (found[branch].sides[index].totals for found in self._comparisons.values())
        return [sum(column) for column in zip(*totals, strict=True)]

    def _loop_objections(self, branch: Branch, good: Tally, bad: Tally, is_floating: bool) -> Iterator[str]:
        visits = [tally.totals[Outcome.NO] + tally.totals[Outcome.LEFT] for tally in (good, bad)]
        fewer, more = sorted((good.turns, bad.turns))
        is_first_visit = good.mismatch.evaluation == good.mismatch.iteration
        if Outcome.LEFT in (good.mismatch.outcome, bad.mismatch.outcome):
            yield "the sides leave the loop by different jumps"
        if visits[0] != visits[1] and not (is_floating and fewer and (is_first_visit or _are_near(*visits))):
            yield "the sides enter the loop a different number of times, which optimisation can explain"
        if visits[0] != visits[1] or good.totals == bad.totals:
            yield from self._caller_objections(branch)
        if visits[0] != visits[1]:
            yield from self._outer_objections(branch)
        if is_floating:
            return
        if 2 * fewer <= more:
            yield "its counts differ as they do when a loop is unrolled or vectorised"
        shorter = self._sides[bad.turns < good.turns].readings.branches[branch]
        if not any(side.makes_integers for side in self._sides) or not shorter.scope.producer.startswith("GNU"):
            yield "its counts differ as they do when iterations are peeled off a loop"

    def _count_objections(self, branch: Branch, good: Tally, bad: Tally, is_floating: bool) -> Iterator[str]:
        """An `if` that leaves its loop is judged as the loop's own test would be."""
        counts = [
            tally.totals[Outcome.YES] if branch.leaves and branch.loop else sum(tally.totals) for tally in (good, bad)
        ]
        first_exit = min(tally.first[Outcome.YES].evaluation or math.inf for tally in (good, bad))
        is_early = good.mismatch.evaluation <= (first_exit if branch.leaves and branch.loop else 1)
        if not is_floating or not (is_early or _are_near(*counts)):
            yield "the sides test it a different number of times, which optimisation can explain"
        if counts[0] != counts[1] or good.totals == bad.totals:
            yield from self._caller_objections(branch)
        yes, no = (good.totals[outcome] - bad.totals[outcome] for outcome in (Outcome.YES, Outcome.NO))
        if yes * no < 0 or not branch.loop:
            return
        yield from self._outer_objections(branch)
        if yes + no and not (branch.loop.has_exit or self._is_floating(branch.loop)):
            yield "the sides test it a different number of times, which optimisation can explain"

    def _outer_objections(self, branch: Branch) -> Iterator[str]:
        """One side's outcomes may be the other's less those of an iteration that its compiler worked out or dropped."""
        for loop in (outer for outer in branch.ancestors if outer.is_loop and not outer.is_constant):
            readings = self._readings(loop)
            if len(readings) < 2 or any(Hindrance.PEELED in r.doubts or r.obstacle in _RESHAPED for r in readings):
                yield "a loop around it was unrolled or split, or lost some iterations to the code before it"

    def _calls_leading_to(self, side: TracedSide, branch: Branch) -> Iterator[Call]:
        names = [self._reading(branch).scope.name]
        for name in names:  # grows as it goes
            for call in side.callers.get(name, ()):
                yield call
                names += [call[0]] * (call[0] not in names)

    def _caller_objections(self, branch: Branch) -> Iterator[str]:
        for side in self._sides:
            sites: Counter[str] = Counter()
            for call in self._calls_leading_to(side, branch):
                sites[call[2]] += len(side.calls[call])
            for name in (name for name, count in sites.items() if count > 1):
                yield f"{name} is called from several places, and a compiler may merge or reorder such calls"

    def _context_objections(self, candidate: Candidate) -> Iterator[str]:
        """A compiler may drop a call whose result it has or does not need, or let one test stand for two."""
        name = self._reading(candidate.branch).scope.name
        for side, other, moment in zip(self._sides, reversed(self._sides), candidate.moments, strict=True):
            assert moment
            for call in self._calls_leading_to(side, candidate.branch):
                has_run = side.arrival(candidate.thread, set().union(*side.calls[call].values())) <= moment.time
                if has_run and len(side.calls[call]) > len(other.calls.get(call, ())):
                    yield f"on the {other.subject.name} side, a call of {call[2]} was removed or merged"
            for branch, reading in side.readings.branches.items():
                is_gone = reading.scope.name == name and branch not in other.readings.branches and not branch.is_loop
                is_twin = branch.condition == candidate.branch.condition or not self._is_floating(candidate.branch)
                if is_gone and (is_twin or _are_adjacent(branch, candidate.branch)):
                    yield f"on the {other.subject.name} side, its test may stand for line {branch.start[0]} too"

    def _jumpless(self, candidate: Candidate | None) -> Iterator[Branch]:
        """The branches that ran and show on neither side. In code that is not optimised, such a one is constant."""
        if not all(any(scope.is_optimised for scope in side.scopes) for side in self._sides):
            return
        good, bad = (side.readings.entered for side in self._sides)
        shown = set(self._branches)
        for branch in bad | good:
            blocks = [found[branch][1] if branch in found else set() for found in (good, bad)]
            if branch not in shown and not branch.is_constant and self._ran_before(candidate, blocks):
                yield branch

    def _strays(self, candidate: Candidate | None, listed: set[tuple[str, int]]) -> Iterator[Undecided]:
        for index, side in enumerate(self._sides):
            for (file, line), (scope, blocks) in side.readings.strays.items():
                place = self._sources.name(file), line
                if place not in listed and self._ran_before(candidate, [set(), blocks] if index else [blocks, set()]):
                    listed.add(place)
                    reason = "the code chooses here, but the text has no if, loop or ?: that Ciel can read"
                    yield Undecided(*place, scope.name, "", reason, False)

    def _iteration(self, candidate: Candidate) -> int | None:
        branch = candidate.branch
        loop, counts = branch if branch.is_loop else branch.loop, []
        for side, moment in zip(self._sides, candidate.moments, strict=True):
            reading = side.readings.branches.get(loop) if loop else None
            if reading and not reading.obstacle and not reading.doubts and moment and moment.iteration:
                counts.append(moment.iteration - (branch.kind is Kind.DO))
        return max(counts, default=None)  # unrolling can only lower a count

    def _divergence(self, candidate: Candidate, is_first: bool) -> Divergence:
        branch, marks, deleted = candidate.branch, candidate.marks, candidate.deleted_on
        good, bad = (bool(moment.outcome if moment else branch.if_finite) for moment in marks or candidate.moments)
        return Divergence(
            file=branch.source.name,
            line=branch.start[0],
            column=branch.start[1],
            function=candidate.function or self._function(branch),
            kind="flipped" if deleted is None else "deleted",
            condition=branch.condition,
            source=branch.source.text(branch.start[0]),
            thread=candidate.thread,
            evaluation=marks[0].evaluation if marks else candidate.evaluation(next(filter(None, candidate.moments))),
            iteration=candidate.iteration or self._iteration(candidate),
            good=good,
            bad=bad,
            deleted_on=None if deleted is None else self._sides[deleted].subject.name,
            is_first=is_first,
            is_confirmed=marks is not None,
        )


def _are_near(first: int, second: int) -> bool:
    """Nearer than moving a call out of a loop would leave them."""
    return 3 * min(first, second) > 2 * max(first, second)


def _are_adjacent(first: Branch, second: Branch) -> bool:
    """Whether they lie in one `if`, whose arms a compiler merges where their code is the same."""
    return any(not outer.is_loop and outer in (second, *second.ancestors) for outer in (first, *first.ancestors))
