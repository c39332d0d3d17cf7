"""No program here depends on the scheduler: two shares added to zero give one total in either order, and more shares
are added by one thread."""

from dataclasses import replace

import pytest

from ciel.instrument.builder import Instrumenter
from ciel.isolation.ordering import combined
from ciel.program.request import make_job
from ciel.reductions.answer import with_order
from ciel.reductions.steps import with_own_combiners
from ciel.sides.baseline import measure
from ciel.sides.comparison import first_result
from ciel.sides.context import Context


def threads(compiler, count=2):
    return f"OMP_NUM_THREADS=1 {compiler} -O1 -fopenmp", f"OMP_NUM_THREADS={count} {compiler} -O1 -fopenmp"


def test_a_sum_is_followed_through_a_product_and_a_critical_section(isolate, assert_blames):
    result = isolate("critical.c", *threads("gcc"))
    assert_blames(result, "critical.c")
    assert result.culprits[0].explanation.evidence.endswith("the partial sums are added at critical.c:19.")
    assert "1 against 2 in '# threads" in result.reason


def test_a_solver_gets_its_dot_products_and_not_its_rows(isolate, assert_blames):
    assert_blames(isolate("solver.c", *threads("gcc")), "solver.c")


def test_an_algorithm_in_a_template_is_named(isolate, assert_blames):
    assert_blames(isolate("blocks.cpp", *threads("g++", 3)), "blocks.cpp")


def test_the_lines_of_each_worker_are_set_aside(isolate, assert_blames):
    result = isolate("workers.c", "WORKERS=1 gcc -O1 -pthread", "WORKERS=3 gcc -O1 -pthread")
    assert_blames(result, "workers.c")
    assert "the lines 'worker # has #'" in result.reason


@pytest.mark.parametrize(
    ("name", "compiler"),
    [
        pytest.param("moments.f90", "gfortran", marks=pytest.mark.needs("gfortran")),
        pytest.param("scalars.f90", "gfortran", marks=pytest.mark.needs("gfortran")),
        pytest.param("orphans.f90", "gfortran", marks=pytest.mark.needs("gfortran")),
        pytest.param("orphans.f90", "flang-22", marks=pytest.mark.needs("flang-22")),
        pytest.param("scalars.f90", "flang-22", marks=pytest.mark.needs("flang-22")),
    ],
)
def test_fortran_reduction_clauses(isolate, assert_blames, name, compiler):
    assert_blames(isolate(name, *threads(compiler)), name)


def test_a_side_that_disagrees_with_itself_gets_its_sum(isolate, assert_blames):
    result = isolate("turns.c", *threads("gcc"))
    assert_blames(result, "turns.c")
    assert "The bad side's output changes from run to run" in result.reason


def test_a_race_is_a_bug_and_not_an_order(isolate, monkeypatch):
    for name in ("_WAIT", "_LONGEST_WAIT"):  # the wait ends as soon as the other thread comes
        monkeypatch.setattr(f"ciel.reductions.survey.{name}", 200.0)
    result = isolate("race.c", "WORKERS=1 gcc -O2 -pthread", "WORKERS=2 gcc -O2 -pthread")
    assert (result.verdict, result.culprits) == ("not-floating-point", ())
    assert [(item.kind, item.line) for item in result.evidence] == [("data-race", 19)]


def by_order_alone(folder, name, good, bad):
    job = make_job(folder, {"good": good, "bad": bad, "sources": [name], "timeout": 300})
    with job.runner() as runner:
        baseline = measure(Context(job, runner))
        return with_order(baseline, Instrumenter(baseline), first_result(baseline))


def test_other_terms_are_not_blamed_on_their_order(programs):
    assert by_order_alone(programs, "seeds.c", *threads("gcc")) is None


def test_order_is_named_as_one_of_two_causes(programs, assert_blames, fma):
    good, bad = threads("gcc")
    found = by_order_alone(programs, "both.c", good, f"{bad} -O2 -mfma")
    assert_blames(combined(replace(found, verdict="unresolved", culprits=()), found), "both.c", "unresolved")
    assert "the compilers' arithmetic is another" in found.reason
    widened = [replace(found.culprits[0], line=line, cause="reassociation") for line in (9, 11)]
    result = combined(replace(found, verdict="isolated", culprits=tuple(widened)), found)
    assert result.verdict == "isolated"
    assert [item.cause for item in result.culprits] == ["reduction-order", "reassociation"]


@pytest.mark.parametrize(
    ("combiners", "expected"),
    [
        ({"m": "X"}, "(+: a, n, b[:2]) (max: m) (-: c)"),
        ({"a": "X", "b": "X"}, "(X: a) (+: n) (X: b[:2]) (max: m) (-: c)"),
        ({"n": "X", "b": "Y", "c": "Z"}, "(+: a) (X: n) (Y: b[:2]) (max: m) (Z: c)"),
    ],
)
def test_a_clause_is_split_by_combiner(combiners, expected):
    directive = "reduction(+: a, n, b[:2]) reduction(max: m) reduction(-: c)"
    changes = with_own_combiners(directive, combiners)
    changed = "".join(changes.get(index, sign) for index, sign in enumerate(directive))
    assert changed.replace("reduction", "") == expected
