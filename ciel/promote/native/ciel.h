/* Included ahead of every rewritten source. It includes no system header, so that the source's own feature macros still
 * come first, and it is C89 and C++98. CIEL_GENERIC asks for the rarer parts.
 *
 * For each format T of f (float), d (double), l (long double) and q (the wide form of double):
 *     T op1_T(site, T), op2_T(site, T, T), op3_T(site, T, T, T)      arithmetic and math functions
 *     long long test1_T(site, T), test2_T(site, T, T)                comparisons, classes, conversions to integers
 *     ciel_A_to_B(site, A)                                           conversions; i and u are 64-bit integers
 * The first two rows are reached as CIEL_CALL(op2_d, add)(CIEL_SITE(7, add), a, b). Each returns one canonical NaN. */
#ifndef CIEL_H
#define CIEL_H
#pragma GCC system_header

#include "operations.h"

#ifdef __cplusplus
#define CIEL_BOOL bool
#else
#define CIEL_BOOL int
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
#define CIEL_AUTO auto
#else
#define CIEL_AUTO __auto_type
#endif

/* Whether __LINE__ in a macro's body is the last line of a use that spans several, or the first. */
#ifdef __clang__
#define CIEL_LINE_ENDS_USE 1
#else
#define CIEL_LINE_ENDS_USE 0
#endif

#if (defined(__NVCC__) && defined(__CUDACC__)) || defined(__CUDA__) || defined(__HIP__)
#define CIEL_GPU_COMPILER
#define CIEL_FUNCTION __attribute__((host)) __attribute__((device)) inline __attribute__((always_inline))
#define CIEL_CALL(function, operation) ::ciel_##function<CIEL_##operation>
#define CIEL_HOST_NAME(function) ciel_host_##function
#else
#define CIEL_FUNCTION __inline__ __attribute__((always_inline))
#define CIEL_CALL(function, operation) ciel_##function
#define CIEL_HOST_NAME(function) ciel_##function
#endif

#include "host.h"
#ifdef CIEL_ROUNDS_RANDOMLY
#include "random/entries.h"
#endif
#ifdef CIEL_GPU_COMPILER
#include "gpu.h"
#else
typedef ciel_quad ciel_q;
#endif
#ifdef CIEL_GENERIC
#include "composite.h"
#ifdef __cplusplus
#include "generic_types.h"
#include "generic.h"
#include "generic_wide.h"
#endif
#endif

#endif
