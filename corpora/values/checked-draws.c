// An assertion with an effect, which NDEBUG takes away.
// good: gcc -O2
// bad: gcc -O2 -DNDEBUG
#include <assert.h>
#include <stdio.h>

static double normalise(double *w, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += w[i];
    for (int i = 0; i < n; i++)
        w[i] /= sum;
    return sum;
}

int main(int argc, char **argv)
{
    double w[4] = {0.3, 0.5, 0.1 * argc, 0.4}, mean = 0;
    assert(normalise(w, 4) > 0); // preprocessor
    for (int i = 0; i < 4; i++)
        mean += i * w[i];
    printf("%.6f\n", mean);
}
