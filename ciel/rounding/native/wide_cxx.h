/* The C++ library for the wide types. A program's `sqrt` is renamed `ciel_any_sqrt`, so that no call can fall back on
   the library's narrower overloads; `std::sqrt` is given a wide one for the library's own templates. */
#include <iosfwd>
#include <limits>
#include <type_traits>

typedef ciel_wide ciel_double;

namespace ciel_widening {
template <class T> struct is_number {
    static const bool value = !std::is_class<T>::value && !std::is_union<T>::value;
};
template <class T, class Result = T>
using if_wide = typename std::enable_if<std::is_same<T, ciel_wide>::value, Result>::type;
template <class A, class B, class Result>
using if_numbers = typename std::enable_if<is_number<A>::value && is_number<B>::value, Result>::type;
template <class A, class B>
using if_classes = typename std::enable_if<!is_number<A>::value || !is_number<B>::value>::type;

template <class T> T argument(T x) { return x; }
inline ciel_wide argument(float x) { return x; }
inline ciel_wide argument(double x) { return x; }
inline ciel_wide argument(long double x) { return x; }

/* A tolerance made from the narrow type's epsilon is part of the algorithm, and stays. */
template <class Wide, class Narrow> struct limits : std::numeric_limits<Narrow> {
#define CIEL_WIDE_LIMIT(name) static constexpr Wide name() { return std::numeric_limits<Narrow>::name(); }
    CIEL_WIDE_LIMIT(min) CIEL_WIDE_LIMIT(max) CIEL_WIDE_LIMIT(lowest) CIEL_WIDE_LIMIT(epsilon)
    CIEL_WIDE_LIMIT(infinity) CIEL_WIDE_LIMIT(quiet_NaN) CIEL_WIDE_LIMIT(signaling_NaN) CIEL_WIDE_LIMIT(denorm_min)
};
}

template <class T> struct ciel_any_numeric_limits : std::numeric_limits<T> {};
template <class T> struct ciel_any_numeric_limits<const T> : ciel_any_numeric_limits<T> {};
template <> struct ciel_any_numeric_limits<double> : ciel_widening::limits<double, float> {};
template <> struct ciel_any_numeric_limits<ciel_wide> : ciel_widening::limits<ciel_wide, double> {};

#define CIEL_WIDE_IN_STD(name) namespace std { using ::ciel_any_##name; using ::ciel_wide_##name##_f; }
#ifdef CIEL_WIDE_QUAD
#define CIEL_WIDE_FOR_LIBRARY(...) namespace std { template <class T> ciel_widening::if_wide<T> __VA_ARGS__ }
#else
#define CIEL_WIDE_FOR_LIBRARY(...)
#endif

#define CIEL_WIDE_OVERLOAD_1(name) \
    inline auto ciel_any_##name(double x) -> decltype(ciel_wide_##name##_f(x)) { return ciel_wide_##name##_f(x); } \
    inline auto ciel_any_##name(ciel_wide x) -> decltype(ciel_wide_##name##_d(x)) { return ciel_wide_##name##_d(x); } \
    template <class T> auto ciel_any_##name(T x) -> ciel_widening::if_numbers<T, T, decltype(ciel_wide_##name##_d(0))> \
    { \
        return ciel_wide_##name##_d(x); \
    } \
    template <class T, class = ciel_widening::if_classes<T, T>> auto ciel_any_##name(const T &x) -> decltype(name(x)) \
    { \
        return name(x); \
    } \
    CIEL_WIDE_IN_STD(name) CIEL_WIDE_FOR_LIBRARY(name(T x) { return ciel_wide_##name##_d(x); })
#define CIEL_WIDE_OVERLOAD_2(name) \
    inline double ciel_any_##name(double x, double y) { return ciel_wide_##name##_f(x, y); } \
    inline ciel_wide ciel_any_##name(ciel_wide x, ciel_wide y) { return ciel_wide_##name##_d(x, y); } \
    template <class A, class B> ciel_widening::if_numbers<A, B, ciel_wide> ciel_any_##name(A x, B y) \
    { \
        return ciel_wide_##name##_d(x, y); \
    } \
    template <class A, class B, class = ciel_widening::if_classes<A, B>> \
    auto ciel_any_##name(const A &x, const B &y) -> decltype(name(x, y)) { return name(x, y); } \
    CIEL_WIDE_IN_STD(name) CIEL_WIDE_FOR_LIBRARY(name(T x, T y) { return ciel_wide_##name##_d(x, y); })
CIEL_WIDE_INEXACT_1(CIEL_WIDE_OVERLOAD_1) CIEL_WIDE_EXACT_1(CIEL_WIDE_OVERLOAD_1)
CIEL_WIDE_NEAREST(CIEL_WIDE_OVERLOAD_1) CIEL_WIDE_TO_INTEGER(CIEL_WIDE_OVERLOAD_1)
CIEL_WIDE_INEXACT_2(CIEL_WIDE_OVERLOAD_2) CIEL_WIDE_EXACT_2(CIEL_WIDE_OVERLOAD_2)

template <class A, class B, class C> auto ciel_any_fma(A a, B b, C c) -> decltype(a * b + c)
{
    return ciel_wide_fma_d(a, b, c);
}
template <class T> auto ciel_any_ldexp(T x, int n) -> decltype(ciel_any_fabs(x)) { return ciel_wide_ldexp_d(x, n); }
template <class T> auto ciel_any_scalbn(T x, int n) -> decltype(ciel_any_fabs(x)) { return ciel_wide_ldexp_d(x, n); }
template <class T> auto ciel_any_frexp(T x, int *n) -> decltype(ciel_any_fabs(x)) { return ciel_wide_frexp_d(x, n); }
inline ciel_wide ciel_any_modf(ciel_wide x, ciel_wide *whole) { return ciel_wide_modf_d(x, whole); }
inline double ciel_any_modf(ciel_wide x, double *whole) { return ciel_wide_modf_f(x, whole); }
inline void ciel_any_sincos(ciel_wide x, ciel_wide *sine, ciel_wide *cosine) { ciel_wide_sincos_d(x, sine, cosine); }
inline void ciel_any_sincos(ciel_wide x, double *sine, double *cosine) { ciel_wide_sincos_f(x, sine, cosine); }
CIEL_WIDE_OTHERS(CIEL_WIDE_IN_STD)

#ifdef CIEL_WIDE_QUAD
#define CIEL_WIDE_TEST(name) \
    namespace std { \
    template <class T> ciel_widening::if_wide<T, bool> name(T x) { return __builtin_##name((long double)x); } \
    }
CIEL_WIDE_TEST(isnan) CIEL_WIDE_TEST(isinf) CIEL_WIDE_TEST(isfinite) CIEL_WIDE_TEST(isnormal) CIEL_WIDE_TEST(signbit)

namespace std {
template <class C, class Traits, class T>
ciel_widening::if_wide<T, basic_ostream<C, Traits> &> operator<<(basic_ostream<C, Traits> &stream, T x)
{
    return stream << (long double)x;
}
template <class C, class Traits, class T>
ciel_widening::if_wide<T, basic_istream<C, Traits> &> operator>>(basic_istream<C, Traits> &stream, T &x)
{
    long double value;
    if (stream >> value) x = ciel_wide_input(value, 0);
    return stream;
}
template <class T, class Text = string> ciel_widening::if_wide<T, Text> to_string(T x)
{
    char text[512];
    ciel_wide_snprintf(text, sizeof text, "%f", x);
    return text;
}
}
#endif

#define CIEL_WIDE_PRINT(name) \
    template <class... T> int ciel_each_##name(T... x) { return ciel_wide_##name(ciel_widening::argument(x)...); } \
    namespace std { using ::ciel_each_##name; using ::ciel_wide_v##name; }
CIEL_WIDE_PRINT(printf) CIEL_WIDE_PRINT(fprintf) CIEL_WIDE_PRINT(sprintf) CIEL_WIDE_PRINT(snprintf)

namespace std {
using ::ciel_any_numeric_limits;
using ::ciel_wide_atof;
using ::ciel_wide_fscanf;
using ::ciel_wide_scanf;
using ::ciel_wide_sscanf;
using ::ciel_wide_strtod;
using ::ciel_wide_strtof;
template <class T, class Text = string> ciel_wide ciel_any_stod(const T &text, size_t *end = 0)
{
    return ciel_wide_input(stold(Text(text), end), 0);
}
template <class T, class Text = string> double ciel_any_stof(const T &text, size_t *end = 0)
{
    return ciel_wide_input(stold(Text(text), end), 1);
}
}

#ifdef CIEL_WIDE_KERNELS
#define CIEL_WIDE_MIN_MAX(A, B) \
    inline ciel_wide min(A a, B b) { return ciel_wide_fmin_d(a, b); } \
    inline ciel_wide max(A a, B b) { return ciel_wide_fmax_d(a, b); }
CIEL_WIDE_MIN_MAX(ciel_wide, ciel_wide) CIEL_WIDE_MIN_MAX(ciel_wide, double) CIEL_WIDE_MIN_MAX(double, ciel_wide)
template <class T> auto ciel_any_rsqrt(T x) -> decltype(ciel_any_sqrt(x)) { return 1 / ciel_any_sqrt(x); }
inline double ciel_any_fdividef(double x, double y) { return x / y; }
#endif
