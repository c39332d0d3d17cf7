"""Builds and runs that a search can do without, counted and never timed."""

import json
import threading
from pathlib import Path

import pytest

import ciel
from ciel.api import isolate_job
from ciel.program.request import make_job
from ciel.search import OutOfBudgetError
from ciel.sides.context import Context

CASES = Path(__file__).parents[2] / "corpora" / "cases"
UNSTEADY = """
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    __attribute__((noinline)) double area(double a, double b, double c)
    {
        double base%s;
        return a * b - c + base;
    }
    int main(int argc, char **argv)
    {
        double x = atof(argv[1]);
        for (int i = 1; i < 300; i++)
            printf("%%.17g\\n", cbrt(x * i));
        printf("%%.17g\\n", area(x, x, 0.01));
    }
"""
"""The library's cbrt is not always rounded correctly, so promoting everything changes the good side's output."""
KERNEL = """
    #include <cstdio>
    #include <cstdlib>
    __global__ void fill(float *out, float x)
    {
        float y = x;
        %s
        out[0] = y;
    }
    int main(int, char **argv)
    {
        float *out, y;
        cudaMalloc(&out, sizeof y);
        fill<<<1, 1>>>(out, atof(argv[1]));
        cudaMemcpy(&y, out, sizeof y, cudaMemcpyDeviceToHost);
        printf("y %%.8e\\n", y);
    }
"""


@pytest.mark.parametrize("name", ["meter-billing", "raster-tiles"])
def test_a_compensated_sum_or_a_reciprocal_is_the_first_trial(name):
    """meter-billing also divides by a power of two, which is no reason for suspicion."""
    case = json.loads((CASES / name / "case.json").read_text())
    result = ciel.isolate(case["good"], case["bad"], case["sources"], case["args"], folder=CASES / name, explain=False)
    assert [culprit.line in case["culprits"][0]["lines"] for culprit in result.culprits] == [True]
    assert (result.confirmed, result.stats.trials) == (True, 1)


def stages_and_result(folder):
    stages, settings = set(), {"good": "gcc -O0", "bad": "gcc -O2 -mfma", "sources": ["a.c"], "args": ["0.1"]}
    return stages, isolate_job(make_job(folder, settings, False), lambda stage, _: stages.add(stage))


def test_a_math_function_that_promotion_changes_starts_no_search_for_bugs(write, fma):
    stages, result = stages_and_result(write("a.c", UNSTEADY % " = 0"))
    assert (result.verdict, [culprit.function for culprit in result.culprits]) == ("isolated", ["area"])
    assert "looking for a bug in the program" not in stages


def test_a_poisoned_local_beside_such_a_function_does(write, fma):
    stages, _ = stages_and_result(write("a.c", UNSTEADY % ""))
    assert "looking for a bug in the program" in stages


def test_a_share_of_the_budget_binds_only_its_own_thread(write):
    job = make_job(write("a.c", "int main(void) {}"), {"good": "gcc", "bad": "gcc -O2", "budget": 1000})
    with job.runner() as runner:
        context, passed = Context(job, runner), threading.Event()
        with context.share_of_budget(0):
            runner.start(lambda: context.check_budget() or passed.set()).result()
            with pytest.raises(OutOfBudgetError):
                context.check_budget()
    assert passed.is_set()


def in_a_project(write, statements):
    folder = write("k.cu", KERNEL % "\n".join(statements))
    return ciel.isolate("nvcc -O3 --fmad=false", "nvcc -O3", folder=folder, build="nvcc k.cu -o k", run="./k 0.7")


@pytest.mark.gpu
def test_one_culprit_in_a_kernel_is_found_while_the_gpu_measures_the_spread(write):
    """Doubling is exact, so only the last of these FMAs changes anything."""
    result = in_a_project(write, [*["y = y * 2 - x;"] * 30, "y = y * x - 0.49f;"])
    assert (result.verdict, [culprit.cause for culprit in result.culprits]) == ("isolated", ["contraction"])
    assert "0.49f" in result.culprits[0].source[0]
    assert result.numbers
    assert not result.sensitive


@pytest.mark.gpu
def test_many_culprits_in_a_kernel_are_rounding_with_the_places_found_meanwhile(write):
    result = in_a_project(write, [f"y = y * y * -1.9f + 0.9{n}f;" for n in range(10, 34)])
    assert (result.verdict, result.flags.avoid) == ("rounding", ("--fmad=false",))
    assert result.sensitive
