/* Programs count on what the CUDA back end brings with this header. */
#include_next <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/swap.h>
#include <thrust/system_error.h>
#include <cub/config.cuh>
