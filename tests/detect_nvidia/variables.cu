#include <assert.h>
#include <stdio.h>

__device__ float scales[4] = {1, 2, 3, 4};
__constant__ float offset, unused[3];

extern "C" __global__ void scale(float *p) { p[threadIdx.x] = p[threadIdx.x] * scales[2] + offset; }  // scale
extern "C" __global__ void add(float *p) { atomicExch(p, p[1] OPERATOR p[2]); }
extern "C" __global__ void count(int *p) { p[0]++; }
extern "C" __global__ void complain(float *p) { assert(p[0] + p[1] > 0), printf("%f\n", p[0]); }
template <class T> __global__ void twice(T *p) { atomicExch(p, p[0] + p[0]); }
template __global__ void twice(float *);

__device__ __noinline__ float by_name(float x) { return x * scales[1]; }
__device__ __noinline__ float by_pointer(float x) { return x * 5; }
__device__ float (*pointer)(float) = by_pointer;
extern "C" __global__ void calls(float *p) { p[0] = by_name(p[1]) + pointer(p[2]) + by_pointer(p[3]); }
extern "C" __global__ void points(float *p, const float **q) { p[0] += p[1], *q = unused + threadIdx.x; }
