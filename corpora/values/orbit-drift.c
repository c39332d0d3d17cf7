// A build option chooses the precision of the whole program.
// good: gcc -O2
// bad: gcc -O2 -DSINGLE
#include <math.h>
#include <stdio.h>

#ifdef SINGLE
typedef float real; // type-width
#else
typedef double real;
#endif
typedef real coordinate;

static void kick(coordinate *p, real *v, real dt) {
    real r = sqrt(p[0] * p[0] + p[1] * p[1]);
    for (int k = 0; k < 2; k++) v[k] -= dt * p[k] / (r * r * r), p[k] += dt * v[k];
}

int main(void) {
    coordinate p[2] = {1, 0};
    real v[2] = {0, 1.1};
    for (int i = 0; i < 20000; i++) kick(p, v, 0.001);
    printf("%.6f %.6f\n", p[0], p[1]);
}
