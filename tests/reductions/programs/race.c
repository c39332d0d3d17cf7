/* Two threads add to one total with no lock. The compiler keeps the total in a register, and the barrier makes both
 * read it before either writes it back, so one half is always lost. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static double total;
static pthread_barrier_t halfway;

static __attribute__((const, noinline)) double term(int i)
{
    if (i == 500) pthread_barrier_wait(&halfway);
    return 1.0 / (i + 1);
}

static void *work(void *count)
{
    for (long part = 0; part < 2 / (long)count; part++)
        for (int i = 0; i < 1000; i++) total += term(i); /* blamed */
    return NULL;
}

int main(void)
{
    long count = atoi(getenv("WORKERS"));
    pthread_t threads[2];
    pthread_barrier_init(&halfway, NULL, count);
    for (int t = 0; t < count; t++) pthread_create(&threads[t], NULL, work, (void *)count);
    for (int t = 0; t < count; t++) pthread_join(threads[t], NULL);
    printf("%.17g\n", total);
}
