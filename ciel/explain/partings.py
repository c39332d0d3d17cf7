"""Finds the evaluations at which the sides part, and describes one for a report."""

import contextlib
import enum
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ciel import result
from ciel.explain import numbers
from ciel.explain.groups import Group, Leaf, Node, is_test, names, shown, symbol, walk
from ciel.explain.numbers import TYPES, Real, Value, Wider
from ciel.explain.replay import Pinned, Replay, UnreplayableError, Way, textbook
from ciel.explain.watching import Record
from ciel.source import library
from ciel.source.model import Form, Format

_OF_EACH_SORT = 3
_UNPAIRED = 400
"""How many evaluations that the good side did not make are replayed."""


class Which(enum.StrEnum):
    GOOD = "good"
    BAD = "bad"
    BOTH = "both"


@dataclass(frozen=True)
class Parting:
    """Equal operands that gave two results."""

    group: Group
    leaves: tuple[Value, ...]
    good: Value
    bad: Value
    replayed: Which | None = None
    """The side whose value was computed, and not captured."""
    is_directed: bool = False
    """Whether the program had set another rounding mode than to nearest."""

    def of(self, side: Which) -> Value:
        return self.good if side is Which.GOOD else self.bad

    def replay(self, ways: Iterable[Way] = (), pinned: Pinned | None = None) -> Replay:
        return Replay(self.group, self.leaves, ways, pinned)

    def gives(self, value: Value, ways: Iterable[Way] = (), pinned: Pinned | None = None) -> bool:
        """Whether computing the operands in these ways can give `value`."""
        wanted = numbers.magnitude(value.real) if is_test(self.group.root.site) else value.real
        return any(numbers.same(x, wanted) for x in self.replay(ways, pinned).results(value.kind))

    @property
    def operands(self) -> list[Value]:
        """Literals too."""
        return [self.replay().value(node) for node in walk(self.group.root) if isinstance(node, Leaf)]

    @property
    def met(self) -> list[Value]:
        """The operands, and the intermediates as written."""
        replay = self.replay()
        with contextlib.suppress(UnreplayableError):
            replay.results(self.bad.kind)
        return [*self.leaves, *(Value(kind, x) for x, kind in replay.met)]

    @property
    def both_nan(self) -> bool:
        return not self.bad.is_complex and self.good.is_nan and self.bad.is_nan

    @property
    def ulps(self) -> int | None:
        """For complex values, of the part that differs more."""
        pairs = (self.good.real, self.bad.real), (self.good.imaginary, self.bad.imaginary)
        real, imaginary = (numbers.ulps(*pair, numbers.part(self.bad.kind)) for pair in pairs)
        return None if real is None or imaginary is None else max(real, imaginary)

    @property
    def change(self) -> Real:
        """The absolute difference. It is infinite if a NaN or an infinity is part of it."""
        if not (self.good.is_finite and self.bad.is_finite):
            return math.inf
        return abs(Fraction(self.good.real) - Fraction(self.bad.real))

    @property
    def is_gross(self) -> bool:
        """More than rounding, unless it is rounding after a cancellation."""
        return not self.both_nan and (
            self.ulps is None or self.ulps > 1024 or (self.good.real == 0) != (self.bad.real == 0)
        )


def _key(record: Record) -> tuple[int, ...]:
    return record.rounding, *(-1 if value.is_nan else value.bits for value in record.leaves)


def _differ(group: Group, good: Value, bad: Value) -> bool:
    """A test is true or false, whichever number it returns."""
    return bool(good.real) != bool(bad.real) if group.root.site.operation in library.TESTS else good.bits != bad.bits


def partings(
    group: Group, good: Sequence[Record], bad: Sequence[Record], good_is_strict: bool, good_is_accurate: bool = False
) -> list[Parting]:
    """The first few of each sort, and the largest. Evaluations are paired by their operands, so the order of threads
    does not matter. Where the good side was not seen, a strict one is taken to compute as written, and an accurate
    one to be within rounding of that."""
    seen: dict[tuple[int, ...], list[Value]] = {}
    for record in good:
        seen.setdefault(_key(record), []).append(record.result)
    sorts: dict[tuple[bool, ...], list[Parting]] = {}
    replayed: Counter[tuple[bool, ...]] = Counter()
    for record in bad:
        sort, parting = (record.is_exceptional or record.result.real == 0, record.result.is_finite), None
        if results := seen.get(_key(record)):
            if other := next((value for value in results if _differ(group, value, record.result)), None):
                parting = Parting(group, record.leaves, other, record.result, is_directed=bool(record.rounding))
        elif (good_is_strict or good_is_accurate) and replayed[sort] < _UNPAIRED and not record.rounding:
            replayed[sort] += 1
            parting = _from_written(group, record)
        if parting and (good_is_strict or not parting.replayed or parting.is_gross):
            sorts.setdefault((*sort, parting.both_nan, bool(parting.replayed)), []).append(parting)
    kept = [
        parting
        for found in sorts.values()
        for parting in (*found[:_OF_EACH_SORT], *sorted(found[_OF_EACH_SORT:], key=lambda item: item.change)[-1:])
    ]
    return sorted(kept, key=lambda parting: bool(parting.replayed))


def _from_written(group: Group, record: Record) -> Parting | None:
    """A test may return 1 or -1."""
    with contextlib.suppress(UnreplayableError):
        written = Replay(group, record.leaves).results(record.result.kind)[0]
        if not numbers.same(written, record.result.real) and written * record.result.real != -1:
            return Parting(group, record.leaves, Value(record.result.kind, written), record.result, Which.GOOD)
    return None


def described(parting: Parting) -> result.Parting:
    group, replay, called = parting.group, parting.replay(), names(parting.group, parting.leaves)
    distinct = {called[leaf]: (leaf, value) for leaf, value in zip(group.leaves, parting.leaves, strict=True)}
    precise = _precise(parting)
    width = {Format.FLOAT: 8, Format.DOUBLE: 16}.get(parting.bad.kind, 20)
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
        replayed=parting.replayed.value if parting.replayed else None,
        ulps=parting.ulps,
        precise=precise.text if precise else None,
        nearer=nearer(precise, parting.good, parting.bad) if precise else None,
        bits=(f"0x{parting.good.bits:0{width}x}", f"0x{parting.bad.bits:0{width}x}") if parting.both_nan else None,
    )


def _precise(parting: Parting) -> Value | None:
    name, kind, operands = parting.group.root.site.operation, parting.bad.kind, parting.operands
    with contextlib.suppress(UnreplayableError):
        return Value(kind, Replay(parting.group, parting.leaves, precise=True).results(kind)[0])
    if parting.bad.is_complex and len(operands) == 2 and name in ("mul", "div"):
        real, imaginary = textbook(name, operands[0], operands[1], Wider.EXACT)[0]
        return Value(kind, numbers.rounded(real, Wider.QUAD), numbers.rounded(imaginary, Wider.QUAD))
    return None


def nearer(precise: Value, good: Value, bad: Value) -> str:
    def errors(value: Value) -> Iterator[Real]:
        for part, true in (value.real, precise.real), (value.imaginary, precise.imaginary):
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
        name = "cabs" if kind in numbers.COMPLEX and site.operation == "fabs" else site.operation
        is_macro = name in library.TESTS or name == "fpclassify"
        return f"{name}{'' if is_macro else numbers.SUFFIXES.get(numbers.part(kind), '')}({', '.join(parts)})"
    if outermost:
        return text
    return f"({TYPES[node.stored]})({text})" if node.stored in TYPES and node.stored is not kind else f"({text})"
