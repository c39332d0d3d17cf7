"""Types that differ between the sides, each with the edits that make it the same on both.

A narrow variable cannot be given a wide value, so here the bad side is given the good side's type. `long double` has
no spelling that is the same everywhere, so it becomes `double` on both sides.
"""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ciel.instrument.probe import Change, Points, Probe, Target
from ciel.promote.edits import FileEdit, Replace
from ciel.sides.built import BuiltSide
from ciel.source import lexer, library
from ciel.source.text import SourceFile, Span
from ciel.toolchain.arithmetic import Cause
from ciel.values.declared import Declared, Spelled
from ciel.values.taps import Edits, Origin, located

_BITS = {"float": 24, "double": 53}
_WIDE_LITERAL = re.compile(r"((\d*\.\d*|\d+(?=[eE]))([eE][-+]?\d+)?|0[xX].*[pP].*)[lL]")


@dataclass(frozen=True, eq=False)
class Retyping:
    edits: Edits
    origin: Origin


@dataclass(frozen=True)
class Retyped(Probe):
    retypings: Sequence[Retyping]
    chosen: Points
    """Indexes into `retypings`."""

    def points(self) -> Points:
        return self.chosen

    def change(self, target: Target, points: Points) -> Change:
        unit = target.side.name, target.unit.key
        return Change([edit for number in sorted(points) for edit in self.retypings[number].edits.get(unit, ())])


def long_double_bits(side: BuiltSide) -> int | None:
    """How many significant bits the side's compiler gives it."""
    compiler = side.build.compiler
    words = (*compiler.configuration.flags, *(flag for unit in side.build.units for flag in unit.flags))
    flags = dict.fromkeys(word for word in words if re.match(r"-m(long-double|abi)", word))
    command = [compiler.c_compiler, *compiler.abi_flags, *flags, "-x", "c", "-E", "-dM", os.devnull]
    said = side.context.runner.run(command, env=compiler.configuration.env, timeout=60)
    found = re.search(rb"__LDBL_MANT_DIG__ (\d+)", said.stdout)
    return int(found[1]) if found else None


def other_types(good: Declared, bad: Declared, files: Mapping[str, SourceFile]) -> Iterator[tuple[Origin, FileEdit]]:
    """The edits are for the bad side, whose `files` these are."""
    differing = {name for name, own in bad.typedefs.items() if good.typedefs.get(name, own).type != own.type}
    pairs = [(good.typedefs[name], own) for name, own in bad.typedefs.items() if name in differing]
    pairs = [(theirs, own) for theirs, own in pairs if differing.isdisjoint(own.through)]
    pairs += [(good.uses[key], own) for key, own in bad.uses.items() if good.uses.get(key, own).type != own.type]
    for theirs, own in pairs:
        file, span, function = _definition(own, files) or (own.file, own.span, own.function)
        if own.type.startswith("std::"):
            cause, said = Cause.LIBRARY, f"is another generator on each side: `{theirs.type}`, and `{own.type}`"
        else:
            cause, said = (
                Cause.TYPE_WIDTH,
                f"is {_sized(theirs.type)} on the good side, and {_sized(own.type)} on the bad",
            )
        origin = Origin(located(file, span, function, "type"), cause, f"`{own.name}` {said}.")
        yield origin, (file.name, Replace(span, theirs.type))


def _sized(name: str) -> str:
    return f"{name} ({_BITS[name]} significant bits)" if name in _BITS else name


def _definition(use: Spelled, files: Mapping[str, SourceFile]) -> tuple[SourceFile, Span, str] | None:
    """The type in the `#define` of a macro, if the user's files have one."""
    for file in (file for file in files.values() if use.name in file.text):
        for begin, end, words in lexer.directives(file.expanded):
            if words == ["define", use.name, *use.type.split()]:
                first = list(lexer.tokens(file.expanded, begin, end))[3]
                return file, (file.position(first.start()), file.position(end)), ""
    return None


def long_doubles(file: SourceFile, bits: tuple[int, int]) -> Iterator[tuple[Origin, list[FileEdit]]]:
    """One for each line that names the type, or a literal or function of it."""
    said = f"`long double` has {bits[0]} significant bits on the good side, and {bits[1]} on the bad side."
    for _, group in itertools.groupby(_narrowings(file), lambda edit: file.line(edit.span[0])):
        edits = list(group)
        place = located(file, edits[0].span, "", "type")
        yield Origin(place, Cause.TYPE_WIDTH, said), [(file.name, edit) for edit in edits]


def _narrowings(file: SourceFile) -> Iterator[Replace]:
    for token, following in itertools.pairwise(lexer.tokens(file.expanded)):
        word, begin = token[0], file.position(token.start())
        if {word, following[0]} == {"long", "double"}:
            yield Replace((begin, file.position(following.end())), "double")
        elif _WIDE_LITERAL.fullmatch(word) or (following[0] == "(" and _is_wide_function(word)):
            yield Replace((begin, file.position(token.end())), word[:-1])
        elif word == "strtold":
            yield Replace((begin, file.position(token.end())), "strtod")


def _is_wide_function(name: str) -> bool:
    operation = library.operation_of(name)
    return name.endswith("l") and operation is not None and library.operation_of(name[:-1]) == operation
