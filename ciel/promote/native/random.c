/* Random rounding, on top of runtime.c. It does nothing unless a run is steered:
 *   CIEL_ORDERS   a file with a `struct ciel_order` for each site, which says how the site rounds
 *   CIEL_TALLIES  a file with a `struct ciel_tally` for each site, in which the run records what it saw; if it has
 *                 only the first, the run just marks that to show that it was steered */
#if defined(__x86_64__) && defined(__LP64__)
#define HAS_ASSEMBLY
#endif
/* What runs most is in random_x86_64.S, so for a short run none of this file is worth the time to optimise it. */
#if defined(HAS_ASSEMBLY) && !defined(CIEL_RUNS_LONG)
#ifdef __clang__
#pragma clang optimize off
#else
#pragma GCC optimize("O0")
#endif
#endif

#define STEERING HIDDEN
#include "runtime.h"

#include "random/steering.h"
#include "random/layout.h"

#if defined(__x86_64__) || defined(__i386__)
#define HAS_FMA (__builtin_cpu_init(), __builtin_cpu_supports("fma"))
#define HAS_DIRECTED_ROUNDING (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("pclmul"))
#else
#define HAS_FMA 1
#define HAS_DIRECTED_ROUNDING 0
#endif

double floor(double);
ciel_l nextafterl(ciel_l, ciel_l);

ciel_u ciel_random_keys_f[CIEL_KEYS + 1], ciel_random_keys_d[CIEL_KEYS + 1]; /* they are read in pairs */
unsigned char ciel_random_widening;
HIDDEN struct ciel_steering steering __asm__("ciel_random_steering");
static int started, has_fma;

/* Threads that get here together all store the same. */
SELDOM unsigned ciel_random_start(void)
{
    if (!__atomic_load_n(&started, __ATOMIC_ACQUIRE)) {
        unsigned long size;
        struct ciel_tally *tallies = ciel_runtime_map("CIEL_TALLIES", 1, &size);
        has_fma = HAS_FMA;
        if (tallies)
            tallies[0].evaluations = 1;
        if (tallies && size > sizeof *tallies)
            steering.tallies = tallies;
        if ((steering.orders = ciel_runtime_map("CIEL_ORDERS", 1, &size)))
            steering.sites = size / sizeof *steering.orders;
        __atomic_store_n(&started, 1, __ATOMIC_RELEASE);
    }
    return steering.sites;
}

/* How often in a row this thread's sum at this site has hardly moved. If equal operands always rounded alike, such a sum
 * would come to stand still where the true one grows, and its error would not show. */
static APART ciel_u turn_of(unsigned number, ciel_u sum)
{
    static __thread struct { ciel_u sum, turns; } recent[64];
    __typeof__(&recent[0]) last = &recent[number % 64];
    last->turns = sum - last->sum + 2 * CIEL_CREEPS <= 4 * CIEL_CREEPS ? last->turns + 1 : 0;
    last->sum = sum;
    return last->turns;
}

#define CIEL_STEP static __inline__
#define CIEL_PLUS(a, b) ((a) + (b))
#define CIEL_MINUS(a, b) ((a) - (b))
#define CIEL_TIMES(a, b) ((a) * (b))
#define CIEL_FLOOR floor
#define CIEL_SIZE(x) \
    __builtin_choose_expr(sizeof(x) == 4, __builtin_fabsf(x), \
                          __builtin_choose_expr(sizeof(x) == 8, __builtin_fabs(x), __builtin_fabsl(x)))
#define CIEL_COUNT(place, amount) __atomic_fetch_add(place, amount, __ATOMIC_RELAXED)
#define CIEL_TRACE CIEL_COUNT
#define CIEL_GATHER(place, amount) (*(place) += (amount))
#define CIEL_TURN turn_of
/* A result goes up if the top bit of its product with the key is set, and else down; a twin has the negated key, which
 * gives the other bit. With no key, it moves in the twin. */
#define KEY(order) ((order)->twin ? -(order)->key : (order)->key)
#define GOES_UP(order, bits) ((__typeof__(bits))((bits) * KEY(order)) >> (8 * sizeof(bits) - 1))
/* A double's product takes too long. It moves if an odd number of its bits are in a mask: those of the key's fraction, and
 * in one twin the exponent's top two, of which one is set from 2^-511 to 2^513. So a zero or an infinity stays. */
#define MASK(order) \
    (((order)->key & CIEL_FRACTION_BITS) | (((order)->key >> 32 ^ (order)->twin) >> 31 ? CIEL_TWIN_BITS : 0))
#define CIEL_MOVES(order, bits, error) \
    (!(order)->key ? (order)->twin != 0 \
     : DIGITS == 53 ? __builtin_parityll((bits) & MASK(order)) : GOES_UP(order, bits) == ((error) > 0))
#include "random/decisions.h"

/* `moved` goes `up` steps along the real line. */
#define PRIMITIVES(f, T, Word, suffix) \
    union f##_word { T value; Word word; }; \
    CIEL_STEP Word f##_bits(T x) { return (union f##_word){x}.word; } \
    CIEL_STEP T f##_sign(T x) { return __builtin_copysign##suffix(1, x); }
#define MOVED(f, T, Signed) \
    CIEL_STEP T f##_moved(T x, int up) \
    { \
        Signed word = f##_bits(x), negative = word >> (8 * sizeof word - 1); \
        return (union f##_word){.word = word + ((up ^ negative) - negative)}.value; \
    }
#ifdef HAS_ASSEMBLY
/* The library's fma would clear the upper part of a register that random_x86_64.S does not save. */
#define FUSED(f, T, suffix, letter) \
    static T f##_fused(T a, T b, T c) \
    { \
        if (!has_fma) \
            return __builtin_fma##suffix(a, b, c); \
        __asm__("movaps %0, %%xmm15\n vfmadd231s" #letter " %2, %1, %%xmm15\n movaps %%xmm15, %0" \
                : "+x"(c) : "x"(a), "x"(b) : "xmm15"); \
        return c; \
    }
#else
#define FUSED(f, T, suffix, letter) CIEL_STEP T f##_fused(T a, T b, T c) { return __builtin_fma##suffix(a, b, c); }
#endif
FUSED(f, ciel_f, f, s)
FUSED(d, ciel_d, , d)
CIEL_STEP ciel_l l_fused(ciel_l a, ciel_l b, ciel_l c) { return __builtin_fmal(a, b, c); }
PRIMITIVES(f, ciel_f, unsigned, f)
PRIMITIVES(d, ciel_d, ciel_u, )
PRIMITIVES(l, ciel_l, ciel_u, l)
MOVED(f, ciel_f, int)
MOVED(d, ciel_d, ciel_i)
CIEL_STEP ciel_l l_moved(ciel_l x, int up) { return up ? x + (nextafterl(x, up * __builtin_infl()) - x) * (up < 0 ? -up : up) : x; }

#define T ciel_f
#define F(name) f_##name
#define DIGITS 24
#define TINY SAFE_f
#include "random/format.h"
#define T ciel_d
#define F(name) d_##name
#define DIGITS 53
#define TINY SAFE_d
#include "random/format.h"
#define T ciel_l
#define F(name) l_##name
#define DIGITS __LDBL_MANT_DIG__
#define TINY (__LDBL_MIN__ * 0x1p120L)
#include "random/format.h"

#include "random/host.h"

#ifdef CIEL_STEERS_KERNELS
#include "random/launch.h"
#endif
