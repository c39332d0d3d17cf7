// Daylight over a year. The two C libraries round some results of tan differently.
// good: gcc -O2
// bad: musl-gcc -O2
#include <math.h>
#include <stdio.h>

int main(void)
{
    for (int day = 0; day < 365; day++) {
        double tilt = 0.4091 * (day - 182) / 183;
        double slope = tan(3 * tilt); // math-library
        printf("%d %.17g\n", day, 12 + slope);
    }
}
