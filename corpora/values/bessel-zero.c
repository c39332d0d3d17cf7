// At a zero of the function, gcc's own arithmetic and the C library's part.
// good: gcc -O2 -fno-builtin
// bad: gcc -O2
#include <math.h>
#include <stdio.h>

int main(int argc, char **argv) {
    double edge = j0(5.5200781102863106); // constant-folding
    printf("%.6e\n", edge * argc + 0 * j1(argc));
}
