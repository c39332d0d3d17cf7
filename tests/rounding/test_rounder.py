"""Whole programs under random rounding: threads, ranks, C++ types, and runs that end badly."""

import pytest

from ciel.instrument.promotion import Promotion
from ciel.rounding.numbers import digits_that_hold, numbers, tolerance
from ciel.rounding.plan import Plan
from ciel.rounding.sensitive import sensitive

MPI = {
    "build": "mpicc -DWITH_MPI parallel.c -o parallel -lm",
    "run": "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader -np 2 ./parallel",
}


def test_a_run_repeats_however_threads_share_the_work(rounder_of):
    outputs = set()
    for threads in (1, 3):
        rounder = rounder_of("parallel.c", "gcc -O2 -fopenmp")
        rounder.side.spec.configuration.env["OMP_NUM_THREADS"] = str(threads)
        spread = rounder.spread(runs=4)
        outputs.add(tuple(run.run.stdout for run in spread.runs))
    assert len(outputs) == 1
    assert len(set(outputs.pop())) == 4
    assert sensitive(rounder, spread, 16)[0].line == 25


@pytest.mark.needs("mpicc", "mpirun")
def test_every_rank_is_steered_and_recorded(rounder_of):
    rounder = rounder_of("parallel.c", "gcc -O1", **MPI)
    spread = rounder.spread(runs=4)
    steps, total = numbers(spread)
    assert (steps.spread, rounder.failures) == (0, [])
    assert 1e-8 < total.spread < 1e-4  # only the last rank cancels
    assert rounder.run(Plan(rounder.roles, 1)).observation.run.stdout == spread.runs[1].run.stdout
    assert sensitive(rounder, spread, 6)[0].line == 25


@pytest.mark.parametrize(
    ("source", "configuration"),
    [
        ("forms.c", "gcc -std=c89 -pedantic -O1"),
        ("classic.cpp", "g++ -std=c++98 -O1"),
        ("modern.cpp", "clang-22 -std=c++17 -O2 -ffast-math"),
    ],
)
def test_a_run_that_is_not_steered_is_a_promoted_one(rounder_of, request, tmp_path, source, configuration):
    programs = request.config.rootpath / "tests/promote/programs"
    (tmp_path / "forms.h").write_bytes((programs / "forms.h").read_bytes())
    rounder = rounder_of(programs / source, configuration)
    instrument, side = rounder.instrument, rounder.side
    built = [instrument.build(side, [probe], leave_out=False) for probe in (Promotion(rounder.sites), rounder.probe)]
    promoted, unsteered = (side.run(program, 60).run for program in built)
    assert promoted.ok
    assert unsteered.stdout == promoted.stdout


def test_a_nudge_reaches_every_evaluation_of_its_site(rounder_of, write):
    folder = write(
        "last.c",
        """
        #include <stdio.h>
        int main(void) { for (double x = 1; x < 4; x++) printf("%g\\n", x * 8); }
        """,
    )
    rounder = rounder_of(folder / "last.c", "gcc -O2")
    (product,) = (n for n, site in rounder.instrument.catalogue.sites.items() if site.operation == "mul")
    program = rounder.instrument.build(rounder.side, [rounder.probe])
    lines = rounder.side.run(program, 60, {"CIEL_NUDGE": str(product)}).run.stdout.split()
    assert all(0.5 <= float(line) / plain <= 0.75 for line, plain in zip(lines, (8, 16, 24), strict=True))


def test_templates_complex_numbers_and_halves_round_in_their_own_type(rounder_of, write):
    folder = write(
        "types.cpp",
        """
        #include <complex>
        #include <cstdio>
        #include <numeric>
        #include <vector>
        template <class T> T third(T x) { return x / T(3); }
        template <class T> T stored(T sum) { sum += 0.1; return sum; }
        int main(int count, char **)
        {
            std::complex<double> z(0.1 * count, 0.7 * count);
            std::vector<float> tenths(3, 0.1f);
            std::printf("float %.17g\\ndouble %.17g\\n", third(1.0f * count), third(1.0 * count));
            std::printf("long %.21Lg\\nhalf %.9g\\n", third(1.0L * count), double(third(_Float16(count))));
            std::printf("stored %.17g\\n", stored(1.0f));
            std::printf("sum %.17g\\n", std::accumulate(tenths.begin(), tenths.end(), 0.0f));
            std::printf("norm %.17g\\nexact %.17g\\n", (z * std::conj(z)).imag(), third(6.0 * count));
        }
        """,
    )
    spread = rounder_of(folder / "types.cpp", "g++ -O1").spread()
    found = {number.label: number.spread for number in numbers(spread)}
    assert 0 < found.pop("norm") < 1e-16  # zero as written, and not when a product is fused
    assert 2**-26 < found.pop("sum") < 2**-23
    steps = {"float": 2**-25, "double": 2**-54, "long": 2**-65, "half": 2**-12, "stored": 2**-23, "exact": 0}
    assert found == pytest.approx(steps, rel=0.3, abs=0)


def test_a_run_that_crashes_or_hangs_is_left_out_and_reported(measure, write, monkeypatch):
    monkeypatch.setattr("ciel.rounding.rounder._LEAST_SECONDS", 1.0)
    folder = write(
        "ending.c",
        """
        #include <stdio.h>
        #include <stdlib.h>
        int main(int count, char **words)
        {
            if (count / 3.0 != 0.33333333333333331)
                abort();
            printf("seventh %.16e\\n", count / 7.0 + count / 11.0);
        }
        """,
    )
    result = measure(folder / "ending.c", "gcc -O0", precise=False)
    assert "in 4 of 8 runs with random rounding the program crashed with SIGABRT" in result.warnings[0]
    assert result.numbers[0].digits >= 15
    assert result.sensitive[0].line == 5


def test_the_tolerance_covers_the_spread_and_noise_around_zero(rounder_of, write):
    folder = write(
        "sums.c",
        """
        #include <stdio.h>
        int main(int count, char **words)
        {
            double up = 0, down = 0;
            for (int i = 1; i <= 2000; i++)
                up += 1.0 / i, down += 1.0 / (2001 - i);
            printf("sum %.16e\\nresidual %.3e\\n", 1e6 * up, up - down);
        }
        """,
    )
    _, rtol, _, atol = tolerance(rounder_of(folder / "sums.c", "gcc -O0").spread()).split()
    assert 1e-14 <= float(rtol) <= 1e-12
    assert 1e-13 <= float(atol) <= 1e-11


@pytest.mark.parametrize(
    ("value", "spread", "printed", "held"),
    [(1.5, 0, 7, 7), (1234.5, 1e-3, 17, 6), (-1e-300, 1e-310, 17, 10), (1, 1e-20, 6, 6), (0, 1e-9, 1, 0), (1, 5, 3, 0)],
)
def test_digits_that_hold(value, spread, printed, held):
    assert digits_that_hold(value, spread, printed) == held
