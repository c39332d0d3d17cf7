"""What a side's runs have read, so that a stored result can be told from a stale one."""

import os
import stat
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from ciel.toolchain.cache import digest
from ciel.toolchain.sandbox import in_layer


class Inputs:
    """The state of each file that a run looked for, found or not, when one first did. A name that ends in `/` stands
    for the list of a folder. `built` is the layer that the project's build wrote."""

    def __init__(self, built: Path | None = None) -> None:
        self._built = built
        self._lock = threading.Lock()
        self._states: dict[str, str] = {}

    def add(self, names: Iterable[str], listed: Iterable[str] = ()) -> None:
        with self._lock:
            for name in {*names, *(f"{folder}/" for folder in listed)} - self._states.keys():
                self._states[name] = self._state(name)

    def states(self) -> dict[str, str]:
        with self._lock:
            return dict(self._states)

    def are_still(self, states: Mapping[str, str]) -> bool:
        return all(self._state(name) == state for name, state in states.items())

    def _state(self, name: str) -> str:
        real = Path(name or "/")
        copy = in_layer(self._built, real) if self._built else real
        if name.endswith("/"):
            return digest(*sorted({leaf for folder in (real, copy) for leaf in _leaves(folder)}))
        if copy != real and copy.resolve() == copy and _size_and_time(copy) != _size_and_time(real) and copy.is_file():
            return self._content(copy)
        try:
            status = real.lstat()
        except OSError:
            return "folder" if os.path.isdir(copy) else "missing"  # noqa: PTH112
        if stat.S_ISDIR(status.st_mode):
            return "folder"
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return os.urandom(8).hex()  # a pipe or a socket may give anything
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def _content(self, copy: Path) -> str:
        """A file that the build made is new each time, and may hold the layer's path."""
        state = ""
        with copy.open("rb") as file:
            while block := file.read(1 << 24):
                state = digest(state, block.replace(os.fsencode(self._built or ""), b""))
        return state


def _leaves(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []


def _size_and_time(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
