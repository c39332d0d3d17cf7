/* Math functions whose error shows in the rounding mode, as that of an addition does. */

/* A short result of short arguments, such as pow(2, 10), is taken as exact. cos(0x1p-70) is not. */
static int is_short(ciel_wide x) { return x == 0 || (x == (double)x && (x > 0x1p-12 || x < -0x1p-12)); }

/* The work is shared, since each function that is defined costs time to compile. One of `unary` and `binary` is null. */
#define NUDGED(T, s, Narrow, tiny) \
    static T nudged_##s(T (*unary)(T), T (*binary)(T, T), T x, T y) \
    { \
        volatile T result; \
        TO_NEAREST(result = unary ? unary(x) : binary(x, y)); \
        if (mode == FE_TONEAREST || (is_short(x) && is_short(y) && result == (Narrow)result)) return result; \
        return result + (mode == FE_UPWARD ? tiny : -tiny); \
    }
NUDGED(ciel_wide, d, double, (ciel_wide)LDBL_MIN)
NUDGED(double, f, float, DBL_MIN)

#define LIBRARY(name, Result, s, suffix, ...) Result library_##name##_##s(__VA_ARGS__) __asm__(#name suffix);
#define BOTH(define, name) define(name, ciel_wide, d, CIEL_WIDE_SUFFIX) define(name, double, f, "")

#define INEXACT_1(name, T, s, suffix) \
    LIBRARY(name, T, s, suffix, T) \
    T ciel_wide_##name##_##s(T x) { return nudged_##s(library_##name##_##s, NULL, x, 0); }
#define INEXACT_2(name, T, s, suffix) \
    LIBRARY(name, T, s, suffix, T, T) \
    T ciel_wide_##name##_##s(T x, T y) { return nudged_##s(NULL, library_##name##_##s, x, y); }
#define EXACT_1(name, T, s, suffix) \
    LIBRARY(name, T, s, suffix, T) T ciel_wide_##name##_##s(T x) { return library_##name##_##s(x); }
#define EXACT_2(name, T, s, suffix) \
    LIBRARY(name, T, s, suffix, T, T) T ciel_wide_##name##_##s(T x, T y) { return library_##name##_##s(x, y); }
#define NEAREST_TO(Result, name, T, s, suffix) \
    LIBRARY(name, Result, s, suffix, T) \
    Result ciel_wide_##name##_##s(T x) \
    { \
        volatile Result result; \
        TO_NEAREST(result = library_##name##_##s(x)); \
        return result; \
    }
#define NEAREST(name, T, s, suffix) NEAREST_TO(T, name, T, s, suffix)
#define TO_INTEGER(name, T, s, suffix) NEAREST_TO(long, name, T, s, suffix)
#define OTHERS(unused, T, s, suffix) \
    LIBRARY(fma, T, s, suffix, T, T, T) LIBRARY(ldexp, T, s, suffix, T, int) \
    LIBRARY(frexp, T, s, suffix, T, int *) LIBRARY(modf, T, s, suffix, T, T *) \
    T ciel_wide_fma_##s(T a, T b, T c) { return library_fma_##s(a, b, c); } \
    T ciel_wide_ldexp_##s(T x, int n) { return library_ldexp_##s(x, n); } \
    T ciel_wide_scalbn_##s(T x, int n) { return library_ldexp_##s(x, n); } \
    T ciel_wide_frexp_##s(T x, int *n) { return library_frexp_##s(x, n); } \
    T ciel_wide_modf_##s(T x, T *whole) { return library_modf_##s(x, whole); } \
    void ciel_wide_sincos_##s(T x, T *sine, T *cosine) { *sine = ciel_wide_sin_##s(x), *cosine = ciel_wide_cos_##s(x); }

#define DEFINE_INEXACT_1(name) BOTH(INEXACT_1, name)
#define DEFINE_INEXACT_2(name) BOTH(INEXACT_2, name)
#define DEFINE_EXACT_1(name) BOTH(EXACT_1, name)
#define DEFINE_EXACT_2(name) BOTH(EXACT_2, name)
#define DEFINE_NEAREST(name) BOTH(NEAREST, name)
#define DEFINE_TO_INTEGER(name) BOTH(TO_INTEGER, name)
CIEL_WIDE_INEXACT_1(DEFINE_INEXACT_1) CIEL_WIDE_INEXACT_2(DEFINE_INEXACT_2)
CIEL_WIDE_EXACT_1(DEFINE_EXACT_1) CIEL_WIDE_EXACT_2(DEFINE_EXACT_2)
CIEL_WIDE_NEAREST(DEFINE_NEAREST) CIEL_WIDE_TO_INTEGER(DEFINE_TO_INTEGER)
BOTH(OTHERS, )
