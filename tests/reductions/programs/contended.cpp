// Threads run the GPU's form of atomicAdd against each other. Between rounds the program overwrites one total.
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, TERMS = 4000 };
static double wide[2] = {0, 1e300};
static float narrow;

static void *work(void *first)
{
    for (long i = (long)first; i < TERMS; i += THREADS) {
        double term = (i * 7919 % 1009 - 504) / 7.0;
        ciel_sum::atomic_add(1, &wide[0], term * (1ll << i % 60));
        ciel_sum::atomic_add(1, &wide[1], i == 77 ? -1e300 : term * 1e-310);
        ciel_sum::atomic_add(1, &narrow, term);
    }
    return 0;
}

int main()
{
    for (int round = 0; round < 2; round++) {
        pthread_t threads[THREADS];
        for (long t = 0; t < THREADS; t++) pthread_create(&threads[t], 0, work, (void *)t);
        for (long t = 0; t < THREADS; t++) pthread_join(threads[t], 0);
        printf("%a %a %a\n", wide[0], wide[1], narrow);
        wide[1] = 1e300;
    }
}
