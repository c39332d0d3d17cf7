"""Names the places in a preprocessed source by the files and lines that they came from.

Such a source is searched as it stands only where the build needs its second pass; see `capture/preprocessed.py`.
"""

import bisect
import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from ciel.instrument.builder import Instrumenter
from ciel.source import lexer

T = TypeVar("T")


class _Origins:
    """The markers' names start in `folder`."""

    def __init__(self, text: str, folder: str) -> None:
        markers = ((row, lexer.LINE_MARKER.match(line)) for row, line in enumerate(lexer.NEWLINE.split(text), 1))
        self._starts = [(row + 1, int(found[1]), found[2]) for row, found in markers if found]
        self._folder = folder

    def of(self, line: int) -> tuple[str, int]:
        start, first, name = self._starts[bisect.bisect_left(self._starts, (line + 1,)) - 1]
        return os.path.normpath(Path(self._folder, os.fsdecode(name.encode("latin-1")))), first + line - start


def with_origins(result: T, instrument: Instrumenter) -> T:
    """For a finished result. Its columns and source lines stay those of the preprocessed text."""
    origins = {
        name: _Origins(file.text, os.path.relpath(unit.cwd, side.build.root))
        for side, readings in instrument.readings.items()
        for unit, reading in readings.items()
        for name, file in reading.parsed.files.items()
        if lexer.LINE_MARKER.match(file.text)
    }
    moved: T = _moved(result, origins) if origins else result
    return moved


def _moved(value: Any, origins: Mapping[str, _Origins]) -> Any:
    if isinstance(value, tuple):
        return tuple(_moved(item, origins) for item in value)
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    fields = {field.name: _moved(getattr(value, field.name), origins) for field in dataclasses.fields(value)}
    if fields.get("file") in origins and fields.get("line"):
        own = origins[fields["file"]]
        fields["file"], fields["line"] = own.of(fields["line"])
        if fields.get("end_line"):
            fields["end_line"] = max(own.of(fields["end_line"])[1], fields["line"])
    return dataclasses.replace(value, **fields)
