"""What Ciel takes from a folder when the user names no sources."""

import logging
import shlex
from pathlib import Path

from ciel.errors import CielError
from ciel.toolchain.unit import SUFFIXES

ARGUMENTS_FILE = "input.txt"
_ARGUMENTS_LIMIT = 1 << 20
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it takes an empty file for a damaged one


def find_sources(folder: Path) -> list[Path]:
    """The source files directly in `folder`, by name. Hidden ones are editors' and archivers' litter."""
    found = (path for path in folder.iterdir() if path.suffix in SUFFIXES and not path.name.startswith((".", "#")))
    return sorted(path for path in found if path.is_file())


def read_text(path: Path, limit: int) -> str:
    """A small text file however it was saved: UTF-8 or UTF-16 with a byte-order mark, or Latin-1; any line ends."""
    from bs4.dammit import UnicodeDammit

    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise CielError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise CielError(f"{path} is larger than the limit of {limit >> 20} MiB")
    text = UnicodeDammit(data, user_encodings=["utf-8", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise CielError(f"{path} is not a text file: it holds a NUL byte")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def read_arguments(path: Path) -> list[str]:
    """A program's arguments, separated by any white space and quoted as in a shell."""
    text = read_text(path, _ARGUMENTS_LIMIT)
    if not set(text) & set("\"'\\"):
        return text.split()
    try:
        return shlex.split(text)
    except ValueError as error:
        raise CielError(f"cannot read the arguments in {path}: {str(error).lower()}") from None
