import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ciel
from ciel.detect.checker import Checker
from ciel.errors import BuildError
from ciel.report.terminal import render
from ciel.toolchain.gpu import nvidia_gpu

CASES = Path(__file__).parents[2] / "corpora" / "cases"


def annotations(name):
    case = json.loads((CASES / name / "case.json").read_text())
    good, bad = (case[side].replace(" -arch=sm_90", "") for side in ("good", "bad"))
    result = ciel.isolate(good, bad, case["sources"], case["args"], folder=CASES / name)
    assert result.culprits and all(culprit.divergence for culprit in result.culprits), (render(result), result.warnings)
    return [
        (c.divergence, c.exceptions, c.exception_side, c.flushed_side, c.birth and c.birth.line)
        for c in result.culprits
    ]


ROUNDING = ("rounding", (), None, None, None)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("genotype-call", [("exception", ("subnormal",), "both", "bad", 45)]),
        ("weather-station", [("exception", (kind,), "both", None, None) for kind in ("nan", "+inf")]),
        ("damper-tuning", [ROUNDING]),
    ],
)
def test_host_cases(name, expected, fma):
    assert annotations(name) == expected


def test_each_kind_is_given_to_the_sides_that_meet_it(write):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv)
        {
            printf("%g\\n", atof(argv[1]) / atof(argv[2]));
        }
        """
    folder = write("main.c", source)
    result = ciel.isolate("gcc -O0", "gcc -O2 -ffast-math", args=["1e-310", "1e-310"], folder=folder)
    (culprit,) = result.culprits
    assert (culprit.good_exceptions, "nan" in culprit.bad_exceptions) == (("subnormal",), True), render(result)
    assert "subnormal on both sides, and nan" in render(result)


@pytest.mark.gpu
def test_gpu_cases():
    with ThreadPoolExecutor() as pool:
        beam, shield, tube = pool.map(annotations, ["cuda-beam-profile", "cuda-shield-dose", "cuda-gas-tube"])
    assert (beam, shield, set(tube)) == (
        [("exception", ("nan",), "bad", None, 17)],
        [("exception", ("subnormal",), "both", "bad", 25)],
        {ROUNDING},
    )


RESIDUAL = """
    #include <cstdio>
    #include <cstdlib>
    __global__ void leg(float a, float b, float *out)
    {
        *out = FORMULA;
    }
    int main(int, char **argv)
    {
        float *out, result;
        cudaMalloc(&out, sizeof result);
        leg<<<1, 1>>>(atof(argv[1]), atof(argv[1]), out);
        cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
        printf("%a\\n", result);
    }
    """


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("formula", "value", "expected"),
    [
        ("a * a - b * b", "1.1e-17", ("exception", ("subnormal",), "bad")),
        ("sqrtf(a * a - b * b) + sqrtf(b * b - a * a)", "1.1", ("rounding", (), None)),
    ],
)
def test_what_only_a_fused_product_makes_is_found_in_machine_code(write, formula, value, expected):
    if nvidia_gpu().architecture != "sm_90":
        pytest.skip("the GPU is not sm_90")
    folder = write("leg.cu", RESIDUAL.replace("FORMULA", formula))
    result = ciel.isolate("nvcc -O3 -fmad=false", "nvcc -O3", ["leg.cu"], [value], folder=folder)
    assert {(c.divergence, c.exceptions, c.exception_side) for c in result.culprits} == {expected}, render(result)
    assert not result.warnings


UPSTREAM = """
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv)
    {
        volatile double level = log(atof(argv[1]));
        puts(isnan(level) ? "missing" : "present");
    }
    """


def test_a_birth_upstream_of_the_culprit(write):
    result = ciel.isolate(
        "gcc -O0", "gcc -O2 -ffinite-math-only", ["level.c"], ["-1"], folder=write("level.c", UPSTREAM)
    )
    (culprit,) = result.culprits
    assert (culprit.line, culprit.exceptions, culprit.birth.line, culprit.birth.at_culprit) == (7, ("nan",), 6, False)
    assert "likely born at" in render(result)


def test_a_failed_check_leaves_the_answer(write, monkeypatch):
    def refuse(*_):
        raise BuildError("no room", "")

    monkeypatch.setattr(Checker, "program", refuse)
    result = ciel.isolate(
        "gcc -O0", "gcc -O2 -ffinite-math-only", ["level.c"], ["-1"], folder=write("level.c", UPSTREAM)
    )
    assert (result.verdict, result.culprits[0].exceptions) == ("isolated", None)
    assert any("could not be checked" in warning for warning in result.warnings)
