// A template sums one block for each thread with std::accumulate, and also counts with integers.
#include <numeric>
#include <omp.h>
#include <stdio.h>

template <class T> T parallel_sum(const T *values, int count)
{
    T parts[8] = {}, total = 0;
    int blocks = omp_get_max_threads();
#pragma omp parallel for
    for (int b = 0; b < blocks; b++)
        parts[b] = std::accumulate(values + count * b / blocks, values + count * (b + 1) / blocks, T(0)); // blamed
    for (int b = 0; b < blocks; b++) total += parts[b];
    return total;
}

int main()
{
    static double prices[5000];
    int counts[4] = {1, 2, 3, 4};
    for (int i = 0; i < 5000; i++) prices[i] = (i * 7919 % 1009) / 7.0 - 70;
    printf("%.17g of %d\n", parallel_sum(prices, 5000), parallel_sum(counts, 4));
}
