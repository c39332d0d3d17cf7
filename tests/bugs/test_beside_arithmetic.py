"""A program with a bug, whose sides may also differ in their arithmetic."""

import pytest

import ciel

SOURCE = """
    #include <stdio.h>
    #include <stdlib.h>
    __attribute__((noinline)) void clear(void) { volatile double t[8] = {0}; }
    __attribute__((noinline)) double total(int n) { double sum; for (int i = 0; i < n; i++) sum += i; return sum; }
    int main(int argc, char **argv)
    {
        double c = 1 + argc * %s, d = 2 - c;
        printf("%%g\\n", c * d - 1);
        %s
    }
"""
FROM_THE_HEAP = """
    double *old = malloc(128); old[7] = 1e-9; free(old);
    double *fresh = malloc(128); fresh[7] += 45 * argc; printf("%.17g\\n", fresh[7]);
"""


def isolate(write, source):
    return ciel.isolate("gcc -O0", "gcc -O2 -mfma", folder=write("a.c", source))


@pytest.mark.parametrize(("step", "differs_too"), [("0x1p-27", True), ("0.5", False)])
def test_a_repair_is_not_said_to_remove_a_difference_in_arithmetic(write, fma, step, differs_too):
    result = isolate(write, SOURCE % (step, FROM_THE_HEAP))
    assert (result.verdict, [item.kind for item in result.evidence]) == ("not-floating-point", ["uninitialised"])
    assert ("arithmetic" in result.evidence[0].detail) == differs_too


def test_a_number_that_poison_spoils_is_given_no_spread(write, fma):
    result = isolate(write, SOURCE % ("0x1p-27", r'clear(); printf("%.6g\n", total(10 * argc));'))
    assert result.verdict == "isolated"
    assert [number.line for number in result.numbers] == [1]
    assert "`sum` is used uninitialised" in result.warnings[0]
