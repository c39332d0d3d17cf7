"""Culprits in places that are hard to explain or to patch, and differences that have flags but no culprit."""

import pytest

import ciel

pytestmark = pytest.mark.needs("patch")
HEAD = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
FMA = "gcc -O2 -mfma"


def test_the_functor_of_an_algorithm(write, explain):
    source = """#include <functional>
#include <numeric>
float w[4001];
int main(int argc, char **) {
    for (int i = 0; i < 4001; i++) w[i] = i % 97 * 0.37f * argc;
    __builtin_printf("%.9g\\n", std::accumulate(w, w + 4001, 0.0f, std::plus<float>()));
}
"""
    result = explain(write("main.cpp", source), "g++ -O0", "g++ -Ofast", "reassociation", ["main.cpp"])
    assert [culprit.expression for culprit in result.culprits] == ["std::plus<float>()"]
    assert "[](float a, float b) { return fp_barrier(a + b); }" in result.patch.text


def test_a_constexpr_template_that_also_takes_a_class(write, explain, fma):
    source = """extern "C" int printf(const char *, ...);
struct Dual { double x; };
constexpr Dual operator*(Dual a, Dual) { return a; }
template <class L, class R> constexpr Dual operator+(L, R) { return {2}; }
template <class T> constexpr T line(T a, T x, T b) { return a * x + b; }
static_assert(line(2.0, 3.0, 1.0) == 7, "");
int main(int argc, char **) {
    Dual one{1};
    printf("%g %g\\n", line(0.1 * argc, 10.0, -1.0), line(one, one, one).x);
}
"""
    result = explain(write("main.cpp", source), "g++ -O0", "g++ -O2 -mfma", "contraction", ["main.cpp"])
    assert ([culprit.line for culprit in result.culprits], result.left_out) == ([5], ())


@pytest.mark.needs("clang-22")
def test_two_compilers_that_fuse_differently(write, explain, fma):
    source = HEAD + """static double scaled(double x) { return x * 10; }
int main(int argc, char **argv) {
    double x = atof(argv[1]), y = atof(argv[2]);
    printf("%g\\n", scaled(x) - y);
    printf("%g\\n", x * 30 - 3 * y);
}
"""  # fmt: skip
    folder = write("main.c", source)
    result = explain(folder, FMA, "clang-22 -O2 -mfma", "contraction", ["main.c"], ["0.1", "1"])
    assert (result.flags.trigger, result.flags.avoid, result.flags.avoid_side) == ((), ("-ffp-contract=off",), "both")


def test_code_that_only_one_side_compiles(write, fma):
    source = HEAD + """static double residual(double a, double x) {
#ifdef __FMA__
    return fma(a, x, -1);
#else
    return a * x - 1;
#endif
}
int main(int argc, char **argv) { printf("%g\\n", residual(atof(argv[1]), 10)); }
"""  # fmt: skip
    result = ciel.isolate("gcc -O2", FMA, args=["0.1"], folder=write("main.c", source))
    found = {(item.line, item.cause, item.explanation.basis) for item in result.culprits}
    assert found == {(6, "contraction", "source")}
    assert "`#ifdef __FMA__`" in result.culprits[0].explanation.evidence
    assert (result.flags.avoid, result.flags.avoid_without) == ((), ("-mfma",))
    other = write("main.c", source.replace("x, -1", "x, -2"))
    result = ciel.isolate("gcc -O2", FMA, args=["0.1"], folder=other)
    assert [(item.line, item.cause) for item in result.culprits] == [(6, "preprocessor")]


def test_a_difference_outside_what_is_searched_still_gets_a_flag(write, fma):
    source = HEAD + """static double half(double x) { return x / 2; }
int main(int argc, char **argv) { printf("%g\\n", half(atof(argv[1]) * atof(argv[2]) - 1)); }
"""  # fmt: skip
    result = ciel.isolate("gcc -O2", FMA, args=["0.1", "10"], folder=write("main.c", source), functions=["half"])
    assert (result.verdict, result.flags.trigger, result.flags.avoid) == (
        "unresolved",
        ("-mfma",),
        ("-ffp-contract=off",),
    )


def test_a_flag_that_the_user_gave_is_dropped_and_not_taken_back(write):
    source = HEAD + 'int main(int argc, char **argv) { printf("%g\\n", atof(argv[1]) + 0.0); }\n'
    flags = ciel.isolate("gcc -O2", "gcc -O2 -fno-signed-zeros", args=["-0.0"], folder=write("main.c", source)).flags
    assert (flags.avoid, flags.avoid_without, flags.avoid_configuration) == ((), ("-fno-signed-zeros",), "gcc -O2")


@pytest.mark.parametrize(
    ("bad", "trigger"),
    [
        ("gcc -O2 -g -fno-signed-zeros", "-fno-signed-zeros"),
        (
            "gcc -O2 -g -pipe -fno-plt -fexceptions -fno-common -fno-ident -funroll-loops -fwrapv -fno-signed-zeros",
            "-fno-signed-zeros",
        ),
        ("gcc -O2 -Xlinker --as-needed -fno-signed-zeros", "-fno-signed-zeros"),
        ("gcc -O2 --param max-unroll-times=2 -fno-signed-zeros", "-fno-signed-zeros"),
        pytest.param(
            "clang-22 -O2 -mllvm -force-vector-width=4 -Xclang -fno-signed-zeros",
            "-O2 -Xclang -fno-signed-zeros",
            marks=pytest.mark.needs("clang-22"),
        ),
    ],
)
def test_the_trigger_holds_no_idle_flag_and_no_half_of_an_option(write, bad, trigger):
    source = HEAD + 'int main(int argc, char **argv) { printf("%g\\n", atof(argv[1]) + 0.0); }\n'
    flags = ciel.isolate("gcc -O2", bad, args=["-0.0"], folder=write("main.c", source)).flags
    assert flags.trigger == tuple(trigger.split())
    assert flags.avoid_side == "bad"
