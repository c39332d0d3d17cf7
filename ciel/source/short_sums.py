"""Tells a sum of a few terms that is written as a loop, such as a length in three dimensions, from a running sum.

double r2 = 0;
for (int m = 0; m < 3; m++)
    r2 += d[m] * d[m];
"""

from ciel.source import kinds, libclang
from ciel.source.nodes import Node
from ciel.source.recognise import Operation, is_accumulation

_MOST_TERMS = 4
_NEARBY = 12
"""Statements before the loop that are looked at."""


def is_short_sum(operation: Operation) -> bool:
    """Whether it adds to a variable that is set to a literal just before a loop of a few trips."""
    if operation.name not in ("add", "sub") or not is_accumulation(operation):
        return False
    loop = operation.node.parent
    while loop and loop.kind not in kinds.LOOPS:
        loop = loop.parent
    if not (loop and loop.parent and loop.parent.kind == kinds.COMPOUND_STMT and _has_few_trips(loop)):
        return False
    user, _ = operation.node.user
    assignment = user if user and operation.node.operation[0] in ("+", "-") else operation.node
    target, block = assignment.operation[1][0].core, loop.parent.children
    before = block[: block.index(loop)][-_NEARBY:]
    return target.kind == kinds.DECL_REF_EXPR and any(_literal_given(target, statement) for statement in before)


def _has_few_trips(loop: Node) -> bool:
    if loop.kind != kinds.FOR_STMT or len(loop.children) != 4:
        return False
    start, test, step, _ = loop.children
    relation, compared = test.core.operation
    if relation not in ("<", "<=") or step.core.operation[0] != "++" or compared[0].core.kind != kinds.DECL_REF_EXPR:
        return False
    first, last = _integer(_literal_given(compared[0].core, start)), _integer(compared[1])
    return first is not None and last is not None and last - first + (relation == "<=") <= _MOST_TERMS


def _literal_given(name: Node, statement: Node) -> Node | None:
    """The literal that a declaration or an assignment gives to the variable of this name, each time it is reached."""
    variable, (symbol, operands) = name.referenced.identity, statement.operation
    values = [operands[1]] if symbol == "=" and operands[0].core.referenced.identity == variable else []
    if statement.kind == kinds.DECL_STMT:
        declared = (item for item in statement.children if item.is_automatic and item.identity == variable)
        values = [value for item in declared for value in item.expressions]
    return values[-1] if values and values[-1].is_literal else None


def _integer(node: Node | None) -> float | None:
    return libclang.number_of(node.core.cursor) if node and node.core.kind == kinds.INTEGER_LITERAL else None
