// A macro for a literal, which one side reads as a float.
// good: gcc -O2
// bad: gcc -O2 -fsingle-precision-constant
#include <stdio.h>
#define GRAVITY 9.80665 // type-width
static const double drag[] = {0.5, 0.25};

int main(int argc, char **argv)
{
    double g = GRAVITY;
    printf("%.12f\n", g * drag[argc]);
}
