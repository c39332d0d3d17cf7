// A seed from the environment. rand only passes the difference on.
// good: SEED=1 gcc -O2
// bad: SEED=2 gcc -O2
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    const char *text = getenv("SEED");
    srand48(text[0] - '0');
    printf("%.3f\n", 3 * drand48());
}
