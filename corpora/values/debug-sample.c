// A debug build draws one number more, so rand is not to blame.
// good: gcc -O2
// bad: gcc -O2 -DNDEBUG
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    double sum = 0;
#ifndef NDEBUG // preprocessor
    if (argc > rand())
        puts("the generator is broken");
#endif
    for (int i = 0; i < 10; i++)
        sum += rand() / (RAND_MAX + 1.0);
    printf("%.6f\n", sum);
}
