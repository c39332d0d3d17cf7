"""Runs commands in a copy-on-write view of the whole file system, so that they can read anything and damage nothing.

A view is a stack of layers over the real files. A layer is a folder that holds `/a/b` as `LAYER/a/b`, and the top one
takes every write. `native/view` stops the command at each system call that names a file, and points the call at the
right layer. That needs no privilege and no namespace, and holds for static programs too. Only the runner's scratch
folder, devices, /proc and /sys are reached directly. Each task of `srun` gets its own tracer, with the same layers.

    finished = run_contained(runner, ["./app"], cwd=folder)
"""

import contextlib
import enum
import errno
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from ciel.errors import CielError
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import build_native
from ciel.toolchain.process import Finished, Runner

_SOURCE = Path(__file__).with_name("native") / "view" / "all.c"
_COMPILING = threading.Lock()
_GONE = ".ciel-gone"
_WORTH_KEEPING = 1 << 20
_NO_SPACE = os.strerror(errno.ENOSPC).encode()
# The kinds of record in the tracer's log.
READ, LISTED, USED, PRIVATE, _COPIED, _REFUSED, _NOT_STARTED, _FULL, _LAUNCHED = "rlupc!xfn"


class Mode(enum.StrEnum):
    RUN = "run"
    BUILD = "build"
    """Ciel works in the top layer too, and the commands are shown its paths."""
    OPENS = "opens"
    """As safe, and faster: only calls that open or change a file are redirected, so a command may miss its writes."""
    CHANGES = "changes"
    """The same, less the calls that open a file to read it."""


def in_layer(layer: Path, name: Path) -> Path:
    return layer / name.relative_to("/")


def hide(layer: Path, name: Path) -> None:
    """Make `layer` hide what the layers below it have under `name`."""
    markers = in_layer(layer, name).parent / _GONE
    markers.mkdir(parents=True, exist_ok=True)
    (markers / name.name).touch()


def files_in(layer: Path) -> Iterator[Path]:
    """The names of all that is no folder."""
    for parent, folders, leaves in os.walk(layer):
        folders[:] = [folder for folder in folders if folder != _GONE]
        yield from (Path("/", parent[len(str(layer)) :], leaf) for leaf in leaves)


def tracer(runner: Runner) -> str:
    """Not optimised, since its time goes to system calls, and every job with a cold cache waits for it."""

    def build() -> bytes:
        with _COMPILING:
            built = build_native("built", [_SOURCE], ["-O0", "-std=gnu11"], runner, Cache())
        # A file that Ciel has itself just written cannot be executed while another thread starts a process.
        runner.run(["cp", built, built.with_name("view")], slot=False)
        return bytes(built.with_name("view"))

    return os.fsdecode(runner.shared.get("view", build))


def cache_tracer() -> None:
    """For a thread that starts before the job is known. The job itself reports whatever fails here."""
    with contextlib.suppress(CielError, OSError), Runner(1) as runner:
        tracer(runner)


def _before(ours: str, name: str, env: Mapping[str, str]) -> str:
    return ":".join(filter(None, (ours, env.get(name, os.environ.get(name)))))


class Sandbox:
    """Commands start in `folder`. `below` are read-only layers, the highest first. Leaving the `with` block removes
    what was written, unless it went to a `top` layer that was given. The scratch folder is reached directly, unless
    the view `covers_scratch`."""

    def __init__(
        self,
        runner: Runner,
        folder: Path,
        below: Sequence[Path] = (),
        top: Path | None = None,
        mode: Mode = Mode.RUN,
        covers_scratch: bool = False,
    ) -> None:
        self.folder, self._runner = folder, runner
        self._own = runner.folder("view")
        self._mode, self._direct = mode, self._own if covers_scratch else runner.scratch
        self.top = top or self._own / "top"
        self.top.mkdir(exist_ok=True)
        self._layers = [self.top, *below]
        self._log, self._spares = self._own / "log", runner.scratch / "spares"
        self._log.touch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for name, key, stamp in self._copies():
            with contextlib.suppress(OSError):
                copy = in_layer(self.top, name)
                if (
                    self._mode is not Mode.BUILD
                    and stamp[0] >= _WORTH_KEEPING
                    and _stamp(copy) == stamp
                    and copy.resolve() == copy
                ):
                    self._spares.mkdir(exist_ok=True)
                    copy.rename(self._spares / key)
        self._runner.note_room()
        shutil.rmtree(self._own, ignore_errors=True)

    def _command(self, mode: str) -> list[str | Path]:
        places = self._log, self._direct, self._spares, self.folder, *self._layers
        return [tracer(self._runner), mode, *places, "--"]

    def wrap(self, command: Sequence[str | Path], env: Mapping[str, str]) -> tuple[list[str | Path], dict[str, str]]:
        """The command and environment that start `command` in the view. `LD_PRELOAD` adds to the user's own."""
        variables = {"PWD": str(self.folder), **env}
        # LeakSanitizer would need to trace the program itself.
        variables["LSAN_OPTIONS"] = f"{_before('', 'LSAN_OPTIONS', env)}:detect_leaks=0"
        # What is meant for the command's loader must not reach the tracer's.
        late = {name: variables.pop(name) for name in env if name.startswith("LD_")}
        libraries = f"{os.environ.get('LD_PRELOAD', '')} {late.get('LD_PRELOAD', '')}".replace(":", " ").split()
        if libraries:
            variables["LD_PRELOAD"], late["LD_PRELOAD"] = "", ":".join(dict.fromkeys(libraries))
            variables["ASAN_OPTIONS"] = _before("verify_asan_link_order=0", "ASAN_OPTIONS", env)
        return [*self._command(self._mode), *map("=".join, late.items()), "--", *command], variables

    def run(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        timeout: float | None = None,
        *,
        echo: bool = False,
        slot: bool = True,
    ) -> Finished:
        """As `Runner.run`. Also raises `CielError` if the command was stopped at something that cannot be contained."""
        wrapped, variables = self.wrap(command, env or {})
        finished = self._runner.run(wrapped, env=variables, stdin=stdin, timeout=timeout, slot=slot, echo=echo)
        records = self.records()
        self.require_unrefused(command[0], records)
        if records[_LAUNCHED] and len(self._logs()) == 1:
            raise CielError(
                f"srun started no task, and {command[0]} {finished.describe()}. The nodes must see "
                f"{self._runner.scratch.parent}; if they do not, set TMPDIR to a folder on the project's file system. "
                f"If the job waited in the queue, start Ciel under salloc or sbatch\n{finished.errors[-1000:]}".strip()
            )
        if not finished.ok and _NO_SPACE in finished.stderr:  # it may have freed the space again
            raise self._runner.full()
        return finished

    def require_unrefused(self, program: str | Path, records: Mapping[str, list[str]] | None = None) -> None:
        records = records or self.records()
        if records[_REFUSED]:
            raise CielError(f"stopped {program}, with your files unchanged: {records[_REFUSED][0]}")
        if records[_FULL]:
            raise self._runner.full()
        if records[_NOT_STARTED]:
            raise CielError(f"cannot start {program}: {records[_NOT_STARTED][0]}")

    def records(self) -> Mapping[str, list[str]]:
        """The names that were looked up below the top layer (READ), the folders that were LISTED, the files of the
        middle layers that were opened or executed (USED), and what was made for its owner alone (PRIVATE)."""
        records = defaultdict(list)
        for log in self._logs():
            for record in os.fsdecode(log.read_bytes()).split("\0")[:-1]:
                records[record[0]].append(record[1:])
        return records

    def _logs(self) -> list[Path]:
        """Each task of a launcher has its own."""
        return sorted(path for path in self._own.iterdir() if path.name.startswith(self._log.name))

    def find(self, paths: Sequence[str]) -> list[tuple[Path | None, Path | None]]:
        """For each path as a command would spell it: the name that it leads to, and where that file is."""
        if not paths:
            return []
        words = self._runner.run([*self._command("find"), *paths], slot=False).stdout.split(b"\0")[:-1]
        found = [Path(os.fsdecode(word)) if word else None for word in words]
        return list(zip(found[::2], found[1::2], strict=True))

    def changed(self) -> list[Path]:
        """The names of the files in the top layer, less those that were only opened for writing."""
        copied = {name: stamp[:2] for name, _, stamp in self._copies()}
        return [name for name in files_in(self.top) if copied.get(name) != _stamp(in_layer(self.top, name))[:2]]

    def removed(self) -> list[Path]:
        """The names that the top layer hides."""
        markers = self.top.glob(f"**/{_GONE}/*")
        return ["/" / path.parent.with_name(path.name).relative_to(self.top) for path in markers]

    def _copies(self) -> Iterator[tuple[Path, str, tuple[int, ...]]]:
        for record in self.records()[_COPIED]:
            key, *stamp, name = record.split(" ", 4)
            yield Path(name), key, tuple(map(int, stamp))


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def run_contained(
    runner: Runner,
    command: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Finished:
    """Run a tool with the user's flags, or their code, and keep only what it writes to the scratch folder.

    A compiler looks at thousands of paths and seldom writes elsewhere, so the whole view is used only once it has.
    """
    needs_view = ("writes elsewhere", command[0])
    quick = Mode.OPENS if runner.notes_reads else Mode.CHANGES
    for mode in [Mode.RUN] if needs_view in runner.shared else [quick, Mode.RUN]:
        with Sandbox(runner, cwd, mode=mode) as sandbox:
            finished = sandbox.run(command, env, timeout=timeout)
            runner.read.update(sandbox.records()[READ])
            if not any(sandbox.top.iterdir()):
                break
        runner.shared.get(needs_view, bytes)
    return finished
