"""The types of a syntax tree, and the classes of them that matter to floating point."""

import enum
import re

from ciel.source import libclang
from ciel.source.libclang import clang


class Sort(enum.Enum):
    FLOAT = enum.auto()
    DOUBLE = enum.auto()
    LONG_DOUBLE = enum.auto()
    COMPLEX_FLOAT = enum.auto()
    COMPLEX_DOUBLE = enum.auto()
    COMPLEX_CLASS = enum.auto()
    HALF = enum.auto()
    BOOL = enum.auto()
    INT = enum.auto()
    LONG = enum.auto()
    UNSIGNED_LONG = enum.auto()
    DEPENDENT = enum.auto()
    EXOTIC = enum.auto()
    """Floating point that no one scalar call can stand for: SIMD vectors, `__float128`, `valarray`."""
    OTHER = enum.auto()


REAL = frozenset({Sort.FLOAT, Sort.DOUBLE, Sort.LONG_DOUBLE})
INTEGRAL = frozenset({Sort.INT, Sort.LONG, Sort.UNSIGNED_LONG})
COMPLEX = frozenset({Sort.COMPLEX_FLOAT, Sort.COMPLEX_DOUBLE, Sort.COMPLEX_CLASS})
FLOATING = REAL | COMPLEX | {Sort.HALF, Sort.EXOTIC}

# CXTypeKind
_BUILT_IN = {3: Sort.BOOL, 21: Sort.FLOAT, 22: Sort.DOUBLE, 23: Sort.LONG_DOUBLE, 26: Sort.DEPENDENT, 30: Sort.EXOTIC}
_BUILT_IN |= dict.fromkeys((4, 5, 8, 9, 13, 14, 16, 17, 106), Sort.INT) | dict.fromkeys((18, 19), Sort.LONG)
_BUILT_IN |= dict.fromkeys((10, 11), Sort.UNSIGNED_LONG) | dict.fromkeys((32, 39), Sort.HALF)
_UNEXPOSED, _AUTO = 1, 118
_VOID, _POINTER, _RECORD, _ARRAY, _VARIABLE_ARRAY, _DEPENDENT_ARRAY = 2, 101, 105, 112, 115, 116
_REFERENCES, _VECTORS = (103, 104), (113, 176)
_UNSIGNED_BITS = {4: 8, 5: 8, 8: 16, 9: 32, 10: 64, 11: 64}
_SIGNED_BITS = {13: 8, 14: 8, 16: 16, 17: 32, 18: 64, 19: 64}
_SPELLED = (
    (r"_Complex float", Sort.COMPLEX_FLOAT),
    (r"_Complex double", Sort.COMPLEX_DOUBLE),
    (r"(std|thrust|cuda::std)::(\w+::)?complex<(float|double)>", Sort.COMPLEX_CLASS),
    (r"__half2?|__nv_bfloat162?", Sort.HALF),
    (r"_Complex long double", Sort.EXOTIC),
    (r"std::(valarray|complex)<[a-z ]*(float|double)>", Sort.EXOTIC),
)


class Type:
    """A type with its typedefs resolved."""

    def __init__(self, written: libclang.Type) -> None:
        self.handle: libclang.Type = clang.getCanonicalType(written)
        kind = self.handle.kind
        self.is_void, self.is_pointer, self.is_record = kind == _VOID, kind == _POINTER, kind == _RECORD
        self.is_array, self.has_variable_length = kind in (_ARRAY, _VARIABLE_ARRAY), kind == _VARIABLE_ARRAY
        self.is_reference, self.is_lvalue_reference = kind in _REFERENCES, kind == _REFERENCES[0]
        self.is_integer = 3 <= kind <= 20
        self.is_dependent = _BUILT_IN.get(kind) is Sort.DEPENDENT or kind in (_UNEXPOSED, _DEPENDENT_ARRAY)
        self.is_signed = kind in _SIGNED_BITS
        self.bits = _SIGNED_BITS.get(kind) or _UNSIGNED_BITS.get(kind, 0)
        """Of an integer type from `char` to `long long`; otherwise 0."""

    @property
    def spelling(self) -> str:
        return libclang.text(clang.getTypeSpelling(self.handle))

    @property
    def name(self) -> str:
        return self.spelling.removeprefix("const ")

    @property
    def sort(self) -> Sort:
        if self.handle.kind in _BUILT_IN:
            return _BUILT_IN[self.handle.kind]
        if self.handle.kind in (_UNEXPOSED, _AUTO):
            return Sort.DEPENDENT
        if self.lane:
            return Sort.EXOTIC
        spelled = re.sub(r"\b(const|volatile|struct) ", "", self.spelling)
        return next((sort for pattern, sort in _SPELLED if re.fullmatch(pattern, spelled)), Sort.OTHER)

    @property
    def lane(self) -> Sort | None:
        """Of a SIMD vector of `float` or `double`, which."""
        sort = Type(clang.getElementType(self.handle)).sort if self.handle.kind in _VECTORS else None
        return sort if sort in (Sort.FLOAT, Sort.DOUBLE) else None

    @property
    def is_const(self) -> bool:
        return bool(clang.isConstQualifiedType(self.handle))

    @property
    def is_plain_data(self) -> bool:
        return bool(clang.isPODType(self.handle))

    @property
    def length(self) -> int:
        """Of an array of a fixed size; otherwise -1."""
        return int(clang.getArraySize(self.handle))

    @property
    def pointee(self) -> "Type":
        return Type(clang.getPointeeType(self.handle))
