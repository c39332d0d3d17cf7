/* The runtime API with its C++ conveniences. */
#ifndef __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_H__
#include <stdlib.h>
#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C++" {
template <class T> cudaError_t cudaMalloc(T **pointer, size_t bytes) { return cudaMalloc((void **)pointer, bytes); }
template <class T> cudaError_t cudaMallocAsync(T **pointer, size_t bytes, cudaStream_t stream)
{
    return cudaMallocAsync((void **)pointer, bytes, stream);
}
template <class T> cudaError_t cudaMallocManaged(T **pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal)
{
    return cudaMallocManaged((void **)pointer, bytes, flags);
}
template <class T> cudaError_t cudaMallocHost(T **pointer, size_t bytes, unsigned flags = 0)
{
    return cudaHostAlloc((void **)pointer, bytes, flags);
}
template <class T> cudaError_t cudaHostAlloc(T **pointer, size_t bytes, unsigned flags)
{
    return cudaHostAlloc((void **)pointer, bytes, flags);
}
template <class T> cudaError_t cudaMallocPitch(T **pointer, size_t *pitch, size_t width, size_t height)
{
    return cudaMallocPitch((void **)pointer, pitch, width, height);
}
template <class T> cudaError_t cudaHostGetDevicePointer(T **device, void *host, unsigned flags)
{
    return cudaHostGetDevicePointer((void **)device, host, flags);
}
inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags)
{
    return cudaEventCreateWithFlags(event, flags);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph, cudaGraphNode_t *, char *, size_t)
{
    return cudaGraphInstantiate(ready, graph);
}

extern "C" void ciel_refuse_constant() __attribute__((noreturn));

namespace ciel_host {
template <class T> struct is_constant { static const bool value = false; };
template <class T> struct is_constant<const T> { static const bool value = true; };
template <class T> struct room { static const size_t bytes = sizeof(T); };
template <class T> struct room<T[]> { static const size_t bytes = ~size_t(0); };
template <class T> bool fits(size_t bytes, size_t offset)
{
    return offset <= room<T>::bytes && bytes <= room<T>::bytes - offset;
}
}

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(T &symbol, const void *from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, CIEL_STREAM)
{
    if (ciel_host::is_constant<T>::value) ciel_refuse_constant();
    if (!ciel_host::fits<T>(bytes, offset)) return ciel_fail(cudaErrorInvalidValue);
    return cudaMemcpyAsync((char *)&symbol + offset, from, bytes, kind, stream);
}
template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, CIEL_STREAM)
{
    if (!ciel_host::fits<T>(bytes, offset)) return ciel_fail(cudaErrorInvalidValue);
    return cudaMemcpyAsync(to, (const char *)&symbol + offset, bytes, kind, stream);
}
template <class T>
cudaError_t cudaMemcpyToSymbol(T &symbol, const void *from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice)
{
    cudaDeviceSynchronize();
    return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind);
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost)
{
    cudaDeviceSynchronize();
    return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind);
}
template <class T> cudaError_t cudaGetSymbolAddress(void **address, const T &symbol)
{
    return *address = (void *)&symbol, cudaSuccess;
}
template <class T> cudaError_t cudaGetSymbolSize(size_t *bytes, const T &) { return *bytes = sizeof(T), cudaSuccess; }

/* Hints about placement mean nothing where there is one memory. CUDA 13 changed how they name the place. */
template <class Place> cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, Place) { return cudaSuccess; }
inline cudaError_t cudaMemPrefetchAsync(const void *, size_t, int, cudaStream_t = 0) { return cudaSuccess; }
inline cudaError_t cudaMemPrefetchAsync(const void *, size_t, cudaMemLocation, unsigned, cudaStream_t = 0)
{
    return cudaSuccess;
}
template <class Kernel> cudaError_t cudaFuncSetCacheConfig(Kernel, cudaFuncCache) { return cudaSuccess; }
template <class Kernel> cudaError_t cudaFuncSetSharedMemConfig(Kernel, cudaSharedMemConfig) { return cudaSuccess; }
template <class Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel)
{
    const cudaFuncAttributes of_a_small_kernel = {0, 0, 0, 1024, 32, 90, 90, 48 << 10};
    return *attributes = of_a_small_kernel, cudaSuccess;
}
template <class Kernel> cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute attribute, int value)
{
    return attribute == cudaFuncAttributeMaxDynamicSharedMemorySize ? ciel_allow_shared(value) : cudaSuccess;
}
template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, Kernel, size_t = 0, int limit = 0)
{
    *block = limit > 0 && limit < 1024 ? limit : 1024;
    cudaDeviceGetAttribute(grid, cudaDevAttrMultiProcessorCount, 0);
    return *grid *= 2048 / *block, cudaSuccess;
}
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel, int block, size_t)
{
    if (block <= 0) return ciel_fail(cudaErrorInvalidValue);
    return *blocks = block < 64 ? 32 : 2048 / block, cudaSuccess;
}
}
#endif

#endif
