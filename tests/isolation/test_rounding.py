"""Programs in which rounding differs everywhere, with and without one real fault."""

from pathlib import Path

import pytest

import ciel
from ciel.isolation.interruption import Interrupted
from ciel.isolation.limits import FEW_CULPRITS, MANY_CULPRITS, MOST_CULPRITS, most_culprits
from ciel.isolation.verdict import isolate
from ciel.program.request import make_job

HEAD = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
GOOD, FUSING = "gcc -O1", "gcc -O2 -mfma"
FAULT_LINE = 4


def noisy(fault="return x;"):
    """Some 400 operations, half of them fused by the bad side. Every result passes through `fault`."""
    steps = (f"    x = x * 0.{n + 70}{k}1 + 0.3{k}7;\n" for n in range(24) for k in range(8))
    body = "".join(
        f"static double f{n}(double x) {{\n{''.join(next(steps) for _ in range(8))}    return x;\n}}\n"
        for n in range(24)
    )
    calls = "".join(f'printf("value{n} %.17g\\n", last(f{n}(atof(argv[1]))));\n' for n in range(24))
    return f"{HEAD}static double last(double x) {{ {fault} }}\n{body}int main(int argc, char **argv) {{\n{calls}}}\n"


def run(write, text, bad=FUSING, **settings):
    return ciel.isolate(GOOD, bad, args=["3.3"], folder=write("main.c", text), **settings)


def test_rounding_all_over_is_called_that_with_digits_a_tolerance_and_a_flag(write, fma):
    result = run(write, noisy())
    assert (result.verdict, result.confirmed, result.culprits) == ("rounding", True, ())
    assert result.flags.avoid == ("-ffp-contract=off",)
    assert result.numbers and not any(number.beyond for number in result.numbers)
    assert all(14 <= number.digits <= 17 for number in result.numbers)
    assert result.sensitive
    assert result.stats.trials < 5
    flag, value = result.tolerance.split()
    assert float(value) < 1e-13
    assert run(write, noisy(), explain=False, **{flag[2:]: float(value)}).verdict == "consistent"


def test_no_tolerance_is_suggested_that_covers_only_these_two_runs(write, fma):
    """The last bits of each result decide its second digit. The sides are a few percent apart, and random runs more."""
    text = noisy("return 1 + fmod(x * 0x1p53, 128) / 512;")
    assert ciel.compare(GOOD, FUSING, args=["3.3"], folder=write("main.c", text)).tolerance
    result = run(write, text)
    assert (result.verdict, result.tolerance) == ("rounding", None)


@pytest.mark.parametrize(
    ("fault", "flags", "up_to"),
    [
        (
            "volatile double zero = 0; double q = zero / zero; return q != q ? x : x * 1.001;",
            "-ffinite-math-only",
            "rounding",
        ),
        ("return (x + 0x1.8p36) - 0x1.8p36;", "-fassociative-math -fno-signed-zeros -fno-trapping-math", "bits"),
    ],
)
def test_one_fault_in_the_noise_is_isolated(write, fma, fault, flags, up_to):
    result = run(write, noisy(fault), f"{FUSING} {flags}", explain=False)
    assert (result.verdict, result.up_to, result.confirmed) == ("isolated", up_to, True)
    assert [culprit.line for culprit in result.culprits] == [FAULT_LINE]
    assert any(number.beyond for number in result.numbers)


def test_a_cancellation_in_the_noise_is_the_first_sensitive_place(write, fma):
    result = run(write, noisy("return x * 1000000001.0 - x * 1000000000.0;"), explain=False)
    assert (result.culprits or result.sensitive)[0].line == FAULT_LINE
    assert min(number.digits for number in result.numbers) <= 8


def test_a_small_bug_within_the_spread_is_not_called_rounding(write, fma):
    text = noisy("\n#ifdef NUDGE\nreturn nextafter(x, 9);\n#endif\nreturn x;")
    result = run(write, text, f"{FUSING} -DNUDGE", explain=False)
    assert result.verdict == "isolated"
    assert FAULT_LINE + 1 in [culprit.line for culprit in result.culprits]


def test_culprits_come_in_the_order_of_their_effect(write):
    text = HEAD + """int main(int argc, char **argv) {
        double a = atof(argv[1]), b = atof(argv[2]);
        printf("%.17g\\n", (a + 1e3) - 1e3);
        printf("%.17g\\n", (b + 1e16) - 1e16);
    }"""  # fmt: skip
    result = ciel.isolate("gcc", "gcc -Ofast", args=["0.1", "2.5"], folder=write("main.c", text), explain=False)
    assert [culprit.line for culprit in result.culprits] == [7, 6]
    assert result.culprits[0].effect == pytest.approx(0.2)
    assert 0 < result.culprits[1].effect < 1e-12
    assert result.up_to == "bits"


def test_spent_rounds_end_with_the_flag(write, fma):
    result = run(write, noisy(), rounds=0.01)
    assert result.verdict == "unresolved"
    assert result.flags.avoid == ("-ffp-contract=off",)


def test_an_interruption_keeps_what_is_known(write):
    sums = "".join(f'printf("%g\\n", (big + {n}) - big * {int(n > 1) + 1});\n' for n in range(1, 9))
    folder = write("main.c", f"{HEAD}int main(int n, char **v) {{ double big = atof(v[1]);\n{sums}}}\n")

    def listener(stage, stats):
        if stage == "confirming":
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        isolate(make_job(folder, {"good": "gcc", "bad": "gcc -Ofast", "args": ["1e20"]}), listener)
    result = caught.value.result
    assert (result.verdict, result.interrupted, result.confirmed) == ("unresolved", True, False)
    assert [(part.file, part.line) for part in result.region] == [("main.c", 5)]


@pytest.mark.parametrize(
    ("sites", "hinted", "slow_trials", "most"),
    [
        (300, 200, False, MANY_CULPRITS),
        (3000, 2, False, FEW_CULPRITS),
        (3000, 400, False, 0),
        (30, 0, True, MANY_CULPRITS),
        (200, 0, True, MOST_CULPRITS),
        (200, 50, True, 0),
    ],
)
def test_the_exact_set_is_pursued_where_it_is_likely_to_be_small(sites, hinted, slow_trials, most):
    assert most_culprits(sites, hinted, slow_trials) == most
    assert most_culprits(200, 0, True, on_gpu=True) == most_culprits(130, 60, True, on_gpu=True) == FEW_CULPRITS


def test_the_example_names_the_side_that_is_right():
    folder = Path(ciel.__file__).parents[1] / "examples" / "rainfall"
    result = ciel.isolate("gcc -O0", "gcc -O3 -ffast-math", folder=folder)
    first = result.numbers[0]
    assert (first.good, first.bad, first.beyond, first.nearer) == ("1103.76", "1102.51", True, "good")
    assert all(culprit.explanation.parting.nearer != "bad" for culprit in result.culprits)


@pytest.mark.parametrize(("sites", "hinted", "most"), [(30, 12, MANY_CULPRITS), (130, 2, FEW_CULPRITS), (130, 12, 0)])
def test_slow_runs_shorten_the_search_for_identical_output(sites, hinted, most):
    assert most_culprits(sites, hinted, slow_trials=False, slow_runs=True) == most
