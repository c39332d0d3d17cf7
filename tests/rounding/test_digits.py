"""`digits` against mpmath, on a sample of the benchmark's programs, and what it refuses."""

import importlib

import pytest

import ciel
from ciel.errors import CielError
from ciel.report.accuracy import summary, worst_first

SAMPLE = ["harmonic", "stalled-count", "kahan", "quadratic", "rump", "hilbert", "lost-term", "close-constants"]


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("name", SAMPLE)
def test_the_stated_digits_are_within_one_of_the_truth(monkeypatch, request, name):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    benchmark = importlib.import_module("digits_truth")
    program = benchmark.PROGRAMS[name]
    result = benchmark.measured(program, precise=name in ("kahan", "close-constants"))
    assert abs(result.numbers[0].digits - benchmark.true_digits(program, result)) <= 1


def test_what_the_compiler_breaks_counts_against_the_digits(measure):
    result = measure("transformations.c", "gcc -O2 -ffast-math", precise=False)
    assert {number.label: number.digits for number in result.numbers}["two-sum"] <= 5
    assert "gives a result that rounding does not explain" in result.warnings[0]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('printf("%d\\n", count);', "hold no floating-point operation"),
        ('if (count / 3.0 > 0) puts("positive");', "prints no number to measure"),
        ("return count / 3.0 > 0;", "exited with status 1"),
    ],
)
def test_a_program_with_nothing_to_measure_is_refused(measure, write, body, said):
    folder = write("empty.c", f"#include <stdio.h>\nint main(int count, char **words) {{ {body} }}\n")
    with pytest.raises(CielError, match=said):
        measure(folder / "empty.c", "gcc -O0")


def test_an_uninitialised_local_is_not_laid_to_rounding(write):
    source = """#include <stdio.h>
    int main(int n, char **v) {
        double parts[2];
        parts[0] = 0;
        for (int i = 1; i < 100; i++) parts[i % 2] += n / (double)i;
        printf("%.15g\\n", parts[0] + parts[1]);
    }"""
    result = ciel.digits("gcc -O0", folder=write("main.c", source), precise=False)
    assert [(number.digits, number.beyond) for number in result.numbers] == [(0, True)]
    assert "uninitialised" in result.warnings[0]
    assert "rounding decides" not in " ".join(summary(result))


def test_results_are_listed_before_the_counts_of_a_header(measure, write):
    source = """
        #include <stdio.h>
        int main(int argc, char **argv)
        {
            for (int i = 0; i < 30; i++)
                printf("setting %d\\n", i);
            printf("energy %.5f\\n", argc / 7.0);
        }
    """
    result = measure(write("a.c", source) / "a.c", "gcc -O2", precise=False)
    assert worst_first(result.numbers)[0].value == "0.14286"
