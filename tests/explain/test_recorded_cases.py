import json
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "corpora" / "cases"
TRIGGERS = {
    "damper-tuning": {"-O2", "-mfma"},
    "genotype-call": {"-funsafe-math-optimizations"},
    "weather-station": {"-ffinite-math-only"},
    "meter-billing": {"-O3", "-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"},
    "crossover-response": {"-fcx-limited-range"},
    "cuda-shield-dose": {"--ftz=true"},
    "cuda-laser-pulse": {"--use_fast_math"},
    "cuda-gas-tube": set(),
}


def cases():
    for path in sorted(CASES.glob("*/case.json")):
        case = json.loads(path.read_text())
        is_here = "sources" in case and "topic" not in case  # the others are tested by their topic
        if is_here and case["cause"] != "not-floating-point":
            marks = [pytest.mark.gpu] * case["bad"].startswith("nvcc")
            yield pytest.param(path.parent, case, id=path.parent.name, marks=marks)


@pytest.mark.needs("patch")
@pytest.mark.parametrize(("folder", "case"), list(cases()))
def test_a_case_gets_its_cause_values_flags_and_patch(folder, case, explain, request):
    if "-mfma" in case["bad"]:
        request.getfixturevalue("fma")
    result = explain(folder, case["good"], case["bad"], case["cause"], case["sources"], case["args"])
    for culprit in result.culprits:
        parting = culprit.explanation.parting
        assert parting and parting.good != parting.bad, result
        if folder.name == "meter-billing":  # a compensated sum has no nearer side
            assert not parting.nearer, result
        else:  # where the output names only the other side, that verdict stands alone
            assert parting.nearer or len({number.nearer for number in result.numbers} & {"good", "bad"}) == 1, result
        assert culprit.explanation.good_instructions, result
    assert result.flags.avoid_side == "bad", result
    if folder.name in TRIGGERS:
        assert set(result.flags.trigger) == TRIGGERS[folder.name], result
