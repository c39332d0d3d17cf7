"""Capturing a build that is given as a shell command."""

import re
import shutil
from pathlib import Path

from ciel.capture.command import Dialect, dialect_of
from ciel.capture.mirror import Mirror
from ciel.capture.project import CapturedBuild, listed
from ciel.capture.recorder import Recorder
from ciel.capture.tools import Tools
from ciel.errors import BuildError, CielError
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain import natives
from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Finished, Runner

_NOT_FOUND = re.compile(
    r"(?<![\w./+-])([\w./+-]+): (?:(?:[Cc]ommand )?not found|No such file or directory)"
    r"|_COMPILER:\s+(\S+)\s+is not a full path|set in environment variable \w+:\s+(\S+?)\.?\s"
)
_MISSING_FILE = re.compile(r"(?im)^.*(?:no such file|cannot find|not found|no rule|missing|could not find).*$")
_MPI_WRAPPERS = (
    (r"mpi\w*(\+\+|cxx|CC|icp[cx])", "mpicxx"),
    (r"mpi\w*(f\d\d|fort|ifx)", "mpif90"),
    (r"mpi\w*c[cx]", "mpicc"),
)
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_LAST_LINES = 20


def installed_wrapper(name: str) -> str | None:
    """This machine's MPI compiler for the language of the MPI compiler `name`."""
    return next((shutil.which(usual) for pattern, usual in _MPI_WRAPPERS if re.fullmatch(pattern, name)), None)


def capture_command(job: Job, side: Side, build: str, runner: Runner, cache: Cache) -> CapturedBuild:
    """A build that fails starts again in a fresh copy, as long as Ciel can remove a likely cause."""
    stand_ins = natives.plain_name(runner.folder("compilers"))
    commands = [build, side.run or "", job.test or "", *job.args]
    missing: dict[str, str] = {}
    keep: set[str] = set()
    in_background, widely = True, False
    while True:
        renamed = {name: stand_in for name, stand_in in missing.items() if name.startswith("/")}
        mirror = Mirror(job.folder, runner, commands, renamed=renamed, keep=keep, widely=widely)
        tools = Tools(job, side, mirror.kernels, runner, cache)
        recorder = Recorder(tools, mirror, stand_ins, in_background)
        finished = recorder.run(build)
        output = "\n".join(_MISSING_FILE.findall((finished.stdout + finished.stderr).decode(errors="replace")))
        absent = {} if side.own else _supply_missing(finished.errors, stand_ins, missing)
        # Old objects in a folder that was not copied may have kept the build from compiling their sources.
        incomplete = mirror.strayed or (not recorder.ledger.objects and (absent or mirror.cut_short))
        if finished.ok and not recorder.background.failure and not incomplete:
            break
        needed = {path.name for path in mirror.leftovers if _is_mentioned(path.name, output)} - keep
        if absent:
            missing |= absent
        elif needed or recorder.background.used or mirror.cut_short:
            keep, in_background, widely = keep | needed, False, True
        else:
            raise _failure(build, finished, recorder, mirror)
        shutil.rmtree(mirror.base, ignore_errors=True)
    if not recorder.ledger.objects:
        raise recorder.failure or CielError(
            f"the build command {build!r} compiled nothing that Ciel could see. Give a command that builds from "
            "clean (such as 'make clean && make') and passes its environment on to the compiler, "
            "or use a compile_commands.json"
        )
    notes = [f"Ciel stood in for compilers that are not installed: {listed(missing)}"] if missing else []
    if recorder.unconfigured:
        notes.append(f"Made by the project's own tool and flags, and not searched: {listed(recorder.unconfigured)}")
    try:
        built = CapturedBuild(job, side, tools, mirror, recorder.ledger, recorder.compilers, [*notes, *tools.notes()])
    except CielError as error:
        if recorder.failure:  # the build hid a failure, which is the likelier cause
            raise CielError(f"{error}\nDuring the build, {mirror.original(str(recorder.failure))}") from None
        raise
    if tools.learn(build, built.objects.values()):  # only now is it known which flags are some files' own
        return capture_command(job, side, build, runner, cache)
    return built


def _supply_missing(errors: str, folder: Path, known: dict[str, str]) -> dict[str, str]:
    """Stand-ins for the compilers that the build did not find. Only then, or a build that looks for the best
    compiler would find every one."""
    supplied = {}
    for name in {"".join(groups) for groups in _NOT_FOUND.findall(errors)} - known.keys():
        stand_in = folder / Path(name).name
        if shutil.which(name):
            continue
        if wrapper := installed_wrapper(stand_in.name):
            script = f'exec "{wrapper}" "$@"'
        elif stand_in.name in _LAUNCHERS:
            script = 'exec "$@"'
        elif dialect_of(stand_in.name) in (None, Dialect.LINKER):
            continue
        else:
            script = ""
        if script:
            stand_in.write_text(f"#!/bin/sh\n{script}\n")
            stand_in.chmod(0o755)
        elif not stand_in.exists():
            stand_in.symlink_to("/bin/false")  # any program will do, since Ciel takes over before it starts
        supplied[name] = str(stand_in)
    return supplied


def _is_mentioned(name: str, output: str) -> bool:
    return name in output or (name.startswith("lib") and f"-l{name[3:].partition('.')[0]}" in output)


def _failure(build: str, finished: Finished, recorder: Recorder, mirror: Mirror) -> BuildError:
    summary = f"the build command {build!r} {finished.describe()}"
    errors = mirror.original(finished.errors if finished.stderr.strip() else finished.stdout.decode(errors="replace"))
    if isinstance(recorder.failure, BuildError):
        cause = recorder.failure.summary
        return BuildError(mirror.original(f"{summary}; {cause}"), mirror.original(recorder.failure.errors))
    return BuildError(summary, "\n".join(errors.splitlines()[-_LAST_LINES:]))
