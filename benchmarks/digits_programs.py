"""Small programs that each compute one number `r`, with the exact answer by mpmath. Constants count as written."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp
from mpmath import mpf

_TEXT = """#include <complex.h>
#include <math.h>
#include <stdio.h>
int main(void)
{{
    {type} r = 0;
    {body}
    printf("result %.{places}e\\n", (double)r);
}}
"""


class Program(NamedTuple):
    type: str
    body: str
    truth: Callable[[], Any]

    @property
    def text(self) -> str:
        return _TEXT.format(type=self.type, body=self.body, places=8 if self.type == "float" else 16)


def _iterated(step: Callable[..., tuple[Any, ...]], count: int, *state: Any) -> tuple[Any, ...]:
    for index in range(1, count + 1):
        state = step(index, *state)
    return state


def _lorenz(_: int, x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    h = mpf(1) / 256
    return x + h * 10 * (y - x), y + h * (x * (28 - z) - y), z + h * (x * y - 8 * z / 3)


def _oscillator(_: int, x: Any, v: Any) -> tuple[Any, ...]:
    v -= x / 100
    return x + v / 100, v


def _heat() -> Any:
    u = [mp.sin(i * mpf(3) / 32) for i in range(34)]
    for _ in range(300):
        u = [u[0], *(u[i] + (u[i - 1] - 2 * u[i] + u[i + 1]) / 4 for i in range(1, 33)), u[33]]
    return u[16]


def _variance() -> Any:
    values = [10**5 + mp.sin(i) for i in range(1000)]
    return mp.fsum(x * x for x in values) / 1000 - (mp.fsum(values) / 1000) ** 2


def _polygon(_: int, t: Any) -> tuple[Any, ...]:
    return ((mp.sqrt(t * t + 1) - 1) / t,)


_HILBERT = """double a[8][9];
    for (int i = 0; i < 8; i++) { for (int j = 0; j < 8; j++) a[i][j] = 1.0 / (i + j + 1); a[i][8] = 1; }
    for (int k = 0; k < 8; k++)
        for (int i = k + 1; i < 8; i++) {
            double f = a[i][k] / a[k][k];
            for (int j = k; j < 9; j++) a[i][j] -= f * a[k][j];
        }
    r = a[7][8] / a[7][7];"""
_HEAT = """float u[34], w[34];
    for (int i = 0; i < 34; i++) u[i] = w[i] = sinf(i * 3.0f / 32);
    for (int n = 0; n < 300; n++) {
        for (int i = 1; i < 33; i++) w[i] = u[i] + (u[i - 1] - 2 * u[i] + u[i + 1]) / 4;
        for (int i = 1; i < 33; i++) u[i] = w[i];
    }
    r = u[16];"""

PROGRAMS = {
    "harmonic": Program("float", "for (int i = 1; i <= 100000; i++) r += 1.0f / i;", lambda: mp.harmonic(100000)),
    "stalled-harmonic": Program(
        "float", "for (int i = 1; i <= 5000000; i++) r += 1.0f / i;", lambda: mp.harmonic(5000000)
    ),
    "basel": Program(
        "double",
        "for (double i = 1; i <= 1000000; i++) r += 1 / (i * i);",
        lambda: mp.zeta(2) - mp.zeta(2, 1000001),
    ),
    "tenths": Program("float", "for (int i = 0; i < 1000000; i++) r += 0.1;", lambda: mpf(100000)),
    "stalled-count": Program("float", "for (int i = 0; i < 20000000; i++) r += 1;", lambda: mpf(20000000)),
    "kahan": Program(
        "float",
        "float c = 0; for (int i = 1; i <= 1000000; i++) {"
        " float y = 1.0f / i - c, t = r + y; c = (t - r) - y; r = t; }",
        lambda: mp.harmonic(1000000),
    ),
    "two-sum": Program(
        "double",
        "double e = 0; for (int i = 0; i < 3001; i++) {"
        " double x = i % 3 == 1 ? 1.0 / i : (i % 3 ? -1e12 : 1e12) * (i < 3000),"
        " s = r + x, b = s - r; e += (r - (s - b)) + (x - b); r = s; } r += e;",
        lambda: mp.fsum(1 / mpf(i) for i in range(1, 3001, 3)),
    ),
    "quadratic": Program(
        "double",
        "double b = 123456.7; r = (sqrt(b * b - 4) - b) / 2;",
        lambda: (mp.sqrt(mpf("123456.7") ** 2 - 4) - mpf("123456.7")) / 2,
    ),
    "versine": Program(
        "double", "double x = 3e-6; r = (1 - cos(x)) / (x * x);", lambda: (1 - mp.cos(mpf("3e-6"))) / mpf("3e-6") ** 2
    ),
    "difference-quotient": Program(
        "double",
        "double h = 1e-9; r = (sin(1 + h) - sin(1.0)) / h;",
        lambda: (mp.sin(1 + mpf("1e-9")) - mp.sin(1)) * 10**9,
    ),
    "exp-series": Program(
        "double", "double t = 1; for (int k = 1; k < 120; k++) { r += t; t *= -12.0 / k; }", lambda: mp.exp(-12)
    ),
    "rump": Program(
        "double",
        "double a = 77617, b = 33096, b2 = b * b, b4 = b2 * b2;"
        " r = 333.75 * b4 * b2 + a * a * (11 * a * a * b2 - b4 * b2 - 121 * b4 - 2) + 5.5 * b4 * b4 + a / (2 * b);",
        lambda: mpf(-54767) / 66192,
    ),
    "muller": Program(
        "double",
        "double u = 2; r = -4; for (int i = 0; i < 8; i++) {"
        " double w = 111 - 1130 / r + 3000 / (r * u); u = r; r = w; }",
        lambda: _iterated(lambda _, u, r: (r, 111 - 1130 / r + 3000 / (r * u)), 8, mpf(2), mpf(-4))[1],
    ),
    "forward-recurrence": Program(
        "double",
        "r = 1 - exp(-1.0); for (int n = 1; n <= 14; n++) r = 1 - n * r;",
        lambda: _iterated(lambda n, r: (1 - n * r,), 14, 1 - mp.exp(-1))[0],
    ),
    "logistic": Program(
        "double",
        "r = 0.3; for (int i = 0; i < 40; i++) r = 3.9 * r * (1 - r);",
        lambda: _iterated(lambda _, r: (mpf("3.9") * r * (1 - r),), 40, mpf("0.3"))[0],
    ),
    "lorenz": Program(
        "double",
        "double x = 1, y = 1, z = 1, h = 1.0 / 256; for (int i = 0; i < 6000; i++) {"
        " double a = x + h * 10 * (y - x), b = y + h * (x * (28 - z) - y);"
        " z += h * (x * y - 8 * z / 3); x = a; y = b; } r = z;",
        lambda: _iterated(_lorenz, 6000, mpf(1), mpf(1), mpf(1))[2],
    ),
    "oscillator": Program(
        "float",
        "float v = 0; r = 1; for (int i = 0; i < 20000; i++) { v -= r / 100; r += v / 100; }",
        lambda: _iterated(_oscillator, 20000, mpf(1), mpf(0))[0],
    ),
    "heat": Program("float", _HEAT, _heat),
    "hilbert": Program("double", _HILBERT, lambda: mp.lu_solve(mp.hilbert(8), mp.ones(8, 1))[7]),
    "variance": Program(
        "double",
        "double s = 0, q = 0; for (int i = 0; i < 1000; i++) { double x = 1e5 + sin(i); s += x; q += x * x; }"
        " r = q / 1000 - (s / 1000) * (s / 1000);",
        _variance,
    ),
    "expanded-power": Program(
        "double",
        "double x = 1.03; r = ((((((x - 7) * x + 21) * x - 35) * x + 35) * x - 21) * x + 7) * x - 1;",
        lambda: mpf("0.03") ** 7,
    ),
    "polygon": Program(
        "double",
        "r = 1; for (int i = 0; i < 16; i++) r = (sqrt(r * r + 1) - 1) / r; r *= 4 * 65536;",
        lambda: _iterated(_polygon, 16, mpf(1))[0] * 4 * 65536,
    ),
    "interest": Program(
        "float", "r = 1; for (int i = 0; i < 3650; i++) r *= 1 + 0.05f / 365;", lambda: (1 + mpf("0.05") / 365) ** 3650
    ),
    "trapezoid": Program(
        "double",
        "for (int i = -20000; i <= 20000; i++) { double x = i / 1024.0; r += exp(-x * x) / 1024; }",
        lambda: mp.sqrt(mp.pi),
    ),
    "binomial": Program(
        "double",
        "double n = 900; r = exp(lgamma(n + 1) - 2 * lgamma(n / 2 + 1) - n * log(2.0));",
        lambda: mp.binomial(900, 450) / 2**900,
    ),
    "rotation": Program(
        "float",
        "float complex z = 1, w = cexpf(I / 128); for (int i = 0; i < 5000; i++) z *= w; r = crealf(z);",
        lambda: mp.cos(mpf(5000) / 128),
    ),
    "large-angle": Program("float", "float t = 1000; r = sinf(t * t / 7);", lambda: mp.sin(mpf(10**6) / 7)),
    "newton": Program("double", "r = 1; for (int i = 0; i < 9; i++) r = (r + 7 / r) / 2;", lambda: mp.sqrt(7)),
    "lost-term": Program("double", "double big = 1e20; r = (big + 3) - big;", lambda: mpf(3)),
    "close-constants": Program("double", "double a = 1.0000001, b = 1.0000003; r = b - a;", lambda: mpf("2e-7")),
}
