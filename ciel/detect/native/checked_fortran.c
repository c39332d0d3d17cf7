/* Stands in for runtime.c under the module that promoted Fortran calls. Each function is the plain operation, in the
 * process's own flushing mode, and then a check. It is compiled with the headers that checked C sources get. */
#include <math.h>

#define OPERATION(site) ((unsigned)(site) % CIEL_OPERATIONS)
#define OF_ONE(name) case CIEL_##name: return MATH(name)(a);
#define OF_TWO(name) case CIEL_##name: return MATH(name)(a, b);
#define HIDDEN __attribute__((visibility("hidden")))

static void check(int site, int arity, int in, int out, ciel_word a, ciel_word b, ciel_word result)
{
    ciel_note(CIEL_NUMBER_OF(site), CIEL_SHAPE(CIEL_SORT_FOR(OPERATION(site)), arity, in, out), a, b, a, result);
}

#define ARITHMETIC(f, T, judged) \
    static T computed_##f(int site, T a, T b) \
    { \
        switch (OPERATION(site)) { \
        case CIEL_add: return a + b; \
        case CIEL_sub: return a - b; \
        case CIEL_mul: return a * b; \
        case CIEL_div: return a / b; \
        case CIEL_neg: return -a; \
        CIEL_EXACT_1(OF_ONE) CIEL_ROUNDED_1(OF_ONE) \
        CIEL_EXACT_2(OF_TWO) CIEL_ROUNDED_2(OF_TWO) OF_TWO(fmin) OF_TWO(fmax) \
        default: return a; \
        } \
    } \
    static T checked_##f(int site, int arity, T a, T b) \
    { \
        T result = computed_##f(site, a, b); \
        int format = CIEL_FORMAT_##judged; \
        check(site, arity, format, format, ciel_word_##judged(a), ciel_word_##judged(b), ciel_word_##judged(result)); \
        return result; \
    } \
    HIDDEN T ciel_runtime_op1_##f(int site, T a) { return checked_##f(site, 1, a, a); } \
    HIDDEN T ciel_runtime_op2_##f(int site, T a, T b) { return checked_##f(site, 2, a, b); }

#define TESTS(f, T) \
    HIDDEN ciel_i ciel_runtime_test1_##f(int site, T a) \
    { \
        check(site, 1, CIEL_FORMAT_##f, CIEL_NO_RESULT, ciel_word_##f(a), ciel_word_##f(a), 0); \
        return OPERATION(site) == CIEL_isnan ? isnan(a) : isfinite(a); \
    } \
    HIDDEN ciel_i ciel_runtime_test2_##f(int site, T a, T b) \
    { \
        check(site, 2, CIEL_FORMAT_##f, CIEL_NO_RESULT, ciel_word_##f(a), ciel_word_##f(b), 0); \
        switch (OPERATION(site)) { \
        case CIEL_lt: return a < b; \
        case CIEL_le: return a <= b; \
        case CIEL_gt: return a > b; \
        case CIEL_ge: return a >= b; \
        case CIEL_eq: return a == b; \
        default: return a != b; \
        } \
    }

#define MATH(name) name##f
ARITHMETIC(f, ciel_f, f)
#undef MATH
#define MATH(name) name
ARITHMETIC(d, ciel_d, d)
#undef MATH
#if defined(__FLT128_MAX__) && !defined(__clang__) /* only gfortran's module has reals of kind 16 */
#define MATH(name) name##f128
ARITHMETIC(q, _Float128, l)
#endif
TESTS(f, ciel_f)
TESTS(d, ciel_d)

HIDDEN double ciel_runtime_f_to_d(int site, float a) { return ciel_checked_f_to_d(site, a); }
HIDDEN float ciel_runtime_d_to_f(int site, double a) { return ciel_checked_d_to_f(site, a); }
