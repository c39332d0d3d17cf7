"""A program given as source files, which Ciel compiles and links itself."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ciel.errors import BuildError, CielError
from ciel.program.build import Program
from ciel.program.job import Job
from ciel.program.workspace import Workspace
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit, language_of

_EXECUTABLE = "ciel-program"


def direct_units(job: Job) -> list[Unit]:
    units = []
    for name in job.sources:
        language = language_of(Path(name), (job.folder / name).read_bytes())
        if job.kernel_language and language in (Language.C, Language.CXX):
            language = job.kernel_language
        units.append(Unit(name, name, job.folder, language))
    return units


def direct_workspace(job: Job, runner: Runner) -> Workspace:
    return Workspace(job.folder, runner, absent=job.rules.output_names)


class DirectBuild:
    notes: Sequence[str] = ()
    link_flags: Sequence[str] = ()

    def __init__(
        self, job: Job, units: Sequence[Unit], compiler: Compiler, workspace: Workspace, runner: Runner
    ) -> None:
        self.compiler, self.root, self.units, self.workspace = compiler, job.folder, units, workspace
        self._job, self._runner = job, runner
        self.objects: Mapping[str, Path] = dict(zip(job.sources, runner.map(self.compile, units), strict=True))
        try:
            self.plain = self.link({})
        except BuildError as error:
            if not re.search(r"(multiple definition of|duplicate symbol:) [`']?main\b", error.errors):
                raise
            mains = [unit.spelled for unit in units if re.search(rb"\bmain\s*\(", unit.source.read_bytes())]
            raise CielError(f"more than one source defines main ({', '.join(mains)}); name one program's") from None

    def compile(self, unit: Unit, source: Path | None = None, extra: Sequence[str] = ()) -> Path:
        return self.compiler.compile(unit, source, extra)

    def link(self, replaced: Mapping[str, Path], added: Sequence[Path] = (), extra: Sequence[str] = ()) -> Program:
        output = self._runner.folder("program") / _EXECUTABLE
        self.compiler.link([*{**self.objects, **replaced}.values(), *added], output, self.root, extra)
        # One name for every build, since programs print argv[0].
        return Program((f"./{_EXECUTABLE}", *self._job.args), {_EXECUTABLE: output}, products=output.parent)
