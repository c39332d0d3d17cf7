/* half and bfloat16, both as 16 bits of which `fraction` follow the point. Values pass as long double, which holds
   any float, double or 64-bit integer exactly, so each conversion rounds once. */
#include "../include/cuda/ciel_host/narrow.h"

static int bias(int fraction) { return (1 << (14 - fraction)) - 1; }
static unsigned narrow_infinity(int fraction) { return 0x7fff >> fraction << fraction; }

static unsigned short narrowed(long double x, int fraction, enum ciel_rounding rounding)
{
    unsigned sign = signbit(x) ? 0x8000 : 0, infinity = narrow_infinity(fraction);
    if (isnan(x)) return 0x7fff;
    if (x == 0 || isinf(x)) return sign | (x == 0 ? 0 : infinity);
    int least = 1 - bias(fraction), exponent = ilogbl(x) < least ? least : ilogbl(x);
    long double scaled = scalbnl(fabsl(x), fraction - exponent);
    unsigned whole = (unsigned)scaled;
    long double rest = scaled - whole;
    int away = rounding == (sign ? CIEL_DOWN : CIEL_UP);
    whole += rounding == CIEL_NEAREST ? rest > 0.5L || (rest == 0.5L && whole % 2) : away && rest > 0;
    unsigned bits = ((unsigned)(exponent - least) << fraction) + whole;
    return sign | (bits < infinity ? bits : infinity - !(away || rounding == CIEL_NEAREST));
}

/* Built from bits: a conversion would lose a subnormal bfloat16 when the process flushes to zero. */
float ciel_widen(unsigned short bits, int fraction)
{
    uint32_t magnitude = bits & 0x7fff, wide = magnitude << (23 - fraction);
    float result;
    if (fraction == 10 && magnitude > narrow_infinity(fraction)) {
        wide = 0x7fffffff, bits = 0; /* a half's NaN loses its sign and payload */
    } else if (magnitude >= narrow_infinity(fraction)) {
        wide |= 0x7f800000;
    } else if (magnitude >> fraction) {
        wide += (uint32_t)(127 - bias(fraction)) << 23;
    } else if (fraction == 10) {
        result = magnitude * 0x1p-24f;
        memcpy(&wide, &result, sizeof wide);
    }
    wide |= (uint32_t)(bits & 0x8000) << 16;
    memcpy(&result, &wide, sizeof result);
    return result;
}

static long double widened(unsigned short bits, int fraction)
{
    if (bits & narrow_infinity(fraction)) return ciel_widen(bits, fraction);
    return copysignl(scalbnl(bits & 0x7fff, 1 - bias(fraction) - fraction), bits & 0x8000 ? -1 : 1);
}

unsigned short ciel_narrow_float(float x, int fraction, enum ciel_rounding mode) { return narrowed(x, fraction, mode); }
unsigned short ciel_narrow_double(double x, int fraction) { return narrowed(x, fraction, CIEL_NEAREST); }

unsigned short ciel_narrow_integer(unsigned long long x, int is_signed, int fraction, enum ciel_rounding mode)
{
    return narrowed(is_signed ? (long double)(long long)x : (long double)x, fraction, mode);
}

/* With over twice the digits, rounding twice is harmless for these four. */
unsigned short ciel_narrow_arithmetic(char op, unsigned short left, unsigned short right, int fraction)
{
    long double a = widened(left, fraction), b = widened(right, fraction);
    enum ciel_rounding rounding = !leaning ? CIEL_NEAREST : ciel_lean_direction() > 0 ? CIEL_UP : CIEL_DOWN;
    return narrowed(op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b, fraction, rounding);
}

int ciel_narrow_orders_zeros(int fraction) { return in_kernel || fraction == 10; }

/* Not so here: an inexact sum may land on a tie, so it is nudged towards what was lost. */
unsigned short ciel_narrow_fma(unsigned short a, unsigned short b, unsigned short c, int fraction)
{
    long double product = widened(a, fraction) * widened(b, fraction), addend = widened(c, fraction);
    long double sum = product + addend, part = sum - product, lost = (product - (sum - part)) + (addend - part);
    if (isfinite(sum) && lost != 0 && sum == (double)sum) sum = nextafterl(sum, copysignl(INFINITY, lost));
    return narrowed(sum, fraction, CIEL_NEAREST);
}

unsigned short ciel_narrow_apply(double (*function)(double), unsigned short x, int fraction)
{
    return narrowed(function(widened(x, fraction)), fraction, CIEL_NEAREST);
}

/* e4m3 has no infinity. What would be one is its NaN, and the code below either is the largest number. */
unsigned char ciel_narrow_to_byte(double x, int fraction, int saturates, int is_from_double)
{
    unsigned sign = signbit(x) ? 0x80 : 0, too_large = fraction == 3 ? 0x7f : 0x7c;
    uint64_t wide;
    memcpy(&wide, &x, sizeof wide);
    if (isnan(x)) return !is_from_double ? 0x7f : sign | (fraction == 3 ? 0x7f : 0x7e | (wide >> 50 & 1));
    int least = 2 - (1 << (6 - fraction)), exponent = fabs(x) < ldexp(1, least) ? least : isinf(x) ? 99 : ilogb(x);
    double scaled = fmin(scalbn(fabs(x), fraction - exponent), 256);
    unsigned whole = (unsigned)scaled;
    whole += scaled - whole > 0.5 || (scaled - whole == 0.5 && whole % 2);
    unsigned bits = ((unsigned)(exponent - least) << fraction) + whole;
    return sign | (bits < too_large ? bits : too_large - !!saturates);
}
