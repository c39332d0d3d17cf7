#if !defined(__CUDA_BF16_H__) && defined(__cplusplus)
#define __CUDA_BF16_H__
#include "cuda_fp16.h"

#define CIEL_ONE __nv_bfloat16
#define CIEL_PAIR __nv_bfloat162
#define CIEL_OTHER __half
#define CIEL_STEM bfloat16
#define CIEL_FRACTION 7
#include "ciel_host/narrow_type.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#endif
