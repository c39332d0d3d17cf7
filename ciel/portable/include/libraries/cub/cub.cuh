/* All of CUB, with the other headers that programs have come to expect from it. */
#pragma once
#include <array>
#include <cfloat>
#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <cuda/atomic>
#include <cuda_fp8.h>
#include "config.cuh"

#if __has_include(<thrust/version.h>) && __cplusplus >= 201703L && !defined(__CUDA__)
#include <thrust/functional.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#endif
