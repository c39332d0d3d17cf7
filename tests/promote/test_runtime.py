"""The host runtime's functions against mpmath."""

import random
import re
import subprocess

import mpmath as mp
import numpy as np
import pytest

from ciel.promote.promotion import NATIVE

# Digits, the exponent of the smallest step, the exponent that overflows, and the error allowed in steps.
FORMATS = {"float": (24, -149, 128, 0.501), "double": (53, -1074, 1024, 0.501)}
FORMATS |= {"long double": (64, -16445, 16384, 0.501), "quad": (113, -16494, 16384, 16)}
ONE = {
    "neg": lambda a: -a,
    "trunc": lambda a: mp.mpf(int(a)),
    "round": lambda a: mp.sign(a) * mp.floor(abs(a) + 0.5),
    "rint": mp.nint,
    "nearbyint": mp.nint,
    "logb": lambda a: mp.mpf(mp.frexp(a)[1] - 1),
    "exp2": lambda a: 2**a,
    "exp10": lambda a: 10**a,
    "log2": lambda a: mp.log(a, 2),
    "cbrt": lambda a: mp.sign(a) * mp.cbrt(abs(a)),
    "rcbrt": lambda a: mp.sign(a) / mp.cbrt(abs(a)),
    "rsqrt": lambda a: 1 / mp.sqrt(a),
    "tgamma": mp.gamma,
    "lgamma": lambda a: mp.log(abs(mp.gamma(a))),
}
SEVERAL = {
    "add": lambda a, b, c: a + b,
    "sub": lambda a, b, c: a - b,
    "mul": lambda a, b, c: a * b,
    "div": lambda a, b, c: a / b,
    "fma": lambda a, b, c: a * b + c,
    "fmin": lambda a, b, c: min(a, b),
    "fmax": lambda a, b, c: max(a, b),
    "ldexp": lambda a, b, c: mp.ldexp(a, int(b)),
    "fmod": lambda a, b, c: a - b * int(a / b),
    "remainder": lambda a, b, c: a - b * mp.nint(a / b),
    "fdim": lambda a, b, c: max(a - b, mp.mpf(0)),
    "copysign": lambda a, b, c: abs(a) * mp.sign(b),
    "pow": lambda a, b, c: a**b,
    "atan2": lambda a, b, c: mp.atan2(a, b),
    "hypot": lambda a, b, c: mp.hypot(a, b),
}
NAMES = sorted({*re.findall(r"X\((\w+)\)", (NATIVE / "operations.h").read_text()), *ONE, *SEVERAL})


def decode(word):
    bits = int(word, 16)
    exponent, fraction = bits >> 112 & 0x7FFF, bits & (1 << 112) - 1
    if exponent == 0x7FFF:
        return mp.nan if fraction else mp.inf * (-1) ** (bits >> 127)
    return mp.ldexp((-1) ** (bits >> 127) * (fraction | bool(exponent) << 112), max(exponent, 1) - 16383 - 112)


def cases():
    generator = random.Random(1)
    for name in NAMES:
        for scale in (1e-39, 1e-3, 0.9, 0.9, 0.9, 3, 3, 3, 30, 120):
            sizes = (scale, generator.choice((scale, 5)), scale)
            yield name, [float(np.float32(generator.uniform(-size, size))) for size in sizes]


@pytest.mark.parametrize("configuration", ["gcc", "gcc -ffast-math"], ids=["strict", "flushing"])
@mp.workprec(400)
def test_every_function_is_rounded_correctly(bench, configuration):
    program = bench("evaluate.c", configuration, "-include", str(NATIVE / "ciel.h")).link()
    asked = list(cases())
    text = "".join(f"{name} {' '.join(map(float.hex, values))}\n" for name, values in asked)
    lines = subprocess.run([program], input=text, capture_output=True, text=True, check=True).stdout.splitlines()
    wrong = []
    for (name, values), line in zip(asked, lines, strict=True):
        values = [mp.mpf(value) for value in values]
        true = SEVERAL[name](*values) if name in SEVERAL else (ONE.get(name) or getattr(mp, name))(values[0])
        for (format, (digits, least, most, allowed)), word in zip(FORMATS.items(), line.split(), strict=True):
            found = decode(word)
            if isinstance(true, mp.mpc):
                right = mp.isnan(found)
            elif abs(true) >= mp.ldexp(1, most):
                right = found == mp.inf * mp.sign(true)
            else:
                right = abs(found - true) <= allowed * mp.ldexp(1, max(mp.frexp(true)[1] - digits, least))
            wrong += [] if right else [(name, format, [float(value) for value in values])]
    assert not wrong
