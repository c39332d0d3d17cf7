"""Checks what the line tables suggest: against further runs, and against builds with marks in the branches."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.toolchain.process import Ending, Finished, Runner
from ciel.trace import marks
from ciel.trace.branches import Branch, Kind
from ciel.trace.divergence import Candidate, Findings, Search, Sides, compare
from ciel.trace.recording import PlainRun, Recorder, Recording, Subject
from ciel.trace.streams import Comparison, Moment, Sign

_QUICK_SECONDS, _QUICK_REPEATS = 0.5, 5
"""A short run has few outcomes, which chance repeats easily, and costs little to run again."""
_MOST_REBUILDS = 12


@dataclass(frozen=True)
class _Marked:
    """One side with marks, which behaved as the side does."""

    subject: Subject
    plain: PlainRun
    recording: Recording
    signs: list[list[Sign]]


@dataclass(frozen=True)
class Runs:
    recorder: Recorder
    runner: Runner
    limits: Sequence[float]
    """For each side, how long it may be traced."""
    agree: Callable[[Finished, Finished], bool]

    def again(self, sides: Sides | Sequence[_Marked]) -> list[Recording]:
        """Of the good and the bad side in turn."""
        is_quick = all(side.recording.run.seconds < _QUICK_SECONDS for side in sides)
        order = [0, 1] * (_QUICK_REPEATS if is_quick else 1)
        return self.runner.map(lambda n: self.recorder.record(sides[n].subject, sides[n].plain, self.limits[n]), order)


@dataclass(frozen=True)
class _Flip:
    branch: Branch
    thread: str
    moments: tuple[Moment, Moment]


class _Rebuild:
    """What both sides show with marks in some branches."""

    def __init__(self, branches: Sequence[Branch], sides: Sequence[_Marked], runs: Runs) -> None:
        self.sides, self._runs = sides, runs
        self.numbers = {branch: number for number, branch in enumerate(branches)}
        good, bad = (side.recording.traces for side in sides)
        self._found = {thread: self._compare((good[thread], bad[thread]), sides) for thread in good if thread in bad}

    @functools.cached_property
    def flips(self) -> list[_Flip]:
        """By thread, and then in the good side's order."""
        flips = []
        for thread, found in self._found.items():
            own = (_Flip(branch, thread, (a.sides[0].mismatch, a.sides[1].mismatch)) for branch, a in found.items())
            flips += sorted((flip for flip in own if flip.moments[1].evaluation), key=lambda flip: flip.moments[0].time)
        return flips

    def is_uneven(self, branch: Branch) -> bool:
        """Its totals differ, which neither another order of calls nor another sharing among threads explains."""
        totals = [[found[branch].sides[index].totals for found in self._found.values()] for index in range(2)]
        good, bad = (list(map(sum, zip(*rows, strict=True))) for rows in totals)
        return good != bad

    def alike(self, until: _Flip | None) -> set[Branch]:
        flips = self.flips[: self.flips.index(until)] if until else self.flips
        cut = {branch for found in self._found.values() for branch, comparison in found.items() if comparison.cut}
        shown = (branch for branch, number in self.numbers.items() if all(side.signs[number] for side in self.sides))
        return {b for b in shown if until or not self.is_uneven(b)} - {flip.branch for flip in flips} - cut

    def repeats(self, flip: _Flip) -> bool:
        for index, recording in enumerate(self._again):
            side, trace = self.sides[index % 2], recording.traces.get(flip.thread)
            if trace is None:
                return False
            again = self._compare((side.recording.traces[flip.thread], trace), (side, side))[flip.branch].sides[1]
            if again.mismatch.evaluation or sum(again.totals) < flip.moments[0].evaluation:
                return False
        return True

    def iteration(self, flip: _Flip) -> int | None:
        """Marks do not show a loop being left by a jump, so they count only the turns of one that has none."""
        loop = flip.branch if flip.branch.is_loop else flip.branch.loop
        if loop is None or loop.has_exit or loop not in self.numbers:
            return None
        return flip.moments[0].iteration + (loop is not flip.branch and loop.kind is Kind.DO)

    @functools.cached_property
    def _again(self) -> list[Recording]:
        return self._runs.again(self.sides)

    def _compare(self, traces: Sequence[Path], sides: Sequence[_Marked]) -> dict[Branch, Comparison]:
        signs = [side.signs for side in sides]
        return compare(self._runs.recorder.streams, list(self.numbers), signs, traces)


class Confirmation:
    def __init__(self, search: Search, sides: Sides, runs: Runs, outputs_differ: bool) -> None:
        self._search, self._sides, self._runs, self._outputs_differ = search, sides, runs, outputs_differ
        self._again: list[Recording] = []
        self._rebuilds: dict[tuple[Branch, ...], _Rebuild | None] = {}

    def findings(self) -> Findings:
        while not (settled := self._settled(self._repeatable())):
            pass
        return settled

    def _repeatable(self) -> Findings:
        """A branch that goes another way between two runs of one side says nothing about the builds."""
        while candidate := (findings := self._search.findings()).candidate:
            self._again = self._again or self._runs.again(self._sides)
            traces = [recording.traces.get(candidate.thread) for recording in self._again]
            if all(found and self._search.repeats(candidate, index % 2, found) for index, found in enumerate(traces)):
                break
            self._search.doubt(candidate.branch, "it goes different ways in two runs of one side")
        return findings

    def _settled(self, findings: Findings) -> Findings | None:
        """None if the candidate was ruled out."""
        candidate, search = findings.candidate, self._search
        if candidate and len(self._rebuilds) >= _MOST_REBUILDS:
            search.doubt(candidate.branch, "its jumps differ, as did those of many branches that went alike")
            return None
        rebuild = next(filter(None, map(self._rebuild, self._choices(findings))), None)
        if not rebuild:
            return findings
        own = next((f for f in rebuild.flips if candidate and (f.branch, f.thread) == candidate.place), None)
        if candidate and not own and candidate.branch in rebuild.numbers:
            search.doubt(candidate.branch, "its jumps differ, but it goes alike once both sides are rebuilt with marks")
            return None
        sure = (f for f in rebuild.flips if f is own or (rebuild.is_uneven(f.branch) and rebuild.repeats(f)))
        if first := next(sure, None):
            return search.findings(self._placed(first, rebuild, candidate), rebuild.alike(first))
        return findings if candidate else search.findings(alike=rebuild.alike(None))

    def _choices(self, findings: Findings) -> Iterator[list[Branch]]:
        """What to mark. The fewer the marks, the likelier the output is to stay as it is. Only a difference of the
        outputs that survives the marks lets them speak for a branch whose jumps show nothing."""
        own = [findings.candidate.branch] if findings.candidate else []
        ran = dict.fromkeys(self._search.ran)
        if self._outputs_differ:
            # A branch may have left no code at all. A `?:` by itself may stand where only a constant can.
            near = (branch for source in dict.fromkeys(branch.source for branch in ran) for branch in source.branches)
            yield list(ran | dict.fromkeys(b for b in near if b.parent or b.kind is not Kind.CHOICE))
            yield [branch for branch in ran if branch in own or self._search.may_be_floating(branch)]
        yield own

    def _rebuild(self, wanted: Sequence[Branch]) -> _Rebuild | None:
        """None if a side cannot be built so, or then behaves otherwise."""
        branches = tuple(branch for branch in wanted if branch.markable)
        if branches not in self._rebuilds and 0 < len(branches) <= marks.MOST:
            good, bad = self._runs.runner.map(lambda index: self._marked(index, branches), range(2))
            self._rebuilds[branches] = _Rebuild(branches, (good, bad), self._runs) if good and bad else None
        return self._rebuilds.get(branches)

    def _marked(self, index: int, branches: Sequence[Branch]) -> _Marked | None:
        runs, side = self._runs, self._sides[index]
        if not side.subject.marked:
            return None
        try:
            subject = replace(side.subject, program=side.subject.marked(branches))
            plain = runs.recorder.run_plainly(subject, (), runs.limits[index])
            hangs = {plain.run.ending, side.plain.run.ending} == {Ending.TIMED_OUT}
            if not (hangs or runs.agree(side.plain.run, plain.run)):
                return None
            recording = runs.recorder.record(subject, plain, runs.limits[index])
        except CielError:
            return None
        signs = marks.signs(plain, len(branches))
        is_whole = any(signs) and not recording.notes and recording.traces.keys() == side.recording.traces.keys()
        return _Marked(subject, plain, recording, signs) if is_whole or hangs else None

    def _placed(self, flip: _Flip, rebuild: _Rebuild, before: Candidate | None) -> Candidate:
        """The flip with its moments in the real traces, on each side whose jumps show it."""
        branch, thread, number = flip.branch, flip.thread, rebuild.numbers[flip.branch]
        if not before or before.place != (branch, thread):
            before = Candidate(branch, thread, (None, None))
        found = replace(before, marks=flip.moments, iteration=rebuild.iteration(flip))
        if not any(branch in side.readings.branches for side in self._sides):
            good_side = rebuild.sides[0]
            return replace(found, function=marks.function_of(good_side.plain, good_side.signs[number][0]))
        if not any(map(found.is_at_marks, range(2))):
            good, bad = (
                self._search.locate(branch, thread, index, other.recording.traces[thread], other.signs[number])
                for index, other in enumerate(reversed(rebuild.sides))
            )
            found = replace(found, moments=(good, bad))
        good, bad = (moment if found.is_at_marks(index) else None for index, moment in enumerate(found.moments))
        return replace(found, moments=(good, bad))
