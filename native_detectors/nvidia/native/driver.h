/* The little of the driver and of CUPTI that the library uses. It is declared here and looked up at run time, since
 * many users have these only as Python wheels, without headers. The tests compare it with NVIDIA's headers. */

typedef void *handle;
typedef unsigned long long device_address;

enum { DRIVER_DOMAIN = 1, RUNTIME_DOMAIN = 2, RESOURCE_DOMAIN = 3 };
enum { CONTEXT_ENDING = 2, MODULE_LOADED = 6, MODULE_UNLOADING = 7 };
enum { RUNTIME_DEVICE_RESET = 164 };
enum { ON_ENTRY = 0, NON_BLOCKING = 1, RELAXED_CAPTURE = 2, PER_THREAD_STREAM = 2, KERNEL_NODE = 0, PROCESSORS = 16 };
enum { MOST_THREADS = 0, REGISTERS = 4, DYNAMIC_SHARED = 8, CLUSTER_IS_REQUIRED = 10, LAST_ATTRIBUTE = 15 };

struct call {
    int site;
    const char *name;
    char *parameters;
    int *result;
    const char *symbol;
};

struct resource {
    handle context, stream;
    const struct module_resource {
        uint32_t id;
        size_t size;
        const char *cubin;
    } *module;
};

struct shape {
    unsigned grid[3], block[3], shared;
};

struct plain_launch {
    handle function;
    struct shape shape;
    handle stream;
};

struct extended_launch {
    const struct launch_configuration {
        struct shape shape;
        handle stream;
    } *configuration;
    handle function;
};

struct kernel_node {
    handle function;
    struct shape shape;
    void *arguments, *extra;
    handle kernel, context;
};

struct any_node {
    int type, reserved[3];
    struct kernel_node kernel;
    char rest[240 - sizeof(struct kernel_node)];
};

enum purpose {
    IGNORED,
    LAUNCHES,
    LAUNCHES_COOPERATIVELY,
    LAUNCHES_EXTENDED,
    SETS_KERNEL_NODE,
    SETS_ANY_NODE,
    LAUNCHES_GRAPH,
    LAUNCHES_OTHERWISE,
    MAY_LOAD,
    UNLOADS,
    WAITS,
    WAITS_FOR_ALL,
    MAY_END_CONTEXT,
    ENDS_CONTEXT,
};

/* The handle in a call that may load a module: its place among the words of the parameters, whether that word points
 * to it, and what it is if not a kernel or a function. */
enum { PLACE = 7, GIVEN = 8, OF_MODULE = 16, OF_LIBRARY = 32 };

/* The name, CUPTI's number, the purpose, and a detail: for a launch whether stream 0 is the thread's own, for a node
 * the index of the parameter that describes it, and for a call that may load a module its handle. */
#define WATCHED_CALLS(X) \
    X(cuLaunchKernel, 307, LAUNCHES, 0) \
    X(cuLaunchKernel_ptsz, 442, LAUNCHES, 1) \
    X(cuLaunchCooperativeKernel, 477, LAUNCHES_COOPERATIVELY, 0) \
    X(cuLaunchCooperativeKernel_ptsz, 478, LAUNCHES_COOPERATIVELY, 1) \
    X(cuLaunchKernelEx, 652, LAUNCHES_EXTENDED, 0) \
    X(cuLaunchKernelEx_ptsz, 653, LAUNCHES_EXTENDED, 1) \
    X(cuGraphAddKernelNode_v2, 689, SETS_KERNEL_NODE, 4) \
    X(cuGraphKernelNodeSetParams_v2, 691, SETS_KERNEL_NODE, 1) \
    X(cuGraphExecKernelNodeSetParams_v2, 692, SETS_KERNEL_NODE, 2) \
    X(cuGraphAddNode, 712, SETS_ANY_NODE, 4) \
    X(cuGraphAddNode_v2, 723, SETS_ANY_NODE, 5) \
    X(cuGraphNodeSetParams, 713, SETS_ANY_NODE, 1) \
    X(cuGraphExecNodeSetParams, 714, SETS_ANY_NODE, 2) \
    X(cuGraphLaunch, 514, LAUNCHES_GRAPH, 0) \
    X(cuGraphLaunch_ptsz, 515, LAUNCHES_GRAPH, 0) \
    X(cuLaunch, 115, LAUNCHES_OTHERWISE, 0) \
    X(cuLaunchGrid, 116, LAUNCHES_OTHERWISE, 0) \
    X(cuLaunchGridAsync, 117, LAUNCHES_OTHERWISE, 0) \
    X(cuLaunchCooperativeKernelMultiDevice, 480, LAUNCHES_OTHERWISE, 0) \
    X(cuGraphAddKernelNode, 502, LAUNCHES_OTHERWISE, 0) \
    X(cuGraphKernelNodeSetParams, 521, LAUNCHES_OTHERWISE, 0) \
    X(cuGraphExecKernelNodeSetParams, 538, LAUNCHES_OTHERWISE, 0) \
    X(cuModuleLoad, 18, MAY_LOAD, GIVEN | OF_MODULE) \
    X(cuModuleLoadData, 19, MAY_LOAD, GIVEN | OF_MODULE) \
    X(cuModuleLoadDataEx, 20, MAY_LOAD, GIVEN | OF_MODULE) \
    X(cuModuleLoadFatBinary, 21, MAY_LOAD, GIVEN | OF_MODULE) \
    X(cuLibraryGetModule, 682, MAY_LOAD, GIVEN | OF_MODULE) \
    X(cuLibraryLoadData, 678, MAY_LOAD, GIVEN | OF_LIBRARY) \
    X(cuLibraryLoadFromFile, 679, MAY_LOAD, GIVEN | OF_LIBRARY) \
    X(cuLibraryGetGlobal, 684, MAY_LOAD, 2 | OF_LIBRARY) \
    X(cuLibraryEnumerateKernels, 740, MAY_LOAD, 2 | OF_LIBRARY) \
    X(cuLibraryGetKernel, 681, MAY_LOAD, GIVEN) \
    X(cuKernelGetFunction, 683, MAY_LOAD, GIVEN) \
    X(cuKernelGetAttribute, 686, MAY_LOAD, 2) \
    X(cuKernelSetAttribute, 687, MAY_LOAD, 1) \
    X(cuKernelSetCacheConfig, 688, MAY_LOAD, 0) \
    X(cuKernelGetParamInfo, 734, MAY_LOAD, 0) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 374, MAY_LOAD, 1) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 451, MAY_LOAD, 1) \
    X(cuOccupancyMaxPotentialBlockSize, 384, MAY_LOAD, 2) \
    X(cuOccupancyMaxActiveClusters, 676, MAY_LOAD, 1) \
    X(cuModuleUnload, 22, UNLOADS, 0) \
    X(cuLibraryUnload, 680, UNLOADS, 0) \
    X(cuEventSynchronize, 121, WAITS, 0) \
    X(cuStreamSynchronize, 126, WAITS, 0) \
    X(cuStreamSynchronize_ptsz, 440, WAITS, 0) \
    X(cuMemcpy, 305, WAITS, 0) \
    X(cuMemcpyDtoH_v2, 278, WAITS, 0) \
    X(cuMemcpyDtoH_v2_ptds, 398, WAITS, 0) \
    X(cuCtxSynchronize, 17, WAITS_FOR_ALL, 0) \
    X(cuCtxSynchronize_v2, 800, WAITS_FOR_ALL, 0) \
    X(cuDevicePrimaryCtxRelease, 387, MAY_END_CONTEXT, 0) \
    X(cuDevicePrimaryCtxRelease_v2, 544, MAY_END_CONTEXT, 0) \
    X(cuDevicePrimaryCtxReset, 389, ENDS_CONTEXT, 0) \
    X(cuDevicePrimaryCtxReset_v2, 545, ENDS_CONTEXT, 0) \
    X(cuCtxDestroy, 11, ENDS_CONTEXT, 0) \
    X(cuCtxDestroy_v2, 322, ENDS_CONTEXT, 0)

#define DRIVER_FUNCTIONS(X) \
    X(cuCtxGetCurrent, handle *) \
    X(cuCtxGetDevice, int *) \
    X(cuCtxGetId, handle, unsigned long long *) \
    X(cuCtxPopCurrent_v2, handle *) \
    X(cuCtxPushCurrent_v2, handle) \
    X(cuCtxSynchronize, void) \
    X(cuDeviceGetAttribute, int *, int, int) \
    X(cuFuncGetAttribute, int *, int, handle) \
    X(cuFuncGetModule, handle *, handle) \
    X(cuFuncGetName, const char **, handle) \
    X(cuFuncLoad, handle) \
    X(cuFuncSetAttribute, handle, int, int) \
    X(cuGetErrorName, int, const char **) \
    X(cuKernelGetFunction, handle *, handle) \
    X(cuLibraryGetModule, handle *, handle) \
    X(cuMemAlloc_v2, device_address *, size_t) \
    X(cuMemcpyDtoDAsync_v2, device_address, device_address, size_t, handle) \
    X(cuMemcpyDtoHAsync_v2, void *, device_address, size_t, handle) \
    X(cuMemsetD8Async, device_address, unsigned char, size_t, handle) \
    X(cuModuleGetFunction, handle *, handle, const char *) \
    X(cuModuleGetGlobal_v2, device_address *, size_t *, handle, const char *) \
    X(cuModuleLoadData, handle *, const void *) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, handle, int, size_t) \
    X(cuStreamCreate, handle *, unsigned) \
    X(cuStreamGetCtx, handle, handle *) \
    X(cuStreamIsCapturing, handle, int *) \
    X(cuStreamSynchronize, handle) \
    X(cuThreadExchangeStreamCaptureMode, int *)

typedef void callback(void *, int domain, uint32_t id, const void *data);
#define CUPTI_FUNCTIONS(X) \
    X(cuptiSubscribe, handle *, callback *, void *) \
    X(cuptiEnableCallback, uint32_t, handle, int, uint32_t)

#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
struct nvidia {
    DRIVER_FUNCTIONS(DECLARE)
    CUPTI_FUNCTIONS(DECLARE)
};
#undef DECLARE
