"""Turns the taps and types of an answer into culprits, and what fell short of an answer into a sentence."""

import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from decimal import Decimal

from ciel.result import Culprit, Explanation, Located, Parting
from ciel.toolchain.arithmetic import Cause
from ciel.values.lockstep import Example, Mark
from ciel.values.search import Experiments, Found
from ciel.values.taps import Origin, Role

GIVEN = "given"
"""The basis of a cause that was shown by giving the bad side the good side's value or type."""
_TYPES = {"f": "float", "d": "double", "l": "long double"}
_CODES = {"f": "f", "d": "d", "l": "dd", "c": "b", "h": "h", "i": "i", "q": "q"}
_PARTS_OF_HANDLE = 64
_SHORT = 60
_LEAST_DIGITS = 3
_LEAST_NORMAL = {"f": 2.0**-126, "d": 2.0**-1022}


def culprits(experiments: Experiments, found: Found) -> list[Culprit]:
    """In the order in which they first differed, types first."""
    assert found.answer
    plan, judge = experiments.plan, experiments.baseline.judge
    marks = _by_origin(experiments, found.marks)
    made = {
        plan.retypings[number].origin: _culprit(plan.retypings[number].origin) for number in sorted(found.answer.types)
    }
    for origin, outcome in sorted(found.without.items(), key=lambda item: marks[item[0]].order):
        distance = judge.distance(outcome.good, outcome.bad)
        effect = distance.max_relative if distance.numeric and 0 < distance.max_relative < math.inf else None
        for root in _roots(origin, marks):
            made.setdefault(root, replace(_culprit(root, marks[root].example), effect=effect))
    return list(made.values())


def _by_origin(experiments: Experiments, marks: Mapping[int, Mark]) -> dict[Origin, Mark]:
    """The first of each."""
    ordered = sorted(marks.items(), key=lambda item: -item[1].order)
    return {experiments.plan.taps[number].origin: mark for number, mark in ordered if mark.is_own}


def _roots(origin: Origin, differing: Mapping[Origin, Mark]) -> list[Origin]:
    """The constants that it is made from and that differ of themselves, or else itself."""
    deeper = [root for other in origin.made_from for root in _roots(other, differing)]
    return deeper or ([origin] if origin in differing else [])


def _culprit(origin: Origin, example: Example | None = None) -> Culprit:
    cause, evidence, parting = origin.cause, origin.evidence, None
    if example and example.letter == "t":
        evidence += " The good side has {!r} where the bad side has {!r}.".format(*_texts(example))
    elif example:
        parting = _parting(origin, example)
        if origin.place.operations == ("constant",) and _is_rounded_to_float(example):
            cause = Cause.TYPE_WIDTH
            evidence += " One side has it in single precision."
        elif cause is Cause.LIBRARY and _is_flushed(example):
            cause = Cause.FLUSH_TO_ZERO
            evidence += " One side has zero where the other has a subnormal number."
        elif cause is Cause.PREPROCESSOR and _is_cut_short(*(parts[0] for parts in _numbers(example))):
            cause = Cause.TYPE_WIDTH
            evidence += " One side gives it to fewer digits."
    place = {item.name: getattr(origin.place, item.name) for item in fields(Located)}
    return Culprit(**place, cause=cause.value, explanation=Explanation(evidence=evidence, basis=GIVEN, parting=parting))


def _numbers(example: Example) -> Iterator[tuple[float, ...]]:
    """A long double is the sum of two."""
    return (struct.unpack_from(f"={_CODES[example.letter]}", value) for value in (example.good, example.bad))


def _texts(example: Example) -> tuple[str, str]:
    if example.letter == "t":
        good, bad = (
            value.partition(b"\0")[0].decode(errors="replace").split() for value in (example.good, example.bad)
        )
        return next(iter(good), ""), next(iter(bad), "")
    first, second = (repr(parts[0]) for parts in _numbers(example))
    return first, second


def _is_rounded_to_float(example: Example) -> bool:
    if example.letter != "d":
        return False
    (good,), (bad,) = _numbers(example)
    pairs = ((good, bad), (bad, good))
    return any(abs(one) < 3e38 and struct.unpack("f", struct.pack("f", one))[0] == other for one, other in pairs)


def _is_flushed(example: Example) -> bool:
    smaller, larger = sorted(abs(parts[0]) for parts in _numbers(example))
    return smaller == 0 and 0 < larger < _LEAST_NORMAL.get(example.letter, 0)


def _is_cut_short(good: float, bad: float) -> bool:
    """As 3.1416 and 3.1415 are from pi."""
    if not all(isinstance(number, float) and math.isfinite(number) for number in (good, bad)):
        return False
    short, long = sorted((Decimal(repr(number)).normalize() for number in (good, bad)), key=_digits)
    last_place = Decimal(1).scaleb(short.adjusted() + 1 - _digits(short))
    return _LEAST_DIGITS <= _digits(short) < _digits(long) and abs(short - long) < last_place


def _digits(number: Decimal) -> int:
    return len(number.as_tuple().digits)


def _parting(origin: Origin, example: Example) -> Parting:
    good, bad = (_spelled(parts) for parts in _numbers(example))
    formula, index = _short(origin.place.expression), origin.first_index + example.index
    if _PARTS_OF_HANDLE > example.part > 0 and example.part <= len(origin.arguments):
        formula = f"element {index} of {_short(origin.arguments[example.part - 1])}, after the call"
    elif example.part:
        formula = f"element {index} of an array that the call writes"
    type_ = _TYPES.get(example.letter, "long long")
    return Parting(formula=formula, operands=(), type=type_, good=good, bad=bad, ulps=_ulps(example))


def _spelled(parts: tuple[float, ...]) -> str:
    """As `Operand.value` is."""
    if isinstance(parts[0], int) or not math.isfinite(parts[0]):
        return str(parts[0])
    ratios = [part.as_integer_ratio() for part in parts]
    scale = max(below for _, below in ratios)
    whole = abs(sum(above * (scale // below) for above, below in ratios))
    sign, bits = "-" if math.copysign(1, parts[0]) < 0 else "", whole.bit_length()
    if not whole:
        return f"{sign}0x0p+0"
    fraction = f"{whole << (1 - bits) % 4:x}"[1:].rstrip("0")
    return f"{sign}0x1{'.' if fraction else ''}{fraction}p{bits - scale.bit_length():+d}"


def _ulps(example: Example) -> int | None:
    if example.letter not in "fd" or not all(math.isfinite(parts[0]) for parts in _numbers(example)):
        return None
    size = struct.calcsize(example.letter)
    words = (int.from_bytes(value[:size], "little", signed=True) for value in (example.good, example.bad))
    good, bad = (word if word >= 0 else -(1 << 8 * size - 1) - word for word in words)
    return abs(good - bad)


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHORT else f"{line[: _SHORT - 3]}..."


def first_difference(experiments: Experiments, found: Found) -> str | None:
    """Where there is no answer, what was seen. It blames nothing."""
    taps = experiments.plan.taps
    witnesses = [number for number in found.marks if taps[number].role is Role.WITNESS]
    first = min(found.unsure or witnesses, key=lambda number: found.marks[number].order, default=None)
    example = found.marks[first].example if first is not None else None
    if first is None or not example:
        return None
    place = taps[first].origin.place
    said = "The first value seen to differ is `{}` at {}:{} ({} on the good side, {} on the bad)".format(
        _short(place.expression), place.file, place.line, *_texts(example)
    )
    if found.unsure:
        return (
            f"{said}. That call depends on something that Ciel cannot compare, so it may only pass the difference on."
        )
    return f"{said}, but Ciel could not tell what produced it."
