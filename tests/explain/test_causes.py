"""Small programs, each with one mechanism, in shapes that the recorded cases do not have."""

from pathlib import Path

import pytest

import ciel

pytestmark = pytest.mark.needs("patch")


def program(body, result="%.17g", type_="double", before=""):
    return f"""#include <math.h>
#include <stdio.h>
#include <stdlib.h>
{before}
__attribute__((noinline)) {type_} work({type_} a, {type_} b, {type_} c)
{{
    {body}
}}

int main(int argc, char **argv)
{{
    (void)argc;
    printf("{result}\\n", work(strtod(argv[1], 0), strtod(argv[2], 0), strtod(argv[3], 0)));
    return 0;
}}
"""


def host(name, cause, body, args, bad, good="gcc -O0", **shape):
    marks = [pytest.mark.needs(bad.split()[0])]
    return pytest.param(cause, program(body, **shape), args.split(), good, bad, id=name, marks=marks)


KAHAN = """double sum = 0, lost = 0, y, t;
    for (int i = 0; i < 1000; i++) { y = a - lost; t = sum + y; lost = (t - sum) - y; sum = t; }
    return sum;"""
COMPLEX = "double _Complex z = __builtin_complex(a, b) / __builtin_complex(b, c); return __real__ z;"
NAN_BITS = "double t = -a; union { double value; long long bits; } u = {t + b}; return u.bits >> 60;"
UPDATE = "double cells[] = {a, a}; int n = 0; cells[n++] *= b; return cells[n - 1];"
FAST, CLANG_FAST = "gcc -O2 -ffast-math", "clang-22 -O2 -ffast-math"
HOST = [
    host("fma by a variable", "contraction", "double t = a * b;\n return t - c;", "0.1 10 1", "gcc -O2 -march=native"),
    host("fma on the good side", "contraction", "return a * b - c;", "0.1 10 1", "gcc -O0", "gcc -O2 -mfma"),
    host("fma under clang", "contraction", "c -= a * b; return c;", "0.1 10 1", "clang-22 -O2 -mfma"),
    host("compensated sum", "reassociation", KAHAN, "0.1 0 0", "gcc -Ofast"),
    host("root estimate", "approx-function", "return a / sqrtf(b);", "3 0.7 0", CLANG_FAST, type_="float"),
    host("self comparison", "finite-math", "return a != a ? b : c;", "nan 1 2", CLANG_FAST),
    host("test for infinity", "finite-math", "return a * 1e308 == 1.0 / 0.0 ? b : c;", "49 1 2", CLANG_FAST),
    host("target with an effect", "flush-to-zero", UPDATE, "1e-300 1e-10 0", FAST),
    host("added zero", "signed-zero", "return a + 0.0;", "-0.0 0 0", FAST),
    host("divisor of zero", "signed-zero", "return 16.5 - 3885.7 / (a - 46.13);", "46.13 0 0", FAST),
    host("subnormal test", "flush-to-zero", "return a > 0 ? b : c;", "1e-310 1 2", FAST),
    host("x87 overflow", "excess-precision", "return a * b / c;", "1e200 1e200 1e300", "gcc -O2 -mfpmath=387"),
    host("complex quotient", "complex-range", COMPLEX, "1e200 2e200 3e200", FAST),
    host("sign of a nan", "nan-bits", NAN_BITS, "nan 1 0", "gcc -O2"),
]


@pytest.mark.parametrize(("cause", "source", "args", "good", "bad"), HOST)
def test_a_mechanism_is_named_and_patched(cause, source, args, good, bad, write, explain, fma):
    result = explain(write("main.c", source), good, bad, cause, ["main.c"], args)
    assert result.flags.trigger is not None
    if cause == "contraction":
        (culprit,) = result.culprits
        parting, fuses = culprit.explanation.parting, "good" if "-mfma" in good else "bad"
        assert (culprit.explanation.side, parting.nearer, result.flags.avoid_side) == (fuses, fuses, fuses)
        assert {operand.name: float.fromhex(operand.value) for operand in parting.operands} == {
            "a": 0.1,
            "b": 10,
            "c": 1,
        }
        assert abs(float.fromhex(parting.precise)) == 2**-54
        assert result.flags.avoid == ("-ffp-contract=off",)
        assert "-march=native" not in result.flags.trigger


def test_a_vector_call_behind_an_inline_wrapper_is_found(write, explain):
    folder = write(
        "main.cpp",
        """
        #include <cmath>
        #include <cstdio>
        float x[64];
        int main(int argc, char **)
        {
            for (int i = 0; i < 64; i++) x[i] = i * argc;
            for (int i = 0; i < 64; i++)
                x[i] = std::sin(x[i]);
            for (float value : x) std::printf("%a\\n", value);
        }
        """,
    )
    result = explain(folder, "g++ -O0", "g++ -O3 -ffast-math", "math-library", ["main.cpp"])
    assert "_ZGVbN4v_sinf" in result.culprits[0].explanation.evidence
    assert result.culprits[0].explanation.parting.replayed == "bad"


@pytest.mark.needs("clang-22")
@pytest.mark.parametrize("third", ["1.0 / 3.0", "one / 3.0"])
def test_an_fma_that_the_compiler_folds(third, write):
    source = f"""
        #include <stdio.h>
        static double f(double a, double b) {{ return a * b - 1.0; }}
        int main(void) {{ double one = 1; printf("%a\\n", f(3.0, {third})); }}
        """
    result = ciel.isolate("clang-22 -O0", "clang-22 -O2", folder=write("main.c", source))
    assert [(culprit.line, culprit.cause) for culprit in result.culprits] == [(2, "contraction")]
    assert result.flags.avoid == ("-ffp-contract=off",)


@pytest.mark.parametrize(
    ("cause", "body", "bad"),
    [
        ("rounding-mode", "a = 1; fesetround(FE_UPWARD); return a / 3;", "gcc -O2"),
        ("rounding-mode", "volatile double low = a / b; fesetround(FE_UPWARD); return a / b - low;", "gcc -O2"),
        ("contraction", "fesetround(FE_UPWARD); return a / b * b - c;", "gcc -O2 -mfma"),
    ],
    ids=["folded", "merged", "fused"],
)
def test_a_program_that_sets_the_rounding_mode(cause, body, bad, write, fma):
    folder = write("main.c", program(body, "%a", before="#include <fenv.h>"))
    result = ciel.isolate("gcc -O0", bad, args=["1", "3", "1"], folder=folder)
    assert [culprit.cause for culprit in result.culprits] == [cause]


def test_an_explanation_that_fails_leaves_the_answer(write, monkeypatch):
    monkeypatch.setattr("ciel.explain.explainer.decide", lambda case: 1 / 0)
    folder = write("main.c", program("return a / 49.0;"))
    result = ciel.isolate("gcc -O0", "gcc -O2 -freciprocal-math", args=["49", "0", "0"], folder=folder)
    assert (result.verdict, result.confirmed, result.culprits[0].cause) == ("isolated", True, "unknown")
    assert "could not explain" in result.warnings[0]


KERNEL = """#include <stdio.h>
#include <stdlib.h>

__global__ void compute(float a, float b)
{{
    {body}
}}

int main(int argc, char **argv)
{{
    compute<<<1, 1>>>(atof(argv[1]), atof(argv[2]));
    return cudaDeviceSynchronize() != cudaSuccess;
}}
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("cause", "body", "args"),
    [
        ("flush-to-zero", 'printf("%.17g\\n", a);', "1.5e-40 0"),
        ("reciprocal", 'printf("%x\\n", __float_as_uint(a / b));', "3e37 1.5e38"),
        ("approx-function", 'printf("%x\\n", __float_as_uint(cosf(a)));', "12345.678 0"),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_a_gpu_against_the_host_runner(cause, body, args, write, explain):
    folder = write("main.cu", KERNEL.format(body=body))
    result = explain(folder, "gcc -O0", "nvcc --use_fast_math", cause, ["main.cu"], args.split(), rebuild=False)
    assert result.culprits[0].explanation.parting, result


def test_the_search_for_bugs_leaves_a_launch_whole(write):
    folder = write("main.cu", KERNEL.format(body='printf("%x\\n", __float_as_uint(a / 49.f));'))
    result = ciel.isolate("gcc -O0", "gcc -O2 -freciprocal-math", args=["3e37", "1"], folder=folder, explain=False)
    assert [culprit.line for culprit in result.culprits] == [6]


@pytest.mark.gpu
def test_the_power_that_gives_a_nan_comes_first_and_shows_it(write):
    folder = write("ripple.cu", (Path(__file__).parent / "programs" / "ripple.cu").read_bytes())
    result = ciel.isolate("nvcc -O3 --fmad=false", "nvcc -O3 --use_fast_math", folder=folder)
    first, *others = result.culprits
    assert (first.line, first.cause, first.explanation.parting.bad) == (9, "approx-function", "nan"), result.to_json()
    assert first.effect > 0.2 and others and all(item.effect < 1e-4 for item in others), result.to_json()
