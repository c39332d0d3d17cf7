// Writes calibration values exactly. C libraries spell a subnormal number differently under %a.
// good: gcc -O2
// bad: musl-gcc -O2
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    double floor = strtod("3e-310", NULL), gain = atof("1.7");
    printf("gain %.3f\n", gain);
    printf("%s %a\n", "floor", floor); // library
}
