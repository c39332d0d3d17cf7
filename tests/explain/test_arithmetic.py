"""The replay's arithmetic, against the machine's and mpmath's."""

import math
from fractions import Fraction

import mpmath
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ciel.explain import numbers
from ciel.source.model import Format

OPERATIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(st.sampled_from(sorted(OPERATIONS)), st.floats(width=32), st.floats(width=32))
def test_float_operations_are_the_machines(name, a, b):
    with np.errstate(all="ignore"):
        expected = float(OPERATIONS[name](np.float32(a), np.float32(b)))
    assert numbers.same(numbers.compute(name, a, b, Format.FLOAT), expected)


@given(st.sampled_from(sorted(OPERATIONS)), st.floats(), st.floats())
def test_extended_operations_are_the_x87s(name, a, b):
    with np.errstate(all="ignore"):
        expected = OPERATIONS[name](np.longdouble(a), np.longdouble(b))
    if np.finfo(np.longdouble).nmant == 63:
        captured = numbers.decode(Format.LONG_DOUBLE, int.from_bytes(expected.tobytes()[:10], "little"))
        assert numbers.same(numbers.compute(name, a, b, Format.LONG_DOUBLE), captured.real)


@given(FINITE, FINITE, FINITE)
def test_a_fused_operation_rounds_once(a, b, c):
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if abs(exact) < 2**1023:
        assert numbers.fused(a, b, c, Format.DOUBLE) == float(exact)


@given(FINITE)
def test_neighbours_are_one_ulp_apart_and_spelled_exactly(x):
    assert numbers.ulps(x, math.nextafter(x, -math.copysign(1, x) if abs(x) != 1 else 0), Format.DOUBLE) == 1
    assert numbers.same(float.fromhex(numbers.spelled(x)), x)


def test_the_high_precision_value_of_a_function_has_more_digits_than_a_double():
    value = numbers.library_call("exp", [0.3], Format.LONG_DOUBLE)
    with mpmath.workprec(200):
        assert abs(mpmath.mpf(value.numerator) / value.denominator / mpmath.exp(0.3) - 1) < 2**-62
