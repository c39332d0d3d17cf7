"""Expressions whose meaning C and C++ may leave open, each with the least edit that fixes one."""

import re
from collections.abc import Iterator

from ciel.bugs import syntax
from ciel.bugs.syntax import Fault, Node, Spot, ask, span, type_name, type_of
from ciel.promote.edits import Edit, Replace, Wrap
from ciel.source import kinds, lexer
from ciel.source.libclang import clang

_WIDE = "(unsigned long long)"
# Values of CXUnaryOperatorKind.
_POST_INCREMENT, _POST_DECREMENT, _PRE_INCREMENT, _PRE_DECREMENT, _DEREFERENCE, _MINUS = 1, 2, 3, 4, 6, 8
_STEPS = {
    _POST_INCREMENT: " += 1ULL) - 1ULL",
    _POST_DECREMENT: " -= 1ULL) + 1ULL",
    _PRE_INCREMENT: " += 1ULL)",
    _PRE_DECREMENT: " -= 1ULL)",
}
# The integer types, by CXTypeKind: whether each is signed, and its bits.
_INTEGERS = {4: (0, 8), 5: (0, 8), 8: (0, 16), 9: (0, 32), 10: (0, 64), 11: (0, 64)}
_INTEGERS |= {13: (1, 8), 14: (1, 8), 16: (1, 16), 17: (1, 32), 18: (1, 64), 19: (1, 64)}
_ALIASED = re.compile(r"(unsigned )?(short|int|long|long long)|float|double|long double")
_REINTERPRET_CAST_EXPR = 126
PUNNED = 20.0
"""The weight of an access that goes straight through a cast between pointers to different types."""


def operations(function: Node, is_c: bool) -> Iterator[Spot]:
    """Those that a sanitizer checks."""
    body = function.children[-1]
    if not is_c and body.text.endswith("}") and ask("getCursorResultType", function.cursor).kind != syntax.VOID:
        end = body.extent[1] - 1
        subject = f"`{function.name}`"
        yield function.spot(Fault.RETURN, end, subject, Replace(span(end, end), " return {}; "), weight=0)
    for node in function.descendants():
        if node.kind in (kinds.BINARY_OPERATOR, kinds.COMPOUND_ASSIGNMENT_OPERATOR):
            yield from _binary(node)
        elif node.kind == kinds.UNARY_OPERATOR:
            yield from _unary(node)
        elif node.kind == kinds.UNEXPOSED_EXPR or node.kind in kinds.CASTS:
            yield from _conversion(node)
        elif node.kind == kinds.ARRAY_SUBSCRIPT_EXPR and node.is_written:
            array, index = node.children
            size = ask("getArraySize", type_of(array.core.cursor))
            if size > 1 and node.text.endswith("]") and array.extent[1] <= index.extent[0] < index.extent[1]:
                edit = Wrap(span(*index.extent), f"{_WIDE}(", f") % {size}")
                yield node.spot(Fault.INDEX, node.extent[0], node.quoted(), edit, weight=0)


def _own_type(node: Node) -> tuple[str, float] | None:
    """A cast to its type, and the weight of a spot there. A template's types may not be integers at all."""
    kind = type_of(node.cursor)
    if kind.kind not in (*syntax.SIGNED, *syntax.DEPENDENT) or not node.is_written:
        return None
    if kind.kind in syntax.SIGNED:
        return f"({type_name(kind)})", 1.0
    return f"(__typeof__(+({lexer.one_line(node.text)})))", 0.0


def _binary(node: Node) -> Iterator[Spot]:
    left, right = node.children
    text = node.file.source.text
    between = list(lexer.tokens(text, left.extent[1], right.extent[0]))
    if len(between) != 1 or not node.is_written:
        return
    operator, offset, second = between[0][0], between[0].start(), span(right.extent[0], node.extent[1])
    if operator in ("+", "-", "*", "+=", "-=", "*=") and (own := _own_type(node)):
        is_integer = all(type_of(side.cursor).kind in (*range(3, 20), *syntax.DEPENDENT) for side in (left, right))
        edits = [Wrap(second, f"{_WIDE}(", ")")]
        edits += [Wrap(span(*node.extent), f"({own[0]}(", "))")] if len(operator) == 1 else []
        if is_integer:
            yield node.spot(Fault.OVERFLOW, offset, node.quoted(), *edits, weight=own[1])
    elif operator in ("<<", ">>", "<<=", ">>=") and type_of(node.cursor).kind in (*range(3, 21), *syntax.DEPENDENT):
        edit = Wrap(second, "((", f") & (8 * sizeof(+({lexer.one_line(left.text)})) - 1))")
        yield node.spot(Fault.SHIFT, offset, node.quoted(), edit, weight=0)
    elif operator in ("/", "%", "/=", "%=") and type_of(right.cursor).kind in range(3, 21):
        yield node.spot(Fault.DIVISION, offset, node.quoted(), Wrap(second, "((", ") ?: 1)"), weight=0)


def _conversion(node: Node) -> Iterator[Spot]:
    """Of a real number to an integer. The repair saturates, as a GPU does."""
    target = type_of(node.cursor)
    if target.kind not in _INTEGERS or not node.children:
        return
    operand, (signed, bits) = node.children[-1], _INTEGERS[target.kind]
    is_conversion = node.kind in kinds.CASTS or node.extent == operand.extent
    if is_conversion and type_of(operand.cursor).kind in syntax.REAL and operand.is_written:
        least, most = -signed << (bits - 1), (1 << (bits - signed)) - 1
        edit = Wrap(span(*operand.extent), " CIEL_SATURATED((", f"), {least}.0L, {most}.0L)")
        subject = f"converting {operand.quoted()} to {type_name(target)}"
        yield node.spot(Fault.CONVERSION, operand.extent[0], subject, edit, weight=0)


def _unary(node: Node) -> Iterator[Spot]:
    operator = clang.getCursorUnaryOperatorKind(node.cursor)
    if operator not in (*_STEPS, _MINUS) or not (own := _own_type(node)):
        return
    (begin, end), edits = node.extent, list[Edit]()
    if operator == _MINUS and node.text.startswith("-"):
        edits = [Replace(span(begin, begin + 1), "0ULL - "), Wrap(span(begin, end), f"({own[0]}(", "))")]
    elif operator != _MINUS:
        sign = end - 2 if operator in (_POST_INCREMENT, _POST_DECREMENT) else begin
        if node.file.source.text[sign : sign + 2] in ("++", "--"):
            edits = [Replace(span(sign, sign + 2), ""), Wrap(span(begin, end), f"({own[0]}((", f"{_STEPS[operator]}))")]
    if edits:
        yield node.spot(Fault.OVERFLOW, begin, node.quoted(), *edits, weight=own[1])


def accesses(function: Node) -> Iterator[Spot]:
    """Reads and writes of numbers through a pointer, each made to alias anything."""
    nodes = list(function.descendants())
    puns = {node: pun for node in nodes if (pun := _pun(node))}
    for node in nodes:
        if not _is_indirect(node) or not _ALIASED.fullmatch(name := type_name(type_of(node.cursor))):
            continue
        if not node.is_written or ask("Cursor_isBitField", clang.getCursorReferenced(node.cursor)):
            continue
        own = [puns[inner] for inner in node.descendants() if inner in puns]
        near = [pun for pun in puns.values() if pun[1] == name]
        subject = f"{node.quoted()} accesses memory as {name}"
        if own or near:
            subject = f"{node.quoted()} accesses a `{(own or near)[0][0]}` as `{(own or near)[0][1]}`"
        edit = Wrap(span(*node.extent), f"(*(ciel_any_{name.replace(' ', '_')} *)&(", "))")
        yield node.spot(Fault.ALIASING, node.extent[0], subject, edit, weight=PUNNED if own else 5.0 if near else 1.0)


def _is_indirect(node: Node) -> bool:
    if node.kind == kinds.MEMBER_REF_EXPR:
        inner = [child.core for child in node.children[:1]]
        return all(type_of(child.cursor).kind == syntax.POINTER or _is_indirect(child) for child in inner)
    if node.kind == kinds.ARRAY_SUBSCRIPT_EXPR:
        return type_of(node.children[0].core.cursor).kind in (syntax.POINTER, *syntax.ARRAYS)
    if node.kind == _REINTERPRET_CAST_EXPR:
        return type_of(node.cursor).kind != syntax.POINTER and "&" in node.text.partition(">")[0]
    return bool(node.kind == kinds.UNARY_OPERATOR and clang.getCursorUnaryOperatorKind(node.cursor) == _DEREFERENCE)


def _pun(node: Node) -> tuple[str, str] | None:
    """What a pointer pointed to before this cast, and after it."""
    if node.kind not in (kinds.CSTYLE_CAST_EXPR, _REINTERPRET_CAST_EXPR) or not node.children:
        return None
    pointers = type_of(node.children[-1].cursor), type_of(node.cursor)
    if any(pointer.kind != syntax.POINTER for pointer in pointers):
        return None
    before, after = (type_name(ask("getPointeeType", pointer)) for pointer in pointers)
    is_pun = before != after and not re.search(r"\b(void|char|byte)$", before)
    return (before, after) if is_pun else None


def calls(function: Node) -> Iterator[Spot]:
    """Calls with several numbers for arguments, one of which may have an effect, each made to go from left to right."""
    for node in function.descendants():
        if node.kind != kinds.CALL_EXPR or not re.match(rf"[\w:.>-]*\b{re.escape(node.name)}\s*\(", node.text):
            continue
        begin, end = node.extent
        opening = begin + node.text.index("(")
        moved = [
            child
            for child in node.children
            if child.extent[0] > opening and child.core.kind not in kinds.LITERALS and child.is_written
            if type_of(child.cursor).kind in syntax.ARITHMETIC
        ]
        if len(moved) < 2 or not node.is_written or not any(map(_may_have_effects, moved)):
            continue
        starts, ends = [*(child.extent[0] for child in moved), end], [begin, *(child.extent[1] for child in moved)]
        gaps = list(zip(ends, starts, strict=True))
        texts = [lexer.one_line(node.file.source.text[slice(*gap)]) for gap in gaps]
        call = "".join(f"{text} ciel_{begin}_{n} " for n, text in enumerate(texts[:-1])) + texts[-1]
        news = [f"{'); ' if n else '({ '}CIEL_HOLD ciel_{begin}_{n} = (" for n in range(len(moved))]
        edits = (Replace(span(*gap), new) for gap, new in zip(gaps, [*news, f"); {call}; }})"], strict=True))
        yield node.spot(Fault.ORDER, begin, node.quoted(), *edits)


def _may_have_effects(argument: Node) -> bool:
    if re.search(r"\+\+|--|(?<![=!<>])=(?!=)", argument.text):
        return True
    return any(node.kind == kinds.CALL_EXPR for node in argument.descendants())
