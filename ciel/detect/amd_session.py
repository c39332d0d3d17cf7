"""Runs a program under a debugger, where it cannot change the user's files.

A process has one tracer, so the debugger takes the place of the view that other runs have. The program works in a
folder of links and copies, and the kernel denies it every write outside the scratch folder. The first makes its usual
writes succeed; only the second makes it safe, since no two runs need write the same files.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.layout import environment, laid_out
from ciel.program.workspace import Workspace
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import build_native
from ciel.toolchain.process import Ending, Finished, Runner
from native_detectors.amd import NATIVE, debugger
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.machine import Machine

# The debugger quotes arguments for a POSIX shell, and its messages are read in English.
_DEBUGGER_ENV = {"SHELL": "/bin/sh", "LANGUAGE": "C", "DEBUGINFOD_URLS": ""}


class Session:
    """Making one raises `CielError` if this kernel cannot confine a run."""

    def __init__(
        self,
        tool: str,
        machine: Machine,
        workspace: Workspace,
        runner: Runner,
        stdin: Path | None = None,
        timeout: float | None = None,
    ) -> None:
        self._tool, self._machine, self._workspace, self._runner = tool, machine, workspace, runner
        self._stdin, self._timeout = stdin, timeout
        self._confined = _confinement(runner)
        self.last: Finished | None = None

    def run(self, program: Program) -> Trap | End:
        """In a fresh layout of the user's folder, since a run is cut short at a trap."""
        with laid_out(self._workspace, program, self._runner, self._stdin, self._timeout) as folder:
            return self.debug(program.command, folder, environment(self._workspace, program, folder), self._timeout)

    def debug(self, program: Sequence[str], folder: Path, env: Mapping[str, str], timeout: float | None) -> Trap | End:
        log = self._runner.folder("debugger") / "log"
        command = [*self._confined, *debugger.command(self._tool, self._machine, log, program)]
        last = self._runner.run(command, cwd=folder, env={**_DEBUGGER_ENV, **env}, stdin=self._stdin, timeout=timeout)
        self.last = last
        if last.ending in (Ending.TIMED_OUT, Ending.FLOODED):
            return End(last.ending.value, last.status)
        said = log.read_text(errors="replace") if log.exists() else ""
        if outcome := debugger.outcome(said):
            return outcome
        raise CielError(f"{self._tool} could not run the program; it said:\n{(last.errors + said).strip()[:2000]}")

    def show_output(self) -> None:
        if self.last:
            for stream, data in ((sys.stdout, self.last.stdout), (sys.stderr, self.last.stderr)):
                stream.flush()
                stream.buffer.write(data)
                stream.flush()


def _confinement(runner: Runner) -> list[str | Path]:
    """What goes before a command, so that it writes only to the scratch folder and to devices."""
    built = build_native("confine", [NATIVE / "confine.c"], ["-O1", "-std=gnu11"], runner, Cache())
    devices = [path for path in Path("/dev").iterdir() if path.is_char_device() and not path.is_symlink()]
    # A debugger writes to the program's memory through /proc.
    prefix: list[str | Path] = [built, runner.scratch, "/proc", "/dev/dri", "/dev/pts", *devices, "--"]
    trial = runner.run([*prefix, "true"])
    if not trial.ok:
        raise CielError(
            f"cannot keep a program under a debugger from your files here ({trial.errors.strip()}). The AMD back end "
            "needs Linux 6.2 or later with Landlock enabled; the source-level checks, without --backend amd, do not"
        )
    return prefix
