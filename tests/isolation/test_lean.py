import subprocess

import pytest

import ciel
from ciel.instrument.lean import lean_flags
from ciel.toolchain.unit import Language, Unit

PLAIN = "#include <stdio.h>\n#include <math.h>\nfloat f(float x) { return sin(x) + abs(x) + pow(x, 2); }\n"
WITH_STD = """#include <cmath>
#include <vector>
using namespace std;
double max(double a, double b) { return a + b; }
double f(vector<int> &v) { return sqrt(max(v[0], v[1])); }
"""


def flags_for(write, text, *given):
    return lean_flags(Unit("a.cpp", "a.cpp", write("a.cpp", text), Language.CXX), given)


@pytest.mark.parametrize("text", [PLAIN, WITH_STD], ids=["as C", "with std"])
def test_a_file_compiles_to_the_same_code(write, text):
    lean, folder = flags_for(write, text, "-O2"), write("a.cpp", text)
    plain, quick = (
        subprocess.check_output(["g++", "-O2", *more, "-S", "a.cpp", "-o", "-"], cwd=folder, text=True)
        for more in ((), lean)
    )
    assert lean
    assert [line for line in plain.splitlines() if ".LF" not in line] == [
        line for line in quick.splitlines() if ".LF" not in line
    ]


@pytest.mark.parametrize(
    "more",
    [
        "using namespace std;",
        "/*\n#include <vector>\n*/ using namespace std;",
        "#if 0\n#include <vector>\n#endif\nusing namespace std;",
        "#include <vector>\nusing namespace std;\nint beta(float, float), b = beta(1, 2);",
        "#include <utility>",
        '#include "own.h"',
        "#include <own>",
        "#define __STDCPP_WANT_MATH_SPEC_FUNCS__",
    ],
)
def test_a_file_that_could_tell_is_left_alone(write, more):
    assert flags_for(write, f"{more}\n{PLAIN}") == ()


def test_so_is_one_whose_flags_could_bring_more(write):
    assert flags_for(write, PLAIN, "-include", "more.h") == flags_for(write, PLAIN, "-DSPACE=std") == ()


def test_a_file_that_needs_what_is_left_out_is_built_whole(write):
    text = """#include <cmath>
#include <cstdio>
int main(int count, char **) {
    double x = 1e-310 * std::max(count, 1);
    std::printf("%a\\n", x);
}
"""
    result = ciel.isolate("g++ -O0", "g++ -O1 -ffast-math", folder=write("a.cpp", text), precise=False)
    assert [(culprit.line, culprit.cause) for culprit in result.culprits] == [(4, "flush-to-zero")]
    assert result.flags.avoid and not result.warnings
