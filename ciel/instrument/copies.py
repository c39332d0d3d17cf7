"""Edited copies of a unit's files. They stand in one scratch folder and include each other there, while `#line`
keeps `__FILE__`, `__LINE__` and the line tables as they were."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ciel.promote.edits import Edit, FileEdit, Replace, apply
from ciel.source import lexer
from ciel.source.model import ParsedUnit


@dataclass(frozen=True)
class Copies:
    """The text of each file in Latin-1, by its name in the folder."""

    main: str
    files: Mapping[str, str]
    is_preprocessed: bool = False

    def write(self, folder: Path) -> Path:
        """Returns the file to compile."""
        for name, text in self.files.items():
            (folder / name).write_bytes(text.encode("latin-1"))
        return folder / self.main


def copy_unit(
    unit: ParsedUnit, edits: Iterable[FileEdit], spell: Mapping[str, str], prefix: str = "", keep_lines: bool = True
) -> Copies:
    """`spell` gives what `__FILE__` is to be in each file, and the copies' names start with `prefix`.

    The main file includes the copies of the headers that `-include` names, so those flags must be dropped.
    """
    suffixes = dict.fromkeys(unit.files, ".h") | {unit.main: Path(unit.main).suffix}  # which tells the language
    names = {name: f"ciel-{prefix}{number}{suffixes[name]}" for number, name in enumerate(sorted(unit.files))}
    by_file: dict[str, list[Edit]] = {name: [] for name in unit.files}
    for name, edit in edits:
        by_file[name].append(edit)
    files = {}
    for name, file in unit.files.items():
        includes = [Replace(item.span, f'#include "{names[item.target]}"') for item in unit.includes.get(name, ())]
        text = apply(file, [*by_file[name], *includes], keep_lines)
        text = text.removeprefix(lexer.BOM).replace("\r\n", "\n").replace("\r", "\n")
        forced = "".join(f'#include "{names[other]}"\n' for other in unit.forced if name == unit.main)
        # The comment also keeps `#pragma once`, which compares contents, from taking two copies for one file.
        files[names[name]] = f"/* {names[name]} */\n{forced}#line 1 {_quoted(spell[name])}\n{text}\n"
    return Copies(names[unit.main], files)


def _quoted(name: str) -> str:
    safe = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in os.fsencode(name)
    )
    return f'"{"".join(safe)}"'
