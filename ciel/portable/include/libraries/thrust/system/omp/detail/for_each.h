/* Most of Thrust's algorithms come down to this. It is a kernel, so the user's functors are checked for races. */
#pragma once
#include <thrust/detail/config.h>
#include <thrust/detail/function.h>
#include <thrust/system/omp/detail/execution_policy.h>
#include <ciel_host/threads.h>

CIEL_THRUST_BEGIN
#ifdef CIEL_KERNELS
template <class Iterator, class Function>
__global__ void for_each_kernel(Iterator first, size_t count, Function function)
{
    size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < count) function(*(first + index));
}
#endif

template <class Policy, class Iterator, class Size, class Function>
Iterator for_each_n(execution_policy<Policy> &, Iterator first, Size count, Function function)
{
    if (count <= 0) return first;
    thrust::detail::wrapped_function<Function, void> call{function};
#ifdef CIEL_KERNELS
    if (!ciel_is_in_kernel()) {
        for_each_kernel<<<(size_t(count) + 255) / 256, 256>>>(first, count, call);
        cudaDeviceSynchronize();
        return first + count;
    }
#endif
    for (Size index = 0; index < count; ++index) call(*(first + index));
    return first + count;
}

template <class Policy, class Iterator, class Function>
Iterator for_each(execution_policy<Policy> &policy, Iterator first, Iterator last, Function function)
{
    return omp::detail::for_each_n(policy, first, last - first, function);
}
CIEL_THRUST_END
