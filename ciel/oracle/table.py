"""The compared numbers of one output as a flat list, whatever its format. A *position* is an index into that list."""

import itertools
import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ciel.oracle import fields, lines
from ciel.oracle.comparer import Comparer
from ciel.oracle.fields import FINITE, NUMBERS, Field
from ciel.oracle.habits import Habits, column_of
from ciel.oracle.records import Mismatch, Number
from ciel.oracle.text import Text

Array = NDArray[Any]
_FIELD_BITS = 32
_LABEL = 60


class Changes(NamedTuple):
    """The numbers that another run gives differently."""

    positions: Array
    amounts: Array
    """Infinite where either value is absent or not a finite number."""
    steps: Array
    """What one in the last digit is worth, in the finer of the two spellings."""
    reshaped: bool

    @staticmethod
    def all_lost(count: int) -> "Changes":
        return Changes(np.arange(count), np.full(count, np.inf), np.zeros(count), True)

    @staticmethod
    def none() -> "Changes":
        return Changes.all_lost(0)._replace(reshaped=False)


class Table(Protocol):
    values: Array
    columns: Array
    """For each number, a small integer that it shares with the same field of like lines, or its array's elements."""

    def changes(self, other: bytes) -> Changes: ...

    def overlaid(self, other: bytes) -> tuple[bytes, Array] | None:
        """For an array of another shape: this one with the elements that both have taken from `other`, and the
        positions of the rest."""

    def numbers(self, where: str, positions: Sequence[int]) -> Iterator[Number]:
        """For positions in ascending order."""

    def texts(self, other: bytes, positions: Sequence[int]) -> Sequence[str | None]: ...

    def digits(self, text: str) -> int: ...

    def allowing(self, comparer: Comparer, allowances: Array) -> Comparer:
        """`comparer`, which is of this table's format, allowing each number to differ by at least so much."""


class OpaqueTable:
    """For bytes in which no numbers are known."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.values, self.columns = np.zeros(0), np.zeros(0, int)

    def changes(self, other: bytes) -> Changes:
        return Changes.none()._replace(reshaped=other != self._data)

    def overlaid(self, other: bytes) -> None:
        return None

    def numbers(self, where: str, positions: Sequence[int]) -> Iterator[Number]:
        return iter(())

    def texts(self, other: bytes, positions: Sequence[int]) -> Sequence[str | None]:
        return ()

    def digits(self, text: str) -> int:
        return 0

    def allowing(self, comparer: Comparer, allowances: Array) -> Comparer:
        return comparer


class TextTable:
    def __init__(self, text: Text, data: bytes) -> None:
        self._data = data
        self._exact = replace(
            text,
            rules=replace(text.rules, rtol=0, atol=0, ulps=0),
            habits=Habits(text.habits.masks, text.habits.decimal_commas),
        )
        self._keys = array("q")
        """Each number's line and index on the line, packed so that they ascend."""
        values, columns = array("d"), array("q")
        known: dict[object, int] = {}
        for number, line, place in self._lines():
            outline, parts = text.habits.outline_and_fields(fields.decode(line))
            for index, part in enumerate(parts):
                column = column_of(place, outline, index)
                if part.kind in NUMBERS and not text.habits.is_masked(column, place[1], part):
                    self._keys.append(_key(number, index))
                    values.append(fields.read(part.text))
                    columns.append(known.setdefault(column if outline else number, len(known)))
        self.values, self.columns = np.array(values), np.array(columns, int)

    def changes(self, other: bytes) -> Changes:
        positions, amounts, steps = array("q"), array("d"), array("d")
        reshaped = False
        for mismatch in self._exact.mismatches(self._data, other):
            found = self._positions(mismatch)
            reshaped |= mismatch.field < 0 or mismatch.bad_span is None or not found
            for position in found:
                amount, step = _change(mismatch)
                positions.append(position)
                amounts.append(amount)
                steps.append(step)
        return Changes(np.array(positions, int), np.array(amounts), np.array(steps), reshaped)

    def overlaid(self, other: bytes) -> None:
        return None

    def numbers(self, where: str, positions: Sequence[int]) -> Iterator[Number]:
        wanted = {self._keys[position]: position for position in positions}
        numbers = {key >> _FIELD_BITS for key in wanted}
        for number, line, _ in self._lines():
            if number in numbers:
                text = fields.decode(line)
                for index, part in enumerate(self._exact.habits.fields(text)):
                    position = wanted.get(_key(number, index))
                    if position is not None:
                        yield Number(where, number, index, position, _label(text, part), part.text)

    def texts(self, other: bytes, positions: Sequence[int]) -> Sequence[str | None]:
        found: dict[int, str | None] = {number.position: number.text for number in self.numbers("", positions)}
        for mismatch in self._exact.mismatches(self._data, other):
            for position in filter(found.__contains__, self._positions(mismatch)):
                found[position] = mismatch.bad[slice(*mismatch.bad_span)] if mismatch.bad_span else None
        return [found[position] for position in positions]

    def digits(self, text: str) -> int:
        return fields.digits(text) if _is_finite(text) else 0

    def allowing(self, comparer: Comparer, allowances: Array) -> Comparer:
        assert isinstance(comparer, Text)
        cells = comparer.habits.absolute.scaled(1)
        for number, _, place in self._lines():
            for position in self._between(_key(number, 0), _key(number + 1, 0)):
                if allowances[position]:
                    cells.raise_to(place, self._keys[position] - _key(number, 0), float(allowances[position]))
        return replace(comparer, habits=replace(comparer.habits, absolute=cells))

    def _lines(self) -> Iterator[lines.Line]:
        return lines.select(self._data, self._exact.rules, self._exact.stream, placed=True)

    def _between(self, first: int, beyond: int) -> range:
        return range(bisect_left(self._keys, first), bisect_left(self._keys, beyond))

    def _positions(self, mismatch: Mismatch) -> range:
        """The numbers that a mismatch is about: one, or all of a line that the other run lacks."""
        if mismatch.field >= 0:
            key = _key(mismatch.line, mismatch.field)
            return self._between(key, key + 1)
        if mismatch.good_span and not mismatch.bad_span:
            return self._between(_key(mismatch.line, 0), _key(mismatch.line + 1, 0))
        return range(0)


def _key(line: int, index: int) -> int:
    return line << _FIELD_BITS | index


def _is_finite(text: str) -> bool:
    return [part.kind in FINITE for part in itertools.islice(fields.split(text.replace(",", ".")), 2)] == [True]


def _change(mismatch: Mismatch) -> tuple[float, float]:
    if mismatch.good_span is None or mismatch.bad_span is None:
        return math.inf, 0.0
    a, b = mismatch.good[slice(*mismatch.good_span)], mismatch.bad[slice(*mismatch.bad_span)]
    if mismatch.gap is None and not (_is_finite(a) and _is_finite(b)):
        return math.inf, 0.0
    # A zero that changes its sign has moved, though by less than any number.
    amount = max((mismatch.gap or fields.gap(a, b)).absolute, math.ulp(0.0))
    return amount, min(fields.last_digit(a), fields.last_digit(b), amount)


def _label(line: str, part: Field) -> str:
    """What stands before a number on its line."""
    end = part.span[0]
    start = max(end - _LABEL, 0)
    if start:  # not from the middle of a word or a number
        start = line.find(" ", start - 1, end) + 1 or start
    before = fields.excerpt(line[start:end])[0]
    return " ".join(before.split()).strip(" =:,;|(")
