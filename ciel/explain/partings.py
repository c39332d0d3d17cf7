"""Finds the evaluations at which the sides part, and describes one for a report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ciel import result
from ciel.explain import numbers
from ciel.explain.groups import Group, Leaf, Node, names, shown, symbol
from ciel.explain.numbers import TYPES, Real, Value
from ciel.explain.replay import Replay, UnreplayableError, textbook
from ciel.explain.watching import Record
from ciel.source import library
from ciel.source.model import Form, Format

_OF_EACH_SORT = 3
_UNPAIRED = 400
"""How many evaluations that the good side did not make are replayed."""


@dataclass(frozen=True)
class Parting:
    """Equal operands that gave two results."""

    leaves: tuple[Value, ...]
    good: Value
    bad: Value
    replayed: str | None = None

    @property
    def both_nan(self) -> bool:
        return not self.bad.is_complex and numbers.is_nan(self.good.real) and numbers.is_nan(self.bad.real)

    @property
    def ulps(self) -> int | None:
        """For complex values, of the part that differs more."""
        pairs = (self.good.real, self.bad.real), (self.good.imaginary, self.bad.imaginary)
        real, imaginary = (numbers.ulps(*pair, self.bad.kind[-1]) for pair in pairs)
        return None if real is None or imaginary is None else max(real, imaginary)

    @property
    def is_gross(self) -> bool:
        """More than rounding, unless it is rounding after a cancellation."""
        return not self.both_nan and (
            self.ulps is None or self.ulps > 1024 or (self.good.real == 0) != (self.bad.real == 0)
        )


def is_exceptional(value: Value) -> bool:
    return not numbers.is_finite(value.real) or numbers.is_subnormal(value.real, value.kind[-1])


def as_written(group: Group, leaves: Sequence[Value], kind: str) -> Value | None:
    try:
        return Value(kind, Replay(group, leaves).results(kind)[0])
    except UnreplayableError:
        return None


def _key(leaves: Sequence[Value]) -> tuple[int, ...]:
    return tuple(-1 if numbers.is_nan(value.real) else value.bits for value in leaves)


def _differ(group: Group, good: Value, bad: Value) -> bool:
    """A test is true or false, whichever number it returns."""
    return bool(good.real) != bool(bad.real) if group.root.site.operation in library.TESTS else good.bits != bad.bits


def partings(group: Group, good: Sequence[Record], bad: Sequence[Record], good_is_strict: bool) -> list[Parting]:
    """The first few of each sort. Evaluations are paired by their operands, so the order of threads does not matter.
    A `good_is_strict` side is taken to compute as written where it was not seen."""
    seen: dict[tuple[int, ...], list[Value]] = {}
    for record in good:
        seen.setdefault(_key(record.leaves), []).append(record.result)
    found: dict[tuple[bool, ...], list[Parting]] = {}
    replays = dict.fromkeys((False, True), _UNPAIRED * good_is_strict)
    order = []
    for record in bad:
        odd = any(map(is_exceptional, (*record.leaves, record.result))) or record.result.real == 0
        parting = None
        if results := seen.get(_key(record.leaves)):
            if other := next((value for value in results if _differ(group, value, record.result)), None):
                parting = Parting(record.leaves, other, record.result)
        elif replays[odd]:
            replays[odd] -= 1
            strict = as_written(group, record.leaves, record.result.kind)
            if strict and not numbers.same(strict.real, record.result.real) and strict.real * record.result.real != -1:
                parting = Parting(record.leaves, strict, record.result, "good")
        if parting and len(sort := found.setdefault((odd, parting.both_nan), [])) < _OF_EACH_SORT:
            sort.append(parting)
            order.append(parting)
    return sorted(order, key=lambda parting: bool(parting.replayed))


def described(group: Group, parting: Parting) -> result.Parting:
    replay, called = Replay(group, parting.leaves), names(group, parting.leaves)
    distinct = {called[leaf]: (leaf, value) for leaf, value in zip(group.leaves, parting.leaves, strict=True)}
    precise = _precise(group, parting)
    width = {"f": 8, "d": 16}.get(parting.bad.kind, 20)
    return result.Parting(
        formula=_formula(group.root, replay, called, outermost=True),
        operands=tuple(
            result.Operand(
                name=called[leaf], text=shown(leaf), type=TYPES[value.kind], value=value.text, constant=value.constant
            )
            for leaf, value in distinct.values()
        ),
        type=TYPES[parting.bad.kind],
        good=parting.good.text,
        bad=parting.bad.text,
        replayed=parting.replayed,
        ulps=parting.ulps,
        precise=",".join(map(numbers.spelled, precise))
        if precise and parting.bad.kind != "i"
        else Value("i", precise[0]).text
        if precise
        else None,
        nearer=nearer(precise, parting.good, parting.bad) if precise else None,
        bits=(f"0x{parting.good.bits:0{width}x}", f"0x{parting.bad.bits:0{width}x}") if parting.both_nan else None,
    )


def _precise(group: Group, parting: Parting) -> tuple[Real, ...] | None:
    site, replay = group.root.site, Replay(group, parting.leaves, precise=True)
    if parting.bad.is_complex:
        operands = [replay.value(node) for node in group.root.operands if isinstance(node, Leaf)]
        is_modelled = len(operands) == 2 and site.operation in ("mul", "div")
        return (
            tuple(numbers.rounded(x, "q") for x in textbook(site.operation, operands[0], operands[1], "x")[0])
            if is_modelled
            else None
        )
    try:
        return (replay.results(parting.bad.kind)[0],)
    except UnreplayableError:
        return None


def nearer(precise: Sequence[Real], good: Value, bad: Value) -> str:
    def errors(value: Value) -> Iterator[Real]:
        for part, true in zip((value.real, value.imaginary), precise, strict=False):
            if numbers.is_finite(part) and numbers.is_finite(true):
                yield abs(Fraction(part) - Fraction(true))
            else:
                yield 0.0 if numbers.same(part, true) else math.inf

    first, second = max(errors(good)), max(errors(bad))
    return "good" if first < second else "bad" if second < first else "neither"


def _formula(node: Node, replay: Replay, called: dict[Leaf, str], outermost: bool = False) -> str:
    if isinstance(node, Leaf):
        return called.get(node) or (f"({node.text})" if node.text[0] == "-" else node.text)
    site, kind = node.site, replay.kind(node)
    parts = [_formula(operand, replay, called) for operand in node.operands]
    if site.form is Form.CONVERSION:
        text = f"{'!!' if site.conversion and site.conversion.target is Format.BOOL else f'({TYPES[kind]})'}{parts[0]}"
    elif site.operation == "neg":
        text = f"-{parts[0]}"
    elif sign := symbol(site):
        text = f" {sign} ".join(parts)
    else:
        name = "cabs" if kind[0] == "c" and site.operation == "fabs" else site.operation
        is_macro = name in library.TESTS or name == "fpclassify"
        return f"{name}{'' if is_macro or kind[-1] in 'di' else kind[-1]}({', '.join(parts)})"
    if outermost:
        return text
    return (
        f"({TYPES[node.stored.value]})({text})"
        if node.stored and node.stored.value in TYPES.keys() - {kind}
        else f"({text})"
    )
