/* What `double` becomes, and the runtime's functions. `float` becomes `double`, so that the two stay distinct types. */
#include "wide_functions.h"

#if defined(CIEL_WIDE_EXTENDED) || __LDBL_MANT_DIG__ == 113
#define CIEL_WIDE_TYPE long double
#define CIEL_WIDE_SUFFIX "l"
#else
#define CIEL_WIDE_QUAD 1
#define CIEL_WIDE_SUFFIX "f128"
#if defined(__cplusplus) || defined(__clang__)
#define CIEL_WIDE_TYPE __float128
#else
#define CIEL_WIDE_TYPE _Float128
#endif
#endif
typedef CIEL_WIDE_TYPE ciel_wide;

#ifdef __cplusplus
extern "C" {
#endif

#define CIEL_WIDE_DECLARE_1(name) ciel_wide ciel_wide_##name##_d(ciel_wide); double ciel_wide_##name##_f(double);
#define CIEL_WIDE_DECLARE_2(name) \
    ciel_wide ciel_wide_##name##_d(ciel_wide, ciel_wide); double ciel_wide_##name##_f(double, double);
#define CIEL_WIDE_DECLARE_INTEGER(name) long ciel_wide_##name##_d(ciel_wide), ciel_wide_##name##_f(double);
#define CIEL_WIDE_DECLARE_OTHERS(T, s) \
    T ciel_wide_fma_##s(T, T, T), ciel_wide_ldexp_##s(T, int), ciel_wide_scalbn_##s(T, int); \
    T ciel_wide_frexp_##s(T, int *), ciel_wide_modf_##s(T, T *); \
    void ciel_wide_sincos_##s(T, T *, T *);

CIEL_WIDE_INEXACT_1(CIEL_WIDE_DECLARE_1) CIEL_WIDE_EXACT_1(CIEL_WIDE_DECLARE_1) CIEL_WIDE_NEAREST(CIEL_WIDE_DECLARE_1)
CIEL_WIDE_INEXACT_2(CIEL_WIDE_DECLARE_2) CIEL_WIDE_EXACT_2(CIEL_WIDE_DECLARE_2)
CIEL_WIDE_TO_INTEGER(CIEL_WIDE_DECLARE_INTEGER)
CIEL_WIDE_DECLARE_OTHERS(ciel_wide, d) CIEL_WIDE_DECLARE_OTHERS(double, f)

/* Every floating-point argument of these is a ciel_wide. */
int ciel_wide_printf(const char *, ...), ciel_wide_fprintf(void *, const char *, ...);
int ciel_wide_sprintf(char *, const char *, ...), ciel_wide_snprintf(char *, __SIZE_TYPE__, const char *, ...);
int ciel_wide_vprintf(const char *, __builtin_va_list), ciel_wide_vfprintf(void *, const char *, __builtin_va_list);
int ciel_wide_vsprintf(char *, const char *, __builtin_va_list);
int ciel_wide_vsnprintf(char *, __SIZE_TYPE__, const char *, __builtin_va_list);

int ciel_wide_scanf(const char *, ...), ciel_wide_fscanf(void *, const char *, ...);
int ciel_wide_sscanf(const char *, const char *, ...);
ciel_wide ciel_wide_strtod(const char *, char **), ciel_wide_atof(const char *);
double ciel_wide_strtof(const char *, char **);
/* A number that has been read: as it was written, or else as a variable of the program would store it. */
ciel_wide ciel_wide_input(long double value, int is_float);

#ifdef __cplusplus
}
#endif
