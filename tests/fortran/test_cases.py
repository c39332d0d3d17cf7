import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ciel

CASES = Path(__file__).parents[2] / "corpora" / "cases"
pytestmark = pytest.mark.needs("gfortran")


def isolate(name, folder=None, **options):
    case = json.loads((CASES / name / "case.json").read_text())
    sources = case["sources"][::-1]  # a module comes after its user
    return ciel.isolate(case["good"], case["bad"], sources, case["args"], folder=folder or CASES / name, **options)


@pytest.mark.parametrize(
    ("name", "line", "cause", "flag", "patched"),
    [
        ("wall-insulation", 36, "contraction", "-ffp-contract=off", "(w%contact * wet))"),
        ("drug-dosing", 16, "type-width", "-fdefault-real-8", "cl = 0.087_wp * weight * kidney"),
    ],
)
def test_a_case_gets_its_line_cause_flag_and_a_patch_that_applies(name, line, cause, flag, patched, tmp_path, fma):
    result = isolate(name, patch=True)
    assert [(item.line, item.cause) for item in result.culprits] == [(line, cause)]
    assert result.flags.avoid == (flag,)
    assert result.patch.confirmed and patched in result.patch.text
    folder = shutil.copytree(CASES / name, tmp_path / name)
    subprocess.run(["patch", "-p1"], input=result.patch.text, text=True, cwd=folder, check=True)
    assert isolate(name, folder, explain=False).verdict == "consistent"


def test_an_inlined_matmul_is_told_from_the_library():
    result = isolate("credit-ratings")
    assert [(item.line, item.cause) for item in result.culprits] == [(29, "library")]
    assert result.flags.avoid == ("-finline-matmul-limit=0",)


def test_a_common_block_that_is_declared_too_short_is_a_bug():
    result = isolate("gear-train", explain=False)
    assert result.verdict == "not-floating-point"
    assert {(item.kind, item.file, item.line) for item in result.evidence} == {("out-of-bounds", "train.f", 6)}


def test_the_reproducer_is_fortran_and_gives_the_captured_values(tmp_path, fma):
    case = json.loads((CASES / "wall-insulation" / "case.json").read_text())
    options = ["--good", case["good"], "--bad", case["bad"], "--report", tmp_path / "report", "--", *case["args"]]
    subprocess.run([sys.executable, "-m", "ciel", "isolate", *options], cwd=CASES / "wall-insulation")
    parting = json.loads((tmp_path / "report" / "result.json").read_text())["culprits"][0]["explanation"]["parting"]
    for side in ("good", "bad"):
        subprocess.run([*case[side].split(), "report/reproducer.f90", "-o", side], cwd=tmp_path, check=True)
        assert float(subprocess.check_output(tmp_path / side).split()[0]) == float.fromhex(parting[side])
