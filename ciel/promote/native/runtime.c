/* Promoted operations on the host. Each gives the IEEE result whatever flush-to-zero mode the process is in.
 *
 * Two environment variables let Ciel ask questions without another build:
 *   CIEL_SURVEY  a file with a byte for each site, in which a run records what the site saw
 *   CIEL_NUDGE   the number of a site whose result is to be wrong, to show what depends on it
 * If random.c is linked too, it is given the results of the sites that the run steers. */
#define STEERING __attribute__((weak))
#include "runtime.h"
#include "runtime_math.h"

enum { RAN = 1, SAW_SUBNORMAL = 2, SAW_INFINITY = 4, SAW_NAN = 8 };
enum { IS_NAN, IS_INFINITE, IS_ZERO, IS_SUBNORMAL, IS_NORMAL }; /* the C library's FP_ values */

unsigned char ciel_runtime_paces[1 << 24];
static unsigned char *survey;
static unsigned long surveyed;
static unsigned steered_sites;
static int nudged = -1;
HIDDEN int ciel_runtime_started;
#define IS_STEERED(site) (NUMBER(site) && NUMBER(site) < steered_sites)

SELDOM void *ciel_runtime_map(const char *variable, int writable, unsigned long *size)
{
    enum { READ_ONLY = 0, READ_WRITE = 2, FROM_END = 2, MAY_READ = 1, MAY_READ_WRITE = 3, SHARED = 1 };
    const char *path = getenv(variable);
    int file = path ? open(path, writable ? READ_WRITE : READ_ONLY) : -1;
    void *mapped;
    if (file < 0)
        return 0;
    *size = lseek(file, 0, FROM_END);
    mapped = mmap(0, *size, writable ? MAY_READ_WRITE : MAY_READ, SHARED, file, 0);
    close(file);
    return mapped == (void *)-1 ? 0 : mapped;
}

/* Threads that get here together all store the same. */
static SELDOM void start(void)
{
    unsigned long size;
    const char *nudge = getenv("CIEL_NUDGE");
    unsigned char *marks = ciel_runtime_map("CIEL_SURVEY", 1, &size);
    if (nudge)
        nudged = atoi(nudge);
    if (marks) {
        survey = marks;
        __atomic_store_n(&surveyed, size, __ATOMIC_RELEASE);
    }
    if (ciel_random_start)
        steered_sites = ciel_random_start();
    __atomic_store_n(&ciel_runtime_started, 1, __ATOMIC_RELEASE);
}
#define START() (__atomic_load_n(&ciel_runtime_started, __ATOMIC_ACQUIRE) ? (void)0 : start())

/* Records the classes (a bit for each) that a site met. Returns whether to nudge it. */
static SELDOM int record(int site, int classes)
{
    unsigned number = NUMBER(site);
    if (number < surveyed) {
        int seen = RAN | (classes & 1 << IS_SUBNORMAL ? SAW_SUBNORMAL : 0) |
                   (classes & 1 << IS_INFINITE ? SAW_INFINITY : 0) | (classes & 1 << IS_NAN ? SAW_NAN : 0);
        if (seen & ~survey[number])
            __atomic_fetch_or(&survey[number], seen, __ATOMIC_RELAXED);
    }
    if ((int)number == nudged)
        return 1;
    if (!PACE(site))
        __atomic_store_n(&PACE(site), IS_STEERED(site) ? CIEL_PACE_STEERED : CIEL_PACE_PLAIN, __ATOMIC_RELEASE);
    return 0;
}

/* A factor from 0.5 to 0.75 that changes with each call, since a fixed one cancels in a ratio. */
static SELDOM double nudge(void)
{
    static unsigned calls;
    return 0.5 + __atomic_add_fetch(&calls, 2654435761u, __ATOMIC_RELAXED) * 0x1p-34;
}

#if defined(__SSE__)
enum { FLUSHING = 0x8040 };
#define READ_MODE(mode) __asm__ volatile("stmxcsr %0" : "=m"(mode) : : "memory")
#define WRITE_MODE(mode) __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory")
typedef unsigned mode_bits;
#elif defined(__aarch64__)
enum { FLUSHING = 1 << 24 };
#define READ_MODE(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode) : : "memory")
#define WRITE_MODE(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory")
typedef unsigned long mode_bits;
#else
enum { FLUSHING = 0 };
#define READ_MODE(mode) (mode = 0)
#define WRITE_MODE(mode) (void)mode
typedef unsigned mode_bits;
#endif

SELDOM unsigned long ciel_runtime_stop_flushing(void)
{
    mode_bits mode, strict;
    READ_MODE(mode);
    strict = mode & ~(mode_bits)FLUSHING;
    if (strict != mode)
        WRITE_MODE(strict);
    return mode & FLUSHING;
}

SELDOM void ciel_runtime_flush_again(unsigned long flushing)
{
    mode_bits mode;
    if (flushing) {
        READ_MODE(mode);
        mode |= flushing;
        WRITE_MODE(mode);
    }
}

/* The careful paths. `volatile` keeps the arithmetic between the two changes of mode. */
#define CAREFUL(f, T, smallest) \
    static SELDOM int class_##f(T x) \
    { \
        T size = x < 0 ? -x : x; \
        if (x != x || x == 0) \
            return x != x ? IS_NAN : IS_ZERO; \
        return size == (T)__builtin_inf() ? IS_INFINITE : size < (smallest) ? IS_SUBNORMAL : IS_NORMAL; \
    } \
    static SELDOM T careful_##f(int site, volatile T a, volatile T b, volatile T c) \
    { \
        volatile T result; \
        unsigned long flushing = ciel_runtime_stop_flushing(); \
        int class; \
        START(); \
        switch (OPERATION(site)) { \
        case CIEL_add: result = a + b; break; \
        case CIEL_sub: result = a - b; break; \
        case CIEL_mul: result = a * b; break; \
        case CIEL_div: result = a / b; break; \
        case CIEL_neg: result = -a; break; \
        case CIEL_convert: result = a; break; \
        case CIEL_fmin: result = b != b || a < b || (a == b && 1 / a < 0) ? a : b; break; \
        case CIEL_fmax: result = b != b || a > b || (a == b && 1 / a > 0) ? a : b; break; \
        default: result = math_##f(OPERATION(site), a, b, c); \
        } \
        class = class_##f(result); \
        if (record(site, 1 << class | (surveyed ? 1 << class_##f(a) | 1 << class_##f(b) : 0))) \
            result = (class == IS_NORMAL ? result : 1) * (T)nudge(); \
        else if (class == IS_NAN) \
            result = __builtin_nanf(""); \
        ciel_runtime_flush_again(flushing); \
        return result; \
    }
CAREFUL(f, ciel_f, __FLT_MIN__)
CAREFUL(d, ciel_d, __DBL_MIN__)
CAREFUL(l, ciel_l, __LDBL_MIN__)
CAREFUL(q, ciel_quad, __LDBL_MIN__)

/* Any operation on any values. Quads are only ever steps inside a site, which is steered when it narrows them. */
#define GENERAL(f, T) \
    SELDOM T ciel_op3_##f(int site, T a, T b, T c) \
    { \
        START(); \
        if (!IS_STEERED(site)) \
            return careful_##f(site, a, b, c); \
        if (!CIEL_IS_ROUNDED(OPERATION(site))) \
            return ciel_random_steered_##f(site, a, b, c, careful_##f(site, a, b, c)); \
        if (!PACE(site)) \
            record(site, 0); \
        return ciel_random_call_##f(site, a, b); \
    }
GENERAL(f, ciel_f)
GENERAL(d, ciel_d)
GENERAL(l, ciel_l)
SELDOM ciel_quad ciel_op3_q(int site, ciel_quad a, ciel_quad b, ciel_quad c) { return careful_q(site, a, b, c); }

#define ORDERED(operation, a, b) \
    (operation == CIEL_lt ? a < b : operation == CIEL_gt ? a > b : operation == CIEL_le ? a <= b : \
     operation == CIEL_ge ? a >= b : operation == CIEL_eq ? a == b : operation == CIEL_ne ? a != b : a != a || b != b)

/* Out of range, C leaves the result undefined and machines differ. This is x86's, on every machine. */
static SELDOM ciel_i to_integer(ciel_l x)
{
    return x >= -0x1p63L && x < 0x1p63L ? (ciel_i)x : -__LONG_LONG_MAX__ - 1;
}

/* Long double holds every float and double. The classes are those of the operands in their own format. */
static SELDOM ciel_i tested(int site, ciel_l a, ciel_l b, int class, int other_class)
{
    int operation = OPERATION(site);
    ciel_i result;
    START();
    switch (operation) {
    case CIEL_isnan: result = class == IS_NAN; break;
    case CIEL_isinf: result = class != IS_INFINITE ? 0 : a < 0 ? -1 : 1; break;
    case CIEL_isfinite: result = class > IS_INFINITE; break;
    case CIEL_isnormal: result = class == IS_NORMAL; break;
    case CIEL_signbit: result = class != IS_NAN && __builtin_signbit(a); break;
    case CIEL_fpclassify: result = class; break;
    case CIEL_to_bool: result = class != IS_ZERO; break;
    case CIEL_to_i: result = to_integer(a); break;
    case CIEL_to_u: result = a >= 0x1p63L && a < 0x1p64L ? (ciel_i)(ciel_u)a : to_integer(a); break;
    case CIEL_lround: result = to_integer(roundl(a)); break;
    case CIEL_lrint: result = to_integer(rintl(a)); break;
    default: result = ORDERED(operation, a, b);
    }
    if (record(site, 1 << class | 1 << other_class))
        return operation < CIEL_to_i ? !result : result > 0 ? result - 1 : result + 1;
    return result;
}

#define CAREFUL_TEST(f, T, digits) \
    static SELDOM ciel_i careful_test_##f(int site, volatile T a, volatile T b) \
    { \
        unsigned long flushing = ciel_runtime_stop_flushing(); \
        ciel_i result = tested(site, a, b, class_##f(a), class_##f(b)); \
        ciel_runtime_flush_again(flushing); \
        return IS_STEERED(site) ? ciel_random_decided(site, digits, a, b, result) : result; \
    }
CAREFUL_TEST(f, ciel_f, 24)
CAREFUL_TEST(d, ciel_d, 53)
CAREFUL_TEST(l, ciel_l, 53)

#include "runtime_quick.h"
#ifdef CIEL_HAS_VECTOR_FORMS
#include "runtime_lanes.h"
#endif

typedef ciel_quad stored_quad __attribute__((aligned(1), may_alias));

SELDOM void ciel_runtime_quad_bytes(int site, void *result, const void *a, const void *b, const void *c)
{
    *(stored_quad *)result = careful_q(site, *(const stored_quad *)a, *(const stored_quad *)b, *(const stored_quad *)c);
}

SELDOM void ciel_runtime_widen_bytes(void *result, double value)
{
    *(stored_quad *)result = ciel_d_to_q(CIEL_SITE(0, convert), value);
}

SELDOM double ciel_runtime_narrow_bytes(int site, const void *value)
{
    return ciel_q_to_d(site, *(const stored_quad *)value);
}
