// Only a debug build sets the seed, so rand is not to blame.
// good: gcc -O2
// bad: gcc -O2 -DNDEBUG
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
#ifndef NDEBUG // preprocessor
    srand(7);
#endif
    printf("%.3f\n", rand() / 1e9);
}
