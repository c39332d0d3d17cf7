/* The first number follows the order of a sum, and the second an FMA. */
#include <stdio.h>

int main(void)
{
    volatile double given = 0.1;
    double sum = 0, a = given, b = given;
#pragma omp parallel for reduction(+ : sum) schedule(static)
    for (int i = 1; i <= 10000; i++) sum += 1.0 / i; /* blamed */
    printf("sum %.17g\n", sum);
    printf("area %.17g\n", a * a - b * b);
}
