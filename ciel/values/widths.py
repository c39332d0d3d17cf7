"""Types that differ between the sides, each with the edits that make it the same on both.

A narrow variable cannot be given a wide value, so here the bad side is given the good side's type. `long double` has
no spelling that is the same everywhere, so it becomes `double` on both sides.
"""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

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
    headers: Sequence[Path] = ()


@dataclass(frozen=True)
class Retyped(Probe):
    retypings: Sequence[Retyping]
    chosen: Points
    """Indexes into `retypings`."""

    def points(self) -> Points:
        return self.chosen

    def change(self, target: Target, points: Points) -> Change:
        unit = target.side.name, target.unit.key
        held = [self.retypings[number] for number in sorted(points) if unit in self.retypings[number].edits]
        headers = [header for item in held for header in item.headers]
        return Change([edit for item in held for edit in item.edits[unit]], headers)


@dataclass(frozen=True)
class BuiltIn:
    """What a side's compiler makes of the built-in types."""

    long_double_bits: int
    is_char_signed: bool


def built_in_types(side: BuiltSide) -> BuiltIn | None:
    compiler = side.build.compiler
    words = (*compiler.configuration.flags, *(flag for unit in side.build.units for flag in unit.flags))
    flags = dict.fromkeys(word for word in words if re.match(r"-m(long-double|abi)|-f(no-)?(un)?signed-char", word))
    command = [compiler.c_compiler, *compiler.abi_flags, *flags, "-x", "c", "-E", "-dM", os.devnull]
    macros = side.context.runner.run(command, env=compiler.configuration.env, timeout=60).stdout
    found = re.search(rb"__LDBL_MANT_DIG__ (\d+)", macros)
    return BuiltIn(int(found[1]), b"__CHAR_UNSIGNED__" not in macros) if found else None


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


def built_in_places(
    file: SourceFile, good: BuiltIn, bad: BuiltIn, is_c: bool
) -> Iterator[tuple[Origin, list[FileEdit]]]:
    """One for each line that names a type that differs, or a literal or a function of it. They are for both sides."""
    found = {}
    if good.long_double_bits != bad.long_double_bits:
        said = (
            f"`long double` has {good.long_double_bits} significant bits on the good side, and {bad.long_double_bits}"
        )
        found[f"{said} on the bad side."] = _narrowings(file)
    if good.is_char_signed != bad.is_char_signed:
        one, other = ("signed", "unsigned") if good.is_char_signed else ("unsigned", "signed")
        found[f"`char` is {one} on the good side, and {other} on the bad side."] = _plain_chars(file, one, is_c)
    for evidence, every in found.items():
        for _, group in itertools.groupby(every, lambda edit: file.line(edit.span[0])):
            edits = list(group)
            origin = Origin(located(file, edits[0].span, "", "type"), Cause.TYPE_WIDTH, evidence)
            yield origin, [(file.name, edit) for edit in edits]


def _plain_chars(file: SourceFile, sign: str, is_c: bool) -> Iterator[Replace]:
    """In C++, text must stay plain; and so must the arguments of `main`."""
    tokens = list(lexer.tokens(file.expanded))
    for index, token in enumerate(tokens):
        before, after = (
            [item[0] for item in part] for part in (tokens[index - 2 : index], tokens[index + 1 : index + 4])
        )
        is_text = after[:1] == ["*"] and (not is_c or "*" in after[1:2] or "[" in after[2:])
        if token[0] == "char" and not is_text and {"signed", "unsigned"}.isdisjoint(before):
            yield Replace((file.position(token.start()), file.position(token.end())), f"{sign} char")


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
