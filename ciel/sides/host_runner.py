"""Keeps a side whose kernels run on the CPU from giving a result that a GPU would not.

Threads run one after another there, so a data race would give some value in silence. One more build, in which the
compiler reports every access, and one run of it find that out. All the other builds stay as the flags make them.
"""

import re
import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

from ciel import portable
from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain.families import Device
from ciel.toolchain.process import BUILD_TIMEOUT, Ending, Finished
from ciel.toolchain.unit import Language, language_of

if TYPE_CHECKING:
    from ciel.sides.built import BuiltSide

_CHECK_SECONDS = 30.0
_IN_FULL = 2 / 3
"""Of those seconds. The rest is for reaching the kernels that a long program launches late."""
_NARROW_AMD_TARGET = r"--(offload-arch|amdgpu-target)=gfx1\d\d\d.*"


def with_matching_warps(job: Job, side: Side) -> Side:
    """`side`, given 32 lanes for HIP in place of 64 if it runs kernels on the CPU beside a GPU that has 32."""
    others = [other.configuration for other in job.sides]
    is_narrow = any(other.device is Device.NVIDIA or other.has_flag(_NARROW_AMD_TARGET) for other in others)
    configuration = side.configuration
    if not is_narrow or configuration.device is not Device.HOST or configuration.has_flag(r"-DCIEL_WARP_SIZE=.*"):
        return side
    paths = [job.folder / name for name in job.sources]
    languages = {job.kernel_language, *(language_of(path, path.read_bytes()) for path in paths)}
    if paths and Language.HIP not in languages:
        return side
    return side.under(replace(configuration, flags=(*configuration.flags, portable.NARROW_WARPS)))


def raise_refusal(side: "BuiltSide", run: Finished, program: Program | None = None) -> None:
    """Raises `CielError` if the host runner ended `run`. With `program`, built with `-g`, the error names the line."""
    if side.build.compiler.device is not Device.HOST:
        return
    refusal = portable.refusal(run.stderr) or portable.refusal(run.stdout)
    if refusal:
        place = _place(side, refusal, program) if program else ""
        raise CielError(f"{side.text!r} cannot give this program's result on the CPU: {place}{refusal.message}")


def refuse_races(side: "BuiltSide") -> None:
    """Raises `CielError` if threads of a kernel that `side` runs on the CPU race with each other."""
    build, context = side.build, side.context
    units = [unit for unit in build.units if unit.language.has_kernels]
    if build.compiler.device is not Device.HOST:
        return
    if all(portable.ONE_THREAD_MARK in build.objects[unit.key].read_bytes() for unit in units):
        return
    context.announce("checking the kernels for races")
    objects = context.runner.map(lambda unit: build.compile(unit, extra=portable.RACE_CHECK_FLAGS), units)
    replaced = {unit.key: made for unit, made in zip(units, objects, strict=True)}
    program = build.link(replaced, extra=portable.RACE_CHECK_LINK_FLAGS)
    context.count(builds=1, runs=1)
    seconds = context.job.timeout or _CHECK_SECONDS
    with build.workspace.view(program.overlay) as view:
        variables = (
            side.spec.configuration.env | dict(program.env) | portable.race_check_environment(_IN_FULL * seconds)
        )
        run = view.run(program.command, variables, context.job.stdin, seconds)
    raise_refusal(side, run, program)
    if gap := _left_unchecked(run, seconds):
        context.warn(f"A data race in the kernels of {side.text!r} is not ruled out: the check {gap}.")


def _left_unchecked(run: Finished, seconds: float) -> str | None:
    if run.ending is Ending.TIMED_OUT:
        return f"was stopped after {seconds:g} seconds. A longer --timeout checks more"
    if launches := portable.partial_check(run.stderr) or portable.partial_check(run.stdout):
        return f"covered {launches}. A smaller input or a longer --timeout checks more"
    return None if run.ending is Ending.EXITED else f"ended early, when the program {run.describe()}"


def _place(side: "BuiltSide", refusal: portable.Refusal, program: Program) -> str:
    """`file:line: `, or nothing if it cannot be had."""
    name = refusal.binary.name if refusal.binary else None
    binary = next((path for path in program.overlay.values() if path.name == name), None)
    if not binary or not shutil.which("addr2line"):
        return ""
    command = ["addr2line", "-s", "-e", str(binary), hex(refusal.address)]
    said = side.context.runner.run(command, env={"DEBUGINFOD_URLS": ""}, timeout=BUILD_TIMEOUT).stdout
    found = re.match(r"[^?].*:[1-9]\d*", said.decode(errors="replace"))
    return f"{found[0]}: " if found else ""
