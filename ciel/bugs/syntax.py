"""The functions of a unit as trees of nodes, and the spots in them that a repair can be tried at."""

import bisect
import ctypes
import enum
import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ciel.promote.edits import Edit
from ciel.result import Evidence
from ciel.source import kinds, lexer, libclang
from ciel.source.libclang import Cursor, TranslationUnit, Type, clang
from ciel.source.text import EXPANSION_LIMIT, SourceFile, Span, readable

# Values of CXTypeKind.
VOID, POINTER, RECORD, ENUM, ARRAY = 2, 101, 105, 106, 112
ARITHMETIC = range(3, 24)
REAL = (21, 22, 23)
SIGNED = (17, 18, 19)
DEPENDENT = (1, 26, 116)
ARRAYS = (ARRAY, 115)

_OWN_FILES = Path(__file__).resolve().parents[1]
_SIGNATURES: dict[str, tuple[Any, Any]] = {
    "CXXMethod_isDefaulted": (ctypes.c_uint, Cursor),
    "Cursor_isBitField": (ctypes.c_uint, Cursor),
    "getArraySize": (ctypes.c_longlong, Type),
    "getCursorResultType": (Type, Cursor),
    "getPointeeType": (Type, Type),
    "getTypeDeclaration": (Cursor, Type),
    "isPODType": (ctypes.c_uint, Type),
}


@functools.cache
def _bound(name: str) -> Any:
    function = getattr(ctypes.PyDLL(str(libclang.native_folder() / "libclang.so")), f"clang_{name}")
    result, argument = _SIGNATURES[name]
    function.restype, function.argtypes = result, [argument]
    return function


def ask(name: str, about: Cursor | Type) -> Any:
    """One of libclang's functions that only this package needs."""
    return _bound(name)(about)


def type_of(cursor: Cursor) -> Type:
    found: Type = clang.getCanonicalType(clang.getCursorType(cursor))
    return found


def type_name(kind: Type) -> str:
    return libclang.text(clang.getTypeSpelling(clang.getCanonicalType(kind))).removeprefix("const ")


def span(begin: int, end: int) -> Span:
    return begin * EXPANSION_LIMIT, end * EXPANSION_LIMIT


class Fault(enum.Enum):
    """The values are the kinds of evidence."""

    UNINITIALISED = "uninitialised"
    OVERFLOW = "signed-overflow"
    SHIFT = "shift-out-of-range"
    DIVISION = "integer-division-by-zero"
    CONVERSION = "conversion-out-of-range"
    INDEX = "out-of-bounds"
    RETURN = "missing-return"
    ALIASING = "strict-aliasing"
    ORDER = "evaluation-order"


@dataclass(frozen=True)
class Spot:
    """A place where a fault could be, with the edits that would give it a defined meaning."""

    fault: Fault
    file: str
    offset: int
    function: str
    subject: str
    """What is there, to begin a sentence."""
    edits: tuple[Edit, ...]
    lines: range
    source: SourceFile = field(compare=False, repr=False)
    weight: float = field(default=1.0, compare=False)
    """How likely it is to be at fault. 0 if the edits are right only where a sanitizer saw the fault."""

    def evidence(self, detail: str, kind: str | None = None) -> Evidence:
        where = span(self.offset, self.offset + 1)
        place = self.source.place(where, where[0])
        return Evidence(
            kind=kind or self.fault.value,
            detail=detail,
            file=self.file,
            line=place.line,
            column=place.column,
            function=self.function,
            source=place.lines[0],
        )


class File:
    def __init__(self, handle: int, source: SourceFile) -> None:
        self.handle, self.source = handle, source
        self.macros: list[tuple[int, int]] = []

    def macro_around(self, offset: int) -> tuple[int, int] | None:
        """The use of a macro that starts at `offset`, or the last one before it if that holds it."""
        index = bisect.bisect_right(self.macros, offset, key=lambda use: use[0]) - 1
        return self.macros[index] if index >= 0 and offset < self.macros[index][1] else None


class Node:
    """Valid while its translation unit is."""

    def __init__(self, cursor: Cursor, file: File, function: str) -> None:
        self.cursor, self.kind, self.file, self.function = cursor, cursor.kind, file, function

    @functools.cached_property
    def extent(self) -> tuple[int, int]:
        handle, begin, end = libclang.extent(self.cursor)
        return (begin, end) if handle == self.file.handle else (0, 0)

    @functools.cached_property
    def children(self) -> list["Node"]:
        return [Node(child, self.file, self.function) for child in libclang.children(self.cursor)]

    @property
    def text(self) -> str:
        return self.file.source.text[slice(*self.extent)]

    @property
    def name(self) -> str:
        return libclang.spelling(self.cursor)

    @property
    def offset(self) -> int:
        """Of a declaration's name."""
        return libclang.place(clang.getCursorLocation(self.cursor))[1]

    @property
    def core(self) -> "Node":
        """Without parentheses and implicit conversions."""
        node = self
        while node.kind in (kinds.UNEXPOSED_EXPR, kinds.PAREN_EXPR) and len(node.children) == 1:
            node = node.children[0]
        return node

    @property
    def is_written(self) -> bool:
        """Whether its text is all of it and no more. Extents that cross a macro's edge are wrong."""
        begin, end = self.extent
        first, last = self.file.macro_around(begin), self.file.macro_around(end)
        if begin >= end or (last and last[0] == end) or (first and first[0] == begin and first[1] >= end):
            return False
        balanced = all(self.text.count(left) == self.text.count(right) for left, right in ("()", "[]"))
        return balanced and (first if first and first[0] < begin else None) == last

    def descendants(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            if node.kind not in kinds.UNEVALUATED:
                stack += reversed(node.children)

    def quoted(self) -> str:
        text = readable(lexer.one_line(self.text))
        return f"`{text if len(text) <= 60 else text[:57] + '...'}`"

    def spot(self, fault: Fault, offset: int, subject: str, *edits: Edit, weight: float = 1.0) -> Spot:
        source = self.file.source
        first, last = (source.line(position) for position in span(*self.extent))
        return Spot(fault, source.name, offset, self.function, subject, edits, range(first, last + 1), source, weight)


class Tree:
    """The project's own part of a translation unit."""

    def __init__(self, unit: TranslationUnit, main: Path, root: Path) -> None:
        self._main, self._root = Path(os.path.realpath(main)), Path(os.path.realpath(root))
        self._files: dict[int, File | None] = {}
        self._declarations = []
        for cursor in unit.top_level():
            if cursor.kind == kinds.MACRO_DEFINITION or not (file := self.file_of(cursor)):
                continue
            if cursor.kind == kinds.MACRO_INSTANTIATION:
                file.macros.append(libclang.extent(cursor)[1:])
            elif cursor.kind != kinds.INCLUSION_DIRECTIVE:
                self._declarations.append(cursor)
        for file in filter(None, self._files.values()):
            file.macros.sort()

    def file_of(self, cursor: Cursor) -> File | None:
        location = clang.getCursorLocation(cursor)
        handle = libclang.place(location)[0]
        if handle and handle not in self._files:
            path = Path(os.path.realpath(libclang.text(clang.getFileName(handle))))
            foreign = clang.Location_isInSystemHeader(location) or path.is_relative_to(_OWN_FILES)
            self._files[handle] = None
            if path == self._main or (not foreign and path.is_file()):
                source = SourceFile(os.path.relpath(path, self._root), path, path.read_bytes().decode("latin-1"))
                self._files[handle] = File(handle, source)
        return self._files.get(handle)

    def functions(self) -> Iterator[Node]:
        """Those that have a body, which is their last child."""
        stack = self._declarations[::-1]
        while stack:
            cursor = stack.pop()
            if cursor.kind in kinds.SCOPES:
                stack += libclang.children(cursor)[::-1]
            elif cursor.kind in kinds.FUNCTIONS and (file := self.file_of(cursor)):
                node = Node(cursor, file, _qualified(cursor))
                if node.children and node.children[-1].kind == kinds.COMPOUND_STMT:
                    yield node


def _qualified(cursor: Cursor) -> str:
    names = [
        libclang.spelling(cursor).partition("<")[0] if cursor.kind == kinds.CONSTRUCTOR else libclang.spelling(cursor)
    ]
    while (cursor := clang.getCursorSemanticParent(cursor)).kind in kinds.SCOPES:
        names.append(libclang.spelling(cursor))
    return "::".join(name for name in reversed(names) if name)
