// Kernels of one operation each. `./planted KERNEL A B C` fills three arrays with those 64-bit patterns, runs the
// kernel and prints the output's bytes. cases.py says what each must show.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace nvcuda::wmma;
typedef __nv_bfloat16 bfloat;
typedef __nv_bfloat162 bfloat2;
enum { BYTES = 2048 };

#define KERNEL(name) extern "C" __global__ void name(const char *in, char *out)
#define INPUT(T, index) ((const T *)(in + index * BYTES))
#define ONE(name, T, R, expression) \
    KERNEL(name) { \
        T a = INPUT(T, 0)[threadIdx.x], b = INPUT(T, 1)[threadIdx.x], c = INPUT(T, 2)[threadIdx.x]; \
        ((R *)out)[threadIdx.x] = expression; \
    }

template <class T, class Factor, class Sum, int N, int K> __device__ void product(const char *in, char *out) {
    fragment<matrix_a, N, N, K, Factor, row_major> a;
    fragment<matrix_b, N, N, K, Factor, col_major> b;
    fragment<accumulator, N, N, K, Sum> c;
    load_matrix_sync(a, INPUT(T, 0), 16), load_matrix_sync(b, INPUT(T, 1), 16);
    load_matrix_sync(c, INPUT(Sum, 2), 16, mem_row_major);
    mma_sync(c, a, b, c);  // product
    store_matrix_sync((Sum *)out, c, 16, mem_row_major);
}

__device__ float flushed_product(float a, float b) {
    asm("mul.ftz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));  // flushed_product
    return a;
}

__device__ float reciprocal(float a) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));  // reciprocal
    return a;
}

// Both values are computed, as compilers often do for ?:.
__device__ float choose(float first, float second, bool takes_first) {
    asm("slct.f32.s32 %0, %0, %1, %2;" : "+f"(first) : "f"(second), "r"(takes_first - 1));
    return first;
}

__device__ __noinline__ float callee(float a, float b) { return a * b; }  // callee

ONE(add_float, float, float, a + b)
ONE(fma_float, float, float, fmaf(a, b, c))
ONE(mul_double, double, double, a * b)
ONE(fma_double, double, double, fma(a, b, c))
ONE(add_half, half, half, a + b)
ONE(fma_half2, half2, half2, __hfma2(a, b, c))
ONE(mul_bfloat, bfloat, bfloat, a * b)
ONE(fma_bfloat2, bfloat2, bfloat2, __hfma2(a, b, c))
ONE(max_float, float, float, fmaxf(a, b))
ONE(less_double, double, int, a < b)
ONE(to_float, double, float, (float)a)
ONE(to_half, float, half, __float2half(a))
ONE(to_int, float, int, (int)a)
ONE(flush, float, float, flushed_product(a, b))
ONE(estimate, float, float, reciprocal(a))
ONE(div_float, float, float, a / b)
ONE(div_negated, float, float, -a / fabsf(b))
ONE(div_by_constant, float, float, a / 0.3f)
ONE(div_double, double, double, a / b)
ONE(invert_float, float, float, 1 / a)
ONE(invert_double, double, double, 1 / a)
ONE(sqrt_float, float, float, sqrtf(a))
ONE(sqrt_double, double, double, sqrt(a))
ONE(rsqrt_double, double, double, rsqrt(a))
ONE(log_float, float, float, logf(a))
ONE(log_double, double, double, log(a))
ONE(exp_double, double, double, exp(a))
ONE(log_chosen, float, float, choose(log10f(a), 1, c > 0) * 5)
ONE(guarded, float, float, threadIdx.x % 4 ? c : a * b)
ONE(call, float, float, callee(a, b))
ONE(chosen, float, float, choose(a * b * 3, 1, c > 0) * 5)
ONE(chosen_double, double, double, copysign(c > 0 ? fma(a, b, 1.0) : 2, c) * 5)
ONE(chosen_bits, float, int, __float_as_int(choose(a * b, 1, c > 0)) >> 3)
ONE(chosen_larger, float, float, fmaxf(choose(a * b, 1, c > 0), c))
ONE(copy_int, int, int, a + b)
KERNEL(product_half) { product<half, half, float, 16, 16>(in, out); }
KERNEL(product_in_half) { product<half, half, half, 16, 16>(in, out); }
KERNEL(product_bfloat) { product<bfloat, bfloat, float, 16, 16>(in, out); }
KERNEL(product_double) { product<double, double, double, 8, 4>(in, out); }

// Many values and predicates are alive at once, and loads are in flight between the operations.
KERNEL(busy) {
    __shared__ float tile[32 * 6];
    float sums[12];
    for (int k = 0; k < 6; k++) tile[32 * k + threadIdx.x] = INPUT(float, 1)[32 * k + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 12; k++) sums[k] = k % 2 ? 0 : 3 * INPUT(float, 2)[32 * k + threadIdx.x];
#pragma unroll 1
    for (int step = 0; step < blockDim.x / 16; step++) {
        float a = INPUT(float, 0)[32 * step + threadIdx.x];
        for (int k = 0; k < 12; k++)
            if (k >= 7 || threadIdx.x >> k % 5 & 1 ^ k > 4)
                sums[k] = fmaf(a, tile[(threadIdx.x + 16 * k + step) % 192], sums[k]);
        sums[0] += reciprocal(sums[10]) + reciprocal(sums[11]) + (float)((double)sums[9] * 1.1);
    }
    for (int k = 0; k < 12; k++) ((float *)out)[32 * k + threadIdx.x] = sums[k];
}

// Hopper's asynchronous product, in a kernel that gives registers away.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 900
extern "C" __global__ __launch_bounds__(128, 4) void product_async(const char *in, char *out) {
    __shared__ __align__(1024) unsigned tiles[2][512];
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    for (int k = 0; k < 4; k++)
        tiles[0][128 * k + threadIdx.x] = *INPUT(unsigned, 0), tiles[1][128 * k + threadIdx.x] = *INPUT(unsigned, 1);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    unsigned long long strides = 8ull << 16 | 16ull << 32;
    unsigned long long a = __cvta_generic_to_shared(tiles[0]) >> 4 & 0x3fff | strides;
    unsigned long long b = __cvta_generic_to_shared(tiles[1]) >> 4 & 0x3fff | strides;
    float4 d;
    asm volatile("{ wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
                 "{%0, %1, %2, %3}, %4, %5, 0, 1, 1, 0, 0;"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"
                 : "=f"(d.x), "=f"(d.y), "=f"(d.z), "=f"(d.w) : "l"(a), "l"(b) : "memory");  // product_async
    ((float4 *)out)[threadIdx.x] = d;
}
#endif

#ifdef KERNELS
int main(int, char **argv) {
    static unsigned long long data[4][BYTES / 8];
    for (int k = 0; k < 3; k++)
        for (auto &word : data[k]) word = strtoull(argv[2 + k], 0, 16);
    char *in;
    cudaMalloc(&in, sizeof data);
    cudaMemcpy(in, data, sizeof data, cudaMemcpyHostToDevice);
#define X(name) \
    if (!strcmp(argv[1], #name)) name<<<1, strcmp(#name, "product_async") ? 32 : 128>>>(in, in + 3 * BYTES);
#include KERNELS
    cudaError_t launched = cudaGetLastError(), ran = cudaMemcpy(data, in, sizeof data, cudaMemcpyDeviceToHost);
    for (auto word : data[3]) printf("%llx ", word);
    printf("\n%s %s\n", cudaGetErrorName(launched), cudaGetErrorName(ran));
    return launched || ran;
}
#endif
