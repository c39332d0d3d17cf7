/* HIP's kernel language as names for CUDA's. */
#ifndef CIEL_HIP_RUNTIME_H
#define CIEL_HIP_RUNTIME_H
#pragma GCC system_header
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include "hip_runtime_api.h"

#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#endif

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
/* One macro, not two: a second would see the commas that HIP_KERNEL_NAME protects. */
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
    kernel<<<(grid), (block), (shared), (stream)>>>(__VA_ARGS__)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

/* HIP's warp functions act on the lanes that are active, and a ballot has 64 bits. The host runner has its own.
   They are renamed because a toolkit still declares these names, but has no code for them on current GPUs. */
#if defined(__CUDACC__) && !defined(CIEL_KERNELS)
#define CIEL_HIP_SHUFFLE(name, Operand) \
    template <class T> __device__ __forceinline__ T ciel_hip_##name(T value, Operand operand, int width = 32) \
    { \
        return __##name##_sync(__activemask(), value, operand, width); \
    }
CIEL_HIP_SHUFFLE(shfl, int)
CIEL_HIP_SHUFFLE(shfl_up, unsigned)
CIEL_HIP_SHUFFLE(shfl_down, unsigned)
CIEL_HIP_SHUFFLE(shfl_xor, int)
__device__ __forceinline__ unsigned long long ciel_hip_ballot(int vote) { return __ballot_sync(__activemask(), vote); }
__device__ __forceinline__ int ciel_hip_any(int vote) { return __any_sync(__activemask(), vote); }
__device__ __forceinline__ int ciel_hip_all(int vote) { return __all_sync(__activemask(), vote); }
#define __shfl ciel_hip_shfl
#define __shfl_up ciel_hip_shfl_up
#define __shfl_down ciel_hip_shfl_down
#define __shfl_xor ciel_hip_shfl_xor
#define __ballot ciel_hip_ballot
#define __any ciel_hip_any
#define __all ciel_hip_all
#endif

#define __lane_id() (((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warpSize)
#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd

#endif
