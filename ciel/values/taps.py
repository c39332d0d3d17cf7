"""A tap is a place where the bad side's value is compared with the good side's, and can be replaced by it.

x = ddot_(&n, a, &one, b, &one);        becomes, in short,
x = ciel_take_d(7, 0, ddot_(&n, ciel_lend(7, 2, ..., a), &one, ciel_lend(7, 4, ..., b), &one));
"""

import enum
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.promote.edits import Edit, FileEdit, Replace
from ciel.result import Located
from ciel.source.text import SourceFile, Span
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.fortran import Module
from ciel.toolchain.unit import Language

NUMBER = "\0"
"""Stands in an edit for the number of its tap."""
NATIVE = Path(__file__).with_name("native")
_RUNTIME_FLAGS = ("-std=gnu11", "-fno-builtin-malloc", "-fno-strict-aliasing", "-fno-fast-math")
_KERNEL_HEADERS = ("-idirafter", "/usr/include/x86_64-linux-gnu")
"""Debian shows them to -m32 only with gcc-multilib, which cannot be installed beside a cross compiler."""
_FORTRAN_TYPES = {"r4": ("real(4)", "f"), "r8": ("real(8)", "d"), "c4": ("complex(4)", "f"), "c8": ("complex(8)", "d")}
_FORTRAN_TYPES |= {"i4": ("integer(4)", "i"), "i8": ("integer(8)", "q")}
Edits = Mapping[tuple[str, str], Sequence[FileEdit]]
"""By the name of a side and the key of a unit."""


@dataclass(frozen=True)
class Origin:
    """What is to blame if a tap's values differ while its inputs do not."""

    place: Located
    cause: Cause
    evidence: str
    is_sure: bool = True
    """False if it has inputs that are not compared, so that it may only pass a difference on."""
    arguments: tuple[str, ...] = ()
    """The text of each part after the result."""
    made_from: tuple["Origin", ...] = ()
    """For a constant, those that it is worked out from. If one of them differs too, that is to blame instead."""
    callee: str = ""
    """For a call of an outside function, its name."""
    first_index: int = 0
    """Of an array, in the program's language."""


class Role(enum.Enum):
    SOURCE = enum.auto()
    """It may be given for an answer."""
    WITNESS = enum.auto()
    """It shows a difference that was made elsewhere, and keeps the sides in step while all sources are tried."""
    SUPPORT = enum.auto()
    """It has no value. Other taps need it to work."""


@dataclass(frozen=True, eq=False)
class Tap:
    edits: Edits
    origin: Origin
    role: Role = Role.SOURCE
    headers: Sequence[Path] = ()


@dataclass(frozen=True)
class Tapped(Probe):
    """The number of a tap is its index."""

    taps: Sequence[Tap]
    chosen: Points

    def points(self) -> Points:
        return self.chosen

    def change(self, target: Target, points: Points) -> Change:
        unit = target.side.name, target.unit.key
        held = [number for number in sorted(points) if unit in self.taps[number].edits]
        # Of two wrappers of one span the later goes outside, and taps come outermost first.
        edits = [(file, _numbered(edit, n)) for n in reversed(held) for file, edit in self.taps[n].edits[unit]]
        headers = [header for number in held for header in self.taps[number].headers]
        if not held:
            return Change()
        own = _module(target.side.build.compiler).interface if target.is_fortran else NATIVE / "values.h"
        return Change(edits, [own, *headers])

    def change_fortran(self, target: Target, points: Points) -> Change:
        return self.change(target, points)

    def runtime(self, compiler: Compiler) -> Runtime:
        widths = [flag for flag in compiler.configuration.flags if flag.startswith("-mlong-double-")]
        headers = _KERNEL_HEADERS if "-m32" in compiler.abi_flags else ()
        own = compiler.support_object(NATIVE / "values.c", compiler.support_level, *_RUNTIME_FLAGS, *widths, *headers)
        wrapped = re.findall(rb"__wrap_(\w+)", own.read_bytes())
        flags = [word for name in wrapped for word in ("-Xlinker", f"--wrap={name.decode()}")]
        return Runtime([own, _module(compiler).object] if Language.FORTRAN in compiler.languages else [own], flags)


def _module(compiler: Compiler) -> Module:
    def text(has_quad: bool) -> str:
        import jinja2

        environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
        return environment.from_string((NATIVE / "values.f90.j2").read_text()).render(types=_FORTRAN_TYPES)

    return compiler.fortran_module("ciel_tapping", text)


def _numbered(edit: Edit, number: int) -> Edit:
    if isinstance(edit, Replace):
        return replace(edit, text=edit.text.replace(NUMBER, str(number)))
    before, after = (text.replace(NUMBER, str(number)) for text in (edit.before, edit.after))
    return replace(edit, before=before, after=after)


def located(file: SourceFile, span: Span, function: str, operation: str) -> Located:
    place = file.place(span, span[0])
    return Located(
        file=file.name,
        line=place.line,
        column=place.column,
        end_line=place.end_line,
        end_column=place.end_column,
        function=function,
        expression=place.expression,
        operations=(operation,),
        source=place.lines,
    )
