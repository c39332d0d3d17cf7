/* Each thread has its own random numbers, so the terms differ, and no order of the sum can mend that. */
#include <omp.h>
#include <stdio.h>

int main(void)
{
    double sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        unsigned state = 1 + omp_get_thread_num();
#pragma omp for schedule(static)
        for (int i = 0; i < 1000; i++) sum += (state = state * 69069 + 1) / 7e9;
    }
    printf("%.17g\n", sum);
}
