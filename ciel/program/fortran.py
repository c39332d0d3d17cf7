"""The Fortran units of one side: their statements as its compiler sees them, and the modules that tie them together."""

import functools
import graphlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.source.fortran.lines import Flattener, Form, Statement
from ciel.source.text import SourceFile
from ciel.toolchain import fortran
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Unit

_DEFINES = re.compile(r"module([\w$]+)$|submodule\(([\w$]+)(?::[\w$]+)?\)([\w$]+)$")
_NEEDS = re.compile(r"use(?:(?:,\w+)?::)?([\w$]+)(?:,|$)|submodule\(([\w$:]+)\)")
_OPENMP = re.compile(r"-[fq]i?openmp(=.*)?|-mp(=.*)?")


@dataclass(frozen=True)
class FlatUnit:
    main: str
    files: Mapping[str, SourceFile]
    statements: Sequence[Statement]
    form: Form

    @functools.cached_property
    def _squeezed(self) -> list[str]:
        texts = (item.text.lstrip().lower() for item in self.statements)
        return ["".join(text.split()) for text in texts if text[0] in "msu"]

    @property
    def defined(self) -> set[str]:
        """Its modules. A submodule is named `module:submodule`."""
        return {":".join(filter(None, found.groups())) for text in self._squeezed if (found := _DEFINES.match(text))}

    @property
    def needed(self) -> set[str]:
        return {found[1] or found[2] for text in self._squeezed if (found := _NEEDS.match(text))}


def flatten(unit: Unit, configuration: Configuration, root: Path, runner: Runner) -> FlatUnit:
    """Raises `BuildError` if it cannot be preprocessed."""
    flags = [*configuration.flags, *unit.flags]
    is_fixed = fortran.is_fixed_form(unit, flags)
    openmp = any(map(_OPENMP.fullmatch, flags))
    form = Form(is_fixed, fortran.line_width(is_fixed, flags), openmp, "-fd-lines-as-code" in flags)
    flattener = Flattener(unit.source, root, unit.cwd, [*fortran.include_folders(unit, flags), unit.cwd], form)
    statements = flattener.statements(fortran.preprocessed(unit, configuration, runner))
    return FlatUnit(flattener.main, flattener.files, statements, form)


def in_waves(units: Sequence[Unit], flat: Callable[[Unit], FlatUnit], runner: Runner) -> list[Sequence[Unit]]:
    """Each wave needs only the modules of those before it. With a cycle, the compiler will name it."""
    read = dict(zip(units, runner.map(flat, units), strict=True))
    homes = {name: unit for unit, item in read.items() for name in item.defined}
    needs = {unit: {homes[name] for name in item.needed if name in homes} - {unit} for unit, item in read.items()}
    sorter = graphlib.TopologicalSorter(needs)
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return [[unit] for unit in units]
    waves: list[Sequence[Unit]] = []
    while sorter.is_active():
        waves.append(sorter.get_ready())
        sorter.done(*waves[-1])
    return waves
