"""What a kind of instrumentation has to say: the change that it makes to a unit, and what it adds to the link.

@dataclass(frozen=True)
class Marks(Probe):
    branches: Sequence[Branch]

    def change(self, target: Target, points: Points) -> Change:
        return Change(tuple(_edits(target.parsed, self.branches)), headers=(_HEADER,))
"""

import abc
import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from ciel.instrument.copies import Copies, copy_unit
from ciel.instrument.reading import Catalogue, Reading
from ciel.promote.edits import FileEdit
from ciel.sides.built import BuiltSide
from ciel.source.model import ParsedUnit, Site
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.unit import Language, Unit

Points = frozenset[int]
"""Numbers for the places that a probe edits, each of which can be left out. Most probes use those of sites."""


@dataclass(frozen=True)
class Target:
    """One unit of one side, as a probe sees it."""

    side: BuiltSide
    unit: Unit
    reading: Reading | None
    """None for a unit that has not been read. A probe can then only add flags."""
    catalogue: Catalogue

    @property
    def parsed(self) -> ParsedUnit:
        """With no files, if the unit has not been read."""
        return self.reading.parsed if self.reading else ParsedUnit(self.unit.spelled)

    @property
    def is_fortran(self) -> bool:
        return self.unit.language is Language.FORTRAN

    def sites(self, numbers: Points) -> dict[Site, int]:
        """Those of its sites that have one of these numbers."""
        own, known = self.reading.sites if self.reading else {}, self.catalogue
        if len(numbers) < len(own):
            keys = [known.sites[number].key for number in sorted(numbers)]
            return {own[key]: known.numbers[key] for key in keys if key in own}
        return {site: known.numbers[key] for key, site in own.items() if known.numbers[key] in numbers}

    def copies(
        self, edits: Iterable[FileEdit], prefix: str = "", keep_lines: bool = True, modules: Sequence[Path] = ()
    ) -> Copies:
        """Its files with `edits` made. Each keeps the `__FILE__` that it has in the plain build. In Fortran, what is
        edited uses `modules`."""
        unit, build, parsed = self.unit, self.side.build, self.parsed
        spell = {name: os.path.normpath(build.root / name) for name in parsed.files}
        if not Path(unit.spelled).is_absolute():
            spell = {name: os.path.relpath(path, unit.cwd) for name, path in spell.items()}
        if parsed.fortran:
            from ciel.instrument.fortran import copy_statements

            return copy_statements(parsed, edits, spell | {parsed.main: unit.spelled}, [path.stem for path in modules])
        if build.compiler.family.dots_headers and "/" not in unit.spelled:
            spell = {name: os.path.join(".", path) for name, path in spell.items()}  # noqa: PTH118
        return copy_unit(parsed, edits, spell | {parsed.main: unit.spelled}, prefix, keep_lines)


@dataclass(frozen=True)
class Change:
    """What a probe does to one unit. The unit is compiled anew if a probe edits it, or insists."""

    edits: Sequence[FileEdit] = ()
    headers: Sequence[Path] = ()
    """Included ahead of the source. For Fortran, the files of modules to use."""
    defines: Iterable[str] = ()
    flags: Sequence[str] = ()
    copies: Copies | None = None
    """The whole text to compile, in place of all edits. See `Target.copies`."""
    insists: bool = False
    """Whether the flags alone call for compiling the unit."""
    alters_modules: bool = False
    """Whether it changes a constant that other Fortran units may have taken from a module."""


@dataclass(frozen=True)
class Runtime:
    """What a probe adds to the link."""

    objects: Sequence[Path] = ()
    flags: Sequence[str] = ()


class Probe(abc.ABC):
    """A probe with no points is made whole or not at all."""

    is_slow_to_build: ClassVar[bool] = False
    """If so, every point on a line that a compiler's error names is left out, with no builds to find which it is."""

    @abc.abstractmethod
    def change(self, target: Target, points: Points) -> Change:
        """`points` are those of its own that are to be edited; it passes over those that lie in other units."""

    def change_fortran(self, target: Target, points: Points) -> Change:
        """A probe that writes only C can do to a Fortran unit what it does to one that has not been read."""
        return self.change(replace(target, reading=None), points)

    def change_of(self, target: Target, points: Points) -> Change:
        return self.change_fortran(target, points) if target.is_fortran else self.change(target, points)

    def points(self) -> Points:
        return frozenset()

    def kind(self) -> Hashable:
        """A point that does not compile is left out of every later probe of the same kind, on either side."""
        return type(self)

    def runtime(self, compiler: Compiler) -> Runtime:
        return Runtime()
