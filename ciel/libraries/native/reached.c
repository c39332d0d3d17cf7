/* Tells which of some instructions run, in the executable or shared library that it is linked into. Each is overwritten
 * with an illegal one, which is put right when it is first reached. listing.py writes the file that CIEL_REACHED names. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
typedef uint32_t Code;
enum { ILLEGAL = 0 };
#else
typedef unsigned char Code;
enum { ILLEGAL = 0x06 };
#endif

typedef struct {
    uint64_t anchor, count;  /* where ciel_watch_instructions is in that file, as the addresses are given */
    struct { uint64_t address, has_run; } listed[];
} Request;

extern const char __ehdr_start[] __attribute__((weak, visibility("hidden")));
static Request *request;
static Code *originals;
static uintptr_t base;

static void put(uint64_t index, Code code)
{
    Code *place = (Code *)(base + request->listed[index].address);
    *place = code;
    __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void on_reaching(int number, siginfo_t *signalled, void *context)
{
    uint64_t address = (uintptr_t)signalled->si_addr - base, low = 0, high = request->count;
    while (high - low > 1)
        *(request->listed[(low + high) / 2].address <= address ? &low : &high) = (low + high) / 2;
    if (request->listed[low].address != address) {
        signal(number, SIG_DFL);
        return;
    }
    request->listed[low].has_run = 1;
    put(low, originals[low]);
}

__attribute__((constructor(101), used)) static void ciel_watch_instructions(void)
{
#if defined(__x86_64__) || defined(__aarch64__)
    const char *path = getenv("CIEL_REACHED");
    int file = path ? open(path, O_RDWR) : -1;
    uintptr_t self = (uintptr_t)ciel_watch_instructions, first, last;
    struct sigaction action = {.sa_sigaction = on_reaching, .sa_flags = SA_SIGINFO};
    if (file < 0)
        return;
    request = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (request == MAP_FAILED || (self != request->anchor && self - (uintptr_t)__ehdr_start != request->anchor))
        return;
    base = self - request->anchor;
    first = (base + request->listed[0].address) & -(uintptr_t)getpagesize();
    last = base + request->listed[request->count - 1].address + sizeof(Code);
    originals = mmap(0, request->count * sizeof(Code), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (originals == MAP_FAILED || mprotect((void *)first, last - first, PROT_READ | PROT_WRITE | PROT_EXEC))
        return;
    sigaction(SIGILL, &action, 0);
    for (uint64_t index = 0; index < request->count; index++) {
        originals[index] = *(Code *)(base + request->listed[index].address);
        put(index, ILLEGAL);
    }
#endif
}
