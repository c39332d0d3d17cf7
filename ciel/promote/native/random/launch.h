/* The part of random.c that steers NVIDIA kernels. Just before a GPU's first kernel it copies the orders there, and
 * when the program ends, or resets the GPU, it adds that GPU's tallies to the host's. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define WEAK __attribute__((weak))
WEAK int cudaGetDevice(int *), cudaSetDevice(int), cudaDeviceSynchronize(void);
WEAK int cudaGetLastError(void), cudaPeekAtLastError(void), cudaThreadExchangeStreamCaptureMode(int *);
WEAK int cudaMalloc(void **, size_t), cudaMemcpy(void *, const void *, size_t, int);
WEAK int cudaStreamCreateWithFlags(void **, unsigned), cudaStreamSynchronize(void *), cudaStreamDestroy(void *);
WEAK int cudaMemsetAsync(void *, int, size_t, void *), cudaMemcpyAsync(void *, const void *, size_t, int, void *);
WEAK int cudaMemcpyToSymbolAsync(const void *, const void *, size_t, size_t, int, void *);
enum { TO_GPU = 1, FROM_GPU = 2, OWN_ORDER = 1, DURING_CAPTURE = 2, NO_MEMORY = 2, NO_SUCH_SYMBOL = 13 };
enum { GPUS = 64, UNITS = 1 << 16 };

static pthread_mutex_t steering_gpus = PTHREAD_MUTEX_INITIALIZER;
static const void *symbols[UNITS];
static int announced;
static struct gpu { struct ciel_gpu_steering plan; int told; } gpus[GPUS];

HIDDEN void ciel_steer_unit(const void *symbol)
{
    if (announced < UNITS)
        symbols[announced++] = symbol;
}

static void collect(int device)
{
    size_t size = steering.sites * sizeof(struct ciel_tally);
    struct ciel_tally *tallies = gpus[device].plan.steering.tallies, *found = tallies ? malloc(size) : NULL;
    if (found && !cudaSetDevice(device) && !cudaDeviceSynchronize() &&
        !cudaMemcpy(found, tallies, size, FROM_GPU))
        for (unsigned n = 1; n < steering.sites; n++) {
            struct ciel_tally *tally = &steering.tallies[n];
            CIEL_COUNT(&tally->evaluations, found[n].evaluations);
            CIEL_COUNT(&tally->inexact, found[n].inexact);
            CIEL_COUNT(&tally->close, found[n].close);
            CIEL_COUNT(&tally->checksum, found[n].checksum);
            tally->operands += found[n].operands, tally->results += found[n].results;
            if (found[n].deepest > tally->deepest)
                tally->deepest = found[n].deepest;
        }
    free(found);
    gpus[device] = (struct gpu){0};
}

static void collect_all(void)
{
    for (int device = 0; device < GPUS; device++)
        collect(device);
}

static void set_pace(unsigned *paces, unsigned number, unsigned pace)
{
    unsigned *word = &paces[CIEL_GPU_SLOT(number) / 16], shift = CIEL_GPU_SLOT(number) % 16 * 2;
    *word |= (number >= CIEL_GPU_SLOTS && pace != (*word >> shift & 3) ? CIEL_GPU_CAREFUL : pace) << shift;
}

/* Sets the shared order and the paces. Returns the orders with the keys that the quick path works out. */
static struct ciel_order *plan_for_gpu(struct ciel_gpu_steering *plan)
{
    static const unsigned char by_role[] = {CIEL_GPU_NEAREST, CIEL_GPU_QUICK, CIEL_GPU_SUMMED, CIEL_GPU_SUMMED};
    struct ciel_order *orders = malloc(steering.sites * sizeof *orders);
    plan->shared = steering.orders[0];
    for (unsigned n = 1; orders && n < steering.sites; n++) {
        unsigned pace = CIEL_GPU_CAREFUL;
        orders[n] = steering.orders[n];
        if (orders[n].key)
            orders[n].key = CIEL_GPU_KEY(plan->shared, n);
        if (orders[n].key && orders[n].role <= CIEL_CARRIED)
            pace = by_role[orders[n].role];
        set_pace(plan->paces, n, IS_WATCHED(n) ? CIEL_GPU_CAREFUL : pace);
        set_pace(plan->usual, n, steering.tallies && orders[n].watch == CIEL_TALLIED ? pace : CIEL_GPU_CAREFUL);
    }
    return orders;
}

static int copy_tables(struct ciel_gpu_steering *plan, void *stream)
{
    struct ciel_steering *there = &plan->steering;
    struct ciel_order *keyed = plan_for_gpu(plan);
    size_t orders = steering.sites * sizeof *there->orders, tallies = steering.sites * sizeof *there->tallies;
    int error = keyed ? cudaMalloc((void **)&there->orders, orders) : NO_MEMORY;
    error = error ? error : cudaMemcpyAsync((void *)there->orders, keyed, orders, TO_GPU, stream);
    error = error ? error : cudaStreamSynchronize(stream);
    free(keyed);
    if (steering.tallies && !error) {
        error = cudaMalloc((void **)&there->tallies, tallies);
        error = error ? error : cudaMemsetAsync(there->tallies, 0, tallies, stream);
        atexit(collect_all); /* after CUDA's own handler, so that it runs before it */
    }
    there->sites = error ? 0 : steering.sites;
    return error;
}

/* On a stream of its own, since the program may be capturing one. */
static int tell(struct gpu *gpu)
{
    void *stream;
    int error = cudaStreamCreateWithFlags(&stream, OWN_ORDER);
    if (error)
        return error;
    if (!gpu->told)
        error = copy_tables(&gpu->plan, stream);
    for (int unit = gpu->told; unit < announced && !error; unit++) {
        error = cudaMemcpyToSymbolAsync(symbols[unit], &gpu->plan, sizeof gpu->plan, 0, TO_GPU, stream);
        if (error == NO_SUCH_SYMBOL) /* a unit with no device code */
            error = 0;
    }
    error = error ? error : cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    return error;
}

/* Called by the launch witness. A failure is reported as the witness reports one, so that the run is not believed. */
HIDDEN void ciel_before_launch(void)
{
    int device, mode = DURING_CAPTURE;
    ciel_random_start();
    if (!steering.sites || !cudaGetDevice || cudaGetDevice(&device) || device >= GPUS)
        return;
    pthread_mutex_lock(&steering_gpus);
    if (gpus[device].told < announced) {
        int had_error = cudaPeekAtLastError(), error;
        cudaThreadExchangeStreamCaptureMode(&mode);
        error = tell(&gpus[device]);
        cudaThreadExchangeStreamCaptureMode(&mode);
        gpus[device].told = announced;
        if (error)
            dprintf(2, "\nciel: a kernel launch failed with CUDA error %d\n", error);
        if (!had_error)
            cudaGetLastError();
    }
    pthread_mutex_unlock(&steering_gpus);
}

/* Reached through the linker's --wrap: a reset, and the launches that the witness does not see. */
struct extent { unsigned x, y, z; };
WEAK int __real_cudaDeviceReset(void), __real_cudaLaunchKernelExC(const void *, const void *, void **);
WEAK int __real_cudaLaunchCooperativeKernel(const void *, struct extent, struct extent, void **, size_t, void *);

int __wrap_cudaDeviceReset(void)
{
    int device;
    if (!cudaGetDevice(&device) && device < GPUS)
        collect(device);
    return __real_cudaDeviceReset();
}

int __wrap_cudaLaunchKernelExC(const void *launch, const void *kernel, void **values)
{
    ciel_before_launch();
    return __real_cudaLaunchKernelExC(launch, kernel, values);
}

int __wrap_cudaLaunchCooperativeKernel(const void *kernel, struct extent grid, struct extent block, void **values,
                                       size_t shared, void *stream)
{
    ciel_before_launch();
    return __real_cudaLaunchCooperativeKernel(kernel, grid, block, values, shared, stream);
}
