// Only a debug build keeps the level from going below zero.
// good: gcc -O2
// bad: gcc -O2 -DNDEBUG
#include <stdio.h>

int main(int argc, char **argv)
{
    double level = argc;
    for (int i = 0; i < 20; i++) {
        level += i < 12 ? -0.13 : 0.2;
#ifndef NDEBUG // preprocessor
        if (level < 0)
            level = 0;
#endif
    }
    printf("%.4f\n", level);
}
