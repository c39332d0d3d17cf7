/* What runtime.c and random.c share. */
#ifndef CIEL_RUNTIME_H
#define CIEL_RUNTIME_H

#include "operations.h"
#define CIEL_HOST_NAME(function) ciel_##function
#include "host.h"
#include "paces.h"

#define OPERATION(site) ((unsigned)(site) % CIEL_OPERATIONS)
#define NUMBER(site) ((unsigned)(site) / CIEL_OPERATIONS)
#define PACE(site) ciel_runtime_paces[NUMBER(site)]
#define ROUNDS_AS_USUAL(pace) (pace == CIEL_PACE_PLAIN || pace == CIEL_PACE_NEAREST)
#define ARITHMETIC(operation, a, b) \
    (operation == CIEL_mul ? a * b : operation == CIEL_add ? a + b : operation == CIEL_sub ? a - b : a / b)

#define HIDDEN __attribute__((visibility("hidden")))
#define APART __attribute__((noinline))
#define IN_LINE static __inline__ __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(condition, 1)
/* With a cold cache a small program waits longer for these files to compile than for them to run, so what seldom runs
 * is not optimised. */
#ifdef CIEL_RUNS_LONG
#define SELDOM APART
#elif defined(__clang__)
#define SELDOM __attribute__((optnone, noinline))
#else
#define SELDOM __attribute__((optimize("O0"), noinline))
#endif

/* Declared here because reading the system's headers would take as long as compiling the rest. */
char *getenv(const char *);
int atoi(const char *), open(const char *, int, ...), close(int);
long lseek(int, long, int);
void *mmap(void *, unsigned long, int, int, int, long);

/* Above these sizes, neither a flushed subnormal operand nor an underflow has touched a result or its error. */
#define SAFE_f 0x1p-96f
#define SAFE_d 0x1p-960
/* Sizes are judged by their bits, since a subnormal may compare as zero. An ordinary value is zero, or so far from
 * underflow and overflow that a product or quotient of two is of a safe size. */
#define SIZES(f, T, Word, low, high, largest) \
    IN_LINE Word size_##f(T x) { return (union { T value; Word word; }){x}.word << 1; } \
    IN_LINE int within_##f(T x, T least, T most) { return size_##f(x) - size_##f(least) <= size_##f(most) - size_##f(least); } \
    IN_LINE int safe_##f(T x) { return within_##f(x, SAFE_##f, largest); } \
    IN_LINE int ordinary_##f(T x) { return (size_##f(x) == 0) | within_##f(x, low, high); } \
    IN_LINE int is_right_##f(T a, T b, T result) \
    { \
        return LIKELY(safe_##f(result)) || ((size_##f(result) == 0) & ordinary_##f(a) & ordinary_##f(b)); \
    }
SIZES(f, ciel_f, unsigned, 0x1p-47f, 0x1p47f, 0x1p126f)
SIZES(d, ciel_d, ciel_u, 0x1p-479, 0x1p479, 0x1p1022)

/* Of runtime.c. `map` gives the file that an environment variable names, or null. `stop_flushing` turns flush-to-zero
 * off, and returns what `flush_again` needs to turn it back on. */
HIDDEN void *ciel_runtime_map(const char *variable, int writable, unsigned long *size);
HIDDEN unsigned long ciel_runtime_stop_flushing(void);
HIDDEN void ciel_runtime_flush_again(unsigned long flushing);
HIDDEN ciel_quad ciel_runtime_math_q(int operation, ciel_quad a, ciel_quad b, ciel_quad c);
HIDDEN double ciel_runtime_library_d(int operation, double a, double b);
HIDDEN ciel_l ciel_runtime_library_l(int operation, ciel_l a, ciel_l b);

/* Of random.c, which a program need not have. `start` gives the number of sites that the run steers.
 * `result` is what rounding to nearest gave, and `rounded` is for one that is zero or of a safe size. */
#define STEERING_OF(f, T) \
    STEERING T ciel_random_steered_##f(int site, T a, T b, T c, T result); \
    STEERING T ciel_random_rounded_##f(int site, T a, T b, T c, T result); \
    STEERING T ciel_random_arithmetic_##f(int site, T a, T b); \
    STEERING T ciel_random_call_##f(int site, T a, T b);
STEERING unsigned ciel_random_start(void);
STEERING ciel_i ciel_random_decided(int site, int digits, double a, double b, ciel_i result);
STEERING_OF(f, ciel_f)
STEERING_OF(d, ciel_d)
STEERING_OF(l, ciel_l)

#endif
