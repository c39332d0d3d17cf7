/* Integer intrinsics, and the global min and max. */
#include "packed_list.h"

#define CIEL_DECLARE_UNARY(name, ...) unsigned name(unsigned a);
#define CIEL_DECLARE_BINARY(name, ...) unsigned name(unsigned a, unsigned b);

extern "C" {
CIEL_PACKED_UNARY(CIEL_DECLARE_UNARY) CIEL_PACKED_BINARY(CIEL_DECLARE_BINARY) CIEL_PACKED_SUMS(CIEL_DECLARE_BINARY)
unsigned __fns(unsigned mask, unsigned base, int offset);
int __popc(unsigned x);
int __popcll(unsigned long long x);
int __clz(int x);
int __clzll(long long x);
int __ffs(int x);
int __ffsll(long long x);
unsigned __brev(unsigned x);
unsigned long long __brevll(unsigned long long x);
unsigned __byte_perm(unsigned low, unsigned high, unsigned selector);
int __mul24(int a, int b);
unsigned __umul24(unsigned a, unsigned b);
int __mulhi(int a, int b);
unsigned __umulhi(unsigned a, unsigned b);
long long __mul64hi(long long a, long long b);
unsigned long long __umul64hi(unsigned long long a, unsigned long long b);
unsigned __sad(int a, int b, unsigned sum);
unsigned __usad(unsigned a, unsigned b, unsigned sum);
int __rhadd(int a, int b);
unsigned __uhadd(unsigned a, unsigned b);
unsigned __urhadd(unsigned a, unsigned b);
unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift);
unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift);
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift);
unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift);
}
inline int __hadd(int a, int b) { return (int)(((long long)a + b) >> 1); }

#define CIEL_DOTS(T, dot, Byte4, Short2) \
    inline T __dp4a(T a, T b, T sum) { return dot(a, b) + sum; } \
    inline T __dp4a(Byte4 a, Byte4 b, T sum) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + (unsigned)sum; } \
    inline T __dp2a_lo(Short2 a, Byte4 b, T sum) { return a.x * b.x + a.y * b.y + (unsigned)sum; } \
    inline T __dp2a_hi(Short2 a, Byte4 b, T sum) { return a.x * b.z + a.y * b.w + (unsigned)sum; } \
    inline T __dp2a_lo(T a, T b, T sum) \
    { \
        return __dp2a_lo(make_##Short2(a, a >> 16), make_##Byte4(b, b >> 8, 0, 0), sum); \
    } \
    inline T __dp2a_hi(T a, T b, T sum) { return __dp2a_lo(a, b >> 16, sum); }
CIEL_DOTS(int, ciel_dot_signed, char4, short2)
CIEL_DOTS(unsigned, ciel_dot_unsigned, uchar4, ushort2)

#define CIEL_MIN_MAX(least, most, Result, A, B) \
    inline Result least(A a, B b) { return (Result)a < (Result)b ? (Result)a : (Result)b; } \
    inline Result most(A a, B b) { return (Result)a > (Result)b ? (Result)a : (Result)b; }
#define CIEL_MIN_MAX_OF(T) \
    CIEL_MIN_MAX(min, max, T, T, T) \
    CIEL_MIN_MAX(min, max, unsigned T, unsigned T, unsigned T) \
    CIEL_MIN_MAX(min, max, unsigned T, T, unsigned T) \
    CIEL_MIN_MAX(min, max, unsigned T, unsigned T, T)
CIEL_MIN_MAX_OF(int)
CIEL_MIN_MAX_OF(long)
CIEL_MIN_MAX_OF(long long)
CIEL_MIN_MAX(umin, umax, unsigned, unsigned, unsigned)
CIEL_MIN_MAX(llmin, llmax, long long, long long, long long)
CIEL_MIN_MAX(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)

/* The minima and maxima for dynamic programming. `_relu` keeps a result from going below zero. Sums wrap around. */
#define CIEL_OF_THREE(name, T, choose, add) inline T __vi##name(T a, T b, T c) { return choose(add(a, b), c); }
#define CIEL_WRAPPING_SUM(a, b) decltype(a)((unsigned)a + b)
#define CIEL_RELU_OF_THREE(name, T, at_least) \
    inline T __vi##name##_relu(T a, T b, T c) { return at_least(__vi##name(a, b, c), 0); }
#define CIEL_OF_WORDS(which, type, T) \
    CIEL_OF_THREE(which##3_##type, T, which, which) CIEL_OF_THREE(add##which##_##type, T, which, CIEL_WRAPPING_SUM) \
    inline T __vib##which##_##type(T a, T b, bool *is_a) { return *is_a = which(a, b) == a, which(a, b); }
#define CIEL_OF_HALVES(which, type, choose) \
    CIEL_OF_THREE(which##3_##type, unsigned, choose, choose) \
    CIEL_OF_THREE(add##which##_##type, unsigned, choose, __vadd2) \
    inline unsigned __vib##which##_##type(unsigned a, unsigned b, bool *high_is_a, bool *low_is_a) \
    { \
        unsigned changed = choose(a, b) ^ a; \
        return *high_is_a = !(changed >> 16), *low_is_a = !(changed & 0xffff), a ^ changed; \
    }
#define CIEL_RELUS(which, type, T, choose, at_least) \
    inline T __vi##which##_##type##_relu(T a, T b) { return at_least(choose(a, b), 0); } \
    CIEL_RELU_OF_THREE(which##3_##type, T, at_least) CIEL_RELU_OF_THREE(add##which##_##type, T, at_least)
#define CIEL_DYNAMIC_PROGRAMMING(which) \
    CIEL_OF_WORDS(which, s32, int) CIEL_OF_WORDS(which, u32, unsigned) \
    CIEL_OF_HALVES(which, s16x2, __v##which##s2) CIEL_OF_HALVES(which, u16x2, __v##which##u2) \
    CIEL_RELUS(which, s32, int, which, max) CIEL_RELUS(which, s16x2, unsigned, __v##which##s2, __vmaxs2)
CIEL_DYNAMIC_PROGRAMMING(min)
CIEL_DYNAMIC_PROGRAMMING(max)
