import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ciel.trace.branches import Kind, Sources
from ciel.trace.tracing import Options

CORPORA = Path(__file__).parents[2] / "corpora"
CLANG = pytest.mark.needs("clang-22")


def case(traced, name):
    folder = CORPORA / "cases" / name
    known = json.loads((folder / "case.json").read_text())
    return traced(folder, known["good"], known["bad"], sources=known["sources"], args=known["args"])


def test_the_kettle_takes_one_step_more(traced):
    found = case(traced, "kettle-cooling").divergence
    assert (found.file, found.line, found.function, found.kind) == ("cooling.c", 48, "main", "flipped")
    assert (found.iteration, found.good, found.bad, found.is_first) == (11, False, True, True)
    assert found.is_confirmed


def test_the_weather_station_lost_its_test_for_nan(traced):
    found = case(traced, "weather-station").divergence
    assert (found.line, found.function, found.kind, found.deleted_on) == (18, "fill_gaps", "deleted", "bad")
    assert (found.iteration, found.good, found.bad) == (2, True, False)


@pytest.mark.parametrize(
    ("flip", "evaluation", "good"),
    [(1, 4, False), (2, 2, True), (3, 2, True), (4, 3, True), (5, 4, True), (6, 7, False), (7, 3, True)],
)
@pytest.mark.parametrize("how", ["traced", "unmarked"])
def test_each_shape_of_branch_is_named(request, programs, how, flip, evaluation, good):
    found = request.getfixturevalue(how)(programs, "gcc -O0", f"gcc -O2 -DFLIP={flip}", sources=["shapes.c"]).divergence
    assert found.is_confirmed == (how == "traced")
    assert f"flip {flip}" in found.source
    assert (found.evaluation, found.good, found.bad) == (evaluation, good, not good)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("gcc -O0", "gcc -O2"),
        ("gcc -O1", "gcc -O3 -ffast-math -funroll-loops"),
        pytest.param("gcc -O2", "clang-22 -O3 -ffast-math", marks=CLANG),
    ],
)
def test_optimisation_alone_is_never_a_divergence(traced, unmarked, programs, good, bad):
    assert traced(programs, good, bad, sources=["shapes.c"]).divergence is None
    result = unmarked(programs, good, bad, sources=["shapes.c"])
    assert (result.verdict, result.divergence) == ("undecided", None)
    assert result.outputs_differ and result.compared >= 5


@pytest.mark.parametrize("name", ["c-ordinary/program-000002", "c-extreme/program-000001"])
def test_generated_programs_agree(traced, name):
    result = traced(CORPORA / "generated" / name, "gcc -O0", "gcc -O2")
    assert result.divergence is None
    assert result.compared >= 5


@pytest.mark.parametrize(
    "bad", ["gcc -O1", "gcc -Os", "gcc -O3", *(pytest.param(f"clang-22 -O{n}", marks=CLANG) for n in (1, 2))]
)
def test_tests_that_were_lifted_or_dropped_are_no_divergence(unmarked, programs, bad):
    result = unmarked(programs, "gcc -O0", bad, sources=["lifted.c"])
    assert result.outputs_differ and result.divergence is None


def test_a_branch_with_no_jump_on_either_side_is_not_called_the_same(traced, unmarked, write):
    folder = write(
        "a.c",
        """
        #include <stdio.h>
        int main(void) {
            int sign = 0;
            if (X * 3 > 1)
                sign = puts("more");
            do printf("%d\\n", sign); while (0);
        }
        """,
    )
    result = unmarked(folder, "gcc -O2 -DX=0.5", "gcc -O2 -DX=0.25")
    assert (result.verdict, [item.line for item in result.undecided]) == ("undecided", [4])
    found = traced(folder, "gcc -O2 -DX=0.5", "gcc -O2 -DX=0.25").divergence
    assert (found.line, found.good, found.bad, found.is_confirmed) == (4, True, False, True)


def test_kernels_and_lambdas_have_names_and_their_branches_are_read(traced, write):
    folder = write(
        "a.cu",
        """
        #include <cstdio>
        __global__ void clip(float *y, float limit) {
            float x = threadIdx.x * 0.5f;
            if (x > limit)
                y[threadIdx.x] = sinf(x);
            else
                y[threadIdx.x] = expf(x);
        }
        int main() {
            float *y;
            cudaMallocManaged(&y, 32);
            clip<<<1, 8>>>(y, LIMIT);
            cudaDeviceSynchronize();
            auto twice = [&](int i) { return 2 * y[i]; };
            auto half = [&](int i) { return y[i] / 2; };
            printf("%g %g\\n", twice(4), half(0));
        }
        """,
    )
    result = traced(folder, "gcc -O0 -DLIMIT=2", "gcc -O2 -DLIMIT=1.9")
    found = result.divergence
    assert (found.function, found.line, found.evaluation, found.good) == ("clip (kernel)", 4, 5, False)
    named = {(item.function, item.file) for item in result.functions}
    assert {("main::(lambda at line 14)", "a.cu"), ("main::(lambda at line 15)", "a.cu")} <= named


def test_a_flip_in_branch_free_code_is_told_only_by_marks(traced, unmarked, write):
    folder = write(
        "a.c",
        """
        #include <stdio.h>
        volatile double x = X, y = 1;
        int main(void) {
            double a = x, b = y, least = a < b ? a : b;
            printf("%g\\n", least);
        }
        """,
    )
    result = unmarked(folder, "gcc -O0 -DX=0.5", "gcc -O2 -DX=2")
    assert (result.verdict, [item.line for item in result.undecided]) == ("undecided", [4])
    found = traced(folder, "gcc -O0 -DX=0.5", "gcc -O2 -DX=2").divergence
    assert (found.line, found.good, found.bad, found.is_confirmed) == (4, True, False, True)


def test_the_same_branches_are_said_to_be_so(traced, write):
    folder = write("a.c", '#include <stdio.h>\nint main(int n, char **v) { for (; n < 9; n++) printf("%d", n); }')
    result = traced(folder, "gcc -O0", "gcc -O2")
    assert (result.verdict, result.compared, result.outputs_differ) == ("same", 1, False)


def test_a_branch_that_varies_between_runs_is_not_blamed_on_the_build(traced, write):
    folder = write(
        "a.c",
        """
        #include <stdio.h>
        #include <sys/random.h>
        int main(void) {
            unsigned char bytes[200];
            getrandom(bytes, sizeof bytes, 0);
            for (int i = 0; i < 200; i++)
                if (bytes[i] * 0.5 > 63.7) fputs("high", stderr);
            return SIDE;
        }
        """,
    )
    result = traced(folder, "gcc -O0 -DSIDE=0", "gcc -O0 -DSIDE=1")
    assert result.divergence is None
    assert [item.line for item in result.undecided] == [7]


def test_a_thread_of_an_openmp_loop_is_named(traced, write):
    folder = write(
        "a.cpp",
        """
        #include <cmath>
        #include <cstdio>
        namespace model {
        template <class T> T response(T x, T limit) {
            if (x >= limit) return std::sin(x);
            return std::exp(x);
        }
        }
        volatile double limit = LIMIT;
        int main() {
            double out[20];
        #pragma omp parallel for num_threads(2) schedule(static)
            for (int i = 0; i < 20; i++) out[i] = model::response(i * 0.5, +limit);
            for (double x : out) printf("%g\\n", x);
        }
        """,
    )
    found = traced(folder, "g++ -O0 -fopenmp -DLIMIT=7", "g++ -O2 -fopenmp -DLIMIT=7.01").divergence
    assert (found.function, found.line, found.thread, found.evaluation) == ("model::response<double>", 5, "0.1", 5)
    assert found.is_confirmed


def test_the_loop_of_a_side_that_never_ends_is_named(traced, write):
    folder = write(
        "a.c",
        """
        #include <unistd.h>
        volatile double step = STEP;
        int main(void) {
            for (double x = step; x != 1; x += step) usleep(500);
        }
        """,
    )
    result = traced(folder, "gcc -O0 -DSTEP=0.125", "gcc -O2 -DSTEP=0.1", Options(timeout=2))
    assert (result.divergence.line, result.divergence.iteration, result.bad.ending) == (4, 8, "timed-out")


def test_other_encodings_give_the_same_branch(traced, tmp_path):
    folder = shutil.copytree(CORPORA / "cases" / "kettle-cooling", tmp_path / "caf\xe9 au lait")
    text = (folder / "cooling.c").read_bytes().replace(b"    while", b"\t/* \xe9 */ while").replace(b"\n", b"\r\n")
    (folder / "cooling.c").write_bytes(b"\xef\xbb\xbf" + text)
    known = json.loads((folder / "case.json").read_text())
    found = traced(folder, known["good"], known["bad"] + " -gdwarf-4", args=known["args"]).divergence
    assert (found.line, found.iteration, found.source) == (48, 11, "\t/* \xe9 */ while (steps * dt < duration) {")
    assert found.is_confirmed


def test_branches_are_found_in_the_text(write):
    folder = write(
        "a.cpp",
        """
        #define IF if (0)
        void f() {
            do if (!std::isnan(a[0])) break; while (b ? c : d);
            if constexpr (x != x) for (;;) g("if (y)"); else if (z) try { h(); } catch (...) {}
            switch (k) { case 1: return isinf(a) || b ? 1 : 2; }
        }
        """,
    )
    branches = Sources((folder,)).of(str(folder / "a.cpp")).branches
    assert [(b.kind, b.condition, b.if_finite, b.leaves, b.parent and b.parent.condition) for b in branches] == [
        (Kind.DO, "b ? c : d", None, False, None),
        (Kind.IF, "!std::isnan(a[0])", True, True, "b ? c : d"),
        (Kind.CHOICE, "b", None, False, "b ? c : d"),
        (Kind.IF, "x != x", False, False, None),
        (Kind.LOOP, ";;", None, False, "x != x"),
        (Kind.IF, "z", None, False, "x != x"),
        (Kind.SWITCH, "k", None, False, None),
        (Kind.CHOICE, "isinf(a) || b", None, False, "k"),
    ]


WORDS = ["if", "else", "for", "while", "do", "try", "catch", "?", ":", ";", "a", "isnan", "!", "break", "[[x]]", "()"]
texts = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: st.tuples(st.sampled_from(["{}", "({})", "{{{}}}"]), st.lists(inner, max_size=6)).map(
        lambda pair: pair[0].format(" ".join(pair[1]))
    ),
)


@given(st.lists(texts, max_size=8).map(" ".join))
@settings(max_examples=150)
def test_any_text_can_be_searched_for_branches(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.c"
    path.write_text(text)
    assert all(branch.extent[0] <= branch.start for branch in Sources((path.parent,)).of(str(path)).branches)
