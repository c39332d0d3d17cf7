/* Promoted operations on the host. Each gives the IEEE result whatever flush-to-zero mode the process is in.
 *
 * Two environment variables let Ciel ask questions without another build:
 *   CIEL_SURVEY  a file with a byte for each site, in which a run records what the site saw
 *   CIEL_NUDGE   the number of a site whose result is to be wrong, to show what depends on it */
#include "operations.h"
#define CIEL_HOST_NAME(function) ciel_##function
#include "host.h"
#include "runtime_math.h"

/* Declared here because reading the system's headers would take as long as compiling the rest. */
char *getenv(const char *);
int atoi(const char *), open(const char *, int, ...), close(int);
long lseek(int, long, int);
void *mmap(void *, unsigned long, int, int, int, long);
enum { READ_WRITE = 2, FROM_END = 2, MAY_READ_WRITE = 3, SHARED = 1 };

enum { RAN = 1, SAW_SUBNORMAL = 2, SAW_INFINITY = 4, SAW_NAN = 8 };
enum { IS_NAN, IS_INFINITE, IS_ZERO, IS_SUBNORMAL, IS_NORMAL }; /* the C library's FP_ values */

#define OPERATION(site) ((unsigned)(site) % CIEL_OPERATIONS)
#define NUMBER(site) ((unsigned)(site) / CIEL_OPERATIONS)
#define APART __attribute__((noinline))

/* Set once a site has nothing more to record about ordinary values, which opens the fast paths to it. */
static unsigned char settled[1 << 24];
static unsigned char *survey;
static unsigned long surveyed;
static int nudged = -1, started;

static void start(void)
{
    const char *path = getenv("CIEL_SURVEY"), *nudge = getenv("CIEL_NUDGE");
    int file = path ? open(path, READ_WRITE) : -1;
    if (nudge)
        nudged = atoi(nudge);
    if (file >= 0) {
        unsigned long size = lseek(file, 0, FROM_END);
        void *mapped = mmap(0, size, MAY_READ_WRITE, SHARED, file, 0);
        close(file);
        if (mapped != (void *)-1) {
            survey = mapped;
            __atomic_store_n(&surveyed, size, __ATOMIC_RELEASE);
        }
    }
    __atomic_store_n(&started, 1, __ATOMIC_RELEASE);
}

/* Records the classes (a bit for each) that a site met. Returns whether to nudge it. */
static int record(int site, int classes)
{
    unsigned number = NUMBER(site);
    if (!__atomic_load_n(&started, __ATOMIC_ACQUIRE))
        start();
    if (number < surveyed) {
        int seen = RAN | (classes & 1 << IS_SUBNORMAL ? SAW_SUBNORMAL : 0) |
                   (classes & 1 << IS_INFINITE ? SAW_INFINITY : 0) | (classes & 1 << IS_NAN ? SAW_NAN : 0);
        if (seen & ~survey[number])
            __atomic_fetch_or(&survey[number], seen, __ATOMIC_RELAXED);
    }
    if ((int)number == nudged)
        return 1;
    if (!settled[number])
        settled[number] = 1;
    return 0;
}

/* A factor from 0.5 to 0.75 that changes with each call, since a fixed one cancels in a ratio. */
static double nudge(void)
{
    static unsigned calls;
    return 0.5 + __atomic_add_fetch(&calls, 2654435761u, __ATOMIC_RELAXED) * 0x1p-34;
}

/* Turns flushing off, and returns what `flush_again` needs to turn it back on. */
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

static APART mode_bits stop_flushing(void)
{
    mode_bits mode, strict;
    READ_MODE(mode);
    strict = mode & ~(mode_bits)FLUSHING;
    if (strict != mode)
        WRITE_MODE(strict);
    return mode & FLUSHING;
}

static APART void flush_again(mode_bits flushing)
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
    static APART int class_##f(T x) \
    { \
        T size = x < 0 ? -x : x; \
        if (x != x || x == 0) \
            return x != x ? IS_NAN : IS_ZERO; \
        return size == (T)__builtin_inf() ? IS_INFINITE : size < (smallest) ? IS_SUBNORMAL : IS_NORMAL; \
    } \
    static APART T careful_##f(int site, T first, T second, T third) \
    { \
        volatile T a = first, b = second, c = third, result; \
        mode_bits flushing = stop_flushing(); \
        int class; \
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
        flush_again(flushing); \
        return result; \
    }

CAREFUL(f, ciel_f, __FLT_MIN__)
CAREFUL(d, ciel_d, __DBL_MIN__)
CAREFUL(l, ciel_l, __LDBL_MIN__)
CAREFUL(q, ciel_quad, __LDBL_MIN__)

static ciel_i ordered(int operation, int less, int equal, int greater)
{
    switch (operation) {
    case CIEL_lt: return less;
    case CIEL_le: return less || equal;
    case CIEL_gt: return greater;
    case CIEL_ge: return greater || equal;
    case CIEL_eq: return equal;
    case CIEL_ne: return !equal;
    default: return !(less || equal || greater);
    }
}

/* Out of range, C leaves the result undefined and machines differ. This is x86's, on every machine. */
static ciel_i to_integer(ciel_l x)
{
    return x >= -0x1p63L && x < 0x1p63L ? (ciel_i)x : -__LONG_LONG_MAX__ - 1;
}

/* Long double holds every float and double. The classes are those of the operands in their own format. */
static APART ciel_i tested(int site, ciel_l a, ciel_l b, int class, int other_class)
{
    ciel_i result;
    switch (OPERATION(site)) {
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
    default: result = ordered(OPERATION(site), a < b, a == b, a > b);
    }
    if (record(site, 1 << class | 1 << other_class))
        return OPERATION(site) < CIEL_to_i ? !result : result > 0 ? result - 1 : result + 1;
    return result;
}

/* Zero, or so far from underflow and overflow that a product or quotient of two such is too. By its bits, since a
 * subnormal may compare as zero. */
#define ORDINARY(f, T, Word, low, high) \
    static __inline__ int ordinary_##f(T x) \
    { \
        union { T value; Word word; } given = {x}, least = {low}, most = {high}; \
        Word size = given.word << 1; \
        return (size == 0) | ((Word)(size - (least.word << 1)) <= (most.word - least.word) << 1); \
    }
ORDINARY(f, ciel_f, unsigned, 0x1p-60f, 0x1p60f)
ORDINARY(d, ciel_d, ciel_u, 0x1p-500, 0x1p500)
#define ordinary_l(x) 0

/* Operands that differ compare the same whether or not subnormals count as zero. */
#define TESTS(f, T) \
    static APART ciel_i careful_test_##f(int site, T first, T second) \
    { \
        volatile T a = first, b = second; \
        mode_bits flushing = stop_flushing(); \
        ciel_i result = tested(site, a, b, class_##f(a), class_##f(b)); \
        flush_again(flushing); \
        return result; \
    } \
    ciel_i ciel_test1_##f(int site, T a) { return careful_test_##f(site, a, 0); } \
    ciel_i ciel_test2_##f(int site, T a, T b) \
    { \
        if (settled[NUMBER(site)] && (a < b || a > b || (ordinary_##f(a) && ordinary_##f(b)))) \
            return ordered(OPERATION(site), a < b, a == b, a > b); \
        return careful_test_##f(site, a, b); \
    }

TESTS(f, ciel_f)
TESTS(d, ciel_d)
TESTS(l, ciel_l)

/* The fast paths. A finite result above `safe` is too large for a flushed subnormal operand to have changed it. */
#define FAST(f, T, suffix, safe, largest) \
    APART T ciel_op1_##f(int site, T a) \
    { \
        int operation = OPERATION(site); \
        T size = __builtin_fabs##suffix(a); \
        if (settled[NUMBER(site)] && ((size >= (safe) && size <= (largest)) || ordinary_##f(a))) { \
            if (operation == CIEL_neg || operation == CIEL_fabs) \
                return operation == CIEL_neg ? -a : size; \
            if (operation == CIEL_sqrt && a >= 0) \
                return __builtin_sqrt##suffix(a); \
        } \
        return careful_##f(site, a, 0, 0); \
    } \
    APART T ciel_op2_##f(int site, T a, T b) \
    { \
        int operation = OPERATION(site); \
        if (operation <= CIEL_div && settled[NUMBER(site)]) { \
            T result = operation == CIEL_mul ? a * b : operation == CIEL_add ? a + b : operation == CIEL_sub ? a - b : a / b; \
            T size = __builtin_fabs##suffix(result); \
            if (size <= (largest) && (size >= (safe) || (ordinary_##f(a) && ordinary_##f(b)))) \
                return result; \
        } \
        return careful_##f(site, a, b, 0); \
    }
#define PLAIN(f, T) \
    T ciel_op1_##f(int site, T a) { return careful_##f(site, a, 0, 0); } \
    T ciel_op2_##f(int site, T a, T b) { return careful_##f(site, a, b, 0); }
#define TERNARY(f, T) \
    T ciel_op3_##f(int site, T a, T b, T c) { return careful_##f(site, a, b, c); }

FAST(f, ciel_f, f, 0x1p-96f, __FLT_MAX__)
FAST(d, ciel_d, , 0x1p-960, __DBL_MAX__)
PLAIN(l, ciel_l)
PLAIN(q, ciel_quad)
TERNARY(f, ciel_f)
TERNARY(d, ciel_d)
TERNARY(l, ciel_l)
TERNARY(q, ciel_quad)

/* `judged` is the narrower format, in which the value is classed and nudged. */
#define CONVERSION(name, From, To, judged) \
    To ciel_##name(int site, From value) \
    { \
        volatile From from = value; \
        volatile To to; \
        mode_bits flushing; \
        if (settled[NUMBER(site)] && value * value > 0x1p-100f && value * value < 0x1p100f) \
            return value; \
        flushing = stop_flushing(); \
        to = careful_##judged(site, from, 0, 0); \
        flush_again(flushing); \
        return to; \
    }
#define FROM_INTEGER(from, to) \
    ciel_##to ciel_##from##_to_##to(int site, ciel_##from value) \
    { \
        return settled[NUMBER(site)] ? (ciel_##to)value : careful_##to(site, value, 0, 0); \
    }

CONVERSION(f_to_d, ciel_f, ciel_d, f)
CONVERSION(d_to_f, ciel_d, ciel_f, f)
CONVERSION(f_to_l, ciel_f, ciel_l, f)
CONVERSION(l_to_f, ciel_l, ciel_f, f)
CONVERSION(d_to_l, ciel_d, ciel_l, d)
CONVERSION(l_to_d, ciel_l, ciel_d, d)
CONVERSION(d_to_q, ciel_d, ciel_quad, d)
CONVERSION(q_to_d, ciel_quad, ciel_d, d)
FROM_INTEGER(i, f)
FROM_INTEGER(u, f)
FROM_INTEGER(i, d)
FROM_INTEGER(u, d)

typedef ciel_quad stored_quad __attribute__((aligned(1), may_alias));

void ciel_runtime_quad_bytes(int site, void *result, const void *a, const void *b, const void *c)
{
    *(stored_quad *)result = careful_q(site, *(const stored_quad *)a, *(const stored_quad *)b, *(const stored_quad *)c);
}

void ciel_runtime_widen_bytes(void *result, double value)
{
    *(stored_quad *)result = ciel_d_to_q(CIEL_SITE(0, convert), value);
}

#ifndef CIEL_WRAPPED
double ciel_runtime_narrow_bytes(int site, const void *value)
{
    return ciel_q_to_d(site, *(const stored_quad *)value);
}
#endif
