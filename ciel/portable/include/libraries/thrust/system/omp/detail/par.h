/* Adds `thrust::cuda::par`. Every stream is the same here. */
#pragma once
#include_next <thrust/system/omp/detail/par.h>

CIEL_THRUST_BEGIN
struct par_on_stream : execution_policy<par_on_stream> {
    par_on_stream on(cudaStream_t) const { return {}; }
    template <class Allocator> par_on_stream operator()(Allocator &&) const { return {}; }
};
CIEL_THRUST_END

THRUST_NAMESPACE_BEGIN
namespace cuda { static const system::omp::detail::par_on_stream par{}, par_nosync{}; }
THRUST_NAMESPACE_END
