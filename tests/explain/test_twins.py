"""What a report adds to a culprit so as not to mislead: its twins, and no verdict on which side is right."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import ciel
from ciel.explain.explainer import without_contradiction
from ciel.report.terminal import render
from ciel.result import Number

DRIFT = """
    #include <stdio.h>
    #include <stdlib.h>
    __attribute__((noinline)) void drift(double *restrict r, const double *restrict p, double dt, int n)
    {
        for (int i = 0; i < n; i++) {
            r[4 * i] += dt * p[4 * i];
            r[4 * i + 1] += dt * p[4 * i + 1];
            r[4 * i + 2] += dt * p[4 * i + 2];
            r[4 * i + 3] += dt / p[4 * i + 3];
        }
        volatile double product = dt * p[0];
        r[3] += product;
    }
    int main(int argc, char **argv)
    {
        double r[] = {-1, -1, -1, 0}, p[] = {atof(argv[1]), atof(argv[2]), atof(argv[3]), 1};
        drift(r, p, 0.1, argc - 3);
        printf("%g %g %g\\n", r[0], r[1], r[2]);
    }
    """


@pytest.mark.needs("patch")
@pytest.mark.parametrize("bad", ["gcc -O2 -mfma -fno-tree-vectorize", "gcc -O3 -mfma"])
def test_twins_are_listed_and_patched(bad, write, explain, fma, tmp_path):
    result = explain(write("main.c", DRIFT), "gcc -O2", bad, "contraction", ["main.c"], ["0", "10", "0"])
    assert [(item.line, [twin.line for twin in item.twins]) for item in result.culprits] == [(7, [6, 8])], render(
        result
    )
    assert subprocess.check_output([tmp_path / "patched" / "app", "10", "10", "10"]) == b"0 0 0\n"


def test_a_compensated_sum_has_no_nearer_side():
    result = ciel.isolate("gcc -O0", "gcc -O3 -ffast-math", folder=Path(__file__).parents[2] / "examples" / "rainfall")
    parting = result.culprits[0].explanation.parting
    assert (parting.precise, parting.nearer) == (None, None)
    with_verdict = replace(result.culprits[0].explanation, parting=replace(parting, nearer="bad"))
    result = replace(result, culprits=(replace(result.culprits[0], explanation=with_verdict),))
    for at_output, kept in (("good", None), ("bad", "bad"), ("neither", "bad")):
        number = Number(where="stdout", line=1, value="1", spread=0, digits=1, printed_digits=1, nearer=at_output)
        assert without_contradiction(replace(result, numbers=(number,))).culprits[0].explanation.parting.nearer == kept
