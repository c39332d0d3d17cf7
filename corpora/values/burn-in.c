// The number of draws that are thrown away comes from the environment, so rand is not to blame.
// good: SKIP=1 gcc -O2
// bad: SKIP=2 gcc -O2
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (int i = '0'; i < *getenv("SKIP"); i++)
        rand();
    printf("%.3f\n", rand() / 1e9);
}
