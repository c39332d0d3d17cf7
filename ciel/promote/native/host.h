/* The functions of runtime.c. It is compiled apart and with no flag of the user's, which is what hides it from the
 * optimiser. */
#ifndef CIEL_HOST_H
#define CIEL_HOST_H

#if __LDBL_MANT_DIG__ == 113
typedef long double ciel_quad;
#elif !defined(CIEL_GPU_COMPILER)
typedef __float128 ciel_quad;
#endif

/* `const` and `simd` keep a promoted site from disturbing its neighbours: a loop around it can still be vectorised, so
 * an innocent site does not seem to mend what the vectoriser did to another. */
#define CIEL_SCALAR __attribute__((const, nothrow, visibility("hidden")))
#if defined(__x86_64__) && __GNUC__ >= 6 && !defined(__clang__) && !defined(__INTEL_COMPILER) && \
    !defined(__NVCOMPILER) && !defined(CIEL_GPU_COMPILER)
#define CIEL_HAS_VECTOR_FORMS
#endif
#if defined(CIEL_HAS_VECTOR_FORMS) && !defined(CIEL_RUNTIME_H)
#define CIEL_VECTOR CIEL_SCALAR __attribute__((simd("notinbranch")))
#else
#define CIEL_VECTOR CIEL_SCALAR
#endif

#define CIEL_DECLARE(result, function, parameters, attributes) \
    result CIEL_HOST_NAME(function) parameters __asm__("ciel_runtime_" #function) attributes;
#define CIEL_DECLARE_FORMAT(f, T, attributes) \
    CIEL_DECLARE(T, op1_##f, (int, T), attributes) \
    CIEL_DECLARE(T, op2_##f, (int, T, T), attributes) \
    CIEL_DECLARE(T, op3_##f, (int, T, T, T), CIEL_SCALAR) \
    CIEL_DECLARE(ciel_i, test1_##f, (int, T), CIEL_SCALAR) \
    CIEL_DECLARE(ciel_i, test2_##f, (int, T, T), CIEL_SCALAR)
#define CIEL_DECLARE_CONVERSION(from, to) CIEL_DECLARE(ciel_##to, from##_to_##to, (int, ciel_##from), CIEL_SCALAR)
#define CIEL_PORTABLE_CONVERSIONS(X) X(f, d) X(d, f) X(i, f) X(u, f) X(i, d) X(u, d)
#define CIEL_LONG_CONVERSIONS(X) X(f, l) X(d, l) X(l, f) X(l, d)

#ifdef CIEL_GPU_COMPILER
#define CIEL_DECLARE_QUAD
#else
#define CIEL_DECLARE_QUAD \
    CIEL_DECLARE_FORMAT(q, ciel_quad, CIEL_SCALAR) \
    CIEL_DECLARE(ciel_quad, d_to_q, (int, double), CIEL_SCALAR) \
    CIEL_DECLARE(double, q_to_d, (int, ciel_quad), CIEL_SCALAR)
#endif
#define CIEL_DECLARE_ALL(attributes) \
    CIEL_DECLARE_FORMAT(f, ciel_f, attributes) \
    CIEL_DECLARE_FORMAT(d, ciel_d, attributes) \
    CIEL_DECLARE_FORMAT(l, ciel_l, CIEL_SCALAR) \
    CIEL_PORTABLE_CONVERSIONS(CIEL_DECLARE_CONVERSION) \
    CIEL_LONG_CONVERSIONS(CIEL_DECLARE_CONVERSION) \
    CIEL_DECLARE_QUAD

#ifdef __cplusplus
extern "C" {
#endif
CIEL_DECLARE_ALL(CIEL_VECTOR)
/* For GPU compilers, which refuse the type itself: the operands and the result are the 16 bytes of a quad. */
void ciel_runtime_quad_bytes(int site, void *result, const void *a, const void *b, const void *c);
void ciel_runtime_widen_bytes(void *result, double value);
double ciel_runtime_narrow_bytes(int site, const void *value);
#ifdef __cplusplus
}
#endif

#endif
