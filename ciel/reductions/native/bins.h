/* Sums that do not depend on the order of their terms, for the host and for a GPU.
 *
 * A term is cut at fixed bit positions into digits, and each digit is added to the integer bin of its position. No bin
 * carries into another until the sum is rounded, so any order and any grouping leave the same bins. Only integers are
 * used, which no flag, rounding mode or flush-to-zero can change.
 *
 * A position counts bits from 2^-1074, the last place of a subnormal double. Bin k starts at position 28 k. */
#ifndef CIEL_BINS_H
#define CIEL_BINS_H

#ifndef CIEL_BINS_FUNCTION
#define CIEL_BINS_FUNCTION static inline
#endif

/* Unrolled, the loops over a double's bins would keep them all in a kernel's registers. */
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define CIEL_ROLLED _Pragma("unroll 1")
#else
#define CIEL_ROLLED
#endif

#define CIEL_BIN_BITS 28
#define CIEL_BIN_MASK ((1 << CIEL_BIN_BITS) - 1)
#define CIEL_FLOAT_POSITION 925
/* A bin of 64 bits holds so many digits more than its own. */
#define CIEL_CARRY_DIGITS 2

/* A finite number: `size` times 2^(position - 1074). */
struct ciel_term { unsigned long long size; int position, sign; };

/* `width` is 4 for a float and 8 for a double. */
CIEL_BINS_FUNCTION int ciel_is_finite(unsigned long long bits, int width)
{
    return width == 4 ? (bits >> 23 & 0xff) != 0xff : (bits >> 52 & 0x7ff) != 0x7ff;
}

CIEL_BINS_FUNCTION struct ciel_term ciel_term_of(unsigned long long bits, int width)
{
    int fraction = width == 4 ? 23 : 52, exponent = (int)(bits >> fraction) & (width == 4 ? 0xff : 0x7ff);
    struct ciel_term term;
    term.size = (bits & ((1ull << fraction) - 1)) | (exponent ? 1ull << fraction : 0);
    term.position = (exponent ? exponent - 1 : 0) + (width == 4 ? CIEL_FLOAT_POSITION : 0);
    term.sign = bits >> (8 * width - 1) ? -1 : 1;
    return term;
}

/* What a term of at most 56 bits adds to the bin `position / CIEL_BIN_BITS + index`, for an index of 0, 1 or 2. */
CIEL_BINS_FUNCTION long long ciel_digit(struct ciel_term term, int index)
{
    int shift = term.position % CIEL_BIN_BITS;
    unsigned long long moved = index ? term.size >> (index * CIEL_BIN_BITS - shift) : term.size << shift;
    return term.sign * (long long)(moved & CIEL_BIN_MASK);
}

/* Fills `count + CIEL_CARRY_DIGITS` digits with the size of the sum, and returns its sign. */
CIEL_BINS_FUNCTION int ciel_carry_out(const long long *bins, int count, unsigned *digits)
{
    long long carry = 0;
    CIEL_ROLLED for (int k = 0; k < count; k++) carry = (carry + bins[k]) >> CIEL_BIN_BITS;
    int sign = carry < 0 ? -1 : 1;
    carry = 0;
    CIEL_ROLLED for (int k = 0; k < count + CIEL_CARRY_DIGITS; k++) {
        carry += k < count ? sign * bins[k] : 0;
        digits[k] = (unsigned)(carry & CIEL_BIN_MASK);
        carry >>= CIEL_BIN_BITS;
    }
    return sign;
}

/* The bits of the nearest float or double, for `count` digits of which the first is that of the bin `first`. */
CIEL_BINS_FUNCTION unsigned long long ciel_nearest(const unsigned *digits, int count, int first, int sign, int width,
                                                   int *inexact)
{
    int fraction = width == 4 ? 23 : 52, least = width == 4 ? CIEL_FLOAT_POSITION : 0, high = count - 1, length = 0;
    *inexact = 0;
    while (high >= 0 && !digits[high]) high--;
    if (high < 0) return 0;
    for (int step = 16; step; step /= 2) length += digits[high] >> (length + step) ? step : 0;
    int last = (first + high) * CIEL_BIN_BITS + length - fraction;
    if (last < least) last = least;
    unsigned long long kept = 0, rest = 0; /* `kept` has one bit beyond the last place */
    CIEL_ROLLED for (int k = high; k >= 0; k--) {
        int shift = (first + k) * CIEL_BIN_BITS - (last - 1);
        if (shift >= 0) kept |= (unsigned long long)digits[k] << shift;
        else if (shift > -CIEL_BIN_BITS) kept |= digits[k] >> -shift, rest |= digits[k] & ((1u << -shift) - 1);
        else rest |= digits[k];
    }
    *inexact = (kept & 1) || rest;
    kept = (kept >> 1) + ((kept & 1) && (rest || (kept & 2)));
    unsigned long long infinity = (width == 4 ? 0xffull : 0x7ffull) << fraction;
    unsigned long long bits = last - least < 0x7ff ? ((unsigned long long)(last - least) << fraction) + kept : infinity;
    return (bits < infinity ? bits : infinity) | (unsigned long long)(sign < 0) << (8 * width - 1);
}

#endif
