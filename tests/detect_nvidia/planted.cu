// Kernels of one operation each. For each `KERNEL A B C` among its arguments the program fills three arrays with those
// 64-bit patterns, runs the kernel and prints the output's bytes. cases.py says what each must show.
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

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 890
#define CONVERT(name, T, t, R, r, text) \
    KERNEL(name) { \
        R result; \
        asm(text : "=" r(result) : t(INPUT(T, 0)[threadIdx.x]), t(INPUT(T, 1)[threadIdx.x])); \
        ((R *)out)[threadIdx.x] = result; \
    }
CONVERT(to_e4m3, float, "f", short, "h", "cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;")
CONVERT(to_e5m2_relu, float, "f", short, "h", "cvt.rn.satfinite.relu.e5m2x2.f32 %0, %1, %2;")
CONVERT(half_to_e4m3, int, "r", short, "h", "cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;")
CONVERT(half_to_e5m2, int, "r", short, "h", "cvt.rn.satfinite.e5m2x2.f16x2 %0, %1;")
CONVERT(from_e4m3, short, "h", int, "r", "cvt.rn.f16x2.e4m3x2 %0, %1;")
CONVERT(from_e5m2, short, "h", int, "r", "cvt.rn.f16x2.e5m2x2 %0, %1; add.f16x2 %0, %0, %0;")
#endif

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 900
// The sums start as the first input. Behind them is room for what an atomic returns.
#define ATOMIC(name, T, ...) \
    KERNEL(name) { \
        __shared__ T near[32]; \
        T *sum = (T *)out + threadIdx.x, b = INPUT(T, 1)[threadIdx.x]; \
        *sum = near[threadIdx.x] = INPUT(T, 0)[threadIdx.x]; \
        __syncthreads(); \
        __VA_ARGS__; \
        __syncthreads(); \
        sum[64] = near[threadIdx.x]; \
    }
#define REDUCE(text, ...) asm volatile(text ::"l"(__cvta_generic_to_global(sum)), __VA_ARGS__ : "memory")
#define ADD(type, t, address) asm volatile("atom.add." type " %0, [%1], %0;" : "+" t(b) : "l"(address) : "memory")
#define EITHER (INPUT(int, 2)[threadIdx.x] >> threadIdx.x % 2 & 1 ? near + threadIdx.x : sum)
ATOMIC(reduce_float, float, REDUCE("red.global.add.f32 [%0], %1;", "f"(b)))
ATOMIC(reduce_double, double, REDUCE("red.global.add.f64 [%0], %1;", "d"(b)))
ATOMIC(reduce_half2, int, REDUCE("red.global.add.noftz.f16x2 [%0], %1;", "r"(b)))
ATOMIC(reduce_bfloat4, int2, REDUCE("red.global.add.noftz.v2.bf16x2 [%0], {%1, %2};", "r"(b.x), "r"(b.y)))
ATOMIC(reduce_guarded, float, REDUCE("{.reg .pred p; setp.eq.u32 p, %2, 0; @p red.global.add.f32 [%0], %1;}", "f"(b), "r"(threadIdx.x % 4)))
ATOMIC(reduce_system, float, REDUCE("red.sys.global.add.f32 [%0], %1;", "f"(b)))
ATOMIC(reduce_larger, int2, REDUCE("red.global.max.noftz.v2.f16x2 [%0], {%1, %2};", "r"(b.x), "r"(b.y)))
ATOMIC(reduce_together, float, sum -= threadIdx.x; REDUCE("red.global.add.f32 [%0], %1;", "f"(b)); sum += threadIdx.x)
ATOMIC(atomic_float, float, ADD("f32", "f", sum); sum[32] = b)
ATOMIC(atomic_float4, float4, asm volatile("atom.global.add.v4.f32 {%0, %1, %2, %3}, [%4], {%0, %1, %2, %3};" : "+f"(b.x), "+f"(b.y), "+f"(b.z), "+f"(b.w) : "l"(sum) : "memory"); sum[32] = b)
ATOMIC(atomic_shared, float, ADD("f32", "f", near + threadIdx.x); sum[32] = b)
ATOMIC(atomic_generic, double, ADD("f64", "d", EITHER); sum[32] = b)
ATOMIC(atomic_half, short2, REDUCE("red.global.add.noftz.f16 [%0 + 2], %1;", "h"(b.y)))

// ptxas makes it of conversions, two products of halves and additions.
KERNEL(product_e5m2) {
    float4 d = INPUT(float4, 2)[threadIdx.x];
    int4 a = INPUT(int4, 0)[threadIdx.x], b = INPUT(int4, 1)[threadIdx.x];
    asm("mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));  // product_e5m2
    ((float4 *)out)[threadIdx.x] = d;
}

// Hopper's asynchronous products. Each input is a usual value and an odd one. The odd ones meet once in each warp's
// sixteen rows, in row 11 and column 13. This returns the descriptor of the matrix.
template <class T> __device__ unsigned long long fill(T *tile, const T *values, unsigned odd_row) {
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < 128; at += blockDim.x) {
        unsigned usual = values[0] * (sizeof(T) == 1 ? 0x1010101 : 0x10001);
        ((uint4 *)tile)[at] = {usual, usual, usual, usual};
        if (at % 32 == odd_row / 8 * 16 + odd_row % 8) tile[16 / sizeof(T) * at] = values[1];
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    return __cvta_generic_to_shared(tile) >> 4 & 0x3fff | 8ull << 16 | 16ull << 32;
}
#define EIGHT "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define MULTIPLY(text, adds, last) \
    asm volatile("{ wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16" text ", %8, %9, " #adds ", 1, 1" last ";" \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }" \
                 : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w), "+r"(e.x), "+r"(e.y), "+r"(e.z), "+r"(e.w) \
                 : "l"(a), "l"(b) : "memory")
#define ASYNC(name, T, first, text, adds, last) \
    extern "C" __global__ __launch_bounds__(128, 4) void name(const char *in, char *out) { \
        __shared__ __align__(1024) T tiles[2][2048 / sizeof(T)]; \
        unsigned long long a = fill(tiles[0], INPUT(T, 0), 11), b = fill(tiles[1], INPUT(T, 1), 13); \
        uint4 d = {}, e = {}; \
        first; \
        MULTIPLY(text, adds, last); \
        if (threadIdx.x < 64) ((uint4 *)out)[threadIdx.x] = d, ((uint4 *)out)[64 + threadIdx.x] = e; \
    }
typedef unsigned short u16;
typedef unsigned char u8;
ASYNC(async_half, u16, asm volatile("setmaxnreg.dec.sync.aligned.u32 48;"), "k16.f32.f16.f16 " EIGHT, 0, ", 0, 0")
#define IN_HALF "k16.f16.f16.f16 {%0, %1, %2, %3}"
ASYNC(async_in_half, u16, , IN_HALF, 1, ", 0, 0")
ASYNC(async_twice, u16, MULTIPLY(IN_HALF, 0, ", 0, 0"), IN_HALF, 1, ", 0, 0")
ASYNC(async_onto, u16, d.y = threadIdx.x % 32 == 9 ? *INPUT(unsigned, 2) : 0, "k16.f32.bf16.bf16 " EIGHT, 1, ", 0, 0")
ASYNC(async_e5m2, u8, , "k32.f32.e5m2.e5m2 " EIGHT, 1, "")
// As cuBLAS adds up products in 8 bits: one is used while the next is in flight.
extern "C" __global__ __launch_bounds__(128, 4) void async_overlapped(const char *in, char *out) {
    __shared__ __align__(1024) u8 tiles[2][2048];
    unsigned long long a = fill(tiles[0], INPUT(u8, 0), 11), b = fill(tiles[1], INPUT(u8, 1), 13);
    float d[8], e[4];
    asm volatile("{ wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k32.f32.e5m2.e5m2 " EIGHT ", %12, %13, 0, 1, 1;"
                 "wgmma.commit_group.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k32.f32.e5m2.e5m2 {%8, %9, %10, %11}, %13, %13, 0, 1, 1;"
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"
                 "add.f32 %0, %0, %1; add.f32 %2, %2, %3; add.f32 %4, %4, %5; add.f32 %6, %6, %7;"
                 "wgmma.wait_group.sync.aligned 0; }"
                 : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3]), "=f"(d[4]), "=f"(d[5]), "=f"(d[6]), "=f"(d[7]),
                   "=f"(e[0]), "=f"(e[1]), "=f"(e[2]), "=f"(e[3]) : "l"(a), "l"(b) : "memory");  // overlapped
    ((float4 *)out)[threadIdx.x] = {d[0], d[2], d[4], d[6]};
    if (threadIdx.x == 0) *(float4 *)out = {e[0], e[1], e[2], e[3]};
}
ASYNC(async_e4m3, u8, , "k32.f16.e4m3.e4m3 {%0, %1, %2, %3}", 0, "")
#endif

#ifdef KERNELS
int main(int count, char **argv) {
    char *in;
    cudaMalloc(&in, 4 * BYTES);
    for (char **words = argv + 1; words + 3 < argv + count; words += 4) {
        unsigned long long data[4][BYTES / 8] = {};
        for (int k = 0; k < 3; k++)
            for (auto &word : data[k]) word = strtoull(words[1 + k], 0, 16);
        cudaMemcpy(in, data, sizeof data, cudaMemcpyHostToDevice);
#define X(name) \
    if (!strcmp(*words, #name)) name<<<1, strncmp(#name, "async", 5) ? 32 : 128>>>(in, in + 3 * BYTES);
#include KERNELS
        cudaError_t launched = cudaGetLastError(), ran = cudaMemcpy(data, in, sizeof data, cudaMemcpyDeviceToHost);
        printf("%s %s %s", *words, cudaGetErrorName(launched), cudaGetErrorName(ran));
        for (auto word : data[3]) printf(" %llx", word);
        printf("\n");
        if (launched || ran) return fprintf(stderr, "%s: %s\n", *words, cudaGetErrorName(ran ? ran : launched)), 1;
    }
}
#endif
