"""The one syntax tree: lazy nodes over libclang's cursors. A node is valid until its tree is closed."""

import enum
import re
from collections.abc import Iterator

from ciel.source import kinds, libclang, library
from ciel.source.layout import FileLayout, Layout
from ciel.source.libclang import Cursor, clang
from ciel.source.types import Sort, Type

# CXBinaryOperatorKind and CXUnaryOperatorKind
_BINARY = {3: "*", 4: "/", 6: "+", 7: "-", 9: ">>", 11: "<", 12: ">", 13: "<=", 14: ">=", 15: "==", 16: "!="}
_BINARY |= {20: "&&", 21: "||", 22: "=", 23: "*=", 24: "/=", 26: "+=", 27: "-=", 33: ","}
_UNARY = {1: "++", 2: "--", 3: "++", 4: "--", 5: "&", 6: "*", 7: "+", 8: "-", 10: "!"}
_REAL_WORDS = re.compile(r"\b(?:float|double)\b")
_AUTOMATIC = (1, 6)  # CX_StorageClass
_ACCESSORS = ("operator[]", "operator*", "operator->")


class Trait(enum.Enum):
    """Of a declaration. The values name the functions of libclang that tell."""

    GLOBAL_STORAGE = "Cursor_hasVarDeclGlobalStorage"
    BIT_FIELD = "Cursor_isBitField"
    CONST_METHOD = "CXXMethod_isConst"
    DEFAULTED = "CXXMethod_isDefaulted"
    STATIC_METHOD = "CXXMethod_isStatic"


class Tree:
    """The declarations of one translation unit, outside system headers. `parse.open_tree` makes one."""

    def __init__(self, layout: Layout, errors: list[tuple[int, int, str]]) -> None:
        self.layout, self.errors = layout, errors
        self._sorts: dict[int, Sort] = {}

    def sort_of(self, written: libclang.Type) -> Sort:
        if written.identity not in self._sorts:
            self._sorts[written.identity] = Type(written).sort
        return self._sorts[written.identity]

    def functions(self) -> "Iterator[Node]":
        """Each declaration of one, in order, also within namespaces and classes."""
        stack = [Node(cursor, None, self) for cursor in reversed(self.layout.declarations)]
        while stack:
            node = stack.pop()
            if node.kind in kinds.SCOPES:
                stack += reversed(node.children)
            elif node.kind in kinds.FUNCTIONS:
                yield node


class Node:
    __slots__ = (
        "_children",
        "_effects",
        "_extent",
        "_implicit",
        "_operation",
        "_sort",
        "cursor",
        "kind",
        "parent",
        "tree",
    )

    def __init__(self, cursor: Cursor, parent: "Node | None", tree: Tree) -> None:
        self.cursor, self.parent, self.tree = cursor, parent, tree
        self.kind: int = cursor.kind
        self._children: list[Node] | None = None
        self._extent: tuple[int, int, int] | None = None
        self._sort: Sort | None = None
        self._effects: bool | None = None
        self._implicit: bool | None = None if self.kind == kinds.UNEXPOSED_EXPR else False
        self._operation: tuple[str, list[Node]] | None = None

    @property
    def children(self) -> "list[Node]":
        if self._children is None:
            self._children = [Node(child, self, self.tree) for child in libclang.children(self.cursor)]
        return self._children

    @property
    def expressions(self) -> "list[Node]":
        return [child for child in self.children if kinds.is_expression(child.kind)]

    @property
    def sort(self) -> Sort:
        if self._sort is None:
            self._sort = self.tree.sort_of(clang.getCursorType(self.cursor))
        return self._sort

    @property
    def extent(self) -> tuple[int, int, int]:
        """A file's handle, and two offsets in the text that was parsed."""
        if self._extent is None:
            self._extent = self.tree.layout.extent(self.cursor)
        return self._extent

    @property
    def begin(self) -> int:
        return self.extent[1]

    @property
    def end(self) -> int:
        return self.extent[2]

    @property
    def name(self) -> str:
        """Also for a call or a name that a template has not resolved yet."""
        if found := libclang.spelling(self.cursor):
            return found
        if self.kind == kinds.CALL_EXPR and self.children:
            return self.children[0].name
        return next((child.name for child in self.children if child.kind == kinds.OVERLOADED_DECL_REF), "")

    @property
    def qualified_name(self) -> str:
        names, scope = [self.name.partition("<")[0] if self.kind == kinds.CONSTRUCTOR else self.name], self
        while (scope := scope.scope).kind in kinds.SCOPES:
            name = libclang.spelling(scope.cursor)
            names += [name] if name.isidentifier() else []
        return "::".join(reversed(names))

    @property
    def file(self) -> FileLayout | None:
        """None outside the user's files."""
        return self.tree.layout.file(self.extent[0])

    @property
    def text(self) -> str:
        return self.file.text[self.begin : self.end] if self.file else ""

    @property
    def offset(self) -> int:
        """Of a declaration's name."""
        return libclang.place(clang.getCursorLocation(self.cursor))[1]

    @property
    def type(self) -> Type:
        return Type(clang.getCursorType(self.cursor))

    @property
    def has_type_alias(self) -> bool:
        """Whether it has a floating-point type, or one made of such, that is spelled through a typedef or `auto`."""
        written = libclang.text(clang.getTypeSpelling(clang.getCursorType(self.cursor)))
        meant = _REAL_WORDS.findall(self.type.spelling)
        return meant != _REAL_WORDS.findall(written) or (bool(meant) and "auto" in libclang.declaration(self.cursor))

    @property
    def result_type(self) -> Type:
        return Type(clang.getCursorResultType(self.cursor))

    def has(self, trait: Trait) -> bool:
        # libclang takes any cursor for a declaration here, and so reads stray memory for a set of overloads.
        return kinds.is_declaration(self.kind) and bool(getattr(clang, trait.value)(self.cursor) == 1)

    @property
    def is_automatic(self) -> bool:
        """Whether a variable is on the stack, and has an address."""
        is_local = self.kind == kinds.VAR_DECL and not self.has(Trait.GLOBAL_STORAGE)
        return is_local and clang.Cursor_getStorageClass(self.cursor) in _AUTOMATIC

    @property
    def is_in_system_header(self) -> bool:
        return libclang.in_system_header(self.cursor)

    def descendants(self) -> "Iterator[Node]":
        """Itself first, and nothing that is never evaluated."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            if node.kind not in kinds.UNEVALUATED:
                stack += reversed(node.children)

    @property
    def overloads(self) -> "list[Node]":
        """For a name that a template has not resolved yet, what it can mean where it is written."""
        sets = [child.cursor for child in self.children if child.kind == kinds.OVERLOADED_DECL_REF]
        found = (clang.getOverloadedDecl(one, n) for one in sets for n in range(clang.getNumOverloadedDecls(one)))
        return [self.related(cursor) for cursor in found]

    @property
    def referenced(self) -> "Node":
        return self.related(clang.getCursorReferenced(self.cursor))

    @property
    def definition(self) -> "Node":
        """Of a function or a variable; a node of no valid kind if this unit has none."""
        return Node(clang.getCursorDefinition(self.cursor), None, self.tree)

    @property
    def record(self) -> "Node":
        """The declaration of its type."""
        return self.related(clang.getTypeDeclaration(self.type.handle))

    @property
    def scope(self) -> "Node":
        """What a declaration is a member of."""
        return self.related(clang.getCursorSemanticParent(self.cursor))

    @property
    def parameters(self) -> "list[Node]":
        count = clang.Cursor_getNumArguments(self.cursor)
        return [self.related(clang.Cursor_getArgument(self.cursor, n)) for n in range(count)]

    @property
    def arguments(self) -> "list[Node]":
        """Of a call. Those of a member operator start with its object."""
        return self.parameters

    @property
    def is_instance(self) -> bool:
        """Whether a function comes from a template, or is a member of a class that does."""
        return clang.getSpecializedCursorTemplate(self.cursor).kind in kinds.FUNCTIONS

    @property
    def identity(self) -> int:
        """The same for all nodes of one declaration."""
        return int(self.cursor.first or 0)

    def related(self, cursor: Cursor) -> "Node":
        return Node(cursor, self, self.tree)

    @property
    def is_implicit(self) -> bool:
        """An implicit conversion, or bookkeeping of the compiler's with no text of its own."""
        if self._implicit is None:
            self._implicit = len(self.children) == 1 and self.children[0].extent == self.extent
        return self._implicit

    @property
    def is_discarded(self) -> bool:
        """Whether an expression's value goes unused."""
        user, child = self.user
        while user and user.operation[0] == ",":
            if child is user.children[0]:
                return True
            user, child = user.user
        if not user or not kinds.is_statement(user.kind) or user.kind == kinds.RETURN_STMT:
            return False
        if user.parent and user.parent.kind == kinds.StmtExpr:
            return child is not user.children[-1]
        tested = user.children[-1] if user.kind == kinds.DO_STMT else user.children[0]
        return child is not tested or user.kind not in (kinds.IF_STMT, kinds.WHILE_STMT, kinds.DO_STMT)

    @property
    def core(self) -> "Node":
        """Without parentheses and implicit conversions."""
        node = self
        while (node.kind == kinds.PAREN_EXPR and node.children) or node.is_implicit:
            node = node.children[0]
        return node

    @property
    def user(self) -> "tuple[Node | None, Node]":
        """The node that takes this one's value, past parentheses and implicit conversions; and its child on the way."""
        node = self
        while node.parent and (node.parent.kind == kinds.PAREN_EXPR or node.parent.is_implicit):
            node = node.parent
        return node.parent, node

    @property
    def operation(self) -> "tuple[str, list[Node]]":
        """The symbol and operands of a built-in or overloaded operator; ('', []) for anything else."""
        if self._operation is None:
            self._operation = self._read_operation()
        return self._operation

    def _read_operation(self) -> "tuple[str, list[Node]]":
        if self.kind in (kinds.BINARY_OPERATOR, kinds.COMPOUND_ASSIGNMENT_OPERATOR) and len(self.children) == 2:
            return _BINARY.get(clang.getCursorBinaryOperatorKind(self.cursor), "?"), self.children
        if self.kind == kinds.UNARY_OPERATOR and len(self.children) == 1:
            return _UNARY.get(clang.getCursorUnaryOperatorKind(self.cursor), "?"), self.children
        if self.kind == kinds.CALL_EXPR and len(self.children) == 3:
            left, middle, right = self.children
            if middle.core.kind == kinds.DECL_REF_EXPR and (name := middle.core.name).startswith("operator"):
                symbol = name.removeprefix("operator")
                return (symbol, [left, right]) if symbol in _BINARY.values() else ("", [])
        return "", []

    @property
    def is_literal(self) -> bool:
        node = self.core
        while node.kind in kinds.CASTS or (node.kind == kinds.UNARY_OPERATOR and node.operation[0] in ("+", "-")):
            if not node.expressions:
                return True
            node = node.expressions[-1].core
        return node.kind in kinds.LITERALS

    @property
    def has_effects(self) -> bool:
        """Whether evaluating it twice, or at another moment, could change anything."""
        stack = [self]
        while stack:
            node = stack[-1]
            waiting = [child for child in node.children if child._effects is None]
            if waiting and node._effects is None:
                stack += waiting
                continue
            if node._effects is None:
                node._effects = any(child._effects for child in node.children) or node._acts()
            stack.pop()
        return bool(self._effects)

    def _acts(self) -> bool:
        if self.kind == kinds.CALL_EXPR:
            accesses = self.name in _ACCESSORS and not self.operation[0]
            computes = library.operation_of(self.name) not in (None, "sincos") or library.constant_of(self.name)
            return not ((accesses or computes) and library_call(self))
        if self.kind in (kinds.BINARY_OPERATOR, kinds.UNARY_OPERATOR):
            return self.operation[0] in ("=", "++", "--")
        return kinds.is_expression(self.kind) and self.kind not in kinds.PURE and not self.is_implicit


def library_call(call: Node) -> bool:
    return is_library_function(call.referenced)


def is_library_function(callee: Node) -> bool:
    """The project's own `log` is code like any other."""
    if callee.kind not in kinds.FUNCTIONS:
        return False
    if callee.definition.kind in kinds.FUNCTIONS:
        return callee.definition.is_in_system_header
    if callee.is_in_system_header:
        return True
    # A built-in, or a prototype written by hand of a function whose name C reserves.
    name = callee.name
    operation = library.operation_of(name)
    reserved = operation not in library.NOT_IN_C99 and name in (operation, f"{operation}f", f"{operation}l")
    scoped = callee.scope.kind in (kinds.NAMESPACE, *kinds.CLASSES)
    return name.startswith("__builtin_") or (reserved and not scoped and operation not in library.ARITHMETIC)
