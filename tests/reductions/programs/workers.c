/* POSIX threads return partial sums in a structure, and each reports its own. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 6000 };
static float samples[N];
struct share { int first, last; float energy; };

static void *work(void *argument)
{
    struct share *share = argument;
    register float energy = 0;
    for (int i = share->first; i < share->last; i++) energy += samples[i] * samples[i]; /* blamed */
    share->energy = energy;
    return NULL;
}

int main(void)
{
    int count = atoi(getenv("WORKERS"));
    pthread_t threads[8];
    struct share shares[8];
    for (int i = 0; i < N; i++) samples[i] = (float)(i * 7919 % 1009) / 97;
    for (int t = 0; t < count; t++) {
        shares[t] = (struct share){t * N / count, (t + 1) * N / count, 0};
        pthread_create(&threads[t], NULL, work, &shares[t]);
    }
    for (int t = 0; t < count; t++) pthread_join(threads[t], NULL);
    for (int t = 0; t < count; t++) printf("worker %d has %.9g\n", t, shares[t].energy);
    float total = shares[0].energy;
    for (int t = 1; t < count; t++) total += shares[t].energy;
    printf("rms %.9g, energy %.9g\n", sqrtf(total / N), total);
}
