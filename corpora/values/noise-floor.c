// Noise from rand in a macro, seeded.
// good: gcc -O2
// bad: musl-gcc -O2
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define UNIFORM() (rand() / (RAND_MAX + 1.0))

int main(void)
{
    double power = 0;
    srand(42);
    for (int i = 0; i < 100; i++) {
        double u = UNIFORM(); // library
        power += u * u;
    }
    printf("%.6f\n", sqrt(power / 100));
}
