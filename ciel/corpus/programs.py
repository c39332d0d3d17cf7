"""Finds the programs of a corpus, and the files that each consists of."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ciel.corpus.outside import HEADER_SUFFIXES, start_of
from ciel.errors import CielError
from ciel.program.discover import ARGUMENTS_FILE, find_sources
from ciel.program.settings import SETTINGS_FILE
from ciel.toolchain.cache import digest

_MORE_ARGUMENTS = re.compile(r"input-\d+\.txt")
_MOST_FILES = 100_000


@dataclass(frozen=True)
class Corpus:
    """Paths are relative to `root`. `headers` lie outside every program, so any program may include them."""

    root: Path
    programs: tuple[str, ...]
    headers: tuple[str, ...]

    @classmethod
    def find(cls, folder: Path) -> Self:
        root = folder.resolve()
        if not root.is_dir():
            raise CielError(f"{folder} is not a folder; name one that has a folder for each program")
        programs, headers = [], []
        stack = [("", frozenset({root}))]
        while stack:
            prefix, ancestors = stack.pop()
            for name in _visible(root / prefix):
                path = root / prefix / name
                if not path.is_dir():
                    if path.suffix in HEADER_SUFFIXES and path.is_file():
                        headers.append(prefix + name)
                elif (real := path.resolve()) in ancestors:
                    continue
                elif _is_program(path):
                    programs.append(prefix + name)
                else:
                    stack.append((f"{prefix}{name}/", ancestors | {real}))
        if not programs:
            hint = "for this one program use `ciel isolate`" if _is_program(root) else "`ciel generate` writes some"
            raise CielError(f"{folder} has no program: a folder with source files or a {SETTINGS_FILE}; {hint}")
        return cls(root, tuple(sorted(programs)), tuple(sorted(headers)))

    def holder_of(self, path: Path) -> str | None:
        """The program in whose folder `path` lies."""
        for parent in path.resolve().parents:
            if parent.is_relative_to(self.root) and (name := str(parent.relative_to(self.root))) in self.programs:
                return name
        return None

    def files(self, program: str) -> Iterator[str]:
        """The regular files in a program's folder. Links are followed, except in circles."""
        count = 0
        stack = [(program, frozenset({self.root, (self.root / program).resolve()}))]
        while stack:
            folder, ancestors = stack.pop()
            for name in _visible(self.root / folder):
                path = self.root / folder / name
                if (count := count + 1) > _MOST_FILES:
                    raise CielError(f"{program} has more than the limit of {_MOST_FILES} files")
                if path.is_file():
                    yield f"{folder}/{name}"
                elif path.is_dir() and (real := path.resolve()) not in ancestors:
                    stack.append((f"{folder}/{name}", ancestors | {real}))

    def inputs(self, program: str) -> dict[str, str]:
        """Each argument file ("" when there is none), with a digest of it and the rest of the program."""
        files = list(self.files(program))
        inputs = [name for path in files if _is_input(name := path.removeprefix(program + "/"))]
        rest = self.digest(path for path in files if not _is_input(path.removeprefix(program + "/")))
        return {name: digest(rest, self.digest([f"{program}/{name}"])) for name in inputs} or {"": rest}

    def texts(self, program: str) -> Iterator[str]:
        """The start of each of its files."""
        return (start_of(self.root / path) for path in self.files(program))

    def digest(self, paths: Iterable[str]) -> str:
        return digest(*(part for path in paths for part in (path, _content_digest(self.root / path))))

    def suffixes(self, program: str) -> frozenset[str]:
        """Of its sources. A project's own build may take them from any of its folders."""
        folder = self.root / program
        paths = map(Path, self.files(program)) if (folder / SETTINGS_FILE).exists() else find_sources(folder)
        return frozenset(path.suffix for path in paths)


def display_name(program: str) -> str:
    """Valid Unicode, whatever bytes the folder's name has."""
    return os.fsencode(program).decode(errors="backslashreplace")


def _visible(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries if not entry.name.startswith("."))


def _is_input(name: str) -> bool:
    return name == ARGUMENTS_FILE or bool(_MORE_ARGUMENTS.fullmatch(name))


def _is_program(folder: Path) -> bool:
    """A folder that is unreadable or has lost its source counts, so that it shows as an error and is not skipped."""
    try:
        return bool(find_sources(folder)) or any((folder / name).exists() for name in (SETTINGS_FILE, ARGUMENTS_FILE))
    except OSError:
        return True


def _content_digest(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return b"unreadable"  # if the program needs the file, its evaluation says so
