/* Included ahead of a source that retyping.py has rewritten. In C it includes no system header, since the source may
   yet choose its feature macros. */
#pragma GCC system_header
#include "wide_types.h"

#ifdef __cplusplus
#include "wide_cxx.h"
#else

/* A macro, so that `double complex` stays a type. */
#define ciel_double CIEL_WIDE_TYPE

#define CIEL_WIDE_COMPLEX_OF(name, T, s, suffix, ...) T ciel_wide_##name##_##s(__VA_ARGS__) __asm__(#name suffix);
#define CIEL_WIDE_COMPLEX_PAIR(name, Kind, ...) \
    CIEL_WIDE_COMPLEX_OF(name, ciel_double Kind, d, CIEL_WIDE_SUFFIX, __VA_ARGS__(ciel_double _Complex)) \
    CIEL_WIDE_COMPLEX_OF(name, double Kind, f, "", __VA_ARGS__(double _Complex))
#define CIEL_WIDE_ONE(T) T
#define CIEL_WIDE_TWO(T) T, T
#define CIEL_WIDE_DECLARE_COMPLEX(name) CIEL_WIDE_COMPLEX_PAIR(name, _Complex, CIEL_WIDE_ONE)
#define CIEL_WIDE_DECLARE_PART(name) CIEL_WIDE_COMPLEX_PAIR(name, , CIEL_WIDE_ONE)
#define CIEL_WIDE_DECLARE_COMPLEX_2(name) CIEL_WIDE_COMPLEX_PAIR(name, _Complex, CIEL_WIDE_TWO)
CIEL_WIDE_COMPLEX(CIEL_WIDE_DECLARE_COMPLEX) CIEL_WIDE_COMPLEX_PARTS(CIEL_WIDE_DECLARE_PART)
CIEL_WIDE_COMPLEX_2(CIEL_WIDE_DECLARE_COMPLEX_2)

/* Makes each floating-point argument of printf a ciel_wide. 8 is the class of the real types. */
#define CIEL_WIDE_IF_REAL(x, yes, no) __builtin_choose_expr(__builtin_classify_type(x) == 8, yes, no)
#define CIEL_WIDE_ARGUMENT(x) CIEL_WIDE_IF_REAL(x, (ciel_wide)CIEL_WIDE_IF_REAL(x, (x), 0), (x))
#define CIEL_WIDE_PARENTHESES ()
#define CIEL_WIDE_AGAIN() CIEL_WIDE_STEP
#define CIEL_WIDE_STEP(x, ...) CIEL_WIDE_ARGUMENT(x) __VA_OPT__(, CIEL_WIDE_AGAIN CIEL_WIDE_PARENTHESES(__VA_ARGS__))
#define CIEL_WIDE_SCAN_1(...) __VA_ARGS__
#define CIEL_WIDE_SCAN_4(...) CIEL_WIDE_SCAN_1(CIEL_WIDE_SCAN_1(CIEL_WIDE_SCAN_1(CIEL_WIDE_SCAN_1(__VA_ARGS__))))
#define CIEL_WIDE_SCAN_16(...) CIEL_WIDE_SCAN_4(CIEL_WIDE_SCAN_4(CIEL_WIDE_SCAN_4(CIEL_WIDE_SCAN_4(__VA_ARGS__))))
#define CIEL_WIDE_EACH(...) CIEL_WIDE_SCAN_16(CIEL_WIDE_SCAN_16(CIEL_WIDE_STEP(__VA_ARGS__)))
#define ciel_each_printf(...) ciel_wide_printf(CIEL_WIDE_EACH(__VA_ARGS__))
#define ciel_each_fprintf(...) ciel_wide_fprintf(CIEL_WIDE_EACH(__VA_ARGS__))
#define ciel_each_sprintf(...) ciel_wide_sprintf(CIEL_WIDE_EACH(__VA_ARGS__))
#define ciel_each_snprintf(...) ciel_wide_snprintf(CIEL_WIDE_EACH(__VA_ARGS__))

#endif

/* A constant of math.h, to all the digits that it is written with. */
#define CIEL_WIDE_PASTE(digits, suffix) digits##suffix
#ifdef CIEL_WIDE_QUAD
#define CIEL_WIDE_LITERAL(digits) CIEL_WIDE_PASTE(digits, Q)
#else
#define CIEL_WIDE_LITERAL(digits) CIEL_WIDE_PASTE(digits, L)
#endif
