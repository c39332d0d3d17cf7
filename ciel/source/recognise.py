"""Which expressions are floating-point operations. It goes by types alone; `placing` then finds their text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ciel.source import kinds, libclang, library, simd
from ciel.source.braces import element_sorts
from ciel.source.library import SYMBOLS
from ciel.source.model import Conversion, Form, Format, Lanes
from ciel.source.nodes import Node, is_library_function, library_call
from ciel.source.types import COMPLEX, FLOATING, INTEGRAL, REAL, Sort

FORMATS = {
    Sort.FLOAT: Format.FLOAT,
    Sort.DOUBLE: Format.DOUBLE,
    Sort.LONG_DOUBLE: Format.LONG_DOUBLE,
    Sort.COMPLEX_FLOAT: Format.COMPLEX_FLOAT,
    Sort.COMPLEX_DOUBLE: Format.COMPLEX_DOUBLE,
    Sort.COMPLEX_CLASS: Format.GENERIC,
    Sort.HALF: Format.GENERIC,
    Sort.DEPENDENT: Format.GENERIC,
    Sort.INT: Format.INTEGER,
    Sort.LONG: Format.INTEGER,
    Sort.UNSIGNED_LONG: Format.UNSIGNED,
}
_LONG_SINCOS = "sincos", Sort.LONG_DOUBLE
_UNPROMOTED = "its type is not one that Ciel promotes"
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
# In the usual arithmetic conversions the first of these that an operand has decides.
_PRECEDENCE = (
    Sort.DEPENDENT,
    Sort.EXOTIC,
    Sort.COMPLEX_CLASS,
    Sort.COMPLEX_DOUBLE,
    Sort.COMPLEX_FLOAT,
    Sort.HALF,
    Sort.LONG_DOUBLE,
    Sort.DOUBLE,
    Sort.FLOAT,
)


@dataclass(frozen=True, slots=True)
class Operation:
    node: Node
    form: Form
    name: str
    sort: Sort
    operands: tuple[Node, ...]
    symbol: str = ""
    obstacle: str | None = None
    """Why it cannot be promoted, if it cannot."""
    natural: bool = True
    """For a call, whether it computes in the type that its arguments suggest, as `std::sqrt` does."""
    conversion: Conversion | None = None
    lanes: Lanes | None = None
    """For a SIMD operation, whose `sort` is that of one lane."""


def operations(node: Node, is_c: bool) -> Iterator[Operation]:
    symbol, operands = node.operation
    if symbol:
        yield from _operator(node, symbol, operands, is_c)
    elif node.kind == kinds.CALL_EXPR:
        yield from _call(node)
    elif node.kind in kinds.CASTS or node.kind == kinds.UNEXPOSED_EXPR:
        yield from _conversion(node)
    elif node.kind == kinds.INIT_LIST_EXPR and not all(child.is_literal for child in node.children):
        for value, place in element_sorts(node):
            if not value.is_literal:
                yield from _converting(value, value, place)
    if is_c:  # C++ shows these as conversions to bool
        for tested in _conditions(node, symbol, operands):
            if tested.sort in REAL and not tested.is_literal:
                yield from _converting(tested, tested, Sort.BOOL)


def _common(operands: list[Node]) -> Sort | None:
    sorts = {operand.sort for operand in operands}
    if Sort.COMPLEX_FLOAT in sorts and Sort.DOUBLE in sorts:
        return Sort.COMPLEX_DOUBLE
    return None if Sort.OTHER in sorts else next((sort for sort in _PRECEDENCE if sort in sorts), None)


def _operator(node: Node, symbol: str, operands: list[Node], is_c: bool) -> Iterator[Operation]:
    sort = _common(operands)
    if not sort or (node.kind == kinds.CALL_EXPR and sort is not Sort.DEPENDENT and not library_call(node)):
        return
    if sort is Sort.EXOTIC and (lane := node.type.lane) and len(operands) == 2 and symbol.rstrip("=") in SYMBOLS:
        yield _vector_operator(node, symbol, operands, lane)
        return
    obstacle = _UNPROMOTED if sort is Sort.EXOTIC or (is_c and sort is Sort.HALF) else None
    if len(operands) == 1:
        if symbol == "-" and sort not in COMPLEX and (not node.is_literal or _is_zero(operands[0].core)):
            yield Operation(node, Form.NEGATION, "neg", sort, tuple(operands), symbol, obstacle)
        elif symbol in ("++", "--") and sort in REAL:
            yield Operation(node, Form.STEP, SYMBOLS[symbol[0]], sort, tuple(operands), symbol)
    elif symbol in SYMBOLS:
        yield Operation(node, Form.BINARY, SYMBOLS[symbol], sort, tuple(operands), symbol, obstacle)
    elif symbol in _COMPARISONS and sort not in COMPLEX:
        yield Operation(node, Form.COMPARISON, _COMPARISONS[symbol], sort, tuple(operands), symbol, obstacle)
    elif symbol[:-1] in SYMBOLS and symbol[-1] == "=":
        yield Operation(node, Form.COMPOUND, SYMBOLS[symbol[0]], sort, tuple(operands), symbol, obstacle)


def _vector_operator(node: Node, symbol: str, operands: list[Node], lane: Sort) -> Operation:
    updates = symbol not in SYMBOLS
    scalars = tuple(letter for letter, item in zip("ab", operands, strict=True) if item.core.sort is not Sort.EXOTIC)
    form, lanes = Form.COMPOUND if updates else Form.BINARY, Lanes(scalars=scalars, updates=updates)
    return Operation(node, form, SYMBOLS[symbol[0]], lane, tuple(operands), symbol, lanes=lanes)


def _is_zero(node: Node) -> bool:
    return node.kind == kinds.FLOATING_LITERAL and libclang.is_zero(node.cursor)


def _call(node: Node) -> Iterator[Operation]:
    callee, *arguments = node.expressions or [node]
    if callee.core.kind != kinds.DECL_REF_EXPR:
        return
    name, unresolved = node.name, node.sort is Sort.DEPENDENT
    if (constant := library.constant_of(name)) and node.sort in REAL and library_call(node):
        if all(not argument.has_effects for argument in arguments):
            yield Operation(node, Form.CONSTANT, constant, node.sort, ())
        return
    if name in library.TAKE_FUNCTORS and not unresolved and library_call(node) and _in_std(node.referenced):
        yield from _functors(node, arguments)
    if (vector := simd.intrinsic(name)) and node.sort is Sort.EXOTIC and library_call(node):
        lane = Sort.DOUBLE if vector.is_double else Sort.FLOAT
        yield Operation(node, Form.CALL, vector.operation, lane, tuple(arguments), lanes=vector.lanes)
        return
    operation = library.operation_of(name)
    if not arguments or not (operation or name in library.ALGORITHMS or library.is_unsupported(name)):
        return
    if unresolved:
        yield from _unresolved_call(node, callee.core.overloads, arguments)
    elif library_call(node):
        if name in library.ALGORITHMS and _in_std(node.referenced):
            yield from _algorithm(node, name, arguments)
        else:
            yield from _math_call(node, operation, _written_arguments(name, arguments))


def _written_arguments(name: str, arguments: list[Node]) -> list[Node]:
    """What `fpclassify` and the macros of tgmath.h were given."""
    if name.startswith("__tg_"):
        return [item.core.expressions[-1] if item.core.kind in kinds.CASTS else item for item in arguments]
    return arguments[-1:] if name == "__builtin_fpclassify" else arguments


def _math_call(node: Node, operation: str | None, arguments: list[Node]) -> Iterator[Operation]:
    counted = arguments[:1] if operation in ("sincos", "ldexp") else arguments
    by_arguments = operation in library.TESTS or operation in library.COUNTS or operation == "sincos"
    sort = _common(counted) if by_arguments or any(item.sort in COMPLEX for item in arguments) else node.sort
    if sort is None or sort not in FLOATING:
        return
    if operation and library.ARITY[operation] == len(arguments) and _applies(operation, sort):
        suggested = {Sort.DOUBLE if item.core.sort in INTEGRAL else item.core.sort for item in counted}
        natural = sort is next((first for first in _PRECEDENCE if first in suggested), None)
        yield Operation(node, Form.CALL, operation, sort, tuple(arguments), natural=natural)
    else:
        obstacle = f"this {node.name.removeprefix('__tg_')} has no promoted version"
        yield Operation(node, Form.CALL, node.name, sort, tuple(arguments), obstacle=obstacle)


def _applies(operation: str, sort: Sort) -> bool:
    if sort in COMPLEX:
        return operation in library.ON_COMPLEX
    return sort is not Sort.EXOTIC and operation not in library.OF_COMPLEX and (operation, sort) != _LONG_SINCOS


def _unresolved_call(node: Node, overloads: list[Node], arguments: list[Node]) -> Iterator[Operation]:
    """A guess, for a template whose instantiations cannot be seen. Only the library's overloads are known to follow
    the types of their arguments; what `using` brings in has no kind of its own."""
    name, functions = node.name, [item for item in overloads if item.kind in kinds.FUNCTIONS]
    if len(overloads) < 2 or not all(map(is_library_function, functions)):
        return
    if name in library.ALGORITHMS:
        if len(arguments) == library.ALGORITHMS[name] and all(map(_in_std, functions)):
            yield Operation(node, Form.ALGORITHM, name, Sort.DEPENDENT, tuple(arguments))
        return
    operation = library.operation_of(name)
    if operation and name in (operation, "abs") and library.ARITY[operation] == len(arguments):
        yield Operation(node, Form.CALL, operation, Sort.DEPENDENT, tuple(arguments))


def _in_std(function: Node) -> bool:
    return "std" in function.qualified_name.split("::")[:-1] and function.scope.kind not in kinds.CLASSES


def _algorithm(node: Node, name: str, arguments: list[Node]) -> Iterator[Operation]:
    if name == "partial_sum" or name.endswith("_scan"):
        fits = len(arguments) == library.ALGORITHMS[name] and _points_to_reals(node)
    elif name == "reduce" and len(arguments) == 2:
        fits = node.sort in REAL
    elif len(arguments) == 1:  # std::max({a, b, c})
        fits = node.sort in REAL and name in ("min", "max")
    else:
        fits = len(arguments) == library.ALGORITHMS[name] and {node.sort, arguments[-1].sort} <= FLOATING
    if fits:
        yield Operation(node, Form.ALGORITHM, name, Sort.DOUBLE, tuple(arguments))


def _points_to_reals(node: Node) -> bool:
    return "float *" in node.type.spelling or "double *" in node.type.spelling


def _functors(call: Node, arguments: list[Node]) -> Iterator[Operation]:
    """`std::plus<float>()` and its kin, where an algorithm is given one."""
    for argument in arguments:
        found = re.fullmatch(r"(?:const )?std::(?:\w+::)?(\w+)<(float|double|void|)>", argument.type.spelling)
        if found and found[1] in library.FUNCTORS and (call.sort in REAL or _points_to_reals(call)):
            yield Operation(argument, Form.ALGORITHM, library.FUNCTORS[found[1]], Sort.DOUBLE, ())


def _converting(node: Node, operand: Node, target: Sort) -> Iterator[Operation]:
    found = _conversion_between(operand.sort, target)
    if found:
        yield Operation(node, Form.CONVERSION, found.name, operand.sort, (operand,), conversion=found)


def _conversion_between(source: Sort, target: Sort) -> Conversion | None:
    """None unless it is one that can round, flush or overflow."""
    if source in REAL and target is Sort.BOOL:
        return Conversion(FORMATS[source], Format.BOOL)
    from_real = source in REAL and source is not target and (target in REAL or target in INTEGRAL)
    # The other conversions of an integer are always exact.
    rounds = source in INTEGRAL and (target is Sort.FLOAT or (target is Sort.DOUBLE and source is not Sort.INT))
    return Conversion(FORMATS[source], FORMATS[target]) if from_real or rounds else None


def _conversion(node: Node) -> Iterator[Operation]:
    if node.sort is Sort.OTHER or not node.expressions:
        return
    operand = node.expressions[-1]
    source = operand.sort
    if not _conversion_between(source, node.sort) or (node.kind == kinds.UNEXPOSED_EXPR and not node.is_implicit):
        return
    user, _ = node.user
    reused = user is not None and user.kind == kinds.UNEXPOSED_EXPR and len(user.children) == 4  # GNU's `a ?: b`
    if not operand.is_literal and not reused:
        yield from _converting(node, operand, node.sort)


def _conditions(node: Node, symbol: str, operands: list[Node]) -> list[Node]:
    if symbol in ("!", "&&", "||"):
        return operands
    if node.kind in (kinds.IF_STMT, kinds.WHILE_STMT, kinds.CONDITIONAL_OPERATOR):
        return node.children[:1]
    if node.kind == kinds.FOR_STMT:  # its parts are told apart only by what they do
        return [part for part in node.children[:-1] if kinds.is_expression(part.kind) and not part.has_effects]
    return node.children[-1:] if node.kind == kinds.DO_STMT else []


def is_ordered(operation: Operation) -> bool:
    """Whether the order of the operands matters, and a call would not keep it. An overloaded operator is a call
    already, and gcc reads a variable after the other operand wherever the two can change places."""
    if operation.form not in (Form.BINARY, Form.COMPARISON):
        return False
    left, right = operation.operands
    if not (left.has_effects or right.has_effects) or left.is_literal or right.is_literal:
        return False
    commutes = operation.name not in ("sub", "div")
    overloaded = operation.node.kind == kinds.CALL_EXPR and operation.sort is not Sort.DEPENDENT
    return not overloaded and not (commutes and left.core.kind == kinds.DECL_REF_EXPR)


def is_fusable(operation: Operation) -> bool:
    if operation.name == "mul":
        user, _ = operation.node.user
        return user is not None and user.operation[0] in ("+", "-", "+=", "-=")
    return operation.name in ("add", "sub") and any(item.core.operation[0] == "*" for item in operation.operands)


def is_accumulation(operation: Operation) -> bool:
    """`x += e`, or `x = x + e`, for a named `x`."""
    if operation.form in (Form.COMPOUND, Form.STEP):
        return operation.operands[0].core.kind in kinds.NAMES
    user, _ = operation.node.user
    if not (operation.form is Form.BINARY or operation.lanes) or not user or user.operation[0] != "=":
        return False
    target = user.operation[1][0].core
    return target.kind in kinds.NAMES and any(
        item.core.kind in kinds.NAMES and item.core.name == target.name for item in operation.operands
    )
