// Jobs sorted by priority. qsort keeps ties in order under glibc only.
// good: gcc -O2
// bad: musl-gcc -O2
#include <stdio.h>
#include <stdlib.h>

typedef struct { int priority; double hours; } Job;

static int by_priority(const void *a, const void *b)
{
    return ((const Job *)a)->priority - ((const Job *)b)->priority;
}

int main(void)
{
    Job *jobs = malloc(30 * sizeof *jobs);
    for (int i = 0; i < 30; i++)
        jobs[i] = (Job){i * 7 % 4, 1.0 + 0.1 * i};
    qsort(jobs, 30, sizeof *jobs, by_priority); // library
    double clock = 0, waited = 0;
    for (int i = 0; i < 30; i++) {
        waited += clock;
        clock += jobs[i].hours;
    }
    printf("%.6f\n", waited / 30);
}
