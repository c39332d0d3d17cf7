#if !defined(__CUDA_FP16_H__) && defined(__cplusplus)
#define __CUDA_FP16_H__

#define CIEL_ONE __half
#define CIEL_PAIR __half2
#define CIEL_OTHER __nv_bfloat16
#define CIEL_STEM half
#define CIEL_FRACTION 10
#include "ciel_host/narrow_type.h"

typedef __half half;
typedef __half2 half2;
typedef __half __nv_half, nv_half;
typedef __half2 __nv_half2, nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

#endif
