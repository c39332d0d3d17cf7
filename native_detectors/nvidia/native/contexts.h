/* Each context's counts. They stay on the device, and are read when the program waits for it anyway. */

enum { MOST_COPIES = 1 << 15 };
enum { PATIENCE = 20 }; /* reading at waits takes at most one part in this of the time */
enum reading { IF_DUE, IF_CHANGED, NOW, AFTER_WAITING };

struct table {
    device_address cells;
    size_t bytes;
    struct record *record;
    uint64_t changes_read, births;
};

static struct context {
    struct context *older;
    handle handle, stream; /* the stream is the library's own */
    unsigned long long id;
    _Atomic bool has_ended;
    bool is_unread;
    int processors;
    double due;
    device_address changes; /* a count for each table */
    size_t table_count;
    struct table tables[MOST_COPIES];
    uint64_t changes_now[MOST_COPIES];
} *_Atomic contexts;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

static struct context *current_context(void) {
    handle current;
    unsigned long long id;
    if (nv.cuCtxGetCurrent(&current) || !current || nv.cuCtxGetId(current, &id)) return NULL;
    struct context *context = contexts;
    while (context && (context->id != id || context->has_ended)) context = context->older;
    if (!context && (context = calloc(1, sizeof *context))) {
        int device;
        if (!nv.cuCtxGetDevice(&device)) nv.cuDeviceGetAttribute(&context->processors, PROCESSORS, device);
        context->handle = current, context->id = id, context->older = contexts;
        contexts = context;
    }
    return context;
}

/* It runs without the lock, inside the driver. */
static void end_context(handle ending) {
    for (struct context *context = contexts; context; context = context->older)
        if (context->handle == ending) context->has_ended = true;
    unloads++;
}

static int allocate_zeros(struct context *context, device_address *address, size_t bytes) {
    int error = context->stream ? 0 : nv.cuStreamCreate(&context->stream, NON_BLOCKING);
    device_address made;
    if (!error) error = nv.cuMemAlloc_v2(&made, bytes);
    if (!error) error = nv.cuMemsetD8Async(made, 0, bytes, context->stream);
    if (!error) error = nv.cuStreamSynchronize(context->stream);
    if (!error) *address = made;
    return error;
}

/* Fills in the two addresses that a copy counts at. */
static bool new_table(struct context *context, struct record *record, size_t bytes, device_address *addresses) {
    if (context->table_count == MOST_COPIES) return complain(record->problem, 0, "the process has too many kernels");
    int error = context->changes ? 0 : allocate_zeros(context, &context->changes, sizeof context->changes_now);
    if (!error && bytes) error = allocate_zeros(context, &addresses[CELLS_ADDRESS], bytes);
    if (error) return complain(record->problem, error, "there was no device memory for its counts");
    addresses[CHANGES_ADDRESS] = context->changes + sizeof(uint64_t) * context->table_count;
    context->tables[context->table_count++] = (struct table){addresses[CELLS_ADDRESS], bytes, record, 0};
    return true;
}

static void mark_unread(struct context *context, bool is_unread) {
    process->unread_contexts += (int)is_unread - (int)context->is_unread;
    context->is_unread = is_unread;
}

static int fetch(struct context *context, void *to, device_address from, size_t bytes) {
    int error = nv.cuMemcpyDtoHAsync_v2(to, from, bytes, context->stream);
    return error ? error : nv.cuStreamSynchronize(context->stream);
}

/* The cells that have counted a NaN or an infinity. */
static uint64_t births_in(const struct table *table) {
    const uint64_t *counts = (const uint64_t *)table->record->cells;
    uint64_t births = 0;
    for (size_t cell = 0; cell < table->bytes / (CELL_WORDS * sizeof *counts); cell++)
        births += counts[CELL_WORDS * cell] && cell % CELLS_OF_A_SITE % KINDS != SUBNORMAL;
    return births;
}

static uint64_t all_births;

/* A table that was read while its kernel ran may have been read too soon, so the last reading takes them all. */
static int read_tables(struct context *context, bool all) {
    int error = fetch(context, context->changes_now, context->changes, sizeof(uint64_t) * context->table_count);
    for (size_t index = 0; !error && index < context->table_count; index++) {
        struct table *table = &context->tables[index];
        if (context->changes_now[index] != (all ? 0 : table->changes_read)) {
            error = fetch(context, table->record->cells, table->cells, table->bytes);
            table->changes_read = context->changes_now[index];
            all_births -= table->births, all_births += table->births = births_in(table);
        }
    }
    return error;
}

static void collect(struct context *context, enum reading reading, bool is_idle) {
    unsigned long long id;
    double start = seconds();
    if (context->has_ended || !context->table_count) return;
    if (reading == IF_DUE && (!context->is_unread || start < context->due)) return;
    if (nv.cuCtxGetId(context->handle, &id) || id != context->id || nv.cuCtxPushCurrent_v2(context->handle)) return;
    int error = reading == AFTER_WAITING ? nv.cuCtxSynchronize() : 0;
    if (!error) error = read_tables(context, reading >= NOW);
    if (error) complain(process->problem, error, "the counts could not be read from the GPU");
    else if (is_idle || reading == AFTER_WAITING) mark_unread(context, false);
    handle popped;
    nv.cuCtxPopCurrent_v2(&popped);
    context->due = start + PATIENCE * (seconds() - start);
}

static void collect_all(enum reading reading) {
    for (struct context *context = contexts; context; context = context->older) collect(context, reading, false);
}
