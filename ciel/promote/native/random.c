/* The runtime of runtime.c, with random rounding on top. It does just what that one does unless a run is steered:
 *   CIEL_ORDERS   a file with a `struct ciel_order` for each site, which says how the site rounds
 *   CIEL_TALLIES  a file with a `struct ciel_tally` for each site, in which the run records what it saw; if it has
 *                 only the first, the run just marks that to show that it was steered */
#define CIEL_WRAPPED
#include "runtime.c"

#undef CIEL_SYMBOL
#undef CIEL_HOST_NAME
#define CIEL_SYMBOL(function) "ciel_runtime_" #function
#define CIEL_HOST_NAME(function) random_##function
CIEL_DECLARE_ALL(CIEL_VECTOR)

#include "random/entries.h"
#include "random/steering.h"

ciel_l nextafterl(ciel_l, ciel_l);
enum { READ_ONLY = 0, MAY_READ = 1 };

static struct ciel_steering steering;
static int begun;
/* Whether exact operations, which no run rounds, have to be looked at. */
static int watching = 1;

static void *map_table(const char *variable, int access, int protection, unsigned long *size)
{
    const char *path = getenv(variable);
    int file = path ? open(path, access) : -1;
    void *table;
    if (file < 0)
        return 0;
    *size = lseek(file, 0, FROM_END);
    table = mmap(0, *size, protection, SHARED, file, 0);
    close(file);
    return table == (void *)-1 ? 0 : table;
}

/* Threads that get here together all store the same. */
static APART void read_orders(void)
{
    unsigned long size;
    struct ciel_tally *tallies = map_table("CIEL_TALLIES", READ_WRITE, MAY_READ_WRITE, &size);
    int pins = 0;
    if (tallies)
        tallies[0].evaluations = 1;
    if (tallies && size > sizeof *tallies)
        steering.tallies = tallies;
    if ((steering.orders = map_table("CIEL_ORDERS", READ_ONLY, MAY_READ, &size)))
        steering.sites = size / sizeof *steering.orders;
    for (unsigned n = 0; n < steering.sites; n++)
        pins |= steering.orders[n].role >= CIEL_LOWER;
    watching = pins || steering.tallies;
    __atomic_store_n(&begun, 1, __ATOMIC_RELEASE);
}

static inline void begin(void)
{
    if (!__atomic_load_n(&begun, __ATOMIC_ACQUIRE))
        read_orders();
}

static inline int is_steered(int site)
{
    begin();
    return NUMBER(site) && NUMBER(site) < steering.sites;
}

/* How often in a row this thread's sum at this site has hardly moved. If equal operands always rounded alike, such a sum
 * would come to stand still where the true one grows, and its error would not show. */
static ciel_u turn_of(unsigned number, ciel_u sum)
{
    static __thread struct { ciel_u sum, turns; } recent[64];
    __typeof__(&recent[0]) last = &recent[number % 64];
    last->turns = sum - last->sum + 2 * CIEL_CREEPS <= 4 * CIEL_CREEPS ? last->turns + 1 : 0;
    last->sum = sum;
    return last->turns;
}

#define CIEL_STEP static inline __attribute__((always_inline))
#define CIEL_PLUS(a, b) ((a) + (b))
#define CIEL_MINUS(a, b) ((a) - (b))
#define CIEL_TIMES(a, b) ((a) * (b))
#define CIEL_FLOOR floor
#define CIEL_SIZE(x) \
    __builtin_choose_expr(sizeof(x) == 4, __builtin_fabsf(x), \
                          __builtin_choose_expr(sizeof(x) == 8, __builtin_fabs(x), __builtin_fabsl(x)))
#define CIEL_COUNT(place, amount) __atomic_fetch_add(place, amount, __ATOMIC_RELAXED)
#define CIEL_GATHER(place, amount) (*(place) += (amount))
#define CIEL_TURN turn_of
#include "random/decisions.h"

/* `moved` goes `up` steps along the real line. */
#define PRIMITIVES(f, T, Word, suffix) \
    union f##_word { T value; Word word; }; \
    CIEL_STEP ciel_u f##_bits(T x) { return (union f##_word){x}.word; } \
    CIEL_STEP T f##_fused(T a, T b, T c) { return __builtin_fma##suffix(a, b, c); } \
    CIEL_STEP T f##_sign(T x) { return __builtin_copysign##suffix(1, x); }
#define MOVED(f, T, Signed) \
    CIEL_STEP T f##_moved(T x, int up) \
    { \
        Signed word = f##_bits(x), negative = word >> (8 * sizeof word - 1); \
        return (union f##_word){.word = word + ((up ^ negative) - negative)}.value; \
    }
PRIMITIVES(f, ciel_f, unsigned, f)
PRIMITIVES(d, ciel_d, ciel_u, )
PRIMITIVES(l, ciel_l, ciel_u, l)
MOVED(f, ciel_f, int)
MOVED(d, ciel_d, ciel_i)
CIEL_STEP ciel_l l_moved(ciel_l x, int up) { return up ? x + (nextafterl(x, up * __builtin_infl()) - x) * (up < 0 ? -up : up) : x; }

#define T ciel_f
#define F(name) f_##name
#define DIGITS 24
#define TINY 0x1p-96f
#include "random/format.h"
#define T ciel_d
#define F(name) d_##name
#define DIGITS 53
#define TINY 0x1p-960
#include "random/format.h"
#define T ciel_l
#define F(name) l_##name
#define DIGITS __LDBL_MANT_DIG__
#define TINY (__LDBL_MIN__ * 0x1p120L)
#include "random/format.h"

/* A math function's result, and in `error` the side on which the true value lies. Computing that in a wider format is
 * slow for a double, and needed only where the result may be exact. Elsewhere either side will do, since libraries err
 * to both. An exact value stays, unless the library misses it, as glibc does cbrt(27). */
static float function_f(int site, float a, float b, float *error)
{
    double wider = IN_LIBRARY(OPERATION(site)) ? LIBRARY(d, OPERATION(site), a, b) : math_d(OPERATION(site), a, b, 0);
    float result = wider;
    *error = __builtin_fabs(wider - result) > __builtin_fabs(wider) * 0x1p-48 ? wider > result ? 1 : -1 : 0;
    return result;
}

#define FUNCTION(f, T) \
    static T function_##f(int site, T a, T b, T *error) \
    { \
        int operation = OPERATION(site); \
        T result = IN_LIBRARY(operation) ? LIBRARY(f, operation, a, b) : math_##f(operation, a, b, 0); \
        *error = f##_bits(result) * steering.orders[NUMBER(site)].key >> 62 & 1 ? 1 : -1; \
        if (f##_is_short(result) || (f##_is_short(a) && f##_is_short(b))) { \
            ciel_quad wider = math_q(operation, a, b, 0), off; \
            T library = result; \
            result = wider, off = wider - result; \
            if (fabsf128(off) <= fabsf128(wider) * 0x1p-100) \
                off = library - result; \
            *error = (off > 0) - (off < 0); \
        } \
        return result; \
    }
FUNCTION(d, ciel_d)
FUNCTION(l, ciel_l)

/* The careful paths. */
#define STEERED(f, T) \
    static APART T steered_##f(int site, T a, T b, T c, T result) \
    { \
        return f##_steered(&steering, NUMBER(site), OPERATION(site), a, b, c, result); \
    } \
    static APART T call_##f(int site, T first, T second) \
    { \
        volatile T a = first, b = second, result; \
        mode_bits flushing = stop_flushing(); \
        T error, nearest = function_##f(site, a, b, &error); \
        result = nearest != nearest ? __builtin_nanf("") : steered_##f(site, a, b, error, nearest); \
        flush_again(flushing); \
        return result; \
    } \
    static APART ciel_i decided_##f(int site, int digits, T a, T b, ciel_i result) \
    { \
        double decision = result; \
        if (is_steered(site) && ciel_reversed(&steering, NUMBER(site), OPERATION(site), digits, a, b, &decision)) \
            return decision; \
        return result; \
    } \
    static APART T binary_##f(int site, T a, T b) \
    { \
        if (!is_steered(site)) \
            return ciel_op2_##f(site, a, b); \
        return CIEL_IS_ROUNDED(OPERATION(site)) ? call_##f(site, a, b) : steered_##f(site, a, b, 0, ciel_op2_##f(site, a, b)); \
    } \
    APART T random_op1_##f(int site, T a) \
    { \
        if (OPERATION(site) == CIEL_neg || OPERATION(site) == CIEL_fabs || !is_steered(site)) \
            return ciel_op1_##f(site, a); \
        return CIEL_IS_ROUNDED(OPERATION(site)) ? call_##f(site, a, 0) : steered_##f(site, a, 0, 0, ciel_op1_##f(site, a)); \
    } \
    T random_op3_##f(int site, T a, T b, T c) \
    { \
        T result = ciel_op3_##f(site, a, b, c); \
        return is_steered(site) ? steered_##f(site, a, b, c, result) : result; \
    } \
    ciel_i random_test1_##f(int site, T a) \
    { \
        return watching ? decided_##f(site, sizeof a == 4 ? 24 : 53, a, 0, ciel_test1_##f(site, a)) : ciel_test1_##f(site, a); \
    } \
    ciel_i random_test2_##f(int site, T a, T b) \
    { \
        if (!watching) \
            return ciel_test2_##f(site, a, b); \
        return decided_##f(site, sizeof a == 4 ? 24 : 53, a, b, ciel_test2_##f(site, a, b)); \
    }
STEERED(f, ciel_f)
STEERED(d, ciel_d)
STEERED(l, ciel_l)

#include "random/quick.h"

ciel_l random_op2_l(int site, ciel_l a, ciel_l b) { return binary_l(site, a, b); }

/* Quads are only ever steps inside a site, which rounds when it narrows them. */
ciel_quad random_op1_q(int site, ciel_quad a) { return ciel_op1_q(site, a); }
ciel_quad random_op2_q(int site, ciel_quad a, ciel_quad b) { return ciel_op2_q(site, a, b); }
ciel_quad random_op3_q(int site, ciel_quad a, ciel_quad b, ciel_quad c) { return ciel_op3_q(site, a, b, c); }

#define WIDENING(from, to, From, To) \
    To random_##from##_to_##to(int site, From value) { return ciel_##from##_to_##to(site, value); }
/* `Exact` holds both values. An error too small for the narrow format still has a side. */
#define NARROWING(from, to, From, Exact, least) \
    ciel_##to random_##from##_to_##to(int site, From value) \
    { \
        ciel_##to result = ciel_##from##_to_##to(site, value), error = (Exact)value - result; \
        if (!is_steered(site)) \
            return result; \
        if (error == 0 && (Exact)value != result) \
            error = (Exact)value > result ? (least) : -(least); \
        return steered_##to(site, result, 0, error, result); \
    }
WIDENING(f, d, ciel_f, ciel_d)
WIDENING(f, l, ciel_f, ciel_l)
WIDENING(d, l, ciel_d, ciel_l)
WIDENING(d, q, ciel_d, ciel_quad)
NARROWING(d, f, ciel_d, ciel_d, __FLT_DENORM_MIN__)
NARROWING(l, f, ciel_l, ciel_l, __FLT_DENORM_MIN__)
NARROWING(i, f, ciel_i, ciel_l, __FLT_DENORM_MIN__)
NARROWING(u, f, ciel_u, ciel_l, __FLT_DENORM_MIN__)
NARROWING(l, d, ciel_l, ciel_l, __DBL_DENORM_MIN__)
NARROWING(q, d, ciel_quad, ciel_quad, __DBL_DENORM_MIN__)
NARROWING(i, d, ciel_i, ciel_l, __DBL_DENORM_MIN__)
NARROWING(u, d, ciel_u, ciel_l, __DBL_DENORM_MIN__)

double ciel_runtime_narrow_bytes(int site, const void *value) { return random_q_to_d(site, *(const stored_quad *)value); }

#ifdef CIEL_STEERS_KERNELS
#include "random/launch.h"
#endif
