/* What the library needs to know of its process: the run's page, whose code is calling, and the ids that it asks for. */
#include "clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Drivers, communication layers and allocators read the clock for time-outs of their own, and get the real one. */
static const char *const INFRASTRUCTURE[] = {
    "libcuda.", "libcudart", "libcupti", "libcublas", "libcudnn", "libnvidia", "libnccl", "libnvshmem", "libgdrapi",
    "libhsa", "libamdhip", "librccl", "libze_",
    "libmpi", "libopen-", "mca_", "libpmi", "libprrte", "libevent", "libhwloc", "libslurm", "libmunge", "libpals",
    "libucp.", "libucs.", "libuct", "libucm.", "libucc.", "libhcoll", "libsharp", "libfabric", "libcxi", "libefa",
    "libpsm", "libinfinipath", "libhfi", "libibverbs", "librdmacm", "libmlx", "libxpmem",
    "libssl", "libcrypto", "libgnutls", "libkrb5", "libuv.",
    "libgomp", "libomp", "libiomp", "libtbb", "libjemalloc", "libtcmalloc", "libmimalloc",
};

struct page *shared_page(void)
{
    static struct page unshared, *page;
    if (page) return page;
    if (!environ) return &unshared;
    int error = errno;
    const char *path = getenv("CIEL_CLOCK");
    int file = path ? syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
    /* Not through the C library, since a sanitizer or an allocator that wraps it may be what is starting up. */
    long mapped = file < 0 ? -1 : syscall(SYS_mmap, NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0l);
    if (file >= 0) syscall(SYS_close, file);
    errno = error;
    return page = mapped == -1 ? &unshared : (struct page *)mapped;
}

static bool look_up(void *caller)
{
    Dl_info found;
    if (!dladdr(caller, &found) || !found.dli_fname) return true;
    const char *slash = strrchr(found.dli_fname, '/'), *name = slash ? slash + 1 : found.dli_fname;
    for (size_t index = 0; index < sizeof INFRASTRUCTURE / sizeof *INFRASTRUCTURE; index++)
        if (!strncmp(name, INFRASTRUCTURE[index], strlen(INFRASTRUCTURE[index]))) return false;
    return true;
}

bool is_program(void *caller)
{
    static uintptr_t known[1021]; /* an address, with the answer in a bit below it */
    uintptr_t address = (uintptr_t)caller, *slot = &known[address % 1021];
    uintptr_t entry = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (entry >> 1 != address) __atomic_store_n(slot, entry = address << 1 | look_up(caller), __ATOMIC_RELAXED);
    return entry & 1;
}

/* musl neither declares nor defines it. */
extern void *dlvsym(void *, const char *, const char *) __attribute__((weak));

void *next_symbol(const char *name, void *caller)
{
    /* Plain dlsym can give the condition variables of glibc 2.2. */
    void *found = !dlvsym || strcmp(name, "pthread_cond_timedwait") ? NULL : dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    if (found || (found = dlsym(RTLD_NEXT, name))) return found;
    /* A module that was opened with RTLD_LOCAL, as Python's are, keeps its libraries to itself. */
    Dl_info user, self, owner;
    void *module = dladdr(caller, &user) ? dlopen(user.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    found = module ? dlsym(module, name) : NULL;
    return found && dladdr(found, &owner) && dladdr(INFRASTRUCTURE, &self) && owner.dli_fbase != self.dli_fbase ? found : NULL;
}

static pid_t noted(pid_t pid)
{
    struct page *page = shared_page();
    for (int64_t index = 0; index < page->pid_count && index < MOST_PIDS; index++)
        if (page->pids[index] == pid) return pid;
    int64_t index = __atomic_fetch_add(&page->pid_count, 1, __ATOMIC_RELAXED);
    if (index < MOST_PIDS) page->pids[index] = pid;
    return pid;
}

INTERPOSE(pid_t, getpid, (void)) { return noted(syscall(SYS_getpid)); }
INTERPOSE(pid_t, getppid, (void)) { return noted(syscall(SYS_getppid)); }
INTERPOSE(pid_t, gettid, (void)) { return noted(syscall(SYS_gettid)); }

INTERPOSE(pid_t, fork, (void))
{
    pid_t child = NEXT(fork)();
    return child > 0 ? noted(child) : child;
}
