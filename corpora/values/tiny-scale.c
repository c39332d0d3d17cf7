// One BLAS on both sides, of which one flushes subnormal numbers.
// good: REFERENCE gcc -O2 -lblas
// bad: REFERENCE gcc -O2 -ffast-math -lblas
#include <stdio.h>
#include <string.h>
void dscal_(int *, double *, double *, int *);
int main(void)
{
    double x[2] = {1e-300, 1}, by = 1e-10;
    int n = 2, one = 1;
    long bits;
    dscal_(&n, &by, x, &one); // flush-to-zero
    memcpy(&bits, x, 8);
    printf("%lx\n", bits);
}
