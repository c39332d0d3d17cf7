"""Expressions whose operands the two sides may evaluate in different orders.

The repair evaluates the operands that have effects first, from left to right, and then the expression itself:

    -draw() + draw()    becomes    ({ auto a = draw(); auto b = draw(); -a + b; })
"""

import itertools
from collections.abc import Iterator

from ciel.bugs.suspects import Fault, Suspect, quoted, span, suspect
from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.source import kinds, lexer
from ciel.source.nodes import Node
from ciel.source.order import Order
from ciel.source.placing import has_own_text
from ciel.source.types import Sort

REVERSED = "-DCIEL_RIGHT_TO_LEFT"
"""Makes the repairs go the other way."""


def open_orders(function: Node, is_c: bool) -> Iterator[Suspect]:
    order, taken = Order(is_c), set[Node]()
    for whole in function.descendants():
        if kinds.is_expression(whole.kind) and whole.parent and not kinds.is_expression(whole.parent.kind):
            for node, parts in order.conflicts(whole).items():
                if taken.isdisjoint(parts) and (found := _in_order(node, parts)):
                    taken.update(parts)
                    yield found


def _frame(node: Node) -> tuple[int, int, str] | None:
    """The stretch of text to rewrite, and a format of what replaces it, from `holds` and `text`."""
    holder, _ = node.user
    if node.kind == kinds.INIT_LIST_EXPR:  # the operands are evaluated ahead of the declaration
        statement = holder.parent if holder and holder.kind == kinds.VAR_DECL else None
        if statement and statement.parent and statement.parent.kind == kinds.COMPOUND_STMT:
            return (statement.begin, node.end, "{holds} {text}") if statement.children[0] is holder else None
        return None
    callee = node.referenced if node.kind == kinds.CALL_EXPR else node
    if callee.kind == kinds.CONSTRUCTOR:  # it may stand in a declaration, a `new` or a list of members
        if not node.text.endswith(")"):
            return None
        name = node.type.name.replace("(anonymous namespace)::", "")
        return node.begin + node.text.index("(") + 1, node.end - 1, f"({{{{ {{holds}} {name}({{text}}); }}}})"
    gives_place = callee.kind in kinds.FUNCTIONS and callee.result_type.is_reference and not node.type.is_const
    if gives_place or node.kind == kinds.ARRAY_SUBSCRIPT_EXPR:
        return node.begin, node.end, "(*({{ {holds} &({text}); }}))"
    return node.begin, node.end, "({{ {holds} {text}; }})"


def _in_order(node: Node, parts: list[Node]) -> Suspect | None:
    if not node.file or not has_own_text(node) or not (frame := _frame(node)):
        return None
    begin, end, shape = frame
    edges = [begin, *(edge for part in parts for edge in (part.begin, part.end)), end]
    if any(left > right for left, right in itertools.pairwise(edges)):
        return None
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    names = [f"ciel_{part.begin}_{part.end}" for part in parts]
    between = [lexer.one_line(node.file.text[slice(*gap)]) for gap in gaps]
    text = between[0] + "".join(f" CIEL_PASS({name}) {rest}" for name, rest in zip(names, between[1:], strict=True))
    opening, closing = shape.format(holds="\0", text=text.replace("\0", " ")).split("\0")
    holds = [
        f"CIEL_THEN({'CIEL_HOLD_VALUE' if part.is_implicit and part.sort is not Sort.OTHER else 'CIEL_HOLD'} {name} = ("
        for part, name in zip(parts, names, strict=True)
    ]
    news = [opening + holds[0], *(f");, {hold}" for hold in holds[1:]), f");, {')' * len(parts)}{closing}"]
    # The two ends are a wrapper, so that they nest with those of the repairs inside and around this one.
    edits: list[Edit] = [Wrap(span(node, begin, end), news[0], news[-1], Layer.OPERAND)]
    for gap, new in zip(gaps, ["", *news[1:-1], ""], strict=True):
        edits += [Replace(span(node, *gap), new)] if gap[0] < gap[1] else []
    what = "arguments" if node.kind == kinds.CALL_EXPR and not node.operation[0] else "operands"
    return suspect(node, Fault.ORDER, node.begin, f"the {what} of {quoted(node)}", *edits)
