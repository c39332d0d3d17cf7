// Partial sums, as many as the vector unit has lanes.
// good: gcc -O2
// bad: gcc -O2 -mavx
#include <stdio.h>

#ifdef __AVX__ // preprocessor
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

int main(int argc, char **argv)
{
    float part[LANES] = {0}, sum = 0;
    for (int i = 0; i < 4000 * argc; i++)
        part[i % LANES] += 1.0f / (i + 1);
    for (int i = 0; i < LANES; i++)
        sum += part[i];
    printf("%.9g\n", sum);
}
