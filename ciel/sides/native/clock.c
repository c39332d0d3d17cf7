/* The scripted clock, and every way to read the time. All clocks of a process share one count of elapsed time, which
 * depends only on how often they were read, so two runs that do the same get the same readings. */
#include "clock.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

enum { LONG_STEPS = 50000, POLLING = 256 };

static int64_t elapsed, readings, first_real, last_real, head_start;

static bool is_calendar(clockid_t clock) { return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI; }
static bool is_processor(clockid_t clock) { return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID || clock < 0; }

int64_t scripted_elapsed(void) { return __atomic_load_n(&elapsed, __ATOMIC_RELAXED); }

int64_t scripted_start(clockid_t clock)
{
    struct page *page = shared_page();
    return page->shift + (is_processor(clock) ? 0 : head_start + (is_calendar(clock) ? page->date : UPTIME));
}

void advance_to(int64_t later)
{
    int64_t now = scripted_elapsed();
    while (now < later && !__atomic_compare_exchange_n(&elapsed, &now, later, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}

/* A stretched step shows in a timer that prints tenths of seconds. Pinned steps add up to less than a second beyond what
 * the readings themselves take, so that no time limit of the program's is reached early. */
static int64_t step(struct page *page, int64_t reading)
{
    int64_t uneven = (uint64_t)(reading + 1) * 2654435761u % 400000;
    if (page->mode == STRETCHED) return reading < LONG_STEPS ? (550000 + uneven) * 1000 : 1000000;
    if (reading > POLLING && page->patience) {
        int64_t now = real_time(CLOCK_MONOTONIC), before = __atomic_exchange_n(&last_real, now, __ATOMIC_RELAXED);
        if (before && now > before && now - first_real > page->patience) {
            page->was_polled = true;
            return now - before;
        }
    }
    return reading < LONG_STEPS ? (8 + uneven % 5) * 1000 : 20;
}

/* Notes a reading, and says whether it is to be scripted. A null caller is known to be the program. */
static bool is_scripted(void *caller)
{
    struct page *page = shared_page();
    if ((page->mode == REAL && page->was_read) || (caller && !is_program(caller))) return false;
    page->was_read = true;
    return page->mode != REAL;
}

static int64_t scripted(clockid_t clock)
{
    struct page *page = shared_page();
    int64_t reading = __atomic_fetch_add(&readings, 1, __ATOMIC_RELAXED);
    if (!reading) {
        first_real = real_time(CLOCK_MONOTONIC);
        /* A script may take its start from one process and its end from another. */
        if (page->mode == STRETCHED) head_start = 2 * SECOND * __atomic_fetch_add(&page->processes, 1, __ATOMIC_RELAXED);
    }
    return __atomic_add_fetch(&elapsed, step(page, reading), __ATOMIC_RELAXED) + scripted_start(clock);
}

static struct timeval as_timeval(int64_t time) { return (struct timeval){time / SECOND, time % SECOND / 1000}; }

static int real_gettime(clockid_t clock, struct timespec *time)
{
    static int (*next)(clockid_t, struct timespec *);
    static bool sought;
    /* Seeking it may start an allocator that reads the clock. */
    if (!sought && !__atomic_exchange_n(&sought, true, __ATOMIC_RELAXED)) next = next_symbol("clock_gettime", NULL);
    return next ? next(clock, time) : syscall(SYS_clock_gettime, clock, time);
}

int64_t real_time(clockid_t clock)
{
    struct timespec time = {0};
    real_gettime(clock, &time);
    return nanoseconds(&time);
}

INTERPOSE(int, clock_gettime, (clockid_t clock, struct timespec *time))
{
    int status = real_gettime(clock, time);
    if (!status && is_scripted(CALLER)) *time = as_timespec(scripted(clock));
    return status;
}

INTERPOSE(int, timespec_get, (struct timespec *time, int base))
{
    int status = NEXT(timespec_get)(time, base);
    if (status == TIME_UTC && is_scripted(CALLER)) *time = as_timespec(scripted(CLOCK_REALTIME));
    return status;
}

INTERPOSE(int, gettimeofday, (struct timeval *time, void *zone))
{
    if (zone) syscall(SYS_gettimeofday, NULL, zone);
    if (time) *time = as_timeval(is_scripted(CALLER) ? scripted(CLOCK_REALTIME) : real_time(CLOCK_REALTIME));
    return 0;
}

INTERPOSE(time_t, time, (time_t *copy))
{
    time_t now = (is_scripted(CALLER) ? scripted(CLOCK_REALTIME) : real_time(CLOCK_REALTIME_COARSE)) / SECOND;
    if (copy) *copy = now;
    return now;
}

INTERPOSE(clock_t, clock, (void))
{
    clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
    return (is_scripted(CALLER) ? scripted(clock) : real_time(clock)) / (SECOND / CLOCKS_PER_SEC);
}

INTERPOSE(clock_t, times, (struct tms *used))
{
    if (!is_scripted(CALLER)) return NEXT(times)(used);
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK), now = scripted(CLOCK_PROCESS_CPUTIME_ID) / tick;
    if (used) *used = (struct tms){now, now / 4, now, now / 4};
    return now + UPTIME / tick;
}

/* Memory and counts of faults are measurements too. */
static void script_usage(struct rusage *usage)
{
    int64_t now = scripted(CLOCK_PROCESS_CPUTIME_ID);
    long count = (shared_page()->mode == STRETCHED ? 7654321 : 4321) + 4096 * readings;
    *usage = (struct rusage){.ru_utime = as_timeval(now), .ru_stime = as_timeval(now / 4)};
    usage->ru_maxrss = usage->ru_minflt = usage->ru_majflt = usage->ru_inblock = usage->ru_oublock = count;
    usage->ru_nvcsw = usage->ru_nivcsw = count;
}

INTERPOSE(int, getrusage, (int who, struct rusage *usage))
{
    int status = NEXT(getrusage)(who, usage);
    if (!status && is_scripted(CALLER)) script_usage(usage);
    return status;
}

#define WAIT(name, parameters, arguments)                                   \
    INTERPOSE(pid_t, name, parameters)                                      \
    {                                                                       \
        pid_t child = NEXT(name) arguments;                                 \
        if (child > 0 && usage && is_scripted(CALLER)) script_usage(usage); \
        return child;                                                       \
    }

WAIT(wait3, (int *status, int options, struct rusage *usage), (status, options, usage))
WAIT(wait4, (pid_t pid, int *status, int options, struct rusage *usage), (pid, status, options, usage))

/* The timers of libraries that otherwise keep the real clock. They count from about the program's start. */
#define TIMER(name)                                                             \
    INTERPOSE(double, name, (void))                                             \
    {                                                                           \
        if (is_scripted(NULL)) return scripted(CLOCK_PROCESS_CPUTIME_ID) / 1e9; \
        name##_function next = NEXT(name);                                      \
        return next ? next() : real_time(CLOCK_MONOTONIC) / 1e9;                \
    }

TIMER(omp_get_wtime)
TIMER(omp_get_wtime_)
TIMER(MPI_Wtime)
TIMER(mpi_wtime_)

/* For a time that a GPU measured. Where CUDA's runtime is linked statically, launch_witness.c calls this. */
void ciel_clock_interval(float *milliseconds)
{
    if (!is_scripted(NULL)) return;
    int64_t start = scripted(CLOCK_MONOTONIC);
    *milliseconds = (scripted(CLOCK_MONOTONIC) - start) / 1e6;
}

#define GPU_TIMER(name)                                                 \
    INTERPOSE(int, name, (float *milliseconds, void *start, void *end)) \
    {                                                                   \
        name##_function next = NEXT(name);                              \
        int error = next ? next(milliseconds, start, end) : 999;        \
        if (!error) ciel_clock_interval(milliseconds);                  \
        return error;                                                   \
    }

GPU_TIMER(cudaEventElapsedTime)
GPU_TIMER(cudaEventElapsedTime_v2)
GPU_TIMER(hipEventElapsedTime)
