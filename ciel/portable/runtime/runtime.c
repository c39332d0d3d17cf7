/* The host runner's runtime, as one translation unit: cc -O1 -fPIC -c runtime.c */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <assert.h>
#include <fenv.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../include/cuda/cuda_runtime_api.h"
#include "../include/cuda/ciel_host/threads.h"

#include "output.c"
#include "streams.c"
#include "fibers.c"
#include "spaces.c"
#include "order.c"
#include "scheduler.c"
#include "calls.c"
#include "grids.c"
#include "early_reads.c"
#include "races.c"
#include "accesses.c"
#include "device.c"
#include "memory.c"
#include "rounded.c"
#include "special.c"
#include "integers.c"
#include "narrow.c"
#include "random.c"
