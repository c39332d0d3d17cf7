// How alike two spectra are. The BLAS differs, and so does a fused product in the program's own code.
// good: REFERENCE gcc -O2 -lblas
// bad: clang-22 -O2 -mfma -lblas
#include <cblas.h>
#include <math.h>
#include <stdio.h>

enum { N = 700 };
static double x[N], y[N];

static double energy(const double *v) {
    return cblas_ddot(N, v, 1, v, 1); // library
}

int main(int argc, char **argv) {
    double gain = 0.7 + argc / 9.0;
    for (int i = 0; i < N; i++) {
        x[i] = 1.0 / (i + 1.5);
        y[i] = gain * x[i] - 0.001; // contraction
    }
    printf("%.17g %.17g\n", energy(x), energy(y));
    double largest = 0;
    for (int i = 0; i < N; i += 7) largest = fmax(largest, fabs(1 / y[i]));
    printf("%.17g\n", largest);
}
