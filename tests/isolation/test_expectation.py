"""`--expect`: the good side is output that was saved on another machine."""

import platform
import subprocess

import pytest

import ciel
from ciel.errors import CielError

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the saved outputs are set against x86-64")

PROGRAM = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int argc, char **argv) {
    clock_t start = clock();
    double a = atof(argv[1]), b = atof(argv[2]);
    double area = a * b - 0.01;
    fprintf(stderr, "read %d numbers\n", argc - 1);
    printf("area %.17g µm\nratio %.17g\n", area, exp(a) / 3);
    printf("time %.6f s\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
"""
APART = "area 1.7347234759768071e-18 µm\nratio 0.36839030602521589\ntime 12.500000 s\n"
FUSED = "area 9.0205620750793972e-19 µm\nratio 0.36839030602521589\ntime 0.031000 s\n"
"""What `aarch64-linux-gnu-gcc -O2` gives."""


def against(write, saved, bad="gcc -O2", command=ciel.isolate, **settings):
    write("m.c", PROGRAM)
    folder = write("old.txt", saved if isinstance(saved, bytes) else saved.encode())
    return command(None, bad, ["m.c"], ["0.1", "0.1"], folder=folder, expect="old.txt", precise=False, **settings)


@pytest.mark.parametrize(
    ("saved", "bad", "stand_in"),
    [(FUSED, "gcc -O2", "gcc -O2 -mfma"), (APART, "gcc -O2 -mfma", "gcc -O2 -mfma -ffp-contract=off")],
    ids=["the other", "this"],
)
def test_a_contraction_is_found_whichever_machine_fuses(write, fma, saved, bad, stand_in):
    result = against(write, f"Job 4711 started\n{saved}", bad)
    assert (result.verdict, result.confirmed) == ("isolated", True)
    assert [(item.line, item.cause) for item in result.culprits] == [(8, "contraction")]
    assert (result.good.saved, result.good.configuration) == ("old.txt", stand_in)
    assert result.warnings == ("passed over what only old.txt has: 'Job 4711 started'",)


@pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_the_fused_output_is_that_of_aarch64(write):
    assert against(write, FUSED, "aarch64-linux-gnu-gcc -O2", ciel.compare).verdict == "consistent"


@pytest.mark.parametrize(
    "saved",
    [
        APART.replace("\n", "\r\n").encode("utf-8-sig"),
        APART.encode("utf-16"),
        APART.encode("latin-1").rstrip(),
        f"\nread 2 numbers\n{APART}\n\n",
        APART.replace("\n", "  \n").replace("area ", "\x1b[1marea\x1b[0m\xa0"),
    ],
    ids=["CRLF and BOM", "UTF-16", "Latin-1", "with stderr", "from a terminal"],
)
def test_the_way_that_it_was_saved_makes_no_difference(write, saved):
    assert against(write, saved, command=ciel.compare).verdict == "consistent"


def test_saved_standard_error_is_compared(write):
    [difference] = against(write, f"{APART}read 3 numbers\n", command=ciel.compare).differences
    assert (difference.where, difference.good, difference.bad) == ("stderr", "read 3 numbers", "read 2 numbers")


@pytest.fixture
def one_stand_in(monkeypatch):
    """The others would only take time."""
    from ciel.isolation import expectation

    every = expectation.stand_ins
    monkeypatch.setattr(expectation, "stand_ins", lambda compiler: every(compiler)[:1])


@pytest.mark.parametrize(
    ("saved", "verdict", "lines"),
    [
        (APART.replace("21589", "21594"), "rounding", []),
        (APART.replace("0.368", "0.468"), "unresolved", []),
        (APART + "residual 0.5\n", "unresolved", []),
        (FUSED.replace("21589", "21594"), "isolated", [8]),
        (FUSED.replace("0.368", "0.468"), "unresolved", [8]),
    ],
    ids=["last digit", "gross", "one more line", "fused and last digit", "fused and gross"],
)
def test_what_nothing_here_gives_is_rounding_or_left_open(write, fma, one_stand_in, saved, verdict, lines):
    result = against(write, saved, explain=False)
    assert (result.verdict, [item.line for item in result.culprits]) == (verdict, lines)
    assert result.up_to != "bits" or verdict == "unresolved"


def test_a_function_that_the_other_machine_rounded_correctly_is_found_by_promotion(write, one_stand_in):
    """The library here is made to be wrong in the last bit."""
    write("exp.c", "double exp(double x) { return 1.1051709180756479; }")
    write("m.c", PROGRAM)
    folder = write("old.txt", APART)
    subprocess.run(["gcc", "-shared", "exp.c", "-o", "libexp.so"], cwd=folder, check=True)
    result = against(write, APART, "LD_PRELOAD=./libexp.so gcc -O2")
    assert (result.verdict, [item.expression for item in result.culprits]) == ("isolated", ["exp(a)"])


def test_a_saved_file_is_compared_with_the_one_of_its_name(write):
    write("old/sums.dat", "1 2.5\r\n")
    folder = write(
        "m.c", '#include <stdio.h>\nint main(void) { puts("done"); fputs("1 2.25\\n", fopen("sums.dat", "w")); }'
    )
    [difference] = ciel.compare(None, "gcc", ["m.c"], folder=folder, expect="old/sums.dat").differences
    assert (difference.where, difference.good, difference.bad) == ("sums.dat", "1 2.5", "1 2.25")


@pytest.mark.parametrize(
    ("saved", "settings", "message"),
    [("\n", {}, "is empty"), (APART, {"test": "true"}, "--expect or --test"), (APART, {"good_run": "env"}, "not both")],
)
def test_mistakes_are_named(write, saved, settings, message):
    with pytest.raises(CielError, match=message):
        against(write, saved, **settings)
