"""Finds the text of an operation and its operands. libclang's extents are wrong wherever a macro is involved, so each
is checked against the text itself."""

import itertools
from dataclasses import dataclass

from ciel.source import kinds, lexer, library
from ciel.source.layout import FileLayout, Layout, MacroUse
from ciel.source.model import Form
from ciel.source.nodes import Node
from ciel.source.recognise import Operation
from ciel.source.text import Span

_INFIX = (kinds.BINARY_OPERATOR, kinds.COMPOUND_ASSIGNMENT_OPERATOR, kinds.CONDITIONAL_OPERATOR)
_CONSTANT_MACROS = ("NAN", "INFINITY", "HUGE_VAL", "HUGE_VALF", "HUGE_VALL")


class UnplacedError(Exception):
    """`reason` is None for what the user did not write: the inside of a system macro, or the compiler's own code."""

    def __init__(self, reason: str | None = None) -> None:
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Placed:
    """Offsets in the parsed text."""

    span: Span
    operator: Span
    operands: tuple[Span, ...]


class Placer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.in_the_way: dict[str, set[MacroUse]] = {}
        """The uses of the project's macros that must be expanded before some operation can be placed."""

    def require_own_text(self, file: FileLayout, whole: Node, parts: tuple[Node, ...] = ()) -> None:
        """Raises unless every edge of `whole` and of its `parts` is outside the project's macros."""
        if not file.uses:
            return
        _, first, last = whole.extent
        blocking = set()
        for node in (whole, *parts):
            _, begin, end = node.extent
            for offset in (begin, end - 1):
                use = next((use for use in file.uses_at(offset) if use.own), None)
                if use and ((use.begin <= first and last <= use.end) or not self._layout.is_atomic(file, use)):
                    blocking.add(use)
        if blocking:
            self.in_the_way.setdefault(file.source.name, set()).update(blocking)
            raise UnplacedError(f"the macro {min(use.name for use in blocking)} cannot be expanded in place")

    def place(self, file: FileLayout, operation: Operation) -> Placed:
        node = operation.node
        self.require_own_text(file, node, operation.operands)
        if any(operand.extent[0] != node.extent[0] for operand in operation.operands):
            raise UnplacedError
        if not operation.operands:
            placed = _constant(file, node)
        elif operation.form in (Form.CALL, Form.ALGORITHM):
            placed = _call(file, operation)
        elif operation.form is Form.CONVERSION:
            placed = self._conversion(file, operation)
        else:
            placed = _operator(file, operation.symbol, node, operation.operands)
        _require_whole_macros(file, node, placed.span)
        directive = file.directive_before(placed.span[1])
        if directive and directive[0] >= placed.span[0]:
            raise UnplacedError("a preprocessor directive stands inside it")
        return placed

    def place_assignment(self, file: FileLayout, node: Node) -> Placed:
        symbol, operands = node.operation
        return self.place(file, Operation(node, Form.BINARY, "", node.sort, tuple(operands), symbol))

    def _conversion(self, file: FileLayout, operation: Operation) -> Placed:
        node, operand = operation.node, operation.operands[0]
        user, _ = node.user
        cast = node if node.kind in kinds.CASTS and node is not operand else None
        span = _widened(file, operand.extent[1:], node.extent[1:])
        explicit = cast or (user if user and user.kind in kinds.CASTS else None)
        taker = cast or user
        if taker and any(_is_written_by(use, taker) for use in file.uses_at(span[0])):
            raise UnplacedError
        whole = _widened(file, explicit.extent[1:], explicit.extent[1:]) if explicit else span
        at_macro = file.uses_at(span[0]) or file.uses_at(span[1] - 1)
        if (at_macro and not _balanced(file.text[slice(*span)])) or not whole[0] <= span[0] < span[1] <= whole[1]:
            raise UnplacedError
        return Placed(whole, (whole[0], whole[0]), (span,))


def _require_whole_macros(file: FileLayout, node: Node, span: Span) -> None:
    """After `-DTHIRD=1/3.0`, the product in `x * THIRD` ends in the middle of the macro."""
    uses = [use for edge in (span[0], span[1] - 1) for use in file.uses_at(edge)]
    for use in (use for use in uses if span[0] <= use.begin and use.end <= span[1]):
        inner = node
        while inner.parent and inner.parent.is_implicit:
            inner = inner.parent
        for sibling in inner.parent.expressions if inner.parent and inner.parent.kind in _INFIX else ():
            if sibling is not inner and sibling.begin < use.end and use.begin < sibling.end:
                written = span != (use.begin, use.end)
                raise UnplacedError(f"the macro {use.name} is not in parentheses" if written else None)


def _constant(file: FileLayout, node: Node) -> Placed:
    _, begin, end = node.extent
    edges = [use for use in (*file.uses_at(begin), *file.uses_at(end - 1)) if use.begin == begin or use.end == end]
    if begin >= end or any(use.name not in _CONSTANT_MACROS for use in edges):
        raise UnplacedError
    return Placed((begin, end), (begin, begin), ())


def _is_written_by(use: MacroUse, node: Node) -> bool:
    """Whether `node` comes from the body of the macro, as far as its extent tells."""
    _, begin, end = node.extent
    return use.begin <= begin and end <= use.end and (begin == use.begin or end == use.end)


def has_own_text(node: Node) -> bool:
    """Whether the text of its extent is all of it and no more: each macro's use at an edge is a part of it, or holds
    it in an argument."""
    _, begin, end = node.extent
    if not node.file or begin >= end:
        return False
    for use in (*node.file.uses_at(begin), *node.file.uses_at(end - 1)):
        is_part = begin <= use.begin and use.end <= end and (begin, end) != (use.begin, use.end)
        if not is_part and not (use.begin < begin and end < use.end):
            return False
    return _balanced(node.text)


def _balanced(text: str) -> bool:
    depth = 0
    for word in lexer.words(text) if "(" in text or ")" in text else ():
        depth += (word == "(") - (word == ")")
        if depth < 0:
            return False
    return depth == 0


def _widened(file: FileLayout, span: Span, whole: Span) -> Span:
    """`span`, grown over each macro's use that holds one of its ends and not all of `whole`."""
    begin, end = span
    for use in (*file.uses_at(span[0]), *file.uses_at(span[1] - 1)):
        if not (use.begin <= whole[0] and whole[1] <= use.end):
            begin, end = min(begin, use.begin), max(end, use.end)
    return begin, end


def _operator(file: FileLayout, symbol: str, node: Node, operands: tuple[Node, ...]) -> Placed:
    whole = node.extent[1:]
    spans = tuple(_widened(file, operand.extent[1:], whole) for operand in operands)
    if len(spans) == 2:
        gap = spans[0][1], spans[1][0]
    else:
        gap = (whole[0], spans[0][0]) if whole[0] < spans[0][0] else (spans[0][1], whole[1])
    between = list(lexer.tokens(file.text, *gap)) if gap[0] < gap[1] else []
    if [token[0] for token in between] != [symbol]:
        hidden = any(not use.own for use in file.uses_at(whole[0])) or not between
        raise UnplacedError(None if hidden else "a preprocessor directive or a macro stands at its operator")
    return Placed((min(whole[0], spans[0][0]), max(spans[-1][1], between[0].end())), between[0].span(), spans)


def _call(file: FileLayout, operation: Operation) -> Placed:
    """Reads the arguments off the text, which serves a function and a macro such as `isnan` alike."""
    _, begin, end = operation.node.extent
    for use in file.uses_at(begin):
        takes_arguments = use.begin == begin and use.end > begin + len(use.name)
        if takes_arguments and (use.end != end or library.operation_of(use.name) != operation.name):
            raise UnplacedError
    tokens = list(lexer.tokens(file.text, begin, end))
    if not tokens or tokens[-1][0] != ")":
        raise UnplacedError
    depth, commas = 0, []
    for index in range(len(tokens) - 1, 0, -1):
        word = tokens[index][0]
        depth += (word in ")]}") - (word in "([{")
        if word == "," and depth == 1:
            commas.append(index)
        if depth == 0:
            break
    if depth or len(tokens) - index < 3:
        raise UnplacedError
    # Commas between template arguments lie inside an operand.
    inside = [operand.extent[1:] for operand in operation.operands if operand.extent[1:] != (begin, end)]
    commas = [comma for comma in commas if not any(first < tokens[comma].start() < last for first, last in inside)]
    edges = [index, *reversed(commas), len(tokens) - 1]
    if len(edges) != len(operation.operands) + 1:
        raise UnplacedError("a macro supplies some of its arguments")
    spans = tuple((tokens[left + 1].start(), tokens[right - 1].end()) for left, right in itertools.pairwise(edges))
    return Placed((begin, end), (begin, tokens[index].end()), spans)
