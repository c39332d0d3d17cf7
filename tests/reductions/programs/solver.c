/* Conjugate gradients. Both dot products matter, and the number of iterations follows them. */
#include <math.h>
#include <stdio.h>

enum { N = 40 };
static double x[N], r[N], p[N], q[N];
static double stiffness(int i) { return 1 + i * 7919 % 1009 * (i % 7 ? 0.01 : 30); }

int main(void)
{
    double rr = 0, old = 1;
    int k, counted = 0;
    for (int i = 0; i < N; i++) r[i] = 1.0 / (i + 3);
    for (k = 0; k < 200; k++) {
        rr = 0;
#pragma omp parallel for reduction(+ : counted, \
                                       rr)
        for (int i = 0; i < N; i++) {
            rr += r[i] * r[i]; /* blamed */
            counted += 1;
        }
        if (k % 4 == 0) printf("iteration %d residual %g\n", k, sqrt(rr));
        if (rr < 1e-24) break;
        double pq = 0;
        for (int i = 0; i < N; i++) p[i] = r[i] + rr / old * p[i];
#pragma omp parallel for reduction(+ : pq)
        for (int i = 0; i < N; i++) {
            double row = 0;
            for (int j = i ? i - 1 : 0; j < N && j <= i + 1; j++) row += (j == i ? 2 * stiffness(i) : -1) * p[j];
            q[i] = row;
            pq += p[i] * row; /* blamed */
        }
        for (int i = 0; i < N; i++) x[i] += rr / pq * p[i], r[i] -= rr / pq * q[i];
        old = rr;
    }
    printf("%d iterations over %d values, x = %.17g\n", k, counted, x[N / 2]);
}
