"""Reads the Fortran units of one side, and writes edited copies of them."""

import bisect
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument.copies import Copies
from ciel.program.build import Build
from ciel.program.fortran import FlatUnit, flatten, in_waves
from ciel.promote.edits import Edit, FileEdit, Replace, apply, at_offsets
from ciel.source.fortran.lines import Statement, folded
from ciel.source.fortran.outline import Outline
from ciel.source.fortran.scopes import Scope
from ciel.source.fortran.sites import Widths
from ciel.source.model import ParsedUnit
from ciel.source.text import SourceFile
from ciel.toolchain import fortran
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.families import GCC
from ciel.toolchain.memo import Memo
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit


class FortranReader:
    """A unit is read with the declarations of the modules that it uses. `others` are the job's other builds."""

    def __init__(self, build: Build, others: Sequence[Build], runner: Runner) -> None:
        self._build, self._runner = build, runner
        own, *theirs = (_flags(item) for item in (build, *others))
        self._widths = Widths(
            changed=any(map(fortran.changes_kinds, (own, *theirs))),
            narrower=fortran.default_real(own) == 4 and any(fortran.default_real(flags) > 4 for flags in theirs),
            misprints=any(map(_misprints, (build, *others))),
        )
        self._flat: Memo[FlatUnit] = Memo()
        self._outlines: dict[Unit, Outline | None] = {}
        self._lock = threading.RLock()
        self._homes: dict[str, list[Unit]] = {}
        for unit in (unit for unit in build.units if unit.language is Language.FORTRAN):
            for name in fortran.defined_modules(unit.source.read_bytes()):
                self._homes.setdefault(name, []).append(unit)

    def read(self, unit: Unit) -> ParsedUnit:
        flat = self._flattened(unit)
        with self._lock:
            return self.outline(unit).unit(flat.main, flat.files, self._widths)

    def outline(self, unit: Unit) -> Outline:
        with self._lock:
            outline = self._outline(unit)
        assert outline
        return outline

    def waves(self) -> list[Sequence[Unit]]:
        units = [unit for unit in self._build.units if unit.language is Language.FORTRAN]
        return in_waves(units, self._flattened, self._runner)

    def _flattened(self, unit: Unit) -> FlatUnit:
        configuration = self._build.compiler_of(unit).configuration
        return self._flat.get(unit, lambda: flatten(unit, configuration, self._build.root, self._runner))

    def _outline(self, unit: Unit) -> Outline | None:
        """None while it is being made, as when two files use each other's modules."""
        if unit not in self._outlines:
            flat = self._flattened(unit)
            self._outlines[unit] = None
            self._outlines[unit] = Outline(flat.statements, flat.form, self._module)
        return self._outlines[unit]

    def _module(self, name: str) -> Scope | None:
        for unit in self._homes.get(name.rpartition(":")[2], ()):
            try:
                outline = self._outline(unit)
            except CielError:
                continue
            if outline and name in outline.modules:
                return outline.modules[name]
        return None


def _misprints(build: Build) -> bool:
    compiler = build.compiler
    flushes = (Cause.FLUSH_TO_ZERO in compiler.allowed(False, unit) for unit in (None, *build.units))
    return compiler.family.name == GCC.name and any(flushes)


def _flags(build: Build) -> list[str]:
    return [*build.compiler.configuration.flags, *dict.fromkeys(flag for unit in build.units for flag in unit.flags)]


def copy_statements(
    unit: ParsedUnit, edits: Iterable[FileEdit], spell: Mapping[str, str], modules: Sequence[str]
) -> Copies:
    """One file, with what is included written out. Each program unit that is edited uses `modules`. An insertion at
    the start of a statement is a statement of its own, which comes before that one's label."""
    text = unit.fortran
    assert text
    by_file: dict[str, list[Edit]] = {}
    inserted: dict[tuple[str, int], list[str]] = {}
    for name, edit in sorted(edits, key=lambda item: item[1].span[0]):
        if isinstance(edit, Replace) and edit.span[0] == edit.span[1]:
            inserted.setdefault((name, edit.span[0]), []).append(edit.text)
        else:
            by_file.setdefault(name, []).append(edit)
    before = [inserted.get((item.file, item.start), []) for item in text.statements]
    edited = [_edited(statement, by_file.get(statement.file, ())) for statement in text.statements]
    changed = (
        n for n, (old, new) in enumerate(zip(text.statements, edited, strict=True)) if old.text != new or before[n]
    )
    users = {text.starts[bisect.bisect_right(text.starts, index) - 1] for index in changed}
    lines = []
    for index, (statement, new) in enumerate(zip(text.statements, edited, strict=True)):
        for module in modules if index in users else ():
            lines += folded(f"use {module}", "", text.form)
        lines += (line for added in before[index] for line in folded(added, "", text.form))
        name = spell.get(statement.file, statement.file).encode("ascii", "replace").decode()
        marker = '# {} "{}"'.format(statement.line, re.sub(r'["\\\n]', "_", name))
        for line in [new] if statement.is_directive else folded(new, statement.label, text.form):
            is_continued = statement.is_directive and index and text.statements[index - 1].is_directive
            lines += [line] if is_continued else [marker, line]
    name = "ciel-0.f" if text.form.is_fixed else "ciel-0.f90"
    return Copies(name, {name: "\n".join(lines) + "\n"}, is_preprocessed=True)


def _edited(statement: Statement, edits: Sequence[Edit]) -> str:
    """`edits` are those of its file, in order."""
    if not edits or not statement.runs:
        return statement.text
    begin, end = statement.runs[0].position, statement.span(0, len(statement.text))[1]
    first, last = (bisect.bisect_left(edits, edge, key=lambda edit: edit.span[0]) for edge in (begin, end))
    if first == last:
        return statement.text
    own = (
        replace(edit, span=(statement.index(edit.span[0], False), statement.index(edit.span[1], True)))
        for edit in edits[first:last]
    )
    return apply(SourceFile("", Path(), statement.text), map(at_offsets, own))
