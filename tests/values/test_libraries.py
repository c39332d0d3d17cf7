import pytest


def blamed(result):
    assert (result.verdict, result.confirmed) == ("isolated", True), result
    return sorted(culprit.line for culprit in result.culprits)


def test_each_way_in_which_a_library_hands_over_a_value(with_vendor):
    result = with_vendor(
        "ways.cpp",
        """
        #include <cstdio>
        #include <vendor.h>
        int main() {
            std::vector<double> x(99), own, kept;
            for (int i = 0; i < 99; i++) x[i] = 1.0 / (i + 1);
            double out[99];
            Grid from = {99, x.data()}, to = {99, out};
            scan(&from, &to);
            std::vector<double> sums = scanned(x);
            own = kept = x;
            scan_in_place(own);
            Moments seen = moments(&x[0], 98);
            double *copy = scanned_copy(x.data(), 99);
            Solver *solver = new_solver(kept.data(), 99);
            solve(solver);
            double unused = total(x.data(), 99) + ticks();
            std::printf("%a %a %a %a\\n", first(out + 98), sums[98], own[98], seen.mean);
            std::printf("%a %a %d\\n", copy[98], kept[98], unused > 0);
        }
        """,
        "g++ -O1",
    )
    assert blamed(result) == [8, 9, 11, 12, 13, 15]
    assert {culprit.cause for culprit in result.culprits} == {"library"}


_SUMS = """
    #include <stdio.h>
    double total_(const int *n, const double *x);
    void scan_(const int *n, const double *from, double *to);
    int main(int argc, char **argv) {
        int n = 99;
        double x[99], sums[99], scale = 0.7 * argc;
        for (int i = 0; i < n; i++) x[i] = 1.0 / (i + 1);
        %s
    }
"""


def test_both_values_are_shown_and_one_job_is_enough(with_vendor):
    result = with_vendor("one.c", _SUMS % 'printf("%a\\n", total_(&n, x));', jobs=1)
    assert blamed(result) == [8]
    parting, total = result.culprits[0].explanation.parting, 0.0
    for index in range(99):
        total += 1 / (index + 1)
    assert (float.fromhex(parting.good), float.fromhex(parting.bad)) == (total, total + total / 2**48)


def test_a_later_call_does_not_hide_an_earlier_one(with_vendor):
    result = with_vendor("two.c", _SUMS % 'scan_(&n, x, sums);\nprintf("%a\\n", total_(&n, sums));')
    assert blamed(result) == [8, 9]


def test_arithmetic_that_feeds_the_call_is_named_too(with_vendor, fma):
    body = 'for (int i = 0; i < n; i++) x[i] = scale * x[i] - scale / (i + 1.001);\nprintf("%a\\n", total_(&n, x));'
    result = with_vendor("fused.c", _SUMS % body, "gcc -O2", "-mfma")
    assert blamed(result) == [8, 9]


def test_a_run_with_far_more_values_than_the_rings_hold(with_vendor):
    body = """double all = 0;
        for (int i = 0; i < 100000; i++) n = 3 + i % 9, all += total_(&n, x + i % 50) - 0.1;
        printf("%a\\n", all);"""
    assert blamed(with_vendor("long.c", _SUMS % body)) == [9]


def test_a_call_that_only_reads_out_what_another_made_is_not_blamed(with_vendor):
    text = """
        #include <stdio.h>
        #include <vendor.h>
        int main() { printf("%a\\n", read(hidden(99))); }
    """
    result = with_vendor("hidden.cpp", text, "g++ -O1", promote="exact")
    assert (result.verdict, result.culprits) == ("unresolved", ())
    assert "`read(hidden(99))` at hidden.cpp:3" in result.reason


@pytest.mark.needs("gfortran")
def test_fortran(with_vendor):
    text = """
        program main
            real(8) :: x(99, 2), sums(99), total
            x(:, 2) = [(1d0 / i, i = 1, 99)]
            if (x(1, 2) > 0) call scan(99, x(1, 2), sums)
            print *, sums(99), total(98, x(:, 2))
        end
    """
    result = with_vendor("sums.f90", text, "gfortran -O1")
    assert blamed(result) == [4, 5]
    assert result.culprits[0].explanation.parting.formula == "element 1 of sums, after the call"
