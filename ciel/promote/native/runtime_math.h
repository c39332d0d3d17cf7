/* The math functions of runtime.c: each is computed in a wider format by the C library and rounded once. */
#ifndef CIEL_RUNTIME_MATH_H
#define CIEL_RUNTIME_MATH_H

/* Only glibc has functions of quads. With another library, those of long double stand in for them. */
#if __has_include(<gnu/libc-version.h>)
#define WIDEST(name) name##f128
typedef ciel_quad widest;
#else
#define WIDEST(name) name##l
typedef ciel_l widest;
#endif

#define DECLARE_1(name) double name(double); ciel_l name##l(ciel_l); widest WIDEST(name)(widest);
#define DECLARE_2(name) double name(double, double); ciel_l name##l(ciel_l, ciel_l); widest WIDEST(name)(widest, widest);
CIEL_EXACT_1(DECLARE_1)
CIEL_ROUNDED_1(DECLARE_1)
CIEL_EXACT_2(DECLARE_2)
CIEL_ROUNDED_2(DECLARE_2)
float fmaf(float, float, float);
double fma(double, double, double);
ciel_l fmal(ciel_l, ciel_l, ciel_l);
widest WIDEST(fma)(widest, widest, widest), WIDEST(ldexp)(widest, int);

#define ENTRY(name) [CIEL_##name] = { name, name##l, WIDEST(name) },
static const struct {
    double (*d)(double);
    ciel_l (*l)(ciel_l);
    widest (*q)(widest);
} of_one[CIEL_lt] = { CIEL_EXACT_1(ENTRY) CIEL_ROUNDED_1(ENTRY) };
static const struct {
    double (*d)(double, double);
    ciel_l (*l)(ciel_l, ciel_l);
    widest (*q)(widest, widest);
} of_two[CIEL_lt] = { CIEL_EXACT_2(ENTRY) CIEL_ROUNDED_2(ENTRY) };

#define IN_LIBRARY(operation) (of_one[operation].d || of_two[operation].d)
#define LIBRARY(f, operation, a, b) (of_one[operation].f ? of_one[operation].f(a) : of_two[operation].f(a, b))

/* sin(pi x) or cos(pi x). The reduction is exact, and the zeros have the signs that C23 gives them. */
static SELDOM ciel_quad of_half_turns(int cosine, ciel_quad x)
{
    ciel_quad turns = WIDEST(remainder)(x, 2), size = WIDEST(fabs)(turns), pi = WIDEST(acos)(-1);
    if (cosine)
        return WIDEST(sin)(pi * (0.5 - size));
    if (size == 0 || size == 1)
        return x * 0;
    return WIDEST(copysign)(WIDEST(sin)(pi * (size > 0.5 ? 1 - size : size)), turns);
}

#define math_q ciel_runtime_math_q
SELDOM ciel_quad math_q(int operation, ciel_quad a, ciel_quad b, ciel_quad c)
{
    switch (operation) {
    case CIEL_fma: return WIDEST(fma)(a, b, c);
    case CIEL_ldexp: return WIDEST(ldexp)(a, b > 1e5 ? 100000 : b < -1e5 ? -100000 : (int)b);
    case CIEL_exp10: return WIDEST(pow)(10, a); /* the library's exp10f128(23) is not exact */
    case CIEL_rsqrt: return 1 / WIDEST(sqrt)(a);
    case CIEL_rcbrt: return 1 / WIDEST(cbrt)(a);
    case CIEL_sinpi: case CIEL_cospi: return of_half_turns(operation == CIEL_cospi, a);
    default: return LIBRARY(q, operation, a, b);
    }
}

static SELDOM ciel_l math_l(int operation, ciel_l a, ciel_l b, ciel_l c)
{
    if (operation == CIEL_fma)
        return fmal(a, b, c);
    if (IN_LIBRARY(operation) && !CIEL_IS_ROUNDED(operation))
        return LIBRARY(l, operation, a, b);
    return math_q(operation, a, b, c);
}

static SELDOM double math_d(int operation, double a, double b, double c)
{
    volatile ciel_l margin = 0x1p-59L;
    if (operation == CIEL_fma)
        return fma(a, b, c);
    if (IN_LIBRARY(operation) && !CIEL_IS_ROUNDED(operation))
        return LIBRARY(d, operation, a, b);
    /* Long double is many times quicker than quad, and decides the rounding unless it lands near a boundary. The
     * library's erfc and gamma functions are not accurate enough for this, nor is an x87 set to a short precision. */
    if (IN_LIBRARY(operation) && (operation < CIEL_erfc || operation > CIEL_lgamma) && 1 + margin != 1) {
        ciel_l near = LIBRARY(l, operation, a, b);
        volatile double above = near * (1 + margin), below = near * (1 - margin);
        if (above == below)
            return above;
    }
    return math_q(operation, a, b, c);
}

static SELDOM float math_f(int operation, float a, float b, float c)
{
    if (operation == CIEL_fma)
        return fmaf(a, b, c);
    if (operation == CIEL_rsqrt)
        return 1 / sqrt(a);
    return IN_LIBRARY(operation) ? (float)LIBRARY(d, operation, a, b) : (float)math_q(operation, a, b, c);
}

/* What the library itself gives for a rounded function. */
APART double ciel_runtime_library_d(int operation, double a, double b)
{
    return IN_LIBRARY(operation) ? LIBRARY(d, operation, a, b) : math_d(operation, a, b, 0);
}

SELDOM ciel_l ciel_runtime_library_l(int operation, ciel_l a, ciel_l b)
{
    return IN_LIBRARY(operation) ? LIBRARY(l, operation, a, b) : math_l(operation, a, b, 0);
}

#endif
