// A tolerance taken from the limits of long double, which is wider on aarch64.
// good: gcc -O2
// bad: aarch64-linux-gnu-gcc -O2 -ffp-contract=off
#include <float.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const double tolerance = LDBL_EPSILON; // type-width
    double term = argc;
    int terms = 0;
    while (term > tolerance) {
        term *= 0.75;
        terms++;
    }
    printf("%d terms, the last %g\n", terms, term);
}
