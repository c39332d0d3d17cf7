"""Where a command's messages, text and files go."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import click

from ciel import envelope
from ciel.errors import CielError
from ciel.report.printable import printable
from ciel.toolchain.unit import SUFFIXES

_SOURCE_NAME = re.compile(
    r".*\.(h|hh|hpp|hxx|cuh|inc|inl|tpp|f|f90|mk|cmake)|(gnu)?makefile|cmakelists\.txt|ciel\.toml|input\.txt"
    r"|compile_commands\.json",
    re.IGNORECASE,
)


def tell(message: str) -> None:
    if message:
        click.echo("ciel: " + printable(message, keep="\t\n"), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"warning: {warning}")


def show(text: str, document: envelope.Document, json_file: str | None, err: bool = False) -> None:
    """A result, as text and as JSON if that was asked for. The text gives way when both want standard output."""
    click.echo(text, err=err or json_file == "-", color=False if os.environ.get("NO_COLOR") else None)
    if json_file:
        with destination(json_file) as file:
            envelope.write(document, file)


def require_json_file(name: str | None) -> None:
    if name not in (None, "-"):
        require_writable(Path(name))


def require_writable(path: Path, option: str = "--json", example: str = "result.json") -> None:
    """Said before the search, whose result would otherwise be lost."""
    if path.suffix in SUFFIXES or _SOURCE_NAME.fullmatch(path.name):
        raise CielError(f"{option} {path} would overwrite a source file; give it a name such as {example}")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CielError(f"cannot write {option} {path}; name a file in a folder that exists and is writable")


@contextlib.contextmanager
def destination(name: str) -> Iterator[TextIO]:
    """Standard output for `-`. A regular file is replaced only once the new one is complete."""
    if name == "-":
        yield sys.stdout
        return
    direct = Path(name).is_symlink() or (Path(name).exists() and not Path(name).is_file())
    draft = Path(name) if direct else Path(name).with_name(f".ciel-{os.getpid()}.partial")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not direct:
            draft.replace(name)
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def require_report_folder(folder: Path | None, *others: str | Path | None) -> None:
    """Said before the work. `others` are files that the command reads or writes, which the report must not replace."""
    if folder:
        from ciel.report.folder import require_usable

        require_usable(folder, inputs=[Path(name) for name in others if name])


def write_report(folder: Path | None, document: envelope.Document) -> None:
    if folder:
        from ciel.report.folder import rendered, write

        tell(f"wrote {write(folder, rendered(document))}")
