// Orthogonalises columns in parallel, with many small calls into one large matrix.
// good: REFERENCE OMP_NUM_THREADS=2 gcc -O2 -fopenmp -lblas
// bad: OMP_NUM_THREADS=2 gcc -O2 -fopenmp -lblas
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

#define AT(i, j) a[(i) + (size_t)n * (j)]
#define DOT(p, q) cblas_ddot(n, p, 1, q, 1)

int main(void) {
    int n = 150;
    double *a = aligned_alloc(64, sizeof(double) * n * n);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) AT(i, j) = (i == j) + 1.0 / (2 + i + j);
    for (int k = 0; k < n; k++) {
        double square = 0;
        for (int i = 0; i < n; i++) square += AT(i, k) * AT(i, k);
#pragma omp parallel for schedule(dynamic)
        for (int j = k + 1; j < n; j++) {
            double share = DOT(&AT(0, k), &AT(0, j)) / square; // library
            cblas_daxpy(n, -share, &AT(0, k), 1, &AT(0, j), 1); // library
        }
    }
    printf("%.17g %.17g\n", AT(3, n - 1), AT(n - 1, n - 1));
}
