/* Threads add to shared bins atomically. They take turns in an order that is new in every run, as real ones may. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum { N = 4000, BINS = 16 };

int main(void)
{
    static int order[N];
    static float bins[BINS];
    for (int i = 0; i < N; i++) order[i] = i;
    for (int i = N - 1; i > 0 && omp_get_max_threads() > 1; i--) {
        unsigned pick;
        if (getrandom(&pick, sizeof pick, 0) != sizeof pick) return 1;
        int other = order[pick % (i + 1)];
        order[pick % (i + 1)] = order[i], order[i] = other;
    }
#pragma omp parallel for
    for (int k = 0; k < N; k++) {
        int i = order[k];
#pragma omp atomic
        bins[i % BINS] += (i * 7919 % 1009) / 7.0f * (i / BINS % 2 ? 1 : -1); /* blamed */
    }
    for (int b = 0; b < BINS; b++) printf("bin %d: %.8e\n", b, bins[b]);
}
