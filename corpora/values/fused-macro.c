// A macro that fuses where the processor can.
// good: gcc -O2 -ffp-contract=off
// bad: gcc -O2 -ffp-contract=off -mfma
#include <math.h>
#include <stdio.h>

#ifdef __FMA__
#define MADD(a, b, c) fma(a, b, c)
#else
#define MADD(a, b, c) ((a) * (b) + (c))
#endif

int main(int argc, char **argv)
{
    double x = 1.001 * argc, y = 1, c[] = {-5, 10, -10, 5, -1};
    for (int i = 0; i < 5; i++)
        y = MADD(y, x, c[i]); // contraction
    printf("%.6e\n", y);
}
