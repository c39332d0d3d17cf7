// A scale from the environment. atof only passes the difference on.
// good: SCALE=1.5 gcc -O2
// bad: SCALE=2.5 gcc -O2
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    double scale = atof(getenv("SCALE"));
    printf("%.3f\n", 3 * scale);
}
