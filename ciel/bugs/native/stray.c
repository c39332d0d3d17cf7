/* Chooses the value that an invalid read gets. AddressSanitizer's instrumentation reports a read before making it, so
   a stand-in for the report can put a value there. A read's slot is the low bits of its code address, which do not
   change between runs. With no table, the report is made; by a tail call, so that its stack starts in the program. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include "table.h"
#include <stdint.h>

enum { SLOTS = 4096, WIDEST = 64 };

int __asan_address_is_poisoned(const volatile void *);

static __thread struct { unsigned char *start, before[WIDEST]; size_t size; } patch;

/* The bytes just before a block are the allocator's own, and it checks them. */
static void restore(void)
{
    for (size_t n = 0; n < patch.size; n++)
        if (__asan_address_is_poisoned(patch.start + n)) patch.start[n] = patch.before[n];
    patch.size = 0;
}

/* The gaps between constants are read-only, and may share a page with code. */
static int make_writable(unsigned char *place)
{
    static __thread uintptr_t last;
    uintptr_t size = sysconf(_SC_PAGESIZE), page = (uintptr_t)place & -size;
    if (page != last && mprotect((void *)page, size, PROT_READ | PROT_WRITE | PROT_EXEC) &&
        mprotect((void *)page, size, PROT_READ | PROT_WRITE))
        return 0;
    last = page;
    return 1;
}

static void supply(unsigned char *start, size_t size, void *caller)
{
    restore();
    patch.start = start;
    for (size_t n = 0; n < size && n < WIDEST && make_writable(start + n); patch.size = ++n) {
        patch.before[n] = start[n];
        if (__asan_address_is_poisoned(start + n)) start[n] = byte_of((uintptr_t)caller % SLOTS);
    }
}

#define LOAD(name, size) \
    void __real___asan_report_load##name##_noabort(void *, size_t); \
    PRIVATE void __wrap___asan_report_load##name##_noabort(void *start, size_t given) \
    { \
        if (table) supply(start, size, __builtin_return_address(0)); \
        else __real___asan_report_load##name##_noabort(start, given); \
    }
LOAD(1, 1)
LOAD(2, 2)
LOAD(4, 4)
LOAD(8, 8)
LOAD(16, 16)
LOAD(_n, given)

/* free and each operator delete, of which a C program has none. */
#define RELEASE(name) \
    void __real_##name(void *, size_t) __attribute__((weak)); \
    PRIVATE void __wrap_##name(void *block, size_t size) \
    { \
        restore(); \
        if (__real_##name) __real_##name(block, size); \
    }
RELEASE(free)
RELEASE(_ZdlPv)
RELEASE(_ZdaPv)
RELEASE(_ZdlPvm)
RELEASE(_ZdaPvm)

/* A run whose output is compared must print on standard error only what the program does. */
void __sanitizer_set_report_fd(void *);

static void drop_reports(void)
{
    __sanitizer_set_report_fd((void *)(long)open("/dev/null", O_WRONLY | O_CLOEXEC));
}

__attribute__((constructor(101))) static void start(void)
{
    if (!getenv("CIEL_LOG")) {
        drop_reports();
        pthread_atfork(0, 0, drop_reports);
    }
}
