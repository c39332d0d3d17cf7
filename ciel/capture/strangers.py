"""Finds code that a build compiled with a compiler that Ciel did not take over.

Both sides would hold the same such code, and agree whatever their configurations. It is told from a vendor's binary,
or from an object that a tool changed after Ciel made it, by its source: one of the project's that Ciel never compiled.
"""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ciel.capture.command import is_fortran
from ciel.errors import CielError
from ciel.toolchain.unit import SUFFIXES

_FILE_NAME = re.compile(rb"[\0/]([\w+-]{1,200}\.[\w+]{1,3})(?=\0)")


def _is_compiled_language(name: str) -> bool:
    return Path(name).suffix in SUFFIXES or is_fortran(name)


def source_stems(name: str, data: bytes) -> set[str]:
    """The sources that a binary may come from: those that it records, or else the one that it is named after."""
    recorded = (os.fsdecode(found) for found in _FILE_NAME.findall(data))
    stems = {Path(source).stem for source in recorded if _is_compiled_language(source)}
    return stems or {Path(name).name.partition(".")[0]}


def refuse_strangers(binaries: Mapping[str, set[str]], compiled: Collection[Path], tree: Path) -> None:
    """`binaries` are those that the build made and Ciel did not, each with its `source_stems`."""
    known = {source.stem for source in compiled}
    unexplained = {name: stems for name, stems in binaries.items() if stems.isdisjoint(known)}
    if not unexplained:
        return
    sources = {Path(name).stem: name for _, _, names in os.walk(tree) for name in names if _is_compiled_language(name)}
    for name, stems in sorted(unexplained.items()):
        if found := sorted(stems & sources.keys()):
            raise CielError(
                f"the build compiled {sources[found[0]]} into {name} with a compiler that Ciel did not take over, so "
                "the configurations would not apply to it. Have the build call a compiler by its usual name (such as "
                "FC=gfortran) without clearing the environment, or use a compile_commands.json"
            )
