/* Included ahead of every CUDA or HIP source: what nvcc provides without being asked. Every trial build pays for it. */
#ifndef CIEL_KERNELS
#define CIEL_KERNELS 1
#pragma GCC system_header
#include "platform.h"
#include "qualifiers.h"

#ifdef __CUDA__
#define __CUDACC__ 1
#endif

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <cstdio>
#include <math.h>
#include <utility>
#include <new>

/* Programs hide their kernels behind this macro. It comes after glibc, which would withdraw _Float128 on seeing it. */
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0

#include "../cuda_runtime.h"
#include "threads.h"
#include "progress.h"
#include "device_math.h"
#include "integers.h"
#include "atomics.h"
#include "builtin_atomics.h"
#include "warp.h"
#include "launch.h"

/* translate() reads from here on. */
namespace ciel_end_of_prelude {}
#endif
