// A flag for small processors reads every literal as a float.
// good: gcc -O2
// bad: gcc -O2 -fsingle-precision-constant
#include <stdio.h>

#define TICK 0.1 // type-width

int main(int argc, char **argv) {
    double margin = 0.3 * argc, seconds = 0;
    for (int i = 0; i < 360000; i++) seconds += TICK;
    printf("%.4f s, margin %.2f\n", seconds, margin);
}
