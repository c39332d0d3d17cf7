"""How far each compared number of one run moves in other runs of the same program, such as randomly rounded ones.

    spread = judge.spread(reference, runs)
    spread.worst(10, good, bad)        # the least settled numbers, with what two more runs gave for them
    spread.effect(run)                 # how far one run lies from the reference
    judge.allowing(spread, 4)          # a judge that sees only what lies beyond four times the spread

Every number costs a few machine words; `Number` objects are made only for those asked for.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ciel.oracle import noise
from ciel.oracle.comparer import Comparer
from ciel.oracle.judge import Judge
from ciel.oracle.outputs import part_name, where_of
from ciel.oracle.records import Effect, Number, Observation
from ciel.oracle.table import Array, Changes, Table


class _Output:
    """The numbers of one output, and their spreads."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.sizes = np.abs(np.nan_to_num(table.values, nan=0, posinf=0, neginf=0))
        self.spreads = np.zeros(len(self.sizes))
        self.steps = np.full(len(self.sizes), np.inf)

    def widen(self, changes: Changes) -> None:
        at = changes.positions
        self.spreads[at] = np.maximum(self.spreads[at], changes.amounts)
        self.steps[at] = np.minimum(self.steps[at], changes.steps)

    def allowances(self, factor: float) -> Array:
        moved = self.spreads > 0
        steps = np.where(moved & np.isfinite(self.steps), self.steps, 0)
        with np.errstate(over="ignore"):
            return np.asarray(factor * np.maximum(self.spreads, self._shared()) + steps)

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


def _ratio(amounts: Array, scales: Array) -> Array:
    """0 where both are 0 or both are infinite."""
    with np.errstate(all="ignore"):
        return np.asarray(np.nan_to_num(amounts / scales, nan=0, posinf=np.inf))


class Spread:
    """Made by `Judge.spread`; safe to share between threads.

    A number's *spread* is its largest change from the reference in any of the runs. It is infinite if in some run the
    number is absent, or turns into or from a NaN, an infinity or a word. Tolerances play no part in it.
    """

    def __init__(self, judge: Judge, reference: Observation, runs: Sequence[Observation]) -> None:
        self._judge, self.reference, self.runs = judge, reference, tuple(runs)
        parts = judge.outputs(reference)
        self._outputs = {part: _Output(judge.comparer(part, data).table(data)) for part, data in parts.items()}
        reshaped = dict.fromkeys("exit" for run in runs if not reference.exits_like(run))
        for run in runs:
            for part, output, changes in self._changes(run):
                output.widen(changes)
                if changes.reshaped:
                    reshaped[where_of(part)] = None
            reshaped |= dict.fromkeys(self._added(run))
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

        With `moved_in`, the numbers that this run changes come before all others, the farthest in spreads first.
        Each number has its text in the runs, and in the `further` ones.
        """
        leading = {part: changes for part, _, changes in self._changes(moved_in)} if moved_in else {}
        ranked: list[tuple[float, float, int, int, str]] = []
        for order, (part, output) in enumerate(self._outputs.items()):
            first, second = np.full(len(output.spreads), -1.0), _ratio(output.spreads, output.sizes)
            if part in leading:
                first[leading[part].positions] = output.in_spreads(leading[part])
            for position in np.lexsort((-second, -first))[:limit]:
                ranked.append((-first[position], -second[position], order, int(position), part))
        chosen = [(part, position) for *_, position, part in heapq.nsmallest(limit, ranked)]
        numbers = {
            (part, number.position): number
            for part in dict.fromkeys(part for part, _ in chosen)
            for number in self._numbers(part, sorted(at for name, at in chosen if name == part), further)
        }
        return [numbers[key] for key in chosen]

    def effect(self, run: Observation, among: Sequence[Number] | None = None) -> Effect:
        """How far `run` lies from the reference: in all numbers, or only in those given."""
        count, relative, spreads, reshaped = 0, 0.0, 0.0, not self.reference.exits_like(run)
        reshaped |= bool(self._added(run))
        for part, output, changes in self._changes(run):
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
        """`comparer`, allowing each number of `part` at least `factor` times its spread."""
        output = self._outputs.get(part)
        if output is None or not output.spreads.any():
            return comparer
        return output.table.allowing(comparer, output.allowances(factor))

    def _added(self, run: Observation) -> list[str]:
        return [where_of(part) for part in self._judge.outputs(run) if part not in self._outputs]

    def _changes(self, run: Observation) -> Iterator[tuple[str, _Output, Changes]]:
        parts = self._judge.outputs(run)
        for part, output in self._outputs.items():
            data = parts.get(part)
            yield part, output, Changes.all_lost(len(output.sizes)) if data is None else output.table.changes(data)

    def _numbers(self, part: str, positions: Sequence[int], further: Sequence[Observation]) -> Iterator[Number]:
        output = self._outputs[part]

        def texts(run: Observation) -> Sequence[str | None]:
            data = self._judge.outputs(run).get(part)
            return [None] * len(positions) if data is None else output.table.texts(data, positions)

        in_runs, in_further = [texts(run) for run in self.runs], [texts(run) for run in further]
        for index, number in enumerate(output.table.numbers(where_of(part), positions)):
            others = tuple(found[index] for found in in_runs)
            spread = float(output.spreads[number.position])
            shown = [output.table.digits(text) for text in (number.text, *others) if text is not None]
            yield replace(
                number,
                printed_digits=max(shown),
                spread=spread,
                others=others,
                further=tuple(found[index] for found in in_further),
            )
