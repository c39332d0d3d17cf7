/* The 8-bit floating-point types, which are only stored and converted. */
#if !defined(__CUDA_FP8_H__) && defined(__cplusplus)
#define __CUDA_FP8_H__
#include "cuda_bf16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

#define CIEL_TO_FP8(one, pair, One, Pair, Wide) \
    inline __nv_fp8_storage_t __nv_cvt_##one##_to_fp8(One x, __nv_saturation_t limit, __nv_fp8_interpretation_t kind) \
    { \
        return ciel_narrow_to_byte(Wide(x), kind == __NV_E4M3 ? 3 : 2, limit == __NV_SATFINITE, sizeof x == 8); \
    } \
    inline __nv_fp8x2_storage_t __nv_cvt_##pair##_to_fp8x2(Pair x, __nv_saturation_t limit, \
                                                           __nv_fp8_interpretation_t kind) \
    { \
        return __nv_cvt_##one##_to_fp8(One{x.x}, limit, kind) | __nv_cvt_##one##_to_fp8(One{x.y}, limit, kind) << 8; \
    }
CIEL_TO_FP8(double, double2, double, double2, double)
CIEL_TO_FP8(float, float2, float, float2, double)
CIEL_TO_FP8(halfraw, halfraw2, __half_raw, __half2_raw, __half2float)
CIEL_TO_FP8(bfloat16raw, bfloat16raw2, __nv_bfloat16_raw, __nv_bfloat162_raw, __bfloat162float)

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t kind)
{
    if ((x & 0x7f) > (kind == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
    if (kind == __NV_E5M2) return __ushort_as_half(x << 8);
    return __ushort_as_half((x & 0x80) << 8 | (x & 0x7f) << 7) * __half(256);
}
inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t x, __nv_fp8_interpretation_t kind)
{
    return {__nv_cvt_fp8_to_halfraw(x, kind).x, __nv_cvt_fp8_to_halfraw(x >> 8, kind).x};
}

#define CIEL_FP8_FROM(T, name) explicit name(T x) : name(float(x)) {}
#define CIEL_FP8_TO(T) explicit operator T() const { return (T)operator __half(); }
#define CIEL_FP8(one, two, four, kind) \
    struct one { \
        __nv_fp8_storage_t __x; \
        one() = default; \
        explicit one(double x) : __x(__nv_cvt_double_to_fp8(x, __NV_SATFINITE, kind)) {} \
        explicit one(float x) : __x(__nv_cvt_float_to_fp8(x, __NV_SATFINITE, kind)) {} \
        template <class T, class = decltype(T() % 1)> CIEL_FP8_FROM(T, one) \
        CIEL_FP8_FROM(__half, one) CIEL_FP8_FROM(__nv_bfloat16, one) \
        explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, kind); } \
        explicit operator double() const { return float(*this); } \
        CIEL_INTEGER_TYPES(CIEL_FP8_TO) CIEL_FP8_TO(char) CIEL_FP8_TO(signed char) CIEL_FP8_TO(unsigned char) \
        CIEL_FP8_TO(bool) CIEL_FP8_TO(float) CIEL_FP8_TO(__nv_bfloat16) \
    }; \
    struct two { \
        __nv_fp8x2_storage_t __x; \
        two() = default; \
        template <class Pair, class = decltype(Pair::y)> \
        explicit two(Pair x) : __x(one(x.x).__x | one(x.y).__x << 8) {} \
        explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, kind); } \
        explicit operator float2() const { return __half22float2(__half2(*this)); } \
    }; \
    struct four { \
        __nv_fp8x4_storage_t __x; \
        four() = default; \
        template <class Pair> \
        explicit four(Pair low, Pair high) : __x(two(low).__x | unsigned(two(high).__x) << 16) {} \
        template <class Four, class = decltype(Four::w)> \
        explicit four(Four x) : __x(two(x).__x | one(x.z).__x << 16 | unsigned(one(x.w).__x) << 24) {} \
        explicit operator float4() const \
        { \
            __half2 low = __nv_cvt_fp8x2_to_halfraw2(__x, kind), high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, kind); \
            return make_float4(low.x, low.y, high.x, high.y); \
        } \
    };
CIEL_FP8(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
CIEL_FP8(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)

#endif
