"""Finds a culprit's twins: expressions that the sides compile in the same differing way, but whose difference did not
reach this output. Of `x += dt * vx; y += dt * vy; z += dt * vz;` a short run may need only one, and a longer run all.

A twin is in the culprit's function, has the same place in an expression of the same shape, and has the same kinds of
instructions on each side. It costs no build beyond the listings that explain the culprit.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ciel.explain.evidence import Case, View
from ciel.explain.examiner import Examiner
from ciel.explain.likeness import traits
from ciel.instrument.reading import Catalogue
from ciel.machine import instructions as code
from ciel.source.model import Form, Site
from ciel.toolchain.arithmetic import Cause

_OF_ONE_PLACE = (Cause.UNKNOWN, Cause.CONSTANT_FOLDING, Cause.ROUNDING_MODE, Cause.NAN_BITS)
"""These say nothing of how the side treats the expression beside the culprit."""
_PACKED = f"{code.PACKED_SUM}|{code.PACKED_PRODUCT}"


def twins(catalogue: Catalogue, examiner: Examiner, causes: Mapping[int, Cause]) -> dict[int, list[int]]:
    """For each culprit in `causes`. A site is the twin of only one."""
    found: dict[int, list[int]] = {}
    taken = set(causes)
    for number, cause in causes.items():
        culprit = catalogue.sites[number]
        sites = examiner.unit(culprit).sites
        function = [site for site in sites if (site.file, site.regions[:1]) == (culprit.file, culprit.regions[:1])]
        shapes = _Shapes(function)
        same = [site for site in function if site.regions and site.operation == culprit.operation]
        place = shapes.place(next((site for site in same if site.key == culprit.key), culprit))
        family = [site for site in same if shapes.place(site) == place]
        cases = [examiner.case(site) for site in family] if len(family) > 1 else []
        alike = (catalogue.numbers[site.key] for site in compiled_alike(culprit, cause, cases))
        found[number] = [other for other in alike if other not in taken]
        taken.update(found[number])
    return found


def compiled_alike(culprit: Site, cause: Cause, family: Sequence[Case]) -> Iterator[Site]:
    """Where the instructions do not show the difference, as with flushing, a twin must be in the culprit's block."""

    def completed(site: Site, view: View) -> View:
        """Statements that one vector instruction computes are listed under the line of only one of them."""
        beside = (case.of(view.name) for case in family if case.site.regions[:-1] == site.regions[:-1])
        packed = tuple(line for other in beside for line in other.instructions if code.find(_PACKED, [line]))
        return (
            view
            if view.shows(f"{code.PRODUCT}|{code.DIVISION}")
            else replace(view, instructions=view.instructions + packed)
        )

    shown = {
        case.site.key: [traits(case.site, completed(case.site, view)) for view, _ in case.pairs] for case in family
    }
    for site in (case.site for case in family):
        bad, good = shown[site.key]
        is_beside = cause not in _OF_ONE_PLACE and site.regions[:-1] == culprit.regions[:-1]
        if shown[site.key] == shown[culprit.key] and (bad != good or is_beside):
            yield site


class _Shapes:
    """The trees of operations in one function, without their operands."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self._at = {site.span: site for site in sites if site.form is not Form.CONVERSION}
        self._users = {item.core: (site, n) for site in self._at.values() for n, item in enumerate(site.operands)}

    def place(self, site: Site) -> tuple[object, ...]:
        """The way up from the site to the top of its expression, and that expression's shape."""
        path, top = [], site
        while top.span in self._users and self._users[top.span][0].span != top.span:
            top, index = self._users[top.span]
            path.append(index)
        return *path, self._shape(top)

    def _shape(self, top: Site) -> tuple[object, ...]:
        """The operations in prefix order, with None for any other operand."""
        found: list[object] = []
        pending: list[Site | None] = [top]
        while pending:
            site = pending.pop()
            found.append(site and (site.operation, site.form, site.format))
            inner = (self._at.get(item.core) for item in site.operands) if site else ()
            pending += (item if item is not site else None for item in inner)
        return tuple(found)
