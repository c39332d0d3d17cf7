"""Learns from repeated runs which numbers of a text are noisy, and by how much."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ciel.oracle import lines, noise
from ciel.oracle.cells import Cells
from ciel.oracle.fields import FINITE, Field, Kind, decode, excerpt, gap, is_quantity, last_digit, same, value
from ciel.oracle.habits import Column, Habits, column_of
from ciel.oracle.records import Findings, Gap, Noisy
from ciel.oracle.rules import STREAMS, Rules

_NOISY_LIMIT = 200_000


@dataclass(frozen=True)
class _Row:
    """One line, as each run of a side printed it."""

    number: int
    place: lines.Place
    texts: list[str]


class _UnstableError(Exception):
    pass


def survey(where: str, rules: Rules, sides: Mapping[str, Sequence[bytes]], habits: Habits) -> Findings:
    """`sides` holds the text from each run. Sets the allowances of `habits`."""
    findings = Findings()
    try:
        _measure_noise(where, rules, sides, habits, findings)
    except _UnstableError as error:
        findings.unstable = str(error)
    return findings


def _rows(where: str, rules: Rules, runs: Sequence[bytes]) -> Iterator[_Row]:
    """The lines that change between runs."""
    distinct = list(dict.fromkeys(runs))
    if len(distinct) == 1:
        return
    walks = [lines.select(data, rules, where in STREAMS, placed=not run) for run, data in enumerate(distinct)]
    for row in zip(*walks, strict=False):
        number, first, place = row[0]
        if any(line[1] != first for line in row):
            yield _Row(number, place, [decode(line) for line in dict.fromkeys(line[1] for line in row)])


def _is_small(low: Field, high: Field, apart: Gap, scale: float) -> bool:
    """Small for its column, which may pass through zero, or a real number's last digit."""
    if apart.absolute <= noise.SMALL * scale:
        return True
    return low.kind is high.kind is Kind.REAL and apart.absolute < 1.5 * min(map(last_digit, (low.text, high.text)))


def _measure_noise(
    where: str, rules: Rules, sides: Mapping[str, Sequence[bytes]], habits: Habits, findings: Findings
) -> None:
    spreads: dict[tuple[Column, int], tuple[Noisy, Field, Field, Gap]] = {}
    scales: dict[Column, float] = {}
    cells = Cells()
    relative: dict[Column, list[float]] = {}
    shapes: dict[Column, bytes] = {}
    for side, runs in sides.items():
        counts = {lines.count(data, rules, where in STREAMS) for data in dict.fromkeys(runs)}
        if len(counts) > 1:
            raise _UnstableError(
                f"The {side} side disagrees with itself: {where} has {min(counts)} lines in one run and "
                f"{max(counts)} in another. Choose the lines to compare with --ignore or --only."
            )
        for row in _rows(where, rules, runs):
            for column, low, high in _changing(where, side, row, habits):
                apart = gap(low.text, high.text)
                tolerated = is_quantity(low, high, row.texts[0]) and rules.tolerates(apart)
                text = excerpt(row.texts[0], focus=low.span[0])[0]
                noisy = Noisy(where, row.number, text, side, apart.absolute, apart.relative)
                findings.note(noisy)
                if tolerated:
                    continue
                key = column, row.place[1]
                if key not in spreads or apart.absolute > spreads[key][0].spread:
                    spreads[key] = noisy, low, high, apart
                scales[column] = max(scales.get(column, 0.0), apart.size)
                cells.raise_to(row.place, column[2], max(apart.absolute, math.ulp(0.0)))
                if Kind.REAL in (low.kind, high.kind):
                    relative.setdefault(column, []).append(apart.relative)
                    shapes[column] = row.place[0]
                if len(spreads) > _NOISY_LIMIT:
                    raise _UnstableError(
                        f"The {side} side disagrees with itself in more than {_NOISY_LIMIT:,} values of {where}. "
                        "Give a tolerance that covers the noise, or compare less with --only or --ignore."
                    )
    small = {key: _is_small(low, high, apart, scales[key[0]]) for key, (_, low, high, apart) in spreads.items()}
    errors = noise.Errors(apart for key, (*_, apart) in spreads.items() if small[key])
    for key, (noisy, *_, apart) in spreads.items():
        findings.weigh(noisy, small[key] or errors.explain(apart))
    margin = noise.margin(len(spreads))
    habits.absolute = cells.scaled(margin)
    if relative:
        wanted = set(shapes.values())
        walks = (lines.select(runs[0], rules, where in STREAMS, placed=True) for runs in sides.values())
        last = {place[0]: place[1] for _, _, place in itertools.chain(*walks) if place[0] in wanted}
        noisy_rows = Counter(column for column, _ in spreads)
        for column, seen in relative.items():
            shared = noise.shared_spread(sorted(seen)[len(seen) // 2], noisy_rows[column], last[shapes[column]] + 1)
            habits.relative[column] = margin * shared


def _changing(where: str, side: str, row: _Row, habits: Habits) -> Iterator[tuple[Column, Field, Field]]:
    """The least and the largest reading of each unmasked number that changes. Any other change is unstable."""
    outlines, walks = zip(*map(habits.outline_and_fields, row.texts), strict=True)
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
            len(set(outlines)) == 1 and habits.is_masked(column, row.place[1], first)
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
