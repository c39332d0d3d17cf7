/* Programs include this beside curand_kernel.h. The host library itself is not provided. */
#pragma once
#include <cuda_runtime.h>

typedef enum curandStatus { CURAND_STATUS_SUCCESS } curandStatus_t;
