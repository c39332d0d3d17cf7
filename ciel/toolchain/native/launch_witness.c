/* Programs rarely check their launches, and one whose kernels never ran can print the same on both sides. The
 * linker's --wrap routes each launch through here, and a failed one is reported on standard error, which Ciel reads. */
#include <stddef.h>
#include <stdio.h>

struct extent { unsigned x, y, z; };

static int witnessed(int error)
{
    static int reports;
    if (error && reports++ < 1000)
        fprintf(stderr, "\nciel: a kernel launch failed with CUDA error %d\n", error);
    return error;
}

/* Defined in a program whose operations are checked. */
extern void ciel_before_launch(void) __attribute__((weak, visibility("hidden")));

/* Weak, because each CUDA release has only some of these. */
#define WRAP(name, parameters, arguments)               \
    extern int __real_##name parameters __attribute__((weak)); \
    int __wrap_##name parameters { if (ciel_before_launch) ciel_before_launch(); return witnessed(__real_##name arguments); }

#define WRAP_LAUNCH(name) \
    WRAP(name, (const void *kernel, struct extent grid, struct extent block, void **arguments, size_t shared, void *stream), \
         (kernel, grid, block, arguments, shared, stream))

WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)
WRAP(__cudaGetKernel, (void **kernel, const void *entry), (kernel, entry))
WRAP(__cudaPushCallConfiguration, (struct extent grid, struct extent block, size_t shared, void *stream),
     (grid, block, shared, stream))

extern void *dlsym(void *, const char *) __attribute__((weak));

/* The preloaded clock cannot see into a static CUDA runtime, so it is told of each interval, and may replace it. */
static int timed(int error, float *milliseconds)
{
    void (*tell)(float *) = dlsym ? (void (*)(float *))dlsym(NULL, "ciel_clock_interval") : NULL;
    if (!error && tell)
        tell(milliseconds);
    return error;
}

#define WRAP_TIMER(name)                                                     \
    extern int __real_##name(float *, void *, void *) __attribute__((weak)); \
    int __wrap_##name(float *time, void *start, void *end) { return timed(__real_##name(time, start, end), time); }

WRAP_TIMER(cudaEventElapsedTime)
WRAP_TIMER(cudaEventElapsedTime_v2)
