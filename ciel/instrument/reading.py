"""Reads units as each side's compiler sees them, and numbers their sites."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ciel.errors import CielError
from ciel.instrument.dialect import Dialect, Dialects
from ciel.program.build import Build
from ciel.source import lexer
from ciel.source.model import ParsedUnit, Site, SiteKey
from ciel.source.nodes import Tree
from ciel.source.parse import merge, open_tree, parse
from ciel.source.text import Place, SourceFile
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.memo import Memo
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Unit

if TYPE_CHECKING:
    from ciel.instrument.fortran import FortranReader

_CONDITIONALS = {"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef"}
_BY_FLAGS = re.compile(r"__(FAST_MATH|FINITE_MATH_ONLY|OPTIMIZE|NO_INLINE|FMA|AVX|S?SSE|F16C|FP_FAST).*|FP_FAST_FMA.*")
_BY_PASS = {"__CUDA_ARCH__", "__HIP_DEVICE_COMPILE__"}


@dataclass(frozen=True)
class View:
    """One unit of one side, as it stands in that side's tree."""

    unit: Unit
    compiler: Compiler
    root: Path


@dataclass(frozen=True)
class Reading:
    parsed: ParsedUnit
    dialect: Dialect
    sites: Mapping[SiteKey, Site]

    def reopened(self, source: Path, root: Path) -> AbstractContextManager[Tree]:
        """The unit's syntax tree, with the macros written out that were when it was read."""
        expanded = [file for file in self.parsed.files.values() if file.expansions]
        return open_tree(source, self.dialect.flags() or (), root, expanded)


class Reader:
    """Thread-safe. A unit is read a second time only if its text can tell the two sides apart."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._dialects = runner, Dialects(runner)
        self._fortran: Memo[FortranReader] = Memo()
        self._read: Memo[Reading] = Memo()

    def read(self, view: View, side: str, like: View | None = None) -> Reading:
        """`like` is the same unit on the bad side."""
        return self._read.get((side, view.unit.key), lambda: self._reading(view, like))

    def read_fortran(self, unit: Unit, build: Build, others: Sequence[Build]) -> Reading:
        """`others` are the builds of the job's other sides."""
        from ciel.instrument.fortran import FortranReader

        def read() -> Reading:
            reader = self._fortran.get(id(build), lambda: FortranReader(build, others, self._runner))
            try:
                parsed = reader.read(unit)
            except CielError as error:
                parsed = ParsedUnit(os.path.relpath(unit.source, build.root), errors=(str(error),))
            dialect = Dialect(False, (), frozenset(), unit.language, False, ())
            return Reading(parsed, dialect, {site.key: site for site in parsed.sites})

        return self._read.get((id(build), unit), read)

    def fortran(self, build: Build) -> "FortranReader":
        """The reader of a build of which some unit has been read."""
        from ciel.instrument.fortran import FortranReader

        return self._fortran.get(id(build), lambda: FortranReader(build, (), self._runner))

    def _reading(self, view: View, like: View | None) -> Reading:
        dialect = self._dialects.of(view.unit, view.compiler)
        if like and _reads_alike(other := self.read(like, "bad"), dialect, like, view):
            return replace(other, dialect=dialect if other.dialect.lean else dialect.whole())
        try:
            parsed = _parse(view, dialect)
            if dialect.lean and parsed.errors:
                dialect = dialect.whole()
                parsed = _parse(view, dialect)
        except CielError as error:
            name = os.path.relpath(view.unit.source, view.root)
            parsed = ParsedUnit(name, errors=(str(error),))
        return Reading(parsed, dialect, {site.key: site for site in parsed.sites})


def _parse(view: View, dialect: Dialect) -> ParsedUnit:
    def attempt(device: bool, toolkit: bool) -> ParsedUnit | None:
        flags = dialect.flags(device, toolkit)
        return parse(view.unit.source, flags, view.root, dialect.is_c) if flags else None

    parsed, toolkit = attempt(False, False), False
    assert parsed
    if parsed.errors and (second := attempt(False, True)) and len(second.errors) <= len(parsed.errors):
        parsed, toolkit = second, True
    if dialect.on_gpu and _BY_PASS & _tested(parsed) and (device := attempt(True, toolkit)):
        return merge(parsed, device)
    return parsed


def _tested(parsed: ParsedUnit) -> set[str]:
    """The names in the project's conditional directives."""
    texts = (file.text for file in parsed.files.values() if re.search(r"#\s*(el)?if", file.text))
    found = (words for text in texts for _, _, words in lexer.directives(text))
    return {word for words in found if words and words[0] in _CONDITIONALS for word in words[1:]}


def _reads_alike(other: Reading, dialect: Dialect, other_view: View, view: View) -> bool:
    first, parsed = other.dialect, other.parsed
    if (first.is_c, first.language) != (dialect.is_c, dialect.language):
        return False
    if other_view.compiler.target != view.compiler.target:
        return False
    if other_view.root != view.root and not all(_same_in(view.root, file) for file in parsed.files.values()):
        return False
    if _folders(first, other_view.root) != _folders(dialect, view.root):
        return False
    if not dialect.is_c and _cxx_library(first) != _cxx_library(dialect):  # a name may have other overloads
        return False
    defined = {word[2:].partition("=")[0] for word in first.definitions ^ dialect.definitions}
    if any(name in file.text for name in defined for file in parsed.files.values()):
        return False
    return not any(
        _BY_FLAGS.fullmatch(name) or (name in _BY_PASS and first.on_gpu != dialect.on_gpu) for name in _tested(parsed)
    )


def _cxx_library(dialect: Dialect) -> list[str]:
    return [word for word in dialect.arguments if "/c++/" in word]


def _same_in(root: Path, file: SourceFile) -> bool:
    twin = root / file.name
    return twin.is_file() and twin.read_bytes().decode("latin-1") == file.text


def _folders(dialect: Dialect, root: Path) -> list[str]:
    words = dialect.arguments
    return [
        os.path.relpath(words[n + 1], root) for n, word in enumerate(words) if word in ("-I", "-iquote", "-include")
    ]


class Catalogue:
    """Every site read so far. Numbers start at 1, and a site keeps its number when more units are added."""

    def __init__(self) -> None:
        self.numbers: dict[SiteKey, int] = {}
        self.sites: dict[int, Site] = {}
        self._files: dict[int, SourceFile] = {}

    def add(self, units: Iterable[ParsedUnit]) -> frozenset[int]:
        """Returns the numbers of these units' sites."""
        found = set()
        for unit in units:
            for site in unit.sites:
                number = self.numbers.setdefault(site.key, len(self.numbers) + 1)
                self.sites.setdefault(number, site)
                self._files.setdefault(number, unit.files[site.file])
                found.add(number)
        return frozenset(found)

    def place(self, number: int) -> Place:
        site = self.sites[number]
        place = self._files[number].place(site.span, site.operator[0])
        return replace(place, expression=site.joined) if site.joined and place.end_line > place.line else place

    def lines(self, number: int) -> range:
        begin, end = map(self._files[number].line, self.sites[number].span)
        return range(begin, end + 1)

    def line(self, number: int) -> int:
        """The line of its operator, which is where compilers place its instructions."""
        return self._files[number].line(self.sites[number].operator[0])
