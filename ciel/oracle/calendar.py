"""Finds the present date and time where a program prints them as plain numbers, as from Fortran's `date_and_time`.

`20261231`, `062913.123` and `2026 12 31 0 6 29 13 123` look like any results. They are taken for the calendar's only
if they tell a moment of the job, and another clock changes one of them.
"""

import functools
import re
import time
from collections.abc import Collection, Iterator, Sequence

from ciel.oracle.evidence import Period
from ciel.oracle.fields import FINITE, Field, Kind

_IN_ONE = ("%Y%m%d", "%y%m%d", "%H%M%S", "%Y%m%d%H%M%S")
_WHOLE_PART = re.compile(r"-?\d+")
_LONGEST = 7
_MILLISECONDS = range(1000)


@functools.lru_cache(maxsize=1)
def _moments(period: Period) -> tuple[frozenset[str], frozenset[tuple[int, ...]]]:
    """Each second of `period` in every form: as one number, and as several in a row."""
    alone, rows = set[str](), set[tuple[int, ...]]()
    for second in range(int(period[0]), int(period[1]) + 1):
        alone.add(str(second))
        for moment in (time.localtime(second), time.gmtime(second)):
            alone.update(time.strftime(form, moment) for form in _IN_ONE)
            (year, month, day), clock = moment[:3], moment[3:6]
            rows.update(((year, month, day), (day, month, year), (month, day, year), clock))
            rows.add((year, month, day, moment.tm_gmtoff // 60, *clock))
    return frozenset(alone), frozenset(rows)


def telling_present(parts: Sequence[Field], moved: Collection[int], period: Period) -> Iterator[int]:
    """The indices of such fields among a line's `parts`. Those in `moved` changed with the clock."""
    alone, rows = _moments(period)
    numbers = [
        (index, found[0])
        for index, part in enumerate(parts)
        if part.kind in (*FINITE, Kind.CLOCK) and (found := _WHOLE_PART.match(part.text))
    ]
    yield from (index for index, text in numbers if index in moved and text in alone)
    indices = [index for index, _ in numbers]
    values = tuple(int(text[:20]) for _, text in numbers)
    for start in range(len(values)):
        for end in (start + 3, start + _LONGEST):
            if values[start:end] in rows and any(index in moved for index in indices[start:end]):
                has_fraction = end < len(values) and indices[end] in moved and values[end] in _MILLISECONDS
                yield from indices[start : end + has_fraction]
