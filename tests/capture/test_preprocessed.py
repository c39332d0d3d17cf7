"""Builds that preprocess a source in a step of their own."""

import pytest

import ciel

SOURCE = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv)
    {
        double c = 1 + STEP * argc, d = 1 - STEP * argc;
        printf("%g\\n", c * d - 1);
    }
"""


@pytest.mark.parametrize(
    "build",
    [
        "cc -O2 -DSTEP=0x1p-27 -E f.c > f.2.c && cc -O2 -c f.2.c -o f.o && cc f.o -o app",
        "cc -std=gnu11 -DSTEP=0x1p-27 -E f.c -o f.i && cc f.i -o app && rm f.i",
    ],
)
def test_a_culprit_is_named_in_the_users_own_file(write, fma, build):
    result = ciel.isolate("gcc -O2", "gcc -O2 -mfma", folder=write("f.c", SOURCE), build=build, run="./app")
    assert [(culprit.file, culprit.source[0].strip()[:6]) for culprit in result.culprits] == [("f.c", "printf")]
    assert (result.warnings, result.numbers[0].nearer) == ((), "bad")


def test_the_sides_own_macros_reach_the_source(project):
    project.write({"value.c": "#ifdef __FAST_MATH__\nint value(void) { return 2; }\n#endif\n"})
    build = project.capture("cc -E value.c > v.c && cc main.c v.c -o app", side="gcc -ffast-math")
    assert project.output(build) == ["2"]


@pytest.mark.parametrize(
    "build",
    [
        "cc -DV=777 -E value.c | sed s/777/4/ > v.c && cc main.c v.c -o app",
        "echo '#define V 4' > v.h && cc -include v.h -E value.c > v.c && echo '#define V 5' > v.h"
        " && cc main.c v.c -o app",
    ],
    ids=["filtered", "header changed"],
)
def test_a_text_that_its_source_no_longer_gives_is_compiled_as_it_is(project, build):
    built = project.capture(build)
    assert (project.output(built), sorted(unit.key for unit in built.units)) == (["4"], ["main.c", "v.c"])


def test_a_source_that_needs_the_second_pass_is_named_by_its_markers(write, fma):
    source = SOURCE.replace("double c =", "#define ONCE #pragma omp single\n        ONCE\n        double c =")
    folder = write("f.c", source)
    build = "mkdir o && cd o && cc -DSTEP=0x1p-27 -E ../f.c > f.2.c && cc f.2.c -o ../app"
    result = ciel.isolate("gcc -O2", "gcc -O2 -mfma", folder=folder, build=build, run="./app")
    (culprit,) = result.culprits
    assert (culprit.file, culprit.end_line) == ("f.c", culprit.line)
    assert "c * d - 1" in (folder / "f.c").read_text().splitlines()[culprit.line - 1]
    assert "o/f.2.c is preprocessed" in result.precise_note
