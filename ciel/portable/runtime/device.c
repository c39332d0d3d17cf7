/* Errors, the one device, streams and events. Work is done when it is submitted, so every stream is always idle. */

static __thread cudaError_t last_error;

cudaError_t ciel_fail(cudaError_t error) { return last_error = error; }
cudaError_t cudaPeekAtLastError(void) { return launch_failure ? launch_failure : last_error; }

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

#define ERROR_NAME(name, code) case code: return "cudaError" #name;

const char *cudaGetErrorName(cudaError_t error)
{
    switch ((int)error) {
    case cudaSuccess: return "cudaSuccess";
    CIEL_ERROR_CODES(ERROR_NAME)
    default: return "unrecognized error code";
    }
}

const char *cudaGetErrorString(cudaError_t error)
{
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorAssert: return "device-side assert triggered";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    default: return cudaGetErrorName(error);
    }
}

/* The limits of compute capability 9.0. Programs size their grids by the multiprocessor count, which decides the order
   of their sums, so it is that of an H100 or H200. */
static const struct cudaDeviceProp properties = {
    .name = "Ciel host runner", .major = 9, .minor = 0, .warpSize = 32, .multiProcessorCount = MULTIPROCESSORS,
    .totalGlobalMem = (size_t)16 << 30, .totalConstMem = 64 << 10, .sharedMemPerBlock = 48 << 10,
    .sharedMemPerBlockOptin = CIEL_SHARED_BYTES, .sharedMemPerMultiprocessor = 228 << 10, .memPitch = INT_MAX,
    .textureAlignment = 512, .regsPerBlock = 65536, .regsPerMultiprocessor = 65536, .maxThreadsPerBlock = MAX_THREADS,
    .maxThreadsDim = {1024, 1024, 64}, .maxGridSize = {INT_MAX, 65535, 65535}, .maxThreadsPerMultiProcessor = 2048,
    .maxBlocksPerMultiProcessor = 32, .clockRate = 1000000, .memoryClockRate = 1000000, .memoryBusWidth = 64,
    .l2CacheSize = 50 << 20, .asyncEngineCount = 1, .deviceOverlap = 1, .canMapHostMemory = 1, .concurrentKernels = 1,
    .unifiedAddressing = 1, .managedMemory = 1, .concurrentManagedAccess = 1, .cooperativeLaunch = 1,
    .memoryPoolsSupported = 1,
};
extern char ciel_has_wide_warps __attribute__((weak));
static size_t limits[] = {1024, 1 << 20, 8 << 20};

static cudaError_t give(int *to, int value)
{
    REQUIRE(to, InvalidValue);
    *to = value;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) { return give(count, 1); }
cudaError_t cudaGetDevice(int *device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return device ? ciel_fail(cudaErrorInvalidDevice) : cudaSuccess; }
cudaError_t cudaDriverGetVersion(int *version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int *version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) { return give(can, 0); }
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) { return ciel_fail(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceDisablePeerAccess(int peer) { return ciel_fail(cudaErrorInvalidDevice); }
cudaError_t cudaSetDeviceFlags(unsigned flags) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference) { return cudaSuccess; }
cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig preference) { return cudaSuccess; }
cudaError_t cudaProfilerStart(void) { return cudaSuccess; }
cudaError_t cudaProfilerStop(void) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize(void)
{
    return ciel_refuse_capture("a synchronisation"), synchronise(), launch_failure;
}
cudaError_t cudaThreadSynchronize(void) { return cudaDeviceSynchronize(); }
cudaError_t cudaDeviceReset(void) { return cudaDeviceSynchronize(); }
cudaError_t cudaThreadExit(void) { return cudaDeviceReset(); }

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *to, int device)
{
    REQUIRE(to, InvalidValue);
    REQUIRE(device == 0, InvalidDevice);
    *to = properties;
    if (&ciel_has_wide_warps) to->warpSize = 64;
    return cudaSuccess;
}

#define ATTRIBUTE_VALUE(name, code, member) case code: return give(value, (int)properties.member);

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    REQUIRE(device == 0, InvalidDevice);
    if (attribute == cudaDevAttrWarpSize && &ciel_has_wide_warps) return give(value, 64);
    switch ((int)attribute) {
    CIEL_DEVICE_ATTRIBUTES(ATTRIBUTE_VALUE)
    default: return ciel_fail(cudaErrorInvalidValue);
    }
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    REQUIRE(limit <= cudaLimitMallocHeapSize, InvalidValue);
    limits[limit] = value;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit)
{
    REQUIRE(value && limit <= cudaLimitMallocHeapSize, InvalidValue);
    *value = limits[limit];
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    static uintptr_t handles = 256;
    REQUIRE(stream, InvalidValue);
    *stream = (cudaStream_t)__atomic_add_fetch(&handles, 16, __ATOMIC_RELAXED);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    return cudaStreamCreate(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return cudaDeviceSynchronize(); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaSuccess; }
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes, unsigned flags)
{
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned flags)
{
    cudaDeviceSynchronize();
    callback(stream, cudaSuccess, data);
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data)
{
    cudaDeviceSynchronize();
    function(data);
    return cudaSuccess;
}

struct CUevent_st { unsigned flags; int recorded, is_captured; struct timespec time; };

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    REQUIRE(event, InvalidValue);
    cudaError_t error = cudaMallocHost((void **)event, sizeof **event);
    if (!error) (*event)->flags = flags;
    return error;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return cudaFreeAsync(event, 0); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaDeviceSynchronize(); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    REQUIRE(event, InvalidResourceHandle);
    event->is_captured = is_captured(stream);
    event->recorded = !clock_gettime(CLOCK_MONOTONIC, &event->time);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    if (event && event->is_captured) join_capture(stream);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    REQUIRE(milliseconds, InvalidValue);
    REQUIRE(start && end && start->recorded && end->recorded, InvalidResourceHandle);
    REQUIRE(!((start->flags | end->flags) & cudaEventDisableTiming), InvalidResourceHandle);
    *milliseconds = (end->time.tv_sec - start->time.tv_sec) * 1e3 + (end->time.tv_nsec - start->time.tv_nsec) * 1e-6;
    return cudaSuccess;
}
