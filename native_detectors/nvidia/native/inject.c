/* The library that the driver loads through CUDA_INJECTION64_PATH. It watches the driver's calls with CUPTI, and on
 * entry to a launch writes a patched copy of the kernel into the call's parameters. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"
#include "exchange.h"
#include "cubins.h"
#include "contexts.h"
#include "callers.h"
#include "copies.h"
#include "launches.h"

#define ROW(name, id, purpose, detail) [id] = {purpose, detail},
static const struct watched {
    unsigned char purpose, detail;
} watched[] = {WATCHED_CALLS(ROW)};
enum { WATCHED_IDS = sizeof watched / sizeof *watched };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool is_inside; /* the library's own calls of the driver come back as callbacks */
static __thread int capture_mode, saved_errno;

/* What a launch's entry changed, for its exit to put back. */
static __thread struct {
    void **place, *original;
    struct copy *copy;
    struct any_node node;
} swap;

/* While any thread captures a graph, the usual mode forbids allocations and waits even in other streams. */
static void enter(void) {
    is_inside = true, saved_errno = errno, capture_mode = RELAXED_CAPTURE;
    pthread_mutex_lock(&lock);
    if (nv.cuThreadExchangeStreamCaptureMode(&capture_mode)) capture_mode = -1;
}

static void leave(void) {
    if (capture_mode >= 0) nv.cuThreadExchangeStreamCaptureMode(&capture_mode);
    pthread_mutex_unlock(&lock);
    is_inside = false, errno = saved_errno;
}

static void at_exit(void) {
    if (getpid() != owner || is_inside) return;
    enter();
    collect_all(AFTER_WAITING);
    leave();
}

/* For the agent, which has just waited for a compiled graph. */
static uint64_t count_births(void) {
    if (getpid() != owner) return 0;
    enter();
    collect_all(IF_CHANGED);
    uint64_t births = all_births;
    leave();
    return births;
}

static void replace(void **place, void *value, struct copy *copy) {
    static bool is_registered;
    /* Handlers run latest first, so by now this one comes before those that shut the runtime and the driver down. */
    if (!is_registered) is_registered = !atexit(at_exit);
    swap.place = place, swap.original = *place, swap.copy = copy;
    *place = value;
}

static void on_launch(const struct call *call, struct watched what) {
    struct plain_launch *plain = (struct plain_launch *)call->parameters;
    struct extended_launch *extended = (struct extended_launch *)call->parameters;
    bool is_extended = what.purpose == LAUNCHES_EXTENDED;
    if (is_extended && !extended->configuration) return;
    handle *function = is_extended ? &extended->function : &plain->function;
    struct launch launch = {
        .given = *function,
        .stream = is_extended ? extended->configuration->stream : plain->stream,
        .symbol = call->symbol,
        .shape = is_extended ? extended->configuration->shape : plain->shape,
        .is_cooperative = what.purpose == LAUNCHES_COOPERATIVELY,
    };
    if (!launch.stream && what.detail) launch.stream = (handle)PER_THREAD_STREAM;
    struct copy *copy = choose_copy(&launch);
    if (copy) replace(function, copy->function, copy);
}

/* The description belongs to the program, so the driver gets a changed one. */
static void on_node(const struct call *call, struct watched what) {
    void **place = (void **)call->parameters + what.detail;
    struct kernel_node *node = &swap.node.kernel;
    bool is_any = what.purpose == SETS_ANY_NODE;
    if (!*place || (is_any && ((struct any_node *)*place)->type != KERNEL_NODE)) return;
    void *description = is_any ? (void *)&swap.node : node;
    memcpy(description, *place, is_any ? sizeof swap.node : sizeof *node);
    struct launch launch = {.given = node->function, .shape = node->shape, .is_node = true};
    if (!node->function) launch.given = node->kernel, launch.context = node->context;
    struct copy *copy = choose_copy(&launch);
    if (!copy) return;
    node->function = copy->function, node->kernel = node->context = NULL;
    replace(place, description, copy);
}

static void on_entry(const struct call *call, struct watched what) {
    switch (what.purpose) {
    case LAUNCHES:
    case LAUNCHES_COOPERATIVELY:
    case LAUNCHES_EXTENDED: on_launch(call, what); break;
    case SETS_KERNEL_NODE:
    case SETS_ANY_NODE: on_node(call, what); break;
    case LAUNCHES_GRAPH:
        process->graph_launches++;
        for (struct context *context = contexts; context; context = context->older)
            if (context->table_count && !context->has_ended) mark_unread(context, true);
        break;
    case LAUNCHES_OTHERWISE: process->other_launches++; break;
    case MAY_END_CONTEXT: collect_all(NOW); break;
    case ENDS_CONTEXT: collect_all(AFTER_WAITING); break;
    }
}

static void on_return(const struct call *call, struct watched what) {
    int error = call->result ? *call->result : 0;
    handle current;
    if (swap.place) {
        *swap.place = swap.original, swap.place = NULL;
        if (error) disown(swap.copy, error);
    }
    if (error) return;
    switch (what.purpose) {
    case MAY_LOAD: attribute_loading(call->parameters, what.detail); break;
    case UNLOADS: unloads++; break;
    case WAITS:
    case WAITS_FOR_ALL:
        for (struct context *context = contexts; context && !nv.cuCtxGetCurrent(&current); context = context->older)
            collect(context, IF_DUE, what.purpose == WAITS_FOR_ALL && context->handle == current);
        break;
    }
}

static void on_resource(uint32_t id, const struct resource *resource) {
    int saved = errno;
    if (id == CONTEXT_ENDING) end_context(resource->context);
    else if (id == MODULE_LOADED) keep_cubin(resource);
    else if (id == MODULE_UNLOADING) forget_cubin(resource);
    errno = saved;
}

static bool starts_kernels(struct watched what) {
    switch (what.purpose) {
    case LAUNCHES:
    case LAUNCHES_COOPERATIVELY:
    case LAUNCHES_EXTENDED:
    case SETS_KERNEL_NODE:
    case SETS_ANY_NODE:
    case LAUNCHES_GRAPH: return true;
    default: return false;
    }
}

/* Most calls need neither the lock nor the driver, and a framework makes many. */
static bool needs_work(const struct call *call, struct watched what) {
    if (what.purpose == MAY_LOAD) return call->site == ON_ENTRY ? announcements = 0 : announcements;
    if (!starts_kernels(what)) return true;
    if (call->site != ON_ENTRY) return swap.place;
    find_caller();
    if (!(caller & 1) || what.purpose == LAUNCHES_GRAPH) return true;
    if (caller != AGENT) __atomic_fetch_add(&process->product_launches, 1, __ATOMIC_RELAXED);
    return false;
}

static void on_callback(void *unused, int domain, uint32_t id, const void *data) {
    (void)unused;
    if (getpid() != owner) return;
    if (domain == RESOURCE_DOMAIN) return on_resource(id, data);
    if (is_inside || id >= WATCHED_IDS) return;
    const struct call *call = data;
    if (domain == DRIVER_DOMAIN && !needs_work(call, watched[id])) return;
    enter();
    if (domain == DRIVER_DOMAIN) (call->site == ON_ENTRY ? on_entry : on_return)(call, watched[id]);
    else if (call->site == ON_ENTRY) collect_all(AFTER_WAITING);
    leave();
}

/* One that the program has loaded comes first, since two in a process would compete for the driver. */
static void *open_cupti(const char *files) {
    for (int flags = RTLD_NOLOAD;; flags = 0) {
        for (const char *file = files; *file; file += strcspn(file, "\n"), file += *file == '\n') {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%.*s", (int)strcspn(file, "\n"), file);
            void *library = dlopen(path, RTLD_NOW | flags);
            if (library) return library;
        }
        if (!flags) return NULL;
    }
}

static bool subscribe(const char *cupti_files) {
    char *problem = process->problem;
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) return complain(problem, 0, "libcuda.so.1 was not found");
#define FIND(name, ...) \
    if (!(nv.name = dlsym(library, #name))) return complain(problem, 0, "%s is missing; CUDA 12.4 is needed", #name);
    DRIVER_FUNCTIONS(FIND)
    if (!(library = open_cupti(cupti_files)))
        return complain(problem, 0, "libcupti.so was not found; install nvidia-cuda-cupti, or name it in CIEL_CUPTI");
    CUPTI_FUNCTIONS(FIND)
    handle subscriber;
    int error = nv.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (error) return complain(problem, 0, "CUPTI gave error %d: is it as new as the driver, and not in use?", error);
    const uint32_t resources[] = {CONTEXT_ENDING, MODULE_LOADED, MODULE_UNLOADING};
    for (size_t index = 0; index < sizeof resources / sizeof *resources && !error; index++)
        error = nv.cuptiEnableCallback(1, subscriber, RESOURCE_DOMAIN, resources[index]);
    if (error) return complain(problem, 0, "CUPTI gave error %d for the loading of modules", error);
    /* An older CUPTI does not know the newest calls, and neither does its driver. */
    for (uint32_t id = 0; id < WATCHED_IDS; id++)
        if (watched[id].purpose) nv.cuptiEnableCallback(1, subscriber, DRIVER_DOMAIN, id);
    nv.cuptiEnableCallback(1, subscriber, RUNTIME_DOMAIN, RUNTIME_DEVICE_RESET);
    return true;
}

/* It always reports success, since the program should run whatever happens here. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
    const char *given = getenv("CIEL_GPU_FOLDER"), *cupti = getenv("CIEL_GPU_CUPTI"), *every = getenv("CIEL_GPU_SAMPLE");
    char path[PATH_MAX];
    if (process || !given || !cupti || strlen(given) >= sizeof folder) return 1;
    strcpy(folder, given);
    if (!(process = map_file(new_file(path, "process"), sizeof *process))) return 1;
    if (every && atoll(every) > 0) sample = atoll(every);
    owner = getpid();
    python_caller = dlsym(RTLD_DEFAULT, "ciel_python_launcher");
    uint64_t (**births)(void) = dlsym(RTLD_DEFAULT, "ciel_python_kernel_births");
    if (subscribe(cupti) && births) *births = count_births;
    return 1;
}
