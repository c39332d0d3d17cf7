"""The probe that puts a pattern in Fortran's uninitialised locals, for compilers that have no flag for it."""

from dataclasses import dataclass

from ciel.instrument.flags import ExtraFlags
from ciel.instrument.probe import Change, Points, Target
from ciel.promote.edits import Replace
from ciel.sides.built import BuiltSide
from ciel.toolchain.families import GCC
from ciel.toolchain.unit import Language

_PATTERN = -113
"""It fits every numeric kind."""


@dataclass(frozen=True)
class PoisonByEdits(ExtraFlags):
    """Units in other languages get the flags."""

    def change_fortran(self, target: Target, points: Points) -> Change:
        from ciel.source.fortran.outline import OutlinedText  # tree-sitter is slow to import
        from ciel.source.fortran.unset import unset_locals

        text = target.parsed.fortran
        if not isinstance(text, OutlinedText) or not target.parsed.sites:
            return Change()
        found = unset_locals(text.outline.executable)
        return Change(
            [
                (item.placed.syntax.statement.file, Replace((item.start,) * 2, f"{item.name.word} = {_PATTERN}"))
                for item in found
            ]
        )


def lacks_guards(side: BuiltSide) -> bool:
    """Whether it has Fortran whose compiler has no flags to poison locals and to check bounds."""
    units = (unit for unit in side.build.units if unit.language is Language.FORTRAN)
    return any(side.build.compiler_of(unit).family.name != GCC.name for unit in units)
