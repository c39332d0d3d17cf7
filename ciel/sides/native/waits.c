/* Sleeping and timed waits under a scripted clock. Each takes as long as it really would, and the clock then shows it.
 * A deadline's value tells whether it came from a scripted clock, since those lie far ahead of the real ones. */
#include "clock.h"

#include <errno.h>
#include <unistd.h>

struct deadline {
    const struct timespec *time; /* what to wait for */
    struct timespec real;
    int64_t elapsed; /* what the scripted clock shows by then; 0 for a deadline that is not its own */
};

static void translate(struct deadline *deadline, const struct timespec *time)
{
    struct page *page = shared_page();
    *deadline = (struct deadline){.time = time};
    if (page->mode == REAL || !time || time->tv_sec < 0 || time->tv_sec >= 1ll << 32) return;
    int64_t at = nanoseconds(time);
    clockid_t clock = at >= page->date ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    if (clock == CLOCK_MONOTONIC && (at < UPTIME || at >= 2 * UPTIME)) return;
    deadline->elapsed = at - scripted_start(clock);
    int64_t left = deadline->elapsed - scripted_elapsed();
    deadline->real = as_timespec(real_time(clock) + (left > 0 ? left : 0));
    deadline->time = &deadline->real;
}

#define TIMED(name, parameters, arguments, expired)    \
    INTERPOSE(int, name, parameters)                   \
    {                                                  \
        struct deadline deadline;                      \
        translate(&deadline, time);                    \
        time = deadline.time;                          \
        int status = NEXT(name) arguments;             \
        if (expired) advance_to(deadline.elapsed);     \
        return status;                                 \
    }

#define UNTIL const struct timespec *time
#define ON_OBJECT(name, expired) TIMED(name, (void *object, UNTIL), (object, time), expired)
#define ON_CLOCK(name, expired) TIMED(name, (void *object, clockid_t clock, UNTIL), (object, clock, time), expired)
#define ON_TWO(name, expired) TIMED(name, (void *object, void *other, UNTIL), (object, other, time), expired)

enum { THRD_TIMEDOUT = 4 };

ON_TWO(pthread_cond_timedwait, status == ETIMEDOUT)
ON_TWO(pthread_timedjoin_np, status == ETIMEDOUT)
ON_TWO(cnd_timedwait, status == THRD_TIMEDOUT)
ON_OBJECT(mtx_timedlock, status == THRD_TIMEDOUT)
ON_OBJECT(pthread_mutex_timedlock, status == ETIMEDOUT)
ON_OBJECT(pthread_rwlock_timedrdlock, status == ETIMEDOUT)
ON_OBJECT(pthread_rwlock_timedwrlock, status == ETIMEDOUT)
ON_OBJECT(sem_timedwait, status && errno == ETIMEDOUT)
ON_CLOCK(pthread_mutex_clocklock, status == ETIMEDOUT)
ON_CLOCK(pthread_rwlock_clockrdlock, status == ETIMEDOUT)
ON_CLOCK(pthread_rwlock_clockwrlock, status == ETIMEDOUT)
ON_CLOCK(sem_clockwait, status && errno == ETIMEDOUT)
TIMED(pthread_cond_clockwait, (void *object, void *mutex, clockid_t clock, UNTIL), (object, mutex, clock, time), status == ETIMEDOUT)

/* The waits of std::future, which libstdc++ hands straight to the kernel. */
#define FUTURE(name)                                                                                                \
    INTERPOSE(bool, name, (void *self, unsigned *address, unsigned value, bool timed, int64_t seconds, int64_t rest)) \
    {                                                                                                               \
        struct timespec time = {seconds, rest};                                                                     \
        struct deadline deadline;                                                                                   \
        translate(&deadline, &time);                                                                                \
        bool woken = NEXT(name)(self, address, value, timed, deadline.time->tv_sec, deadline.time->tv_nsec);        \
        if (!woken) advance_to(deadline.elapsed);                                                                   \
        return woken;                                                                                               \
    }

FUTURE(_ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE)
FUTURE(_ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE)

static int slept(int status, int64_t length, void *caller)
{
    if (!status && shared_page()->mode != REAL && is_program(caller)) advance_to(scripted_elapsed() + length);
    return status;
}

INTERPOSE(int, clock_nanosleep, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left))
{
    if (!(flags & TIMER_ABSTIME)) {
        int64_t length = time ? nanoseconds(time) : 0;
        return slept(NEXT(clock_nanosleep)(clock, flags, time, left), length, CALLER);
    }
    struct deadline deadline;
    translate(&deadline, time);
    int status = NEXT(clock_nanosleep)(clock, flags, deadline.time, left);
    if (!status) advance_to(deadline.elapsed);
    return status;
}

INTERPOSE(int, nanosleep, (const struct timespec *time, struct timespec *left))
{
    int64_t length = time ? nanoseconds(time) : 0;
    return slept(NEXT(nanosleep)(time, left), length, CALLER);
}

INTERPOSE(int, usleep, (useconds_t length)) { return slept(NEXT(usleep)(length), length * 1000ll, CALLER); }
INTERPOSE(unsigned, sleep, (unsigned length)) { return slept(NEXT(sleep)(length), length * SECOND, CALLER); }
