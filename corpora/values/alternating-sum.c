// A series in long double, which is wider on aarch64 than on x86-64.
// good: gcc -O2
// bad: aarch64-linux-gnu-gcc -O2
#include <stdio.h>

int main(int argc, char **argv) {
    double x = 19.0 + argc;
    long double term = 1, total = 1; // type-width
    for (int n = 1; n < 120; n++) {
        term *= -x / n;
        total += term;
    }
    printf("%.8Le\n", total);
}
