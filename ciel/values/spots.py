"""Finds the places in one side's reading of a C or C++ unit, or of host code, where a value can be tapped."""

import enum
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ciel.source import constants, contents, kinds, lexer, library, pragmas
from ciel.source.devices import is_for_device
from ciel.source.nodes import Node, Tree
from ciel.source.order import Order
from ciel.source.placing import has_own_text
from ciel.source.text import SourceFile, Span
from ciel.source.types import REAL, Sort
from ciel.values.arguments import (
    Argument,
    Passed,
    container_layout,
    handed_to,
    has_reals,
    is_number,
    is_whole,
    object_layout,
    plain_name,
    span_of,
    without_inline_namespaces,
)
from ciel.values.constants import Constant, Constants, is_inexact, macro_definition, root_of
from ciel.values.declared import Declared

_PRINTERS = ("printf", "fprintf", "sprintf", "snprintf")
_MOST_KEPT = 4
_ENDS = ("begin", "cbegin", "end", "cend")
_OF_GPU = re.compile(r"(cuda|hip|cu|nccl)[A-Z]|(cu|hip|roc)(blas|fft|rand|sparse|solver|dnn)|(thrust|cub|hipcub)::")
"""Functions that read a GPU's memory, which is not compared."""
_BODIES = (kinds.COMPOUND_STMT, kinds.CXX_TRY_STMT)


class Gives(enum.Enum):
    NOTHING = enum.auto()
    NUMBER = enum.auto()
    OBJECT = enum.auto()
    CONTAINER = enum.auto()
    MEMORY = enum.auto()
    """A pointer to reals."""
    OTHER = enum.auto()


class Kind(enum.Enum):
    CALL = enum.auto()
    """Of a function that this unit does not define in the user's files."""
    PRINT = enum.auto()
    FOLDED = enum.auto()
    """A call with constant arguments, of the user's `constexpr` function or of a mathematical one."""
    CONSTANT = enum.auto()
    """A use of one of the user's constants."""
    NAMED = enum.auto()
    """A macro for a number, or a library's constant."""
    LITERAL = enum.auto()
    DEFINITION = enum.auto()
    """The end of a constant's declaration."""
    INITIAL = enum.auto()
    """The end of the declaration of a global variable whose first value is a constant."""
    STORE = enum.auto()
    """A real that is assigned, returned or passed out."""
    SETTING = enum.auto()
    """An integer that an outside function keeps, such as a seed."""
    ASSERTION = enum.auto()
    """The name of an `assert` that changes something."""
    BLOCK = enum.auto()
    """A pointer into a variable."""
    SCOPE = enum.auto()
    """A call of the user's function beside another."""
    KEEP = enum.auto()
    """A call that is given arrays and returns a handle."""
    UNORDERED = enum.auto()
    """An unordered container that is gone through."""
    WIDE = enum.auto()
    """A long double among a call's variable arguments."""


@dataclass(frozen=True)
class Spot:
    kind: Kind
    file: SourceFile = field(compare=False, repr=False)
    span: Span
    function: str
    type: str = ""
    """The name of a number's type, or else a layout."""
    name: str = ""
    """Of the function or constant; for a block, the text of its variable."""
    gives: Gives = Gives.NUMBER
    signature: str = ""
    arguments: Mapping[int, Argument] = field(default_factory=dict)
    is_sure: bool = True
    is_unordered: bool = False
    """Whether its statement has calls that affect each other, in an order that the compiler chooses."""
    is_library: bool = False
    constant: Constant | None = None
    opening: Span = (0, 0)
    """Of a call that prints, up to its first argument. For a container, what goes through it."""


class Spots:
    """`redefined` are the macros that the sides' command lines define differently. With `has_kernels`, what may run on
    a GPU is passed over."""

    def __init__(self, tree: Tree, is_c: bool, redefined: Collection[str], has_kernels: bool = False) -> None:
        self._redefined, self._has_kernels = redefined, has_kernels
        self.found: list[Spot] = []
        """Outermost first. A template's come once for each instantiation."""
        self.defined: dict[str, tuple[str, range]] = {}
        """The file and the lines of each function that it defines, by its qualified name."""
        self.declared = Declared()
        self.has_open_orders = False
        self._is_c, self._order, self._constants = is_c, Order(is_c), Constants(is_c)
        self._entered: set[int] = set()
        self._function = ""
        self._pending = [(Node(cursor, None, tree), "") for cursor in reversed(tree.layout.declarations)]
        while self._pending:
            node, self._function = self._pending.pop()
            self._pending += [(child, self._function) for child in reversed(self._visit(node))]

    def _add(self, kind: Kind, node: Node, type_: str = "", name: str = "", **more: object) -> None:
        assert node.file
        more.setdefault("span", span_of(node))
        self.found.append(Spot(kind, node.file.source, function=self._function, type=type_, name=name, **more))  # type: ignore[arg-type]

    def _visit(self, node: Node) -> list[Node]:
        """Returns the children to visit."""
        if kinds.is_expression(node.kind):
            return self._expression(node)
        if kinds.is_statement(node.kind):
            return self._statement(node)
        if not node.file:
            return []
        self.declared.note(node, self._function)
        if node.kind in kinds.FUNCTIONS:
            return self._body(node)
        if node.kind == kinds.VAR_DECL:
            return self._variable(node)
        return (
            [child for child in node.children if not kinds.is_expression(child.kind)]
            if node.kind in kinds.SCOPES
            else []
        )

    def _body(self, function: Node) -> list[Node]:
        if not function.children or function.children[-1].kind not in _BODIES or function.identity in self._entered:
            return []
        self._entered.add(function.identity)
        self._function = function.qualified_name
        assert function.file
        first, last = map(function.file.source.line, span_of(function))
        self.defined[self._function] = function.file.source.name, range(first, last + 1)
        parameters = [child for child in function.children if child.kind == kinds.PARM_DECL]
        if (not self._is_c and constants.is_constexpr(function)) or self._is_for_device(function):
            return parameters
        return [
            *parameters,
            *(function.expressions if function.kind == kinds.CONSTRUCTOR else ()),
            function.children[-1],
        ]

    def _is_for_device(self, node: Node) -> bool:
        return self._has_kernels and is_for_device(node)

    def _statement(self, node: Node) -> list[Node]:
        file, children = node.file, node.children
        if node.kind == kinds.CASE_STMT:
            return children[-1:]
        if node.kind == kinds.CXX_FOR_RANGE_STMT:
            for whole in (item.core for item in node.expressions if item is not children[-1]):
                self._unordered(whole, whole)
        if node.kind == kinds.RETURN_STMT and node.expressions:
            self._store(node.expressions[0])
        if file and node.kind == kinds.IF_STMT and not self._is_c and constants.is_constexpr_if(file, node):
            children = [child for child in children if child not in node.expressions[:1]]
        return [child for child in children if not (file and pragmas.follows_atomic(file, child.begin))]

    def _unordered(self, container: Node, use: Node) -> None:
        """`use` is what goes through it: the range of a loop, or the loop or the call that takes both of its ends."""
        if plain_name(container.type).startswith("std::unordered_") and is_whole(container) and use.file:
            whole = use.file.span(use.begin, use.children[-2].end if use.kind == kinds.FOR_STMT else use.end)
            self._add(Kind.UNORDERED, container, name=plain_name(container.type).partition("<")[0], opening=whole)

    def _ends(self, begin: Node) -> None:
        """For a call of `begin`, and the calls of `end` that belong to it."""
        use = begin.parent
        while use and use.kind != kinds.FOR_STMT and (use.kind != kinds.CALL_EXPR or use.extent == begin.extent):
            use = use.parent if use.kind != kinds.COMPOUND_STMT else None
        parts = (use.children[:-1] if use.kind == kinds.FOR_STMT else use.children) if use else ()
        for node in (node for part in parts for node in part.descendants() if node.kind == kinds.MEMBER_REF_EXPR):
            if use and node.name in _ENDS and node.expressions:
                self._unordered(node.expressions[0].core, use)

    def _variable(self, variable: Node) -> list[Node]:
        value = contents.initialiser(variable)
        is_of_loop = variable.parent and variable.parent.kind == kinds.CXX_FOR_RANGE_STMT
        if not value or is_of_loop or self._is_for_device(variable):
            return []
        if not self._constants.is_fixed(variable, value):
            self._store(value)
            return [value]
        constant, end = self._constants.of(variable), self._end_of_declaration(variable)
        if constant and end is not None and is_number(variable.type):
            kind = Kind.DEFINITION if variable.type.is_const else Kind.INITIAL
            self._add(kind, variable, plain_name(variable.type), variable.name, span=(end, end), constant=constant)
        return []

    def _end_of_declaration(self, variable: Node) -> int | None:
        """Where a statement may follow it, or in a namespace a function."""
        file, holder = variable.file, variable.parent
        if not file or not has_own_text(variable) or (holder and holder.kind in kinds.CLASSES):
            return None
        if holder and holder.kind == kinds.DECL_STMT:
            is_in_block = holder.parent and holder.parent.kind == kinds.COMPOUND_STMT
            return span_of(holder)[1] if is_in_block and variable.type.is_const and holder.text.endswith(";") else None
        end = next((token.end() for token in lexer.tokens(file.text, variable.end) if token[0] in ";{"), None)
        return file.source.position(end) if end and file.text[end - 1] == ";" else None

    def _store(self, value: Node) -> None:
        core = value.core
        is_reference = core is value and value.kind in (*kinds.NAMES, kinds.ARRAY_SUBSCRIPT_EXPR, kinds.UNARY_OPERATOR)
        if core.sort in REAL and not is_reference and core.kind != kinds.INIT_LIST_EXPR and not core.is_literal:
            gives_place = core is value and core.kind == kinds.CALL_EXPR and core.referenced.result_type.is_reference
            if not gives_place and is_whole(core):
                self._add(Kind.STORE, core, plain_name(core.type))

    def _expression(self, node: Node) -> list[Node]:
        if node.kind in kinds.UNEVALUATED or not node.file:
            return []
        self._assertion(node)
        if node.kind == kinds.LAMBDA_EXPR:
            return [] if self._is_for_device(node) else node.children[-1:]
        if node.kind in kinds.NAMES or node.kind == kinds.CALL_EXPR:
            self._instantiate(node.referenced)
        if not self._is_c and node.kind == kinds.UNEXPOSED_EXPR and constants.narrows_in_braces(node):
            return []
        if node.kind == kinds.INIT_LIST_EXPR and not self._is_c:
            fixed = constants.narrowed_constants(node)
            return [child for child in node.expressions if child not in fixed]
        if node.kind in kinds.CASTS:
            self.declared.note(node, self._function)
        if node.type.is_pointer or (node.type.is_array and node.parent and node.parent.kind == kinds.INIT_LIST_EXPR):
            self._block(node)
        if not node.is_implicit and is_number(node.type) and self._constant(node):
            return []
        if node.kind == kinds.CALL_EXPR and _is_folded(node, node.referenced) and is_whole(node):
            self._add(Kind.FOLDED, node, plain_name(node.type), node.name)
            return []
        if node.kind == kinds.CALL_EXPR:
            self._call(node)
        elif node.kind in (kinds.BINARY_OPERATOR, kinds.COMPOUND_ASSIGNMENT_OPERATOR) and node.sort in REAL:
            symbol, operands = node.operation
            if symbol == "=" or node.kind == kinds.COMPOUND_ASSIGNMENT_OPERATOR:
                self._store(operands[1])
                return operands if symbol == "=" else operands[1:]  # promotion writes the target of `+=` anew
        return [] if node.kind == kinds.DECL_REF_EXPR else node.expressions + _statements(node)

    def _assertion(self, node: Node) -> None:
        assert node.file
        use = next(iter(node.file.uses_at(node.begin)), None)
        if use and use.name == "assert" and not use.own and node.begin > use.begin and self._order.writes(node):
            self._add(Kind.ASSERTION, node, span=node.file.span(use.begin, use.end))

    def _instantiate(self, callee: Node) -> None:
        if callee.kind in kinds.FUNCTIONS and callee.identity not in self._entered and contents.is_instance(callee):
            self._pending.append((callee.definition, ""))

    def _constant(self, node: Node) -> bool:
        """Whether it is a number that the compiler knows."""
        user, child = node.user
        if node.kind == kinds.PAREN_EXPR or (user and user.operation[0] == "&") or not node.file:
            return False
        own, is_real = (
            plain_name(node.type),
            node.sort in REAL or child.sort in REAL or bool(user and user.sort in REAL),
        )
        macro = next((use for use in node.file.uses_at(node.begin) if (use.begin, use.end) == node.extent[1:]), None)
        if macro and macro.end - macro.begin == len(macro.name) and contents.is_constant(node):
            is_option = macro.name in self._redefined
            if (is_option or node.sort in REAL or (is_real and not macro.own)) and is_whole(node):
                definition = macro_definition(node, macro) if macro.own else None
                is_library = not (macro.own or is_option)
                self._add(Kind.NAMED, node, own, macro.name, is_library=is_library, constant=definition)
            return True
        if node.kind == kinds.FLOATING_LITERAL and is_inexact(node) and has_own_text(node):
            self._add(Kind.LITERAL, node, own)
        variable, indexes = root_of(node)
        if not variable or not variable.type.is_const or not has_own_text(node):
            return False
        if not variable.file and is_real and not indexes:
            self._add(Kind.NAMED, node, own, variable.name, is_library=True)
        elif constant := self._constants.of(variable):
            varying = [index.core for index in indexes if not index.is_literal]
            if all(is_number(index.type) and is_whole(index) for index in varying):
                arguments = (
                    Argument(Passed.NUMBER, span_of(item), item.text, plain_name(item.type)) for item in varying
                )
                self._add(Kind.CONSTANT, node, own, constant=constant, arguments=dict(enumerate(arguments, 1)))
        return False

    def _block(self, pointer: Node) -> None:
        """An array that decays, an address that is taken, or the `data()` of a `std::array`."""
        user, _ = pointer.user
        if pointer.core.type.is_array and (pointer.is_implicit or pointer.type.is_array):
            whole = None if user and user.kind == kinds.ARRAY_SUBSCRIPT_EXPR else pointer.core
        elif pointer.kind == kinds.UNARY_OPERATOR and pointer.operation[0] == "&":
            whole = pointer.children[0].core
        elif pointer.kind == kinds.CALL_EXPR and pointer.children and pointer.children[0].kind == kinds.MEMBER_REF_EXPR:
            whole = next((item.core for item in pointer.children[0].expressions if item.type.is_record), None)
        else:
            return
        whole = _holder(whole) if whole else None
        if whole and whole.kind in kinds.NAMES and not whole.has_effects and has_own_text(whole):
            layout = contents.layout_of(whole.type)
            if layout not in ("", "c") and has_own_text(pointer):
                self._add(Kind.BLOCK, pointer, name=lexer.one_line(whole.text))

    def _call(self, call: Node) -> None:
        callee = call.referenced
        if callee.kind not in kinds.FUNCTIONS or callee.name.startswith("__builtin"):
            return
        self.has_open_orders = self.has_open_orders or self._order.is_open_around(call)
        if callee.name in _ENDS[:2] and callee.is_in_system_header:
            self._ends(call)
        gives_number = is_number(call.type) and not callee.result_type.is_reference and is_whole(call)
        is_own = callee.definition.kind in kinds.FUNCTIONS and callee.definition.file
        if is_own and not self._is_c and constants.is_constexpr(callee):
            if gives_number and call.sort in REAL and contents.is_constant(call):
                self._add(Kind.FOLDED, call, plain_name(call.type), callee.name)
            return
        if gives_number and not callee.is_in_system_header and _has_call_beside(call):
            self._add(Kind.SCOPE, call)
        if is_own:
            return
        self._settings(call, callee)
        named = len(callee.parameters)
        for value in call.parameters[named:] if callee.type.spelling.endswith("...)") else ():
            if value.sort is Sort.LONG_DOUBLE and is_whole(value.core):
                self._add(Kind.WIDE, value.core)
        if callee.kind == kinds.CONSTRUCTOR or not is_whole(call) or not self._outside_call(call, callee):
            for value in (
                call.parameters if callee.result_type.is_void or not callee.result_type.pointee.is_const else ()
            ):
                self._store(value)

    def _settings(self, call: Node, callee: Node) -> None:
        """A later call of the library is not to blame for what it was told here."""
        values = [value.core for value in call.parameters]
        is_plain = all(is_number(value.type) or value.type.pointee.is_record for value in values)
        if is_plain and call.is_discarded and callee.kind == kinds.FUNCTION_DECL:
            for value in (value for value in values if value.type.bits and is_whole(value)):
                if not (value.is_literal and has_own_text(value)):
                    self._add(Kind.SETTING, value, plain_name(value.type), callee.qualified_name)

    def _outside_call(self, call: Node, callee: Node) -> bool:
        """Whether it gives anything that can be compared."""
        assert call.file
        opening = next((token.end() for token in lexer.tokens(call.file.text, call.begin) if token[0] == "("), 0)
        prints = callee.name in _PRINTERS and callee.is_in_system_header and has_own_text(call)
        handed = handed_to(call, reads_all_text=prints)
        arguments, (gives, result) = handed.arguments.values(), _result(call, callee)
        if prints and not any(value.sort in REAL for value in call.parameters):
            return False
        if call.type.is_pointer and call.type.pointee.is_record and gives is not Gives.MEMORY:
            arrays = [item for item in arguments if item.holds_reals and item.passed is Passed.MEMORY]
            if arrays:
                self._add(Kind.KEEP, call, arguments=dict(enumerate(arrays[:_MOST_KEPT])))
            return False
        if gives is Gives.MEMORY and not any(item.holds_reals for item in arguments):  # an allocation
            return False
        computes = bool(result) and (handed.is_sure or call.sort in REAL or gives is Gives.OBJECT)
        skips_a_draw = gives is Gives.NOTHING and is_number(call.type) and not call.parameters
        if not (prints or computes or skips_a_draw or any(item.is_written for item in arguments)):
            return False
        self._add(
            Kind.PRINT if prints else Kind.CALL,
            call,
            result,
            without_inline_namespaces(callee.qualified_name),
            gives=gives,
            signature=plain_name(callee.type),
            arguments=handed.arguments,
            is_sure=handed.is_sure and not _OF_GPU.match(callee.qualified_name),
            is_unordered=not arguments and self._order.is_open_around(call),
            is_library=callee.is_in_system_header,
            opening=call.file.span(call.begin, opening),
        )
        return True


def _result(call: Node, callee: Node) -> tuple[Gives, str]:
    own = call.type
    if own.is_void or call.is_discarded:
        return Gives.NOTHING, ""
    if callee.result_type.is_reference:
        return Gives.OTHER, ""
    if is_number(own):
        return Gives.NUMBER, plain_name(own)
    if own.is_pointer and has_reals(contents.layout_of(own.pointee)) and not contents.is_instance(callee):
        return Gives.MEMORY, contents.layout_of(own.pointee)
    if container_layout(own):
        return Gives.CONTAINER, container_layout(own)
    return (Gives.OBJECT if object_layout(own) else Gives.OTHER), object_layout(own)


def _is_folded(call: Node, callee: Node) -> bool:
    """Whether it is a mathematical function that is not promoted, and that a compiler may work out itself."""
    values = call.parameters
    if not callee.is_in_system_header or library.operation_of(callee.name) or callee.kind != kinds.FUNCTION_DECL:
        return False
    return (
        bool(values) and call.sort in REAL and all(is_number(one.type) and contents.is_constant(one) for one in values)
    )


def _statements(node: Node) -> list[Node]:
    return node.children if node.kind == kinds.StmtExpr else []


def _holder(part: Node) -> Node:
    """The largest variable or member of plain numbers that it is an element or a field of."""
    while part.kind in (kinds.ARRAY_SUBSCRIPT_EXPR, kinds.MEMBER_REF_EXPR) or part.name == "operator[]":
        if not part.expressions or not contents.layout_of(part.expressions[0].core.type):
            break
        part = part.expressions[0].core
    return part


def _has_call_beside(call: Node) -> bool:
    """Whether another operand or argument of its expression calls a function of the user's."""
    inner = call
    while inner.parent and kinds.is_expression(inner.parent.kind):
        beside = (node for other in inner.parent.expressions if other is not inner for node in other.descendants())
        if any(node.kind == kinds.CALL_EXPR and not node.referenced.is_in_system_header for node in beside):
            return True
        inner = inner.parent
    return False
