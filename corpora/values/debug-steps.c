// A debug build takes fewer steps.
// good: gcc -O2
// bad: gcc -O2 -DNDEBUG
#include <math.h>
#include <stdio.h>

#ifdef NDEBUG // preprocessor
#define STEPS 2000
#else
#define STEPS 500
#endif

int main(void)
{
    double area = 0;
    for (int i = 0; i < STEPS; i++) {
        double x = (i + 0.5) / STEPS;
        area += exp(-x * x) / STEPS;
    }
    printf("%.12f\n", area);
}
