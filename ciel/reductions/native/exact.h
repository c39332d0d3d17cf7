/* The host's form of a sum: the six bins from that of its largest term down, which is 140 bits or more. What lies below
 * them is dropped digit by digit, and so alike in every order. It holds 2^35 terms. */
#include "bins.h"

enum { BINS = 6, DIGITS = BINS + CIEL_CARRY_DIGITS };
struct sum { long long bins[BINS]; int first; };

static uint64_t bits_of(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static double value_of(uint64_t bits, int width)
{
    union { uint64_t wide; double d; } as_double = {bits};
    union { uint32_t narrow; float f; } as_float = {(uint32_t)bits};
    return width == 4 ? as_float.f : as_double.d;
}

static int is_finite(double x) { return ciel_is_finite(bits_of(x), 8); }

static void raise_to(struct sum *sum, int first)
{
    int steps = first - sum->first;
    if (steps <= 0) return;
    for (int k = 0; k < BINS; k++) sum->bins[k] = k + steps < BINS ? sum->bins[k + steps] : 0;
    sum->first = first;
}

static void add_term(struct sum *sum, struct ciel_term term)
{
    if (term.position < 0) term.size = term.position > -64 ? term.size >> -term.position : 0, term.position = 0;
    for (int index = 2; index >= 0; index--) {
        long long digit = ciel_digit(term, index);
        int bin = term.position / CIEL_BIN_BITS + index;
        if (!digit) continue;
        raise_to(sum, bin - (BINS - 1));
        if (bin >= sum->first) sum->bins[bin - sum->first] += digit;
    }
}

static void add_value(struct sum *sum, double x) { add_term(sum, ciel_term_of(bits_of(x), 8)); }

static void add_sum(struct sum *sum, struct sum other, int sign)
{
    raise_to(sum, other.first);
    raise_to(&other, sum->first);
    for (int k = 0; k < BINS; k++) sum->bins[k] += sign * other.bins[k];
}

static struct sum product(const struct sum *sum, double factor)
{
    struct ciel_term by = ciel_term_of(bits_of(factor), 8);
    struct sum result = {{0}, 0};
    unsigned digits[DIGITS];
    int sign = by.sign * ciel_carry_out(sum->bins, BINS, digits);
    for (int k = 0; k < DIGITS; k++)
        for (int half = 0; half < 2; half++) {
            uint64_t part = by.size >> half * CIEL_BIN_BITS & CIEL_BIN_MASK;
            int position = (sum->first + k + half) * CIEL_BIN_BITS + by.position - 1074;
            add_term(&result, (struct ciel_term){digits[k] * part, position, sign});
        }
    return result;
}

static uint64_t nearest(const struct sum *sum, int width, int *inexact)
{
    unsigned digits[DIGITS];
    int sign = ciel_carry_out(sum->bins, BINS, digits);
    return ciel_nearest(digits, DIGITS, sum->first, sign, width, inexact);
}
