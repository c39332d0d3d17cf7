"""Computes a group from captured operands: as written, and in every way that a side's flags allow."""

import enum
import itertools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ciel.explain import numbers
from ciel.explain.groups import Group, Leaf, Node, Step
from ciel.explain.numbers import Real, Value, Wider
from ciel.source.model import REAL_FORMATS, Format, Site

_MOST_TERMS = 7
_MOST_VALUES = 16
_COMPARISONS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}
_WIDEST_FIRST = (Format.COMPLEX_DOUBLE, Format.COMPLEX_FLOAT, *reversed(REAL_FORMATS))


class Way(enum.Enum):
    """A departure from the arithmetic as written."""

    FLUSH = "with subnormals flushed to zero"
    FUSE = "with a product and a sum fused into one rounding"
    INVERT = "with a division done as a multiplication by the reciprocal"
    WIDEN = "with intermediates kept in the x87's 64-bit precision"
    REGROUP = "with its operations regrouped"
    MERGE = "with its divisors merged or inverted"


Pinned = Mapping[Site, Iterable[Way]]


class UnreplayableError(Exception):
    """The group holds an operation or a type that is not modelled."""


@dataclass
class _Results:
    """The values that an expression can have. `products` are the factors of those that a sum can fuse with."""

    values: dict[object, Real] = field(default_factory=dict)
    products: list[tuple[Real, Real]] = field(default_factory=list)

    def add(self, value: Real) -> None:
        if len(self.values) < _MOST_VALUES:
            self.values[numbers.identity(value)] = value

    @property
    def all(self) -> list[Real]:
        return list(self.values.values())

    def negated(self) -> "_Results":
        return _of((-x for x in self.all), [(-a, b) for a, b in self.products])


def _of(values: Iterable[Real], products: Sequence[tuple[Real, Real]] = ()) -> _Results:
    results = _Results(products=list(products))
    for value in values:
        results.add(value)
    return results


def _splits(whole: int) -> Iterable[tuple[int, int]]:
    """The ordered pairs of non-empty bit sets that make up `whole`."""
    part = (whole - 1) & whole
    while part:
        yield part, whole ^ part
        part = (part - 1) & whole


class Replay:
    """`pinned` gives some sites their own ways, and keeps them in place. With `precise`, nothing is rounded."""

    def __init__(
        self,
        group: Group,
        leaves: Sequence[Value],
        ways: Iterable[Way] = (),
        pinned: Pinned | None = None,
        precise: bool = False,
    ) -> None:
        self._group, self._ways, self._pinned, self._precise = group, frozenset(ways), pinned or {}, precise
        self._values = dict(zip(group.leaves, leaves, strict=True))
        self._kinds: dict[int, Format] = {}
        """By a node's id, since its hash would walk all below it."""
        self.met: list[tuple[Real, Format]] = []
        """Every operand and intermediate, with its format."""

    def results(self, kind: Format) -> list[Real]:
        """The values that the group can give when it is stored as `kind`."""
        values = self._node(self._group.root).all
        if kind in REAL_FORMATS:
            values = [numbers.rounded(x, Wider.QUAD if self._precise else kind) for x in values]
            self.met += [(x, kind) for x in values]
            flushes = Way.FLUSH in self._ways and kind != self.kind(self._group.root)
            return [numbers.flushed(x, kind) if flushes else x for x in values]
        return [_truncated(x) for x in values]

    def value(self, leaf: Leaf) -> Value:
        return leaf.literal or self._values[leaf]

    def value_of(self, node: Node) -> Value:
        return Value(self.kind(node), self._node(node).all[0])

    def kind(self, node: Node) -> Format:
        """The format of a node's value, before any variable stores it."""
        if id(node) not in self._kinds:
            self._kinds[id(node)] = self._kind(node)
        return self._kinds[id(node)]

    def _kind(self, node: Node) -> Format:
        if isinstance(node, Leaf):
            return self.value(node).kind
        site = node.site
        if site.conversion:
            return site.conversion.target if site.conversion.target in REAL_FORMATS else Format.INTEGER
        if site.format in REAL_FORMATS:
            return site.format
        kinds = {self._stored_kind(operand) for operand in node.operands}
        return next((kind for kind in _WIDEST_FIRST if kind in kinds), Format.INTEGER)

    def _stored_kind(self, node: Node) -> Format:
        stored = node.stored if isinstance(node, Step) else None
        return stored if stored and stored is not Format.GENERIC else self.kind(node)

    def _operand(self, node: Node, kind: Format, flush: bool) -> _Results:
        """A node's value as an operand of an operation in `kind`."""
        results, own = self._node(node), self.kind(node)
        if self._precise:
            return results
        for target in (self._stored_kind(node), kind):
            if target != own and target in REAL_FORMATS:
                values = [numbers.flushed(x, own) if flush else x for x in results.all]
                kept = values if Way.WIDEN in self._ways else []
                results, own = _of([*(numbers.rounded(x, target) for x in values), *kept]), target
                self.met += [(x, target) for x in results.all]
        return _of((numbers.flushed(x, kind) for x in results.all), results.products) if flush else results

    def _node(self, node: Node) -> _Results:
        kind = self.kind(node)
        if kind in numbers.COMPLEX:
            raise UnreplayableError
        results = _of([self.value(node).real]) if isinstance(node, Leaf) else self._step(node, kind)
        self.met += [(x, kind) for x in results.all]
        return results

    def _step(self, step: Step, kind: Format) -> _Results:
        site, name = step.site, step.site.operation
        ways = frozenset(self._pinned.get(site, self._ways)) if self._pinned else self._ways
        flush = Way.FLUSH in ways
        if site.conversion:
            values = self._operand(step.operands[0], self._stored_kind(step.operands[0]), flush).all
            if site.conversion.target is Format.BOOL:
                return _of(float(x != 0) for x in values)
            return _of(_truncated(x) if kind is Format.INTEGER else self._finish(x, kind, ways) for x in values)
        if kind not in REAL_FORMATS:
            raise UnreplayableError
        if name == "neg":
            return self._operand(step.operands[0], kind, False).negated()
        if name in ("add", "sub"):
            return self._sum(self._terms(step, kind, ways, ("add", "sub")), kind, ways)
        if name in ("mul", "div"):
            return self._product(self._terms(step, kind, ways, ("mul", "div")), kind, ways)
        operands = itertools.product(*(self._operand(operand, kind, flush).all for operand in step.operands))
        return _of(self._function(name, list(values), kind, ways) for values in operands)

    def _function(self, name: str, values: list[Real], kind: Format, ways: frozenset[Way]) -> Real:
        x = values[0]
        if name in _COMPARISONS:
            return float(_COMPARISONS[name](*values))
        tests = {"isnan": numbers.is_nan(x), "isfinite": numbers.is_finite(x), "isinf": abs(x) == math.inf}
        if name in tests:
            return float(tests[name])
        result = numbers.library_call(name, values, Format.LONG_DOUBLE if self._precise else kind)
        if result is None or name in ("signbit", "lround", "lrint"):
            raise UnreplayableError
        return self._finish(result, kind, ways)

    def _terms(
        self, step: Step, kind: Format, ways: frozenset[Way], names: tuple[str, str]
    ) -> list[tuple[_Results, bool]]:
        """The terms of a sum or the factors of a product, each with whether it is subtracted or divided by."""
        found = [(step.operands[0], False), (step.operands[1], step.site.operation == names[1])]
        index = 0
        while index < len(found) < _MOST_TERMS and ways & {Way.REGROUP, Way.MERGE}:
            node, inverse = found[index]
            allowed = Way.MERGE in ways if inverse and names[0] == "mul" else Way.REGROUP in ways or names[0] == "mul"
            if (
                allowed
                and isinstance(node, Step)
                and node.site.operation in names
                and node.site not in self._pinned
                and self.kind(node) == self._stored_kind(node) == kind
            ):
                second = inverse != (node.site.operation == names[1])
                found[index : index + 1] = [(node.operands[0], inverse), (node.operands[1], second)]
            else:
                index += 1
        return [(self._operand(node, kind, Way.FLUSH in ways), inverse) for node, inverse in found]

    def _finish(self, x: Real, kind: Format, ways: frozenset[Way]) -> Real:
        x = x if self._precise else numbers.rounded(x, kind)
        return numbers.flushed(x, kind) if Way.FLUSH in ways else x

    def _combine(self, into: _Results, name: str, a: _Results, b: _Results, kind: Format, ways: frozenset[Way]) -> None:
        for x, y in itertools.product(a.all, b.all):
            into.add(self._finish(numbers.compute(name, x, y, Wider.EXACT if self._precise else kind), kind, ways))
            if Way.WIDEN in ways:
                into.add(wide := numbers.compute(name, x, y, Format.LONG_DOUBLE))
                into.add(numbers.rounded(wide, kind))
            if name == "mul" and Way.FUSE in ways and len(into.products) < _MOST_VALUES:
                into.products.append((x, y))

    def _sum(self, terms: list[tuple[_Results, bool]], kind: Format, ways: frozenset[Way]) -> _Results:
        sums = {1 << n: term.negated() if inverse else term for n, (term, inverse) in enumerate(terms)}
        for whole in range(3, 1 << len(terms)):
            if whole not in sums:
                sums[whole] = results = _Results()
                for left, right in _splits(whole):
                    if left < right:
                        self._combine(results, "add", sums[left], sums[right], kind, ways)
                    for (a, b), c in itertools.product(
                        sums[left].products if Way.FUSE in ways else (), sums[right].all
                    ):
                        results.add(self._finish(numbers.fused(a, b, c, kind), kind, ways))
        return sums[(1 << len(terms)) - 1]

    def _product(self, factors: list[tuple[_Results, bool]], kind: Format, ways: frozenset[Way]) -> _Results:
        """`above` holds the values of a set's product, and `below` those of its inverse, by which one divides."""
        above: dict[int, _Results] = {}
        below: dict[int, _Results] = {}
        directions = [(above, below), (below, above)] if Way.MERGE in ways else [(above, below)]
        for whole in range(1, 1 << len(factors)):
            above[whole], below[whole] = _Results(), _Results()
            if whole.bit_count() == 1:
                factor, inverse = factors[whole.bit_length() - 1]
                (below if inverse else above)[whole] = factor
            for left, right in _splits(whole):
                for one, other in directions:
                    if left < right:
                        self._combine(one[whole], "mul", one[left], one[right], kind, ways)
                    self._combine(one[whole], "div", one[left], other[right], kind, ways)
            if Way.INVERT in ways:
                self._combine(above[whole], "div", _of([1.0]), below[whole], kind, ways)
        return above[(1 << len(factors)) - 1]


def _truncated(x: Real) -> Real:
    return numbers.rounded(Fraction(int(x)), Format.LONG_DOUBLE) if numbers.is_finite(x) else math.nan


def textbook(operation: str, a: Value, b: Value, kind: Format | Wider, fuses: bool = False) -> list[tuple[Real, Real]]:
    """A complex product or quotient by the formula with no care for range, in the real format `kind`."""

    def dot(w: Real, x: Real, y: Real, z: Real) -> list[Real]:
        first, second = numbers.compute("mul", w, x, kind), numbers.compute("mul", y, z, kind)
        fused = [numbers.fused(w, x, second, kind), numbers.fused(y, z, first, kind)] if fuses else []
        return [numbers.compute("add", first, second, kind), *fused]

    p, q, r, s = a.real, a.imaginary, b.real, b.imaginary
    if operation == "mul":
        return list(itertools.product(dot(p, r, -q, s), dot(p, s, q, r)))
    return [
        (numbers.compute("div", x, norm, kind), numbers.compute("div", y, norm, kind))
        for x, y, norm in itertools.product(dot(p, r, q, s), dot(q, r, -p, s), dot(r, r, s, s))
    ]
