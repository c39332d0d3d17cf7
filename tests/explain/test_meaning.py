"""A patch keeps what the program means: in every use of a macro or a template, and under other definitions."""

import shutil
import subprocess

import pytest

import ciel
from ciel.explain.fixes import Helper
from ciel.explain.header import Needs, header_text

pytestmark = pytest.mark.needs("patch")
HEAD = """#include <stdio.h>
#include <stdlib.h>
#ifndef REAL
#define REAL float
#endif
typedef REAL real;
static int calls;
static inline double next(void) { return ++calls * 0.3; }
"""
SQUARE = 'printf("%d\\n", SQR(x) > 0);'
OTHER_USES = 'printf("%.17g %.0f %.17g %d\\n", SQR(0.1 * n), (double)SQR(4094 + n), (double)x, (int)sizeof SQR(1.0L));'
# The definitions; what differs, for a tiny x or for 49; and what only a run with more arguments reaches.
PROGRAMS = {
    "a macro of several types": ("#define SQR(x) ((x) * (x))", "float x = atof(v[1]);" + SQUARE, OTHER_USES),
    "a macro with no parentheses": ("#define SQR(x) (x * x)", "float x = atof(v[1]);" + SQUARE, ""),
    "an argument of a macro": (
        "#define POSITIVE(e) ((e) > 0)",
        'float x = atof(v[1]); printf("%d\\n", POSITIVE(x * x));',
        'printf("%d\\n", POSITIVE(n - 3));',
    ),
    "a typedef": ("", 'real x = atof(v[1]), y = x * x; printf("%d\\n", y > 0);', 'printf("%a\\n", (double)y);'),
    "a type by a macro": ("", 'REAL x = atof(v[1]), y = x * x; printf("%a\\n", y);', ""),
    "a type under #else": (
        "#ifdef WIDE\nstatic double x, y;\n#else\nstatic float x, y;\n#endif",
        'x = atof(v[1]); y = x * x; printf("%a\\n", y);',
        "",
    ),
    "operands with effects": (
        "#define TIMES(a, b) ((a) * (b))\n#define SCALE(a, b) ((a) *= (b))",
        'float x = atof(v[1]), y = x; SCALE(y, x); printf("%d %d\\n", TIMES(x, x) > 0, y > 0);',
        """int k[3] = {5, 6, 7}, i = 0; SCALE(k[i++], 16777217); double t = TIMES(next(), 1 / next());
        printf("%d %d %d %a\\n", i, k[0], k[1], t);""",
    ),
}


def program(definitions, differs, others):
    return f"{HEAD}{definitions}\nint main(int n, char **v) {{ {differs}\nif (n > 2) {{ {others} }} }}\n"


def output(folder, *command):
    subprocess.run([*command, "-o", "app"], cwd=folder, check=True)
    return subprocess.run(["./app", "0.1", "more"], cwd=folder, capture_output=True, check=True).stdout


def isolate(folder, name):
    return ciel.isolate("gcc -O0", "gcc -O1 -ffast-math", [name], ["1e-20"], folder=folder, patch=True)


@pytest.mark.parametrize(
    ("case", "name"),
    [
        *((case, "main.c") for case in PROGRAMS),
        ("a macro of several types", "main.cpp"),
        ("operands with effects", "main.cpp"),
    ],
)
def test_other_uses_and_other_builds_keep_their_output(write, tmp_path, case, name):
    folder = write(name, program(*PROGRAMS[case]))
    patch = isolate(folder, name).patch
    assert patch.confirmed, patch.summary
    copy = shutil.copytree(folder, tmp_path / "patched")
    subprocess.run(["patch", "-p1"], input=patch.text, text=True, cwd=copy, check=True)
    for flags in ([], ["-DREAL=double", "-DWIDE"], ["-DREAL=long double"]):
        assert output(copy, "gcc", name, *flags) == output(folder, "gcc", name, *flags), patch.text


@pytest.mark.parametrize(
    ("definitions", "others", "words"),
    [
        ("#define SQR(x) (x * x)", "\n#ifdef MORE\nn = SQR(n + 1);\n#endif\n", "SQR lacks parentheses"),
        ("#define SQR(x) (x) * (x)", "n = 100 / SQR(n);", "SQR lacks parentheses"),
        ("#define SQR(x) (x) * (x)", "x = (int)SQR(x);", "SQR lacks parentheses"),
        ("#define SHOW(e) (puts(#e), e)\n#define SQR(x) SHOW(x * x)", "", "also prints its text"),
    ],
)
def test_no_patch_where_it_would_change_a_use(write, definitions, others, words):
    patch = isolate(write("main.c", program(definitions, "float x = atof(v[1]);" + SQUARE, others)), "main.c").patch
    assert patch.text is None and words in patch.summary


GENERIC = """
#ifdef __cplusplus
#define SAME(a, b) static_assert(std::is_same<decltype(+(a)), decltype(+(b))>::value && sizeof(a) == sizeof(b), "")
#define ROOT std::sqrt
#define SIZE std::abs
using std::isnan;
#else
#include <tgmath.h>
#define SAME(a, b) _Static_assert(__builtin_types_compatible_p(__typeof__(a), __typeof__(b)), "")
#define ROOT sqrt
#define SIZE fabs
#endif
#define CHECK(a, b) do { SAME(a, b); wrong += (a) != (b); } while (0)
#define EACH(x, y) CHECK(fp_any_div(x, y), x / y); CHECK(fp_any_lt(x, y), x < y); CHECK(fp_any_neg(x), -x); \\
    CHECK(fp_any_sqrt(ROOT, x), ROOT(x)); CHECK(fp_any_fabs(SIZE, x), SIZE(x)); CHECK(fp_any_pow(pow, x, y), pow(x, y))
DEVICE int use(float f, double d, long double l, long long i, const float *p) {
    int wrong = 0;
    struct { unsigned bits : 3; } s = {5};
    EACH(f, f); EACH(f, d); EACH(d, f); EACH(l, d); EACH(i, 2); EACH(f, i);
    CHECK(fp_any_isnan(f), isnan(f)); CHECK(fp_any_widen(f), (double)f); CHECK(fp_any_widen(l), l);
    CHECK(fp_any_add(p, 1), p + 1); CHECK(fp_any_lt(p, p), p < p);
#ifndef __cplusplus
    CHECK(fp_any_div(s.bits, -2), s.bits / -2);
#endif
    return wrong;
}
int main(void) { float p[2] = {0, 0}; return use(0.1f, 0.3, 0.7L, 9007199254740993LL, p); }
"""


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c11 -x c",
        "g++ -std=c++11 -x c++",
        pytest.param("clang-22 -x c", marks=pytest.mark.needs("clang-22")),
        pytest.param("clang++-22 -x c++", marks=pytest.mark.needs("clang++-22")),
    ],
)
def test_the_generic_helpers_keep_each_type_and_value(command, tmp_path):
    (tmp_path / "use").write_text(f"#define DEVICE\n{generic_header(False)}{GENERIC}")
    subprocess.run([*command.split(), "use", "-lm", "-o", "app"], cwd=tmp_path, check=True)
    assert subprocess.run(["./app"], cwd=tmp_path).returncode == 0


@pytest.mark.needs("nvcc")
def test_the_generic_helpers_compile_in_a_kernel(tmp_path):
    use = "p[0] = fp_any_div(fp_any_sqrt(sqrt, p[1]), fp_any_neg(p[2])) + fp_any_lt(i, 2) + fp_any_fabs(abs, i);"
    (tmp_path / "k.cu").write_text(f"{generic_header(True)}__global__ void use(float *p, int i) {{ {use} }}\n")
    subprocess.run(["nvcc", "--use_fast_math", "-ptx", "k.cu"], cwd=tmp_path, check=True)
    assert "div.rn.f32" in (tmp_path / "k.ptx").read_text()


def generic_header(gpu):
    kinds = {"arithmetic": "div add neg", "function": "sqrt fabs pow", "compare": "lt", "classify": "isnan"}
    helpers = [Helper(kind, name, format, True) for kind in kinds for name in kinds[kind].split() for format in "fd"]
    helpers.append(Helper("convert", "widen", "f", True))
    return header_text(helpers, Needs(True, True, gpu, True, False, not gpu, False, gpu), "fp")
