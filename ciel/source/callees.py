"""What Ciel must know of a third party's code: which of its functions compute, and which of its types hold numbers.

Both are read from the instantiated templates. Eigen's `a + b` only builds an expression, and `m.col(j)` a view, so
neither computes. The `operator=` that evaluates them does.
"""

import re
from pathlib import Path

from ciel.source import kinds, libclang
from ciel.source.libclang import Cursor, clang
from ciel.source.nodes import Node, Tree
from ciel.source.types import FLOATING, Sort, Type

_ARITHMETIC = frozenset({3, 4, 6, 7, 23, 24, 26, 27})  # CXBinaryOperatorKind: * / + - and their assignments
_OPERATORS = (kinds.BINARY_OPERATOR, kinds.COMPOUND_ASSIGNMENT_OPERATOR)
_OF_THE_TOOLCHAIN = re.compile(
    r"/include/(c\+\+|[\w-]*linux[\w-]*)/|/lib(64)?/(gcc[\w-]*|clang)/|^/usr/include/\w+\.h$"
)
_OF_CIEL = f"{Path(__file__).resolve().parents[1]}/"


def is_of_toolchain(header: str) -> bool:
    """Whether it is the C or C++ library's, the compiler's, or one that Ciel adds, as for the host runner."""
    return header.startswith(_OF_CIEL) or bool(_OF_THE_TOOLCHAIN.search(header))


def is_third_party(definition: Node) -> bool:
    """For a function outside the project's files."""
    handle, _ = libclang.place(clang.getCursorLocation(definition.cursor))
    return bool(handle) and not is_of_toolchain(libclang.text(clang.getFileName(handle)))


class Callees:
    """Valid while its tree is open."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._computes: dict[int, bool] = {}
        self._holds: dict[int, bool] = {}
        self.fields: set[str] = set()
        """The names of the members through which the numbers of the types asked about are reached."""

    def computes(self, function: Node) -> bool:
        """Whether a function that a header defines does floating-point arithmetic, or calls one that does. The
        project's own callbacks do not count."""
        definition = function.definition
        if definition.kind not in kinds.FUNCTIONS or self._tree.layout.is_projects(definition.cursor):
            return False
        way, entered = [(definition.identity, [definition.cursor])], {definition.identity}
        while way:
            if not way[-1][1]:
                way.pop()
                continue
            cursor = way[-1][1].pop()
            identity = int(cursor.first or 0)
            known = self._computes.get(identity)
            callees = None if known else [] if known is False else self._callees_of(cursor)
            if callees is None:
                self._computes |= dict.fromkeys([identity, *(caller for caller, _ in way)], True)
                return True
            fresh = {int(item.first or 0): item for item in callees if int(item.first or 0) not in entered}
            entered |= fresh.keys()
            way.append((identity, list(fresh.values())))
        self._computes |= dict.fromkeys(entered, False)
        return False

    def _callees_of(self, function: Cursor) -> list[Cursor] | None:
        """None if the function itself computes. A routine with no body that takes or gives reals is taken to."""
        callees = []
        for cursor in libclang.find_within(function, (kinds.CALL_EXPR, *_OPERATORS)):
            if cursor.kind != kinds.CALL_EXPR:
                if clang.getCursorBinaryOperatorKind(cursor) in _ARITHMETIC and self._is_floating(cursor):
                    return None
                continue
            declared = clang.getCursorReferenced(cursor)
            definition = clang.getCursorDefinition(declared)
            if definition.kind in kinds.FUNCTIONS:
                callees += [] if self._tree.layout.is_projects(definition) else [definition]
            elif declared.kind == kinds.FUNCTION_DECL and self._is_numeric_routine(Node(declared, None, self._tree)):
                return None
        return callees

    def _is_floating(self, expression: Cursor) -> bool:
        return self._tree.sort_of(clang.getCursorType(expression)) in FLOATING

    def _is_numeric_routine(self, routine: Node) -> bool:
        pointees = (item.type.pointee for item in routine.parameters if item.type.is_pointer)
        if any(pointee.sort in FLOATING for pointee in pointees):
            return True
        return routine.result_type.sort in FLOATING and any(item.sort in FLOATING for item in routine.parameters)

    def holds_numbers(self, type_: Type) -> bool:
        """Whether it is floating point, or leads to that through members, elements and pointers."""
        identity = type_.handle.identity
        if identity not in self._holds:
            self._holds[identity] = False  # for a type that leads back to itself
            self._holds[identity] = self._look_into(type_)
        return self._holds[identity]

    def _look_into(self, type_: Type) -> bool:
        if type_.is_pointer or type_.is_reference:
            return self.holds_numbers(type_.pointee)
        if type_.is_array:
            return self.holds_numbers(Type(clang.getArrayElementType(type_.handle)))
        if not type_.is_record:
            return type_.sort in FLOATING
        members = libclang.members(type_.handle)
        holding = [self.holds_numbers(Type(written)) for _, written in members]
        if any(holding):
            for (name, written), holds in zip(members, holding, strict=True):
                self._note(name, Type(written), holds)
        return any(holding)

    def _note(self, name: str, type_: Type, holds: bool) -> None:
        """A class beside the numbers may be a table of pivots, without which they mean nothing."""
        if name.isidentifier() and not type_.is_pointer and (holds or type_.is_record):
            self.fields.add(name)
        if type_.is_record and not holds and type_.sort is Sort.OTHER:
            self.fields.update(
                inner for inner, item in libclang.members(type_.handle) if inner and Type(item).is_record
            )
