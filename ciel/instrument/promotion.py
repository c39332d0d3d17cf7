"""The probe that computes chosen sites out of the optimiser's sight, exactly or in a wider type."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.promote.promotion import HEADER, RUNTIME, RUNTIME_FLAGS, Strength, header_parts, promotion_edits
from ciel.toolchain.compiler import Compiler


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

    def runtime(self, compiler: Compiler) -> Runtime:
        return Runtime([promotion_runtime(compiler)])


def promotion_runtime(compiler: Compiler) -> Path:
    return compiler.support_object(RUNTIME, *RUNTIME_FLAGS)
