"""The variables whose values the compiler works out, and which of them each is made from."""

import itertools
import struct
from dataclasses import dataclass, field

from ciel.source import constants, contents, kinds, lexer
from ciel.source.layout import MacroUse
from ciel.source.nodes import Node, Trait
from ciel.source.text import SourceFile, Span
from ciel.source.types import REAL


@dataclass(frozen=True)
class Constant:
    name: str
    file: SourceFile = field(compare=False, repr=False)
    span: Span
    """From its name to the end of its value."""
    function: str
    made_from: tuple["Constant", ...]
    value: float | None = field(default=None, compare=False)
    """As the parser works it out, if it is one number."""


class Constants:
    """For one tree."""

    def __init__(self, is_c: bool) -> None:
        self._is_c = is_c
        self._known: dict[int, Constant | None] = {}

    def is_fixed(self, variable: Node, value: Node) -> bool:
        """Whether its first value is worked out before the program runs."""
        is_global = variable.has(Trait.GLOBAL_STORAGE)
        if self._is_c:
            return is_global
        return constants.needs_constant(variable, value, is_global) or (is_global and contents.is_constant(value))

    def of(self, variable: Node) -> Constant | None:
        """None unless it is the user's, is fixed, and has a real anywhere in its making."""
        if variable.identity not in self._known:
            self._known[variable.identity] = None
            self._known[variable.identity] = self._read(variable)
        return self._known[variable.identity]

    def _read(self, declared: Node) -> Constant | None:
        variable = declared if contents.initialiser(declared) else declared.definition
        value = contents.initialiser(variable) if variable.kind == kinds.VAR_DECL else None
        if not value or not variable.file or not self.is_fixed(variable, value):
            return None
        made_from: dict[Constant | None, None] = {}
        has_reals, pending, entered = False, [value], set()
        while pending:
            for node in pending.pop().descendants():
                has_reals = has_reals or node.sort in REAL
                named = node.referenced if node.kind in kinds.NAMES else None
                if named and named.kind == kinds.VAR_DECL and named.type.is_const:
                    made_from[self.of(named)] = None
                elif (
                    named and named.kind in kinds.FUNCTIONS and named.definition.file and named.identity not in entered
                ):
                    entered.add(named.identity)
                    pending.append(named.definition)
        others = tuple(filter(None, made_from))
        if not has_reals and not others:
            return None
        begin = variable.offset if variable.begin <= variable.offset < variable.end else variable.begin
        scope = variable.scope
        function = scope.qualified_name if scope.kind in kinds.FUNCTIONS else ""
        span = variable.file.span(begin, variable.end)
        return Constant(variable.name, variable.file.source, span, function, others, contents.number_of(value))


def written_otherwise(good: Constant, bad: Constant) -> Constant | None:
    """The one at the root of `bad`'s making that the sides' sources give other values. One parser reads both, so that
    is no doing of their compilers."""
    has_values = good.value is not None and bad.value is not None
    if has_values and repr(good.value) == repr(bad.value):
        return None
    pairs = ((one, other) for one in good.made_from for other in bad.made_from if one.name == other.name)
    is_elsewhere = (good.file.name, good.span) != (bad.file.name, bad.span)
    deeper = next(filter(None, itertools.starmap(written_otherwise, pairs)), None)
    return deeper or (bad if has_values or is_elsewhere else None)


def macro_definition(node: Node, use: MacroUse) -> Constant | None:
    """The `#define` that gives one of the user's macros its value at `node`."""
    layout, found = node.tree.layout, []
    for file in (file for file in layout.files.values() if use.name in file.text):
        found += [(file, *item) for item in file.directives if item[2][:2] == ["define", use.name]]
    expansion = layout.expansion(node.file, use) if node.file and len(found) > 1 else None
    found = [item for item in found if item[3][2:] == lexer.words(expansion.text)] if expansion else found
    if len(found) != 1:
        return None
    file, begin, end, _ = found[0]
    return Constant(use.name, file.source, file.span(begin, end), "", ())


def root_of(node: Node) -> tuple[Node | None, list[Node]]:
    """The variable that an expression such as `table[i].x` reads a part of, and the indexes on the way."""
    indexes = []
    while not (node.kind in kinds.NAMES and node.referenced.kind == kinds.VAR_DECL):
        is_indexed = node.kind == kinds.ARRAY_SUBSCRIPT_EXPR or (
            node.kind == kinds.CALL_EXPR and node.name == "operator[]"
        )
        if not (is_indexed or node.kind == kinds.MEMBER_REF_EXPR) or not node.expressions:
            return None, []
        indexes += node.expressions[-1:] if is_indexed else []
        node = node.expressions[0].core
        if node.type.is_pointer:
            return None, []
    return node.referenced, indexes


def is_inexact(literal: Node) -> bool:
    """Whether its value depends on the precision in which it is read."""
    try:
        value = float(literal.text.rstrip("fFlL").replace("'", ""))
        return bool(struct.unpack("f", struct.pack("f", value))[0] != value)
    except (ValueError, OverflowError):
        return True
