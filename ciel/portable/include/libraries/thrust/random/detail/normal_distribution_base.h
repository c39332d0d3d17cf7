/* Thrust draws normal numbers by one method under nvcc and by another under a host compiler. Kernel files get
   nvcc's. */
#pragma once
#ifndef CIEL_KERNELS
#include_next <thrust/random/detail/normal_distribution_base.h>
#else
#define normal_distribution_base ciel_base_for_the_host
#include_next <thrust/random/detail/normal_distribution_base.h>
#undef normal_distribution_base

THRUST_NAMESPACE_BEGIN
namespace random { namespace detail {
template <class Real> struct normal_distribution_base { typedef normal_distribution_nvcc<Real> type; };
} }
THRUST_NAMESPACE_END
#endif
