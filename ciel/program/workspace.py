"""Folders for programs to run in, which look like the user's folder and are not.

A run may write whatever it likes. Each folder is used by one run at a time and is put back as it was afterwards, at the
cost of a `stat` for each file. Large files are copied once and shared by hard links, until a run writes to one.
"""

import contextlib
import os
import shutil
import stat
import threading
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.toolchain.process import Finished, Runner

_LARGE = 1 << 20
_NEVER_COPIED = frozenset({".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"})
_Stamp = tuple[int, int, int, int]


@dataclass(frozen=True)
class Limits:
    """What is past the limits is reached through a symbolic link to the original."""

    files: int
    size: int


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode


def _stamps(root: Path) -> dict[Path, _Stamp]:
    paths = (Path(parent, name) for parent, _, names in os.walk(root) for name in names)
    return {path: _stamp(status) for path in paths if stat.S_ISREG((status := path.lstat()).st_mode)}


class View:
    """The files as one run sees them. Commands start in `folder`, and each sees what the earlier ones wrote."""

    def __init__(self, folder: Path, runner: Runner) -> None:
        self.folder, self._runner = folder, runner
        self._before = _stamps(folder)

    def run(
        self,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        timeout: float | None = None,
        echo: bool = False,
    ) -> Finished:
        """`{folder}` in a value of `env` stands for `folder`. Its `LD_PRELOAD` adds to the user's own."""
        variables = {name: value.replace("{folder}", str(self.folder)) for name, value in (env or {}).items()}
        variables["PWD"] = str(self.folder)
        return self._runner.run(command, cwd=self.folder, env=variables, stdin=stdin, timeout=timeout, echo=echo)

    def written(self) -> Mapping[str, Path]:
        """Where to read each regular file that was created or changed, until the view is left. A name is relative to
        the user's folder, or absolute. Temporary files and Ciel's own are left out."""
        changed = _stamps(self.folder).items() - self._before.items()
        return {os.path.relpath(path, self.folder): path for path, _ in sorted(changed)}

    def path(self, name: str) -> Path | None:
        """Where to read the regular file that a run knows as `name`, written or not. None if there is none."""
        path = self.folder / name
        return path if path.is_file() else None


class Workspace:
    """`start` is the part of `origin` in which runs start. `absent` names files that each run must write afresh.
    With `neighbours`, `../x` reaches what it reaches from `origin`."""

    def __init__(
        self,
        origin: Path,
        runner: Runner,
        limits: Limits | None = None,
        *,
        start: str = ".",
        absent: Collection[str] = (),
        neighbours: bool = False,
    ) -> None:
        self._origin, self._runner, self._start, self._neighbours = origin, runner, start, neighbours
        self._absent = {os.path.normpath(Path(start, name)) for name in absent}
        self._lock = threading.Lock()
        self._free: list[tuple[Path, dict[str, _Stamp]]] = []
        self._masters: dict[str, Path] = {}
        self._written: set[str] = set()
        self._folders: list[str] = []
        self._files: dict[str, int] = {}
        self._links: dict[str, str] = {}
        self._survey(limits)

    def _survey(self, limits: Limits | None) -> None:
        """Breadth first and small files first, so that the limits cut off what a program is least likely to write."""
        queue, count, size = deque([""]), 0, 0
        while queue:
            folder = queue.popleft()
            entries = []
            if not folder or not limits or count < limits.files:
                with contextlib.suppress(OSError):
                    found = os.scandir(self._origin / folder)
                    entries = sorted((entry.stat(follow_symlinks=False).st_size, entry.name) for entry in found)
                self._folders.append(folder)
            else:
                self._links[folder] = str(self._origin / folder)
            for length, leaf in entries:
                name = f"{folder}/{leaf}" if folder else leaf
                path = self._origin / name
                count += 1
                if name in self._absent or path == self._runner.scratch:
                    continue
                if path.is_symlink():
                    target = Path(os.path.realpath(path))
                    inside = target.is_relative_to(self._origin)
                    self._links[name] = os.path.relpath(target, path.parent) if inside else str(target)
                elif path.is_dir() and leaf not in _NEVER_COPIED:
                    queue.append(name)
                elif path.is_file() and (not limits or size + length <= limits.size) and os.access(path, os.R_OK):
                    self._files[name] = length
                    size += length
                elif leaf not in _NEVER_COPIED:
                    self._links[name] = str(path)

    @contextlib.contextmanager
    def folder(self, overlay: Mapping[str, Path] | None = None) -> Iterator[Path]:
        """A folder for one run, with the files of `overlay` in place of the origin's."""
        with self._lock:
            root, stamps = self._free.pop() if self._free else (self._new_root(), {})
        self._restore(root, stamps, overlay or {})
        yield Path(os.path.normpath(root / self._start))
        with self._lock:
            self._free.append((root, stamps))

    @contextlib.contextmanager
    def view(self, overlay: Mapping[str, Path] | None = None) -> Iterator[View]:
        """A view for one run, with the files of `overlay` in place of the origin's."""
        with self.folder(overlay) as folder:
            yield View(folder, self._runner)

    def _new_root(self) -> Path:
        root = self._runner.folder("run")
        if self._neighbours:
            real = Path("/")
            for part in self._origin.parts[1:]:
                with contextlib.suppress(OSError):
                    for neighbour in real.iterdir():
                        if neighbour.name != part:
                            (root / neighbour.name).symlink_to(neighbour)
                real, root = real / part, root / part
                root.mkdir()
        return root

    def _restore(self, root: Path, stamps: dict[str, _Stamp], overlay: Mapping[str, Path]) -> None:
        """Remove what the last run added or changed, then supply what is missing."""
        present = set()
        folders = set(self._folders)
        for folder in self._folders:
            (root / folder).mkdir(exist_ok=True)
            for entry in os.scandir(root / folder):
                name = f"{folder}/{entry.name}" if folder else entry.name
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    if name not in folders:
                        shutil.rmtree(entry.path, ignore_errors=True)
                elif stamps.get(name) == _stamp(status) and name not in overlay:
                    present.add(name)
                else:
                    Path(entry.path).unlink()
        for name, source in overlay.items():
            stamps.pop(name, None)
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(source, root / name)
        for name in (self._files.keys() | self._links.keys()) - present - overlay.keys():
            with contextlib.suppress(FileNotFoundError):  # the user may delete a file while Ciel works
                self._supply(name, root / name)
                stamps[name] = _stamp((root / name).lstat())

    def _supply(self, name: str, target: Path) -> None:
        if name in self._links:
            target.symlink_to(self._links[name])
        elif self._files[name] >= _LARGE and (master := self._master(name)):
            os.link(master, target)
        else:
            shutil.copy2(self._origin / name, target)

    def _master(self, name: str) -> Path | None:
        """The shared copy of a large file; None once a run has written to it."""
        with self._lock:
            if name not in self._masters:
                self._masters[name] = Path(shutil.copy2(self._origin / name, self._runner.folder("data")))
            copy, original = self._masters[name].stat(), (self._origin / name).stat()
            if (copy.st_size, copy.st_mtime_ns) != (original.st_size, original.st_mtime_ns):
                self._written.add(name)
            return None if name in self._written else self._masters[name]
