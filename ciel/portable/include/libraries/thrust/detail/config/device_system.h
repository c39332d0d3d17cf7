/* Thrust is the toolkit's own. Its OpenMP back end stands for the device, since its types are apart from the host's;
   the files in ../../system/omp/detail replace the few that would start OpenMP threads or fix an order of adding. */
#pragma once
#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_OMP
#endif
#include <cuda_runtime.h>
#include_next <thrust/detail/config/device_system.h>

#define CIEL_THRUST_BEGIN THRUST_NAMESPACE_BEGIN namespace system { namespace omp { namespace detail {
#define CIEL_THRUST_END } } } THRUST_NAMESPACE_END
