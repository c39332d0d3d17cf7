"""Expressions whose meaning C and C++ may leave open, each with the least edit that settles it."""

import re
from collections.abc import Iterator

from ciel.bugs.suspects import Fault, Suspect, quoted, span, suspect
from ciel.promote.edits import Replace, Wrap
from ciel.source import kinds, lexer
from ciel.source.nodes import Node, Trait
from ciel.source.placing import has_own_text
from ciel.source.types import REAL

_WIDE = "(unsigned long long)"
_ALIASED = re.compile(r"(unsigned )?(short|int|long|long long)|float|double|long double")
PUNNED = 20.0
"""The weight of an access that goes straight through a cast between pointers to different types."""


def operations(function: Node, is_c: bool) -> Iterator[Suspect]:
    """Those that a sanitizer checks."""
    body = function.children[-1]
    if not is_c and body.text.endswith("}") and not function.result_type.is_void:
        end = body.end - 1
        edit = Replace(span(body, end), " return {}; ")
        yield suspect(function, Fault.RETURN, end, f"`{function.name}`", edit, weight=0)
    for node in function.descendants():
        if node.kind in (kinds.BINARY_OPERATOR, kinds.COMPOUND_ASSIGNMENT_OPERATOR):
            yield from _binary(node)
        elif node.kind == kinds.UNARY_OPERATOR:
            yield from _unary(node)
        elif node.is_implicit or node.kind in kinds.CASTS:
            yield from _conversion(node)
        elif node.kind == kinds.ARRAY_SUBSCRIPT_EXPR and has_own_text(node):
            array, index = node.children
            size = array.core.type.length
            if size > 1 and node.text.endswith("]") and array.end <= index.begin < index.end:
                edit_index = Wrap(span(index), f"{_WIDE}(", f") % {size}")
                yield suspect(node, Fault.INDEX, node.begin, quoted(node), edit_index, weight=0)


def _own_type(node: Node) -> tuple[str, float] | None:
    """A cast to its type, if that can overflow, and the weight of a suspect there. A template's types may not be
    integers at all."""
    if node.type.is_signed and node.type.bits >= 32:
        return f"({node.type.name})", 1.0
    return (f"(__typeof__(+({lexer.one_line(node.text)})))", 0.0) if node.type.is_dependent else None


def _may_be_integer(node: Node) -> bool:
    return node.type.is_integer or node.type.is_dependent


def _binary(node: Node) -> Iterator[Suspect]:
    left, right = node.children
    between = list(lexer.tokens(node.file.text, left.end, right.begin)) if node.file else []
    if len(between) != 1 or not has_own_text(node):
        return
    operator, offset, second = between[0][0], between[0].start(), span(node, right.begin, node.end)
    if operator in ("+", "-", "*", "+=", "-=", "*=") and (own := _own_type(node)):
        edits = [Wrap(second, f"{_WIDE}(", ")")]
        edits += [Wrap(span(node), f"({own[0]}(", "))")] if len(operator) == 1 else []
        if _may_be_integer(left) and _may_be_integer(right):
            yield suspect(node, Fault.OVERFLOW, offset, quoted(node), *edits, weight=own[1])
    elif operator in ("<<", ">>", "<<=", ">>=") and _may_be_integer(node):
        edit = Wrap(second, "((", f") & (8 * sizeof(+({lexer.one_line(left.text)})) - 1))")
        yield suspect(node, Fault.SHIFT, offset, quoted(node), edit, weight=0)
    elif operator in ("/", "%", "/=", "%=") and right.type.is_integer:
        yield suspect(node, Fault.DIVISION, offset, quoted(node), Wrap(second, "((", ") ?: 1)"), weight=0)


def _conversion(node: Node) -> Iterator[Suspect]:
    """Of a real number to an integer. The repair saturates, as a GPU does."""
    operand = node.children[-1] if node.children else node
    if operand.sort in REAL and node.type.bits and has_own_text(operand):
        target = node.type
        most = (1 << (target.bits - target.is_signed)) - 1
        edit = Wrap(span(operand), " CIEL_SATURATED((", f"), {-most - 1 if target.is_signed else 0}.0L, {most}.0L)")
        subject = f"converting {quoted(operand)} to {target.name}"
        yield suspect(operand, Fault.CONVERSION, operand.begin, subject, edit, weight=0)


def _unary(node: Node) -> Iterator[Suspect]:
    symbol = node.operation[0]
    if symbol not in ("-", "++", "--") or not has_own_text(node) or not (own := _own_type(node)):
        return
    is_postfix = node.children[0].begin == node.begin
    if not (node.text.endswith(symbol) if is_postfix else node.text.startswith(symbol)):
        return
    sign = node.end - len(symbol) if is_postfix else node.begin
    undo = f" {'-' if symbol == '++' else '+'} 1ULL" if is_postfix else ""
    before, after = ("0ULL - ", ")") if symbol == "-" else ("", f" {symbol[0]}= 1ULL){undo}")
    edits = Replace(span(node, sign, sign + len(symbol)), before), Wrap(span(node), f"({own[0]}((", f"{after}))")
    yield suspect(node, Fault.OVERFLOW, node.begin, quoted(node), *edits, weight=own[1])


def accesses(function: Node, is_c: bool) -> Iterator[Suspect]:
    """Reads and writes of numbers through a pointer, each made to alias anything."""
    nodes = list(function.descendants())
    puns = {node: pun for node in nodes if (pun := _pun(node))}
    for node in filter(_is_indirect, nodes):
        name = node.type.name
        if not _ALIASED.fullmatch(name) or not has_own_text(node) or node.referenced.has(Trait.BIT_FIELD):
            continue
        own = [puns[inner] for inner in node.descendants() if inner in puns]
        near = [pun for pun in puns.values() if pun[1] == name]
        subject = f"{quoted(node)} accesses memory as {name}"
        if own or near:
            subject = f"{quoted(node)} accesses a `{(own or near)[0][0]}` as `{(own or near)[0][1]}`"
        edit = Wrap(span(node), f"(*(ciel_any_{name.replace(' ', '_')} *)&(", "))")
        yield suspect(node, Fault.ALIASING, node.begin, subject, edit, weight=PUNNED if own else 5.0 if near else 1.0)


def _is_indirect(node: Node) -> bool:
    if node.kind == kinds.MEMBER_REF_EXPR:
        return all(child.core.type.is_pointer or _is_indirect(child.core) for child in node.children[:1])
    if node.kind == kinds.ARRAY_SUBSCRIPT_EXPR:
        base = node.children[0].core.type
        return base.is_pointer or base.is_array
    if node.kind == kinds.CXX_REINTERPRET_CAST_EXPR:
        return not node.type.is_pointer and "&" in node.text.partition(">")[0]
    return node.kind == kinds.UNARY_OPERATOR and node.operation[0] == "*"


def _pun(node: Node) -> tuple[str, str] | None:
    """What a pointer pointed to before this cast, and after it."""
    if node.kind not in (kinds.CSTYLE_CAST_EXPR, kinds.CXX_REINTERPRET_CAST_EXPR) or not node.children:
        return None
    pointers = node.children[-1].type, node.type
    before, after = (pointer.pointee.name for pointer in pointers)
    is_pun = all(pointer.is_pointer for pointer in pointers) and before != after
    return (before, after) if is_pun and not re.search(r"\b(void|char|byte)$", before) else None
