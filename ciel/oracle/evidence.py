"""Whether the readings of one field show that it measures the run, and is no result of it. No label is read.

The *stretched* runs have a scripted clock that takes the same long steps in each, from a different start. So a field
that is made of differences between readings of the clock is the same in all of them, and not what it was under the real
clock. A result that is seeded from the clock changes with the start, and so does noise.
"""

import math
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from ciel.oracle.fields import FINITE, NUMBERS, Field, Kind, last_digit, read
from ciel.oracle.tally import NEAR_ZERO

_FAR = 10
"""Where threads or polling vary how often the clock is read, a timing must change by this factor."""
_STRETCH = 1000
"""A timing is at least this many times as long under a stretched clock as under the pinned one."""
_STEPS = 20
"""A field that moves by fewer units of its last digit could be noise that twice fell alike."""
_LEAST_MOVE = 1e-3
_ROUNDING = 1e-5
"""The part of its move by which a timing may differ between stretched runs."""
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?:[.,]\d+)?( [AP]M)?")
_DAY = 86400

Period = tuple[float, float]
"""Seconds since 1970."""


class Move(NamedTuple):
    """One field of one side, under the real clock and under a stretched one."""

    real: float
    stretched: float
    step: float
    """What one in its last digit is worth; 0 for a duration such as `0:00:01`."""

    @property
    def size(self) -> float:
        return abs(self.real - self.stretched) if math.isfinite(self.real) else abs(self.stretched)

    @property
    def grows(self) -> bool:
        return abs(self.real) < abs(self.stretched)

    @property
    def is_far(self) -> bool:
        low, high = sorted((abs(self.real), abs(self.stretched)))
        return high >= _FAR * low and not self.real * self.stretched < 0


def move_of(real: Field, stretched: Field) -> Move | None:
    """None if it is not of a kind, or not large enough, to be a timing's."""
    if real.kind is stretched.kind is Kind.CLOCK:
        return Move(_seconds(real.text), _seconds(stretched.text), 0)
    if real.kind not in NUMBERS or stretched.kind not in FINITE:
        return None
    steps = (last_digit(part.text) for part in (real, stretched) if part.kind in FINITE)
    move = Move(read(real.text), read(stretched.text), min(steps))
    is_small = move.size < _LEAST_MOVE * abs(move.stretched) or max(move.size, abs(move.stretched)) < NEAR_ZERO
    return None if is_small else move


def _seconds(duration: str) -> float:
    parts = re.findall(r"[0-9.]+", duration.replace(",", "."))
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(parts))))


def fits_timing(moves: Sequence[Move]) -> bool:
    """Whether a timing, or a rate or a share of one, would move so."""
    if all(move.is_far and move.grows == moves[0].grows for move in moves):
        return True
    values = [move.stretched for move in moves]
    return len(moves) > 1 and max(values) - min(values) <= _ROUNDING * min(move.size for move in moves)


def proves_timing(moves: Sequence[Move]) -> bool:
    """Whether noise would hardly move so."""
    return len(moves) > 1 and fits_timing(moves) and all(move.size >= _STEPS * move.step for move in moves)


def is_seeded(readings: Sequence[tuple[str, str] | None]) -> bool:
    """Whether a field depends on when the clock starts, and so is no timing, not even one too coarse to be masked.

    `readings` has its text under the pinned clock and in each stretched run, or None where they are the same.
    """
    if None not in readings and len({texts[1] for texts in readings if texts}) == 1:
        return False
    sizes = [(abs(_measure(texts[0])), abs(_measure(texts[1]))) for texts in readings if texts]
    return not (all(b >= _STRETCH * a for a, b in sizes) or all(a >= _STRETCH * b for a, b in sizes))


def _measure(text: str) -> float:
    """A rate or a share over no time at all is NaN, which stands as far off as infinity."""
    if _TIME_OF_DAY.fullmatch(text):
        return _seconds(text)
    return math.inf if "nan" in text.lower() else read(text)


def tells_present(stamp: Field, period: Period) -> bool:
    """Whether a date or a time of day lies in `period`, by local or universal time."""
    numbers = set(map(int, re.findall(r"[0-9]+", stamp.text)))
    clock = _TIME_OF_DAY.search(stamp.text)
    for calendar in (time.localtime, time.gmtime):
        start, end = map(calendar, period)
        if stamp.kind is Kind.DATE and numbers.isdisjoint((start.tm_mday, end.tm_mday)):
            continue
        if not clock:
            if stamp.kind is Kind.DATE and not numbers.isdisjoint((end.tm_year, end.tm_year % 100, start.tm_year)):
                return True
            continue
        shown = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
        first = start.tm_hour * 3600 + start.tm_min * 60 + (start.tm_sec if clock[3] else 0)
        length = period[1] - period[0] + (1 if clock[3] else 60)
        if (shown - first) % (_DAY // 2 if clock[4] else _DAY) <= length:
            return True
    return False
