/* The roots of x^2 + b x + 1, by the school formula. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s b\n", argv[0]);
        return 2;
    }
    double b = atof(argv[1]);
    double d = sqrt(b * b - 4);
    printf("large %.17g\n", (-b - d) / 2);
    printf("small %.17g\n", (-b + d) / 2);
    return 0;
}
