// As C, abs takes an int. As C++ it has an overload for double.
// good: g++ -O2
// bad: gcc -O2
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    double error = 0;
    for (int i = 0; i < 40; i++) error += abs(1.7 * sin(i * argc)); // type-width
    printf("%.5f\n", error / 40);
}
