import json
import re
from pathlib import Path

import pytest

from ciel import api
from ciel.bugs.checks import find_bug
from ciel.mixing.mixer import suspect_units
from ciel.mixing.objects import bisect_objects

CASES = Path(__file__).parents[2] / "corpora" / "cases"
CLANG = pytest.mark.needs("clang-22")
PRELUDE = """#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
static volatile int one = 1;
"""
# Leaves known values on the stack, so that what a bug reads there is the same in every run.
SOIL = "static APART void soil(void) { volatile double d[64]; for (int i = 0; i < 64; i++) d[i] = 7.5 + i; }\n"

# Each program marks the line to blame with HERE.
BUGS = {
    "local among harmless ones": (
        "uninitialised", "`scale`", "c",
        SOIL + """static APART double f(double x) { double spare[4], later;
        double scale; /* HERE */
        if (x < 0) scale = 2;
        later = x; return later * scale; }
        int main(void) { soil(); printf("%g\\n", f(one)); }""",
    ),
    "struct member": (
        "uninitialised", "`p.drag`", "c",
        SOIL + """struct part { double mass, drag, unused; };
        static APART double f(double x) { struct part p; /* HERE */
        p.mass = x; if (x < 0) p.drag = 2; return p.mass + p.drag; }
        int main(void) { soil(); printf("%g\\n", f(one)); }""",
    ),
    "array": (
        "uninitialised", "`sums`", "c",
        SOIL + """static APART double f(double x) { double sums[2]; /* HERE */
        sums[0] = 0; for (int i = 0; i < 2; i++) sums[i] += x; return sums[0] + sums[1]; }
        int main(void) { soil(); printf("%g\\n", f(one)); }""",
    ),
    "member left out by a constructor": (
        "uninitialised", "`total`", "cpp",
        SOIL + """class Mean { int count; double total; public:
        Mean() : count(0) {} /* HERE */
        void add(double x) { total += x; count++; } double get() const { return total / count; } };
        static Mean fine;
        static APART double f(double x) { volatile double deeper[8] = {}; Mean m; m.add(x); return m.get(); }
        int main() { fine.add(one); soil(); double y = f(one); printf("%g %g\\n", y, fine.get()); }""",
    ),
    "local of a template": (
        "uninitialised", "`sum`", "cpp",
        SOIL + """template <class T> APART T total(T x) { T sum; /* HERE */
        if (x < 0) sum = 2; return sum + x; }
        int main() { soil(); printf("%g\\n", total<double>(one)); }""",
    ),
    "heap": (
        "uninitialised", "malloc(8 * sizeof *b)", "c",
        """int main(void) { double *a = malloc(64); for (int i = 0; i < 8; i++) a[i] = 3; free(a);
        double *b = malloc(8 * sizeof *b); /* HERE */
        b[4 + one] += 1; printf("%g\\n", b[4 + one]); }""",
    ),
    "missing return in C": (
        "missing-return", "`gain`", "c",
        """static double gain(double x) { if (x < 0) return 4;
        } /* HERE */
        int main(void) { printf("%g\\n", 2 * gain(one)); }""",
    ),
    "missing return that crashes the bad side": (
        "missing-return", "`show`", "cpp",
        """APART int show(double x) { printf("%g\\n", x / 3);
        } /* HERE */
        int main() { show(one); return 0; }""",
    ),
    "overflow beside a harmless one": (
        "signed-overflow", "`n + 1`", "c",
        """static APART int hash(int h) { return h * 1103515245 + 12345; }
        static APART int grows(int n) { int next = n + 1; return next > n; } /* HERE */
        int main(void) { printf("%d %g\\n", hash(one * 99999), grows(2147483646 + one) ? 0.5 : 1.5); }""",
    ),
    "overflow in a macro": (
        "signed-overflow", "-fwrapv", "c",
        """#define AHEAD(a, b) ((a) - (b) > 0)
        static APART int ahead(int a, int b) { return AHEAD(a, b) ? 1 : 0; } /* HERE */
        int main(void) { printf("%g\\n", 0.5 * ahead(2000000000 * one, -2000000000 * one)); }""",
    ),
    "negative number made unsigned": (
        "conversion-out-of-range", "converting `counts` to unsigned int", "c",
        """static unsigned short encode(double celsius) { double counts = celsius * 64.0;
        return (unsigned)counts; } /* HERE */
        int main(void) { int fits = 21.5 * one; printf("%d %u\\n", fits, encode(-3.25)); }""",
    ),
    "implicit conversion of a large number": (
        "conversion-out-of-range", "converting `3e9 + x` to int", "cpp",
        """static int ticks(double x) { return 3e9 + x; } /* HERE */
        int main() { printf("%d\\n", ticks(0.5)); }""",
    ),
    "shift": (
        "shift-out-of-range", "`1 << bits`", "c",
        """static double levels(int bits) { return 1 << bits; } /* HERE */
        int main(void) { printf("%g\\n", levels(33)); }""",
    ),
    "index": (
        "out-of-bounds", "`table.w[i]`", "c",
        """static struct { double w[3], next; } table = {{1, 2, 3}, 50};
        static APART double f(double x) { double s = 0.25; int i = 0;
        do s += x * table.w[i]; while (++i <= 2 + one); /* HERE */
        return s; }
        int main(void) { printf("%g\\n", f(one)); }""",
    ),
    "read through a pointer": (
        "out-of-bounds", "`first`", "c",
        """double first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
        static APART double at(const double *p, int i) { return p[i]; } /* HERE */
        int main(void) { printf("%g\\n", at(first, 3 + one) + at(second, 0)); }""",
    ),
    "write through a pointer": (
        "out-of-bounds", "writes 8 bytes", "c",
        """double first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
        static APART void clear(double *p, int n) { for (int i = 0; i <= n; i++) p[i] = 0.5; } /* HERE */
        int main(void) { clear(first, 3 + one); printf("%g\\n", first[1] + second[0]); }""",
    ),
    "use after free": (
        "use-after-free", "freed", "c",
        """int main(void) { double *a = malloc(64); a[5] = 3 * one; free(a);
        printf("%g\\n", 1 + a[4 + one]); /* HERE */
        }""",
    ),
    "aliasing": (
        "strict-aliasing", "`*bits`", "c",
        """APART float flip(float *x, unsigned *bits) { *x = 2.5f;
        *bits ^= 0x80000000u; /* HERE */
        return *x; }
        int main(void) { float x; float *volatile p = &x; printf("%g\\n", flip(p, (unsigned *)p)); }""",
    ),
}  # fmt: skip


def marked(text):
    return next(number for number, line in enumerate(text.splitlines(), 1) if "HERE" in line)


def check(evidence, name, file, text):
    kind, words = BUGS[name][:2]
    assert [(item.kind, item.file, item.line) for item in evidence] == [(kind, file, marked(text))]
    assert words in evidence[0].detail
    assert "HERE" in evidence[0].source


@pytest.mark.parametrize("name", [name for name in BUGS if name != "index"])
def test_names_the_bug_and_its_line(differing, name):
    file, text = f"main.{BUGS[name][2]}", PRELUDE + BUGS[name][3]
    check(find_bug(differing({file: text}), settled=True), name, file, text)


@CLANG
@pytest.mark.parametrize("name", ["member left out by a constructor", "overflow beside a harmless one", "aliasing"])
def test_with_clang(differing, name):
    file, text = f"main.{BUGS[name][2]}", PRELUDE + BUGS[name][3]
    check(find_bug(differing({file: text}, "clang-22 -O0", "clang-22 -O2"), settled=True), name, file, text)


@CLANG
def test_a_stray_read_under_clang_and_gcc(differing):
    name = "read through a pointer"
    text = PRELUDE + BUGS[name][3]
    check(find_bug(differing({"main.c": text}, "clang-22 -O0", "gcc -O2"), settled=True), name, "main.c", text)


@pytest.mark.parametrize(
    ("case", "function", "words"),
    [("shaft-encoder", "moved_forward", "overflow in `now - before`"), ("dust-settling", "with_slip", "`slip`")],
)
def test_known_cases(case, function, words):
    spec = json.loads((CASES / case / "case.json").read_text())
    result = api.isolate(spec["good"], spec["bad"], spec["sources"], spec["args"], folder=CASES / case, explain=False)
    assert result.verdict == "not-floating-point"
    (evidence,) = result.evidence
    assert (evidence.file, evidence.function) == (spec["culprits"][0]["file"], function)
    assert evidence.line in spec["culprits"][0]["lines"]
    assert words in evidence.detail


@pytest.mark.parametrize("name", ["local among harmless ones", "overflow beside a harmless one"])
def test_a_bug_beside_a_rounding_difference(isolated, name):
    rounding = 'main(void) { double t = 0.1 * one; printf("%a\\n", t * t - 0.01);'
    text = PRELUDE + BUGS[name][3].replace("main(void) {", rounding)
    check(isolated({"main.c": text}, bad="gcc -O2 -mfma").evidence, name, "main.c", text)


def test_a_bug_that_promotion_hides(isolated):
    text = PRELUDE + """static float halve(float x) { float y = x * 0.5f, *p = &y;
    ((short *)p)[one] ^= (short)0x8000; /* HERE */
    return y + 1; }
    int main(void) { printf("%g\\n", halve(3 * one)); }"""  # fmt: skip
    result = isolated({"main.c": text})
    assert [(item.kind, item.line, item.function) for item in result.evidence] == [
        ("strict-aliasing", marked(text), "halve")
    ]


HEADER = "/* Größe */\r\nstatic inline int grows(int n) {\r\n  /* é */ int m = n + 1; return m > n; }\r\n"
SPREAD = {
    "my lib/limits.h": HEADER.encode("latin-1"),
    "my lib/step.c": '#include "limits.h"\ndouble step(int n) { return grows(n) ? 0.5 : 1.5; }',
    "other.c": "double other(double x) { return x + 1; }",
    "main.c": PRELUDE + 'double step(int), other(double);\n'
    'int main(void) { printf("%g\\n", other(step(2147483646 + one))); }',
}  # fmt: skip
MAKEFILE = 'app:\n\tcc -fPIC -shared "my lib/step.c" -o libstep.so\n\tcc main.c other.c -L. -lstep -o app\n'


@pytest.mark.parametrize("captured", [False, True])
def test_a_bug_in_a_header(isolated, captured):
    project = {"build": "make", "run": "LD_LIBRARY_PATH=. ./app"} if captured else {}
    (found,) = isolated(SPREAD | ({"Makefile": MAKEFILE} if captured else {}), **project).evidence
    assert (found.file, found.line, found.column, found.function) == ("my lib/limits.h", 3, 21, "grows")
    assert found.source == "  /* é */ int m = n + 1; return m > n; }"


def test_without_sanitizer_runtimes(differing, tmp_path):
    compiler = tmp_path / "bare-gcc"
    compiler.write_text('#!/bin/sh\ncase "$*" in *-fsanitize*) exit 1;; esac\nexec gcc "$@"\n')
    compiler.chmod(0o755)
    name = "overflow beside a harmless one"
    text = PRELUDE + BUGS[name][3]
    baseline = differing({"main.c": text}, "./bare-gcc -O1 -fwrapv", "./bare-gcc -O2")
    check(find_bug(baseline, settled=False), name, "main.c", text)
    assert not baseline.context.warnings


def test_a_kernel_under_the_host_runner(differing):
    text = """#include <cstdio>
    __global__ void scale(double *x) { double factor; /* HERE */
        if (threadIdx.x == 5) factor = 3;
        x[threadIdx.x] = 1 + factor; }
    __global__ void soil(double *x) { volatile double d[16]; for (int i = 0; i < 16; i++) d[i] = 7.5; }
    int main() { double *x; cudaMallocManaged(&x, 16); soil<<<1, 2>>>(x); scale<<<1, 2>>>(x); cudaDeviceSynchronize();
        printf("%g %g\\n", x[0], x[1]); }"""
    (found,) = find_bug(differing({"main.cu": text}), settled=True)
    assert (found.line, found.function) == (marked(text), "scale")
    assert "`factor`" in found.detail


@CLANG
def test_the_order_of_arguments(differing):
    text = PRELUDE + """static double next(void) { static double x; return x += 1; }
    static double ratio(double a, double b) { return a / b; }
    int main(void) { double r = ratio(next(), next()); /* HERE */
    printf("%g %g\\n", r, ratio(r, 2 * r)); }"""  # fmt: skip
    (found,) = find_bug(differing({"main.c": text}, "gcc -O2", "clang-22 -O2"), settled=False)
    assert (found.kind, found.line) == ("evaluation-order", marked(text))


HARMLESS = PRELUDE + """static APART float sum(const float *x, int n, int *seed) { float s = 0;
    for (int i = 0; i < n; i++) s += x[i];
    *seed = *seed * 1103515245 + 12345; return s; }
int main(void) { int seed = 99999 * one, n = 1000 * one; float *x = malloc(4 * n + 4), *fresh = malloc(1 << 20);
    for (int i = 0; i < n; i++) x[i] = 1.0f / (i + 1);
    x[n + 1] = 0;
    float s = sum(x, n, &seed) + fresh[9];
    printf("%d %a\\n", seed, s); }"""  # fmt: skip


def test_harmless_bugs_beside_a_rounding_difference_leave_it_isolated(isolated):
    result = isolated({"main.c": HARMLESS}, bad="gcc -O3 -ffast-math")
    assert result.verdict == "isolated"
    assert "s += x[i]" in [culprit.expression for culprit in result.culprits]


def test_harmless_bugs_are_no_evidence(differing):
    baseline = differing({"main.c": HARMLESS}, bad="gcc -O3 -ffast-math")
    assert find_bug(baseline, settled=True) == find_bug(baseline, settled=False) == ()
    assert re.search(r"(?s)uninitialised.*signed-overflow.*out-of-bounds", "\n".join(baseline.context.warnings))


def test_a_flag_that_only_stops_vectorisation_is_no_evidence(differing):
    text = PRELUDE + """APART float sum(const float *x, const int *n, float *out) { float s = 0;
        for (int i = 0; i < *n; i++) s += out[i] = x[i + 1]; return s; }
    int main(void) { static float x[1001], out[1000]; int n = 1000 * one;
        for (int i = 0; i <= n; i++) x[i] = 1.0f / (i + 1);
        printf("%a\\n", sum(x, &n, out)); }"""  # fmt: skip
    # The flags do change the sum.
    differing({"main.c": text}, "gcc -O3 -ffast-math -fno-strict-aliasing -fwrapv", "gcc -O3 -ffast-math")
    assert find_bug(differing({"main.c": text}, bad="gcc -O3 -ffast-math"), settled=False) == ()


def test_a_spent_budget_is_a_warning(differing):
    baseline = differing({"main.c": PRELUDE + BUGS["shift"][3]}, budget=0.001)
    assert find_bug(baseline, settled=False) == ()
    assert "budget" in next(iter(baseline.context.warnings))


def test_a_bug_that_passes_for_fast_arithmetic(tmp_path):
    text = PRELUDE + BUGS["index"][3]
    (tmp_path / "main.c").write_text(text)
    result = api.isolate("gcc -O0", "gcc -O3 -ffast-math -mfma", ["main.c"], folder=tmp_path)
    check(result.evidence, "index", "main.c", text)


def test_an_uninitialised_variable_among_many_units(differing):
    name = "local among harmless ones"
    others = {f"part{n}.c": f"int part{n}(void) {{ int n; n = 1; return n; }}" for n in range(8)}
    text = PRELUDE + BUGS[name][3]
    check(find_bug(differing({"main.c": text} | others), settled=False), name, "main.c", text)


@pytest.mark.gpu
def test_only_the_host_side_is_changed_beside_a_gpu(differing):
    text = """#include <cstdio>
    __host__ __device__ double next(double *x) { return *x += 1; }
    __host__ __device__ double ratio(double a, double b) { return a / b; }
    __global__ void divide(double *x) { x[1] = ratio(next(x), next(x)); } /* HERE */
    int main() { double *x, host[2] = {}; cudaMalloc(&x, 16); cudaMemcpy(x, host, 16, cudaMemcpyHostToDevice);
        divide<<<1, 1>>>(x); cudaMemcpy(host, x, 16, cudaMemcpyDeviceToHost); printf("%g\\n", host[1]); }"""
    baseline = differing({"main.cu": text}, "gcc -O0", "nvcc -O3")
    found = find_bug(baseline, settled=False)
    assert [(item.kind, item.line) for item in found] == [("evaluation-order", marked(text))], baseline.context.warnings
    assert suspect_units(baseline) is None
    assert "different devices" in bisect_objects(baseline).reason


def test_an_uninitialised_variable_in_a_forced_header(isolated):
    files = {
        "h.h": "static int pick(int n) { int x; if (n > 5) x = 1; return x; }\n",
        "b.c": """#include <stdio.h>
        static void dirty(void) { volatile int a[16]; for (int i = 0; i < 16; i++) a[i] = 77; }
        int main(int c, char **v) { dirty(); printf("%d\\n", pick(c)); }""",
    }
    result = isolated(files, "gcc -O0 -include h.h", "gcc -O2 -include h.h")
    assert result.verdict == "not-floating-point"
    assert [(item.kind, item.file, item.line) for item in result.evidence] == [("uninitialised", "h.h", 1)]
    assert "`x`" in result.evidence[0].detail


@pytest.mark.parametrize("name", ["read through a pointer", "write through a pointer"])
def test_a_sanitizer_leaves_standard_error_to_the_program(differing, name):
    text = PRELUDE + BUGS[name][3].replace("main(void) {", 'main(void) { fputs("starting", stderr);')
    check(find_bug(differing({"main.c": text}), settled=True), name, "main.c", text)
