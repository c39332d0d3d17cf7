"""Finding the spots of a unit, and compiling a scratch copy of it with some of them edited."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.bugs import slots, spots
from ciel.bugs.syntax import Fault, Spot, Tree
from ciel.errors import CielError
from ciel.instrument.dialect import Dialects
from ciel.promote.edits import Edit, Replace
from ciel.promote.rewrite import Strength, rewrite
from ciel.sides.built import BuiltSide
from ciel.source.libclang import TranslationUnit
from ciel.source.model import ParsedUnit
from ciel.toolchain.unit import Unit

NATIVE = Path(__file__).with_name("native")


@dataclass(frozen=True)
class Scan:
    parsed: ParsedUnit | None = None
    spots: tuple[Spot, ...] = ()


def scan(side: BuiltSide, unit: Unit, dialects: Dialects, fault: Fault) -> Scan:
    """All that a sanitizer checks comes with `Fault.OVERFLOW`."""
    dialect = dialects.of(unit, side.build.compiler)
    found: list[Spot] = []
    try:
        with TranslationUnit(unit.source, dialect.flags() or (), {}) as parsed:
            tree = Tree(parsed, unit.source, side.build.root)
            for function in tree.functions():
                match fault:
                    case Fault.UNINITIALISED:
                        found += slots.slots(tree, function, dialect.is_c)
                    case Fault.ALIASING:
                        found += spots.accesses(function)
                    case Fault.ORDER:
                        found += spots.calls(function)
                    case _:
                        found += spots.operations(function, dialect.is_c)
            return Scan(tree.parsed(), tuple(dict.fromkeys(found)))
    except CielError:
        return Scan()


def compile_edited(
    side: BuiltSide, unit: Unit, parsed: ParsedUnit, numbered: Iterable[tuple[Spot, int]], flags: Sequence[str]
) -> Path:
    """Raises `BuildError`."""
    root, family = side.build.root, side.build.compiler.family
    locate = str if Path(unit.spelled).is_absolute() else lambda path: os.path.relpath(path, unit.cwd)
    spell = {name: locate(os.path.normpath(root / name)) for name in parsed.files} | {parsed.main: unit.spelled}
    edits = [(spot.file, _numbered(edit, number)) for spot, number in numbered for edit in spot.edits]
    homes = dict.fromkeys(str((root / name).parent) for name in (parsed.main, *parsed.files))
    extra = [word for home in homes for word in (family.quoted_folder_flag, home)]
    folder = side.context.runner.folder("copy")
    try:
        copy = rewrite(parsed, {}, Strength.EXACT, spell, extra=edits).write(folder)
        return side.build.compile(unit, copy, [*extra, "-include", str(NATIVE / "repairs.h"), *flags])
    finally:
        shutil.rmtree(folder)


def _numbered(edit: Edit, number: int) -> Edit:
    if isinstance(edit, Replace):
        return replace(edit, text=edit.text.replace(slots.NUMBER, str(number)))
    return replace(edit, before=edit.before.replace(slots.NUMBER, str(number)))
