import subprocess

import pytest

from ciel.instrument.lean import lean_flags
from ciel.toolchain.unit import Language, Unit

PLAIN = "#include <stdio.h>\n#include <math.h>\nfloat f(float x) { return sin(x) + abs(x) + pow(x, 2); }\n"


def flags_for(write, text, *given):
    return lean_flags(Unit("a.cpp", "a.cpp", write("a.cpp", text), Language.CXX), given)


def test_a_file_written_as_c_compiles_to_the_same_code(write):
    lean, folder = flags_for(write, PLAIN, "-O2"), write("a.cpp", PLAIN)
    plain, quick = (
        subprocess.check_output(["g++", "-O2", *more, "-S", "a.cpp", "-o", "-"], cwd=folder, text=True)
        for more in ((), lean)
    )
    assert lean
    assert [line for line in plain.splitlines() if ".LF" not in line] == [
        line for line in quick.splitlines() if ".LF" not in line
    ]


@pytest.mark.parametrize(
    "more", ["using namespace std;", '#include "own.h"', "#include <vector>", "#define __STDCPP_WANT_MATH_SPEC_FUNCS__"]
)
def test_a_file_that_could_tell_is_left_alone(write, more):
    assert flags_for(write, f"{more}\n{PLAIN}") == ()


def test_so_is_one_whose_flags_could_bring_more(write):
    assert flags_for(write, PLAIN, "-include", "more.h") == flags_for(write, PLAIN, "-DSPACE=std") == ()
