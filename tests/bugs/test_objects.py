import pytest

from ciel.mixing.objects import bisect_objects

STATICS = """#include <stdio.h>
static int calls;
static double count(double x) { static double total; calls++; return total += x; }
static double pick(int n, double x) { switch (n) { case 0: return x; case 1: return x + 1; case 2: return x + 3;
    case 3: return -x; case 4: return x / 2; default: return 0; } }
static double residual(double x)
{
    calls++;
    return x * x - 0.01;
}
int main(int n, char **words) { double x = n / 10.0; count(x);
    double r = residual(x), c = count(pick(n, x)); printf("%a %a %d\\n", r, c, calls); }
"""


def places(mixed):
    return [(part.file, part.function) for part in mixed.region]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-22", marks=pytest.mark.needs("clang-22"))])
def test_a_static_function_that_shares_static_data(differing, compiler):
    mixed = bisect_objects(differing({"main.c": STATICS}, f"{compiler} -O0", f"{compiler} -O2 -mfma"))
    assert (places(mixed), mixed.confirmed) == ([("main.c", "residual")], True), mixed.reason
    assert 6 <= mixed.region[0].line <= 9 <= mixed.region[0].end_line <= 10


def test_an_inline_method_in_a_header(differing):
    files = {
        "gap.h": "namespace geo { struct Gap { double x; Gap(double x) : x(x) {}\n"
        "double size() const { return x * x - 0.01; } }; }",
        "a.cpp": '#include "gap.h"\n#include <cstdio>\nstatic int hello = std::puts("hello");\n'
        "double a(double x) { if (x < 0) throw 1; return geo::Gap(x).size(); }",
        "main.cpp": "#include <cstdio>\ndouble a(double);\n"
        'int main() { try { a(-1); } catch (int) { std::puts("no"); }\n'
        'std::printf("%a\\n", a(0.1)); }',
    }
    mixed = bisect_objects(differing(files, "g++ -O0", "g++ -O2 -mfma"))
    assert places(mixed) == [("gap.h", "geo::Gap::size")], mixed.reason


@pytest.mark.needs("gfortran")
def test_fortran(isolated):
    files = {
        "Makefile": "app:\n\tgfortran -c sums.f90\n\tcc -c main.c\n\tgfortran main.o sums.o -o app\n",
        "sums.f90": "subroutine twice(x)\nreal(8) x\nx = 2 * x\nend\n"
        "subroutine residual(x)\nreal(8) x\nx = x * x - 0.01d0\nend\n",
        "main.c": "#include <stdio.h>\nvoid twice_(double *), residual_(double *);\n"
        'int main(void) { double x = 0.05; twice_(&x); residual_(&x); printf("%a\\n", x); }',
    }
    result = isolated(files, bad="gcc -O2 -mfma", build="make", run="./app")
    assert [(item.file, item.function, item.line) for item in result.culprits] == [("sums.f90", "residual", 7)]


TINY = '#include <stdio.h>\nint main(int n, char **words) { volatile double x = n * 1e-310; printf("%a\\n", x * 0.5); }'


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast"])
def test_flush_to_zero_at_the_link(differing, flag):
    mixed = bisect_objects(differing({"main.c": TINY}, bad=f"gcc -O2 -mfma {flag} -g"))
    assert f"The cause is {flag} at the link, which adds start-up code that flushes" in mixed.reason
    assert (mixed.region, mixed.confirmed) == ((), False)


def test_another_link_flag(differing):
    text = TINY.replace("volatile double x = n * 1e-310", "volatile long double y = n; double x = y / 3")
    mixed = bisect_objects(differing({"main.c": text}, bad="gcc -O2 -mpc32"))
    assert mixed.reason.endswith("The cause is -mpc32 at the link.")


def test_a_difference_in_data_stays_at_the_file(differing):
    text = '#include <stdio.h>\ndouble step = 0.1;\nint main(void) { printf("%a\\n", step); }'
    mixed = bisect_objects(differing({"main.c": text}, bad="gcc -O0 -fsingle-precision-constant"))
    assert (places(mixed), mixed.confirmed) == ([("main.c", None)], True)
    assert "cannot be narrowed to functions: the difference is in its data" in mixed.reason


def test_objects_that_do_not_link_together(differing):
    files = {
        "main.c": '#include <stdio.h>\ndouble f(double);\nint main(void) { printf("%a\\n", f(0.1)); }',
        "f.c": "double f(double x) { return x * x - 0.01; }",
    }
    mixed = bisect_objects(differing(files, bad="g++ -O2 -mfma"))
    assert (mixed.region, mixed.confirmed) == ((), False)
    assert "only one side compiles C as C++" in mixed.reason
