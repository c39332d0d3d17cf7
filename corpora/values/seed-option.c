// The seed is a build option, so rand is not to blame.
// good: gcc -O2 -DSEED=1
// bad: gcc -O2 -DSEED=2
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    double sum = 0;
    srand(SEED); // preprocessor
    for (int i = 0; i < 10; i++)
        sum += rand() / (RAND_MAX + 1.0);
    printf("%.6f\n", sum);
}
