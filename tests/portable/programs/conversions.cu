// Conversions among the narrow types for every input, and the intrinsics on parts of a word.
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include "digest.h"

__global__ void narrow(unsigned short *out)
{
    const unsigned bits = blockIdx.x * 256 + threadIdx.x;
    const __half half = __ushort_as_half(bits);
    const __nv_bfloat16 brain = __ushort_as_bfloat16(bits);
    unsigned short *own = out + 8 * bits;
    if (__hisnan(half) || __hisnan(brain)) return;
    own[0] = __bfloat16_as_ushort(__nv_bfloat16(half));
    own[1] = __half_as_ushort(__half(brain));
    own[2] = __nv_fp8_e4m3(half).__x << 8 | __nv_fp8_e5m2(brain).__x;
    own[3] = __nv_cvt_float2_to_fp8x2(make_float2(half, brain), __NV_NOSAT, __NV_E4M3);
    own[4] = __nv_cvt_float2_to_fp8x2(make_float2(half, brain), __NV_NOSAT, __NV_E5M2);
    own[5] = __nv_cvt_fp8_to_halfraw(bits, __NV_E4M3).x;
    own[6] = __nv_cvt_fp8_to_halfraw(bits, __NV_E5M2).x;
    own[7] = __nv_fp8x4_e4m3(make_float4(1, 2, half, brain)).__x >> 16;
}

__global__ void packed(unsigned a, unsigned b)
{
    printf("%08x %08x %08x %08x\n", __vmaxs4(a, b), __vaddus4(a, b), __vsubss2(a, b), __vavgs4(a, b));
    printf("%08x %08x %u %d\n", __vcmpltu4(a, b), __vabsss4(a), __vsadu4(a, b), __dp4a((int)a, (int)b, 1));
    bool high, low;
    unsigned most = __vibmax_u16x2(a, b, &high, &low);
    printf("%08x %d%d %08x %d\n", most, high, low, __viaddmin_s16x2_relu(a, b, b), __vimin3_s32(a, b, 0));
}

__host__ __device__ void zeros(const char *place)
{
    const __nv_bfloat16 zero = __ushort_as_bfloat16(0), minus = __ushort_as_bfloat16(0x8000);
    const __half half = __hmin_nan(__ushort_as_half(0), __ushort_as_half(0x8000));
    printf("%s %g %g %g %g\n", place, (float)__hmin_nan(zero, minus), (float)__hmax_nan(minus, zero),
           (float)__hmin(zero, minus), (float)half);
}

__global__ void zeros_in_kernel() { zeros("kernel"); }

int main()
{
    zeros("host");
    zeros_in_kernel<<<1, 1>>>();
    cudaDeviceSynchronize();
    unsigned short *out = pinned<unsigned short>(8 << 16);
    narrow<<<256, 256>>>(out);
    digest("narrow", out, 8 << 16);
    packed<<<1, 1>>>(0x807f01fe, 0x7f0202ff);
    cudaDeviceSynchronize();
    printf("%g %x %x\n", (float)__ushort_as_half(0xfe00), __nv_fp8_e5m2(-NAN).__x, __nv_fp8_e5m2(-(double)NAN).__x);
}
