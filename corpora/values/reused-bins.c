// Bins that are never cleared. What malloc leaves there depends on the C library.
// good: musl-gcc -O2
// bad: gcc -O2
#include <stdio.h>
#include <stdlib.h>

static double spread(int n)
{
    double *bins = malloc(64 * sizeof *bins), most = 0; // uninitialised
    for (int i = 0; i < n; i++)
        bins[4 + i * 7 % 60] += 0.1 * i;
    for (int i = 4; i < 64; i++)
        most = bins[i] > most ? bins[i] : most;
    free(bins);
    return most;
}

int main(int argc, char **argv)
{
    double first = spread(100 * argc);
    printf("%g %g\n", first, spread(50 * argc));
}
