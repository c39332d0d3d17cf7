"""The shell commands with which a reader who has no Ciel builds and runs a side."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from ciel.program.direct import DirectBuild
from ciel.program.running import SOURCES_PROGRAM, naming_program
from ciel.sides.built import BuiltSide
from ciel.toolchain import cross
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import Device
from ciel.toolchain.flags import as_typed
from ciel.toolchain.unit import SUFFIXES, Language, Unit


def side_commands(side: BuiltSide) -> tuple[str, ...]:
    """Empty where only Ciel can build it: a captured project, or kernels on a device that they were not written for."""
    job, compiler = side.context.job, side.build.compiler
    is_ported = compiler.device is Device.NVIDIA and Language.HIP in compiler.languages
    if not isinstance(side.build, DirectBuild) or compiler.device is Device.HOST or is_ported:
        return ()
    name, run = side.name, run_command(compiler, side.name)
    if side.spec.run:
        name, run = SOURCES_PROGRAM, _variables(compiler) + naming_program(side.spec.run)
    run = f"{run} {shlex.join(job.args)}".rstrip()
    if job.stdin:
        source = job.stdin.relative_to(job.folder) if job.stdin.is_relative_to(job.folder) else job.stdin
        run += f" < {shlex.quote(str(source))}"
    return build_command(compiler, side.build.in_order, name), run


def run_command(compiler: Compiler, name: str) -> str:
    """For the executable `name`, under an emulator if it needs one."""
    emulator, sysroot = (compiler.emulation.get(variable) for variable in (cross.EMULATOR, cross.SYSROOT))
    words = [Path(emulator).name, "-L", sysroot or "/"] if emulator else []
    return _variables(compiler) + shlex.join([*words, f"./{name}"])


def _variables(compiler: Compiler) -> str:
    return "".join(f"{name}={shlex.quote(value)} " for name, value in compiler.configuration.environment)


def build_command(compiler: Compiler, units: Sequence[Unit], output: str, extra: Sequence[str] = ()) -> str:
    configuration, family = compiler.configuration, compiler.family
    path = configuration.compiler
    libraries = [flag for flag in configuration.parsed if flag.matches("-l(?!ineinfo$).+")]
    words = [path.name if shutil.which(path.name) == str(path) else str(path)]
    words += as_typed(flag for flag in configuration.parsed if flag not in libraries)
    words += [*extra, *compiler.architecture_flags()]
    kernels = [unit for unit in units if unit.language.has_kernels]
    if unmarked := [unit for unit in kernels if SUFFIXES.get(unit.source.suffix) is not unit.language]:
        words += family.language_flags[unmarked[0].language]
    elif configuration.language in (Language.C, Language.CXX):
        words += ["-x", configuration.language.value]
    words += [f"./{unit.spelled}" if unit.spelled[0] in "-@" else unit.spelled for unit in units]
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in configuration.env.items())
    return variables + shlex.join([*words, *as_typed(libraries), *compiler.libraries(), "-o", output])
