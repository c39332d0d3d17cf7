/* Finds threads of one launch that use the same memory, one of them changing it, with nothing to order them. Run one
   after another they would give a value that a GPU need not give. It works when CIEL_CHECK_RACES is set, in a build
   that reports every access.

   Each word remembers its last write and two reads. Time passes at every synchronisation, so an earlier access is
   ordered if it is older than one that binds the two threads. In doubt it counts as ordered. */

/* An ATOMIC write may be a lock or a flag: whoever sees it may rely on what came before. A RELAXED one orders
   nothing. */
enum access_kind { PLAIN, VOLATILE, ATOMIC, RELAXED };
struct access { uint64_t time : 48, thread : 10, bytes : 4, kind : 2; };
struct word { struct access write, reads[2]; int32_t read_at[2]; /* from the kernel's code */ };

enum { PAGE_WORDS = 1024, PAGE_BUCKETS = 1 << 18, KEPT_BYTES = 256 };
struct page { uintptr_t number; struct page *next; struct word words[PAGE_WORDS]; };
static struct page **pages;

/* A write is judged once it has been made, since storing the value that is already there harms no one. */
static struct {
    const char *address, *code;
    size_t size;
    enum access_kind kind;
    char before[KEPT_BYTES];
} pending;

/* Ciel reads this, and warns that the check was not complete. */
static void say_check_is_partial(const char *what, unsigned long long launches)
{
    fprintf(stderr, "ciel host runner checked: only the first %llu launches in full, and %s\n", launches, what);
}

/* Checking is ten times slower than running. So that a long program's later kernels are reached at all, only the first,
   second, fourth, eighth ... launch of each is checked after the seconds that CIEL_CHECK_RACES gives. */
enum { KERNEL_BUCKETS = 4093 };
static uint64_t launches_checked;

static int is_to_be_checked(void (*thread)(const void *))
{
    static struct { void (*thread)(const void *); uint64_t launches; } kernels[KERNEL_BUCKETS];
    static int is_asked = -1, has_skipped;
    static double deadline;
    struct timespec clock;
    if (!is_asked) return 0;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &clock); /* the program's own clock may be scripted */
    double now = clock.tv_sec + clock.tv_nsec * 1e-9;
    if (is_asked < 0) {
        const char *seconds = getenv("CIEL_CHECK_RACES");
        if (!(is_asked = seconds != NULL)) return 0;
        deadline = now + atof(seconds);
    }
    unsigned bucket = (uintptr_t)thread % KERNEL_BUCKETS;
    uint64_t launches = kernels[bucket].launches = kernels[bucket].thread == thread ? kernels[bucket].launches + 1 : 1;
    kernels[bucket].thread = thread;
    if (now < deadline || !(launches & (launches - 1))) return launches_checked++, 1;
    if (!has_skipped) say_check_is_partial("a sample of the others", launches_checked);
    has_skipped = 1;
    return 0;
}

static void *shadow_memory(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (memory) return memory;
    say_check_is_partial("no others, for lack of memory", launches_checked - 1);
    _exit(0);
}

static int is_built_in(const void *address)
{
    return lies_in(address, &ciel_thread_index, sizeof(uint3)) || lies_in(address, &ciel_block_index, sizeof(uint3)) ||
           lies_in(address, &ciel_block_shape, sizeof(dim3)) || lies_in(address, &ciel_grid_shape, sizeof(dim3));
}

static struct word *word_at(uintptr_t address)
{
    uintptr_t number = address / 4 / PAGE_WORDS;
    if (!pages) pages = shadow_memory(PAGE_BUCKETS * sizeof *pages);
    struct page **link = &pages[number % PAGE_BUCKETS];
    while (*link && (*link)->number != number) link = &(*link)->next;
    if (!*link) {
        *link = shadow_memory(sizeof **link);
        (*link)->number = number;
    }
    return &(*link)->words[address / 4 % PAGE_WORDS];
}

static void __attribute__((noreturn)) report_race(struct access earlier, int wrote, int writes, const char *address,
                                                  const char *code)
{
    const uint3 *self = &threads[current].index, *other = &threads[earlier.thread].index;
    int same_block = earlier.time >= times.block, same_warp = same_block && WARP_OF(earlier.thread) == WARP_OF(current);
    say_where(code);
    fatal("a data race in kernel %s: thread (%u,%u,%u) of block (%u,%u,%u) %s %s memory that thread (%u,%u,%u) of %s "
          "%s, with nothing to order the two, so the result depends on how a GPU schedules them. %s",
          ciel_kernel_name, self->x, self->y, self->z, ciel_block_index.x, ciel_block_index.y, ciel_block_index.z,
          writes ? "writes" : "reads", is_shared(address) ? "shared" : "global", other->x, other->y, other->z,
          same_warp ? "the same warp" : same_block ? "another warp" : "another block", wrote ? "writes" : "reads",
          same_warp    ? "Put __syncwarp() between the accesses, make them volatile, or use an atomic."
          : same_block ? "Put __syncthreads() between the accesses, or use an atomic."
                       : "Use an atomic, or two kernels.");
}

/* Another warp runs only when this one has finished, waits at a barrier, or spins. */
static int is_spinning(unsigned thread)
{
    const struct warp *warp = &warps[WARP_OF(thread)];
    return (warp->alive & ~warp->waiting[AT_BARRIER] & LANE_BIT(thread)) != 0;
}

static inline int is_ordered(struct access earlier, int wrote, enum access_kind kind, int writes, const char *address)
{
    if (earlier.time < times.launch || earlier.time <= times.acquired) return 1;
    if ((earlier.kind >= ATOMIC && kind != PLAIN) || (kind >= ATOMIC && earlier.kind != PLAIN)) return 1;
    if (earlier.time < times.block) return earlier.kind == VOLATILE || (kind == VOLATILE && !writes) || is_shared(address);
    if (earlier.thread == current || earlier.time < times.barrier) return 1;
    if (WARP_OF(earlier.thread) != WARP_OF(current))
        return earlier.kind == VOLATILE && (wrote ? kind == VOLATILE : is_spinning(earlier.thread));
    /* A volatile access is made only when no lane of the warp is behind it. */
    return earlier.kind == VOLATILE || (threads[earlier.thread].met > earlier.time && threads[current].met > earlier.time);
}

static inline void check_word(struct word *word, struct access now, int writes, const char *address, const char *code)
{
    struct access last = word->write;
    if (last.bytes & now.bytes) {
        /* A plain store that frees a lock, or a count that hands on what an earlier atomic made known. */
        int follows_on = last.thread == current || now.kind == RELAXED;
        if (writes && last.kind == ATOMIC && last.time >= times.launch && follows_on) now.kind = ATOMIC;
        if (!is_ordered(last, 1, now.kind, writes, address)) {
            if (writes || last.kind < ATOMIC) report_race(last, 1, writes, address, code);
            note_early_read(code);
        }
        /* Whoever reads a flag may rely on all that was done before it was set. */
        int from_afar = last.time < times.block || WARP_OF(last.thread) != WARP_OF(current) || last.kind == ATOMIC;
        int is_flag = last.kind == VOLATILE || last.kind == ATOMIC;
        if (is_flag && now.kind != PLAIN && from_afar && last.time > times.acquired) times.acquired = last.time;
    }
    if (!writes) {
        int slot = word->reads[0].time >= times.barrier && word->reads[0].thread != current;
        word->reads[slot] = now;
        word->read_at[slot] = code - (const char *)kernel;
        return;
    }
    for (int slot = 0; slot < 2; slot++) {
        struct access read = word->reads[slot];
        if (!(read.bytes & now.bytes) || is_ordered(read, 0, now.kind, 1, address)) continue;
        if (now.kind < ATOMIC) report_race(read, 0, 1, address, code);
        note_early_read((const char *)kernel + word->read_at[slot]);
    }
    word->write = now;
}

static void check_range(const char *address, size_t size, enum access_kind kind, int writes, const char *code)
{
    for (uintptr_t at = (uintptr_t)address, end = at + size; at < end; at = (at | 3) + 1) {
        unsigned bytes = 15u << at % 4 & (end - (at & ~3ul) < 4 ? (1u << end % 4) - 1 : 15);
        check_word(word_at(at), (struct access){times.now, current, bytes, kind}, writes, address, code);
    }
    if (writes && kind != PLAIN) times.now++;
}

static void finish_write(void)
{
    size_t size = pending.size;
    pending.size = 0;
    if (size && (size > KEPT_BYTES || pending.kind != PLAIN || memcmp(pending.before, pending.address, size)))
        check_range(pending.address, size, pending.kind, 1, pending.code);
}

static void check_access(const void *address, size_t size, enum access_kind kind, int writes, const void *code)
{
    if (!in_kernel || is_private(address) || is_built_in(address)) return;
    remember_access(address, writes, code);
    /* A plain read may come between the report of a copy's write and the write itself. */
    if (writes || kind != PLAIN) finish_write();
    if (!writes) return check_range(address, size, kind, 0, code);
    pending.address = address, pending.code = code, pending.size = size, pending.kind = kind;
    if (size <= KEPT_BYTES) memcpy(pending.before, address, size);
}

/* The check is linked with --wrap for these. Memory that a thread frees is not reused, or its next owner would seem to
   race with the last. */
#define KEEP_IN_KERNELS(name) \
    void __real_##name(void *, size_t) __attribute__((weak)); \
    void __wrap_##name(void *pointer, size_t size) { if (!in_kernel && __real_##name) __real_##name(pointer, size); }
KEEP_IN_KERNELS(free) KEEP_IN_KERNELS(_ZdlPv) KEEP_IN_KERNELS(_ZdaPv) KEEP_IN_KERNELS(_ZdlPvm) KEEP_IN_KERNELS(_ZdaPvm)
