"""The project's calls into headers of others that compute in floating point, with what goes into each and comes out.

    y.noalias() += a * x;     # takes `y.noalias()` and `a * x`, and changes `y.noalias()`
    Vector z = lu.solve(b);   # takes `lu.solve(b)`, which is only an expression, and declares `z`

One line of a library serves many of the project's, and may be other code on each side. So such a call is no site: it is
watched from outside. See ciel/libraries.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ciel.source import constants, contents, kinds, lexer
from ciel.source.callees import Callees
from ciel.source.model import Form
from ciel.source.nodes import Node, Trait, Tree
from ciel.source.placing import has_own_text
from ciel.source.recognise import operations
from ciel.source.text import Span
from ciel.source.types import FLOATING, INTEGRAL, Type

_Place = tuple[str, Span]
_OPERATORS = ("operator+", "operator-", "operator*", "operator/")
_UPDATES = tuple(f"{name}=" for name in _OPERATORS)
_FIRST_ELEMENT = ("data", "begin", "cbegin")


@dataclass(frozen=True)
class Call:
    file: str
    span: Span
    function: str
    """The project's function that holds it."""
    callee: str
    """Empty for the project's own arithmetic."""
    inputs: tuple[Span, ...] = ()
    changed: tuple[Span, ...] = ()
    """The objects that it may write."""
    is_void: bool = False
    declares: tuple[str, Span] | None = None
    """The variable that it constructs, and the statement that declares it."""
    evaluates_to: str | None = None
    """If the span is an expression that the library evaluates unasked, as when it is returned or printed: the type
    that it becomes, or `void` where that is not known."""
    sees_inputs: bool = True
    """False if it also reaches numbers through a pointer, or may draw random bits."""

    @property
    def is_operator(self) -> bool:
        """Whether it only gives a value, as `a + b` does."""
        return self.callee.endswith(_OPERATORS) and self.sees_inputs and not (self.changed or self.evaluates_to)


@dataclass(frozen=True)
class Calls:
    calls: tuple[Call, ...] = ()
    fields: frozenset[str] = frozenset()
    """The members through which their objects' numbers are reached."""


def find_calls(tree: Tree, is_c: bool) -> Calls:
    finder = _Finder(tree, is_c)
    return Calls(_with_whole_formulas(finder.found, finder.cores), frozenset(finder.callees.fields))


def _with_whole_formulas(calls: Mapping[_Place, Call], cores: Mapping[_Place, _Place]) -> tuple[Call, ...]:
    """In `p + k * v` the compiler fuses two of a library's operators. To watch between them would stop that."""
    inner: set[_Place] = set()

    def leaves(call: Call) -> Iterator[Span]:
        for span in call.inputs:
            place = cores[call.file, span]
            operand = calls.get(place)
            if operand and operand is not call and operand.is_operator and span not in call.changed:
                inner.add(place)
                yield from leaves(operand)
            else:
                yield span

    whole = {place: replace(call, inputs=tuple(leaves(call))) for place, call in calls.items()}
    return tuple(call for place, call in whole.items() if place not in inner)


class _Finder:
    def __init__(self, tree: Tree, is_c: bool) -> None:
        self._layout, self._is_c, self.callees = tree.layout, is_c, Callees(tree)
        self.found: dict[_Place, Call] = {}
        self.cores: dict[_Place, _Place] = {}
        """For each input, what is within its parentheses."""
        self._pending = [(function, False) for function in tree.functions()]
        self._entered: set[int] = set()
        while self._pending:
            function, is_instance = self._pending.pop()
            if self._layout.is_projects(function.cursor) and (is_c or not constants.is_constexpr(function)):
                self._read(function, is_instance)

    def _read(self, function: Node, is_instance: bool) -> None:
        scope = function.scope
        name = function.name.partition("<")[0] if function.kind == kinds.CONSTRUCTOR else function.name
        name = f"{scope.name}::{name}" if scope.kind in kinds.CLASSES else name
        for node in function.descendants():
            if node.kind in (kinds.CALL_EXPR, *kinds.NAMES):
                self._enter(node.referenced)
            if node.kind != kinds.CALL_EXPR or not node.file or not self._is_computing(node):
                continue
            call = self._call(node, Call(node.file.source.name, _span(node), name, node.referenced.qualified_name))
            if call and is_instance and call.evaluates_to:
                call = replace(call, evaluates_to="void")
            if call:
                self.found.setdefault((call.file, call.span), call)

    def _enter(self, callee: Node) -> None:
        """The project's own templates are read once for each instantiation."""
        if callee.kind in kinds.FUNCTIONS and callee.identity not in self._entered:
            self._entered.add(callee.identity)
            definition = callee.definition
            if (
                callee.is_instance
                and definition.kind in kinds.FUNCTIONS
                and self._layout.is_projects(definition.cursor)
            ):
                self._pending.append((definition, True))

    def _is_computing(self, node: Node) -> bool:
        if node.referenced.kind not in kinds.FUNCTIONS or not self.callees.computes(node.referenced):
            return False
        own = [item for item in operations(node, self._is_c) if item.form is not Form.CONVERSION]
        return all(item.obstacle for item in own) and not self._is_constant(node)

    def _is_constant(self, node: Node) -> bool:
        holder = node.parent
        while holder and kinds.is_expression(holder.kind):
            holder = holder.parent
        if not holder or holder.kind != kinds.VAR_DECL:
            return False
        is_global = holder.has(Trait.GLOBAL_STORAGE)
        return is_global if self._is_c else constants.needs_constant(holder, node, is_global)

    def _call(self, node: Node, call: Call) -> Call | None:
        callee, arguments = node.referenced, [item for item in node.arguments if item.file]
        if callee.kind == kinds.CONSTRUCTOR:
            declared = _declared(node)
            if declared:
                self.callees.holds_numbers(node.type)
                return replace(self._with_operands(call, node), declares=declared)
            is_conversion = len(arguments) == 1 and arguments[0].extent == node.extent
            if is_conversion or (node.parent and node.parent.kind == kinds.CONSTRUCTOR):
                return (
                    self._evaluation(call, arguments[0], node.type.name if is_conversion else "void")
                    if arguments
                    else None
                )
        elif callee.name == "operator<<" and not self.callees.holds_numbers(node.type):
            return self._evaluation(call, arguments[-1], "void") if arguments else None
        if not has_own_text(node):
            return None
        call = replace(self._with_operands(call, node), is_void=node.type.is_void)
        return call if self.callees.holds_numbers(node.type) or call.changed or not call.sees_inputs else None

    def _evaluation(self, call: Call, expression: Node, target: str) -> Call | None:
        is_expression = expression.core.kind == kinds.CALL_EXPR and expression.core.type.is_record
        if not (is_expression and has_own_text(expression) and self.callees.holds_numbers(expression.core.type)):
            return None
        return replace(call, span=_span(expression), evaluates_to=target)

    def _with_operands(self, call: Call, node: Node) -> Call:
        inputs, changed, sees_inputs = [], [], True
        for operand, is_read, is_written in _operands(node):
            core = operand.core
            holds = self.callees.holds_numbers(core.type)
            if is_written and not holds and _may_be_generator(core):
                sees_inputs = False
            whole = _pointed_to(core) or (None if core.type.is_pointer else core if core.type.is_array else operand)
            if not whole or not has_own_text(whole) or whole.text.startswith("{") or whole.extent[0] != node.extent[0]:
                sees_inputs &= not (holds and core.type.is_pointer)
                continue
            if holds and core.type.is_array and is_written:  # what it only fills in may hold anything before
                sees_inputs = False
            is_written |= core.name in _FIRST_ELEMENT and core.type.is_record and not whole.core.type.is_const
            is_read &= not (core.operation[0] == "&" and is_written and whole.sort in FLOATING)
            holds = self.callees.holds_numbers(whole.core.type)
            if holds and is_written:
                changed.append(_span(whole))
            if is_read and not core.is_literal and (holds or (core.sort in INTEGRAL and not is_written)):
                inputs.append(_span(whole))
                self.cores[call.file, inputs[-1]] = call.file, _span(whole.core if whole.core.file else whole)
        return replace(call, inputs=tuple(inputs), changed=tuple(changed), sees_inputs=sees_inputs)


def _span(node: Node) -> Span:
    assert node.file
    return node.file.span(node.begin, node.end)


def _operands(call: Node) -> Iterator[tuple[Node, bool, bool]]:
    """The object and the arguments, each with whether it is read and whether it may be written."""
    callee, arguments = call.referenced, call.arguments
    parameters = callee.parameters
    if callee.kind in (kinds.CXX_METHOD, kinds.CONVERSION_FUNCTION) and not callee.has(Trait.STATIC_METHOD):
        if len(arguments) > len(parameters):
            owner, *arguments = arguments
            owners = [owner]
        else:
            member = call.expressions[0].core
            owners = member.expressions[:1] if member.kind == kinds.MEMBER_REF_EXPR else []
        is_written = not callee.has(Trait.CONST_METHOD)
        # What is assigned to, or set up from another object, may hold anything before.
        is_set = callee.name == "operator=" or any(_is_numeric_object(item) for item in arguments)
        yield from ((item, not (is_written and is_set) or callee.name in _UPDATES, is_written) for item in owners)
    for argument, parameter in zip(arguments, parameters, strict=False):
        if argument.file:
            yield argument, True, _is_writable(parameter.type, argument)


def _is_numeric_object(argument: Node) -> bool:
    type_ = argument.core.type
    return type_.is_record and not {"float", "double"}.isdisjoint(lexer.words(type_.spelling))


def _may_be_generator(operand: Node) -> bool:
    """For one that holds no reals: whether it is a library's object of plain integers."""
    return operand.type.is_record and not operand.record.file and bool(contents.layout_of(operand.type))


def _is_writable(parameter: Type, argument: Node) -> bool:
    if parameter.is_reference and argument.core.sort in FLOATING:
        return parameter.is_lvalue_reference and not parameter.pointee.is_const
    return (parameter.is_pointer or parameter.is_reference) and not parameter.pointee.is_const


def _pointed_to(pointer: Node) -> Node | None:
    """The object that a pointer or an iterator is seen to cover: `x` in `&x`, `x.data()` or `x.begin()`."""
    symbol, operands = pointer.operation
    if symbol == "&" and operands[0].core.kind in kinds.NAMES:
        return operands[0]
    if pointer.kind == kinds.CALL_EXPR and pointer.name in _FIRST_ELEMENT and pointer.expressions:
        owners = pointer.expressions[0].core.expressions
        return owners[0] if owners and owners[0].core.type.is_record else None
    return None


def _declared(construction: Node) -> tuple[str, Span] | None:
    """The local variable that it constructs, and its statement, if more statements can stand around that."""
    holder = construction.parent
    while holder and kinds.is_expression(holder.kind) and (holder.is_implicit or holder.extent == construction.extent):
        holder = holder.parent
    if not holder or not holder.is_automatic or not (statement := holder.parent) or not statement.parent:
        return None
    if statement.parent.kind != kinds.COMPOUND_STMT or not has_own_text(statement):
        return None
    return holder.name, _span(statement)
