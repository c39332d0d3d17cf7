/* Sites that take several steps: complex operations, which are computed in the wider format, and sincos. */
#ifndef CIEL_COMPOSITE_H
#define CIEL_COMPOSITE_H

enum { CIEL_LEFT_REAL = 1, CIEL_RIGHT_REAL };

#define CIEL_NUMBER(site) ((site) / CIEL_OPERATIONS)
#define CIEL_IS(site, operation) ((site) % CIEL_OPERATIONS == CIEL_##operation)
#define CIEL_1(f, operation, a) CIEL_CALL(op1_##f, operation)(CIEL_##operation, a)
#define CIEL_2(f, operation, a, b) CIEL_CALL(op2_##f, operation)(CIEL_##operation, a, b)
#define CIEL_HOLDS(f, operation, a, b) CIEL_CALL(test2_##f, operation)(CIEL_##operation, a, b)
#define CIEL_DOT(w, join, a, b, c, d) CIEL_2(w, join, CIEL_2(w, mul, a, b), CIEL_2(w, mul, c, d))
#define CIEL_UP(f, w, x) ciel_##f##_to_##w(CIEL_convert, x)
/* The last step carries the site's number. */
#define CIEL_DOWN(f, w, site, x) ciel_##w##_to_##f(CIEL_SITE(CIEL_NUMBER(site), convert), x)

/* A compiler rounds a product inside a complex operation to the narrow format, or fuses it. So under random rounding
 * the first wide product of each pair is moved by as much as the narrow one is. */
#ifdef CIEL_ROUNDS_RANDOMLY
#define CIEL_PRODUCT(f, w) \
    static CIEL_FUNCTION ciel_##w ciel_product_##f(int site, ciel_##f a, ciel_##f b) \
    { \
        ciel_##w product = CIEL_2(w, mul, CIEL_UP(f, w, a), CIEL_UP(f, w, b)); \
        ciel_##f moved = CIEL_CALL(op2_##f, mul)(CIEL_SITE(CIEL_NUMBER(site), mul), a, b), plain = CIEL_2(f, mul, a, b); \
        if (CIEL_HOLDS(f, eq, moved, plain)) \
            return product; \
        return CIEL_2(w, add, product, CIEL_UP(f, w, CIEL_2(f, sub, moved, plain))); \
    }
/* A sum of parts is the same in the narrow format, where it can be seen to cancel. */
#define CIEL_JOINED(f, w, operation, p, q, a, b) \
    CIEL_UP(f, w, CIEL_CALL(op2_##f, operation)(CIEL_SITE(CIEL_NUMBER(site), operation), z[p], z[q]))
#define CIEL_CROSS(f, w, join, p, q, a, b, c, d) \
    CIEL_2(w, join, ciel_product_##f(site, z[p], z[q]), CIEL_2(w, mul, c, d))
#else
#define CIEL_PRODUCT(f, w)
#define CIEL_JOINED(f, w, operation, p, q, a, b) CIEL_2(w, operation, a, b)
#define CIEL_CROSS(f, w, join, p, q, a, b, c, d) CIEL_DOT(w, join, a, b, c, d)
#endif

/* In each, z holds the two operands' parts, and then the result's. */
#define CIEL_COMPLEX_ARITHMETIC(f, w) \
    static CIEL_FUNCTION void ciel_arithmetic_##f(int site, int real, ciel_##f *z) \
    { \
        ciel_##w a = CIEL_UP(f, w, z[0]), b = CIEL_UP(f, w, z[1]), c = CIEL_UP(f, w, z[2]), d = CIEL_UP(f, w, z[3]); \
        ciel_##w x, y; \
        if (CIEL_IS(site, add)) { \
            x = CIEL_JOINED(f, w, add, 0, 2, a, c); \
            y = real == CIEL_LEFT_REAL ? d : real ? b : CIEL_JOINED(f, w, add, 1, 3, b, d); \
        } else if (CIEL_IS(site, sub)) { \
            x = CIEL_JOINED(f, w, sub, 0, 2, a, c); \
            y = real == CIEL_LEFT_REAL ? CIEL_1(w, neg, d) : real ? b : CIEL_JOINED(f, w, sub, 1, 3, b, d); \
        } else if (CIEL_IS(site, mul) && real) { \
            x = CIEL_2(w, mul, a, c); \
            y = real == CIEL_LEFT_REAL ? CIEL_2(w, mul, a, d) : CIEL_2(w, mul, b, c); \
        } else if (CIEL_IS(site, mul)) { \
            x = CIEL_CROSS(f, w, sub, 0, 2, a, c, b, d), y = CIEL_CROSS(f, w, add, 0, 3, a, d, b, c); \
        } else if (real == CIEL_RIGHT_REAL || (CIEL_HOLDS(f, eq, z[2], 0) && CIEL_HOLDS(f, eq, z[3], 0))) { \
            x = CIEL_2(w, div, a, c), y = CIEL_2(w, div, b, c); \
        } else { \
            ciel_##w norm = CIEL_DOT(w, add, c, c, d, d); \
            x = CIEL_2(w, div, CIEL_CROSS(f, w, add, 0, 2, a, c, b, d), norm); \
            y = CIEL_2(w, div, CIEL_CROSS(f, w, sub, 1, 2, b, c, a, d), norm); \
        } \
        z[0] = CIEL_DOWN(f, w, site, x), z[1] = CIEL_DOWN(f, w, site, y); \
    }

#define CIEL_COMPLEX_ROOT(f, w) \
    static CIEL_FUNCTION void ciel_root_##f(int site, ciel_##f *z) \
    { \
        ciel_##w a = CIEL_1(w, fabs, CIEL_UP(f, w, z[0])), b = CIEL_1(w, fabs, CIEL_UP(f, w, z[1])); \
        ciel_##w two = CIEL_UP(f, w, 2), sum = CIEL_2(w, add, a, CIEL_2(w, hypot, a, b)); \
        ciel_##w root = CIEL_1(w, sqrt, CIEL_2(w, div, sum, two)); \
        int on_axis = CIEL_HOLDS(f, eq, z[1], 0) || CIEL_CALL(test1_##f, isinf)(CIEL_isinf, z[1]); \
        ciel_##w rest = on_axis ? b : CIEL_2(w, div, b, CIEL_2(w, mul, two, root)); \
        ciel_##f larger = CIEL_DOWN(f, w, site, root), smaller = CIEL_DOWN(f, w, site, rest); \
        int negative = CIEL_HOLDS(f, lt, z[0], 0); \
        z[0] = negative ? smaller : larger, z[1] = CIEL_2(f, copysign, negative ? larger : smaller, z[1]); \
    }

/* exp, log, and pow as the exponential of a product with a logarithm. */
#define CIEL_COMPLEX_POWER(f, w) \
    static CIEL_FUNCTION void ciel_power_##f(int site, ciel_##f *z) \
    { \
        ciel_##w x = CIEL_UP(f, w, z[0]), y = CIEL_UP(f, w, z[1]); \
        int on_axis = CIEL_HOLDS(f, eq, z[1], 0); \
        if (CIEL_IS(site, pow) && on_axis && CIEL_HOLDS(f, eq, z[0], 0)) { \
            x = CIEL_2(w, pow, CIEL_1(w, fabs, x), CIEL_UP(f, w, z[2])); \
        } else { \
            if (!CIEL_IS(site, exp)) { \
                ciel_##w a = CIEL_1(w, log, CIEL_2(w, hypot, x, y)), b = CIEL_2(w, atan2, y, x); \
                x = a, y = b; \
                if (CIEL_IS(site, pow)) { \
                    ciel_##w c = CIEL_UP(f, w, z[2]), d = CIEL_UP(f, w, z[3]); \
                    x = CIEL_DOT(w, sub, a, c, b, d), y = CIEL_DOT(w, add, a, d, b, c), on_axis = 0; \
                } \
            } \
            if (!CIEL_IS(site, log)) { \
                ciel_##w size = CIEL_1(w, exp, x); \
                x = CIEL_2(w, mul, size, CIEL_1(w, cos, y)); \
                y = on_axis ? y : CIEL_2(w, mul, size, CIEL_1(w, sin, y)); \
            } \
        } \
        z[0] = CIEL_DOWN(f, w, site, x), z[1] = CIEL_DOWN(f, w, site, y); \
    }

#define CIEL_COMPOSITE(f, w) \
    CIEL_PRODUCT(f, w) \
    CIEL_COMPLEX_ARITHMETIC(f, w) \
    CIEL_COMPLEX_ROOT(f, w) \
    CIEL_COMPLEX_POWER(f, w) \
    static CIEL_FUNCTION ciel_##f ciel_measure_##f(int site, ciel_##f x, ciel_##f y) \
    { \
        if (CIEL_IS(site, fabs)) \
            return CIEL_CALL(op2_##f, hypot)(CIEL_SITE(CIEL_NUMBER(site), hypot), x, y); \
        if (CIEL_IS(site, carg)) \
            return CIEL_CALL(op2_##f, atan2)(CIEL_SITE(CIEL_NUMBER(site), atan2), y, x); \
        { \
            ciel_##w a = CIEL_UP(f, w, x), b = CIEL_UP(f, w, y); \
            return CIEL_DOWN(f, w, site, CIEL_DOT(w, add, a, a, b, b)); \
        } \
    } \
    static CIEL_FUNCTION void ciel_sincos_##f(int number, ciel_##f x, ciel_##f *sine, ciel_##f *cosine) \
    { \
        *sine = CIEL_CALL(op1_##f, sin)(CIEL_SITE(number, sin), x); \
        *cosine = CIEL_CALL(op1_##f, cos)(CIEL_SITE(number, cos), x); \
    }
CIEL_COMPOSITE(f, d)
CIEL_COMPOSITE(d, q)

/* C's own complex types. */
#ifndef CIEL_GPU_COMPILER
#define CIEL_ON_PARTS(T, a, b, statement) \
    { \
        T z[4]; \
        z[0] = __real__ a, z[1] = __imag__ a, z[2] = __real__ b, z[3] = __imag__ b; \
        statement; \
        __real__ a = z[0], __imag__ a = z[1]; \
        return a; \
    }
#define CIEL_COMPLEX(f, T) \
    __extension__ typedef T _Complex ciel_c##f; \
    static CIEL_FUNCTION ciel_c##f ciel_op2_c##f(int site, int real, ciel_c##f a, ciel_c##f b) \
    CIEL_ON_PARTS(T, a, b, ciel_arithmetic_##f(site, real, z)) \
    static CIEL_FUNCTION ciel_c##f ciel_power_c##f(int site, ciel_c##f a, ciel_c##f b) \
    CIEL_ON_PARTS(T, a, b, ciel_power_##f(site, z)) \
    static CIEL_FUNCTION ciel_c##f ciel_op1_c##f(int site, ciel_c##f a) \
    CIEL_ON_PARTS(T, a, a, if (CIEL_IS(site, sqrt)) ciel_root_##f(site, z); else ciel_power_##f(site, z)) \
    static CIEL_FUNCTION T ciel_measure_c##f(int site, ciel_c##f a) \
    { return ciel_measure_##f(site, __real__ a, __imag__ a); }
CIEL_COMPLEX(f, float)
CIEL_COMPLEX(d, double)
#endif

#endif
