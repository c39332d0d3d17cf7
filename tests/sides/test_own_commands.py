"""Sides that differ in how they are run or built."""

import pytest

import ciel
from ciel.errors import CielError

SHOWS = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    const char *way = getenv("WAY");
    printf("%s way %s, argument %s, size %d\n", argv[0], way ? way : "none", argv[argc - 1], SIZE);
}
"""


def shown(result):
    [difference] = result.differences
    return difference.good, difference.bad


@pytest.mark.parametrize("run", ["WAY={} ./a.out", "env WAY={}", "WAY={}", "export WAY={}; ./a.out"])
def test_named_sources_take_a_run_command_or_a_launcher(write, run):
    write("a.out", "the user's own")
    folder = write("m.c", SHOWS)
    runs = {"good_run": run.format("one"), "bad_run": run.format("two")}
    result = ciel.compare("gcc -DSIZE=1", "gcc -DSIZE=1", ["m.c"], ["x y"], folder=folder, **runs)
    assert shown(result) == ("./a.out way one, argument x y, size 1", "./a.out way two, argument x y, size 1")
    assert not result.warnings
    assert (folder / "a.out").read_text() == "the user's own"


def test_a_run_command_that_passes_over_the_sources_is_refused(write):
    with pytest.raises(CielError, match=r"uses nothing that the build made.*a\.out"):
        ciel.compare("gcc -DSIZE=1", "gcc -DSIZE=2", ["m.c"], folder=write("m.c", SHOWS), run="echo")


def test_a_command_for_both_sides_replaces_the_stored_ones_of_each(write):
    write("m.c", SHOWS)
    folder = write(
        "ciel.toml",
        """
        good = "gcc"
        bad = "gcc"
        build = "gcc -DSIZE=1 m.c -o app"
        bad_build = "gcc -DSIZE=2 m.c -o app"
        good_run = "./app one"
        bad_run = "./app two"
        """,
    )
    assert shown(ciel.compare(folder=folder, run="./app both")) == (
        "./app way none, argument both, size 1",
        "./app way none, argument both, size 2",
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"good_build": "make"}, "the bad side has no build command"),
        ({"good_build": "make", "compile_commands": "m.c"}, "not both"),
        ({"build": "make", "run": "a", "good_run": "b", "bad_run": "c"}, "--run would not be used"),
        ({"sources": ["m.c"], "bad_build": "make"}, "give sources or bad_build, not both"),
        ({"sources": ["m.c"], "bad_run": "./app 3"}, "--bad-run needs --build"),
    ],
)
def test_commands_that_do_not_fit_together_are_refused(write, given, message):
    with pytest.raises(CielError, match=message):
        ciel.compare("gcc", "gcc", folder=write("m.c", SHOWS), **given)
