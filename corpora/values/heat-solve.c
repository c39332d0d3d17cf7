// Steady temperatures in a rod, by a dense solve.
// good: REFERENCE gcc -O2 -llapack -lblas
// bad: gcc -O2 -llapack -lblas
#include <stdio.h>
#include <stdlib.h>

void dgesv_(int *, int *, double *, int *, int *, double *, int *, int *);
double dnrm2_(int *, double *, int *);

static void solve(int n, double *a, double *b) {
    int one = 1, info, *pivots = malloc(n * sizeof *pivots);
    dgesv_(&n, &one, a, &n, pivots, b, &n, &info); // library
    if (info) exit(1);
    free(pivots);
}

int main(void) {
    enum { N = 60 };
    int n = N, one = 1;
    double *a = malloc(N * N * sizeof *a), b[N];
    for (int i = 0; i < N; i++) {
        b[i] = 1.0 / (1 + i);
        for (int j = 0; j < N; j++) a[i + N * j] = 1.0 / (1 + abs(i - j)) + 0.01 * i;
    }
    if (dnrm2_(&n, b, &one) > 1e6) return 2;
    solve(n, a, b);
    printf("ends %.17g %.17g\n", b[0], b[N - 1]);
}
