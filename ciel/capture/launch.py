"""Reading the user's run command: how to start it, and which of the built binaries it needs."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from ciel.capture.binaries import format_of
from ciel.capture.command import dialect_of
from ciel.capture.mirror import Mirror
from ciel.capture.products import Library, Link, Object
from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.running import started, words_of

_BUILD_TOOLS = frozenset(("make", "gmake", "ninja", "cmake", "ctest", "meson"))
_INTERPRETER = re.compile(r"(ba|da|z|k|t?c)?sh|python[\d.]*|perl|ruby|julia|Rscript|pytest")
_TEXT_LIMIT = 1 << 20
_LOADS = b"dlopen"
_STARTS = (b"system\0", b"popen\0", b"execv", b"execl", b"posix_spawn", b"MPI_Comm_spawn", b"execute_command_line")


class Launch:
    """`binaries` are the executables and shared libraries that the build left."""

    def __init__(self, run: str | None, args: tuple[str, ...], mirror: Mirror, binaries: Mapping[Path, Link]) -> None:
        self._mirror, self._binaries, self._args = mirror, binaries, args
        self._executables = {path: link for path, link in binaries.items() if not link.shared}
        self._shown = run or self._only_executable()
        self._text = mirror.relocate(self._shown.strip())
        self._words = [mirror.readable(word, mirror.root) for word in (*words_of(self._text), *args)]
        starts = [mirror.root, *(mirror.root / word for word in self._words if _is(mirror.root / word, folder=True))]
        self._files = [start / word for start in starts for word in self._words if _is(start / word, folder=False)]
        self._scripts = [path for path in self._files if _start_of(path).startswith("#!") or path.suffix == ".sh"]

    @property
    def start(self) -> Program:
        """Its command and its variables."""
        return started(self._shown, self._args, self._is_program)

    def _is_program(self, name: str) -> bool:
        mirror = self._mirror
        path = mirror.root / mirror.readable(mirror.relocate(name), mirror.root)
        return bool(format_of(path) if "/" in name else shutil.which(name))

    @property
    def may_build(self) -> bool:
        """Whether it might start a compiler, which would undo a trial."""
        words = [*self._words, *(word for path in self._scripts for word in _start_of(path).split())]
        return any(word in _BUILD_TOOLS or dialect_of(word) for word in (w.rpartition("/")[2] for w in words))

    def used(self) -> list[Link]:
        """The links that a run may execute or load; all of them, where a script or variable hides which."""
        links = list(dict.fromkeys(self._binaries.values()))
        names = {word.rpartition("/")[2].rpartition("=")[2] for word in self._words}
        scripted = self._scripts or names & _BUILD_TOOLS or any(map(_INTERPRETER.fullmatch, names))
        if scripted:
            return links
        files = {path.resolve() for path in self._files}
        roots = [link for path, link in self._binaries.items() if path in files]
        roots = roots or [link for path, link in self._binaries.items() if path.name in names]
        if not roots:
            return self._unnamed(links)
        if re.search(r"[$`*?]", self._text):
            return links
        for link in roots:  # grows as it goes
            roots += (other for other in self._started_by(link) if other not in roots)
        return roots

    def _started_by(self, link: Link) -> list[Link]:
        found = [part.link for part in link.contents if isinstance(part, Library)]
        if len(self._binaries) == 1:
            return found
        # By the project's own objects: the libraries that a compiler adds would make the two sides differ.
        codes = (part.path.read_bytes() for part in link.contents if isinstance(part, Object))
        calls = {name for code in codes for name in (_LOADS, *_STARTS) if name in code}
        loads, starts = _LOADS in calls, not calls.isdisjoint(_STARTS)
        return found + [other for other in self._binaries.values() if (loads if other.shared else starts)]

    def _unnamed(self, links: Sequence[Link]) -> list[Link]:
        if re.search(r"[$`*?]", self._text):
            return list(links)
        # A program from elsewhere may load the project's libraries.
        elsewhere = any(format_of(path) for path in self._files) or "LD_" in self._text
        if elsewhere and (shared := [link for link in links if link.shared]):
            return shared
        raise CielError(f"the run command {self._shown!r} uses nothing that the build made; {self._made()}")

    def _only_executable(self) -> str:
        if len(set(self._executables.values())) != 1:
            raise CielError(f"say how to run the program with --run; {self._made()}")
        return shlex.quote(f"./{self._mirror.name(min(self._executables))}")

    def _made(self) -> str:
        names = sorted(map(self._mirror.name, self._executables or self._binaries))
        return f"the build made {', '.join(names[:8])}{' and more' if len(names) > 8 else ''}"


def _is(path: Path, *, folder: bool) -> bool:
    try:
        return path.is_dir() if folder else path.is_file()
    except (OSError, ValueError):  # an argument too long to be a name
        return False


def _start_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_TEXT_LIMIT).decode(errors="replace")
    except OSError:
        return ""
