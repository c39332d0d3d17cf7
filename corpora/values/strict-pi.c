// Strict C has no M_PI, so the program falls back on a short one.
// good: gcc -O2
// bad: gcc -O2 -std=c99
#include <math.h>
#include <stdio.h>

#ifndef M_PI
#define M_PI 3.14159265 // type-width
#endif

int main(int argc, char **argv) {
    double phase = 2 * M_PI * 1e5 * argc;
    printf("%.6f %.9f\n", sin(phase), cos(M_PI / 2 * argc));
}
