/* What a running kernel asks of the scheduler. Shared with runtime/. */
#ifndef CIEL_HOST_THREADS_H
#define CIEL_HOST_THREADS_H
#include <sys/cdefs.h>
#include "../driver_types.h"

enum { CIEL_SHARED_BYTES = 227 * 1024, CIEL_LOOP_DEPTHS = 64 };
enum ciel_warp_op {
    CIEL_SYNC, CIEL_SHUFFLE, CIEL_BALLOT, CIEL_MATCH, CIEL_SUM, CIEL_MIN, CIEL_MAX, CIEL_AND, CIEL_OR, CIEL_XOR
};

/* What an atomic does: add to a total, move a value towards a bound, replace it, or only read it. */
enum ciel_atomic_op { CIEL_COUNTS, CIEL_SETTLES, CIEL_SWAPS, CIEL_LOADS };

typedef unsigned long long ciel_lanes;

/* A call of a marked function. `now` is the place of its statement times CIEL_LOOP_DEPTHS, plus the number of loops
   around that. `loops` has the place and the passes of each. All is volatile because the optimiser runs before the
   compiler adds the calls that read it. */
struct ciel_frame { struct ciel_frame *volatile caller; volatile long long now, *volatile loops; };

CIEL_BEGIN_C
extern __thread struct ciel_frame *volatile ciel_innermost;
extern char ciel_dynamic_shared[CIEL_SHARED_BYTES] __align__(1024);
extern const char *ciel_kernel_name;

void ciel_configure(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
void ciel_run(const char *name, void (*thread)(const void *closure), const void *closure, size_t bytes, unsigned lanes);
/* Makes the launch that was configured last a cooperative one, in which `ciel_grid_sync` works. */
void ciel_cooperate(void);
int ciel_is_cooperative(void);
void ciel_grid_sync(void);
int ciel_is_in_kernel(void);
/* Whether a library is to add in another order than usual. `is_known` if the usual one is that of the GPU. */
int ciel_regroups(int is_known);
/* Such a run also rounds that library's sums up (1) or down (-1), from `ciel_lean` to `ciel_upright`. The pointers keep
   the compiler from moving the arithmetic out from between them. */
int ciel_lean_direction(void);
void ciel_lean(const void *terms);
void ciel_upright(const void *total);
unsigned ciel_lane(void);
/* Waits for the lanes in `mask` that have not exited. Only a shuffle reads `source`. */
long long ciel_warp(ciel_lanes mask, enum ciel_warp_op op, long long value, unsigned source);
/* Lets the rest of the warp catch up; lanes at lower places go on first. */
void ciel_lockstep(long place);
ciel_lanes ciel_active_lanes(long place);
/* Called by whatever a thread might spin on, so that the thread it waits for gets to run. */
void ciel_poll(void);
void ciel_fence(void);
void ciel_atomic_done(const void *address, const void *old, size_t size, enum ciel_atomic_op op, const void *code);
float ciel_atomic_sum(const float *address, float value);
void ciel_refuse_shuffle(int width, int operand) __attribute__((noreturn));
void ciel_assert_fail(const char *test, const char *file, unsigned line, const char *function) __THROW
    __attribute__((noreturn));
int ciel_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

#ifndef __CUDA__ /* where it is built in */
void __syncthreads(void);
#endif
int __syncthreads_count(int predicate);
int __syncthreads_and(int predicate);
int __syncthreads_or(int predicate);
unsigned __isShared(const void *address), __isLocal(const void *address), __isGlobal(const void *address);
void __trap(void) __attribute__((noreturn));
long long clock64(void);
CIEL_END_C

#endif
