"""Walks the project's declarations in one parse, and collects their sites."""

from dataclasses import dataclass, replace

from ciel.source import constants, kinds, lexer, libclang, pragmas
from ciel.source.callees import is_third_party
from ciel.source.layout import FileLayout
from ciel.source.ledger import Ledger
from ciel.source.libclang import clang
from ciel.source.model import Form, Format, Region, Site, Variable
from ciel.source.nodes import Node, Trait, Tree
from ciel.source.order import Order
from ciel.source.placing import Placed, Placer, UnplacedError
from ciel.source.recognise import FORMATS, Operation, is_accumulation, is_fusable, is_ordered, operations
from ciel.source.short_sums import is_short_sum
from ciel.source.targets import target_type
from ciel.source.types import Sort
from ciel.source.variables import Variables, operand_of

_CONSTANT = "it is part of a constant expression"
_UPDATES = (Form.COMPOUND, Form.STEP)


@dataclass(frozen=True, slots=True)
class _Context:
    function: str = ""
    owner: Node | None = None
    """The function or lambda whose locals may be widened here."""
    regions: tuple[Region, ...] = ()
    in_statement: bool = False
    template: bool = False
    instance: bool = False
    """In an instantiation, whose text is the template's."""
    constexpr: bool = False
    constant: bool = False
    unevaluated: bool = False


class Walk:
    def __init__(self, tree: Tree, is_c: bool) -> None:
        self._layout = layout = tree.layout
        self._is_c, self._order, self._errors = is_c, Order(is_c), tree.errors
        self.unparsed: set[tuple[str, str]] = set()
        self.placer = Placer(layout)
        self._locals = Variables(self.placer)
        self.ledger = Ledger(is_c)
        self._entered: set[int] = set()
        self._library_calls: list[Node] = []
        self._generic_lambdas: dict[tuple[int, int, int], _Context] = {}
        """By the extent of the body, the context that an instantiation takes its function and regions from."""
        self._repeats = any(file.repeated for file in layout.files.values())
        self.variables: list[Variable] = []
        self.main_end: tuple[str, int] | None = None
        self.has_kernels = self.calls_third_party = False
        self._pending: list[tuple[Node, _Context]] = []
        for cursor in layout.declarations:
            self._pending.append((Node(cursor, None, tree), _Context()))
            self._finish()
        self._follow_callbacks()

    def _finish(self) -> None:
        while self._pending:
            self._visit(*self._pending.pop())
        self.variables += self._locals.finish()

    def _follow_callbacks(self) -> None:
        """A generic lambda or functor that only the library calls is instantiated in there. To keep this short, only
        library functions that have its type in their own are entered."""
        holders = {site.function.rpartition("::")[0] for site in self.ledger.unseen() if "operator()" in site.function}
        marks = [*filter(None, holders), *(["(lambda at"] if self._generic_lambdas else [])]
        while marks and self._library_calls:
            callee = self._library_calls.pop()
            if any(mark in spelled for spelled in (callee.type.spelling, callee.scope.type.spelling) for mark in marks):
                for node in callee.descendants():
                    if node.kind == kinds.CALL_EXPR:
                        self._instantiate(node)
                self._finish()

    def _push(self, nodes: list[Node], context: _Context) -> None:
        self._pending += [(node, context) for node in reversed(nodes)]

    def _visit(self, node: Node, context: _Context) -> None:
        kind = node.kind
        if kinds.is_expression(kind):
            self._expression(node, context)
        elif kinds.is_statement(kind):
            self._statement(node, context)
        elif kind == kinds.VARIABLE_REF:
            self._locals.use(node, None)
        elif not (file := self._layout.file(libclang.place(clang.getCursorLocation(node.cursor))[0])):
            return
        elif kind in kinds.FUNCTIONS:
            self._function(file, node, context)
        elif kind in kinds.SCOPES:
            inner = replace(context, template=True) if kind in kinds.CLASS_TEMPLATES else context
            local = context.owner is not None  # a structured binding's initialiser
            self._push([child for child in node.children if local or not kinds.is_expression(child.kind)], inner)
        elif kind == kinds.VAR_DECL:
            self._variable(file, node, context)
        elif kind == kinds.PARM_DECL:
            if context.owner and not (context.instance or context.constexpr):
                self._locals.declare(file, node, context.owner)
            self._default(file, node, replace(context, owner=None, regions=()))
        elif kind == kinds.FIELD_DECL:
            self._default(file, node, context)
        else:
            self._mention(node.expressions, context)

    def _mention(self, nodes: list[Node], context: _Context) -> None:
        """For the expressions in a type, such as `decltype(x)`: they hold no sites, but pin the variables they name."""
        self._push(nodes, replace(context, owner=None, unevaluated=True))

    def _default(self, file: FileLayout, node: Node, context: _Context) -> None:
        """A default argument or a member's initialiser. A constant expression may come to use either."""
        for value in node.expressions:
            lead = file.text[node.begin : value.begin].rstrip() if node.extent[0] == value.extent[0] else ""
            if value.kind == kinds.INIT_LIST_EXPR or lead.endswith("="):
                self._push([value], replace(context, constexpr=True))
            else:
                self._mention([value], context)

    def _function(self, file: FileLayout, node: Node, context: _Context) -> None:
        if not node.children or node.children[-1].kind not in (kinds.COMPOUND_STMT, kinds.CXX_TRY_STMT):
            parameters = [child for child in node.children if child.kind == kinds.PARM_DECL]
            self._push([] if self._is_c else parameters, _Context(node.name, template=context.template))
            return
        body, scope = node.children[-1], node.scope
        name = node.name.partition("<")[0] if node.kind in (kinds.CONSTRUCTOR, kinds.DESTRUCTOR) else node.name
        if scope.kind in kinds.CLASSES:
            name = f"{scope.name}::{name}"
        elif name == "main" and scope.kind != kinds.NAMESPACE and file.text[body.end - 1] == "}":
            self.main_end = file.source.name, file.source.position(body.end - 1)
        self.has_kernels |= any(child.kind == kinds.CUDAGLOBAL_ATTR for child in node.children)
        template = context.template or node.kind == kinds.FUNCTION_TEMPLATE or scope.kind in kinds.CLASS_TEMPLATES
        around = self._generic_lambdas.get(body.extent)
        inner = _Context(
            around.function if around else name,
            node,
            around.regions if around else (("function", file.source.position(body.begin)),),
            template=template,
            instance=context.instance,
            constexpr=not self._is_c and constants.is_constexpr(node),
        )
        if any(handle == node.extent[0] and node.begin <= at < node.end for handle, at, _ in self._errors):
            self.unparsed.add((file.source.name, inner.function))
        initialisers = node.expressions if node.kind == kinds.CONSTRUCTOR else []
        self._mention([] if initialisers else node.expressions, inner)
        self._push([*(child for child in node.children if child.kind == kinds.PARM_DECL), *initialisers, body], inner)

    def _variable(self, file: FileLayout, node: Node, context: _Context) -> None:
        is_global = node.has(Trait.GLOBAL_STORAGE)
        if context.owner and not (is_global or context.instance or context.constexpr):
            self._locals.declare(file, node, context.owner)
        value = node.related(clang.Cursor_getVarDeclInitializer(node.cursor))
        if context.owner:
            self._mention([child for child in node.expressions if child.cursor.second != value.cursor.second], context)
        if not kinds.is_expression(value.kind) or (node.parent and node.parent.kind == kinds.CXX_FOR_RANGE_STMT):
            return
        if is_global if self._is_c else constants.needs_constant(node, value, is_global):
            context = replace(context, constant=True)
        elif is_global:
            context = replace(context, constexpr=True)  # what was initialised at compile time must stay so
        self._push([value], context)

    def _statement(self, node: Node, context: _Context) -> None:
        file = node.file
        children = node.children[-1:] if node.kind == kinds.CASE_STMT else node.children
        context = replace(context, in_statement=node.kind == kinds.DECL_STMT)
        if file and (node.kind in kinds.BLOCKS or node.kind == kinds.DECL_STMT):
            label = "loop" if node.kind in kinds.LOOPS else "block" if node.kind in kinds.BLOCKS else "statement"
            context = replace(context, regions=(*context.regions, (label, file.source.position(node.begin))))
        if self._is_c:
            self._operations(node, context)
        if file and node.kind == kinds.IF_STMT and not self._is_c and constants.is_constexpr_if(file, node):
            tested, children = node.expressions[:1], [child for child in children if child not in node.expressions[:1]]
            self._push(tested, replace(context, constant=True))
        self._push(children, context)

    def _expression(self, node: Node, context: _Context) -> None:
        if self._repeats and (file := node.file) and file.repeated:
            self.ledger.note_repeated(node)
        if node.kind == kinds.DECL_REF_EXPR:
            if not context.instance:
                self._locals.use(node, None if context.constant else context.owner)
            if not self._is_c:
                self._instantiate(node)
                self._mention(node.expressions, context)
            return
        if node.kind in kinds.LITERALS:
            return
        if node.kind in kinds.UNEVALUATED:
            context = replace(context, owner=None, unevaluated=True)
        if not context.in_statement and context.regions and (file := node.file):
            regions = (*context.regions, ("statement", file.source.position(node.begin)))
            context = replace(context, regions=regions, in_statement=True)
        if node.kind == kinds.LAMBDA_EXPR:
            context = self._lambda(node, context)
        elif self._is_c:
            pass
        elif node.kind in (kinds.CALL_EXPR, kinds.MEMBER_REF_EXPR):
            self._instantiate(node)
        elif node.kind == kinds.UNEXPOSED_EXPR and constants.narrows_in_braces(node):
            context = replace(context, constant=True)
        self._operations(node, context)
        fixed = constants.narrowed_constants(node) if node.kind == kinds.INIT_LIST_EXPR and not self._is_c else set()
        for child in reversed(node.children):
            self._pending.append((child, replace(context, constant=True) if child in fixed else context))

    def _lambda(self, node: Node, context: _Context) -> _Context:
        parameters = (child for child in node.children if child.kind == kinds.PARM_DECL)
        generic = any("auto" in libclang.declaration(parameter.cursor) for parameter in parameters)
        if generic or any(child.kind == kinds.TEMPLATE_TYPE_PARAMETER for child in node.children):
            context = self._generic_lambdas[node.children[-1].extent] = replace(context, template=True)
        return replace(context, owner=node, constant=False, constexpr=context.constexpr or context.constant)

    def _instantiate(self, node: Node) -> None:
        """Walk the body of the template instantiation that `node` names, if it is the project's."""
        callee = node.referenced
        if callee.kind not in kinds.FUNCTIONS - {kinds.FUNCTION_TEMPLATE} or callee.identity in self._entered:
            return
        self._entered.add(callee.identity)
        definition = callee.definition
        if definition.kind not in kinds.FUNCTIONS:
            return
        is_own = self._layout.holds(definition.cursor)
        if node.file and not self.calls_third_party and not self._layout.is_projects(definition.cursor):
            self.calls_third_party = is_third_party(definition)
        if callee.is_instance and is_own:
            self._pending.append((definition, _Context(instance=True)))
        elif callee.is_instance:
            self._library_calls.append(definition)

    def _operations(self, node: Node, context: _Context) -> None:
        if context.unevaluated:
            return
        found = list(operations(node, self._is_c))
        if context.instance:
            self.ledger.note_instantiated(node, found)
        for operation in found:
            guessed = operation.sort is Sort.DEPENDENT
            file = operation.node.file
            if not file or (guessed and (not context.template or pragmas.steers_parallel_loop(file, operation))):
                continue
            if operation.form is Form.CONSTANT and (context.instance or context.constexpr or context.constant):
                continue
            try:
                if context.constant or operation.obstacle:
                    raise UnplacedError(_CONSTANT if context.constant else operation.obstacle)
                self._add(file, operation, self.placer.place(file, operation), context)
            except UnplacedError as error:
                if error.reason and not guessed:
                    _, begin, end = operation.node.extent
                    self.ledger.leave_out(file.source.name, file.span(begin, max(end, begin + 1)), error.reason)

    def _add(self, file: FileLayout, operation: Operation, placed: Placed, context: _Context) -> None:
        if pragmas.shapes_atomic(file, operation):
            raise UnplacedError("an atomic update must keep its form")
        node, updates = operation.node, operation.form in _UPDATES
        repeatable = updates and _is_repeatable(operation.operands[0], self._is_c)
        site = Site(
            file.source.name,
            file.span(*placed.span),
            operation.form,
            operation.name,
            Format.GENERIC if not self._is_c and _is_generic(operation, context) else FORMATS[operation.sort],
            tuple(operand_of(file, *pair) for pair in zip(operation.operands, placed.operands, strict=True)),
            file.span(*placed.operator),
            context.function,
            context.regions,
            lexer.one_line(file.text[slice(*placed.operands[0])]) if repeatable else None,
            ordered=is_ordered(operation),
            used=updates and not node.is_discarded,
            constexpr=context.constexpr,
            callee=node.name if operation.form is Form.CALL else "",
            accumulates=is_accumulation(operation),
            is_short_sum=is_short_sum(operation),
            fusable=is_fusable(operation),
            conversion=operation.conversion,
            unsequenced=self._order.is_open_around(node),
        )
        if operation.lanes:
            site = replace(site, lanes=operation.lanes)
            if operation.lanes.vector or not context.instance:
                site = replace(site, form=Form.LANES, format=FORMATS[operation.sort])
        if operation.name == "reduce" and len(operation.operands) == 2:
            if context.instance:
                raise UnplacedError("the type of its sum depends on the instantiation")
            site = replace(site, target_text=node.sort.name.lower().replace("_", " "))
        if context.instance and operation.form is Form.CONVERSION:
            if (target := target_type(file, node, placed, context.owner)) is None:
                if not _feeds_operation(node):
                    self.ledger.leave_out_instance(site, "the type that it converts to depends on the instantiation")
                return
            site = replace(site, target_text=target or None)
        self.ledger.add(site, operation, context.instance)


def _is_generic(operation: Operation, context: _Context) -> bool:
    if context.instance or operation.form is Form.ALGORITHM:
        return True
    if context.constexpr:
        return operation.natural
    if operation.form in _UPDATES and not _is_repeatable(operation.operands[0], False):
        return True  # C++98 could not name the type of a pointer to it
    # Only a function can yield an lvalue, as in `return total += x;` for a reference.
    user, child = operation.node.user
    if operation.form not in _UPDATES or operation.node.is_discarded or not user:
        return False
    return not child.is_implicit and operation.node.end == operation.operands[-1].end


def _feeds_operation(conversion: Node) -> bool:
    """A promoted operation converts its own operands."""
    user, _ = conversion.user
    return user is not None and any(operations(user, False))


def _is_repeatable(node: Node, is_c: bool) -> bool:
    """Whether an lvalue has no effects, and no floating-point work of its own as in `bins[(int)(x / width)]`."""
    inside = (inner for child in node.children for inner in child.descendants())
    return not node.has_effects and not any(any(operations(inner, is_c)) for inner in inside)
