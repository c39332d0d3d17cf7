"""Compares two texts, line by line and field by field."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ciel.oracle import lines, spellings
from ciel.oracle.fields import FINITE, Field, Kind, decode, gap, is_quantity, same
from ciel.oracle.habits import Habits, column_of
from ciel.oracle.records import Mismatch
from ciel.oracle.rules import FieldPair, Rules
from ciel.oracle.tally import Tally

if TYPE_CHECKING:
    from ciel.oracle.table import Table

_NO_LINE = "(no such line)"
_WHOLE_LINE = -1
_ENDINGS = {b"\r\n": "CR LF", b"\n": "LF", b"\r": "CR", b"": "no newline"}


@dataclass(frozen=True)
class Text:
    rules: Rules
    stream: bool
    habits: Habits

    def mismatches(self, a: bytes, b: bytes, slack: float = 1) -> Iterator[Mismatch]:
        if a == b:
            return
        surplus = lines.count(a, self.rules, self.stream) - lines.count(b, self.rules, self.stream)
        placed = bool(self.habits.masks or self.habits.absolute)
        walk_a, walk_b = lines.select(a, self.rules, self.stream, placed), lines.select(b, self.rules, self.stream)
        for x, y in lines.pair(walk_a, walk_b, surplus):
            if x and y:
                if x[1] != y[1]:
                    yield from self._compare(x, y[1], slack)
            elif x:
                text = decode(x[1])
                yield Mismatch(x[0], _WHOLE_LINE, text, _NO_LINE, (0, len(text)), None)
            elif y:
                text = decode(y[1])
                yield Mismatch(y[0], _WHOLE_LINE, _NO_LINE, text, None, (0, len(text)))

    def measure(self, a: bytes, b: bytes, tally: Tally) -> None:
        for mismatch in self.mismatches(a, b):
            tally.add(mismatch.gap)

    def table(self, data: bytes) -> "Table":
        from ciel.oracle.table import TextTable

        return TextTable(self, data)

    def _compare(self, line: lines.Line, other: bytes, slack: float) -> Iterator[Mismatch]:
        number, raw, place = line
        good, bad = decode(raw), decode(other)
        if good == bad:
            yield Mismatch(number, _WHOLE_LINE, f"({_ending(raw)})", f"({_ending(other)})")
            return
        (outline, good_fields), (bad_outline, bad_fields) = map(self.habits.outline_and_fields, (good, bad))
        respelled = self.rules.two_runtimes
        for index, (x, y) in enumerate(itertools.zip_longest(good_fields, bad_fields)):
            if x and y and x.text == y.text:
                continue
            respelled = True
            if self.rules.excused and _pair(outline, x, bad_outline, y) in self.rules.excused:
                continue
            if x is None or y is None:
                yield Mismatch(number, index, good, bad, x and x.span, y and y.span)
                continue
            column = column_of(place, outline, index)
            if same(x, y) or (outline == bad_outline and self.habits.is_masked(column, place[1], x)):
                continue
            if self.rules.two_runtimes and spellings.are_one_value(x, y):
                continue
            apart, allowed = None, self.habits.absolute.get(place, index)
            if allowed == math.inf:
                continue
            if x.kind in FINITE and y.kind in FINITE:
                apart = gap(x.text, y.text)
                if allowed and apart.absolute <= slack * allowed:
                    continue
                shared = self.habits.relative.get(column) if Kind.REAL in (x.kind, y.kind) else None
                if shared and apart.relative <= slack * shared:
                    continue
                if not is_quantity(x, y, good):
                    apart = None
                elif self.rules.tolerates(apart):
                    continue
            yield Mismatch(number, index, good, bad, x.span, y.span, apart)
        # Padding may follow a value's width, but it may not change alone.
        if not respelled:
            yield Mismatch(number, _WHOLE_LINE, good, bad, (0, len(good)), (0, len(bad)))


def _pair(good_outline: str, good: Field | None, bad_outline: str, bad: Field | None) -> FieldPair:
    return frozenset(((good_outline, good.text if good else ""), (bad_outline, bad.text if bad else "")))


def _ending(line: bytes) -> str:
    ending = next(name for ending, name in _ENDINGS.items() if line.endswith(ending))
    return f"a line of {len(line)} bytes that ends with {ending}"
