/* Evaluates batches of inputs that Ciel puts in a shared file; a byte on the socket starts and ends each batch.
 *
 * A call on the host that crashes, exits or runs too long is left by a jump, which is a thousand times cheaper than a
 * new process. That may damage the program's state, so Ciel confirms every finding in a new process. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* evaluator.py has the same constants and layout. Times are in microseconds. */
enum { ROWS = 1 << 16, MOST_ARGUMENTS = 32, SLOW_CALLS = 8, TICKS = 3 };
enum { HUNG = 128, EXITED = 129, THREW = 130 }; /* a row's status; below these it is 0, or a signal's number */
#define FRESH (INT64_C(1) << 32) /* in `which`: make each call in a process of its own; probe.py has it too */

static struct {
    int64_t which, arity, count, patience, timeout, allowance;
    volatile int64_t done;
    int64_t unused;
    char error[256];
    uint8_t status[ROWS];
    int64_t results[ROWS];
    int64_t inputs[ROWS * MOST_ARGUMENTS];
} *shared;

extern int ciel_hunt_one(int which, const int64_t *inputs, int64_t *result) __attribute__((weak));
extern const char *ciel_hunt_launch(int which, int arity, int count, size_t slots, const int64_t *inputs,
                                    int64_t *results) __attribute__((weak));
extern void __real_exit(int status) __attribute__((noreturn));

static sigjmp_buf escape;
static volatile sig_atomic_t calling, out_of_time;
static int64_t batch_end, watched_row, watched_since, watched_cpu, watched_ticks;
static pid_t main_thread;

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000) + time.tv_nsec / 1000;
}

static int can_escape(void) { return calling && syscall(SYS_gettid) == main_thread; }

static void on_crash(int number)
{
    if (can_escape())
        siglongjmp(escape, number);
    signal(number, SIG_DFL);
    raise(number);
}

/* Patience counts processor time, so that a busy machine does not make calls look slow. */
static void on_tick(int number)
{
    int64_t wall = now(CLOCK_MONOTONIC);
    (void)number;
    out_of_time = wall > batch_end;
    if (!can_escape())
        return;
    int64_t cpu = now(CLOCK_THREAD_CPUTIME_ID);
    if (watched_row != shared->done) {
        watched_row = shared->done;
        watched_since = wall;
        watched_cpu = cpu;
        watched_ticks = 0;
    } else if (++watched_ticks >= TICKS) {
        if (cpu - watched_cpu >= shared->patience || wall - watched_since >= shared->timeout)
            siglongjmp(escape, HUNG);
    }
}

void __wrap_exit(int status)
{
    if (can_escape())
        siglongjmp(escape, EXITED);
    __real_exit(status);
}

static void tick_every(int64_t period)
{
    struct timeval time = {period / 1000000, period % 1000000};
    struct itimerval timer = {time, time};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void call_each(int64_t end)
{
    static fenv_t environment;
    static int slow_calls;
    fegetenv(&environment);
    slow_calls = out_of_time = 0;
    watched_row = -1;
    batch_end = now(CLOCK_MONOTONIC) + shared->allowance;
    tick_every(shared->patience / TICKS + 1);
    int status = sigsetjmp(escape, 1);
    if (status) {
        calling = 0;
        fesetenv(&environment); /* a handler starts with flush-to-zero off, and the jump keeps that */
        shared->status[shared->done++] = status;
        slow_calls += status == HUNG;
    }
    for (int64_t row = shared->done; row < end && slow_calls < SLOW_CALLS && !out_of_time;) {
        calling = 1;
        int threw = ciel_hunt_one(shared->which & ~FRESH, shared->inputs + row * shared->arity, shared->results + row);
        calling = 0;
        shared->status[row] = threw ? THREW : 0;
        shared->done = ++row;
    }
    tick_every(0);
}

/* For a function that keeps state. This process makes no call itself, so each child starts as a new program does. */
static void call_each_afresh(void)
{
    enum { CAME_BACK = 99 };
    int64_t end = now(CLOCK_MONOTONIC) + shared->allowance;
    int slow_calls = 0;
    while (shared->done < shared->count && slow_calls < SLOW_CALLS && now(CLOCK_MONOTONIC) < end) {
        int64_t row = shared->done;
        int ending = 0;
        pid_t child = fork();
        if (child < 0)
            return;
        if (!child) {
            main_thread = getpid();
            call_each(row + 1);
            _exit(CAME_BACK);
        }
        while (waitpid(child, &ending, 0) < 0 && errno == EINTR) {}
        if (shared->done > row)
            slow_calls += shared->status[row] == HUNG;
        else if (!WIFEXITED(ending) || WEXITSTATUS(ending) != CAME_BACK)
            shared->status[shared->done++] = WIFSIGNALED(ending) ? WTERMSIG(ending) : EXITED;
    }
}

static void launch(void)
{
    const char *error = ciel_hunt_launch(shared->which, shared->arity, shared->count, ROWS * (MOST_ARGUMENTS + 1),
                                         shared->inputs, shared->results);
    if (error) { /* a kernel's fault spoils the context for good */
        snprintf(shared->error, sizeof shared->error, "%s", error);
        _exit(1);
    }
    shared->done = shared->count;
}

static void catch_signals(void)
{
    static char spare_stack[1 << 17];
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigaltstack(&stack, NULL);
    sigfillset(&action.sa_mask);
    for (size_t n = 0; n < sizeof crashes / sizeof *crashes; n++)
        sigaction(crashes[n], &action, NULL);
    action.sa_handler = on_tick;
    sigaction(SIGALRM, &action, NULL);
}

int main(int count, char **words)
{
    if (count != 3) /* Ciel runs it without arguments to read why it cannot start */
        return 0;
    int file = open(words[1], O_RDWR | O_CLOEXEC), channel = atoi(words[2]);
    struct rlimit no_core = {0, 0};
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        return 1;
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    setrlimit(RLIMIT_CORE, &no_core);
    main_thread = getpid();
    shared->count = 0;
    ciel_hunt_launch ? launch() : catch_signals();
    for (char byte = 0; write(channel, &byte, 1) == 1;) {
        ssize_t got;
        while ((got = read(channel, &byte, 1)) < 0 && errno == EINTR) {}
        if (got != 1)
            break;
        ciel_hunt_launch ? launch() : shared->which & FRESH ? call_each_afresh() : call_each(shared->count);
    }
    _exit(0);
}
