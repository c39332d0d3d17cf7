#include "heat.h"

/* One explicit step. The two ends keep their temperatures. */
void conduct(const double *now, double *next, int cells, double rate)
{
    next[0] = now[0];
    next[cells - 1] = now[cells - 1];
    for (int i = 1; i < cells - 1; i++)
        next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

double total_heat(const double *temperature, int cells)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < cells; i++)
        sum += temperature[i];
    return sum;
}
