"""What the runtime libraries of two Fortran compilers write differently, though the program did the same.

The standard leaves the digits and the padding of `PRINT *` to the compiler. gfortran prints as many digits as any value
of the kind needs, and flang as few as this value needs: `8.26446265E-02` and `8.264463E-02` are one `real(4)`.
"""

import math
import re
from fractions import Fraction

from ciel.oracle.fields import Field, Kind, digits, exact, read

_KINDS = {9: (24, -149), 17: (53, -1074), 21: (64, -16445), 36: (113, -16494)}
"""By the digits that identify every value of a kind: its bits, and the exponent of its least subnormal."""
_FLANGS_STOP = re.compile(rb"^Fortran ((?:ERROR )?STOP)(?:: (?:code (-?\d+)\n$|(.*)))?\n", re.M)
_RAISED_FLAGS = re.compile(
    rb"^(?:IEEE arithmetic exceptions signaled|Note: The following floating-point exceptions are signalling):.*\n", re.M
)


def are_one_value(a: Field, b: Field) -> bool:
    if a.kind is not b.kind or a.text.startswith("-") != b.text.startswith("-"):
        return False
    if a.kind is not Kind.REAL:
        return a.kind is Kind.INFINITY
    return exact(a.text) == exact(b.text) or _abridges(a.text, b.text) or _abridges(b.text, a.text)


def _abridges(short: str, full: str) -> bool:
    """Whether `full` is how gfortran prints some value, and `short` reads as the same."""
    count = digits(full)
    kind = _KINDS.get(count) or _KINDS.get(count - 1)  # a complex number's parts get one more
    if not kind or digits(short) > count:
        return False
    if kind is _KINDS[17] and digits(short) < count and math.isfinite(near := read(full)):
        return near == read(short)  # the usual case, without the cost of fractions
    place = int(exact(full).as_tuple().exponent)
    printed, step = Fraction(exact(full)), Fraction(10) ** place
    unit = _ulp(printed, *kind)
    value = round(printed / unit) * unit
    if abs(value - printed) > step / 2 or round(Fraction(exact(short)) / unit) * unit != value:
        return False
    if digits(short) < count and exact(short).as_tuple().exponent != place:
        return True
    # These look like two numbers under one edit descriptor. flang prints so many digits only if no fewer will do.
    return abs(value - round(value, -place - 1)) >= unit / 2


def _ulp(x: Fraction, bits: int, least: int) -> Fraction:
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    exponent += abs(x) >= Fraction(2) ** exponent
    return Fraction(2) ** max(exponent - bits, least)


def plain_stops(errors: bytes) -> bytes:
    """Standard error with each STOP as gfortran words it, and without the exception flags that were left raised."""

    def reworded(found: re.Match[bytes]) -> bytes:
        said = found[2] or found[3] or b""
        return b"" if found[1] == b"STOP" and not said else b"%s %s\n" % (found[1], said)

    return _FLANGS_STOP.sub(reworded, _RAISED_FLAGS.sub(b"", errors))
