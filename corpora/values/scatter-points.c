// The order in which arguments are evaluated, and not rand, gives the sides other points.
// good: gcc -O2
// bad: clang-22 -O2
#include <stdio.h>
#include <stdlib.h>

static double uniform(void) { return rand() / (RAND_MAX + 1.0); }
static double weight(double x, double y) { return x + 3 * y; }

int main(void) {
    double total = 0;
    for (int i = 0; i < 100; i++) total += weight(uniform(), uniform()); // evaluation-order
    printf("%.6f\n", total);
}
