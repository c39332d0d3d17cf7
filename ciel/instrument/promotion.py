"""The probe that computes chosen sites out of the optimiser's sight, exactly or in a wider type."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.promote.fortran import MODULE, PRINTING, promote_fortran, promotion_text
from ciel.promote.promotion import HEADER, RUNTIME, RUNTIME_FLAGS, Strength, header_parts, promotion_edits
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.unit import Language


@dataclass(frozen=True)
class Promotion(Probe):
    sites: Points
    strength: Strength = Strength.EXACT

    def points(self) -> Points:
        return self.sites

    def kind(self) -> Hashable:
        return self.strength

    def change(self, target: Target, points: Points) -> Change:
        sites = target.sites(points)
        defines = {name for site in sites for name in header_parts(site, self.strength)}
        return Change(tuple(promotion_edits(target.parsed, sites, self.strength)), (HEADER,), defines)

    def change_fortran(self, target: Target, points: Points) -> Change:
        return promoted_fortran(target, points)

    def runtime(self, compiler: Compiler) -> Runtime:
        return Runtime([promotion_runtime(compiler), *fortran_runtime(compiler)])


def promoted_fortran(target: Target, points: Points) -> Change:
    sites = target.sites(points)
    edits = [(site.file, edit) for site, number in sites.items() for edit in promote_fortran(site, number)]
    module = target.side.build.compiler.fortran_module(MODULE, promotion_text)
    return Change(edits, [module.interface] if edits else [], alters_modules=any(site.constexpr for site in sites))


def fortran_runtime(compiler: Compiler) -> list[Path]:
    """The objects that promoted Fortran calls, if the program has any Fortran."""
    if Language.FORTRAN not in compiler.languages:
        return []
    return [compiler.fortran_module(MODULE, promotion_text).object, compiler.support_object(PRINTING)]


def promotion_runtime(compiler: Compiler) -> Path:
    return compiler.support_object(RUNTIME, *RUNTIME_FLAGS)
