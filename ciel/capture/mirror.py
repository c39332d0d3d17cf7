"""The layer that takes all that a project's build writes, which starts as a copy of the project.

It holds `/a/b` as `base/a/b`. Ciel compiles there by itself, outside the build's view, so beside what was copied or
written each folder has a link to every other real file: a stand-in, which the view looks through.
"""

import contextlib
import dataclasses
import functools
import os
import re
import shutil
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ciel.capture import reach, stale
from ciel.capture.binaries import Format, format_of
from ciel.capture.command import is_source
from ciel.capture.server import Request
from ciel.errors import CielError
from ciel.toolchain.process import Runner
from ciel.toolchain.sandbox import Mode, Sandbox, hide
from ciel.toolchain.unit import SUFFIXES, Language

FILE_LIMIT = 500_000
_NEIGHBOUR_LIMITS = 20_000, 2 << 30
_PARENT_LIMITS = 1000, 16 << 20
_TEXT_LIMIT = 32 << 20
_LARGE = 1 << 20
_LONG_AGO = 86400 * 366
_NOT_COPIED = re.compile(r"\.(git|hg|svn)|__pycache__")
_HIDDEN = re.compile(r"\.ninja_(deps|log)|.*\.([gp]ch|lo)")
_SEARCHED_ANYWAY = {"C_INCLUDE_PATH": "/usr/local/include", "LIBRARY_PATH": "/usr/local/lib"}
_PATH_IN_WORD = re.compile(r"(-[ILBJ]|-isystem|-iquote|-idirafter|@|)([^-].*)", re.DOTALL)
# A path starts a word, or follows a flag.
_PATH_START = r"(?:(?<![\w./+~})-])|(?<=-[ILBJCo])|(?<=-isystem)|(?<=DESTDIR[)}])|(?<=://))"


class Mirror:
    """`commands` are shell commands that start in `folder`, and `also` are folders that the build is known to use.
    `renamed` gives other names for the project's own paths. Binaries called one of `keep` are never leftovers."""

    def __init__(
        self,
        folder: Path,
        runner: Runner,
        commands: Iterable[str] = (),
        also: Iterable[Path] = (),
        renamed: Mapping[str, str] | None = None,
        keep: Collection[str] = (),
        widely: bool = False,
    ) -> None:
        self.base = runner.folder("tree")
        self.folder = folder.resolve()
        self.root = self.copy_of(self.folder)
        self.started = time.time()
        self.leftovers: list[Path] = []
        """Binaries of the user's own build, which were left out so that the build makes them again."""
        self.prebuilt: set[str] = set()
        """Libraries in the project that were linked and not built."""
        self.binaries: list[Path] = []
        """The other objects, libraries and executables that were copied."""
        self.cut_short: list[Path] = []
        """Folders above, which `widely` might copy."""
        self.strayed = False
        """Whether the build gave a compiler something from one of those."""
        self._runner, self._scratch, self._widely = runner, runner.scratch, widely
        self._hidden: list[Path] = []
        self._pieces: list[Path] = []
        self._files: dict[Path, os.stat_result] = {}
        self._links: dict[Path, Path] = {}
        self._folders: list[Path] = []
        self._names = dict(renamed or {})
        self._survey([*also, *(path for text in commands for path in reach.reached_from_command(text, self.folder))])
        self._name_pieces(folder)
        self._copy(keep)

    @property
    def kernels(self) -> set[Language]:
        languages = (SUFFIXES.get(path.suffix) for path in self._files if "CMakeFiles" not in path.parts)
        return {language for language in languages if language and language.has_kernels}

    def copy_of(self, path: Path) -> Path:
        return self.base / path.relative_to("/")

    def original(self, text: str) -> str:
        return text.replace(str(self.base), "")

    def name(self, path: Path) -> str:
        """How the user would name a file, the same on both sides."""
        path = Path(os.path.realpath(path))
        if path.is_relative_to(self.base):
            return os.path.relpath(path, self.root)
        return path.name if path.is_relative_to(self._scratch) else str(path)

    def relocate(self, text: str) -> str:
        """`text` with each absolute path into the project leading into the copy."""
        return self._pattern.sub(lambda match: self._names[match[0]], text)

    def environment(self) -> dict[str, str]:
        """The variables that must change."""
        moved = {name: self.relocate(value) for name, value in os.environ.items() if name not in ("HOME", "TMPDIR")}
        return {name: value for name, value in moved.items() if value != os.environ[name]} | {"PWD": str(self.root)}

    def sandbox(self) -> Sandbox:
        """The view in which the build runs."""
        return Sandbox(self._runner, self.root, top=self.base, mode=Mode.BUILD)

    def may_write(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._scratch)

    def translate(self, request: Request) -> Request:
        """A compiler's command, with paths by which Ciel finds what the build would."""
        cwd = self._own_folder(request.cwd)
        env = {
            name: ":".join(self.readable(path, cwd) for path in paths.split(":")) for name, paths in request.env.items()
        }
        for name, folder in _SEARCHED_ANYWAY.items():
            if (copy := self.readable(folder, cwd)) != folder:
                env[name] = f"{env.get(name, '')}:{copy}"
        args = []
        for arg in request.args:
            match = _PATH_IN_WORD.fullmatch(arg)
            args.append(match[1] + self.readable(match[2], cwd) if match else arg)
        return dataclasses.replace(request, cwd=cwd, args=tuple(args), env=env)

    def readable(self, word: str, cwd: Path) -> str:
        """`word`, unless it is a path that would lead Ciel past what the layer has in its place."""
        if "\0" in word or self.may_write(cwd / word):
            return word
        real = Path(os.path.realpath(cwd / word))
        for copy in map(self.copy_of, (cwd / word, real)):
            if os.path.exists(copy) and self.may_write(copy) and copy != self.base:  # noqa: PTH110
                return str(copy)
        if os.path.isfile(real) and any(map(real.is_relative_to, self.cut_short)):  # noqa: PTH113
            self.strayed = True
        return word

    def writable(self, path: Path) -> Path:
        """Where Ciel may write the file that the build calls `path`."""
        path = self._own_folder(path.parent) / path.name
        if path.is_symlink():
            path.unlink()
        return path

    def _own_folder(self, folder: Path) -> Path:
        """A folder in the layer for one that may be outside it."""
        if self.may_write(folder):
            return folder
        real = Path(os.path.realpath(self.copy_of(Path(os.path.realpath(folder)))))
        if self.may_write(real):
            return real
        copy = self._own_folder(real.parent) / real.name
        if real.is_dir():
            with contextlib.suppress(OSError):  # another thread, or the build, may be doing the same
                copy.unlink()
            copy.mkdir(exist_ok=True)
            self._add_stand_ins(real)
        return copy

    def _add_stand_ins(self, folder: Path, but: Collection[Path] = ()) -> None:
        with contextlib.suppress(PermissionError, FileNotFoundError):
            for path in folder.iterdir():
                if path not in but:
                    with contextlib.suppress(FileExistsError):
                        self.copy_of(path).symlink_to(path)

    def note_use(self, library: Path) -> None:
        if library.is_relative_to(self.base):
            self.prebuilt.add(self.name(library))

    def restore_leftovers(self) -> None:
        """Supply the executables and shared libraries that the build did not make after all."""
        for path in self.leftovers:
            copy = self.copy_of(path)
            if (
                copy.parent.is_dir()
                and self.may_write(copy.parent)
                and not os.path.lexists(copy)
                and format_of(path) is Format.LINKED
            ):
                shutil.copy(path, copy)
                self.binaries.append(path)
                os.utime(copy, (_LONG_AGO, _LONG_AGO))

    def _holds(self, path: Path) -> bool:
        return any(path.is_relative_to(piece) for piece in self._pieces)

    def _survey(self, wanted: list[Path]) -> None:
        named = set(wanted)
        self._add(self.folder, wanted)
        seen = set()
        while wanted:
            if (path := wanted.pop()) in seen:
                continue
            seen.add(path)
            if self._holds(path) or path.is_relative_to(self._scratch):
                continue
            if path.is_symlink():
                self._links[path] = target = Path(os.path.realpath(path))
                self._folders.append(path.parent)
                wanted.append(target)
            elif self._is_wanted(path, certain=path in named):
                self._add(path, wanted)

    def _is_wanted(self, path: Path, certain: bool) -> bool:
        if reach.is_shared_place(path, self.folder) or not os.access(path, os.W_OK | os.R_OK):
            return False
        # A bare `..` in a Makefile is often only for a rule that packs the project.
        if self.folder.is_relative_to(path) and not (certain or self._widely):
            small = reach.is_small(path, *_PARENT_LIMITS)
            if not small:
                self.cut_short.append(path)
            return small
        return reach.is_small(path, *_NEIGHBOUR_LIMITS)

    def _add(self, piece: Path, wanted: list[Path]) -> None:
        known = set(self._pieces)
        self._pieces.append(piece)
        self._folders.append(piece.parent)
        stack = [piece]
        while stack:
            path = stack.pop()
            if path in known or path == self._scratch:
                continue
            with contextlib.suppress(OSError):  # what cannot be read cannot matter to the build
                status = path.lstat()
                if stat.S_ISLNK(status.st_mode):
                    self._links[path] = Path(os.path.realpath(path))
                    wanted.append(self._links[path])
                elif _HIDDEN.fullmatch(path.name):
                    self._hidden.append(path)
                elif stat.S_ISDIR(status.st_mode) and (path == piece or not _is_environment(path)):
                    self._folders.append(path)
                    stack += (entry for entry in path.iterdir() if not _NOT_COPIED.fullmatch(entry.name))
                elif stat.S_ISREG(status.st_mode):
                    data = _read_text(path, status)
                    if data is not None or status.st_size < _LARGE or format_of(path):
                        self._files[path] = status
                    wanted += reach.reached_from_file(path, data or b"")
                    if data and path.name == "CMakeCache.txt":
                        self._name_moved_tree(path, data)
            if len(self._files) + len(self._folders) + len(stack) > FILE_LIMIT:
                raise CielError(f"{piece} holds more than {FILE_LIMIT} files; start Ciel in the project's own folder")

    def _name_moved_tree(self, cache: Path, data: bytes) -> None:
        """A build folder that was configured elsewhere would go on building there."""
        old, new = reach.cache_entry(data, "CMAKE_CACHEFILE_DIR"), cache.parent
        home = reach.cache_entry(data, "CMAKE_HOME_DIRECTORY")
        if old and home and old != new:
            self._names[str(old)] = str(self.copy_of(new))
            moved = Path(os.path.normpath(new / os.path.relpath(home, old)))
            if (moved / "CMakeLists.txt").exists():
                self._names[str(home)] = str(self.copy_of(moved))

    def _name_pieces(self, folder: Path) -> None:
        spellings = {str(piece): piece for piece in self._pieces}
        for alias in (str(folder), os.environ.get("PWD", "")):
            if alias.startswith("/") and Path(alias).resolve() == self.folder:
                spellings[alias] = self.folder
        for name, piece in list(spellings.items()):
            if Path(name).is_relative_to(Path.home()) and Path(name) != Path.home():
                rest = Path(name).relative_to(Path.home())
                spellings |= {f"{home}/{rest}": piece for home in ("~", "$HOME", "${HOME}", "$(HOME)", "$ENV{HOME}")}
        for name, piece in spellings.items():
            for space in (" ", "\\ ", "$ "):  # as shells, make and ninja write it
                self._names.setdefault(name.replace(" ", space), str(self.copy_of(piece)).replace(" ", space))

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        return re.compile(rf"{_PATH_START}(?:{names})(?![\w.+-])")

    def _copy(self, keep: Collection[str]) -> None:
        size = sum(min(status.st_size, status.st_blocks * 512) for status in self._files.values())
        if size > shutil.disk_usage(self.base).free:
            raise CielError(
                f"a copy of {self.folder} needs {size >> 20} MiB, more than {self._scratch.parent} has free; "
                "set TMPDIR to a larger disk"
            )
        for folder in self._folders:
            self.copy_of(folder).mkdir(parents=True, exist_ok=True)
        stems = {stale.stem(path.name) for path in self._files if is_source(path.name)}
        needles = [os.fsencode(name) for name in self._names]
        for path, status in self._files.items():
            copy, times = self.copy_of(path), (status.st_atime_ns, status.st_mtime_ns)
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if (data := _read_text(path, status)) is not None:
                    copy.write_bytes(self._relocated(path, data) if any(n in data for n in needles) else data)
                elif (kind := format_of(path)) and path.name not in keep and stale.is_leftover(path, kind, stems):
                    self.leftovers.append(path)
                    continue
                else:
                    shutil.copyfile(path, copy)
                    if kind:  # older than any source, so that make remakes it if it can
                        self.binaries.append(path)
                        times = (_LONG_AGO * 10**9,) * 2
                copy.chmod(stat.S_IMODE(status.st_mode) | stat.S_IWUSR)
                os.utime(copy, ns=times)
        for path, target in self._links.items():
            copy = self.copy_of(path)
            inside = self._holds(target) and target != path
            if not os.path.lexists(copy) and copy.parent.resolve().is_relative_to(self.base):
                copy.symlink_to(os.path.relpath(target, path.parent) if inside else target)
        absent = {*self._hidden, *self.leftovers}
        for path in absent:
            hide(self.base, path)
        for folder in {
            *self._folders,
            *(parent for piece in (*self._pieces, *self._links) for parent in piece.parents),
        }:
            self._add_stand_ins(folder, absent)

    def _relocated(self, path: Path, data: bytes) -> bytes:
        text = os.fsdecode(data)
        if reach.is_code(path.name):  # anything more would move the columns of the user's code
            return os.fsencode(re.sub(r"(?m)^[ \t]*#[ \t]*include.*", lambda line: self.relocate(line[0]), text))
        return os.fsencode(self.relocate(text))


def _is_environment(folder: Path) -> bool:
    """Installed packages, which are many and work only where they are."""
    return folder.name == "node_modules" or any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta"))


def _read_text(path: Path, status: os.stat_result) -> bytes | None:
    """None for a binary or very large file."""
    if status.st_size > _TEXT_LIMIT:
        return None
    with path.open("rb") as file:
        start = file.read(4096)
        if b"\0" in start or start.startswith((b"!<arch>\n", b"!<thin>\n")):
            return None
        data = start + file.read()
    return None if b"\0" in data else data
