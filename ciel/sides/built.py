"""One side of a job: its build, and running the programs made from it."""

import contextlib
import hashlib
import shutil
import signal
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.oracle import Observation
from ciel.program.build import Build, Program
from ciel.program.direct import DirectBuild, direct_units
from ciel.program.side import Side
from ciel.program.workspace import View
from ciel.sides.context import Context
from ciel.toolchain import witness
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Ending, Finished

_FILE_LIMIT = 1 << 30
_FILES_NOTED, _END = 50, 1 << 20
_CANNOT_TELL = 125
UNJUDGED = b"the test cannot tell\n"
_FATAL = {signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV, signal.SIGTRAP}


@dataclass(frozen=True, eq=False)
class BuiltSide:
    """A side that has been built plainly, and can run the programs made from that build."""

    spec: Side
    build: Build
    context: Context

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def text(self) -> str:
        return self.build.compiler.configuration.text

    def run(
        self,
        program: Program,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        echo: bool = False,
        note_files: bool = False,
    ) -> Observation:
        job = self.context.job
        self.context.count(runs=1)
        with self.build.workspace.view(program.overlay) as view:
            folder = view.folder
            variables = self.spec.configuration.env | dict(program.env) | dict(env or {})
            run = view.run(program.command, variables, job.stdin, timeout, echo)
            run = replace(self._corrected(run), stdout=self._as_at_home(run.stdout, folder))
            if job.test and run.ending is Ending.EXITED:
                return Observation(self._tested(job.test, run, view, timeout), own_status=run.status)
            files = ((name, _read(view.path(name))) for name in job.rules.output_names)
            changed = view.written().items() if note_files else ()
            return Observation(
                run,
                {name: data and self._as_at_home(data, folder) for name, data in files},
                {name: self._digest(path, folder) for name, path in sorted(changed)[:_FILES_NOTED]},
            )

    def _digest(self, path: Path, folder: Path) -> bytes:
        """Of a file's two ends."""
        with contextlib.suppress(OSError), path.open("rb") as file:
            start = file.read(_END)
            file.seek(max(file.tell(), path.stat().st_size - _END))
            return hashlib.sha256(self._as_at_home(start + file.read(_END), folder)).digest()
        return b""

    def run_once(self, program: Program, timeout: float, env: Mapping[str, str] | None = None) -> Observation:
        """Also removes the program."""
        try:
            return self.run(program, timeout, env)
        finally:
            discard(program)

    def _as_at_home(self, output: bytes, folder: Path) -> bytes:
        """A program may print its working folder or `__FILE__`, which are scratch folders that differ between runs."""
        for scratch in (folder, self.build.root):
            output = output.replace(bytes(scratch), bytes(self.context.job.folder))
        return output

    def _corrected(self, run: Finished) -> Finished:
        """Shows the failures that an exit status hides."""
        if self.spec.run and run.ending is Ending.EXITED and run.status - 128 in _FATAL:
            return replace(run, ending=Ending.CRASHED, status=run.status - 128)  # as a shell or mpirun reports one
        for code in witness.launch_failures(run.stderr):
            if why := witness.why_unusable(code):
                raise CielError(f"the kernels of {self.text!r} did not run: {why} (CUDA error {code})")
        return run

    def _tested(self, script: str, run: Finished, view: View, timeout: float) -> Finished:
        """A run whose output is the script's judgement, with the status 0 only if it passed."""
        output = self.context.runner.folder("test") / "stdout"
        output.write_bytes(run.stdout)
        command = ["/bin/sh", "-c", script]
        env = {"CIEL_STATUS": str(run.status)}
        test = view.run(command, env, output, timeout)
        shutil.rmtree(output.parent)
        if test.ending is not Ending.EXITED or test.status in (126, 127):
            raise CielError(f"the test {script!r} {test.describe()}: {test.errors.strip()[-500:]}".rstrip(": "))
        said = b"the test passes\n" if test.ok else UNJUDGED if test.status == _CANNOT_TELL else b"the test fails\n"
        return replace(run, status=int(not test.ok), stdout=said, stderr=test.stderr)


def build_side(context: Context, side: Side, will_run: bool = True) -> BuiltSide:
    """Build `side` plainly: from the job's sources, or through the project's own build. Raises `BuildError`, and
    `CielError` if it `will_run` and needs a GPU that is not there."""
    job, runner = context.job, context.runner
    build: Build
    if job.sources:
        units = direct_units(job)
        compiler = Compiler(side.configuration, {unit.language for unit in units}, runner, context.cache)
        if will_run:
            compiler.require_gpu()
        build = DirectBuild(job, units, compiler, context.workspace(), runner)
    else:
        from ciel.capture import capture

        build = capture(job, side, runner, context.cache)
        if will_run:
            build.compiler.require_gpu()
    context.count(builds=1)
    return BuiltSide(side, build, context)


def discard(program: Program) -> None:
    if program.products:
        shutil.rmtree(program.products, ignore_errors=True)


def _read(path: Path | None) -> bytes | None:
    if path is None:
        return None
    if path.stat().st_size > _FILE_LIMIT:
        raise CielError(f"the output file {path.name} is larger than the limit of {_FILE_LIMIT >> 30} GiB")
    return path.read_bytes()
