"""One side of a job: its build, and running the programs made from it."""

import shutil
import signal
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.oracle import Observation
from ciel.program.build import Build, Program
from ciel.program.direct import DirectBuild, direct_units
from ciel.program.running import merged
from ciel.program.side import Side
from ciel.program.workspace import View
from ciel.sides import runtimes
from ciel.sides.clock import REAL, Clock, Page, Script
from ciel.sides.context import Context
from ciel.sides.host_runner import raise_refusal, refuse_races, with_matching_warps
from ciel.sides.results import Gatherer
from ciel.toolchain import cross, witness
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Ending, Finished

_CLOCK = Path(__file__).with_name("native") / "all.c"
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

    @property
    def clock(self) -> Clock:
        return shared_clock(self.context)

    def run(
        self,
        program: Program,
        timeout: float,
        env: Mapping[str, str] | None = None,
        *,
        echo: bool = False,
        script: Script | None = None,
    ) -> Observation:
        """`script` is for an experiment with the clock. A run that the user watches, with `echo`, has the real one."""
        job = self.context.job
        self.context.count(runs=1)
        with self.build.workspace.view(program.overlay) as view, self.clock.page(REAL if echo else script) as page:
            given = merged(runtimes.variables(job, self.build), self.spec.configuration.env, program.env, env or {})
            variables = self._variables(page, given)
            run = self._corrected(view.run(program.command, variables, job.stdin, timeout, echo))
            observation = page.noted_in(Observation(run))
            gatherer = Gatherer(job.rules, view, self.build.root, job.folder, observation.pids)
            observation = gatherer.with_streams(observation)
            if not job.test:
                return gatherer.with_files(observation)
            if run.ending is not Ending.EXITED:
                return observation
            return self._tested(job.test, observation.run, view, timeout)

    def _variables(self, page: Page, env: Mapping[str, str]) -> dict[str, str]:
        compiler = self.build.compiler
        if not compiler.is_cross:
            return page.variables(env)
        library = compiler.support_library(_CLOCK, "-O0", "-ldl")
        return cross.with_own_preloads(replace(page, library=library).variables(env), library)

    def run_once(self, program: Program, timeout: float, env: Mapping[str, str] | None = None) -> Observation:
        """Also removes the program."""
        try:
            return self.run(program, timeout, env)
        finally:
            discard(program)

    def _corrected(self, run: Finished) -> Finished:
        """Shows the failures that an exit status hides."""
        raise_refusal(self, run)
        if self.spec.run and run.ending is Ending.EXITED and run.status - 128 in _FATAL:
            return replace(run, ending=Ending.CRASHED, status=run.status - 128)  # as a shell or mpirun reports one
        for code in witness.launch_failures(run.stderr):
            if why := witness.why_unusable(code):
                raise CielError(f"the kernels of {self.text!r} did not run: {why} (CUDA error {code})")
        return run

    def _tested(self, script: str, run: Finished, view: View, timeout: float) -> Observation:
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
        judgement = replace(run, status=int(not test.ok), stdout=said, stderr=b"")
        return Observation(judgement, own_status=run.status, test_errors=test.errors)


def shared_clock(context: Context) -> Clock:
    clock: Clock = context.shared.get(Clock, lambda: Clock(context.runner, context.cache))
    return clock


def build_side(context: Context, side: Side, will_run: bool = True) -> BuiltSide:
    """Build `side` plainly: from the job's sources, or through the project's own build. Raises `BuildError`, and
    `CielError` if it `will_run` and needs a GPU that is not there."""
    job, runner = context.job, context.runner
    side = with_matching_warps(job, side)
    build: Build
    if job.sources:
        units = direct_units(job)
        compiler = Compiler(side.configuration, {unit.language for unit in units}, runner, context.cache)
        if will_run:
            compiler.require_gpu()
            compiler.require_emulator(side.run)
        build = DirectBuild(job, units, compiler, context.workspace(), runner, side.run, context.keeps_assembly)
    else:
        from ciel.capture import capture

        build = capture(job, side, runner, context.cache)
        if will_run:
            build.compiler.require_gpu()
            build.compiler.require_emulator(side.run)
    context.count(builds=1)
    is_variant = all(side.configuration.text != own.configuration.text for own in job.sides)
    if side.awaits_compilers:
        side = replace(side, configuration=build.compiler.configuration, own=build.compiler.configuration)
    built = BuiltSide(side, build, context)
    if will_run and not is_variant:
        refuse_races(built)
    return built


def discard(program: Program) -> None:
    if program.products:
        shutil.rmtree(program.products, ignore_errors=True)
