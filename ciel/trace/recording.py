"""Runs one side plainly to learn its modules, and then with their code traced."""

import fnmatch
import os
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.workspace import Workspace
from ciel.source.ownership import Ownership
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import preloadable
from ciel.toolchain.process import Ending, Finished, Runner
from ciel.trace.binary import read_binary
from ciel.trace.blocks import Code, split
from ciel.trace.branches import Branch
from ciel.trace.plan import make_plan
from ciel.trace.streams import NATIVE, Streams

_SOURCES = (NATIVE / "loader.c", NATIVE / "recorder.c")
# The recorder may use no vector register, which rules out the calls of memset that a compiler writes by itself.
_FLAGS = ("-O2", "-ffreestanding", "-mgeneral-regs-only", "-fno-stack-protector", "-pthread", "-ldl")
# The loader runs on these while it rewrites the others.
_NEVER = re.compile(r"(libc|ld|ld-linux-x86-64|libpthread|libdl)(-[\d.]+)?\.so[\d.]*|recorder\.so")
_REFUSAL = re.compile(r"ciel: cannot trace: (.*)")
_FATAL = {signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV}


@dataclass(frozen=True)
class Subject:
    """One side's program."""

    name: str
    """`good` or `bad`."""
    label: str
    """Its configuration or executable, as the user wrote it."""
    program: Program
    workspace: Workspace
    root: Path
    """Where its debug information has the user's folder."""
    home: Path
    """The user's folder."""
    stdin: Path | None = None
    flags: tuple[str, ...] = ()
    marked: Callable[[Sequence[Branch]], Program] | None = None
    """Builds it again with marks in these branches. None if Ciel did not build it."""


@dataclass(frozen=True)
class Module:
    """An executable or shared library whose blocks are traced."""

    name: str
    path: Path
    is_own: bool
    code: Code
    first_number: int
    unrecorded: frozenset[int]


@dataclass(frozen=True)
class PlainRun:
    """An untraced run, the modules that it loaded, and the folder of the plans for tracing them."""

    run: Finished
    modules: tuple[Module, ...]
    plans: Path
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Recording:
    run: Finished
    traces: Mapping[str, Path]
    """By thread. The names are the same in every run that starts its threads in the same order."""
    notes: tuple[str, ...]


class Recorder:
    def __init__(self, runner: Runner, cache: Cache) -> None:
        self._runner = runner
        library = runner.start(lambda: preloadable("recorder", _SOURCES, _FLAGS, runner, cache))
        self.streams = Streams(runner, cache)
        self._library = library.result()

    def run_plainly(self, subject: Subject, libraries: Sequence[str], timeout: float) -> PlainRun:
        """The user's own modules are traced, and of the others those that match a pattern of `libraries`."""
        listing, plans = self._runner.folder("modules") / "modules", self._runner.folder("plans")
        listing.touch()
        run = self._run(subject, {"CIEL_TRACE_SURVEY": str(listing)}, timeout)
        found: dict[str, tuple[Path, bool]] = {}
        for line in os.fsdecode(listing.read_bytes()).split("\0")[:-1]:
            when, key, name = line.split(" ", 2)
            found.setdefault(key, (subject.workspace.source_of(Path(name), subject.program.overlay), when == "s"))
        modules, notes, number = [], [], 1
        for key, (path, at_start) in found.items():
            is_own = _is_own(path, subject, self._runner.scratch)
            is_named = any(_matches(path.name, pattern) for pattern in libraries)
            if _NEVER.fullmatch(path.name) or not (is_own or is_named):
                continue
            if not at_start:
                notes.append(f"{path.name} is loaded by dlopen, and was not traced; link it or name it in LD_PRELOAD")
                continue
            code = split(read_binary(path, path.name))
            if code.skipped:
                notes.append(f"{code.skipped} functions of {path.name} could not be decoded, and were not traced")
            if code.blocks:
                plan = make_plan(code, number, path.name)
                (plans / key).write_bytes(plan.data)
                modules.append(Module(path.name, path, is_own, code, number, plan.unrecorded))
                number += len(code.blocks)
        for pattern in libraries:
            if not any(_matches(module.name, pattern) for module in modules):
                notes.append(f"--library {pattern} matches no library that can be traced")
        return PlainRun(run, tuple(modules), plans, tuple(notes))

    def record(self, subject: Subject, plain: PlainRun, timeout: float) -> Recording:
        output = self._runner.folder("traces")
        run = self._run(subject, {"CIEL_TRACE_PLANS": str(plain.plans), "CIEL_TRACE_OUT": str(output)}, timeout)
        if not run.ok and (refusal := _REFUSAL.search(run.errors)):
            raise CielError(f"cannot trace the {subject.name} side, {subject.label!r}: {refusal[1]}")
        traces, notes = {}, set()
        for spool in sorted(output.glob("*/*.spool"), key=lambda path: _in_order(str(path.relative_to(output)))):
            thread = spool.stem if spool.parent.name == "0-0" else f"{spool.parent.name}/{spool.stem}"
            if not spool.stat().st_size:
                notes.add("some threads were not traced: there were more than 4096, or the disk is full")
                continue
            traces[thread] = spool.with_suffix(".trace")
            if error := self.streams.finish(spool, traces[thread]):
                notes.add(f"the trace of thread {thread} ends early: {os.strerror(error)} (the limit is 8 GiB)")
        return Recording(run, traces, tuple(sorted(notes)))

    def _run(self, subject: Subject, variables: Mapping[str, str], timeout: float) -> Finished:
        program = subject.program
        env = {**program.env, "LD_PRELOAD": f"{program.env.get('LD_PRELOAD', '')} {self._library}", **variables}
        env["ASAN_OPTIONS"] = "verify_asan_link_order=1"  # so that it refuses: its checks are branches too
        with subject.workspace.view(program.overlay) as view:
            run = view.run(program.command, env, subject.stdin, timeout)
        if program.command[0] == "/bin/sh" and run.ending is Ending.EXITED and run.status - 128 in _FATAL:
            run = replace(run, ending=Ending.CRASHED, status=run.status - 128)
        stdout, stderr = (
            output.replace(os.fsencode(program.command[0]), b"./program").replace(
                bytes(subject.root), bytes(subject.home)
            )
            for output in (run.stdout, run.stderr)
        )
        return replace(run, stdout=stdout, stderr=stderr)


def _is_own(path: Path, subject: Subject, scratch: Path) -> bool:
    command = Path(subject.program.command[0])
    if command.is_absolute() and not subject.program.overlay and path == command.resolve():
        return True
    return path.is_relative_to(scratch) or (
        path.is_relative_to(subject.home) and Ownership([subject.home]).is_own(path)
    )


def _matches(name: str, pattern: str) -> bool:
    """`libm` stands for `libm.so.6` and `libm-2.31.so`."""
    return any(fnmatch.fnmatchcase(name, pattern + ending) for ending in ("", ".so*", "-[0-9]*.so*"))


def _in_order(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)]
