/* Integer intrinsics. */
int __popc(unsigned x) { return __builtin_popcount(x); }
int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
int __clz(int x) { return x ? __builtin_clz(x) : 32; }
int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
int __ffs(int x) { return __builtin_ffs(x); }
int __ffsll(long long x) { return __builtin_ffsll(x); }

unsigned long long __brevll(unsigned long long x)
{
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}

unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
static uint64_t joined(unsigned low, unsigned high) { return (uint64_t)high << 32 | low; }

unsigned __byte_perm(unsigned low, unsigned high, unsigned selector)
{
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++)
        result |= (joined(low, high) >> 8 * (selector >> 4 * byte & 7) & 0xff) << 8 * byte;
    return result;
}

static long long low24(int x) { return (x & 0x7fffff) - (x & 0x800000); }
int __mul24(int a, int b) { return (int)(low24(a) * low24(b)); }
unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
int __mulhi(int a, int b) { return (long long)a * b >> 32; }
unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
unsigned __sad(int a, int b, unsigned sum) { return llabs((long long)a - b) + sum; }
unsigned __usad(unsigned a, unsigned b, unsigned sum) { return (a > b ? a - b : b - a) + sum; }
int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
unsigned __uhadd(unsigned a, unsigned b) { return ((uint64_t)a + b) >> 1; }
unsigned __urhadd(unsigned a, unsigned b) { return ((uint64_t)a + b + 1) >> 1; }
unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) { return joined(low, high) << shift % 32 >> 32; }
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) { return joined(low, high) >> shift % 32; }

unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift)
{
    return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}

unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift)
{
    return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

/* The place of the `offset`th set bit from `base`, counting downwards if it is negative. */
unsigned __fns(unsigned mask, unsigned base, int offset)
{
    if (!offset) return base < 32 && mask >> base & 1 ? base : ~0u;
    for (int left = abs(offset); base < 32; base += offset > 0 ? 1 : -1)
        if (mask >> base & 1 && !--left) return base;
    return ~0u;
}

#include "../include/cuda/ciel_host/packed_list.h"

#define SATURATED(x) ((x) < least ? least : (x) > least + (int)ones ? least + (int)ones : (x))
#define OVER_PARTS(parts, is_signed, second, step) \
    { \
        const unsigned ones = ~0u >> (32 - 32 / parts); \
        const int least = is_signed ? -(int)(ones / 2) - 1 : 0; \
        unsigned result = 0; \
        for (int shift = 0; shift < 32; shift += 32 / parts) { \
            int a = (int)(((first >> shift) - least) & ones) + least; \
            int b __attribute__((unused)) = (int)(((second >> shift) - least) & ones) + least; \
            result += step; \
        } \
        return result; \
    }
#define PACKED_UNARY(name, parts, is_signed, value) \
    unsigned name(unsigned first) OVER_PARTS(parts, is_signed, 0u, ((value) & ones) << shift)
#define PACKED_BINARY(name, parts, is_signed, value) \
    unsigned name(unsigned first, unsigned second) OVER_PARTS(parts, is_signed, second, ((value) & ones) << shift)
#define PACKED_SUM(name, parts, is_signed, value) \
    unsigned name(unsigned first, unsigned second) OVER_PARTS(parts, is_signed, second, value)
CIEL_PACKED_UNARY(PACKED_UNARY)
CIEL_PACKED_BINARY(PACKED_BINARY)
CIEL_PACKED_SUMS(PACKED_SUM)
