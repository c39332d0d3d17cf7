"""Writes a report's folder, and replaces nothing in it but an earlier report."""

import json
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TextIO

from ciel import envelope
from ciel.envelope import DamagedError, Document, typed
from ciel.errors import CielError
from ciel.result import Digits, Result
from ciel.toolchain.unit import SUFFIXES

RESULT, PAGE, MARKDOWN, SARIF = "result.json", "report.html", "report.md", "result.sarif"
RENDERED = {"culprits", "configuration", "events", "programs"}
"""The fields that tell the documents of `isolate`, `digits`, `detect` and `corpus` apart."""

Content = str | Callable[[TextIO], None]

_REPRODUCER = re.compile(r"reproducer(-\d)?\.(c|cu|hip|f90)")
_SOURCE_SUFFIXES = {*SUFFIXES, ".h", ".hpp", ".cuh"}
_SIGNED = re.compile(rb"Made by Ciel \d")
_SIGNS = {RESULT: re.compile(rb'\A\{\s*"schema": \d'), SARIF: re.compile(rb'"name": "Ciel"')}
_END_BYTES = 1000


def require_usable(folder: Path, option: str = "--report", inputs: Iterable[Path] = ()) -> list[Path]:
    """Makes nothing. Returns the files of an earlier report there. `inputs` must outlive the report."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        with tempfile.TemporaryFile(dir=nearest):
            pass
        earlier = _earlier_report(folder, option) if folder.is_dir() else []
    except OSError as error:
        raise CielError(f"cannot write {option} {folder}: {error.strerror}; name a folder that is writable") from None
    # `--json DIR/result.json` is no clash: the report writes the same there.
    names = {PAGE, MARKDOWN, SARIF, *(path.name for path in earlier)} - {RESULT}
    own = {os.path.realpath(path) for path in (folder, *(folder / name for name in names))}
    if clash := next((path for path in inputs if os.path.realpath(path) in own), None):
        raise CielError(f"{option} {folder} would replace {clash}; name another folder")
    return earlier


def _earlier_report(folder: Path, option: str) -> list[Path]:
    """A folder of sources is refused even if no name clashes, since a reproducer would add a second `main` to it."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.name in (RESULT, PAGE, MARKDOWN, SARIF) or path.suffix in _SOURCE_SUFFIXES:
            if not _is_ours(path):
                what = "a source file" if path.suffix in _SOURCE_SUFFIXES else "a file"
                raise CielError(
                    f"{option} {folder} holds {path.name}, {what} that is not from a report of Ciel's or was edited; "
                    f"name a folder of its own, such as {folder / 'ciel-report'}"
                )
            found.append(path)
    return found


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    if path.suffix in _SOURCE_SUFFIXES:
        text = path.read_bytes().decode(errors="replace") if _REPRODUCER.fullmatch(path.name) else ""
        return text == _sealed(re.split(r"(?:/\*|!) Made by Ciel;", text)[0], path.name)
    with path.open("rb") as file:
        if path.name not in _SIGNS:
            file.seek(max(0, path.stat().st_size - _END_BYTES))
        return bool(_SIGNS.get(path.name, _SIGNED).search(file.read(_END_BYTES)))


def _sealed(text: str, name: str) -> str:
    """A reproducer with a last line by which an unedited one is told from a user's source."""
    seal = f"Made by Ciel; checksum {zlib.crc32(text.encode(errors='replace')):08x}"
    return f"{text}! {seal}\n" if name.endswith(".f90") else f"{text}/* {seal} */\n"


def rendered(document: Document) -> dict[str, Content]:
    """Every file of a report, by name. Raises `DamagedError`."""
    from ciel.report import corpus_page, detect_page, isolate_page, markdown, sarif

    files: dict[str, Content] = {RESULT: lambda file: envelope.write(document, file)}
    if "events" in document or "programs" in document:
        return files | {PAGE: (detect_page if "events" in document else corpus_page).render(document)}
    result = typed(Result, document) if "culprits" in document else typed(Digits, document)
    files[SARIF] = json.dumps(sarif.log(result), indent=1) + "\n"
    if isinstance(result, Digits):
        return files | {PAGE: isolate_page.render_digits(result), MARKDOWN: markdown.render_digits(result)}
    files[PAGE], files[MARKDOWN] = isolate_page.render(result), markdown.render(result)
    for item in result.dossier.reproducers if result.dossier else ():
        if not 0 <= item.culprit < len(result.culprits) or (item.text and not _REPRODUCER.fullmatch(item.name or "")):
            raise DamagedError("dossier.reproducers has a wrong name or culprit")
        if item.name and item.text:
            files[item.name] = _sealed(item.text, item.name)
    return files


def write(folder: Path, files: Mapping[str, Content], option: str = "--report") -> Path:
    """An earlier report stays whole until the new one is on disk. Returns the page."""
    earlier = require_usable(folder, option)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".ciel-", dir=folder) as drafts:
            for name, content in files.items():
                with Path(drafts, name).open("w", encoding="utf-8", errors="replace", newline="") as file:
                    file.write(content) if isinstance(content, str) else content(file)
            for path in earlier:
                if path.name not in files:
                    path.unlink()
            for name in files:
                Path(drafts, name).replace(folder / name)
    except OSError as error:
        raise CielError(f"cannot write {option} {folder}: {error.strerror}; check the folder and its disk") from None
    return folder / PAGE
