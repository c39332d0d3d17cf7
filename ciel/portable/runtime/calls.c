/* What a running kernel calls: barriers, warp functions, printing, and the ways in which it fails. */

void __syncthreads(void) { wait_for(AT_BARRIER); }

/* `votes` lasts until the next barrier ends, which takes every thread that has yet to read it. */
int __syncthreads_count(int predicate)
{
    votes_so_far += predicate != 0;
    __syncthreads();
    return votes;
}

int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
unsigned ciel_lane(void) { return current % LANES; }

long long ciel_warp(ciel_lanes mask, enum ciel_warp_op op, long long value, unsigned source)
{
    struct thread *self = &threads[current];
    self->mask = mask;
    self->op = op;
    self->value = value;
    self->source = source % LANES;
    return wait_for(AT_WARP_OP);
}

static void count_idle_poll(void)
{
    if (++idle_polls < MOST_IDLE_POLLS) return;
    fatal("kernel %s, block (%u,%u,%u), keeps waiting for something that no thread of its block does. Here blocks run "
          "one after another, and the host waits for them. " USE_A_GPU, ciel_kernel_name, ciel_block_index.x,
          ciel_block_index.y, ciel_block_index.z);
}

static ciel_lanes meet(enum wait wait, long place)
{
    if (wait == MEET_LOCKSTEP) count_idle_poll();
    threads[current].value = place;
    return wait_for(wait);
}

ciel_lanes ciel_active_lanes(long place) { return meet(MEET_ACTIVE, place); }

void ciel_poll(void)
{
    if (!in_kernel) return;
    if (checks_races) finish_write();
    count_idle_poll();
    if (++polls >= POLLS_PER_TURN) wait_for(POLLING);
}

void ciel_fence(void)
{
    if (in_kernel) times.fence = times.now;
    ciel_poll();
}

int ciel_is_in_kernel(void) { return in_kernel; }

int ciel_regroups(int is_known)
{
    static enum { NOT_ASKED, NOTHING, UNKNOWN, ALL } which;
    if (which == NOT_ASKED) {
        const char *asked = getenv("CIEL_REGROUP");
        which = !asked ? NOTHING : strcmp(asked, "all") ? UNKNOWN : ALL;
    }
    return which == ALL || (which == UNKNOWN && !is_known);
}

int ciel_lean_direction(void)
{
    static int direction;
    if (!direction) direction = getenv("CIEL_LEAN_DOWN") ? -1 : 1;
    return direction;
}

static __thread int leaning, mode_when_upright;

void ciel_lean(const void *terms)
{
    (void)terms;
    if (leaning++) return;
    mode_when_upright = fegetround();
    fesetround(ciel_lean_direction() > 0 ? FE_UPWARD : FE_DOWNWARD);
}

void ciel_upright(const void *total)
{
    (void)total;
    if (!--leaning) fesetround(mode_when_upright);
}

void ciel_lockstep(long place)
{
    if (in_kernel) meet(MEET_LOCKSTEP, place);
}

/* A warp prints one statement for all its lanes before the next. */
int ciel_printf(const char *format, ...)
{
    va_list arguments;
    if (in_kernel) {
        threads[current].format = format;
        meet(MEET_PRINTF, 0);
    }
    va_start(arguments, format);
    int written = in_kernel ? hold(format, arguments) : vprintf(format, arguments);
    va_end(arguments);
    return written;
}

/* No launch follows, so the stacks of the waiting threads are simply left. */
static void __attribute__((noreturn)) fail_launch(cudaError_t error)
{
    if (!in_kernel) abort();
    launch_failure = error;
    switch_to(&host_fiber);
    __builtin_unreachable();
}

void __trap(void) { fail_launch(cudaErrorLaunchFailure); }

void ciel_assert_fail(const char *test, const char *file, unsigned line, const char *function)
{
    if (!in_kernel) __assert_fail(test, file, line, function);
    fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file, line,
            ciel_kernel_name, ciel_block_index.x, ciel_block_index.y, ciel_block_index.z, ciel_thread_index.x,
            ciel_thread_index.y, ciel_thread_index.z, test);
    fail_launch(cudaErrorAssert);
}

void ciel_refuse_shuffle(int width, int operand)
{
    fatal("kernel %s shuffles by %d within %d lanes, and a warp has %u here. The width must be a power of two that "
          "fits a warp. HIP has 64 lanes, or 32 when the other side's GPU has.", ciel_kernel_name, operand, width, LANES);
}

long long clock64(void)
{
    static long long ticks;
    idle_polls = 0;
    ciel_poll();
    return ticks += 100;
}
