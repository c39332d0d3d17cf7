"""Checks a whole formula of sums and products at once, where only exceptional values are looked for.

If no operand is tiny, no step can be subnormal; and a NaN or an infinity at any step reaches the result. So the formula
is computed as written, its operands and result are tested, and only on a doubt is it computed again with each step
checked. That takes about one test for each operation, in place of three.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from ciel.promote.edits import Edit, Replace, Wrap
from ciel.source.model import Form, Format, Operand, Site
from ciel.source.text import Span

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*"}
_MOST_STEPS = 64


@dataclass(frozen=True)
class _Limits:
    point: int
    """The bits after the binary point."""
    lowest: int
    """Normal numbers begin at two to the minus this."""
    step: int
    """What counts as tiny is two to the minus a multiple of this, so that formulas share their constants."""


_LIMITS = {Format.FLOAT: _Limits(23, 126, 8), Format.DOUBLE: _Limits(52, 1022, 64)}


@dataclass(frozen=True)
class _Term:
    """With operands that are zero or at least 2^-s, it is zero or at least 2^-(degree * s + size), and is a multiple of
    2^-(degree * s + grain), also where a product is fused."""

    degree: int
    size: int
    grain: int
    operand: Operand | None = None
    site: Site | None = None
    parts: tuple["_Term", ...] = ()
    steps: int = 0

    def smallest(self, limits: _Limits) -> int:
        """The largest s for which no step is subnormal."""
        return min((limits.lowest - self.size) // self.degree, limits.lowest // 2) // limits.step * limits.step

    def walk(self) -> Iterator["_Term"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def check_formulas(sites: Mapping[Site, int]) -> tuple[list[tuple[str, Edit]], set[Site]]:
    """The edits, each with its file, and the sites that they check."""
    roots: dict[tuple[str, Span], _Term] = {}
    for site in sorted(filter(_can_join, sites), key=lambda site: site.span[1] - site.span[0]):
        limits = _LIMITS[site.format]
        inner = [roots.get((site.file, operand.core)) for operand in site.operands]
        parts = [
            term if term and term.site and term.site.format is site.format else _Term(1, 0, limits.point, operand)
            for term, operand in zip(inner, site.operands, strict=True)
        ]
        joined = _joined(site, parts[0], parts[1], limits)
        if joined.smallest(limits) >= 3 * limits.step and joined.steps <= _MOST_STEPS:
            for span in [part.site.span for part in parts if part.site]:
                del roots[site.file, span]
            roots[site.file, site.span] = joined
    formulas = [term for term in roots.values() if term.steps > 1]
    edits = [(term.site.file, edit) for term in formulas if term.site for edit in _edits(term, term.site, sites)]
    return edits, {part.site for term in formulas for part in term.walk() if part.site}


def _can_join(site: Site) -> bool:
    """Operands are evaluated from left to right here, and a statement expression must stand in a function."""
    in_order = site.ordered or not any(operand.has_effects for operand in site.operands)
    is_plain = site.form is Form.BINARY and site.format in _LIMITS and site.operation in _SYMBOLS
    return is_plain and in_order and bool(site.regions) and not site.constexpr


def _joined(site: Site, left: _Term, right: _Term, limits: _Limits) -> _Term:
    if site.operation == "mul":
        degree, size = left.degree + right.degree, left.size + right.size
        grain = size + 2 * limits.point
    else:
        degree = max(left.degree, right.degree)
        size = grain = max(left.grain, right.grain)
    return _Term(degree, size, grain, None, site, (left, right), left.steps + right.steps + 1)


def _edits(formula: _Term, root: Site, numbers: Mapping[Site, int]) -> Iterator[Edit]:
    suffix, result = root.format.value, f"ciel_result_{numbers[root]}"
    operands = [term.operand for term in formula.walk() if term.operand]
    names = {operand: f"ciel_operand_{numbers[root]}_{index}" for index, operand in enumerate(operands)}

    def text(term: _Term, checked: bool) -> str:
        if not term.site:
            return names[term.operand] if term.operand else ""
        (left, right), name = (text(part, checked) for part in term.parts), term.site.operation
        if checked:
            return f"CIEL_RECHECKED(op2_{suffix}, {name})(CIEL_SITE({numbers[term.site]}, {name}), {left}, {right})"
        return f"({left} {_SYMBOLS[name]} {right})"

    smallest = formula.smallest(_LIMITS[root.format])
    doubts = [f"CIEL_IS_TINY({suffix}, {name}, {smallest})" for name in names.values()]
    doubt = " CIEL_OR_ELSE ".join([*doubts, f"CIEL_IS_WILD({suffix}, {result})"])
    ending = f"); ciel_{suffix} {result} = {text(formula, False)}; if (__builtin_expect({doubt}, 0))"
    ending += f" {result} = {text(formula, True)}; {result}; }})"
    yield Wrap(root.span, f" __extension__({{ ciel_{suffix} {names[operands[0]]} = (", ending)
    for gap in (root.span[0], operands[0].span[0]), (operands[-1].span[1], root.span[1]):
        if gap[0] < gap[1]:
            yield Replace(gap, "")
    for left, right in pairwise(operands):
        yield Replace((left.span[1], right.span[0]), f"); ciel_{suffix} {names[right]} = (")
