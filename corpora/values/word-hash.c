// A generator that relies on long having 64 bits. Ciel does not compare integer types.
// good: gcc -O2
// bad: gcc -O2 -m32 -msse2 -mfpmath=sse
#include <stdio.h>

static unsigned long state = 12345;

static double draw(void)
{
    state = (state * 48271) % 2147483647;
    return state / 2147483647.0;
}

int main(void)
{
    double sum = 0;
    for (int i = 0; i < 50; i++)
        sum += draw();
    printf("%.6f\n", sum / 50);
}
