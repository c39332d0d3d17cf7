"""The few calls of libclang's C interface that Ciel needs.

The wheel's own `clang.cindex` lacks some of them, and its import and its wrappers cost more than parsing a small file.
"""

import ctypes
import functools
import importlib.util
import os
from collections.abc import Container, Mapping, Sequence
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_uint, c_ulong, c_void_p
from pathlib import Path
from typing import Any, Self

from ciel.errors import CielError

_DETAILED_PREPROCESSING_RECORD, _KEEP_GOING = 0x01, 0x200
_ERROR = 3
NOT_FOUND = "file not found"
_INTEGER, _REAL = 1, 2  # CXEvalResultKind
_SUPPRESS_INITIALIZERS, _TERSE_OUTPUT = 6, 17


class Cursor(Structure):
    _fields_ = (("kind", c_int), ("xdata", c_int), ("first", c_void_p), ("second", c_void_p), ("unit", c_void_p))


class Type(Structure):
    _fields_ = (("kind", c_int), ("identity", c_void_p), ("unit", c_void_p))


class Location(Structure):
    _fields_ = (("first", c_void_p), ("second", c_void_p), ("data", c_uint))


class _Range(Structure):
    _fields_ = (("first", c_void_p), ("second", c_void_p), ("begin", c_uint), ("end", c_uint))


class _Ranges(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(_Range)))


class _String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class _UnsavedFile(Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


_Visitor = ctypes.PYFUNCTYPE(c_int, Cursor, Cursor, ctypes.py_object)
_InclusionVisitor = ctypes.PYFUNCTYPE(None, c_void_p, POINTER(Location), c_uint, ctypes.py_object)
_FieldVisitor = ctypes.PYFUNCTYPE(c_int, Cursor, ctypes.py_object)
_PLACE = [POINTER(c_void_p), POINTER(c_uint), c_void_p, POINTER(c_uint)]
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "Cursor_Evaluate": (c_void_p, [Cursor]),
    "Cursor_getVarDeclInitializer": (Cursor, [Cursor]),
    "Cursor_hasVarDeclGlobalStorage": (c_int, [Cursor]),
    "Cursor_getArgument": (Cursor, [Cursor, c_uint]),
    "Cursor_getNumArguments": (c_int, [Cursor]),
    "Cursor_getStorageClass": (c_int, [Cursor]),
    "Cursor_isBitField": (c_uint, [Cursor]),
    "CXXMethod_isConst": (c_uint, [Cursor]),
    "CXXMethod_isDefaulted": (c_uint, [Cursor]),
    "CXXMethod_isStatic": (c_uint, [Cursor]),
    "EvalResult_dispose": (None, [c_void_p]),
    "Location_isInSystemHeader": (c_int, [Location]),
    "EvalResult_getAsDouble": (ctypes.c_double, [c_void_p]),
    "EvalResult_getAsLongLong": (ctypes.c_longlong, [c_void_p]),
    "EvalResult_getKind": (c_int, [c_void_p]),
    "PrintingPolicy_dispose": (None, [c_void_p]),
    "PrintingPolicy_setProperty": (None, [c_void_p, c_int, c_uint]),
    "Type_getSizeOf": (ctypes.c_longlong, [Type]),
    "Type_visitFields": (c_uint, [Type, _FieldVisitor, ctypes.py_object]),
    "createIndex": (c_void_p, [c_int, c_int]),
    "disposeDiagnostic": (None, [c_void_p]),
    "disposeIndex": (None, [c_void_p]),
    "disposeSourceRangeList": (None, [POINTER(_Ranges)]),
    "disposeString": (None, [_String]),
    "disposeTranslationUnit": (None, [c_void_p]),
    "getArrayElementType": (Type, [Type]),
    "getArraySize": (ctypes.c_longlong, [Type]),
    "getCString": (c_char_p, [_String]),
    "getCanonicalType": (Type, [Type]),
    "getCursorBinaryOperatorKind": (c_int, [Cursor]),
    "getCursorDefinition": (Cursor, [Cursor]),
    "getCursorExtent": (_Range, [Cursor]),
    "getCursorLocation": (Location, [Cursor]),
    "getCursorPrettyPrinted": (_String, [Cursor, c_void_p]),
    "getCursorPrintingPolicy": (c_void_p, [Cursor]),
    "getCursorReferenced": (Cursor, [Cursor]),
    "getCursorResultType": (Type, [Cursor]),
    "getCursorSemanticParent": (Cursor, [Cursor]),
    "getCursorSpelling": (_String, [Cursor]),
    "getCursorType": (Type, [Cursor]),
    "getCursorUnaryOperatorKind": (c_int, [Cursor]),
    "getDiagnostic": (c_void_p, [c_void_p, c_uint]),
    "getDiagnosticLocation": (Location, [c_void_p]),
    "getDiagnosticSeverity": (c_int, [c_void_p]),
    "getDiagnosticSpelling": (_String, [c_void_p]),
    "getElementType": (Type, [Type]),
    "getFileLocation": (None, [Location, *_PLACE]),
    "getFileName": (_String, [c_void_p]),
    "getIncludedFile": (c_void_p, [Cursor]),
    "getInclusions": (None, [c_void_p, _InclusionVisitor, ctypes.py_object]),
    "getNumDiagnostics": (c_uint, [c_void_p]),
    "getNumOverloadedDecls": (c_uint, [Cursor]),
    "getOverloadedDecl": (Cursor, [Cursor, c_uint]),
    "getPointeeType": (Type, [Type]),
    "getRangeEnd": (Location, [_Range]),
    "getRangeStart": (Location, [_Range]),
    "getSkippedRanges": (POINTER(_Ranges), [c_void_p, c_void_p]),
    "getSpecializedCursorTemplate": (Cursor, [Cursor]),
    "getTranslationUnitCursor": (Cursor, [c_void_p]),
    "getTypeDeclaration": (Cursor, [Type]),
    "getTypeSpelling": (_String, [Type]),
    "isConstQualifiedType": (c_uint, [Type]),
    "isPODType": (c_uint, [Type]),
    "isVolatileQualifiedType": (c_uint, [Type]),
    "visitCXXBaseClasses": (c_uint, [Type, _FieldVisitor, ctypes.py_object]),
    "visitChildren": (c_uint, [Cursor, _Visitor, ctypes.py_object]),
}


@functools.cache
def native_folder() -> Path:
    spec = importlib.util.find_spec("clang")
    folder = Path(spec.origin).with_name("native") if spec and spec.origin else None
    if not folder or not (folder / "resource").is_dir():
        raise CielError(
            "the package libclang-ng is missing, or another `clang` package has replaced it; run "
            "`pip uninstall clang libclang` and `pip install --force-reinstall 'libclang-ng==22.*'`"
        )
    return folder


class _Library:
    """Binds each function at its first use. Only parsing is long enough to be worth releasing the GIL."""

    def __getattr__(self, name: str) -> Any:
        path = str(native_folder() / "libclang.so")
        if name == "parseTranslationUnit":
            function = ctypes.CDLL(path).clang_parseTranslationUnit
            function.restype = c_void_p
            function.argtypes = [c_void_p, c_char_p, POINTER(c_char_p), c_int, POINTER(_UnsavedFile), c_uint, c_uint]
        else:
            function = getattr(ctypes.PyDLL(path), f"clang_{name}")
            function.restype, function.argtypes = _SIGNATURES[name]
        setattr(self, name, function)
        return function


clang = _Library()


def _collect(cursor: Cursor, parent: Cursor, found: list[Cursor]) -> int:
    found.append(cursor)
    return 1  # go on with the next sibling


def children(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []
    clang.visitChildren(cursor, _COLLECT, found)
    return found


def _collect_kinds(cursor: Cursor, parent: Cursor, wanted: tuple[Container[int], list[Cursor]]) -> int:
    if cursor.kind in wanted[0]:
        wanted[1].append(cursor)
    return 2  # go on with its children


def find_within(cursor: Cursor, kinds: Container[int]) -> list[Cursor]:
    """The descendants of these kinds, with no node made for the others."""
    found: list[Cursor] = []
    clang.visitChildren(cursor, _COLLECT_KINDS, (kinds, found))
    return found


def _collect_field(field: Cursor, found: list[Cursor]) -> int:
    found.append(field)
    return 1


def field_types(record: Type) -> list[Type]:
    """Empty for any other type."""
    found: list[Cursor] = []
    clang.Type_visitFields(record, _COLLECT_FIELD, found)
    return [clang.getCursorType(field) for field in found]


def members(record: Type) -> list[tuple[str, Type]]:
    """Its bases, which have no name, and its fields."""
    bases: list[Cursor] = []
    fields: list[Cursor] = []
    clang.visitCXXBaseClasses(record, _COLLECT_FIELD, bases)
    clang.Type_visitFields(record, _COLLECT_FIELD, fields)
    named = [(spelling(field), clang.getCursorType(field)) for field in fields]
    return [*(("", clang.getCursorType(base)) for base in bases), *named]


def _note_inclusion(file: int, stack: Any, depth: int, found: list[tuple[int, bool]]) -> None:
    found.append((file, depth > 0 and not place(stack[0])[0]))


_COLLECT, _COLLECT_FIELD = _Visitor(_collect), _FieldVisitor(_collect_field)
_COLLECT_KINDS, _NOTE_INCLUSION = _Visitor(_collect_kinds), _InclusionVisitor(_note_inclusion)


def text(string: _String) -> str:
    value = os.fsdecode(clang.getCString(string) or b"")
    clang.disposeString(string)
    return value


def spelling(cursor: Cursor) -> str:
    return text(clang.getCursorSpelling(cursor))


def declaration(cursor: Cursor) -> str:
    """Without its body or initialiser, and as it is after the preprocessor."""
    policy = clang.getCursorPrintingPolicy(cursor)
    clang.PrintingPolicy_setProperty(policy, _SUPPRESS_INITIALIZERS, 1)
    clang.PrintingPolicy_setProperty(policy, _TERSE_OUTPUT, 1)
    printed = text(clang.getCursorPrettyPrinted(cursor, policy))
    clang.PrintingPolicy_dispose(policy)
    return printed


def in_system_header(cursor: Cursor) -> bool:
    return bool(clang.Location_isInSystemHeader(clang.getCursorLocation(cursor)))


def place(location: Location) -> tuple[int, int]:
    """A file's handle and a byte offset. A token of a macro's body is at the use, an argument where written."""
    file, offset = c_void_p(), c_uint()
    clang.getFileLocation(location, byref(file), None, None, byref(offset))
    return file.value or 0, offset.value


def extent(cursor: Cursor) -> tuple[int, int, int]:
    """A file's handle and two byte offsets. The handle is 0 when the two ends are not in one file."""
    whole = clang.getCursorExtent(cursor)
    file, begin = place(clang.getRangeStart(whole))
    last, end = place(clang.getRangeEnd(whole))
    return file if file == last else 0, begin, end


def is_constant(cursor: Cursor) -> bool:
    result = clang.Cursor_Evaluate(cursor)
    if result:
        clang.EvalResult_dispose(result)
    return bool(result)


def number_of(cursor: Cursor) -> float | None:
    result = clang.Cursor_Evaluate(cursor)
    readers = {_INTEGER: clang.EvalResult_getAsLongLong, _REAL: clang.EvalResult_getAsDouble}
    read = readers.get(clang.EvalResult_getKind(result)) if result else None
    value: float | None = read(result) if read else None
    clang.EvalResult_dispose(result)
    return value


def is_zero(literal: Cursor) -> bool:
    return number_of(literal) == 0


class TranslationUnit:
    """Cursors are valid inside its `with` block. `contents` stands in for files on disk."""

    def __init__(self, source: Path, arguments: Sequence[str], contents: Mapping[Path, bytes]) -> None:
        words = [os.fsencode(word) for word in ("-resource-dir", str(native_folder() / "resource"), *arguments)]
        files = [_UnsavedFile(os.fsencode(path), data, len(data)) for path, data in contents.items()]
        self._index = clang.createIndex(0, 0)
        self._handle = clang.parseTranslationUnit(
            self._index,
            os.fsencode(source),
            (c_char_p * len(words))(*words),
            len(words),
            (_UnsavedFile * len(files))(*files),
            len(files),
            _DETAILED_PREPROCESSING_RECORD | _KEEP_GOING,
        )
        if not self._handle:
            clang.disposeIndex(self._index)
            raise CielError(f"libclang cannot read {source} with the flags {' '.join(arguments)}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        clang.disposeTranslationUnit(self._handle)
        clang.disposeIndex(self._index)

    def top_level(self) -> list[Cursor]:
        return children(clang.getTranslationUnitCursor(self._handle))

    def inclusions(self) -> list[tuple[int, bool]]:
        """A file's handle for each time that it is read, and whether the command line asked for that."""
        found: list[tuple[int, bool]] = []
        clang.getInclusions(self._handle, _NOTE_INCLUSION, found)
        return found

    def skipped(self, file: int) -> list[tuple[int, int]]:
        """The stretches of a file that its conditional directives left out, by their offsets."""
        listed = clang.getSkippedRanges(self._handle, file)
        ranges = listed.contents.ranges[: listed.contents.count]
        found = [(place(clang.getRangeStart(item))[1], place(clang.getRangeEnd(item))[1]) for item in ranges]
        clang.disposeSourceRangeList(listed)
        return found

    def errors(self) -> list[tuple[int, int, str]]:
        """The file's handle, the offset and the message of each. Those in the system's headers, which a preprocessed
        source holds too, are left out unless a file is missing."""
        found = []
        for number in range(clang.getNumDiagnostics(self._handle)):
            diagnostic = clang.getDiagnostic(self._handle, number)
            if clang.getDiagnosticSeverity(diagnostic) >= _ERROR:
                location = clang.getDiagnosticLocation(diagnostic)
                message = text(clang.getDiagnosticSpelling(diagnostic))
                if NOT_FOUND in message or not clang.Location_isInSystemHeader(location):
                    found.append((*place(location), message))
            clang.disposeDiagnostic(diagnostic)
        return found
