"""Finds the fields of a run's texts that are no results: timings, the present date, process ids and pointers."""

import itertools
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ciel.oracle import calendar, commas, evidence, lines
from ciel.oracle.evidence import Move, Period
from ciel.oracle.fields import FINITE, STAMPS, Field, Kind, decode, excerpt, read, same
from ciel.oracle.formats import format_of
from ciel.oracle.habits import Cell, Column, Habits, TextMasks, column_of
from ciel.oracle.outputs import outputs
from ciel.oracle.records import Masked, MaskKind, Observation
from ciel.oracle.rules import STREAMS, Rules

Masks = Mapping[str, TextMasks]
"""By the name of a part of the output."""

_MOST_CELLS = 200_000
_SHORT_RUN = 0.5
"""In a run of fewer seconds, every interval is shorter than under a stretched clock, so what shrinks is a rate."""
_MEASURED = (MaskKind.TIMING, MaskKind.RATE)


@dataclass
class Runs:
    """Of one side's plain build. There is at least one under the `real` clock."""

    real: list[Observation]
    stretched: list[Observation] = field(default_factory=list)


class _Reading(NamedTuple):
    """A field of a line."""

    cell: Cell
    number: int
    line: str
    shape: bytes
    part: Field


class _Text:
    """One text of the output, as any run gives it."""

    def __init__(self, rules: Rules, where: str, samples: Sequence[bytes]) -> None:
        self._rules, self._where, self._is_stream = rules, where, where in STREAMS
        self._habits = Habits(decimal_commas=any(map(commas.are_certain, samples)))

    def walk(self, data: bytes) -> Iterator[lines.Line]:
        return lines.select(data, self._rules, self._is_stream, placed=True)

    def readings(self, line: lines.Line) -> list[_Reading]:
        number, raw, place = line
        if len(raw) > lines.LONG:
            return []
        text = decode(raw)
        outline, parts = self._habits.outline_and_fields(text)
        cells = ((column_of(place, outline, index), place[1]) for index in itertools.count())
        return [_Reading(cell, number, text, place[0], part) for cell, part in zip(cells, parts, strict=False)]

    def changes(self, a: bytes, b: bytes) -> Iterator[tuple[_Reading, Field]]:
        """The fields of `a` that `b` gives differently, on lines with the same words."""
        if a == b:
            return
        surplus = lines.count(a, self._rules, self._is_stream) - lines.count(b, self._rules, self._is_stream)
        for one, other in lines.pair(self.walk(a), self.walk(b), surplus):
            if one and other and one[1] != other[1]:
                ours, theirs = self.readings(one), self.readings(other)
                if ours and theirs and ours[0].cell[0][1] == theirs[0].cell[0][1]:
                    yield from ((x, y.part) for x, y in zip(ours, theirs, strict=False) if not same(x.part, y.part))

    def masked(self, reading: _Reading, kind: MaskKind) -> Masked:
        text, spans = excerpt(reading.line, [reading.part.span], reading.part.span[0])
        return Masked(self._where, reading.number, text, kind, spans[0])


_Found = dict[Cell, tuple[_Reading, MaskKind]]
_Moves = Sequence[tuple[_Reading, Move | None]]


def find_masks(rules: Rules, sides: Sequence[Runs], period: Period | None = None) -> Masks:
    """`period` is when the sides were built and run. Timings are found only with two stretched runs or more in all."""
    if not rules.mask:
        return {}
    firsts = [outputs(rules, side.real[0]) for side in sides]
    pairs = [
        (side.real[0], first, run, outputs(rules, run), index >= len(side.real) - 1)
        for side, first in zip(sides, firsts, strict=True)
        for index, run in enumerate([*side.real[1:], *side.stretched])
    ]
    is_short = all(side.real[0].run.seconds < _SHORT_RUN for side in sides)
    masks = {}
    for where in dict.fromkeys(itertools.chain(*firsts)):
        samples = [first[where] for first in firsts if where in first]
        if format_of(rules, where, samples) != "text":
            continue
        text = _Text(rules, where, samples)
        found = _present(text, samples, period) if period else {}
        moves: dict[Cell, list[tuple[_Reading, Move | None]]] = defaultdict(list)
        for first_run, first, other_run, other, is_stretched in pairs:
            changes = text.changes(first[where], other[where]) if where in first and where in other else iter(())
            for reading, part in itertools.islice(changes, _MOST_CELLS):
                if reading.part.kind is part.kind is Kind.POINTER:
                    found[reading.cell] = reading, MaskKind.POINTER
                elif _is_pid(reading, reading.part, first_run) and _is_pid(reading, part, other_run):
                    found[reading.cell] = reading, MaskKind.PID
                elif is_stretched:
                    moves[reading.cell].append((reading, evidence.move_of(reading.part, part)))
        timings = _timings(moves, is_short)
        if period and len(timings) < len(moves):
            found |= _as_numbers(text, samples, moves, period)
        found = timings | found
        if found:
            masks[where] = _by_column(text, samples, found)
    return masks


def _is_pid(reading: _Reading, part: Field, run: Observation) -> bool:
    """A number that stands among numbers alone is taken as a result."""
    has_words = bool(reading.cell[0][1].strip("# "))
    return has_words and part.kind is Kind.INTEGER and abs(read(part.text)) in run.pids


def _present(text: _Text, samples: Sequence[bytes], period: Period) -> _Found:
    """Whether they move or not: the time at which a program was compiled is steady until it is compiled again."""
    year = b"%d" % time.localtime(period[1]).tm_year
    # Each starts with a fixed character, which makes it quick to search a long text for.
    signs = [re.compile(sign) for sign in (rb":(?<=\d:)\d\d", rb"/\d\d?/\d", year + rb"(?<![\d.]....)(?![\d.])")]
    return {
        reading.cell: (reading, MaskKind.DATE)
        for data in samples
        if any(sign.search(data) for sign in signs)
        for line in text.walk(data)
        if any(sign.search(line[1]) for sign in signs)
        for reading in text.readings(line)
        if reading.part.kind in STAMPS and evidence.tells_present(reading.part, period)
    }


def _as_numbers(text: _Text, samples: Sequence[bytes], moved: Mapping[Cell, _Moves], period: Period) -> _Found:
    """The present date and time where they are printed as plain numbers."""
    wanted = {reading.number for seen in moved.values() for reading, _ in seen}
    found: _Found = {}
    for line in itertools.chain(*map(text.walk, samples)):
        readings = text.readings(line) if line[0] in wanted else []
        changed = {index for index, reading in enumerate(readings) if reading.cell in moved}
        for index in calendar.telling_present([reading.part for reading in readings], changed, period):
            found[readings[index].cell] = readings[index], MaskKind.DATE
    return found


def _timings(moves: Mapping[Cell, _Moves], is_short: bool) -> _Found:
    """One row that proves to be a timing vouches for those of its column that only move like one."""
    found: _Found = {}
    proven: set[Column] = set()
    for cell, seen in moves.items():
        usable = [move for _, move in seen if move]
        if len(usable) == len(seen) and evidence.fits_timing(usable):
            found[cell] = seen[0][0], MaskKind.RATE if is_short and not usable[0].grows else MaskKind.TIMING
            if evidence.proves_timing(usable):
                proven.add(cell[0])
    return {cell: finding for cell, finding in found.items() if cell[0] in proven}


def _by_column(text: _Text, samples: Sequence[bytes], found: _Found) -> TextMasks:
    """A whole column is masked if its other rows are all zero, as a coarse timer's are. Else only the rows found."""
    shapes = {reading.shape for reading, _ in found.values()}
    mixed = {
        reading.cell[0]
        for data in samples
        for line in text.walk(data)
        if line[2][0] in shapes
        for reading in text.readings(line)
        if reading.cell not in found and not (reading.part.kind in FINITE and not reading.part.text.strip("0.e+"))
    }
    masks: dict[Cell, Masked] = {}
    for (column, row), (reading, kind) in found.items():
        cell = column, row if column in mixed else None
        if cell not in masks:
            masks[cell] = text.masked(reading, kind)
    return masks


def without_timings(masks: Masks) -> Masks:
    return {
        where: {cell: masked for cell, masked in cells.items() if masked.kind not in _MEASURED}
        for where, cells in masks.items()
    }


def without_steady_differences(
    rules: Rules, masks: Masks, sides: Sequence[Sequence[Observation]], real: Sequence[Observation] = ()
) -> Masks:
    """Takes back each timing that repeats on both sides and differs between them. For runs with one scripted clock, in
    which a true timing is the same for both, unlike a result that the stretched clock disturbed by a time limit.

    Two Fortran libraries read that clock in different ways. Then it must also repeat in each side's `real` run."""
    if rules.two_runtimes:
        sides = [[*side, run] for side, run in zip(sides, real, strict=True)]
    runs = [[outputs(rules, run) for run in side] for side in sides]
    kept = dict(masks)
    for where, cells in masks.items():
        if not all(where in run for side in runs for run in side):
            continue
        good, bad = runs[0][0][where], runs[-1][0][where]
        text = _Text(rules, where, (good, bad))
        repeats = (text.changes(side[0][where], run[where]) for side in runs for run in side[1:])
        varying = {reading.cell[0] for reading, _ in itertools.chain(*repeats)}
        steady = {reading.cell for reading, _ in text.changes(good, bad) if reading.cell[0] not in varying}
        steady |= {(column, None) for column, _ in steady}
        kept[where] = {cell: mask for cell, mask in cells.items() if mask.kind not in _MEASURED or cell not in steady}
    return kept


def merged(first: Masks, second: Masks) -> Masks:
    return {where: {**second.get(where, {}), **first.get(where, {})} for where in {**first, **second}}
