"""Promoting what both sides compute alike can make a few printed digits agree. That is no culprit."""

import shlex
import subprocess
from pathlib import Path

import pytest

import ciel
from ciel.report.terminal import render

PROGRAM = """#include <emmintrin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{{
    float sum = 0, scale = argc + 1.3f;
    for (int i = 1, last = atoi(argv[1]); i <= last; i++) {{
        float x = i * 0.0013f;
        float term = {0};
        {1};
        if (i == last || getenv("EACH")) printf("%.7g\\n", sum);
    }}
}}
"""
TERM, STEP = 10, 11
PLAIN, FMA = "gcc -O2", "gcc -O2 -mfma"
# What both sides compute alike, and how promotion computes it.
CALL = "sinhf(x)", "(float)sinh(x)"
FUSED = "sum += term * scale", "volatile float product = term * scale; sum += product"
BY_A_CALL = "sinhf(x)", "sum = term * scale + 0.7f"


def lucky(write, parts, promoted, good=PLAIN, bad=FMA):
    """A folder, and an input at which the sides differ, and agree once the innocent expression is promoted."""

    def differences(source):
        folder, outputs = write("main.c", source), []
        for side in good, bad:
            subprocess.run([*shlex.split(side), "main.c", "-lm", "-o", "../each"], cwd=folder, check=True)
            outputs.append(subprocess.check_output([folder.parent / "each", "3000"], env={"EACH": "1"}).split())
        return folder, {size for size, (a, b) in enumerate(zip(*outputs, strict=True), 1) if a != b}

    source = PROGRAM.format(*parts)
    (_, afterwards), (folder, before) = differences(source.replace(*promoted)), differences(source)
    return {"folder": folder, "args": [str(min(before - afterwards))], "good": good, "bad": bad}


def blamed(result):
    return [(culprit.line, culprit.cause) for culprit in result.culprits]


@pytest.mark.parametrize("explain", [True, False])
def test_a_math_function_that_both_sides_call(explain, write, fma):
    result = ciel.isolate(**lucky(write, BY_A_CALL, CALL), explain=explain)
    assert blamed(result) == [(STEP, "contraction" if explain else None)], render(result)
    assert result.confirmed


def test_an_fma_that_both_sides_have(write, fma):
    result = ciel.isolate(
        **lucky(write, ("(i % 2 ? x : -x) / 3.3f", FUSED[0]), FUSED, FMA, f"{FMA} -freciprocal-math"), explain=False
    )
    assert blamed(result) == [(TERM, None)], render(result)


def test_it_is_no_culprit_even_if_nothing_else_is_found(write, fma):
    step = "sum = _mm_add_ps(_mm_set1_ps(sum), _mm_mul_ps(_mm_set1_ps(term), _mm_set1_ps(scale)))[0]"
    result = ciel.isolate(**lucky(write, ("sinhf(x)", step), CALL), explain=False)
    assert (TERM, None) not in blamed(result), render(result)


def test_the_usual_answer_is_not_examined(write, monkeypatch, fma):
    for costly in ("listings", "watch"):
        monkeypatch.delattr(f"ciel.explain.examiner.Examiner.{costly}")
    folder = write("main.c", PROGRAM.format("x", "sum = term * term - 1.69e-6f"))
    result = ciel.isolate(PLAIN, FMA, args=["1"], folder=folder, explain=False)
    assert (blamed(result), result.warnings) == ([(STEP, None)], ())


@pytest.mark.gpu
@pytest.mark.parametrize("size", ["1200", "4000"])
def test_an_intrinsic_that_both_sides_run(size, write):
    folder = write("array.cu", (Path(__file__).parent / "programs" / "array.cu").read_bytes())
    result = ciel.isolate("nvcc -O3 --fmad=false", "nvcc -O3 --use_fast_math", args=[size], folder=folder)
    found = {(culprit.line, culprit.cause, culprit.explanation.side) for culprit in result.culprits}
    assert found == {(15, "contraction", "bad")}, f"{render(result)}\n{result.to_json()}"
