"""A program given as source files, which Ciel compiles and links itself."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import BuildError, CielError
from ciel.program.build import Program
from ciel.program.fortran import flatten, in_waves
from ciel.program.job import Job
from ciel.program.running import SOURCES_PROGRAM, merged, naming_program, started
from ciel.program.workspace import Workspace
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import FORTRAN_MEANING, GCC, OTHER
from ciel.toolchain.fortran import Modules
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit, language_of

_EXECUTABLE = "ciel-program"
_MAIN = rb"\bmain\s*\(|(?im:^\s*program\s+\w)"


def direct_units(job: Job) -> list[Unit]:
    units = []
    for name in job.sources:
        language = language_of(Path(name), (job.folder / name).read_bytes())
        if job.kernel_language and language in (Language.C, Language.CXX):
            language = job.kernel_language
        units.append(Unit(name, name, job.folder, language))
    return units


def direct_workspace(job: Job, runner: Runner) -> Workspace:
    return Workspace(job.folder, runner, absent=job.rules.output_names, by_command=any(side.run for side in job.sides))


def _compiler_for(unit: Unit, compiler: Compiler, runner: Runner) -> Compiler:
    """Only gcc's drivers compile both Fortran and C."""
    configuration, is_fortran = compiler.configuration, unit.language is Language.FORTRAN
    if configuration.family.name in (GCC.name, OTHER.name) or configuration.is_fortran == is_fortran:
        return compiler
    other = None if is_fortran else configuration.sibling(0 if unit.language is Language.C else 1)
    if not other:
        wanted = "name a Fortran compiler, such as 'gfortran -O2'" if is_fortran else "build the program with --build"
        raise CielError(f"{configuration.text!r} cannot compile {unit.spelled}; {wanted}")
    flags = tuple(flag for flag in configuration.flags if not re.fullmatch(FORTRAN_MEANING, flag))
    return Compiler(replace(configuration, compiler=other, flags=flags), compiler.languages, runner, Cache())


def _start(job: Job, run: str | None) -> tuple[str, Program]:
    """The executable's name, which is the same for every build since programs print argv[0], and how it is run."""
    name = SOURCES_PROGRAM if any(side.run for side in job.sides) else _EXECUTABLE
    if not run:
        return name, Program((f"./{name}", *job.args))
    return name, started(
        naming_program(run), job.args, lambda word: word == f"./{name}" or ("/" not in word and shutil.which(word))
    )


class DirectBuild:
    """`run` is the user's command for the program, if there is one. `keeps_assembly` makes its listings free."""

    notes: Sequence[str] = ()
    link_flags: Sequence[str] = ()

    def __init__(
        self,
        job: Job,
        units: Sequence[Unit],
        compiler: Compiler,
        workspace: Workspace,
        runner: Runner,
        run: str | None = None,
        keeps_assembly: bool = False,
    ) -> None:
        self.compiler, self.root, self.units, self.workspace = compiler, job.folder, units, workspace
        self._runner, self._keeps_assembly = runner, keeps_assembly
        self._name, self._start = _start(job, run)
        self._others = {unit.language: _compiler_for(unit, compiler, runner) for unit in units}
        self._modules = [runner.folder("modules")] if Language.FORTRAN in self._others else []
        made: dict[Unit, Path] = {}
        for wave in self._waves():
            made |= zip(wave, runner.map(self._compile_plainly, wave), strict=True)
        self.in_order: Sequence[Unit] = list(made)
        """The units as one command must name them, each after the modules that it uses."""
        self.objects: Mapping[str, Path] = {unit.key: made[unit] for unit in units}
        try:
            self.plain = self.link({})
        except BuildError as error:
            if not re.search(r"(multiple definition of|duplicate symbol:) [`']?main\b", error.errors):
                raise
            mains = [unit.spelled for unit in units if re.search(_MAIN, unit.source.read_bytes())]
            raise CielError(f"more than one source defines main ({', '.join(mains)}); name one program's") from None

    def _waves(self) -> list[Sequence[Unit]]:
        """A Fortran unit must wait for the modules that it uses."""
        ordered = [unit for unit in self.units if unit.language is Language.FORTRAN]
        if len(ordered) < 2:
            return [self.units]
        configuration = self.compiler_of(ordered[0]).configuration
        first, *rest = in_waves(
            ordered, lambda unit: flatten(unit, configuration, self.root, self._runner), self._runner
        )
        return [[*first, *(unit for unit in self.units if unit not in ordered)], *rest]

    def _compile_plainly(self, unit: Unit) -> Path:
        if self._keeps_assembly and not self._modules:
            return self.compiler_of(unit).compile_by_assembly(unit)
        return self.compiler_of(unit).compile(unit, modules=Modules(self._modules, *self._modules))

    def compiler_of(self, unit: Unit) -> Compiler:
        return self._others[unit.language]

    def compile(
        self, unit: Unit, source: Path | None = None, extra: Sequence[str] = (), modules: Path | None = None
    ) -> Path:
        layers = [modules, *self._modules] if modules else self._modules
        return self.compiler_of(unit).compile(unit, source, extra, Modules(layers, modules))

    def link(self, replaced: Mapping[str, Path], added: Sequence[Path] = (), extra: Sequence[str] = ()) -> Program:
        output = self._runner.folder("program") / self._name
        self.compiler.link([*{**self.objects, **replaced}.values(), *added], output, self.root, extra)
        env = merged(self.compiler.configuration.env, self.compiler.emulation, self._start.env)
        return replace(self._start, overlay={self._name: output}, env=env, products=output.parent)
