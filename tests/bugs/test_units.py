import pytest

from ciel.mixing.mixer import suspect_units

CONTRACTED = "gcc -O2 -mfma"


def program(count, culprits):
    files = {
        f"part{n}.c": f"double part{n}(double x) {{ return {'x * x - 0.01' if n in culprits else 'x + 1'}; }}"
        for n in range(count)
    }
    calls = "".join(f'double part{n}(double); printf("%a\\n", part{n}(0.1));' for n in range(count))
    return files | {"main.c": f"#include <stdio.h>\nint main(void) {{ {calls} }}"}


def test_finds_the_units_in_few_links(differing):
    baseline = differing(program(16, {3, 12}), bad=CONTRACTED, jobs=1)
    assert suspect_units(baseline) == ["part3.c", "part12.c"]
    assert baseline.context.stats.trials <= 12


def test_gives_up_when_many_units_are_needed(differing):
    assert suspect_units(differing(program(11, range(11)), bad=CONTRACTED)) is None


def test_gives_up_at_once_on_a_cause_in_the_link(differing):
    files = program(2, ()) | {"part0.c": "double part0(double x) { return x * 1e-310; }"}
    baseline = differing(files, bad="gcc -O2 -ffast-math", jobs=1)
    assert suspect_units(baseline) is None
    assert baseline.context.stats.trials <= 2


@pytest.mark.parametrize(
    "good", ["gcc -O0 -fopenmp", "gcc -O0 -fno-pie -no-pie", "gcc -O1 -flto", "gcc -O0 -fsanitize=undefined"]
)
def test_links_what_the_good_objects_need(differing, good):
    threaded = "double part0(double x) { double y;\n#pragma omp parallel num_threads(1)\ny = x * x - 0.01; return y; }"
    baseline = differing(program(2, ()) | {"part0.c": threaded}, good=good, bad=CONTRACTED)
    assert suspect_units(baseline) == ["part0.c"]


def test_a_spent_budget_is_no_error(differing):
    assert suspect_units(differing(program(2, {0}), bad=CONTRACTED, budget=0.001)) is None
