"""One fault at a time, among many operations that all round, must come out as the first sensitive place."""

from types import SimpleNamespace

import pytest

from ciel.rounding.plan import Plan, Role, Tally
from ciel.rounding.sensitive import sensitive
from ciel.rounding.sources import parts_by_cost

BODY = "\n".join(
    f"        x[i] = x[i] * {1 - n / 997} + sqrt(x[(i + {n}) % 32] + {n}.3) / {n + 40}.7;" for n in range(1, 30)
)
TEXT = f"""#include <math.h>
#include <stdio.h>
int main(int count, char **words)
{{
    double x[32], total = 0, largest = 0;
    for (int i = 0; i < 32; i++)
        x[i] = 1 + i / 7.0;
    for (int i = 0; i < 32 * 20; i++) {{
        int step = i;
        {{ int i = step % 32;
{BODY}
        double v = x[i], tie = v / 3 * 3;
        if (tie > v) v = tie; /* a comparison that flips, and harms nothing */
        FAULT
{BODY}
        }}
    }}
    for (int i = 0; i < 32; i++)
        total += x[i];
    printf("total %.16e\\nresidual %.3e\\n", total, (x[0] + x[1] + x[2]) - (x[2] + x[1] + x[0]));
}}
"""
FAULTS = {
    "lost digits": ("x[i] = (v + 1e7) - 1e7;", "cancellation"),
    "exact cancellation": ("x[i] = (x[i] * 1.00000001 - v) * 1e8;", "cancellation"),
    "floor": ("x[i] += floor((v + 0.3 - v) * 10) / 64;", "conversion"),
    "cast": ("x[i] += (int)(v * 0.1 / v * 10) / 64.0;", "conversion"),
    "comparison": ("x[i] += v * 0.1 * 10 >= v ? 0.01 : 0;", "comparison"),
    "narrowing": ("x[i] = (float)v;", None),
}


def planted(tmp_path_factory, fault):
    path = tmp_path_factory.mktemp("planted") / "planted.c"
    path.write_text(TEXT.replace("FAULT", f"{fault} /* planted */"))
    return path


@pytest.mark.parametrize(("fault", "kind"), FAULTS.values(), ids=FAULTS)
def test_the_planted_line_is_first(rounder_of, tmp_path_factory, fault, kind):
    rounder = rounder_of(planted(tmp_path_factory, fault), "gcc -O0")
    spread = rounder.spread()
    before = rounder.side.context.stats.runs
    places = sensitive(rounder, spread, most_runs=24)
    assert rounder.side.context.stats.runs - before <= 24
    assert places[0].source[0].endswith("/* planted */")
    assert (places[0].magnified and places[0].magnified.kind) == kind
    assert [place.effect for place in places] == sorted((place.effect for place in places), reverse=True)
    assert places[0].effect > 1e-11


def test_a_spent_budget_gives_what_is_known(rounder_of, tmp_path_factory, monkeypatch):
    rounder = rounder_of(planted(tmp_path_factory, FAULTS["lost digits"][0]), "gcc -O0")
    spread, context = rounder.spread(), rounder.side.context
    assert sensitive(rounder, spread, most_runs=1) == ()
    assert [place.magnified.kind for place in sensitive(rounder, spread, most_runs=8)] == ["cancellation"]
    monkeypatch.setattr(type(context), "allowed_seconds", 0)
    assert sensitive(rounder, spread) == ()
    assert rounder.spread(runs=12).runs == spread.runs


def test_chaos_is_growth_and_no_cancellation(measure, write):
    folder = write(
        "chaos.c",
        """
        #include <stdio.h>
        int main(void)
        {
            double x = 0.3;
            for (int i = 0; i < 45; i++)
                x = 3.99 * x * (1 - x);
            printf("x %.16e\\n", x);
        }
        """,
    )
    result = measure(folder / "chaos.c", "gcc -O2", precise=False)
    assert (result.sensitive[0].line, result.sensitive[0].magnified.kind) == (6, "growth")
    assert 1 <= result.numbers[0].digits <= 5


def test_a_loop_whose_test_is_pinned_still_ends(rounder_of, tmp_path_factory):
    path = tmp_path_factory.mktemp("loop") / "steps.c"
    path.write_text(
        "#include <stdio.h>\nint main(void) {\n    double time = 0, end = 10;\n    int steps = 0;\n"
        "    while (time < end) {\n        double step = time + 0.1 > end ? end - time : 0.1;\n"
        '        time += step, steps++;\n    }\n    printf("%d steps\\n", steps);\n}\n'
    )
    rounder = rounder_of(path, "gcc -O0")
    rounder.spread()
    catalogue = rounder.instrument.catalogue
    (test,) = (number for number, site in catalogue.sites.items() if site.operation == "lt")
    outcome = rounder.run(Plan({test: Role.UPPER}, reversals={test: 7}))
    assert outcome.observation.run.stdout == b"108 steps\n"


def test_a_few_sites_that_do_most_of_a_long_run_are_searched_apart():
    """Sites 0 to 2 stand in the inner loop. Only additions are counted to the end."""
    outer = (("function", 0), ("loop", 10))
    sites = {n: SimpleNamespace(file="a.c", function="f", regions=outer + (("loop", 20),) * (n < 3)) for n in range(40)}

    def parts(inner, others):
        sums = {n: Tally(inner if n < 3 else others, operands=1.0) for n in range(0, 40, 2)}
        return parts_by_cost(list(sites), sites, {n: sums.get(n, Tally(1024)) for n in sites})

    assert parts(10**8, 10**6) == [list(range(3, 40)), [0, 1, 2]]
    assert parts(10**6, 10**4) == parts(10**8, 10**8) == parts(10**8, 2 * 10**7) == [list(sites)]


def test_a_search_that_starts_from_two_parts_finds_the_place(rounder_of, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("ciel.rounding.sensitive.parts_by_cost", lambda numbers, *_: [numbers[:9], numbers[9:]])
    rounder = rounder_of(planted(tmp_path_factory, FAULTS["narrowing"][0]), "gcc -O0")
    assert sensitive(rounder, rounder.spread(), most_runs=25)[0].source[0].endswith("/* planted */")


def test_a_search_that_is_no_longer_wanted_makes_no_run(rounder_of):
    rounder = rounder_of("places.cu", "g++ -O1", args=["1", "1"])
    spread, runs = rounder.spread(), rounder.side.context.stats.runs
    rounder.sharing.ends_experiments = True
    assert (sensitive(rounder, spread), rounder.side.context.stats.runs) == ((), runs)
