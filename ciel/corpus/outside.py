"""What a result depends on outside its program's folder, so that a change there is not answered from the store."""

import functools
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

from ciel.toolchain.unit import SUFFIXES

HEADER_SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl"})
_CODE_SUFFIXES = {*HEADER_SUFFIXES, *SUFFIXES, ".a", ".so", ".o"}
_PATH = re.compile(r"""(?:^|[\s"'<=,:]|-[IL])((?:\.\./|/)[\w.+@/-]+)""")
_QUOTED_PATH = re.compile(r"""(["'])((?:\.\./|/)[^\n\0]{1,255}?)\1""")
_TEXT_LIMIT = 1 << 20


def machine() -> str:
    """The C library and the processor, which choose the math routines and what `-march=native` means."""
    described = Path("/proc/cpuinfo").read_text(errors="replace").partition("\n\n")[0]
    lasting = re.findall(r"(?m)^(?:model name|flags|Features|CPU part|cpu)\s*:.*", described)
    return repr((platform.libc_ver(), lasting))


def fingerprint(texts: Iterable[str], folder: Path) -> list[str]:
    """A line for each file outside `folder` that `texts` name by a path, and for the code in each folder so named."""
    found = []
    for name in sorted({name for text in texts for name in _paths(text)}):
        path = Path(os.path.realpath(folder / name))
        if not any(path.is_relative_to(other) for other in (folder.resolve(), Path("/proc"), Path("/sys"))):
            found += [f"{name}: {line}" for line in _described(path)]
    return found


def _paths(text: str) -> list[str]:
    return [*_PATH.findall(text), *(name for _, name in _QUOTED_PATH.findall(text))]


def start_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(_TEXT_LIMIT))
    except OSError:
        return ""


@functools.lru_cache(maxsize=256)
def _described(path: Path) -> list[str]:
    """By size and time, since a folder of libraries is too large to read for every run."""
    try:
        files = [file for file in sorted(path.iterdir()) if file.suffix in _CODE_SUFFIXES] if path.is_dir() else [path]
        return [f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files if file.is_file()]
    except OSError:
        return []
