"""What a spread says about the printed numbers: the digits that hold, and a tolerance that covers them."""

import math
from collections.abc import Collection, Hashable
from dataclasses import replace

from ciel.oracle import Judge, Observation, Rules, fields, records
from ciel.oracle.outputs import part_name
from ciel.oracle.spread import Spread
from ciel.result import Number
from ciel.rounding.rounder import margin

LISTED = 20
_SPREAD_OVER_ERROR = 2
"""The largest of several changes, each by whole steps, overstates the error of rounding to nearest by at least this."""


def digits_that_hold(value: float, spread: float, printed: int) -> int:
    if not spread:
        return printed
    if not (value and math.isfinite(value) and math.isfinite(spread)):
        return 0
    held = math.log10(abs(value)) + math.log10(_SPREAD_OVER_ERROR) - math.log10(spread)
    return max(0, min(math.floor(held), printed))


def held_against_precise(number: Number) -> Number:
    """No digit holds that a run in higher precision changes. It sees what rounding the operations does not: the error
    in a constant or an input, such as 0.1, that the type cannot hold."""
    value, precise = fields.read(number.value), fields.read(number.precise)
    if number.precise is None or not (math.isfinite(value) and math.isfinite(precise)):
        return number
    error = fields.gap(number.value, number.precise).absolute
    return replace(number, digits=min(number.digits, digits_that_hold(value, error, number.printed_digits)))


def numbers(spread: Spread, limit: int = LISTED) -> tuple[Number, ...]:
    """The compared numbers in their order, or of many those with the fewest digits."""
    found = sorted(spread.worst(limit), key=lambda number: (number.where != "stdout", number.where, number.position))
    return tuple(_described(number) for number in found)


def compared_numbers(
    spread: Spread,
    allowing: Judge,
    good: Observation,
    bad: Observation,
    limit: int = LISTED,
    without: Collection[Hashable] = (),
) -> tuple[Number, ...]:
    """With what each side gave. Those in which `bad` lies farthest, in spreads, come first. `allowing` is the judge
    that `Rounder.allowing` gives. The fields in `without` are left out."""
    beyond = allowing.fields(good, bad)
    found = []
    for number in spread.worst(limit, good, bad, moved_in=bad):
        good_text, bad_text = number.further
        lost = (good_text is None) != (bad_text is None)
        field = part_name(number.where, number.variable), number.line, number.field
        if field not in without:
            found.append(_described(number, good_text, bad_text, lost or field in beyond))
    return tuple(found)


def tolerance(spread: Spread) -> str | None:
    """Options such as `--rtol 1e-09 --atol 1e-12` under which all that rounding explains agrees. None if nothing
    moves, or if no tolerance would leave the comparison a meaning."""
    return None if spread.reshaped else spread.allowed_gaps(margin(spread)).distance(Rules()).suggestion


def _described(
    number: records.Number, good: str | None = None, bad: str | None = None, beyond: bool | None = None
) -> Number:
    samples = map(fields.read, number.others)
    return Number(
        where=number.where,
        line=number.line,
        label=number.label,
        value=number.text,
        spread=number.spread if math.isfinite(number.spread) else None,
        digits=digits_that_hold(fields.read(number.text), number.spread, number.printed_digits),
        printed_digits=number.printed_digits,
        array_digits=digits_that_hold(*number.array, number.printed_digits) if number.array else None,
        samples=tuple(sample if math.isfinite(sample) else None for sample in samples),
        good=good,
        bad=bad,
        beyond=beyond,
    )
