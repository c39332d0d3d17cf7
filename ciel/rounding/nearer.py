"""Says which side's number is nearer to the result in higher precision, only where that is beyond doubt."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from ciel.oracle import Judge, Observation, fields, records
from ciel.oracle.spread import Spread
from ciel.result import Number
from ciel.rounding.precise import PreciseRun, cannot

_MARGIN = 8
"""The wider run's error is taken as this many times the distance between rounding up and rounding down."""
_PRINTED_THROUGH = Fraction(1, 2**62)
"""Wide numbers are printed as `long double`."""
_SPREADS, _RELATIVE = 1000, 1e-3
"""A wider result that lies farther than both from the plain one is not the same number computed better."""
_CHECKED, _STRAY_SHARE = 1000, 0.1
"""A few numbers may stray, such as a size in bytes. If more do, the wider program computes something else."""


def with_precise(
    numbers: Sequence[Number],
    judge: Judge,
    spread: Spread,
    run: PreciseRun,
    good: Observation | None = None,
    bad: Observation | None = None,
) -> tuple[tuple[Number, ...], str]:
    """`numbers` with `precise` and `nearer` where they can be told, and a note if they never can.

    The numbers are those that `numbers` or `compared_numbers` made from `spread`. With no random runs,
    `judge.spread(good, [bad])` will do. `nearer` is `neither` if the printed digits do not tell.
    """
    if not (run.observation and run.rounded_down and run.as_stored):
        return tuple(numbers), run.note
    wide = (run.observation, run.rounded_down, run.as_stored)
    sides = (good, bad) if good and bad else (spread.reference, spread.reference)
    reshaped = set.intersection(*(set(judge.spread(plain, wide).reshaped) for plain in (spread.reference, *sides)))
    if "exit" in reshaped or (numbers and all(number.where in reshaped for number in numbers)):
        return tuple(numbers), cannot("with wider types more than the numbers change, such as lines or the exit status")
    checked = spread.worst(_CHECKED, *sides, *wide, moved_in=run.as_stored)
    checked = [number for number in checked if number.where not in reshaped]
    strays = [number for number in checked if _strays(number)]
    if len(strays) > _STRAY_SHARE * len(checked):
        first = strays[0]
        return tuple(numbers), cannot(
            f"with wider types {first.text} ({first.where}:{first.line}) becomes {first.further[-1]}, which rounding "
            "does not explain, so the program may depend on the size or the bits of its numbers"
        )
    found = spread.worst(len(numbers), *sides, *wide, moved_in=bad)
    read = {_key(number): number for number in found if number.where not in reshaped and not _strays(number)}
    # Twins on one line cannot be told apart, so they count only if the wider runs treat them alike.
    read = {key: number for key, number in read.items() if _is_alone(number, found)}
    filled = tuple(_filled(number, read, run.measures_error) for number in numbers)
    if filled and all(number.precise is None for number in filled):
        return filled, cannot("even with wider types, the numbers depend on how operations or constants are rounded")
    return filled, ""


_Key = tuple[str, int, str, str]


def _key(number: records.Number) -> _Key:
    return number.where, number.line, number.label, number.text


def _is_alone(number: records.Number, found: Sequence[records.Number]) -> bool:
    return all(other.further == number.further for other in found if _key(other) == _key(number))


def _strays(number: records.Number) -> bool:
    *sides, _, _, stored = number.further
    plain = [value for value in map(fields.read, (number.text, *sides)) if math.isfinite(value)]
    wide = fields.read(stored)
    if stored is None or not math.isfinite(wide):
        return len(plain) == 3 and math.isfinite(number.spread)
    if not plain:
        return False
    moved = max(number.spread if math.isfinite(number.spread) else max(map(abs, plain)), max(plain) - min(plain))
    allowed = max(_SPREADS * moved, _RELATIVE * abs(wide), 2 * fields.last_digit(stored))
    return min(abs(wide - value) for value in plain) > allowed


def _filled(number: Number, read: dict[_Key, records.Number], measures_error: bool) -> Number:
    found = read.get((number.where, number.line, number.label, number.value))
    if not found:
        return number
    _, _, up, down, stored = found.further
    if up is None or down is None or stored is None:
        return number
    if number.good is None or number.bad is None:
        return replace(number, precise=up) if _is_settled(up, down) else number
    precise, side = verdict(number.good, number.bad, up, down, stored)
    printed = [abs(fields.read(text)) for text in (number.good, number.bad)]
    if measures_error and min(printed) == 0 and abs(fields.read(up)) < 1e-6 * max(printed):
        return number  # one side may have optimised away the very error that the program means to print
    return replace(number, precise=precise, nearer=side)


def verdict(good: str, bad: str, up: str, down: str, stored: str) -> tuple[str | None, str | None]:
    """The precise value and the nearer side, from one number's text on each side and in the three wider runs."""
    wide = (up, down, stored)
    is_finite = [math.isfinite(fields.read(text)) for text in (good, bad)]
    if not all(math.isfinite(fields.read(text)) for text in wide):
        kinds = [repr(fields.read(text)) for text in (good, bad, *wide)]
        if len(set(kinds[2:])) > 1:
            return None, None
        return up, _one_of(kinds[0] == kinds[2], kinds[1] == kinds[2])
    if not all(is_finite):
        return (up, _one_of(*is_finite)) if _is_settled(up, down) else (None, None)
    error = _MARGIN * abs(_exact(up) - _exact(down))
    gap, middle = _exact(bad) - _exact(good), (_exact(good) + _exact(bad)) / 2
    named = set()
    for text in wide:
        # The middle of two neighbouring texts lies half a digit from each, and a truth that prints as one is past it.
        offset = _exact(text) - middle
        is_clear = gap and abs(offset) >= error + _half_digit(text, (good, bad, *wide))
        named.add(_one_of(offset * gap < 0, offset * gap > 0) if is_clear else "neither")
    if {"good", "bad"} <= named or ("neither" in named and not _is_settled(up, down) and error >= abs(gap) / 100):
        return None, None
    is_zero = abs(_exact(up)) < error
    return "0" if is_zero else up, "neither" if "neither" in named else named.pop()


def _one_of(is_good: bool, is_bad: bool) -> str:
    if is_good == is_bad:
        return "neither"
    return "good" if is_good else "bad"


def _is_settled(up: str, down: str) -> bool:
    if not (math.isfinite(fields.read(up)) and math.isfinite(fields.read(down))):
        return up == down
    return _exact(up) == _exact(down) or abs(_exact(up) - _exact(down)) <= abs(_exact(up)) / 2**52


def _exact(text: str) -> Fraction:
    try:
        return Fraction(text)
    except ValueError:  # hexadecimal, or with a Fortran exponent or a decimal comma
        return Fraction(fields.read(text))


def _half_digit(text: str, alike: Sequence[str]) -> Fraction:
    """How far the value behind `text` may lie from it. `%g` drops trailing zeros, so the same number's other texts may
    show that it has more digits than it seems to."""
    step, value = _step(text), abs(_exact(text))
    if "x" not in text.lower():
        more = max(map(fields.digits, alike)) - fields.digits(text)
        step = min(step, max(step / 10**more if value else Fraction(0), min(map(_step, alike))))
    return max(step / 2, value * _PRINTED_THROUGH)


def _step(text: str) -> Fraction:
    step = fields.last_digit(text)
    return Fraction(step) if "x" in text.lower() else Fraction(repr(step))
