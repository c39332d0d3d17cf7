/* Included after ciel.h in a source whose sites are checked. Each site is the program's own operation, compiled with
 * its flags, and then a check. CIEL_CHECKED(op2_d, add) and ciel_checked_f_to_d stand where promotion has CIEL_CALL and
 * ciel_f_to_d. It is C89 and C++98. */
#ifndef CIEL_CHECKED_H
#define CIEL_CHECKED_H
#pragma GCC system_header

#define CIEL_CHECKED(function, operation) ciel_checked_##function##_##operation
/* Declares a variable that keeps an operand's type, so that a call still finds the same overload. */
#if !defined(__cplusplus)
#define CIEL_HOLD(format) __auto_type
#elif __cplusplus >= 201103L
#define CIEL_HOLD(format) auto
#else
#define CIEL_HOLD(format) ciel_##format
#endif

#define CIEL_EITHER_OF(operation, first, second) ((int)(operation) == CIEL_##first || (int)(operation) == CIEL_##second)
#define CIEL_SORT_FOR(operation) \
    (CIEL_EITHER_OF(operation, add, sub) ? CIEL_IS_SUM : CIEL_EITHER_OF(operation, eq, ne) ? CIEL_IS_EQUALITY : \
     (int)(operation) == CIEL_mul ? CIEL_IS_PRODUCT : (int)(operation) == CIEL_div ? CIEL_IS_QUOTIENT : \
     (int)(operation) == CIEL_fma ? CIEL_IS_FUSED : (int)(operation) == CIEL_pow ? CIEL_IS_POWER : \
     (int)(operation) == CIEL_exp ? CIEL_IS_EXP : (int)(operation) == CIEL_exp2 ? CIEL_IS_EXP2 : \
     (int)(operation) == CIEL_exp10 ? CIEL_IS_EXP10 : (int)(operation) == CIEL_ldexp ? CIEL_IS_SCALING : \
     CIEL_EITHER_OF(operation, neg, fabs) || CIEL_EITHER_OF(operation, sqrt, convert) ? CIEL_IS_COPY : CIEL_IS_OTHER)
#define CIEL_SHAPE_FOR(operation, arity, in, out) CIEL_SHAPE(CIEL_SORT_FOR(CIEL_##operation), arity, in, out)
#define CIEL_NUMBER_OF(site) ((unsigned)(site) / (unsigned)CIEL_OPERATIONS)

/* The tests of formulas.py. Tiny is below 2^-size and not zero: doubling the bits drops the sign, and less one, zero is
 * the largest. Wild is not finite. A GPU has predicates to gather them in, and a CPU does better to branch. */
#define CIEL_TWICE(f, x) (ciel_word_##f(x) << 1)
#define CIEL_TWICE_POWER(f, exponent) ((ciel_word)(exponent) << (64 - CIEL_EXPONENT_BITS(CIEL_FORMAT_##f)))
#define CIEL_IS_TINY(f, x, size) (CIEL_TWICE(f, x) - 1 < CIEL_TWICE_POWER(f, CIEL_TOP_EXPONENT(CIEL_FORMAT_##f) / 2 - size))
#define CIEL_IS_WILD(f, x) (CIEL_TWICE(f, x) >= CIEL_TWICE_POWER(f, CIEL_TOP_EXPONENT(CIEL_FORMAT_##f)))
#ifdef CIEL_ON_DEVICE
#define CIEL_OR_ELSE |
#else
#define CIEL_OR_ELSE ||
#endif

#define CIEL_CHECKED_ARITHMETIC(f, operation, symbol) \
    CIEL_INLINE ciel_##f ciel_checked_op2_##f##_##operation(int site, ciel_##f a, ciel_##f b) \
    { \
        ciel_##f result = a symbol b; \
        ciel_check_arithmetic_##f(CIEL_NUMBER_OF(site), CIEL_SORT_FOR(CIEL_##operation), a, b, result); \
        return result; \
    }
#define CIEL_CHECKED_COMPARISON(f, operation, symbol) \
    CIEL_INLINE int ciel_checked_test2_##f##_##operation(int site, ciel_##f a, ciel_##f b) \
    { \
        ciel_word first = ciel_word_##f(a); \
        ciel_check(CIEL_NUMBER_OF(site), CIEL_SHAPE_FOR(operation, 2, CIEL_FORMAT_##f, CIEL_NO_RESULT), first, \
                   ciel_word_##f(b), first, 0); \
        return a symbol b; \
    }
#define CIEL_CHECKED_UNARY(name, operation, from, to, value) \
    CIEL_INLINE ciel_##to name(int site, ciel_##from a) \
    { \
        ciel_##to result = value; \
        ciel_word first = ciel_word_##from(a); \
        ciel_check(CIEL_NUMBER_OF(site), CIEL_SHAPE_FOR(operation, 1, CIEL_FORMAT_##from, CIEL_FORMAT_##to), first, first, \
                   first, ciel_word_##to(result)); \
        return result; \
    }
#define CIEL_CHECKED_CONVERSION(from, to) CIEL_CHECKED_UNARY(ciel_checked_##from##_to_##to, convert, from, to, (ciel_##to)a)

/* ciel_called_T follows a call that the source still makes itself. ciel_leaving_T passes on a value that the source
 * then turns into an integer, which it does in a way of its own when the value is out of range. */
#define CIEL_CHECKED_FORMAT(f) \
    CIEL_CHECKED_ARITHMETIC(f, add, +) CIEL_CHECKED_ARITHMETIC(f, sub, -) \
    CIEL_CHECKED_ARITHMETIC(f, mul, *) CIEL_CHECKED_ARITHMETIC(f, div, /) \
    CIEL_CHECKED_COMPARISON(f, lt, <) CIEL_CHECKED_COMPARISON(f, le, <=) CIEL_CHECKED_COMPARISON(f, eq, ==) \
    CIEL_CHECKED_COMPARISON(f, gt, >) CIEL_CHECKED_COMPARISON(f, ge, >=) CIEL_CHECKED_COMPARISON(f, ne, !=) \
    CIEL_CHECKED_UNARY(ciel_checked_op1_##f##_neg, neg, f, f, -a) \
    CIEL_INLINE void ciel_called_##f(int number, unsigned shape, ciel_##f a, ciel_##f b, ciel_##f c, ciel_##f result) \
    { \
        ciel_check(number, shape, ciel_word_##f(a), ciel_word_##f(b), ciel_word_##f(c), ciel_word_##f(result)); \
    } \
    CIEL_INLINE ciel_##f ciel_leaving_##f(int number, ciel_##f a) \
    { \
        ciel_called_##f(number, CIEL_SHAPE(CIEL_IS_OTHER, 1, CIEL_FORMAT_##f, CIEL_NO_RESULT), a, a, a, 0); \
        return a; \
    } \
    CIEL_INLINE ciel_##f ciel_checked_test1_##f##_to_i(int site, ciel_##f a) { return ciel_leaving_##f(CIEL_NUMBER_OF(site), a); } \
    CIEL_INLINE ciel_##f ciel_checked_test1_##f##_to_u(int site, ciel_##f a) { return ciel_leaving_##f(CIEL_NUMBER_OF(site), a); } \
    CIEL_INLINE ciel_##f ciel_checked_test1_##f##_to_bool(int site, ciel_##f a) { return ciel_leaving_##f(CIEL_NUMBER_OF(site), a); }
CIEL_CHECKED_FORMAT(f)
CIEL_CHECKED_FORMAT(d)
/* The steps of a formula that is in doubt. Inline, they would make a kernel too long for its instruction cache. */
#ifdef CIEL_ON_DEVICE
#define CIEL_RECHECKED(function, operation) ciel_rechecked_##function##_##operation
#define CIEL_RECHECKED_STEP(f, operation) \
    static __attribute__((device, noinline)) ciel_##f ciel_apart_##f##_##operation(int site, ciel_##f a, ciel_##f b) \
    { \
        return ciel_checked_op2_##f##_##operation(site, a, b); \
    } \
    CIEL_INLINE ciel_##f ciel_rechecked_op2_##f##_##operation(int site, ciel_##f a, ciel_##f b) \
    { \
        return ciel_apart_##f##_##operation(site, a, b); \
    }
CIEL_RECHECKED_STEP(f, add) CIEL_RECHECKED_STEP(f, sub) CIEL_RECHECKED_STEP(f, mul)
CIEL_RECHECKED_STEP(d, add) CIEL_RECHECKED_STEP(d, sub) CIEL_RECHECKED_STEP(d, mul)
#else
#define CIEL_RECHECKED CIEL_CHECKED
#endif
CIEL_CHECKED_CONVERSION(f, d)
CIEL_CHECKED_CONVERSION(d, f)
#ifdef CIEL_LONG_DOUBLE
CIEL_CHECKED_FORMAT(l)
CIEL_LONG_CONVERSIONS(CIEL_CHECKED_CONVERSION)
#endif
#define ciel_checked_i_to_f(site, ...) ((ciel_f)(__VA_ARGS__))
#define ciel_checked_u_to_f ciel_checked_i_to_f
#define ciel_checked_i_to_d(site, ...) ((ciel_d)(__VA_ARGS__))
#define ciel_checked_u_to_d ciel_checked_i_to_d

#ifdef CIEL_GENERIC
/* A complex number is judged by one part: a NaN or an infinity, else a subnormal, else the larger. */
CIEL_INLINE ciel_word ciel_worse_part(ciel_word x, ciel_word y, int format)
{
    int first = ciel_is_exceptional(x, format), second = ciel_is_exceptional(y, format);
    return first != second ? (first ? x : y) : x << 1 >= y << 1 ? x : y;
}

#ifndef CIEL_GPU_COMPILER
#define CIEL_WORSE(f, z) ciel_worse_part(ciel_word_##f(__real__ z), ciel_word_##f(__imag__ z), CIEL_FORMAT_##f)
#define CIEL_CHECKED_COMPLEX(f, operation, symbol) \
    CIEL_INLINE ciel_c##f ciel_checked_op2_c##f##_##operation(int site, int real, ciel_c##f a, ciel_c##f b) \
    { \
        ciel_c##f result = real == CIEL_LEFT_REAL ? __real__ a symbol b : real ? a symbol __real__ b : a symbol b; \
        int sort = CIEL_##operation == CIEL_div ? CIEL_IS_QUOTIENT : CIEL_IS_OTHER; \
        ciel_check(CIEL_NUMBER_OF(site), CIEL_SHAPE(sort, 2, CIEL_FORMAT_##f, CIEL_FORMAT_##f), CIEL_WORSE(f, a), \
                   CIEL_WORSE(f, b), CIEL_WORSE(f, a), CIEL_WORSE(f, result)); \
        return result; \
    }
#define CIEL_CHECKED_COMPLEX_FORMAT(f) \
    CIEL_CHECKED_COMPLEX(f, add, +) CIEL_CHECKED_COMPLEX(f, sub, -) CIEL_CHECKED_COMPLEX(f, mul, *) CIEL_CHECKED_COMPLEX(f, div, /) \
    CIEL_INLINE void ciel_called_c##f(int number, unsigned shape, ciel_c##f a, ciel_c##f b, ciel_c##f c, ciel_c##f result) \
    { \
        ciel_check(number, shape & ~15u, CIEL_WORSE(f, a), CIEL_WORSE(f, b), CIEL_WORSE(f, c), CIEL_WORSE(f, result)); \
    }
CIEL_CHECKED_COMPLEX_FORMAT(f)
CIEL_CHECKED_COMPLEX_FORMAT(d)
#define CIEL_FORMAT_cf CIEL_FP32
#define CIEL_FORMAT_cd CIEL_FP64
#endif

#ifdef __cplusplus
#include "checked_generic.h"
#endif
#endif

#endif
