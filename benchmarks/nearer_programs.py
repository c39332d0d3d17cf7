"""Small programs whose exact answers mpmath can give, for nearer_truth.py.

`truth(f, d)` gives the numbers that a program prints. `f("0.1")` and `d("0.1")` stand for a float and a double
constant, which are taken once as written and once as stored. The last programs are traps: plain widening would give
another answer than the one that they mean.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp

Constant = Callable[[str], Any]
_C = "".join(f"#include <{name}.h>\n" for name in ("complex", "float", "math", "stdint", "stdio", "stdlib", "string"))
_CXX = "".join(f"#include <{name}>\n" for name in ("cmath", "complex", "iostream", "limits", "numeric", "vector"))
_OPAQUE = "#define IN(x) ((x) * count)\n"
"""Keeps the compiler from working the answer out itself."""


@dataclass(frozen=True)
class Program:
    body: str
    truth: Callable[[Constant, Constant], Sequence[Any]]
    before: str = ""
    suffix: str = "c"

    @property
    def text(self) -> str:
        headers = _C if self.suffix == "c" else _CXX
        return f"{headers}{_OPAQUE}{self.before}\nint main(int count, char **words) {{\n{self.body}\n}}\n"


def _iterated(step: Callable[[Any], Any], start: Any, times: int) -> Any:
    for _ in range(times):
        start = step(start)
    return start


def _variance(values: Sequence[Any]) -> Any:
    return mp.fsum(x * x for x in values) / len(values) - (mp.fsum(values) / len(values)) ** 2


def _hilbert(size: int) -> Any:
    return mp.lu_solve(mp.hilbert(size), mp.ones(size, 1))


def _heat(rate: Any) -> Any:
    cells = [mp.mpf(i * (31 - i)) for i in range(32)]
    for _ in range(200):
        cells = [0, *(b + rate * (a - 2 * b + c) for a, b, c in zip(cells, cells[1:], cells[2:], strict=False)), 0]
    return cells


def _rump(a: Any, b: Any) -> Any:
    return 333.75 * b**6 + a * a * (11 * a * a * b * b - b**6 - 121 * b**4 - 2) + 5.5 * b**8 + a / (2 * b)


PROGRAMS = {
    "harmonic": Program(
        'float s = 0; for (int i = 1; i <= IN(20000); i++) s += 1.0f / i; printf("%.9g\\n", s);',
        lambda f, d: [mp.harmonic(20000)],
    ),
    "basel": Program(
        'double s = 0; for (int i = 1; i <= IN(20000); i++) s += 1 / ((double)i * i); printf("%.17g\\n", s);',
        lambda f, d: [mp.zeta(2) - mp.zeta(2, 20001)],
    ),
    "tenths": Program(
        'float s = 0; for (int i = 0; i < IN(100000); i++) s += 0.1f; printf("%.3f\\n", s);',
        lambda f, d: [100000 * f("0.1")],
    ),
    "kahan": Program(
        "float s = 0, c = 0; for (int i = 1; i <= IN(50000); i++) { float y = i % 7 * 0.3f - c, t = s + y; "
        'c = (t - s) - y; s = t; } printf("%.3f\\n", s);',
        lambda f, d: [sum(i % 7 for i in range(1, 50001)) * f("0.3")],
    ),
    "quadratic": Program(
        "double a = IN(1.22), b = IN(3.34), c = IN(2.28598); "
        'printf("%.17g\\n%.17g\\n", b * b - 4 * a * c, (-b + sqrt(b * b - 4 * a * c)) / (2 * a));',
        lambda f, d: [
            (square := d("3.34") ** 2 - 4 * d("1.22") * d("2.28598")),
            (mp.sqrt(square) - d("3.34")) / (2 * d("1.22")),
        ],
    ),
    "determinant": Program(
        'double a = IN(134217729.0), b = IN(134217728.0), c = IN(134217730.0); printf("%.17g\\n", a * a - b * c);',
        lambda f, d: [mp.mpf(1)],
    ),
    "variance": Program(
        "static float x[1000]; float s = 0, q = 0; int n = IN(1000); "
        "for (int i = 0; i < n; i++) x[i] = 500 + i % 9 * 0.25f;"
        'for (int i = 0; i < n; i++) s += x[i], q += x[i] * x[i]; printf("%.7g\\n", q / n - (s / n) * (s / n));',
        lambda f, d: [_variance([500 + mp.mpf(i % 9) / 4 for i in range(1000)])],
    ),
    "polynomial": Program(
        "for (int i = 1; i < 9; i++) { double x = 2 + IN(i) / 101.0, y = 1; "
        "const double c[] = {-14, 84, -280, 560, -672, 448, -128}; for (int k = 0; k < 7; k++) y = y * x + c[k]; "
        'printf("%.6e\\n", y); }',
        lambda f, d: [(mp.mpf(i) / 101) ** 7 for i in range(1, 9)],
    ),
    "exponential": Program(
        'double t = 1, s = 1; for (int k = 1; k < IN(120); k++) s += t *= -18.0 / k; printf("%.10e\\n", s * 3 - t);',
        lambda f, d: [3 * mp.exp(-18)],
    ),
    "recurrence": Program(
        'double y = 1 - exp(-IN(1.0)); for (int n = 1; n <= IN(17); n++) y = 1 - n * y; printf("%.12g\\n", y);',
        lambda f, d: [mp.quad(lambda x: x**17 * mp.exp(x - 1), [0, 1])],
    ),
    "hilbert": Program(
        "double a[8][9]; int n = IN(8); for (int i = 0; i < n; i++) { a[i][n] = 1; "
        "for (int j = 0; j < n; j++) a[i][j] = 1.0 / (i + j + 1); } solve(a, n); "
        'for (int i = 0; i < n; i++) printf("%.15g\\n", a[i][n] / a[i][i]);',
        lambda f, d: list(_hilbert(8)),
        "static void solve(double a[][9], int n) { for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) if (i != k) "
        "{ double m = a[i][k] / a[k][k]; for (int j = 0; j <= n; j++) a[i][j] -= m * a[k][j]; } }",
    ),
    "heat": Program(
        "real *u = calloc(32, sizeof *u), *v = calloc(32, sizeof(real)); "
        "for (int i = 0; i < 32; i++) u[i] = i * (31 - i);"
        "for (int t = 0; t < IN(200); t++) { for (int i = 1; i < 31; i++) v[i] = u[i] + 0.3f * (u[i - 1] - 2 * u[i] + "
        'u[i + 1]); memcpy(u, v, 32 * sizeof *u); } for (int i = 1; i < 16; i += 2) printf("%.9g\\n", u[i]);',
        lambda f, d: _heat(f("0.3"))[1:16:2],
        "typedef float real;",
    ),
    "logistic": Program(
        'double x = IN(0.25); for (int i = 0; i < IN(60); i++) x = 3.875 * x - 3.875 * x * x; printf("%.12f\\n", x);',
        lambda f, d: [_iterated(lambda x: 3.875 * x * (1 - x), mp.mpf(0.25), 60)],
    ),
    "trapezoid": Program(
        'printf("%.17g\\n", area(sin, M_PI / 2, IN(4096)));',
        lambda f, d: [
            (step := d(mp.nstr(mp.pi, 21)) / 8192) * mp.fsum(mp.sin((i + mp.mpf(0.5)) * step) for i in range(4096))
        ],
        "static double area(double (*f)(double), double end, int n) { double s = 0; "
        "for (int i = 0; i < n; i++) s += f((i + 0.5) * end / n) * end / n; return s; }",
    ),
    "scanned": Program(
        'double a; float b; int n; sscanf("0.7 3000 0.35", "%lf %d %f", &a, &n, &b); float s = 0; '
        'for (int i = 0; i < n; i++) s += b * (float)a * i; printf("%*.*f\\n", 14, 3, s);',
        lambda f, d: [f("0.35") * d("0.7") * 2999 * 1500],
    ),
    "underflow": Program(
        'float p = 1; for (int i = 0; i < IN(70); i++) p *= 0.25f; printf("%.5e\\n", p);',
        lambda f, d: [mp.mpf(2) ** -140],
    ),
    "complex-range": Program(
        'double complex z = IN(1e200) + IN(1e200) * I, w = IN(2e200) + I; printf("%g\\n", creal(z / w));',
        lambda f, d: [mp.mpf(0.5)],
    ),
    "inner-product": Program(
        "std::vector<float> x(20000 * count); for (size_t i = 0; i < x.size(); i++) x[i] = std::sqrt(float(i));"
        "std::cout.precision(9); std::cout << norm(x) << std::endl;",
        lambda f, d: [mp.sqrt(19999 * 10000)],
        "template <class T> T norm(const std::vector<T> &x) { return std::max(std::numeric_limits<T>::min(), "
        "std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), T(0)))); }",
        "cpp",
    ),
    "rotation": Program(
        "std::complex<double> z = 1, w = std::polar(1.0, IN(0.125)); for (int i = 0; i < IN(3000); i++) z *= w;"
        'std::cout.precision(17); std::cout << z.real() << "\\n" << std::abs(std::exp(z)) << "\\n";',
        lambda f, d: [mp.cos(375), mp.exp(mp.cos(375))],
        suffix="cpp",
    ),
    "overloads": Program(
        'float s = 0; for (int i = 1; i < IN(9000); i++) s += root(float(i)); printf("%.9g\\n", s + root(4.0));',
        lambda f, d: [mp.fsum(map(mp.sqrt, range(9000))) + 2],
        "#include <cstdio>\nfloat root(float x) { return sqrtf(x); }\ndouble root(double x) { return sqrt(x); }\n"
        "long double root(long double x) { return sqrtl(x); }",
        "cpp",
    ),
    "kernel": Program(
        "float *s; cudaMallocManaged(&s, sizeof *s); *s = 0; add<<<1, 32>>>(s, IN(3000)); cudaDeviceSynchronize();"
        'printf("%.9g\\n", *s);',
        lambda f, d: [mp.harmonic(96000)],
        "__global__ void add(float *s, int n) { float v = 0; int first = threadIdx.x * n;"
        "for (int i = 1; i <= n; i++) v += 1.0f / (first + i);"
        "for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d); if (!threadIdx.x) atomicAdd(s, v); }",
        "cu",
    ),
    "muller": Program(
        "double a = IN(2), b = -4; for (int i = 0; i < IN(14); i++) { double c = 111 - 1130 / b + 3000 / (a * b); "
        'a = b; b = c; } printf("%.15g\\n", b);',
        lambda f, d: [
            _iterated(lambda p: (p[1], 111 - 1130 / p[1] + 3000 / (p[0] * p[1])), (mp.mpf(2), mp.mpf(-4)), 14)[1]
        ],
    ),
    "rump": Program(
        "double a = IN(77617), b = IN(33096), b2 = b * b, b4 = b2 * b2, b6 = b4 * b2; "
        'printf("%g\\n", 333.75 * b6 + a * a * (11 * a * a * b2 - b6 - 121 * b4 - 2) + 5.5 * b4 * b4 + a / (2 * b));',
        lambda f, d: [_rump(mp.mpf(77617), mp.mpf(33096))],
    ),
    "chaos": Program(
        'double x = IN(0.25); for (int i = 0; i < IN(400); i++) x = 3.875 * x - 3.875 * x * x; printf("%.6f\\n", x);',
        lambda f, d: [_iterated(lambda x: 3.875 * x * (1 - x), mp.mpf(0.25), 400)],
    ),
    "lost-when-wide": Program(
        'double one = count, tiny = IN(0x1p-140); printf("%g\\n", (one + tiny) - one);',
        lambda f, d: [mp.mpf(2) ** -140],
    ),
    "boundary": Program(
        'for (int n = IN(47); n < IN(51); n++) printf("%g\\n", floor(IN(n) * (1 / (double)n)));',
        lambda f, d: [1] * 4,
    ),
    "written-or-stored": Program(
        'double tenth = IN(0.1); printf("%g\\n", tenth * IN(10) - 1);',
        lambda f, d: [d("0.1") * 10 - 1],
    ),
    "magic-constant": Program(
        'const double shift = 0x1.8p52; printf("%g\\n", (IN(2.75) + shift) - shift);',
        lambda f, d: [3],
    ),
    "grid": Program(
        'float x = IN(2.75f); x += SHIFT; x -= SHIFT; printf("%g\\n", x);',
        lambda f, d: [3],
        "#define SHIFT 1e7f",
    ),
    "two-sum": Program(
        'double a = count, b = IN(0x1p-60), s = a + b; printf("%g\\n", b - (s - a));',
        lambda f, d: [mp.mpf(2) ** -60],
    ),
    "bits": Program(
        "float x = IN(0x1p-130f) / 4; uint32_t bits; memcpy(&bits, &x, sizeof bits); "
        'printf("%g\\n", (double)(bits & 0x7fffff));',
        lambda f, d: [2**17],
    ),
    "epsilon": Program(
        'double e = count, one = count; while (e > 0 && one + e / 2 > one) e /= 2; printf("%g\\n", e);',
        lambda f, d: [mp.mpf(2) ** -52],
    ),
}
