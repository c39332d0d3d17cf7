"""The probe that edits nothing, and only adds flags."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.toolchain.compiler import Compiler


@dataclass(frozen=True)
class ExtraFlags(Probe):
    compiling: Sequence[str] = ()
    linking: Sequence[str] = ()
    units: Collection[str] | None = None
    """The keys of the units to compile with them. By default, those that another probe has compiled anew."""

    def change(self, target: Target, points: Points) -> Change:
        if self.units is None:
            return Change(flags=self.compiling)
        if target.unit.key not in self.units:
            return Change()
        return Change(flags=self.compiling, insists=bool(self.compiling))

    def runtime(self, compiler: Compiler) -> Runtime:
        return Runtime(flags=self.linking)
