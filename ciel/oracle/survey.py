"""Learns from repeated runs which fields of a text tell the time, and which are noisy results."""

import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ciel.oracle import labels, lines, noise
from ciel.oracle.cells import Cells
from ciel.oracle.fields import (
    FINITE,
    NUMBERS,
    STAMPS,
    Field,
    Kind,
    decode,
    digits,
    excerpt,
    gap,
    is_quantity,
    same,
    skeleton,
    split,
    value,
)
from ciel.oracle.labels import Certainty, Hint
from ciel.oracle.records import LISTED, Findings, Masked, MaskKind, Noisy
from ciel.oracle.rules import Rules

Column = tuple[bytes, str, int]
"""The same field of all like lines: the heading above bare numbers, the skeleton and the field's index."""

_NOISY_LIMIT = 200_000
_SAMPLED = 20
"""Of like lines that are the same in every run, only this many have their labels read."""
_PATTERN_LIMIT = 100_000
_REPEATABLE_DIGITS = 6
"""No clock gives the same reading twice to this many digits."""
_CLOCK_JITTER = 2e-5
"""A clock's readings vary by more than this, relatively, and rounding noise by less."""
_THREADS = 1000
"""Processor time exceeds a run's length by less than this factor."""
_RANKS, _TICK = 16, 0.02
"""A closer bound for a time that repeats to three digits: a sum over ranks, read from a coarse clock."""
_SECONDS = re.compile(r"\s*\(?s(?:ec(?:ond)?s?)?\b")
_ZEROED = bytes.maketrans(b"123456789", b"000000000")


def column_of(place: lines.Place, outline: str, index: int) -> Column:
    return place[0] if b"\n" in place[0] else b"", outline, index


@dataclass
class Habits:
    """What to excuse when two runs are compared."""

    masks: set[Column] = field(default_factory=set)
    absolute: Cells = field(default_factory=Cells)
    """The allowance for noise in each field. An infinite one allows anything."""
    relative: dict[Column, float] = field(default_factory=dict)


@dataclass
class _Suspect:
    """A column whose label hints at a clock."""

    hint: Hint
    example: Masked
    group: Hashable
    changes: bool = False
    jitters: bool = False
    computed: bool = False
    """Some value of it cannot have come from a clock."""
    outlasts_run: bool = False


@dataclass(frozen=True)
class _Row:
    """One line, as each run of a side printed it."""

    number: int
    place: lines.Place
    texts: list[str]
    heading: str | None


class _UnstableError(Exception):
    pass


def survey(
    where: str, rules: Rules, sides: Mapping[str, Sequence[bytes]], seconds: Mapping[str, float]
) -> tuple[Habits, Findings]:
    """`sides` holds the text from each run, and `seconds` each side's longest run."""
    habits, findings = Habits(), Findings()
    if rules.mask:
        suspects: dict[Column, _Suspect] = {}
        for side, runs in sides.items():
            for row in _rows(where, rules, runs, labelled=True):
                _suspect(where, row, len(runs) > 1, seconds[side], suspects)
        _mask(suspects, habits, findings)
    try:
        _measure_noise(where, rules, sides, habits, findings)
    except _UnstableError as error:
        findings.unstable = str(error)
    return habits, findings


def _rows(where: str, rules: Rules, runs: Sequence[bytes], labelled: bool) -> Iterator[_Row]:
    """The lines that change between runs. If `labelled`, those that may hold a label instead, changing or not."""
    distinct = list(dict.fromkeys(runs))
    if len(distinct) == 1 and not labelled:
        return
    walks = [lines.select(data, rules, where == "stdout", placed=not run) for run, data in enumerate(distinct)]
    headings = _Headings()
    for row in zip(*walks, strict=False):
        number, first, place = row[0]
        changes = len(row) > 1 and any(line[1] != first for line in row)
        if headings.admit(first, changes) if labelled else changes:
            texts = [decode(line) for line in dict.fromkeys(line[1] for line in row)]
            yield _Row(number, place, texts, headings.current)


class _Headings:
    """Follows the heading of the table that a line is in, and picks the lines whose labels are worth reading."""

    def __init__(self) -> None:
        self.current: str | None = None
        self._has_rows = False
        self._patterns: dict[bytes, tuple[bool, bool, bool]] = {}
        self._read: dict[tuple[str | None, bytes], int] = {}

    def admit(self, line: bytes, changes: bool) -> bool:
        if len(line) > lines.LONG:
            return False
        pattern = line.translate(_ZEROED)
        if (traits := self._patterns.get(pattern)) is None:
            if len(self._patterns) > _PATTERN_LIMIT:
                self._patterns.clear()
                self._read.clear()
            text = decode(line)
            has_values = any(part.kind in NUMBERS or part.kind in STAMPS for part in split(text))
            traits = self._patterns[pattern] = has_values, labels.worth_reading(text), any(map(str.isalpha, text))
        has_values, hinted, has_words = traits
        if not has_values:
            if has_words:
                self.current, self._has_rows = decode(line) if hinted else None, False
            elif self._has_rows and not line.strip():
                self.current = None
            return False
        self._has_rows = True
        if not hinted and self.current is None:
            return False
        key = self.current, pattern
        self._read[key] = read = self._read.get(key, 0) + 1
        return changes or read <= _SAMPLED


def _suspect(where: str, row: _Row, repeated: bool, seconds: float, suspects: dict[Column, _Suspect]) -> None:
    if any(len(text) > lines.LONG for text in row.texts):
        return
    first, *others = (list(split(text)) for text in row.texts)
    outline = skeleton(first)
    others = [fields for fields in others if len(fields) == len(first)]
    for index, hint in labels.hints(row.texts[0], first, row.heading).items():
        column = column_of(row.place, outline, index)
        if column not in suspects:
            text, spans = excerpt(row.texts[0], [first[index].span], first[index].span[0])
            group = column if hint.column is None else (row.heading, hint.column)
            suspects[column] = _Suspect(hint, Masked(where, row.number, text, hint.kind, True, spans[0]), group)
        suspect, seen = suspects[column], first[index]
        readings = [seen, *(fields[index] for fields in others)]
        if all(same(seen, reading) for reading in readings):
            if seen.kind in FINITE:
                precise = repeated and digits(seen.text, trailing_zeros=False) >= _REPEATABLE_DIGITS
                in_seconds = _SECONDS.match(row.texts[0], seen.span[1])
                longest = _THREADS * max(seconds, 0.1)
                if repeated and digits(seen.text, trailing_zeros=False) >= 3:
                    longest = max(_RANKS, os.cpu_count() or 1) * seconds + _TICK
                impossible = in_seconds and value(seen.text) > longest
                suspect.computed |= bool(precise or impossible)
                suspect.outlasts_run |= value(seen.text) > seconds
            continue
        suspect.changes = True
        if all(reading.kind in FINITE for reading in readings):
            suspect.jitters |= any(gap(seen.text, reading.text).relative > _CLOCK_JITTER for reading in readings)
        else:
            suspect.jitters |= seen.kind in STAMPS or hint.kind is MaskKind.RATE


def _tells_time(suspect: _Suspect) -> bool:
    if suspect.hint.certainty is Certainty.SURE:
        # A rate has many digits even when the clock behind it is coarse.
        return suspect.changes or suspect.hint.kind is MaskKind.RATE or not suspect.computed
    if suspect.computed:
        return False
    if suspect.changes:
        return suspect.jitters
    return suspect.hint.certainty is Certainty.LIKELY and not suspect.outlasts_run


def _mask(suspects: Mapping[Column, _Suspect], habits: Habits, findings: Findings) -> None:
    groups = {suspect.group for suspect in suspects.values() if suspect.changes and _tells_time(suspect)}
    for column, suspect in suspects.items():
        if _tells_time(suspect) or (suspect.group in groups and not suspect.computed):
            habits.masks.add(column)
            findings.masked.append(replace(suspect.example, by_label=not suspect.changes))
    findings.masked.sort(key=lambda masked: (masked.line, masked.span))
    del findings.masked[LISTED:]


def is_masked(habits: Habits, column: Column, part: Field) -> bool:
    """A masked timing's unit goes with it: "998 ms" may become "1.02 s"."""
    if part.kind is Kind.UNIT:
        return (*column[:2], column[2] - 1) in habits.masks
    return column in habits.masks


def outline_and_fields(text: str) -> tuple[str, Iterable[Field]]:
    if len(text) > lines.LONG:
        return "", split(text)
    fields = list(split(text))
    return skeleton(fields), fields


def _measure_noise(
    where: str, rules: Rules, sides: Mapping[str, Sequence[bytes]], habits: Habits, findings: Findings
) -> None:
    spreads: dict[tuple[Column, int], float] = {}
    cells = Cells()
    relative: dict[Column, list[float]] = {}
    shapes: dict[Column, bytes] = {}
    for side, runs in sides.items():
        counts = {lines.count(data, rules, where == "stdout") for data in dict.fromkeys(runs)}
        if len(counts) > 1:
            raise _UnstableError(
                f"The {side} side disagrees with itself: {where} has {min(counts)} lines in one run and "
                f"{max(counts)} in another. Choose the lines to compare with --ignore or --only."
            )
        for row in _rows(where, rules, runs, labelled=False):
            for column, low, high in _changing(where, side, row, habits):
                apart = gap(low.text, high.text)
                tolerated = is_quantity(low, high, row.texts[0]) and rules.tolerates(apart)
                text = excerpt(row.texts[0], focus=low.span[0])[0]
                findings.note(Noisy(where, row.number, text, side, apart.absolute), tolerated)
                if tolerated:
                    continue
                key = column, row.place[1]
                spreads[key] = max(spreads.get(key, 0.0), apart.absolute)
                cells.raise_to(row.place, column[2], max(apart.absolute, math.ulp(0.0)))
                if Kind.REAL in (low.kind, high.kind):
                    relative.setdefault(column, []).append(apart.relative)
                    shapes[column] = row.place[0]
                if len(spreads) > _NOISY_LIMIT:
                    raise _UnstableError(
                        f"The {side} side disagrees with itself in more than {_NOISY_LIMIT:,} values of {where}. "
                        "Give a tolerance that covers the noise, or compare less with --only or --ignore."
                    )
    margin = noise.margin(len(spreads))
    habits.absolute = cells.scaled(margin)
    if relative:
        wanted = set(shapes.values())
        walks = (lines.select(runs[0], rules, where == "stdout", placed=True) for runs in sides.values())
        last = {place[0]: place[1] for _, _, place in itertools.chain(*walks) if place[0] in wanted}
        noisy_rows = Counter(column for column, _ in spreads)
        for column, seen in relative.items():
            shared = noise.shared_spread(sorted(seen)[len(seen) // 2], noisy_rows[column], last[shapes[column]] + 1)
            habits.relative[column] = margin * shared


def _changing(where: str, side: str, row: _Row, habits: Habits) -> Iterator[tuple[Column, Field, Field]]:
    """The least and the largest reading of each unmasked number that changes. Any other change is unstable."""
    outlines, walks = zip(*map(outline_and_fields, row.texts), strict=True)
    respelled = False
    for index, readings in enumerate(itertools.zip_longest(*walks)):
        first = readings[0]
        if None in readings:
            raise _unstable(where, side, row, 0)
        if all(reading.text == first.text for reading in readings):
            continue
        respelled = True
        column = column_of(row.place, outlines[0], index)
        if all(same(first, reading) for reading in readings) or (
            len(set(outlines)) == 1 and is_masked(habits, column, first)
        ):
            continue
        if not all(reading.kind in FINITE and math.isfinite(value(reading.text)) for reading in readings):
            raise _unstable(where, side, row, first.span[0])
        ordered = sorted(readings, key=lambda reading: (value(reading.text), reading.text))
        yield column, ordered[0], ordered[-1]
    if not respelled:
        raise _unstable(where, side, row, 0)


def _unstable(where: str, side: str, row: _Row, focus: int) -> _UnstableError:
    one, other = (excerpt(text, focus=focus)[0] for text in row.texts[:2])
    return _UnstableError(
        f"The {side} side disagrees with itself: line {row.number} of {where} is '{one}' in one run and '{other}' in "
        "another. If that line is no result, leave it out with --ignore."
    )
