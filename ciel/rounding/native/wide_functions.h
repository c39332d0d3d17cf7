/* The math functions that have wide versions, by their shape. retyping.py reads their names from here. */
#define CIEL_WIDE_INEXACT_1(X) \
    X(exp) X(exp2) X(exp10) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
    X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(cbrt) X(erf) X(erfc) X(lgamma) X(tgamma)
#define CIEL_WIDE_INEXACT_2(X) X(pow) X(atan2) X(hypot)
/* These are exact, or round as the mode says. */
#define CIEL_WIDE_EXACT_1(X) X(sqrt) X(fabs) X(floor) X(ceil) X(trunc) X(round) X(logb)
#define CIEL_WIDE_EXACT_2(X) X(fmod) X(remainder) X(fmin) X(fmax) X(fdim) X(copysign)
/* The program means these to round to nearest. */
#define CIEL_WIDE_NEAREST(X) X(rint) X(nearbyint)
#define CIEL_WIDE_TO_INTEGER(X) X(lrint) X(llrint) X(lround) X(llround)
#define CIEL_WIDE_OTHERS(X) X(fma) X(ldexp) X(scalbn) X(frexp) X(modf) X(sincos)
#define CIEL_WIDE_COMPLEX(X) \
    X(cexp) X(clog) X(csqrt) X(csin) X(ccos) X(ctan) X(csinh) X(ccosh) X(ctanh) X(casin) X(cacos) X(catan) X(conj)
#define CIEL_WIDE_COMPLEX_PARTS(X) X(cabs) X(carg) X(creal) X(cimag)
#define CIEL_WIDE_COMPLEX_2(X) X(cpow)
