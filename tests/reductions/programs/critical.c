/* Midpoint rule: each thread scales its own sum, and adds it to the total in a critical section. */
#include <omp.h>
#include <stdio.h>

int main(void)
{
    const int n = 20000;
    double step = 1.0 / n, pi = 0, serial = 0;
    for (int i = 1; i <= 1000; i++) serial += 1.0 / i;
#pragma omp parallel
    {
        int id = omp_get_thread_num(), threads = omp_get_num_threads();
        double sum = 0;
        for (int i = id; i < n; i += threads) {
            double x = (i + 0.5) * step;
            sum = sum + 4 / (1 + x * x); /* blamed */
        }
#pragma omp critical
        pi += sum * step;
    }
    printf("%d threads: pi = %.17g, harmonic = %.17g\n", omp_get_max_threads(), pi, serial);
}
