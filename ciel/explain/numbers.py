"""IEEE arithmetic in any binary format, computed exactly."""

import ctypes
import enum
import functools
import math
import operator
import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ciel.source.model import Format

Real = float | Fraction
"""A Fraction only for a finite value that a double cannot hold."""


class Wider(enum.Enum):
    QUAD = enum.auto()
    EXACT = enum.auto()


TYPES = {
    Format.FLOAT: "float",
    Format.DOUBLE: "double",
    Format.LONG_DOUBLE: "long double",
    Format.INTEGER: "long long",
    Format.COMPLEX_FLOAT: "float _Complex",
    Format.COMPLEX_DOUBLE: "double _Complex",
}
SUFFIXES = {Format.FLOAT: "f", Format.LONG_DOUBLE: "l"}
COMPLEX = {Format.COMPLEX_FLOAT: Format.FLOAT, Format.COMPLEX_DOUBLE: Format.DOUBLE}
_NATIVE = (Format.FLOAT, Format.DOUBLE)
_PACKED = dict(zip((*_NATIVE, Format.INTEGER, *COMPLEX), ("<f", "<d", "<q", "<2f", "<2d"), strict=True))
# The digits, and the exponents of the smallest and largest normal numbers.
_LAYOUT: dict[Format | Wider, tuple[int, int, int]] = {
    Format.FLOAT: (24, -126, 127),
    Format.DOUBLE: (53, -1022, 1023),
    Format.LONG_DOUBLE: (64, -16382, 16383),
    Wider.QUAD: (113, -16382, 16383),
    Wider.EXACT: (4400, -(1 << 16), 1 << 16),
}
_OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}


@dataclass(frozen=True, slots=True)
class Value:
    """As captured. `kind` is a key of `TYPES`."""

    kind: Format
    real: Real
    imaginary: Real = 0.0
    bits: int = 0
    constant: bool = False

    @property
    def is_complex(self) -> bool:
        return self.kind in COMPLEX

    @property
    def is_finite(self) -> bool:
        return is_finite(self.real)

    @property
    def is_nan(self) -> bool:
        return is_nan(self.real)

    @property
    def is_subnormal(self) -> bool:
        return is_subnormal(self.real, part(self.kind))

    @property
    def text(self) -> str:
        if self.kind is Format.INTEGER:
            return str(int(self.real)) if is_finite(self.real) else "nan"
        return spelled(self.real) + (f",{spelled(self.imaginary)}" if self.is_complex else "")


def part(kind: Format) -> Format:
    """The format of a real part."""
    return COMPLEX.get(kind, kind)


def decode(kind: Format, bits: int, constant: bool = False) -> Value:
    data = bits.to_bytes(16, "little")
    if kind is Format.LONG_DOUBLE:
        digits, exponent, sign = bits % (1 << 64), bits >> 64 & 0x7FFF, -1 if bits >> 79 & 1 else 1
        if exponent == 0x7FFF or not digits:
            size = 0.0 if exponent != 0x7FFF else math.nan if digits % (1 << 63) else math.inf
            return Value(kind, sign * size, 0.0, bits, constant)
        return Value(
            kind,
            rounded(sign * digits * Fraction(2) ** (max(exponent, 1) - 16446), Format.LONG_DOUBLE),
            0.0,
            bits,
            constant,
        )
    first, *rest = struct.unpack_from(_PACKED[kind], data)
    real = rounded(Fraction(first), Format.LONG_DOUBLE) if kind is Format.INTEGER else first
    return Value(kind, real, rest[0] if rest else 0.0, bits, constant)


def is_nan(x: Real) -> bool:
    return x != x


def is_finite(x: Real) -> bool:
    return isinstance(x, Fraction) or math.isfinite(x)


def magnitude(x: Real) -> Real:
    return -x if x < 0 else x


def is_subnormal(x: Real, kind: Format) -> bool:
    return kind in _NATIVE and 0 < magnitude(x) < 2.0 ** _LAYOUT[kind][1]


def identity(x: Real) -> object:
    """Equal for equal values. Zeros differ by sign, and NaNs are all one."""
    return x if isinstance(x, Fraction) else x.hex()


def same(a: Real, b: Real) -> bool:
    return identity(a) == identity(b)


def _exponent(x: Fraction) -> int:
    guess = abs(x.numerator).bit_length() - x.denominator.bit_length()
    return guess - (abs(x) < Fraction(2) ** guess)


def rounded(x: Real, kind: Format | Wider) -> Real:
    if isinstance(x, float):
        return ctypes.c_float(x).value if kind is Format.FLOAT else x
    if not x:
        return 0.0
    digits, lowest, highest = _LAYOUT[kind]
    step = Fraction(2) ** (max(_exponent(x), lowest) - digits + 1)
    result = round(x / step) * step
    if not result or (exponent := _exponent(result)) > highest:
        return (math.inf if result else 0.0) * (1 if x > 0 else -1)
    return float(result) if (exponent < 1023 and float(result) == result) or kind in _NATIVE else result


def flushed(x: Real, kind: Format) -> Real:
    return math.copysign(0.0, x) if is_subnormal(x, kind) else x


def _native(operation: str, a: float, b: float) -> float:
    if operation == "div" and b == 0:
        return a * math.copysign(math.inf, b)
    return float(_OPERATORS[operation](a, b))


def _stand_in(x: Real) -> float:
    """Beside a zero, an infinity or a NaN, only the sign of an ordinary factor matters."""
    return x if isinstance(x, float) else 1.0 if x > 0 else -1.0


def compute(operation: str, a: Real, b: Real, kind: Format | Wider) -> Real:
    """add, sub, mul or div, rounded once. A double holds enough digits for a float to be rounded from it."""
    if kind in _NATIVE and isinstance(a, float) and isinstance(b, float):
        return rounded(_native(operation, a, b), kind)
    zeros = (a == 0 and b == 0) if operation in ("add", "sub") else (a == 0 or b == 0)
    if zeros or not (is_finite(a) and is_finite(b)):
        return _native(operation, _stand_in(a), _stand_in(b))
    return rounded(_OPERATORS[operation](Fraction(a), Fraction(b)), kind)


def fused(a: Real, b: Real, c: Real, kind: Format | Wider) -> Real:
    is_ordinary = a and b and is_finite(a) and is_finite(b)
    return compute("add", Fraction(a) * Fraction(b) if is_ordinary else compute("mul", a, b, kind), c, kind)


def ulps(a: Real, b: Real, kind: Format) -> int | None:
    """How many steps of the format lie between two finite values."""
    if not (is_finite(a) and is_finite(b)) or kind not in _LAYOUT:
        return None
    digits, lowest, _ = _LAYOUT[kind]

    def rank(x: Fraction) -> int:
        exponent = max(_exponent(x), lowest) if x else lowest
        steps = ((exponent - lowest) << digits - 1) + int(abs(x) / Fraction(2) ** (exponent - digits + 1))
        return steps if x > 0 else -steps

    return abs(rank(Fraction(a)) - rank(Fraction(b)))


def spelled(x: Real) -> str:
    """As C99 writes it in hexadecimal, with no trailing zeros."""
    if isinstance(x, Fraction):
        exponent = _exponent(x)
        fraction = int((abs(x) / Fraction(2) ** exponent - 1) * (1 << 112))
        text = f"{'-' if x < 0 else ''}0x1.{fraction:028x}p{exponent:+d}"
    else:
        text = x.hex()
    digits, p, power = text.partition("p")
    return digits.rstrip("0").rstrip(".") + p + power if p else text


class _LongDouble(ctypes.c_longdouble):
    """ctypes would round its own type to a Python float."""


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libm.so.6")


def library_call(name: str, arguments: list[Real], kind: Format) -> Real | None:
    """What this machine's C library gives in a real format. None when it lacks the function."""
    if name == "ldexp" or any(isinstance(x, Fraction) for x in arguments):
        return None
    try:
        function = _library()[name + SUFFIXES.get(kind, "")]
    except (OSError, AttributeError):
        return None
    is_x87 = kind is Format.LONG_DOUBLE and bytes(ctypes.c_longdouble(1))[7:10] == b"\x80\xff\x3f"
    type_: Any = {Format.FLOAT: ctypes.c_float, Format.DOUBLE: ctypes.c_double}.get(kind, ctypes.c_longdouble)
    function.restype = type_ = _LongDouble if is_x87 else type_
    result = function(*(type_(float(x)) for x in arguments))
    return decode(Format.LONG_DOUBLE, int.from_bytes(bytes(result)[:10], "little")).real if is_x87 else float(result)
