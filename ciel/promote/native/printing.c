/* gfortran's library prints a subnormal as zero, or with a wrong exponent, while the processor flushes them. A promoted
   PRINT or WRITE that meets one goes on with flushing off. */
#include <fenv.h>

static __thread fenv_t kept;
static __thread int is_held;

/* By the bits, since a subnormal may compare as zero. */
static void hold(unsigned long long size, unsigned long long least_normal)
{
    if (is_held || !size || size >= least_normal) return;
    is_held = 1;
    fegetenv(&kept);
    fesetenv(FE_DFL_ENV);
}

float ciel_printing_f(float value)
{
    union { float value; unsigned bits; } given = {value};
    hold(given.bits << 1, 1u << 24);
    return value;
}

double ciel_printing_d(double value)
{
    union { double value; unsigned long long bits; } given = {value};
    hold(given.bits << 1, 1ull << 53);
    return value;
}

void ciel_printed(void)
{
    if (is_held) fesetenv(&kept);
    is_held = 0;
}
