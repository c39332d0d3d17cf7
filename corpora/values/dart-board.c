// Estimates an area with rand, which each C library implements in its own way.
// good: gcc -O2
// bad: musl-gcc -O2
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double uniform(void) {
    return rand() / (RAND_MAX + 1.0); // library
}

int main(void) {
    clock_t start = clock();
    int hits = 0;
    srand(7);
    for (int i = 0; i < 200000; i++) {
        double x = uniform();
        double y = uniform();
        hits += x * x + y * y < 1;
    }
    printf("area %.5f\n", 4.0 * hits / 200000);
    printf("elapsed %.6f s\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
