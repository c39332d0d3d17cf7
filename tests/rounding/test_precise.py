"""The run in higher precision names the nearer side rightly, or not at all."""

import importlib
import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciel.instrument.builder import Instrumenter
from ciel.program.request import make_job
from ciel.rounding.format_uses import Sources
from ciel.rounding.nearer import verdict
from ciel.rounding.precise import precise_run
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.source.text import SourceFile
from ciel.toolchain.process import Runner

ROOT = Path(__file__).parents[2]


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("nearer_truth")


def widened(folder, configuration, **settings):
    job = make_job(folder, {"bad": configuration, **settings}, sides=("bad",))
    with Runner(2) as runner:
        side = build_side(Context(job, runner), job.bad, will_run=False)
        return precise_run(Instrumenter(side), side, 20)


@pytest.mark.parametrize("name", ["kahan", "hilbert", "scanned", "complex-range", "rotation", "kernel"])
def test_the_nearer_side_is_the_one_that_mpmath_names(benchmark, fma, name):
    found, note = benchmark.outcomes(benchmark.PROGRAMS[name])
    assert (set(found), note) == ({"right"}, "")


@pytest.mark.parametrize("name", ["chaos", "lost-when-wide", "written-or-stored", "two-sum"])
def test_no_side_is_named_where_wider_types_would_mislead(benchmark, fma, name):
    found, _ = benchmark.outcomes(benchmark.PROGRAMS[name])
    assert found and set(found) <= {"unknown", "neither"}


def test_the_true_rainfall_is_the_good_sides(benchmark):
    (total,), _ = benchmark.judged(ROOT / "examples" / "rainfall", {"good": "gcc -O0", "bad": "gcc -O2 -ffast-math"})
    assert (total.precise, total.nearer) == (total.good, "good")


@pytest.mark.parametrize("name", ["dust-settling", "shaft-encoder"])
def test_what_an_optimiser_makes_of_undefined_code_is_not_called_precise(benchmark, name):
    folder = ROOT / "corpora" / "cases" / name
    case = json.loads((folder / "case.json").read_text())
    numbers, _ = benchmark.judged(folder, {key: case[key] for key in ("good", "bad", "sources", "args")})
    assert numbers and "bad" not in [number.nearer for number in numbers]


def test_a_project_is_widened_through_its_flags_headers_and_libraries(write):
    write("Makefile", "p: main.c part.c\n\t$(CC) $(CFLAGS) -DREAL=float -std=c99 -fopenmp -o p main.c part.c -lm\n")
    write("part.h", "#include <stdarg.h>\nstruct pair { char tag; REAL x; double y; };\nREAL third(struct pair *);")
    write("part.c", '#include "part.h"\nREAL third(struct pair *p) { return p->x / 3 + (p->y + 1e-20 - 1); }')
    main = r"""
        #include <stdio.h>
        #include "part.h"
        static void say(const char *f, ...) { va_list a; va_start(a, f); vprintf(f, a); va_end(a); }
        int main(void) {
            struct pair p = {'a', 1, 1};
            double sum = 0;
            #pragma omp parallel for reduction(+ : sum) num_threads(2)
            for (int i = 0; i < 10; i++) sum += 0.1;
            if (sizeof(REAL) != 4) return 1;
            printf("%c %-5s|%5.1f%% %zu %.12f ", p.tag, "ab", 2.5f, (size_t)7, third(&p));
            say("%.18f %.3g", sum, p.y + 1e-20 - 1);
        }"""
    run = widened(write("main.c", main), "gcc -O2 -ffast-math", build="make", run="./p")
    assert run.observation.run.stdout == b"a ab   |  2.5% 7 0.333333333333 1.000000000000000000 1e-20", run.note


@pytest.mark.needs("clang-22")
@pytest.mark.parametrize(("name", "compiler"), [("a.c", "clang-22"), ("a.cpp", "clang++-22 -std=c++14")])
def test_clang_widens_too(write, name, compiler):
    text = '#include <math.h>\n#include <stdio.h>\nint main() { printf("%.4g %.3g", 1 - cos(1e-10), sqrtf(2)); }'
    run = widened(write(name, text), compiler, sources=[name])
    assert run.observation and run.observation.run.stdout == b"5e-21 1.41", run.note


@pytest.mark.needs("mpicc")
def test_mpi_sends_the_wider_types(write):
    text = r"""
        #include <mpi.h>
        #include <stdio.h>
        int main(void) {
            double own[2] = {0, 1 + 0x1p-60}, all[2];
            MPI_Init(0, 0);
            MPI_Allreduce(own, all, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            printf("%g", (all[1] - 1) * 0x1p60);
            return MPI_Finalize();
        }"""
    run = widened(write("a.c", text), "mpicc", sources=["a.c"])
    assert run.observation and run.observation.run.stdout == b"1", run.note


@pytest.mark.needs("nvcc")
def test_a_gpu_side_is_widened_on_the_cpu(write):
    text = r"""
        #include <cstdio>
        __global__ void k() {
            double x = __shfl_xor_sync(3, 1 + threadIdx.x * TINY, 1);
            if (threadIdx.x == 0) printf("%.3g %.12f", max(x, 0.5) - 1, rsqrtf(make_float2(9, 0).x));
        }
        int main() { k<<<1, 2>>>(); }"""
    run = widened(write("k.cu", text), "nvcc -arch=sm_90 --use_fast_math -DTINY=1e-20", sources=["k.cu"])
    assert run.observation and run.observation.run.stdout == b"1e-20 0.333333333333", run.note


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("void solve(double *) __attribute__((weak)); double x; if (solve) solve(&x);", "calls `solve`, of a library"),
        ("volatile double x = 1e30; return (int)x > 0;", "an integer type that cannot hold it"),
        ('_Static_assert(sizeof(double[1]) == 8, "narrow");', "does not build with wider types (a.c:1"),
    ],
)
def test_what_cannot_be_widened_is_named(write, body, reason):
    run = widened(write("a.c", f"int main(void) {{ {body} }}"), "gcc", sources=["a.c"])
    assert run.observation is None
    assert reason in run.note


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("typedef float real; union { real x; int i; } u;", "union"),
        ("float x; int i = *(int *)&x;", "bits"),
        ("unsigned bits; float x = reinterpret_cast<float &>(bits);", "bits"),
        ("double a, x; uint64_t u; memcpy(&u, &x, sizeof u);", "bits"),
        ("double *x; fread(x, sizeof *x, n, file);", "binary"),
        ("double *x = malloc(n * 8);", "without `sizeof`"),
        ("y = nextafter(x, 1);", "neighbouring"),
        ("return (x + 1e7) - 1e7;", "round on purpose"),
        ("const float c = 1 << 23; return (c + x) - c;", "round on purpose"),
        ("double magic() { return 6755399441055744.0; }", "round on purpose"),
        ("tiny = DBL_EPSILON; c = 1 / tiny; return (x + c) - c;", "round on purpose"),
        ("n = 200000; m = malloc(n * sizeof *m); y = m[i] - c; t = s + y; c = (t - s) - y;", None),
        ("n = 200000; y = x[n - 1] / n - c; t = s + y; c = (t - s) - y;", None),
        ("using real = double; std::normal_distribution<real> noise;", "random numbers"),
        ("t = s + y; c = (t - s) - y; u = rand() / 2147483648.0; d = (x + h) - x;", None),
        ("double a[3], b[3], *p = (double *)malloc(8 * sizeof *p); memcpy(a, b, sizeof a); // union { float", None),
    ],
)
def test_uses_of_the_format_are_found(text, reason):
    found = Sources([SourceFile("a.c", Path("a.c"), f"\n{text}\n")]).obstacle()
    assert found is None if reason is None else found.startswith("a.c:2 ") and reason in found


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("1.23 1.24 1.24 1.24 1.24", ("1.24", "bad")),
        ("1.22 1.24 1.23 1.23 1.23", ("1.23", "neither")),
        ("99.9997 100.002 100 100 100", ("100", "good")),
        ("2.5 -nan 2.5 2.5 2.5", ("2.5", "good")),
        ("nan 0 nan -nan nan", ("nan", "good")),
        ("0 4.4e-16 3e-34 -2e-34 0", ("0", "good")),
        ("10 11 10 11 10", (None, None)),
        ("0 5.5e-17 0 0 5.5e-17", (None, None)),
    ],
)
def test_verdicts(texts, expected):
    assert verdict(*texts.split()) == expected


@given(st.lists(st.floats(0.09, 0.11) | st.floats(9, 11), min_size=3, max_size=3))
def test_printing_few_digits_never_names_the_farther_side(values):
    for kind in "fge":
        good, bad, wide = (f"{value:.2{kind}}" for value in values)
        errors = {"good": abs(Decimal(good) - Decimal(values[2])), "bad": abs(Decimal(bad) - Decimal(values[2]))}
        _, side = verdict(good, bad, wide, wide, wide)
        assert side == "neither" or errors[side] == min(errors.values())
