// A negative angle wraps around on x86-64, and becomes zero on aarch64.
// good: gcc -O2
// bad: aarch64-linux-gnu-gcc -O2
#include <stdio.h>
int main(int argc, char **argv)
{
    double angle = -90.0 * argc;
    unsigned short phase = (unsigned)(angle / 360 * 65536); // conversion-out-of-range
    printf("%.3f\n", phase / 65536.0);
}
