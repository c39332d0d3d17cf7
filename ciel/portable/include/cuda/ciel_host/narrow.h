/* Correctly rounded 16-bit floating point. `fraction` is 10 for half and 7 for bfloat16. Shared with runtime/. */
#ifndef CIEL_HOST_NARROW_H
#define CIEL_HOST_NARROW_H
#include "qualifiers.h"

enum ciel_rounding { CIEL_NEAREST, CIEL_TO_ZERO, CIEL_UP, CIEL_DOWN };

CIEL_BEGIN_C
float ciel_widen(unsigned short bits, int fraction);
unsigned short ciel_narrow_float(float x, int fraction, enum ciel_rounding mode);
unsigned short ciel_narrow_double(double x, int fraction);
unsigned short ciel_narrow_integer(unsigned long long x, int is_signed, int fraction, enum ciel_rounding mode);
unsigned short ciel_narrow_arithmetic(char op, unsigned short left, unsigned short right, int fraction);
unsigned short ciel_narrow_fma(unsigned short a, unsigned short b, unsigned short c, int fraction);
unsigned short ciel_narrow_apply(double (*function)(double), unsigned short x, int fraction);
/* Whether __hmin_nan and __hmax_nan take -0 for less than 0. NVIDIA's host forms for bfloat16 do not. */
int ciel_narrow_orders_zeros(int fraction);
/* To e4m3 or e5m2, whose `fraction` is 3 or 2. Only a double's NaN keeps its sign. */
unsigned char ciel_narrow_to_byte(double x, int fraction, int saturates, int is_from_double);
CIEL_END_C

#endif
