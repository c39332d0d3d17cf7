import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ciel.errors import CielError

QUICK = "--config 'gcc -O1 -Wall -Werror' --method random --range x=-1:1"
CXX = """
    namespace outer { namespace {
    float root(float x) { return __builtin_sqrtf(x); }
    static double root(const double &x) { return 1 / x; }
    } }
    struct Gas { static double heat(double x); double mass(double x) { return x; } };
    double Gas::heat(double x) { return -1 / (x * x); }
    template <class T> T third(T x) { return x / 3; }
    template <class T, int N> T scaled(T x) { return x / N; }
    double sum(const double *x, int n);
    double power(double x, int n);
    double pick(float x, double y), pick(double x, float y);
    void fill(double x);
    """


def test_a_static_function_that_prints_and_writes_beside_a_main_with_other_sources(hunt, write):
    write("lib/half.c", "double half(double x) { return x / 2; }")
    folder = write(
        "my model.c",
        b"\xef\xbb\xbf/* caf\xe9 */\r\n#include <stdio.h>\r\ntypedef double real;\r\nreal half(real), absent(void);\r\n"
        b'static real f(real x) { static FILE *log; if (!log) log = fopen("log", "w"); putchar(10); '
        b"return 1 / half(x); }\r\nint main(void) { return absent() + f(1); }",
    )
    assert hunt(f"{QUICK} 'my model.c' lib/half.c --function f", folder).kinds() == {"+inf", "-inf"}
    assert not (folder / "log").exists()
    with pytest.raises(CielError, match=r"(?s)undefined reference to `half'.*Name every source that f needs"):
        hunt(f"{QUICK} 'my model.c' --function f", folder)


def test_a_function_in_a_header_and_sources_found_in_the_folder(hunt, write):
    write("f.h", "inline double f(double x) { return 1 / (x * x); }\ndouble g(double);")
    write("g.c", "double g(double x) { return -1 / (x * x); }")
    folder = write("main.c", "double g(double);\nint main(void) { return g(1); }")
    assert hunt(f"{QUICK} f.h --function f", folder).kinds() == {"+inf"}
    assert hunt(f"{QUICK} f.h g.c --function g", folder).kinds() == {"-inf"}
    found = hunt(f"{QUICK} --function g", folder)
    assert found.kinds() == {"-inf"}
    assert "using g.c main.c" in found.text


def test_namespaces_overloads_members_and_templates(hunt, write):
    names = "root", "outer::root(float)", "Gas::heat", "third", "scaled<float, 4>"
    found = hunt(f"{QUICK} f.cpp " + " ".join(f"--function '{name}'" for name in names), write("f.cpp", CXX))
    assert [item["signature"] for item in found.json["functions"]] == [
        "double outer::root(double x)",
        "float outer::root(float x)",
        "double Gas::heat(double x)",
        "double third<double>(double x)",
        "float scaled<float, 4>(float x)",
    ]
    assert found.kinds("outer::root") == {"+inf", "-inf", "nan"}
    assert found.kinds("Gas::heat") == {"-inf"}
    assert found.inputs("subnormal", "scaled<float, 4>") == pytest.approx([4 * 2.0**-126])
    assert "--function 'outer::root(float)' takes another overload" in found.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("f.cpp --function sum", "its parameter x has the type 'const double *'"),
        ("f.cpp --function fill", "it returns 'void'"),
        ("f.cpp --function mass", "needs an object"),
        ("f.cpp --function power", "as in --range n=0:10"),
        ("f.cpp --function pick", "one of 'pick(float, double)', 'pick(double, float)'"),
        ("f.cpp --function scaled", "give every argument of the template"),
        ("f.cpp --function 'root(int)'", "no overload is root(int)"),
        ("f.cpp --function thrid", "did you mean third?"),
        ("f.cpp --function 'f; g'", "cannot read --function"),
        ("missing.c --function f", "missing.c does not exist"),
        ("--function cosh --range y=0:1", "the parameters are x"),
        ("--function cosh --range x=2:1", "lower end first"),
        ("--function cosh --range x=nan:1", "holds no value"),
        ("--function cosh --range x", "cannot read --range"),
        ("--function coshf --range x=1e50:1e60", "no finite value of the type float"),
        ("--function cosh --budget 0", "--budget must be"),
        ("--function cosh --good gcc", "either --config"),
        ("", "name the function"),
    ],
)
def test_bad_requests_are_explained(hunt, write, options, message):
    with pytest.raises(CielError, match=re.escape(message)):
        hunt(f"--config gcc {options}", write("f.cpp", CXX))


def test_a_program_that_cannot_start_says_why(hunt, write):
    folder = write(
        "f.c",
        """
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void load(void) { fputs("no table", stderr); abort(); }
        double f(double x) { return x; }
        """,
    )
    with pytest.raises(CielError, match=r"(?s)SIGABRT before its first call.*no table"):
        hunt(f"{QUICK} f.c --function f", folder)


def test_an_interrupt_leaves_nothing_behind(write, tmp_path):
    folder = write("f.c", "double f(double x) { for (;;) {} }")
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "ciel", "hunt", "--config", "gcc", "f.c", "--function", "f"]

    def servers():
        found = []
        for path in Path("/proc").glob("[0-9]*/exe"):
            try:
                found += [path] * (path.readlink().is_relative_to(scratch) and path.readlink().name != "view")
            except OSError:
                continue
        return found

    with subprocess.Popen(command, cwd=folder, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        while not servers():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert not servers()
    assert not list(scratch.iterdir())


def test_global_variables_that_main_would_set_are_named(hunt, write):
    write("gas.cpp", "namespace gas { double ratio; }\ndouble scaled(double p) { return p / gas::ratio; }")
    folder = write(
        "f.cpp",
        """
        #include <cstdio>
        namespace gas { extern double ratio; }
        double scaled(double);
        static double *table, unused;
        static const double weights[] = {1, 2};
        constexpr double half = 0.5;
        double speed(double p) { return p > 9 ? table[0] + speed(p - 1) : scaled(p); }
        double pure(double p) { static int calls; if (!calls++) fflush(stdout); return half * weights[1] * p; }
        int main() { gas::ratio = unused = 1.4; }
        """,
    )
    found = hunt("--config g++ f.cpp gas.cpp --function speed --function pure --range p=1:2 --method random", folder)
    speed, pure = (item["notes"] for item in found.json["functions"])
    assert speed[0].startswith("it uses global variables (gas::ratio, table), and main was not run")
    assert pure == []


def test_other_languages_are_searched_through_their_objects(hunt, write):
    write("f.h", "double f(double x);")
    folder = write("f.c", "double f(double x) { return 1 / (x - 3); }")
    subprocess.run(["gcc", "-c", "f.c"], cwd=folder, check=True)
    with pytest.raises(CielError, match="add that to the configuration"):
        hunt("--config gcc f.o --function f", folder)
    assert hunt("--config 'gcc f.o' f.h --function f --range x=3:4", folder).inputs("+inf") == [3]
