"""Some of the programs in corpora/values. benchmarks/value_cases.py runs them all."""

import re
from pathlib import Path

import pytest

import ciel

FOLDER = Path(__file__).parents[2] / "corpora" / "values"


def isolated(name, bad_compiler="gcc"):
    text = (FOLDER / name).read_text()
    good, bad = re.findall(r"^// (?:good|bad): (.*)", text.replace("bad: gcc", f"bad: {bad_compiler}"), re.MULTILINE)
    marks = (re.search(r"\S +// ([a-z-]+)$", line) for line in text.splitlines())
    expected = {(number, mark[1]) for number, mark in enumerate(marks, 1) if mark}
    return ciel.isolate(good, bad, [name], folder=FOLDER, explain=False, promote="exact"), expected


@pytest.mark.parametrize(
    "name",
    [
        "orbit-drift.c",
        "strict-pi.c",
        "signed-samples.c",
        "checked-draws.c",
        "seed-option.c",
        "noisy-samples.cu",
        pytest.param("tied-loads.c", marks=pytest.mark.needs("musl-gcc")),
    ],
)
def test_the_line_that_produces_the_value_is_named_with_its_cause(name):
    result, expected = isolated(name)
    assert (result.verdict, result.confirmed) == ("isolated", True), result
    assert {(culprit.line, culprit.cause) for culprit in result.culprits} == expected


@pytest.mark.gpu
def test_host_code_is_compared_beside_a_gpu():
    result, expected = isolated("noisy-samples.cu", "nvcc --fmad=false")
    assert {(culprit.line, culprit.cause) for culprit in result.culprits} == expected, result


@pytest.mark.parametrize(
    "name", ["saved-garbage.c", pytest.param("scatter-points.c", marks=pytest.mark.needs("clang-22"))]
)
def test_a_call_that_passes_on_the_effect_of_a_bug_is_not_blamed(name):
    result, expected = isolated(name)
    assert (result.verdict, {(item.line, item.kind) for item in result.evidence}) == ("not-floating-point", expected)


@pytest.mark.parametrize(("name", "first"), [("burn-in.c", "`rand()` at"), ("env-seed.c", "`text[0] - '0'` at")])
def test_a_generator_whose_state_differs_is_not_blamed(name, first):
    result, _ = isolated(name)
    assert (result.verdict, result.culprits) == ("unresolved", ())
    assert first in result.reason


@pytest.mark.parametrize("name", ["debug-seed.c", "debug-steps.c"])
def test_an_if_without_arithmetic_is_blamed_and_not_the_call_after_it(name):
    result, expected = isolated(name)
    assert [culprit.line for culprit in result.culprits] == [line for line, _ in expected]
