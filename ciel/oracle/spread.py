"""How far each compared number of one run moves in other runs of the same program, such as randomly rounded ones.

    spread = judge.spread(reference, runs)
    spread.worst(10, good, bad)        # the least settled numbers, with what two more runs gave for them
    spread.effect(run)                 # how far one run lies from the reference
    judge.allowing(spread, 4)          # a judge that sees only what lies beyond four times the spread

Every number costs a few machine words; `Number` objects are made only for those asked for.
"""

import functools
import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ciel.oracle import noise
from ciel.oracle.arrays import add_gaps, largest
from ciel.oracle.comparer import Comparer
from ciel.oracle.courses import Course, Elastic, Leeway, aligned, course, without_last_words
from ciel.oracle.judge import Judge
from ciel.oracle.outputs import part_name, where_of
from ciel.oracle.records import Effect, Number, Observation
from ciel.oracle.table import Array, Changes
from ciel.oracle.tally import Tally
from ciel.oracle.text import Text

_FEWEST_RUNS = 4
"""A number that fewer runs print, while others do not, has an infinite spread."""
_COUNT_FACTOR = 4
_NEARLY_ALL = 0.95
_KEPT = 70
"""Aligned texts: those of the random runs are asked for again and again."""


class _Output:
    """The numbers of one output, and their spreads."""

    def __init__(self, comparer: Comparer, data: bytes) -> None:
        self.text, self.data = comparer if isinstance(comparer, Text) else None, data
        self.table = comparer.table(data)
        self.sizes = np.abs(np.nan_to_num(self.table.values, nan=0, posinf=0, neginf=0))
        self.spreads = np.zeros(len(self.sizes))
        self.steps = np.full(len(self.sizes), np.inf)
        self.absences = np.zeros(len(self.sizes), int)
        self.is_reshaped = False
        self._aligned = functools.lru_cache(_KEPT if self.text else 1)(self._align)

    def compared(self, data: bytes | None) -> tuple[Changes, Array]:
        """The changes of the numbers that `data` has, and the positions of those that it lacks."""
        if data is None:
            return Changes.none()._replace(reshaped=True), np.arange(len(self.sizes))
        changes = self.table.changes(data)
        placed = self._aligned(data) if changes.reshaped else None
        if not placed:
            return changes, np.zeros(0, int)
        return self.table.changes(placed[0])._replace(reshaped=True), placed[1]

    def texts(self, data: bytes | None, positions: Sequence[int]) -> Sequence[str | None]:
        if data is None:
            return [None] * len(positions)
        placed = self._aligned(data) if self.is_reshaped else None
        if not placed:
            return self.table.texts(data, positions)
        found, is_absent = self.table.texts(placed[0], positions), np.isin(positions, placed[1])
        return [None if lacks else text for text, lacks in zip(found, is_absent, strict=True)]

    def _align(self, data: bytes) -> tuple[bytes, Array] | None:
        """A text that takes another course, or an array of another length, in this output's shape, with the positions
        that it lacks. One run with a time step more must not make every number's spread infinite."""
        if not self.text:
            return self.table.overlaid(data)
        if course(self.text, data) == self.course:
            return None
        placed = aligned(self.text, self.data, data)
        return placed.data, np.flatnonzero(np.isin(self._lines, placed.absent))

    @functools.cached_property
    def course(self) -> Course:
        return course(self.text, self.data) if self.text else Course()

    @functools.cached_property
    def _lines(self) -> Array:
        return np.array([number.line for number in self.table.numbers("", range(len(self.sizes)))], int)

    @functools.cached_property
    def least_settled(self) -> Array:
        """The positions, by their spread for their size. For when the spreads are final."""
        return np.lexsort((self.is_idle_count, -_ratio(self.spreads, self.sizes)))

    @functools.cached_property
    def is_idle_count(self) -> Array:
        """For each number, whether it is whole and never moves, as a header's count of threads is."""
        return np.asarray((self.spreads == 0) & (self.sizes == np.floor(self.sizes)))

    @functools.cached_property
    def as_a_whole(self) -> tuple[float, float] | None:
        """Of an array, the largest value and the largest spread."""
        is_array = not self.text and len(self.sizes) > 1
        return (largest(self.sizes), float(self.spreads.max())) if is_array else None

    def widen(self, changes: Changes) -> None:
        at = changes.positions
        self.spreads[at] = np.maximum(self.spreads[at], changes.amounts)
        self.steps[at] = np.minimum(self.steps[at], changes.steps)

    def allowances(self, factor: float) -> Array:
        moved = self.spreads > 0
        steps = np.where(moved & np.isfinite(self.steps), self.steps, 0)
        with np.errstate(over="ignore"):
            return np.asarray(factor * np.maximum.reduce([self.spreads, self._shared(), self._lent()]) + steps)

    def _lent(self) -> Array:
        """For a number that held still where nearly all of its column moved: a neighbour's spread, up to its own last
        bit that is set. What a cancellation leaves moves in steps that are far too large for its size to tell."""
        columns, moved = self.table.columns, (self.spreads > 0) & np.isfinite(self.spreads)
        is_lively = np.bincount(columns, moved) >= _NEARLY_ALL * np.bincount(columns)
        order = np.argsort(columns, kind="stable")
        ordered, is_joined = np.where(moved, self.spreads, np.inf)[order], np.diff(columns[order]) == 0
        nearby = np.full(len(order), np.inf)
        nearby[order[1:]] = np.where(is_joined, ordered[:-1], np.inf)
        nearby[order[:-1]] = np.minimum(nearby[order[:-1]], np.where(is_joined, ordered[1:], np.inf))
        still = (self.spreads == 0) & is_lively[columns] & np.isfinite(nearby)
        lent = np.zeros(len(order))
        lent[still] = np.minimum(nearby[still], _last_bits(self.sizes[still]))
        return lent

    def _shared(self) -> Array:
        """What each number is given because the others in its column move."""
        columns = self.table.columns
        moved = np.flatnonzero((self.spreads > 0) & np.isfinite(self.spreads) & (self.sizes > 0))
        relative = self.spreads[moved] / self.sizes[moved]
        order = np.lexsort((relative, columns[moved]))
        totals = np.bincount(columns)
        shared = np.zeros(len(totals))
        found = np.unique(columns[moved][order], return_index=True, return_counts=True)
        for column, start, count in zip(*found, strict=True):
            shared[column] = noise.shared_spread(float(relative[order[start + count // 2]]), count, totals[column])
        return np.asarray(shared[columns] * self.sizes)

    def relative(self, changes: Changes) -> Array:
        scale = np.maximum(self.sizes, np.nan_to_num(self.spreads, posinf=0))[changes.positions]
        return _ratio(changes.amounts, np.where(scale > 0, scale, np.nan_to_num(changes.amounts, posinf=1)))

    def in_spreads(self, changes: Changes) -> Array:
        return _ratio(changes.amounts, np.maximum(self.spreads[changes.positions], changes.steps))


def _last_bits(sizes: Array) -> Array:
    """The largest power of two that each is a multiple of."""
    fractions, exponents = np.frexp(sizes.astype(float))
    whole = np.ldexp(fractions, 53).astype(np.int64)
    return np.asarray(np.where(whole == 0, np.inf, np.ldexp((whole & -whole).astype(float), exponents - 53)))


def _ratio(amounts: Array, scales: Array) -> Array:
    """0 where both are 0 or both are infinite."""
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(amounts / scales, nan=0, posinf=np.inf))


class Spread:
    """Made by `Judge.spread`; safe to share between threads.

    A number's *spread* is its largest change from the reference in any of the runs. It is infinite if in some run the
    number turns into or from a NaN, an infinity or a word, or if few runs print it. Tolerances play no part in it.
    """

    def __init__(self, judge: Judge, reference: Observation, runs: Sequence[Observation]) -> None:
        self._judge, self.reference, self.runs = judge, reference, tuple(runs)
        parts = judge.outputs(reference)
        self._outputs = {part: _Output(judge.comparer(part, data), data) for part, data in parts.items()}
        self._in_runs = functools.lru_cache(len(parts))(self._texts_in_runs)
        reshaped = dict.fromkeys("exit" for run in runs if not reference.exits_like(run))
        for run in runs:
            for part, output, changes, absent in self._changes(run):
                output.widen(changes)
                output.absences[absent] += 1
                if changes.reshaped:
                    output.is_reshaped, reshaped[where_of(part)] = True, None
            reshaped |= dict.fromkeys(self._added(run))
        for output in self._outputs.values():
            output.spreads[output.absences > max(len(runs) - _FEWEST_RUNS, 0)] = np.inf
        self.reshaped = tuple(reshaped)
        """The outputs (or "exit") in which some run changed more than numbers: words, lines, shapes or opaque bytes."""

    @property
    def count(self) -> int:
        """How many numbers are compared."""
        return sum(len(output.spreads) for output in self._outputs.values())

    @property
    def moved(self) -> int:
        """How many have a spread."""
        return sum(int(np.count_nonzero(output.spreads)) for output in self._outputs.values())

    @property
    def unbounded(self) -> int:
        """How many have an infinite one."""
        return sum(int(np.isinf(output.spreads).sum()) for output in self._outputs.values())

    def worst(self, limit: int, *further: Observation, moved_in: Observation | None = None) -> list[Number]:
        """Up to `limit` numbers, those with the largest spread for their size first, and then in order of appearance.
        Whole numbers that never move come last.

        With `moved_in`, the numbers that this run changes come before all others, the farthest in spreads first.
        Each number has its text in the runs, and in the `further` ones.
        """
        leading = {part: changes for part, _, changes, _ in self._changes(moved_in)} if moved_in else {}
        ranked: list[tuple[float, float, bool, int, int, str]] = []
        for order, (part, output) in enumerate(self._outputs.items()):
            first, at = np.full(len(output.spreads), -1.0), output.least_settled
            if part in leading:
                first[leading[part].positions] = output.in_spreads(leading[part])
                at = at[np.argsort(-first[at], kind="stable")]
            at = at[:limit]
            for position, second in zip(at, _ratio(output.spreads[at], output.sizes[at]), strict=True):
                is_last = bool(output.is_idle_count[position])
                ranked.append((-first[position], -second, is_last, order, int(position), part))
        chosen = [(part, position) for *_, position, part in heapq.nsmallest(limit, ranked)]
        numbers = {
            (part, number.position): number
            for part in dict.fromkeys(part for part, _ in chosen)
            for number in self._numbers(part, sorted(at for name, at in chosen if name == part), further)
        }
        return [numbers[key] for key in chosen]

    def allowed_gaps(self, factor: float) -> Tally:
        """As if each number that moves differed by `factor` times its spread, and one in its last digit."""
        tally = Tally(count=self.moved, numeric=not self.unbounded)
        for output in self._outputs.values() if tally.numeric else ():
            moved = output.spreads > 0
            with np.errstate(all="ignore"):
                allowed = factor * output.spreads[moved] + np.minimum(output.steps, output.spreads)[moved]
                size = np.maximum(output.sizes[moved], allowed)
                add_gaps(tally, allowed, allowed / size, size)
        return tally

    def effect(self, run: Observation, among: Sequence[Number] | None = None) -> Effect:
        """How far `run` lies from the reference: in all numbers, or only in those given."""
        count, relative, spreads, reshaped = 0, 0.0, 0.0, not self.reference.exits_like(run)
        reshaped |= bool(self._added(run))
        for part, output, present, absent in self._changes(run):
            lost = Changes.all_lost(len(absent))._replace(positions=absent)
            positions, amounts, steps = map(np.concatenate, zip(present[:3], lost[:3], strict=True))
            changes = Changes(positions, amounts, steps, present.reshaped)
            kept = np.ones(len(changes.positions), bool)
            if among is not None:
                ours = [number.position for number in among if part_name(number.where, number.variable) == part]
                kept = np.isin(changes.positions, ours)
            count += int(kept.sum())
            relative = max(relative, float(output.relative(changes)[kept].max(initial=0)))
            spreads = max(spreads, float(output.in_spreads(changes)[kept].max(initial=0)))
            reshaped |= changes.reshaped
        return Effect(count, relative, spreads, reshaped)

    def widened(self, part: str, comparer: Comparer, factor: float) -> Comparer:
        """`comparer`, allowing each number of `part` at least `factor` times its spread, and likewise each count of
        lines."""
        output = self._outputs.get(part)
        if output is None:
            return comparer
        if output.spreads.any():
            comparer = output.table.allowing(comparer, output.allowances(factor))
        if not (isinstance(comparer, Text) and output.is_reshaped):
            return comparer
        leeway = Leeway.of(output.course, self._courses(part, self._completed), min(factor, _COUNT_FACTOR))
        return Elastic(comparer.rules, comparer.stream, comparer.habits, leeway)

    def ending_like(self, run: Observation) -> list[Observation]:
        """The runs that end with the exit status of `run`, and at the same point."""
        found = [other for other in self.runs if other.exits_like(run)]
        found = [other for other in found if self._judge.outputs(other).keys() == self._judge.outputs(run).keys()]
        for part, output in self._outputs.items():
            leeway = Leeway.of(output.course, self._courses(part, self._completed), _COUNT_FACTOR)
            courses = self._courses(part, [run, *found])
            own, *others = (without_last_words(item, output.course) if part == "stderr" else item for item in courses)
            found = [other for other, theirs in zip(found, others, strict=True) if leeway.covers(own, theirs)]
        return found

    def agree_until_it_ends(self, judge: Judge, whole: Observation, cut: Observation) -> bool:
        """Whether `judge` accepts the lines and the files that both runs have."""
        theirs = judge.outputs(cut)
        for part, data in judge.outputs(whole).items():
            comparer, other = judge.comparer(part, data), theirs.get(part, data)
            if isinstance(comparer, Text):
                other = aligned(comparer, data, other).data
            if next(comparer.mismatches(data, other), None):
                return False
        return True

    @property
    def _completed(self) -> list[Observation]:
        """A run that stops early says nothing of how many lines a whole one may have."""
        return [run for run in self.runs if run.exits_like(self.reference)]

    def _courses(self, part: str, runs: Sequence[Observation]) -> list[Course]:
        text = self._outputs[part].text
        return [course(text, self._judge.outputs(run).get(part, b"")) if text else Course() for run in runs]

    def _added(self, run: Observation) -> list[str]:
        return [where_of(part) for part in self._judge.outputs(run) if part not in self._outputs]

    def _changes(self, run: Observation) -> Iterator[tuple[str, _Output, Changes, Array]]:
        parts = self._judge.outputs(run)
        for part, output in self._outputs.items():
            yield part, output, *output.compared(parts.get(part))

    def _texts(self, part: str, positions: Sequence[int], run: Observation) -> Sequence[str | None]:
        return self._outputs[part].texts(self._judge.outputs(run).get(part), positions)

    def _texts_in_runs(self, part: str, positions: tuple[int, ...]) -> list[Sequence[str | None]]:
        """Each experiment asks for the same numbers again."""
        return [self._texts(part, list(positions), run) for run in self.runs]

    def _numbers(self, part: str, positions: Sequence[int], further: Sequence[Observation]) -> Iterator[Number]:
        output = self._outputs[part]
        in_runs, in_further = (
            self._in_runs(part, tuple(positions)),
            [self._texts(part, positions, run) for run in further],
        )
        for index, number in enumerate(output.table.numbers(where_of(part), positions)):
            others = tuple(found[index] for found in in_runs)
            spread = float(output.spreads[number.position])
            shown = [output.table.digits(text) for text in (number.text, *others) if text is not None]
            yield replace(
                number,
                printed_digits=max(shown),
                spread=spread,
                array=output.as_a_whole,
                others=others,
                further=tuple(found[index] for found in in_further),
            )
