// Weights of a gamma distribution. The C libraries have different algorithms for tgamma.
// good: gcc -O2
// bad: musl-gcc -O2
#include <math.h>
#include <stdio.h>

static double weight(double shape, double x)
{
    double scale = tgamma(shape); // math-library
    return x * x / scale;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < 9; i++)
        printf("%.17g\n", weight(0.37 * i + argc, 1.5));
}
