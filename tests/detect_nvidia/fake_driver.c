/* Stands in for libcuda.so.1 and CUPTI. It is built with NVIDIA's own headers, so it passes the real structures and
 * numbers. Device memory is host memory, and the test program runs the kernels. */

#define _GNU_SOURCE
#include <cupti.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours);
#define SAME_ID(name, id, purpose, detail) _Static_assert(id == CUPTI_DRIVER_TRACE_CBID_##name, #name);
WATCHED_CALLS(SAME_ID)
SAME(RUNTIME_DEVICE_RESET, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020)
SAME(RUNTIME_DOMAIN, CUPTI_CB_DOMAIN_RUNTIME_API)
SAME(PER_THREAD_STREAM, CU_STREAM_PER_THREAD)
SAME(LAST_ATTRIBUTE, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
SAME(CLUSTER_IS_REQUIRED, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET)
SAME(sizeof(struct kernel_node), sizeof(CUDA_KERNEL_NODE_PARAMS))
SAME(sizeof(struct any_node), sizeof(CUgraphNodeParams))
SAME(offsetof(struct plain_launch, stream), offsetof(cuLaunchCooperativeKernel_params, hStream))
#define NODE_INDEX(name, id, purpose, detail) INDEX_##name = detail,
enum { WATCHED_CALLS(NODE_INDEX) };
#define SAME_INDEX(name) SAME(8 * INDEX_##name, offsetof(name##_params, nodeParams))
SAME_INDEX(cuGraphKernelNodeSetParams_v2)
SAME_INDEX(cuGraphExecKernelNodeSetParams_v2)
SAME_INDEX(cuGraphAddNode)
SAME_INDEX(cuGraphNodeSetParams)
SAME_INDEX(cuGraphExecNodeSetParams)
#define SAME_PLACE(name, member) SAME(8 * (INDEX_##name & PLACE), offsetof(name##_params, member))
SAME_PLACE(cuLibraryGetGlobal, library)
SAME_PLACE(cuLibraryEnumerateKernels, lib)
SAME_PLACE(cuKernelGetAttribute, kernel)
SAME_PLACE(cuKernelSetAttribute, kernel)
SAME_PLACE(cuKernelSetCacheConfig, kernel)
SAME_PLACE(cuKernelGetParamInfo, kernel)
SAME_PLACE(cuOccupancyMaxActiveBlocksPerMultiprocessor, func)
SAME_PLACE(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, func)
SAME_PLACE(cuOccupancyMaxPotentialBlockSize, func)
SAME_PLACE(cuOccupancyMaxActiveClusters, func)

enum { FUNCTION = 1, KERNEL, PROCESSOR_COUNT = 2, MOST = 64 };

struct CUmod_st {
    char *image, *storage[256];
    size_t size;
    bool is_shown;
    struct CUfunc_st {
        int tag, attributes[CU_FUNC_ATTRIBUTE_MAX];
        CUmodule module;
        const char *name;
    } functions[MOST];
};
struct CUkern_st {
    int tag;
    CUmodule module;
    char *name;
};

static CUpti_CallbackFunc subscriber;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][1000], is_capturing, capture_is_spoilt, is_shut_down;
static __thread CUstreamCaptureMode mode;
static CUcontext context = (CUcontext)0x100;
static unsigned long long context_id = 1;
static struct CUmod_st modules[MOST];
static struct {
    CUfunction function;
    void **arguments;
} nodes[MOST];
static int node_count;

/* For the test program to set and read. */
void (*fake_run)(CUmodule, const char *image, size_t size, const char *name, void **arguments);
int fake_rejects_loads, fake_rejects_long_copies, fake_copies, fake_reads, fake_launch_error;
CUstream fake_copy_stream;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data) {
    return subscriber ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : (subscriber = function, CUPTI_SUCCESS);
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, uint32_t id) {
    return enabled[domain][id] = on, CUPTI_SUCCESS;
}

static void tell(CUpti_CallbackDomain domain, uint32_t id, const void *data) {
    if (enabled[domain][id]) subscriber(NULL, domain, id, data);
}

/* As the real driver does, it acts on the parameters as they are after the callback. */
#define TRACED(name, action, ...) \
    CUresult result = CUDA_SUCCESS; \
    name##_params p = {__VA_ARGS__}; \
    CUpti_CallbackData call = {CUPTI_API_ENTER, #name, &p, &result, NULL, context}; \
    tell(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, &call); \
    result = action; \
    call.callbackSite = CUPTI_API_EXIT; \
    tell(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, &call); \
    return result;

static CUresult show(CUmodule module, uint32_t id) {
    CUpti_ModuleResourceData cubin = {module - modules, module->size, module->image};
    CUpti_ResourceData data = {.context = context, .resourceDescriptor = &cubin};
    if (module->is_shown != (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)) tell(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
    module->is_shown = id == CUPTI_CBID_RESOURCE_MODULE_LOADED;
    return CUDA_SUCCESS;
}

static CUresult unsafe(void) {
    capture_is_spoilt |= is_capturing && mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return is_shut_down ? CUDA_ERROR_DEINITIALIZED : CUDA_SUCCESS;
}

static Elf64_Shdr *sections(CUmodule module) {
    return (Elf64_Shdr *)(module->image + ((Elf64_Ehdr *)module->image)->e_shoff);
}

static Elf64_Sym *find(CUmodule module, const char *name, int *index) {
    Elf64_Shdr *table = sections(module);
    while (table->sh_type != SHT_SYMTAB) table++;
    Elf64_Sym *symbols = (Elf64_Sym *)(module->image + table->sh_offset);
    for (*index = 0; *index < table->sh_size / sizeof *symbols; ++*index)
        if (!strcmp(module->image + sections(module)[table->sh_link].sh_offset + symbols[*index].st_name, name))
            return &symbols[*index];
    return NULL;
}

static CUresult load_image(CUmodule *made, const void *image, bool is_lazy) {
    const Elf64_Ehdr *header = image;
    if (fake_rejects_loads) return CUDA_ERROR_INVALID_IMAGE;
    for (*made = modules; (*made)->image;) ++*made;
    **made = (struct CUmod_st){.size = header->e_phoff + header->e_phnum * header->e_phentsize};
    (*made)->image = memcpy(malloc((*made)->size), image, (*made)->size);
    return is_lazy ? CUDA_SUCCESS : show(*made, CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

CUresult cuModuleGetFunction(CUfunction *made, CUmodule module, const char *name) {
    int index;
    if (!find(module, name, &index)) return CUDA_ERROR_NOT_FOUND;
    for (*made = module->functions; (*made)->tag; ++*made)
        if (!strcmp((*made)->name, name)) return CUDA_SUCCESS;
    uint32_t attribute[] = {0x00082f04, index}, *found = memmem(module->image, module->size, attribute, 8);
    **made = (struct CUfunc_st){FUNCTION, .module = module, .name = strdup(name)};
    (*made)->attributes[CU_FUNC_ATTRIBUTE_NUM_REGS] = found[2];
    (*made)->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = found[2] > 64 ? 512 : 1024;
    (*made)->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 << 10;
    return show(module, CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    int index;
    Elf64_Sym *symbol = find(module, name, &index);
    if (!symbol) return CUDA_ERROR_NOT_FOUND;
    Elf64_Shdr *section = &sections(module)[symbol->st_shndx];
    char **storage = &module->storage[symbol->st_shndx];
    if (!*storage) *storage = memcpy(malloc(section->sh_size), module->image + section->sh_offset, section->sh_size);
    return *address = (CUdeviceptr)*storage + symbol->st_value, *bytes = symbol->st_size, CUDA_SUCCESS;
}

static CUresult function_of(CUfunction *function, CUkernel kernel) {
    return kernel->tag == KERNEL ? cuModuleGetFunction(function, kernel->module, kernel->name) : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult start(CUfunction function, unsigned shared, void **arguments, bool is_node) {
    function_of(&function, (CUkernel)function);
    if (shared > function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]) return CUDA_ERROR_INVALID_VALUE;
    if (fake_launch_error) return fake_launch_error;
    if (is_node) nodes[node_count].function = function, nodes[node_count++].arguments = arguments;
    else fake_run(function->module, function->module->image, function->module->size, function->name, arguments);
    return CUDA_SUCCESS;
}

static CUresult replay(void) {
    for (int at = 0; at < node_count; at++) start(nodes[at].function, 0, nodes[at].arguments, false);
    return CUDA_SUCCESS;
}

static CUresult unload(CUmodule module) {
    show(module, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    return module->image = NULL, CUDA_SUCCESS;
}

static CUresult reset(void) {
    tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &(CUpti_ResourceData){context});
    for (CUmodule module = modules; module < modules + MOST; module++) unload(module);
    return context_id++, CUDA_SUCCESS;
}

static void shut_down(void) { is_shut_down = true; }

CUresult cuInit(unsigned flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (path) ((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
    return atexit(shut_down);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    TRACED(cuModuleLoadData, load_image(p.module, p.image, false), module, image)
}
CUresult cuModuleUnload(CUmodule module) { TRACED(cuModuleUnload, unload(p.hmod), module) }
CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    TRACED(cuKernelGetFunction, function_of(p.pFunc, p.kernel), function, kernel)
}
CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel kernel, CUdevice device) {
    CUfunction function;
    TRACED(cuKernelSetAttribute, function_of(&function, kernel) ?: cuFuncSetAttribute(function, which, value), which, value, kernel)
}
/* A library is its module, which is loaded at once. */
CUresult fake_library(CUlibrary *library, const void *image) {
    TRACED(cuLibraryLoadData, load_image((CUmodule *)library, image, false), library, image)
}
CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) { return *module = (CUmodule)library, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { TRACED(cuDevicePrimaryCtxReset_v2, reset(), device) }
CUresult cuStreamSynchronize(CUstream stream) { TRACED(cuStreamSynchronize, unsafe(), stream) }
CUresult cuCtxSynchronize(void) { TRACED(cuCtxSynchronize_v2, unsafe(), context) }
CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) { TRACED(cuGraphLaunch, replay(), graph, stream) }

/* A CUkernel of a library that is loaded lazily. */
CUkernel fake_kernel(const void *image, const char *name) {
    CUkernel kernel = malloc(sizeof *kernel);
    *kernel = (struct CUkern_st){KERNEL, .name = strdup(name)};
    return load_image(&kernel->module, image, true), kernel;
}

CUresult fake_launch(int way, CUfunction f, unsigned blocks, unsigned threads, unsigned shared, CUstream s, void **a) {
    CUlaunchConfig config = {blocks, 1, 1, threads, 1, 1, shared, s};
    CUDA_KERNEL_NODE_PARAMS node = {f, blocks, 1, 1, threads, 1, 1, shared, a};
    CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {NULL, blocks, 1, 1, threads, 1, 1, shared, a}};
    any.kernel.kern = (CUkernel)f;
#define PLAIN(name) \
    { TRACED(name, start(p.f, p.sharedMemBytes, a, is_capturing), f, blocks, 1, 1, threads, 1, 1, shared, s, a) }
    switch (way) {
    case 0: PLAIN(cuLaunchKernel)
    case 1: PLAIN(cuLaunchKernel_ptsz)
    case 2: PLAIN(cuLaunchCooperativeKernel)
    case 3: { TRACED(cuLaunchKernelEx, start(p.f, shared, a, is_capturing), &config, f, a) }
    case 4: { TRACED(cuGraphAddKernelNode_v2, start(p.nodeParams->func, shared, a, true), .nodeParams = &node) }
    default: {
        TRACED(cuGraphAddNode_v2,
               start(p.nodeParams->kernel.func ?: (CUfunction)p.nodeParams->kernel.kern, shared, p.nodeParams->kernel.kernelParams, true),
               .nodeParams = &any)
    }
    }
}

bool fake_capture(bool on) { return is_capturing = on, capture_is_spoilt; }

#define OF_FUNCTION(action) return function->tag == FUNCTION ? (action, CUDA_SUCCESS) : CUDA_ERROR_INVALID_HANDLE;
CUresult cuFuncGetModule(CUmodule *module, CUfunction function) { OF_FUNCTION(*module = function->module) }
CUresult cuFuncGetName(const char **name, CUfunction function) { OF_FUNCTION(*name = function->name) }
CUresult cuFuncLoad(CUfunction function) { OF_FUNCTION(0) }
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
    OF_FUNCTION(*value = function->attributes[which])
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    OF_FUNCTION(function->attributes[which] = value)
}
/* A register file so small that any more registers cost occupancy. */
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads, size_t shared) {
    OF_FUNCTION(*blocks = 16384 / threads / function->attributes[CU_FUNC_ATTRIBUTE_NUM_REGS])
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return *value = device == 1 ? 7 : 8, CUDA_SUCCESS;
    return *value = which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? PROCESSOR_COUNT : 0, CUDA_SUCCESS;
}
/* Two of a model, and an old one between them. */
CUresult cuDeviceGetCount(int *count) { return *count = 3, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int number) { return *device = number, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { return !strcpy(name, device == 1 ? "Old" : "Mock"); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *retained, CUdevice device) { return *retained = context, CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext current) { return CUDA_SUCCESS; }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { return !memcpy((void *)to, from, bytes); }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { return !memcpy(to, (void *)from, bytes); }
CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned rows, unsigned layers, unsigned threads, unsigned y,
                        unsigned z, unsigned shared, CUstream stream, void **arguments, void **extra) {
    return fake_launch(0, f, blocks, threads, shared, stream, *(void **)arguments[0]);
}
CUresult cuCtxGetCurrent(CUcontext *current) { return *current = context, CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0; }
CUresult cuCtxGetId(CUcontext of, unsigned long long *id) { return *id = context_id, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext pushed) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *popped) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult error, const char **name) { return asprintf((char **)name, "ERROR_%d", error) < 0; }
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    return *address = (CUdeviceptr)memset(malloc(bytes), 0xAB, bytes), unsafe();
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    return memset((void *)to, value, bytes), CUDA_SUCCESS;
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (fake_rejects_long_copies && bytes > 12) return CUDA_ERROR_INVALID_VALUE;
    return fake_copies++, fake_copy_stream = stream, memcpy((void *)to, (void *)from, bytes), CUDA_SUCCESS;
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return is_shut_down ? CUDA_ERROR_DEINITIALIZED : (fake_reads++, memcpy(to, (void *)from, bytes), CUDA_SUCCESS);
}
CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return *stream = (CUstream)0x900, flags == CU_STREAM_NON_BLOCKING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext *owner) {
    return *owner = stream == (CUstream)0x666 ? (CUcontext)0x200 : context, CUDA_SUCCESS;
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { return *status = is_capturing, CUDA_SUCCESS; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *other) {
    CUstreamCaptureMode old = mode;
    return mode = *other, *other = old, CUDA_SUCCESS;
}
