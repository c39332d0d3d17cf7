"""Where the language needs a value at compile time."""

import itertools
import re

from ciel.source import kinds, lexer, libclang
from ciel.source.braces import element_sorts
from ciel.source.layout import FileLayout
from ciel.source.nodes import Node
from ciel.source.types import INTEGRAL, REAL, Sort

_CONSTANT_VARIABLE = re.compile(r"\b(constexpr|constinit)\b|\(\((device|constant|managed)\)\)")
_CONSTEXPR = re.compile(r"\b(constexpr|consteval)\b")
_WIDTH = {Sort.FLOAT: 1, Sort.DOUBLE: 2, Sort.LONG_DOUBLE: 3} | dict.fromkeys(INTEGRAL, 4)


def is_constexpr(function: Node) -> bool:
    return bool(_CONSTEXPR.search(libclang.declaration(function.cursor)))


def needs_constant(variable: Node, value: Node, is_global: bool) -> bool:
    """For a C++ variable and its initialiser."""
    is_const = variable.type.is_const
    if is_const and variable.sort not in REAL and libclang.is_constant(value.cursor):
        return True
    may_be = is_global or is_const or variable.sort in (Sort.OTHER, Sort.DEPENDENT)
    return may_be and bool(_CONSTANT_VARIABLE.search(libclang.declaration(variable.cursor)))


def is_constexpr_if(file: FileLayout, statement: Node) -> bool:
    return any(token[0] == "constexpr" for token in itertools.islice(lexer.tokens(file.text, statement.begin), 2))


def narrowed_constants(braces: Node) -> set[Node]:
    """The children of an initialiser list that may only be narrowed because they are constants."""
    return {
        value if value.parent is braces else value.parent or value
        for value, place in element_sorts(braces)
        if place in REAL and _WIDTH.get(value.sort, 0) > _WIDTH[place] and libclang.is_constant(value.cursor)
    }


def narrows_in_braces(node: Node) -> bool:
    """C++ allows `float x{1.0 / 3}` only because the value is a constant."""
    holder = node.parent
    if not holder or node.sort not in REAL or not node.expressions:
        return False
    if _WIDTH.get(node.children[0].sort, 0) <= _WIDTH[node.sort] or not node.is_implicit:
        return False
    while holder.parent and holder.kind == kinds.UNEXPOSED_EXPR:
        holder = holder.parent
    file, end = holder.file, holder.end
    constructs = holder.kind == kinds.CALL_EXPR and file is not None and file.text[end - 1 : end] == "}"
    return (constructs or holder.kind == kinds.INIT_LIST_EXPR) and libclang.is_constant(node.cursor)
