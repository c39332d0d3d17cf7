"""How far two runs of a noisy result may lie apart, given the spread seen in a few runs."""

from bisect import bisect_left
from collections.abc import Iterable

from ciel.oracle.records import Gap

RUNS = 7
"""Runs needed of a side that shows noise."""

CLEAR = 1.5
"""A difference stands clear of the noise at this multiple of the allowance."""

CLOSE = 0.25
"""Two sides lie together if most pairs of their runs agree at this multiple of the allowance."""

SMALL = 1e-3
"""Sides that lie together are consistent if their noise is at most this part of the values in its column."""

_ROUNDING = 1e-4
_COLUMN = 8
_ALIKE = 30
"""An error that is computed from results varies as they do, within this factor."""


class Errors:
    """The small noise of a text's results. A residual or an error is all noise, and is known by being of that size.

    No size is small by itself: a program may work in units in which every result is around 1e-9.
    """

    def __init__(self, small: Iterable[Gap]) -> None:
        self._sizes = sorted(size for gap in small for size in _errors(gap))

    def explain(self, gap: Gap) -> bool:
        """Whether a number that varies so may be the absolute or the relative error of a result."""
        nearest = bisect_left(self._sizes, gap.absolute / _ALIKE)
        return nearest < len(self._sizes) and self._sizes[nearest] <= gap.absolute * _ALIKE


def _errors(gap: Gap) -> tuple[float, ...]:
    return (gap.absolute, gap.relative) if gap.relative <= _ROUNDING else (gap.absolute,)


def margin(noisy_fields: int) -> float:
    """The allowance, as a multiple of a field's spread.

    The gap between two new runs, over the range of seven, has a tail that falls as about the fifth power or faster.
    The fifth root therefore keeps the chance of any false difference from growing with the number of fields.
    """
    return float(8 * max(noisy_fields, 1) ** 0.2)


def shared_spread(median_relative: float, noisy_fields: int, fields: int) -> float:
    """The relative spread to assume for every value of a column or an array.

    Where rounding noise moves some values of a long column, the others held still only by chance.
    """
    return median_relative if median_relative <= _ROUNDING and (fields >= _COLUMN or noisy_fields >= 3) else 0.0
