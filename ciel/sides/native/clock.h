/* A library for LD_PRELOAD that notes whether a program reads a clock, and can give it a scripted one, which moves only
 * when it is read or slept on. ciel/sides/clock.py says why, and makes the page that CIEL_CLOCK names. */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SECOND 1000000000ll
#define CALLER __builtin_return_address(0)
#define HIDDEN __attribute__((visibility("hidden")))

enum mode { REAL, STRETCHED, PINNED };
enum { MOST_PIDS = 1016 };

/* Shared by all processes of one run. Times are in nanoseconds. */
struct page {
    int64_t mode;
    int64_t date;     /* where the scripted calendar starts: at least a day ahead of the real one */
    int64_t shift;    /* added to the start of every scripted clock */
    int64_t patience; /* real time after which a pinned clock that is being polled follows the real one */
    int64_t was_read, was_polled, processes, pid_count;
    int64_t pids[MOST_PIDS];
};

/* Where the scripted monotonic clocks start, which is past any machine's uptime and before any date. */
#define UPTIME ((1ll << 29) * SECOND)

/* Defines the function `name` whatever the headers say of it, and the type of the function that it hides. */
#define INTERPOSE(type, name, parameters)         \
    typedef type(*name##_function) parameters;    \
    type our_##name parameters __asm__(#name);    \
    type our_##name parameters

#define NEXT(name) ({ static void *found; (name##_function)(found ? found : (found = next_symbol(#name, CALLER))); })

HIDDEN void *next_symbol(const char *name, void *caller);
HIDDEN struct page *shared_page(void);
HIDDEN bool is_program(void *caller);
HIDDEN int64_t real_time(clockid_t clock);
HIDDEN int64_t scripted_elapsed(void);
HIDDEN int64_t scripted_start(clockid_t clock);
HIDDEN void advance_to(int64_t elapsed);

static inline int64_t nanoseconds(const struct timespec *time) { return time->tv_sec * SECOND + time->tv_nsec; }
static inline struct timespec as_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }
