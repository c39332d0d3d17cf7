/* Runs a grid in a fixed order: block by block, warp by warp, lowest ready lane first, each until it has to wait.

   A thread runs on whichever fiber is current and keeps that fiber only if it waits, so a kernel that never waits
   costs two switches a launch. */

enum { MULTIPROCESSORS = 132 };
enum { MAX_THREADS = 1024, MAX_NESTED_LAUNCHES = 64, POLLS_PER_TURN = 1024, MOST_IDLE_POLLS = 1 << 25 };

/* Why a lane is not ready. The three kinds of meeting end as soon as nothing else in the warp can run. */
enum wait { AT_BARRIER, AT_GRID, AT_WARP_OP, POLLING, MEET_LOCKSTEP, MEET_PRINTF, MEET_ACTIVE, WAITS };

struct thread {
    struct fiber *fiber; /* null until it first waits */
    uint3 index;
    struct ciel_frame *frame;
    uint64_t met; /* the time at which it last met other lanes */
    ciel_lanes mask;
    unsigned source;
    enum wait wait;
    enum ciel_warp_op op;
    long long value, result;
    const char *format;
};
struct warp { ciel_lanes ready, alive, waiting[WAITS]; unsigned meetings; };

uint3 ciel_thread_index, ciel_block_index;
dim3 ciel_block_shape, ciel_grid_shape;
const char *ciel_kernel_name;

static struct thread threads[MAX_THREADS];
static struct warp warps[MAX_THREADS / 32];
static unsigned thread_count, warp_count, lane_bits = 5, current, polls;
static unsigned idle_polls; /* since a thread last ended, or changed what another might wait for */
static cudaError_t launch_failure; /* as on a GPU, it lasts */
static int checks_races, is_cooperative;
static struct { uint64_t now, launch, block, barrier, acquired, fence; } times;
static int is_to_be_checked(void (*thread)(const void *));
static void finish_write(void), judge_early_reads(void), run_cooperatively(size_t shared);
static int votes_so_far, votes;
static void (*kernel)(const void *);
static const void *kernel_closure;
static struct fiber fibers[MAX_THREADS], *idle[MAX_THREADS];
static unsigned fiber_count, idle_count;
static size_t shared_limit = 48 * 1024;

/* Defined by the run in higher precision, whose values take more room, and whose rounding mode is meant for kernels too. */
extern char ciel_is_widened __attribute__((weak));

/* A stack, since the arguments of one launch may make another. */
static __thread struct shape shapes[MAX_NESTED_LAUNCHES];
static __thread unsigned shape_count;

#define EACH_LANE(lane, mask) \
    for (ciel_lanes rest_ = (mask), lane; rest_ && (lane = __builtin_ctzll(rest_), 1); rest_ &= rest_ - 1)
#define LANES (1u << lane_bits)
#define WARP_OF(thread) ((thread) >> lane_bits)
#define LANE_BIT(thread) (1ull << ((thread) & (LANES - 1)))

static void wake(struct warp *warp, enum wait wait, ciel_lanes lanes)
{
    warp->waiting[wait] &= ~lanes;
    warp->ready |= lanes;
}

static long long warp_result(const struct thread *lanes, ciel_lanes group, const struct thread *self)
{
    long long result = self->op == CIEL_MIN || self->op == CIEL_MAX || self->op == CIEL_AND ? self->value : 0;
    if (self->op == CIEL_SYNC) return 0;
    if (self->op == CIEL_SHUFFLE) return group >> self->source & 1 ? lanes[self->source].value : 0;
    EACH_LANE(lane, group) {
        long long value = lanes[lane].value;
        switch (self->op) {
        case CIEL_BALLOT: result |= (ciel_lanes)(value != 0) << lane; break;
        case CIEL_MATCH: result |= (ciel_lanes)(value == self->value) << lane; break;
        case CIEL_SUM: result += value; break;
        case CIEL_MIN: result = value < result ? value : result; break;
        case CIEL_MAX: result = value > result ? value : result; break;
        case CIEL_AND: result &= value; break;
        case CIEL_OR: result |= value; break;
        default: result ^= value; break;
        }
    }
    return result;
}

static void note_meeting(struct thread *lanes, ciel_lanes group)
{
    if (!checks_races) return;
    times.now++;
    EACH_LANE(lane, group) lanes[lane].met = times.now;
}

static void finish_warp_ops(struct warp *warp, struct thread *lanes)
{
    for (ciel_lanes left = warp->waiting[AT_WARP_OP], group; left; left &= ~group) {
        const struct thread *first = &lanes[__builtin_ctzll(left)];
        group = 0;
        EACH_LANE(lane, left) if (lanes[lane].mask == first->mask && lanes[lane].op == first->op) group |= 1ull << lane;
        if (first->mask & warp->alive & ~group) continue;
        EACH_LANE(lane, group) lanes[lane].result = warp_result(lanes, group, &lanes[lane]);
        note_meeting(lanes, first->mask);
        wake(warp, AT_WARP_OP, group);
    }
}

static int compare_meetings(const struct thread *a, const struct thread *b)
{
    int order = compare_progress(a->frame, b->frame);
    if (!order) order = compare(a->wait, b->wait);
    return order ? order : compare(a->value, b->value);
}

/* Lets the lanes go on that are furthest behind, and says what they waited for. */
static enum wait finish_meeting(struct warp *warp, struct thread *lanes, ciel_lanes waiting)
{
    const struct thread *first = &lanes[__builtin_ctzll(waiting)];
    ciel_lanes group = 0;
    EACH_LANE(lane, waiting) {
        int order = compare_meetings(&lanes[lane], first);
        if (order < 0) first = &lanes[lane], group = 0;
        if (order <= 0 && (first->wait != MEET_PRINTF || !strcmp(lanes[lane].format, first->format)))
            group |= 1ull << lane;
    }
    EACH_LANE(lane, group) lanes[lane].result = group;
    note_meeting(lanes, group);
    wake(warp, first->wait, group);
    return first->wait;
}

static int settle_warp(unsigned number)
{
    struct warp *warp = &warps[number];
    finish_warp_ops(warp, &threads[number * LANES]);
    ciel_lanes meeting = warp->waiting[MEET_LOCKSTEP] | warp->waiting[MEET_PRINTF] | warp->waiting[MEET_ACTIVE];
    if (warp->ready || !meeting) return warp->ready != 0;
    /* It may be spinning on a volatile flag that another warp is to set. */
    return finish_meeting(warp, &threads[number * LANES], meeting) != MEET_LOCKSTEP || ++warp->meetings % POLLS_PER_TURN;
}

static void __attribute__((noreturn)) deadlock(unsigned number)
{
    const struct warp *warp = &warps[number];
    ciel_lanes stuck = warp->waiting[AT_WARP_OP];
    const struct thread *first = &threads[number * LANES + __builtin_ctzll(stuck)];
    fatal("deadlock in kernel %s, block (%u,%u,%u): thread (%u,%u,%u) waits in a warp function with mask 0x%08llx for "
          "lanes that wait %s. Every lane in a mask must make the same call with the same mask.",
          ciel_kernel_name, ciel_block_index.x, ciel_block_index.y, ciel_block_index.z, first->index.x, first->index.y,
          first->index.z, first->mask,
          first->mask & warp->waiting[AT_BARRIER] ? "at __syncthreads" : "in another warp function");
}

static int wake_block(enum wait wait)
{
    ciel_lanes any = 0;
    for (struct warp *warp = warps; warp < warps + warp_count; warp++) {
        wake(warp, wait, warp->waiting[wait]);
        any |= warp->ready;
    }
    return any != 0;
}

static void start_block(void)
{
    times.block = times.barrier = ++times.now;
    times.acquired = 0;
    for (unsigned number = 0; number < warp_count; number++) {
        unsigned left = thread_count - number * LANES;
        warps[number].ready = warps[number].alive = ~0ull >> (64 - (left < LANES ? left : LANES));
        warps[number].meetings = 0;
    }
}

static int step(uint3 *index, dim3 shape)
{
    if (++index->x < shape.x) return 1;
    index->x = 0;
    if (++index->y < shape.y) return 1;
    index->y = 0;
    return ++index->z < shape.z;
}

/* No warp of the block can go on by itself. Returns 0 at the end of the grid, or when a cooperative block stops. */
static int settle_block(void)
{
    if (wake_block(POLLING)) return 1;
    for (unsigned number = 0; number < warp_count; number++)
        if (warps[number].waiting[AT_WARP_OP]) deadlock(number);
    votes = votes_so_far;
    votes_so_far = 0;
    times.barrier = ++times.now;
    if (wake_block(AT_BARRIER)) return 1;
    if (is_cooperative || !step(&ciel_block_index, ciel_grid_shape)) return 0;
    start_block();
    return 1;
}

/* Makes the next thread current. Returns 0 at the end of the grid. */
static inline int choose_thread(void)
{
    unsigned number = WARP_OF(current);
    if (checks_races) finish_write();
    while (!warps[number].ready && !settle_warp(number)) {
        if (++number < warp_count) continue;
        if (!settle_block()) return 0;
        number = 0;
    }
    current = number * LANES + __builtin_ctzll(warps[number].ready);
    warps[number].ready &= warps[number].ready - 1;
    ciel_thread_index = threads[current].index;
    polls = 0;
    return 1;
}

static void run_threads(void)
{
    arrive(NULL);
    for (;;) {
        kernel(kernel_closure);
        threads[current].fiber = NULL;
        warps[WARP_OF(current)].alive &= ~LANE_BIT(current);
        idle_polls = 0;
        struct fiber *next = choose_thread() ? threads[current].fiber : &host_fiber;
        if (next) {
            idle[idle_count++] = running_fiber;
            switch_to(next);
        }
    }
}

static struct fiber *idle_fiber(void)
{
    if (idle_count) return idle[--idle_count];
    give_stack(&fibers[fiber_count], fiber_count);
    start_fiber(&fibers[fiber_count], run_threads);
    return &fibers[fiber_count++];
}

static inline void run_next_thread(void)
{
    switch_to(!choose_thread() ? &host_fiber : threads[current].fiber ? threads[current].fiber : idle_fiber());
}

static inline long long wait_for(enum wait wait)
{
    struct thread *self = &threads[current];
    if (!in_kernel) fatal("a barrier or warp function was called outside a kernel.");
    self->fiber = running_fiber;
    self->frame = ciel_innermost;
    self->wait = wait;
    warps[WARP_OF(current)].waiting[wait] |= LANE_BIT(current);
    run_next_thread();
    ciel_innermost = self->frame;
    return self->result;
}

void ciel_configure(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    if (in_kernel)
        fatal("kernel %s launches a kernel, and dynamic parallelism is not supported. " USE_A_GPU, ciel_kernel_name);
    shapes[shape_count++ % MAX_NESTED_LAUNCHES] = (struct shape){grid, block, shared, stream};
}

static int within(dim3 shape, unsigned x, unsigned y, unsigned z)
{
    return shape.x - 1 < x && shape.y - 1 < y && shape.z - 1 < z;
}

static void launch(const struct work *work)
{
    struct shape shape = work->shape;
    unsigned count = shape.block.x * shape.block.y * shape.block.z;
    if (!within(shape.grid, INT_MAX, 65535, 65535) || !within(shape.block, 1024, 1024, 64) || count > MAX_THREADS) {
        ciel_fail(cudaErrorInvalidConfiguration);
        return;
    }
    if (shape.shared > (&ciel_is_widened ? CIEL_SHARED_BYTES : shared_limit)) {
        ciel_fail(cudaErrorInvalidValue);
        return;
    }
    if (launch_failure) return;
    pthread_mutex_lock(&device_lock);
    /* The host's rounding mode does not reach a GPU. */
    int rounding = &ciel_is_widened ? FE_TONEAREST : fegetround();
    if (rounding != FE_TONEAREST) fesetround(FE_TONEAREST);
    struct ciel_frame *host_frame = ciel_innermost;
    checks_races = is_to_be_checked(work->thread);
    times.launch = ++times.now;
    lane_bits = __builtin_ctz(work->lanes);
    in_kernel = 1;
    ciel_kernel_name = work->name;
    kernel = work->thread;
    kernel_closure = work->from;
    ciel_grid_shape = shape.grid;
    ciel_block_shape = shape.block;
    ciel_block_index = (uint3){0, 0, 0};
    thread_count = count;
    warp_count = WARP_OF(count + LANES - 1);
    uint3 index = {0, 0, 0};
    for (unsigned number = 0; number < count; number++, step(&index, shape.block)) threads[number].index = index;
    current = 0;
    is_cooperative = shape.is_cooperative;
    if (is_cooperative) {
        run_cooperatively(&ciel_is_widened ? CIEL_SHARED_BYTES : shape.shared);
    } else {
        start_block();
        run_next_thread();
    }
    if (checks_races) judge_early_reads();
    in_kernel = 0;
    ciel_innermost = host_frame;
    if (rounding != FE_TONEAREST) fesetround(rounding);
    pthread_mutex_unlock(&device_lock);
}

void ciel_run(const char *name, void (*thread)(const void *), const void *closure, size_t bytes, unsigned lanes)
{
    if (!shape_count) fatal("kernel %s was called without <<<grid, block>>>.", name);
    struct shape shape = shapes[--shape_count % MAX_NESTED_LAUNCHES];
    submit(shape.stream, (struct work){launch, .shape = shape, .name = name, .thread = thread, .lanes = lanes}, closure,
           bytes);
}

cudaError_t ciel_allow_shared(int bytes)
{
    if (bytes < 0 || bytes > CIEL_SHARED_BYTES) return ciel_fail(cudaErrorInvalidValue);
    if ((size_t)bytes > shared_limit) shared_limit = bytes;
    return cudaSuccess;
}
