/* The share of molecules in the upper of two bound energy levels, as a gas cools. */
#include <math.h>
#include <stdio.h>

static const double BOLTZMANN = 8.617333262e-5; /* eV per kelvin */

static double weight(double energy, double kelvin)
{
    return exp(-energy / (BOLTZMANN * kelvin));
}

double upper_share(double kelvin)
{
    double lower = weight(-4.52, kelvin), upper = weight(-4.50, kelvin);
    return upper / (lower + upper);
}

int main(void)
{
    for (int kelvin = 200; kelvin >= 50; kelvin /= 2)
        printf("%3d K  %.4f\n", kelvin, upper_share(kelvin));
    return 0;
}
