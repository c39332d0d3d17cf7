"""Where a command's messages, text and files go."""

import codecs
import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import click

from ciel import envelope
from ciel.errors import CielError
from ciel.report.printable import printable
from ciel.toolchain.unit import SUFFIXES

_SOURCE_NAME = re.compile(
    r".*\.(h|hh|hpp|hxx|cuh|inc|inl|tpp|f|for|ftn|f77|f90|f95|f03|f08|mk|cmake)|(gnu)?makefile|cmakelists\.txt|ciel\.toml|input\.txt"
    r"|compile_commands\.json",
    re.IGNORECASE,
)
_STARTS = {
    ".json": (rb'\s*\{\s*"schema": ?\d', rb"\s*[\[{]"),
    ".csv": (rb'"?name"?,"?input"?,"?good', rb".*[,;\t]|.*\n."),
    ".html": (rb"<!DOCTYPE html>(?s:.*)default-src 'none'; style-src 'unsafe-inline'", rb"\s*<"),
    ".patch": (rb"--- ", rb"(?s:.*)\n--- "),
}
"""For each kind of file, how Ciel's start, and how other people's do."""
_START_BYTES = 1000
_CLAIMED = "ciel.claimed"


def tell(message: str) -> None:
    if message:
        click.echo("ciel: " + printable(message, keep="\t\n"), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"warning: {warning}")


def show(text: str, document: envelope.Document, json_file: str | None, err: bool = False) -> None:
    """A result, as text and as JSON if that was asked for. The text gives way when both want standard output."""
    try:
        click.echo(text, err=err or json_file == "-", color=False if os.environ.get("NO_COLOR") else None)
    finally:  # a reader such as `head` may have left
        if json_file:
            with destination(json_file) as file:
                envelope.write(document, file)


def require_json_file(name: str | None) -> None:
    if name not in (None, "-"):
        require_writable(Path(name))


def require_writable(path: Path, option: str = "--json", example: str = "result.json") -> None:
    """Said before the search, whose result would otherwise be lost. Only a file of the same kind is replaced."""
    if _is_stream(path):
        return
    real = Path(os.path.realpath(path))
    if any(each.suffix in SUFFIXES or _SOURCE_NAME.fullmatch(each.name) for each in (path, real)):
        raise CielError(f"{option} {path} would overwrite a source file; give it a name such as {example}")
    if real.is_dir() or not all(os.access(each, os.W_OK) for each in (real.parent, real) if each.exists()):
        raise CielError(f"cannot write {option} {path}; name a file that is writable, in a folder that is")
    if not real.parent.is_dir():
        raise CielError(f"cannot write {option} {path}; {path.parent} is not a folder")
    if real.is_file() and not _is_replaceable(real, Path(example).suffix):
        raise CielError(f"{option} {path} would overwrite a file that Ciel did not write; remove it or name another")
    earlier = click.get_current_context().meta.setdefault(_CLAIMED, {}).setdefault(real, option)
    if earlier != option:
        raise CielError(f"{path} is named twice, and would be overwritten; give {earlier} and {option} a file each")


def _is_stream(path: Path) -> bool:
    """`/dev/stdout` counts even when it leads to a file, which the shell has opened already."""
    is_descriptor = path.absolute().parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    return path.exists() and not path.is_dir() and (is_descriptor or not path.is_file())


def _is_replaceable(path: Path, kind: str) -> bool:
    """Whether it starts as Ciel's files of this kind do. Failing that its suffix will do, unless it holds data of that
    kind, such as a program's own JSON parameters."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)
    ours, other = _STARTS[kind]
    return not start or bool(re.match(ours, start)) or (path.suffix == kind and not re.match(other, start))


@contextlib.contextmanager
def destination(name: str) -> Iterator[TextIO]:
    """Standard output for `-`. A regular file is replaced only once the new one is complete."""
    if name == "-":
        yield sys.stdout
        return
    is_stream, real = _is_stream(Path(name)), Path(os.path.realpath(name))
    draft = real.with_name(f".ciel-{os.getpid()}.partial")
    try:
        target = Path(name) if is_stream else draft
        with target.open("a" if is_stream else "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            yield file
        if not is_stream:
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise CielError(f"cannot write {name}: {error.strerror}") from None
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A place to write files, which appear in `folder` once all of them are complete."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ciel-", dir=folder) as drafts:
        yield Path(drafts)
        for path in list(Path(drafts).iterdir()):
            path.rename(folder / path.name)


def require_report_folder(folder: Path | None, *others: str | Path | None) -> None:
    """Said before the work. `others` are files that the command reads or writes, which the report must not replace."""
    if folder:
        from ciel.report.folder import require_usable

        require_usable(folder, inputs=[Path(name) for name in others if name])


def write_report(folder: Path | None, document: envelope.Document) -> None:
    if folder:
        from ciel.report.folder import rendered, write

        tell(f"wrote {write(folder, rendered(document))}")
