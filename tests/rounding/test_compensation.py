from ciel.rounding.numbers import compared_numbers, numbers
from ciel.sides.built import build_side
from ciel.source.compensation import compensated
from ciel.toolchain.configuration import Configuration

LEAST_DIGITS = {"kahan": 7, "in place": 7, "neumaier": 14, "two-sum": 14, "rounded": 17, "dekker": 15, "fma": 15}


def test_transformations_do_not_widen_the_spread_and_a_deleted_one_lies_beyond_it(rounder_of):
    rounder = rounder_of("transformations.c", "gcc -O0")
    spread = rounder.spread()
    held = {number.label: number.digits for number in numbers(spread)}
    assert {label: min(held[label], least) for label, least in LEAST_DIGITS.items()} == LEAST_DIGITS

    good = rounder.side
    bad = build_side(good.context, good.spec.under(Configuration.parse("gcc -O2 -ffast-math")))
    runs = [side.run(side.build.plain, 60) for side in (good, bad)]
    found = compared_numbers(spread, rounder.allowing(spread), *runs)
    assert {"neumaier", "two-sum", "rounded"} <= {number.label for number in found if number.beyond}
    assert all(number.beyond == (number.good != number.bad) for number in found)


def test_sums_that_only_look_alike_are_rounded(rounder_of, write):
    folder = write(
        "alike.c",
        """
        double cancels(double x, double big) { double t = x + big; return t - big; }
        double wrong_sign(double s, double y) { double t = s + y; return (t - s) + y; }
        double other_term(double s, double y, double z) { double t = s + y; return (t - s) - z; }
        double laplacian(double *u) { double d = u[1] - u[0]; return (u[2] - u[1]) - d; }
        double recovers(double a, double b) { double d = a - b; return (a - d) - b; }
        int main(void) { return 0; }
        """,
    )
    rounder = rounder_of(folder / "alike.c", "gcc -O0")
    (reading,) = rounder.instrument.readings[rounder.side].values()
    assert {reading.sites[key].function for key in compensated(reading.parsed)} == {"recovers"}
