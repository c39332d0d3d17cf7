import json
from pathlib import Path

import pytest

import ciel

CASES = sorted(path.parent for path in (Path(__file__).parents[2] / "corpora" / "cases").glob("*/case.json"))


def floating_point_cases():
    for folder in CASES:
        case = json.loads((folder / "case.json").read_text())
        if "sources" in case and case["cause"] != "not-floating-point":
            yield pytest.param(folder, case, id=folder.name, marks=[pytest.mark.gpu] * ("nvcc" in case["bad"]))


def assert_blames(result, expected):
    assert (result.verdict, result.confirmed) == ("isolated", True), result
    found = {(culprit.file, line) for culprit in result.culprits for line in (culprit.line, culprit.end_line)}
    right = [{(place["file"], line) for line in place["lines"]} for place in expected]
    assert found <= set().union(*right)
    assert all(found & lines for lines in right)


@pytest.mark.parametrize(("folder", "case"), list(floating_point_cases()))
def test_a_known_case_is_isolated_to_its_lines_and_no_others(folder, case, fma):
    result = ciel.isolate(case["good"], case["bad"], case["sources"], case["args"], folder=folder, explain=False)
    assert_blames(result, case["culprits"])
    assert not result.warnings


def case_named(name):
    folder = CASES[0].with_name(name)
    return folder, json.loads((folder / "case.json").read_text())


def test_a_kernel_is_isolated_with_no_gpu(fma):
    folder, case = case_named("cuda-gas-tube")
    result = ciel.isolate("gcc -O0", "gcc -O2 -mfma", args=case["args"], folder=folder, explain=False)
    assert_blames(result, case["culprits"])


@pytest.mark.needs("clang-22")
@pytest.mark.parametrize(
    ("name", "flags"), [("damper-tuning", "-O2 -mfma"), ("parcel-outline", "-O2 -mfma"), ("kettle-cooling", "-O2")]
)
def test_with_clang_as_the_bad_side(name, flags, fma):
    folder, case = case_named(name)
    result = ciel.isolate("gcc -O0", f"clang-22 {flags}", args=case["args"], folder=folder, explain=False)
    if "fma" in flags:
        assert_blames(result, case["culprits"])
    else:
        assert (result.verdict, result.culprits) == ("consistent", ())


@pytest.mark.parametrize("name", ["weather-station", "parcel-outline"])
def test_the_number_of_jobs_does_not_change_the_answer(name, monkeypatch):
    monkeypatch.setenv("CIEL_CACHE_MB", "0")
    folder, case = case_named(name)
    one, five = (
        ciel.isolate(case["good"], case["bad"], args=case["args"], folder=folder, jobs=jobs, explain=False)
        for jobs in (1, 5)
    )
    assert one.culprits == five.culprits != ()
