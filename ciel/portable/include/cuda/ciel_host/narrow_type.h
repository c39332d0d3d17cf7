/* A 16-bit type and its pair, with operators and intrinsics. cuda_fp16.h and cuda_bf16.h each include this, having set
     CIEL_ONE, CIEL_PAIR   the two types          CIEL_FRACTION   bits after the point
     CIEL_STEM             the word for the type in the names of conversions
     CIEL_OTHER            the other 16-bit type */
#include <math.h>
#include "../vector_types.h"
#include "narrow.h"

#ifndef CIEL_JOIN
#define CIEL_PASTE(a, b, c) a##b##c
#define CIEL_JOIN(a, b, c) CIEL_PASTE(a, b, c)
#define CIEL_NAME(before, after) CIEL_JOIN(before, CIEL_STEM, after)
#define CIEL_RAW CIEL_JOIN(CIEL_ONE, _raw, )
#define CIEL_PAIR_RAW CIEL_JOIN(CIEL_PAIR, _raw, )
#define CIEL_BITS CIEL_NAME(__ushort_as_, )
#define CIEL_FLOAT CIEL_NAME(__, 2float)
#define CIEL_INFINITY (0x7fff >> CIEL_FRACTION << CIEL_FRACTION)
#define CIEL_INTEGER_TYPES(X) \
    X(short) X(unsigned short) X(int) X(unsigned) X(long) X(unsigned long) X(long long) X(unsigned long long)

struct __half;
struct __nv_bfloat16;

namespace ciel_host {
template <class A, class B> struct only_if_same {};
template <class T> struct only_if_same<T, T> { typedef T type; };
template <class T> T saturated(float x)
{
    const int digits = 8 * sizeof(T) - (T(-1) < 0);
    const T most = T(~0ull >> (64 - digits)), least = T(-1) < 0 ? T(~most) : T(0);
    unsigned bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    if (bits << 1 > 0xff000000) return sizeof(T) == 8 ? T(1ull << 63) : T(0);
    return x >= (float)most ? most : x <= (float)least ? least : (T)x;
}
inline double reciprocal(double x) { return 1 / x; }
inline double reciprocal_root(double x) { return 1 / ::sqrt(x); }
}
#endif

struct __align__(2) CIEL_RAW { unsigned short x; };
struct __align__(4) CIEL_PAIR_RAW { unsigned short x, y; };

struct __align__(2) CIEL_ONE {
    unsigned short __x;

    CIEL_ONE() = default;
    constexpr CIEL_ONE(const CIEL_RAW &raw) : __x(raw.x) {}
    CIEL_ONE(float x) : __x(ciel_narrow_float(x, CIEL_FRACTION, CIEL_NEAREST)) {}
    CIEL_ONE(double x) : __x(ciel_narrow_double(x, CIEL_FRACTION)) {}
    /* A template, since the other type may be defined later or not at all. */
    template <class T, class = typename ciel_host::only_if_same<T, CIEL_OTHER>::type>
    explicit CIEL_ONE(T other) : CIEL_ONE(other.operator float()) {}
    operator CIEL_RAW() const { return CIEL_RAW{__x}; }
    operator float() const { return ciel_widen(__x, CIEL_FRACTION); }
    constexpr operator bool() const { return __x & 0x7fff; }
    /* As many conversions as the toolkit has, so that the same mixed expressions are ambiguous. */
#define CIEL_FROM(T) CIEL_ONE(T x) : __x(ciel_narrow_integer(x, x < 0, CIEL_FRACTION, CIEL_NEAREST)) {}
#define CIEL_TO(T) operator T() const { return ciel_host::saturated<T>(ciel_widen(__x, CIEL_FRACTION)); }
    CIEL_INTEGER_TYPES(CIEL_FROM)
    CIEL_INTEGER_TYPES(CIEL_TO) CIEL_TO(char) CIEL_TO(signed char) CIEL_TO(unsigned char)
};

struct __align__(4) CIEL_PAIR {
    CIEL_ONE x, y;

    CIEL_PAIR() = default;
    constexpr CIEL_PAIR(const CIEL_ONE &low, const CIEL_ONE &high) : x(low), y(high) {}
    constexpr CIEL_PAIR(const CIEL_PAIR_RAW &raw) : x(CIEL_RAW{raw.x}), y(CIEL_RAW{raw.y}) {}
    operator CIEL_PAIR_RAW() const { return CIEL_PAIR_RAW{x.__x, y.__x}; }
};

/* Conversions. */
inline CIEL_ONE CIEL_BITS(unsigned short bits) { return CIEL_RAW{bits}; }
inline CIEL_ONE CIEL_NAME(__short_as_, )(short bits) { return CIEL_BITS(bits); }
inline unsigned short CIEL_NAME(__, _as_ushort)(CIEL_ONE a) { return a.__x; }
inline short CIEL_NAME(__, _as_short)(CIEL_ONE a) { return a.__x; }
inline float CIEL_FLOAT(CIEL_ONE a) { return a; }
inline CIEL_ONE CIEL_NAME(__float2, )(float x) { return x; }
inline CIEL_ONE CIEL_NAME(__double2, )(double x) { return x; }

#define CIEL_INTEGER_CONVERSIONS(word, T, suffix, mode, to_whole) \
    inline CIEL_ONE CIEL_NAME(__##word##2, suffix)(T x) \
    { \
        return CIEL_BITS(ciel_narrow_integer(x, x < 0, CIEL_FRACTION, mode)); \
    } \
    inline T CIEL_NAME(__, 2##word##suffix)(CIEL_ONE a) { return ciel_host::saturated<T>(to_whole(CIEL_FLOAT(a))); }
#define CIEL_CONVERSIONS(suffix, mode, to_whole) \
    inline CIEL_ONE CIEL_NAME(__float2, suffix)(float x) \
    { \
        return CIEL_BITS(ciel_narrow_float(x, CIEL_FRACTION, mode)); \
    } \
    CIEL_INTEGER_CONVERSIONS(short, short, suffix, mode, to_whole) \
    CIEL_INTEGER_CONVERSIONS(ushort, unsigned short, suffix, mode, to_whole) \
    CIEL_INTEGER_CONVERSIONS(int, int, suffix, mode, to_whole) \
    CIEL_INTEGER_CONVERSIONS(uint, unsigned, suffix, mode, to_whole) \
    CIEL_INTEGER_CONVERSIONS(ll, long long, suffix, mode, to_whole) \
    CIEL_INTEGER_CONVERSIONS(ull, unsigned long long, suffix, mode, to_whole)
CIEL_CONVERSIONS(_rn, CIEL_NEAREST, rintf)
CIEL_CONVERSIONS(_rz, CIEL_TO_ZERO, truncf)
CIEL_CONVERSIONS(_ru, CIEL_UP, ceilf)
CIEL_CONVERSIONS(_rd, CIEL_DOWN, floorf)

inline signed char CIEL_NAME(__, 2char_rz)(CIEL_ONE a) { return a; }
inline unsigned char CIEL_NAME(__, 2uchar_rz)(CIEL_ONE a) { return a; }

inline CIEL_PAIR CIEL_NAME(make_, 2)(CIEL_ONE low, CIEL_ONE high) { return {low, high}; }
inline CIEL_PAIR CIEL_NAME(__halves2, 2)(CIEL_ONE low, CIEL_ONE high) { return {low, high}; }
inline CIEL_PAIR CIEL_JOIN(CIEL_NAME(__, 2), CIEL_STEM, 2)(CIEL_ONE a) { return {a, a}; }
inline CIEL_PAIR CIEL_NAME(__floats2, 2_rn)(float low, float high) { return {CIEL_ONE(low), CIEL_ONE(high)}; }
inline CIEL_PAIR CIEL_NAME(__float2, 2_rn)(float x) { return {CIEL_ONE(x), CIEL_ONE(x)}; }
inline CIEL_PAIR CIEL_NAME(__float22, 2_rn)(float2 v) { return {CIEL_ONE(v.x), CIEL_ONE(v.y)}; }
inline float2 CIEL_NAME(__, 22float2)(CIEL_PAIR a) { return make_float2(a.x, a.y); }
inline float __low2float(CIEL_PAIR a) { return a.x; }
inline float __high2float(CIEL_PAIR a) { return a.y; }
inline CIEL_ONE CIEL_NAME(__low2, )(CIEL_PAIR a) { return a.x; }
inline CIEL_ONE CIEL_NAME(__high2, )(CIEL_PAIR a) { return a.y; }
inline CIEL_PAIR CIEL_NAME(__low2, 2)(CIEL_PAIR a) { return {a.x, a.x}; }
inline CIEL_PAIR CIEL_NAME(__high2, 2)(CIEL_PAIR a) { return {a.y, a.y}; }
inline CIEL_PAIR CIEL_NAME(__lows2, 2)(CIEL_PAIR a, CIEL_PAIR b) { return {a.x, b.x}; }
inline CIEL_PAIR CIEL_NAME(__highs2, 2)(CIEL_PAIR a, CIEL_PAIR b) { return {a.y, b.y}; }
inline CIEL_PAIR __lowhigh2highlow(CIEL_PAIR a) { return {a.y, a.x}; }

/* Classification and comparison work on the bits, which -ffast-math leaves alone. */
inline bool __hisnan(CIEL_ONE a) { return (a.__x & 0x7fff) > CIEL_INFINITY; }
inline int __hisinf(CIEL_ONE a) { return (a.__x & 0x7fff) != CIEL_INFINITY ? 0 : a.__x >> 15 ? -1 : 1; }
inline CIEL_PAIR __hisnan2(CIEL_PAIR a) { return {CIEL_ONE(+__hisnan(a.x)), CIEL_ONE(+__hisnan(a.y))}; }
namespace ciel_host {
inline int rank(CIEL_ONE a) { return a.__x >> 15 ? 0x8000 - a.__x : a.__x; }
}

#define CIEL_PREDICATE(name, value) \
    inline bool __h##name(CIEL_ONE a, CIEL_ONE b) { return value; } \
    inline bool __hb##name##2(CIEL_PAIR a, CIEL_PAIR b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    inline unsigned __h##name##2_mask(CIEL_PAIR a, CIEL_PAIR b) \
    { \
        return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; \
    } \
    inline CIEL_PAIR __h##name##2(CIEL_PAIR a, CIEL_PAIR b) \
    { \
        return {CIEL_ONE(+__h##name(a.x, b.x)), CIEL_ONE(+__h##name(a.y, b.y))}; \
    }
#define CIEL_COMPARISON(name, op, used) \
    CIEL_PREDICATE(name, !__hisnan(a) && !__hisnan(b) && ciel_host::rank(a) op ciel_host::rank(b)) \
    CIEL_PREDICATE(name##u, __hisnan(a) || __hisnan(b) || __h##name(a, b)) \
    inline bool operator op(const CIEL_ONE &a, const CIEL_ONE &b) { return __h##used(a, b); } \
    inline bool operator op(const CIEL_PAIR &a, const CIEL_PAIR &b) { return __hb##used##2(a, b); }
CIEL_COMPARISON(eq, ==, eq)
CIEL_COMPARISON(ne, !=, neu)
CIEL_COMPARISON(lt, <, lt)
CIEL_COMPARISON(le, <=, le)
CIEL_COMPARISON(gt, >, gt)
CIEL_COMPARISON(ge, >=, ge)

/* Arithmetic. */
#define CIEL_UNARY(one, pair, value) \
    inline CIEL_ONE one(CIEL_ONE a) { return value; } \
    inline CIEL_PAIR pair(CIEL_PAIR a) { return {one(a.x), one(a.y)}; }
#define CIEL_BINARY(one, pair, value) \
    inline CIEL_ONE one(CIEL_ONE a, CIEL_ONE b) { return value; } \
    inline CIEL_PAIR pair(CIEL_PAIR a, CIEL_PAIR b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define CIEL_TERNARY(one, pair, value) \
    inline CIEL_ONE one(CIEL_ONE a, CIEL_ONE b, CIEL_ONE c) { return value; } \
    inline CIEL_PAIR pair(CIEL_PAIR a, CIEL_PAIR b, CIEL_PAIR c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }

namespace ciel_host {
inline CIEL_ONE unit(CIEL_ONE a) { return a > CIEL_ONE(1) ? CIEL_ONE(1) : a > CIEL_ONE(0) ? a : CIEL_ONE(0); }
}
CIEL_UNARY(__hneg, __hneg2, CIEL_BITS(__hisnan(a) ? 0x7fff : a.__x ^ 0x8000))
CIEL_UNARY(__habs, __habs2, CIEL_BITS(__hisnan(a) ? 0x7fff : a.__x & 0x7fff))
CIEL_BINARY(__hmax, __hmax2,
            __hisnan(a) && __hisnan(b) ? CIEL_BITS(0x7fff) : __hisnan(b) || a > b || (a == b && b.__x >> 15) ? a : b)
CIEL_BINARY(__hmax_nan, __hmax2_nan,
            __hisnan(a) || __hisnan(b) ? CIEL_BITS(0x7fff)
            : a == b && !ciel_narrow_orders_zeros(CIEL_FRACTION) ? a : __hmax(a, b))
CIEL_BINARY(__hmin, __hmin2, __hneg(__hmax(__hneg(a), __hneg(b))))
CIEL_BINARY(__hmin_nan, __hmin2_nan, __hneg(__hmax_nan(__hneg(a), __hneg(b))))
CIEL_TERNARY(__hfma, __hfma2, CIEL_BITS(ciel_narrow_fma(a.__x, b.__x, c.__x, CIEL_FRACTION)))
CIEL_TERNARY(__hfma_sat, __hfma2_sat, ciel_host::unit(__hfma(a, b, c)))
CIEL_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), CIEL_ONE(0)))

#define CIEL_OPERATOR(T, op, function) \
    inline T operator op(const T &a, const T &b) { return function(a, b); } \
    inline T &operator op##=(T &a, const T &b) { return a = function(a, b); }
#define CIEL_ARITHMETIC(op, one, pair) \
    CIEL_BINARY(one, pair, CIEL_BITS(ciel_narrow_arithmetic(#op[0], a.__x, b.__x, CIEL_FRACTION))) \
    CIEL_BINARY(one##_rn, pair##_rn, one(a, b)) \
    CIEL_BINARY(one##_sat, pair##_sat, ciel_host::unit(one(a, b))) \
    CIEL_OPERATOR(CIEL_ONE, op, one) CIEL_OPERATOR(CIEL_PAIR, op, pair)
CIEL_ARITHMETIC(+, __hadd, __hadd2)
CIEL_ARITHMETIC(-, __hsub, __hsub2)
CIEL_ARITHMETIC(*, __hmul, __hmul2)
CIEL_ARITHMETIC(/, __hdiv, __h2div)

#define CIEL_SIGNS_AND_STEPS(T, negate, ...) \
    inline T operator+(const T &a) { return a; } \
    inline T operator-(const T &a) { return negate(a); } \
    inline T &operator++(T &a) { return a += T(__VA_ARGS__); } \
    inline T &operator--(T &a) { return a -= T(__VA_ARGS__); } \
    inline T operator++(T &a, int) { T old = a; ++a; return old; } \
    inline T operator--(T &a, int) { T old = a; --a; return old; }
CIEL_SIGNS_AND_STEPS(CIEL_ONE, __hneg, 1)
CIEL_SIGNS_AND_STEPS(CIEL_PAIR, __hneg2, CIEL_ONE(1), CIEL_ONE(1))

#define CIEL_MATH(name, function) \
    CIEL_UNARY(h##name, h2##name, CIEL_BITS(ciel_narrow_apply(function, a.__x, CIEL_FRACTION)))
CIEL_MATH(rcp, ciel_host::reciprocal) CIEL_MATH(rsqrt, ciel_host::reciprocal_root) CIEL_MATH(sqrt, ::sqrt)
CIEL_MATH(sin, ::sin) CIEL_MATH(cos, ::cos) CIEL_MATH(tanh, ::tanh) CIEL_MATH(tanh_approx, ::tanh)
CIEL_MATH(exp, ::exp) CIEL_MATH(exp2, ::exp2) CIEL_MATH(exp10, ::exp10)
CIEL_MATH(log, ::log) CIEL_MATH(log2, ::log2) CIEL_MATH(log10, ::log10)
CIEL_MATH(ceil, ::ceil) CIEL_MATH(floor, ::floor) CIEL_MATH(rint, ::rint) CIEL_MATH(trunc, ::trunc)

#undef CIEL_ONE
#undef CIEL_PAIR
#undef CIEL_OTHER
#undef CIEL_STEM
#undef CIEL_FRACTION
