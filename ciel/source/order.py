"""Operands that affect each other, where the language leaves their order of evaluation to the compiler.

    -draw() + draw()        a[i] = i++        Point p(draw(), draw());

It looks into the functions whose bodies the unit holds, and takes any other to change something. So it gives leads, and
only an experiment shows that an order matters.
"""

import enum

from ciel.source import kinds, library
from ciel.source.nodes import Node, Trait, library_call

_DEEPEST = 24
_BODIES = (kinds.COMPOUND_STMT, kinds.CXX_TRY_STMT)
_HOLDERS = (kinds.ARRAY_SUBSCRIPT_EXPR, kinds.MEMBER_REF_EXPR, kinds.INIT_LIST_EXPR)
_VARIABLES = (kinds.VAR_DECL, kinds.PARM_DECL)


class Writes(enum.IntEnum):
    """What evaluating an expression may change."""

    NOTHING = 0
    LOCALLY = 1
    """A variable that it names, or a library's own state, as `rand` does."""
    ANYTHING = 2


class Order:
    """For one tree."""

    def __init__(self, is_c: bool) -> None:
        self._is_c = is_c
        self._functions: dict[int, Writes] = {}
        self._last: tuple[Node | None, bool] = None, False

    def is_open_around(self, node: Node) -> bool:
        """Whether the statement that holds an expression has such operands."""
        while node.parent and kinds.is_expression(node.parent.kind):
            node = node.parent
        if self._last[0] is not node:
            self._last = node, bool(self.conflicts(node))
        return self._last[1]

    def writes(self, node: Node) -> bool:
        """Whether an expression may change something, apart from what its operands do."""
        return bool(self._own_writes(node, 0))

    def conflicts(self, whole: Node) -> dict[Node, list[Node]]:
        """Each node of a full expression that has such operands, outermost first, with the parts of them that write."""
        nodes = list(whole.descendants())
        last, chained = {whole}, whole  # what happens after all else: the outermost node, and each `=` of `a = b = c`
        while chained.operation[0] == "=" and (chained := chained.operation[1][1].core).operation[0] == "=":
            last.add(chained)
        own = {node: level for node in nodes if node not in last and (level := self._own_writes(node, 0))}
        if not own:
            return {}
        changed = {variable for node in own for variable in _handed_over(node)}
        writes: dict[Node, Writes] = {}
        fears: dict[Node, set[Writes]] = {}
        for node in reversed(nodes):
            inner = [child for child in node.children if child in writes]
            writes[node] = max([own.get(node, Writes.NOTHING), *(writes[child] for child in inner)])
            fears[node] = _disturbed_by(node, changed).union(*(fears[child] for child in inner))
        found = {}
        for node in nodes:
            operands = self._unordered(node)
            writers = [operand for operand in operands if writes[operand]]
            feared = {level for operand in operands if not writes[operand] for level in fears[operand]}
            if node.operation[0] == "=" and not writes[operands[0]]:  # a store comes last, and only its index is read
                feared = set() if operands[0].core.kind in kinds.NAMES else feared - {Writes.ANYTHING}
            if len(writers) > 1 or any(writes[writer] >= level for writer in writers for level in feared):
                found[node] = _writing_parts(writers, writes)
        return found

    def _unordered(self, node: Node) -> list[Node]:
        symbol, operands = node.operation
        if symbol:
            return [] if symbol in ("&&", "||", ",") else operands
        if node.kind == kinds.INIT_LIST_EXPR:
            return node.expressions if self._is_c else []
        if node.kind == kinds.CALL_EXPR:  # a launch's shape is shown as a call, and comes before the arguments
            return [operand for operand in node.expressions if not operand.text.startswith("<<<")]
        return node.expressions if node.kind == kinds.ARRAY_SUBSCRIPT_EXPR else []

    def _own_writes(self, node: Node, depth: int) -> Writes:
        """Apart from its operands. In the body of a callee, where `depth` is not 0, locals do not count."""
        if node.kind == kinds.CALL_EXPR:
            return self._call_writes(node, depth)
        if not _assigns(node):
            return Writes.NOTHING
        if depth:
            return Writes.NOTHING if _is_local(node.children[0]) else Writes.ANYTHING
        return Writes.LOCALLY

    def _call_writes(self, call: Node, depth: int) -> Writes:
        callee = call.referenced
        is_known = callee.kind in kinds.FUNCTIONS
        if library.operation_of(call.name) not in (None, "sincos") and (not is_known or library_call(call)):
            return Writes.NOTHING
        if not is_known:
            return Writes.ANYTHING
        if callee.identity not in self._functions:
            self._functions[callee.identity] = Writes.NOTHING  # for a call of itself
            limit = Writes.LOCALLY if callee.is_in_system_header else Writes.ANYTHING
            self._functions[callee.identity] = min(self._body_writes(callee, depth + 1), limit)
        return self._functions[callee.identity]

    def _body_writes(self, function: Node, depth: int) -> Writes:
        definition = function.definition
        has_body = definition.kind in kinds.FUNCTIONS and any(child.kind in _BODIES for child in definition.children)
        if not has_body or depth > _DEEPEST:
            is_inert = function.name.startswith("__builtin_") or "noreturn" in function.type.spelling
            is_copy = function.kind == kinds.CONSTRUCTOR and function.has(Trait.DEFAULTED)
            return Writes.NOTHING if is_inert or is_copy else Writes.ANYTHING
        most = Writes.NOTHING
        for node in definition.descendants():
            most = max(most, self._own_writes(node, depth))
            if most is Writes.ANYTHING:
                break
        return most


def _assigns(node: Node) -> bool:
    return node.kind == kinds.COMPOUND_ASSIGNMENT_OPERATOR or node.operation[0] in ("=", "++", "--")


def _is_local(target: Node) -> bool:
    """Whether it is a variable on the stack, or an element or a member of one."""
    target = target.core
    while target.kind in (kinds.MEMBER_REF_EXPR, kinds.ARRAY_SUBSCRIPT_EXPR) and target.children:
        target = target.children[0].core
        if target.type.is_pointer or target.referenced.kind == kinds.PARM_DECL:
            return False
    variable = target.referenced
    is_variable = target.kind == kinds.DECL_REF_EXPR and variable.kind in _VARIABLES
    return is_variable and not variable.has(Trait.GLOBAL_STORAGE) and not variable.type.is_reference


def _handed_over(writer: Node) -> list[int]:
    """The variables that an assignment or a call names in such a way that it can change them, or what they point to."""
    found = []
    for operand in writer.expressions if writer.kind == kinds.CALL_EXPR else writer.children[:1]:
        is_address = operand.type.is_pointer and not operand.type.pointee.is_const
        if is_address or not operand.is_implicit:
            named = operand.core
            if named.operation[0] == "&" or named.kind in (kinds.ARRAY_SUBSCRIPT_EXPR, kinds.MEMBER_REF_EXPR):
                named = named.children[0].core if named.children else named
            if named.kind == kinds.DECL_REF_EXPR and named.referenced.kind in _VARIABLES:
                found.append(named.referenced.identity)
    return found


def _disturbed_by(node: Node, changed: set[int]) -> set[Writes]:
    """The least that another operand must write to change what this node itself reads."""
    if node.kind not in (*kinds.NAMES, kinds.CALL_EXPR):
        return set()
    target = node.referenced
    if node.kind == kinds.CALL_EXPR:
        is_shared = target.kind != kinds.CONSTRUCTOR and not library_call(node)
    elif target.identity in changed:
        return {Writes.LOCALLY}
    elif target.kind == kinds.FIELD_DECL:
        is_shared = all(child.core.kind == kinds.CXX_THIS_EXPR for child in node.children)
    else:
        is_shared = target.has(Trait.GLOBAL_STORAGE) and not target.type.is_const
    return {Writes.ANYTHING} if is_shared else set()


def _writing_parts(writers: list[Node], writes: dict[Node, Writes]) -> list[Node]:
    """An element, a member or a list cannot be held as a value, so its own operands stand for it."""
    parts, stack = [], writers[::-1]
    while stack:
        node = stack.pop()
        core = node.core
        is_designated = core.kind == kinds.UNEXPOSED_EXPR and core.parent and core.parent.kind == kinds.INIT_LIST_EXPR
        is_place = core.kind == kinds.UNARY_OPERATOR and core.operation[0] == "*"
        if is_place or is_designated or core.kind in _HOLDERS:
            stack += [child for child in reversed(core.children) if writes[child]]
        else:
            parts.append(node)
    return parts
