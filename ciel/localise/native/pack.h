// Runs the copies of a program that one pack holds. CIEL_PACK names the folder for their output and exit statuses, and
// CIEL_PACK_FROM the first copy to run.
#ifndef CIEL_PACK_H
#define CIEL_PACK_H
#pragma GCC system_header

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

extern "C" {
// Under other names, since <unistd.h> would put `read`, `sync` and many more in the program's way.
int ciel_fork() __asm__("fork");
int ciel_dup2(int, int) __asm__("dup2");
int ciel_close(int) __asm__("close");
int ciel_wait(int, int *, int) __asm__("waitpid");
unsigned ciel_alarm(unsigned) __asm__("alarm");
int ciel_limit(int, const unsigned long *) __asm__("setrlimit");
extern int ciel_next_option __asm__("optind");
}

namespace ciel_pack {

inline int enter(int (*entry)(), int, char **) { return entry(); }
inline int enter(int (*entry)(int, char **), int count, char **words) { return entry(count, words); }
inline int enter(int (*entry)(int, const char **), int count, char **words) { return entry(count, (const char **)words); }

static int current;

static int create(const char *suffix)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.%s", getenv("CIEL_PACK"), current, suffix);
    return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

static void begin()
{
    int file = create("out");
    ciel_dup2(file, 1);
    ciel_close(file);
    ciel_alarm(atoi(getenv("CIEL_PACK_SECONDS")));
}

// A wait status, as waitpid gives it.
static void record(int status)
{
    int file = create("status");
    dprintf(file, "%d", status);
    ciel_close(file);
}

static int run(int copies, int (*copy)(int, int, char **), int count, char **words)
{
    const unsigned long file_size[] = {1ul << 26, 1ul << 26};
    ciel_limit(1, file_size);  // RLIMIT_FSIZE
#ifdef CIEL_GPU_COMPILER
    // Starting CUDA costs more than all else, so the copies share a process. One that ends it is the last to run.
    static bool running;
    on_exit([](int status, void *) { if (running) record(status % 256u << 8); }, 0);
    for (current = atoi(getenv("CIEL_PACK_FROM")); current < copies; current++) {
        begin();
        srand(1);
        ciel_next_option = 1;
        running = true;
        int status = copy(current, count, words);
        running = false;
        bool broken = cudaDeviceSynchronize() != cudaSuccess;
        cudaGetLastError();
        fflush(stdout);
        record(status % 256u << 8);
        if (broken)
            break;
    }
#else
    for (current = atoi(getenv("CIEL_PACK_FROM")); current < copies; current++) {
        int status, child = ciel_fork();
        if (!child) {
            begin();
            exit(copy(current, count, words));
        }
        if (child < 0 || ciel_wait(child, &status, 0) < 0)
            return 1;
        record(status);
    }
#endif
    return 0;
}

}  // namespace ciel_pack

#define CIEL_COPY(number) case number: return ciel_pack::enter(ciel_copy_##number::main, count, words);
#define CIEL_PACK_MAIN(copies, cases) \
    static int ciel_copy(int number, int count, char **words) \
    { \
        switch (number) { cases } \
        return 1; \
    } \
    int main(int count, char **words) { return ciel_pack::run(copies, ciel_copy, count, words); }

#endif
