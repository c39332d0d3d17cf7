import random

import pytest

from ciel.trace.branches import Sources

CLANG = pytest.mark.needs("clang-22")
SIDES = ["gcc -O2", "gcc -O3", pytest.param("clang-22 -O1", marks=CLANG), pytest.param("clang-22 -O2", marks=CLANG)]


def looping_program(seed):
    """Loops as people write them. With -DTELL it prints each condition's line and value, in order."""
    pick = random.Random(seed)

    def test():
        limit = f"{pick.uniform(0.05, 2):.2f}" + pick.choice(["", "", " * SCALE"])
        return f"TEST({pick.choice('uvw')} {pick.choice('<>')} {limit})"

    def step():
        name = pick.choice("uvw")
        return pick.choice([f"{name} *= x;", f"{name} = {name} * 0.5 + x;", f"sum += {name};", f"sum += sin({name});"])

    def statement(depth):
        shape = pick.randrange(7 if depth else 3)
        if shape < 3:
            return [[step()], [f"if ({test()})", step()], [f"sum += ({test()} ? u : v);"]][shape]
        body = [line for _ in range(2) for line in statement(depth - 1)]
        return [
            ["{ double t = 1;", "for (;;) {", "if (TEST(t < 0.05 * SCALE)) break;", "t *= x;", *body, "} }"],
            ["for (int i = 0; TEST(i < n); i++) {", f"if ({test()}) {pick.choice(['break', 'continue'])};", *body, "}"],
            ["{ double t = 1;", "do {", *body, "t *= x;", "} while (TEST(t > 0.2 * SCALE)); }"],
            [f"if ({test()}) {{", *body, "} else {", step(), "}"],
        ][shape - 3]

    head = """
        #include <math.h>
        #include <stdio.h>
        #ifdef TELL
        #define TEST(c) (fprintf(stderr, "%d %d\\n", __LINE__, c), c)
        #endif
        volatile double start = 0.7;
        volatile int turns = 6;
        int main(void) {
        double x = start, u = x, v = 2 * x, w = 1, sum = 0;
        int n = turns;
        """
    lines = [line for _ in range(4) for line in statement(2)]
    return "\n".join([head.strip(), *lines, 'printf("%a %a %a %a %a\\n", sum, u, v, w, (double)SCALE);', "}"])


def first_parting(runner, folder, scales):
    """The line of the first condition that goes another way, by the program's own account."""
    logs = []
    for scale in scales:
        runner.run(["gcc", "-DTELL", f"-DSCALE={scale}", "told.c", "-lm", "-o", "told"], cwd=folder)
        logs.append(runner.run([str(folder / "told")], cwd=folder).errors.splitlines())
    assert all(logs)
    return next((int(a.split()[0]) for a, b in zip(*logs, strict=False) if a != b), None)


@pytest.mark.parametrize("bad", SIDES)
@pytest.mark.parametrize(("seed", "scale"), [(1, 1.0001), (2, 1.0001), (3, 1.6), (4, 1.6)])
def test_the_branch_named_is_the_first_that_the_program_says_went_another_way(traced, runner, write, bad, seed, scale):
    text = looping_program(seed)
    write("told.c", text)
    folder = write("a.c", text.replace("#define TEST(", "#define UNUSED(").replace("TEST(", "("))
    found = traced(folder, "gcc -O0 -DSCALE=1", f"{bad} -DSCALE={scale}", sources=["a.c"]).divergence
    assert (found and found.line) == first_parting(runner, folder, (1, scale))


def test_a_branch_of_a_header_is_confirmed_and_constant_expressions_still_compile(traced, write):
    write(
        "clip.h",
        """
        constexpr double clip(double x, double limit) {
            if (x > limit) return limit;
            return x;
        }
        """,
    )
    folder = write(
        "a.cpp",
        """
        #include <cstdio>
        #include "clip.h"
        static_assert(clip(3, 2) == 2);
        volatile double limit = LIMIT;
        int main() {
            double sizes[sizeof(int) > 2 ? 3 : 4] = {1, 2, 3};
            for (double size : sizes) std::printf("%g\\n", clip(size, limit));
        }
        """,
    )
    found = traced(folder, "g++ -std=c++20 -O2 -DLIMIT=2", "g++ -std=c++20 -O2 -DLIMIT=1.9").divergence
    assert (found.file, found.line, found.function) == ("clip.h", 2, "clip")
    assert (found.evaluation, found.good, found.is_confirmed) == (2, False, True)


def test_marks_that_change_the_output_count_for_nothing(traced, write):
    folder = write(
        "a.c",
        """
        #include <stdio.h>
        volatile double x = X;
        int main(void) {
            if (x > 1)
                puts("more");
        #ifdef CIEL_MARK
            puts("marked");
        #endif
        }
        """,
    )
    result = traced(folder, "gcc -O0 -DX=0.5", "gcc -O0 -DX=2")
    assert (result.divergence.line, result.divergence.is_confirmed, result.marked) == (4, False, 0)


def test_only_conditions_that_are_free_expressions_are_marked(write):
    text = """
        void f() {
            if (a == b) g();
            while ((c = next()) != 0) g();
            for (int i = 0; i < n; i++) x = i ? y : z;
            if (auto p = find()) g();
            if (int k = h(); k > 1) g();
            if constexpr (N > 1) g();
            for (auto v : values) g();
            for (;;) g();
            switch (k) { case 1: g(); }
        #pragma omp parallel for
            for (int j = 0; j < m; j++) g();
        }
        """
    source = Sources((folder := write("a.cpp", text),)).of(str(folder / "a.cpp"))
    marked = [source.whole[slice(*branch.markable)] for branch in source.branches if branch.markable]
    assert marked == ["a == b", "(c = next()) != 0", "i < n", "i"]
