/* Plain reads of memory that other threads change with atomics, with nothing to order the two.

   Programs do that on purpose to start a compare-and-swap, or to skip a needless atomic. Such a read is a *peek*: the
   thread goes on to an atomic on the same address, other than a sum, before it writes anything. A place in the code
   that has peeked once may read early. Any other takes a partial result for the whole, and is refused when the launch
   ends. */

enum { RECENT_READS = 8, READING_PLACES = 4093 };
static struct recent {
    struct { const void *address, *code; uint64_t time; } reads[RECENT_READS];
    unsigned count;
} recent[MAX_THREADS];
static struct reading_place { const void *code; char peeks, is_early; } reading_places[READING_PLACES];
static int has_new_early_read;

static struct reading_place *reading_place(const void *code)
{
    unsigned bucket = (uintptr_t)code % READING_PLACES;
    for (unsigned tried = 0; reading_places[bucket].code && reading_places[bucket].code != code; tried++) {
        if (tried == READING_PLACES) fatal("kernel %s has too many reads beside atomics to check.", ciel_kernel_name);
        bucket = (bucket + 1) % READING_PLACES;
    }
    reading_places[bucket].code = code;
    return &reading_places[bucket];
}

static inline void remember_access(const void *address, int writes, const void *code)
{
    struct recent *own = &recent[current];
    if (writes) own->count = 0;
    else own->reads[own->count++ % RECENT_READS] = (__typeof__(*own->reads)){address, code, times.now};
}

static void note_peeks(const void *address, enum ciel_atomic_op op)
{
    struct recent *own = &recent[current];
    for (unsigned index = 0; op != CIEL_COUNTS && index < own->count && index < RECENT_READS; index++)
        if (own->reads[index].address == address && own->reads[index].time >= times.block)
            reading_place(own->reads[index].code)->peeks = 1;
    own->count = 0;
}

static void note_early_read(const void *code)
{
    struct reading_place *place = reading_place(code);
    has_new_early_read |= !place->is_early;
    place->is_early = 1;
}

static void judge_early_reads(void)
{
    if (!has_new_early_read) return;
    has_new_early_read = 0;
    for (struct reading_place *place = reading_places; place < reading_places + READING_PLACES; place++) {
        if (!place->is_early || place->peeks) continue;
        say_where(place->code);
        fatal("a data race in kernel %s: a thread reads memory that other threads change with atomics, with nothing to "
              "order the two, so the value depends on how a GPU schedules them. Read it after __syncthreads() or in "
              "a later kernel, or make the read volatile if any value will do.", ciel_kernel_name);
    }
}
