/* Keeps a Fortran subscript in range, and writes a line to the file CIEL_BOUNDS the first time that one is not. */
#include <stdio.h>
#include <stdlib.h>

static unsigned char reported[1 << 20];

__attribute__((visibility("hidden"))) long long ciel_bounded(int number, long long index, long long low, long long high)
{
    const char *path;
    FILE *log;
    if ((index >= low && index <= high) || high < low)
        return index;
    if (!__atomic_exchange_n(&reported[number % sizeof reported], 1, __ATOMIC_RELAXED) &&
        (path = getenv("CIEL_BOUNDS")) && (log = fopen(path, "a"))) {
        fprintf(log, "%d %lld %lld %lld\n", number, index, low, high);
        fclose(log);
    }
    return index < low ? low : high;
}
