"""Two builds as they are, with the project's own compilers and flags."""

import json
import subprocess
from pathlib import Path

import pytest

import ciel

AREA = """
double area(double a, double b, double c, double d) {
    return a * b - c * d;
}
"""
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
double area(double, double, double, double);
int main(int argc, char **argv) {
    double x = atof(argv[1]);
    printf("%.17g\n", area(x, x, x, x));
}
"""


@pytest.mark.needs("cmake")
def test_debug_against_release_gets_a_line_a_cause_a_flag_and_a_patch(write, fma):
    write("area.c", AREA)
    write("main.c", MAIN)
    folder = write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.10)
        project(p C)
        set(CMAKE_C_FLAGS_RELEASE "-O3 -mfma -DNDEBUG")
        add_executable(app main.c area.c)
        """,
    )
    build = "cmake -B out -DCMAKE_BUILD_TYPE={} && cmake --build out"
    builds = {"good_build": build.format("Debug"), "bad_build": build.format("Release")}
    result = ciel.isolate(folder=folder, run="out/app 0.1", patch=True, precise=False, **builds)
    assert [(item.file, item.line, item.cause) for item in result.culprits] == [("area.c", 2, "contraction")]
    assert (result.good.configuration, result.bad.configuration) == ("cc", "cc -O3 -mfma")
    assert result.flags.avoid_configuration == "cc -O3 -mfma -ffp-contract=off"
    assert "area.c" in result.patch.text


def test_each_command_keeps_its_own_flags(write):
    """Only the link of the bad side flushes subnormal numbers, and only one of its files is optimised."""
    write("a.c", "int a(void) {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\nreturn 0; }")
    folder = write(
        "m.c",
        r"""
        #include <stdio.h>
        int a(void);
        int main(void) {
            volatile float tiny = 1e-40f;
        #ifdef __OPTIMIZE__
            puts("optimised");
        #endif
            printf("%d %d\n", a(), tiny * 2 > 0);
        }
        """,
    )
    bad = "gcc -c m.c && gcc -O2 -c a.c && gcc -Ofast m.o a.o -o app"
    result = ciel.compare(folder=folder, good_build="gcc m.c a.c -o app", bad_build=bad)
    assert [(item.good, item.bad) for item in result.differences] == [("0 1", "1 0")]


def test_a_configuration_may_be_variables_alone(write):
    folder = write("m.c", '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts(getenv("WAY")); }')
    result = ciel.compare("WAY='a b'", "WAY=c", folder=folder, build="gcc -O1 m.c -o app")
    assert [(item.good, item.bad) for item in result.differences] == [("a b", "c")]
    assert result.bad.configuration == "WAY=c gcc -O1"


@pytest.mark.parametrize(
    ("good", "bad"), [("LD_LIBRARY_PATH=one", "LD_LIBRARY_PATH=two"), ("", "LD_PRELOAD=two/libv.so")]
)
def test_the_run_chooses_between_two_libraries(write, good, bad):
    write("v.c", "double v(void) { return V; }")
    folder = write("m.c", '#include <stdio.h>\ndouble v(void);\nint main(void) { printf("%g\\n", v()); }')
    for name, value in (("one", 1.5), ("two", 2.5)):
        (folder / name).mkdir()
        subprocess.run(["gcc", "-shared", f"-DV={value}", "v.c", "-o", f"{name}/libv.so"], cwd=folder, check=True)
    configuration = "gcc -Lone -lv -Wl,--enable-new-dtags,-rpath,one"
    runs = {"good_run": f"{good} ./a.out", "bad_run": f"{bad} ./a.out"}
    result = ciel.compare(configuration, configuration, ["m.c"], folder=folder, **runs)
    assert [(item.good, item.bad) for item in result.differences] == [("1.5", "2.5")]


@pytest.mark.needs("clang-22")
def test_a_python_extension_gets_its_line_and_cause(fma):
    folder = Path(__file__).parents[2] / "corpora" / "cases" / "fish-stock"
    case = json.loads((folder / "case.json").read_text())
    commands = {key: case[key].replace("python3", "/usr/bin/python3") for key in ("build", "run")}
    result = ciel.isolate(case["good"], case["bad"], folder=folder, precise=False, **commands)
    assert [(item.file, item.line, item.cause) for item in result.culprits] == [("stockmodule.c", 11, "contraction")]


def test_builds_that_configurations_made_alike_get_a_warning(write):
    folder = write("m.c", '#include <stdio.h>\nint main(void) { puts("1"); }')
    result = ciel.compare("gcc", "gcc", folder=folder, good_build="gcc m.c", bad_build="gcc -Ofast m.c")
    assert [warning.partition(";")[0] for warning in result.warnings] == [
        "the configurations replaced the builds' own flags"
    ]


@pytest.mark.needs("gfortran")
def test_a_fortran_error_is_shown_without_its_backtrace(write):
    folder = write("m.f90", 'open (7, file="absent.dat", status="old")\nend\n')
    with pytest.raises(ciel.CielError, match=r"Fortran runtime error: Cannot open file 'absent.dat'[^\n]*$"):
        ciel.compare("gfortran -g", "gfortran -g -O1", folder=folder)
