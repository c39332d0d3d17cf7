/* The kernels that the program launches, and their patched copies. */

enum { PAIRS = 9 };

struct span {
    device_address to, from;
    size_t bytes;
};

struct copy {
    struct record *record; /* NULL until Ciel has answered */
    uint64_t number;       /* of the record */
    enum verdict verdict;
    bool borrows;
    handle function;
    struct span *constants;
    size_t constant_count;
    struct room {
        uint64_t threads, shared; /* of the block that the rest was asked for; 0 threads if it was not */
        int before, after;        /* the blocks that a processor holds, of the kernel and of the copy */
    } room;
};

struct kernel {
    handle given; /* what the program launches: a CUfunction or a CUkernel */
    struct context *context;
    handle function, module;
    char *name, *candidates;
    int error; /* if the driver could not say what `given` is */
    uint64_t unloads, launches;
    bool is_ours;
    /* A copy's counts do not say which launch they are from, so callers get copies of their own. The first pair serves
     * all of a framework's operators, which their tensors tell apart, and the last all callers that come too late. */
    struct pair {
        uint64_t caller;
        struct copy roomy, borrowing;
    } pairs[PAIRS];
};

static void *kernels; /* a tree of tsearch */

static int compare_kernels(const void *first, const void *second) {
    return memcmp(first, second, offsetof(struct kernel, function));
}

/* With lazy loading this is what loads the module, and makes CUPTI show its cubin. */
static int resolve(struct kernel *kernel) {
    announcements = 0;
    kernel->function = kernel->given;
    int error = nv.cuFuncGetModule(&kernel->module, kernel->function);
    if (!error) error = nv.cuFuncLoad(kernel->function);
    if (error && !(error = nv.cuKernelGetFunction(&kernel->function, kernel->given)) &&
        !(error = nv.cuFuncGetModule(&kernel->module, kernel->function)))
        error = nv.cuFuncLoad(kernel->function);
    if (!error) attribute_announcement(kernel->module);
    return error;
}

static bool identify(struct kernel *kernel, const char *symbol) {
    const char *name = NULL;
    kernel->unloads = unloads;
    if (!(kernel->error = resolve(kernel))) kernel->error = nv.cuFuncGetName(&name, kernel->function);
    kernel->name = strdup(name && !kernel->error ? name : symbol ? symbol : "unknown");
    size_t size;
    FILE *list = kernel->name ? open_memstream(&kernel->candidates, &size) : NULL;
    if (list && !kernel->error) list_candidates(list, kernel->name, kernel->module, kernel->context->handle);
    return list && !fclose(list);
}

static struct kernel *remember(const struct kernel *kernel) {
    struct kernel *kept = malloc(sizeof *kept);
    if (!kept) return NULL;
    *kept = *kernel;
    struct kernel **place = tsearch(kept, &kernels, compare_kernels);
    return place ? *place = kept : NULL;
}

static struct kernel *find_kernel(handle given, struct context *context, const char *symbol) {
    struct kernel now = {.given = given, .context = context};
    struct kernel **place = tfind(&now, &kernels, compare_kernels), *known = place ? *place : NULL;
    if (known && (known->is_ours || known->unloads == unloads)) return known;
    if (!identify(&now, symbol)) return NULL;
    if (!known || known->function != now.function || known->module != now.module || strcmp(known->name, now.name) ||
        strcmp(known->candidates, now.candidates))
        return remember(&now);
    free(now.name), free(now.candidates);
    known->unloads = now.unloads;
    return known;
}

/* One span does for all if they lie alike in both modules, and the driver lets a copy cross their ends. */
static bool find_constants(struct kernel *kernel, struct copy *copy, handle module, const char *name, size_t count) {
    struct span *spans = copy->constants = calloc(count + 1, sizeof *spans);
    bool alike = true;
    for (size_t index = 0; spans && index < count; index++, name += strlen(name) + 1) {
        struct span *span = &spans[index];
        size_t bytes = 0;
        int error = nv.cuModuleGetGlobal_v2(&span->from, &span->bytes, kernel->module, name);
        if (!error) error = nv.cuModuleGetGlobal_v2(&span->to, &bytes, module, name);
        if (error || bytes != span->bytes) return complain(copy->record->problem, error, "%s was not found", name);
        alike &= span->to - spans->to == span->from - spans->from && span->from - spans->from < 1 << 16;
    }
    if (!spans) return complain(copy->record->problem, 0, "the host ran out of memory");
    copy->constant_count = count;
    if (count > 1 && alike) {
        size_t bytes = spans[count - 1].from + spans[count - 1].bytes - spans->from;
        handle stream = kernel->context->stream;
        if (!nv.cuMemcpyDtoDAsync_v2(spans->to, spans->from, bytes, stream) && !nv.cuStreamSynchronize(stream))
            spans->bytes = bytes, copy->constant_count = 1;
    }
    return true;
}

static bool load(struct kernel *kernel, struct copy *copy, const struct reply *reply, char *rest) {
    const struct fixup *fixups = (const struct fixup *)rest;
    char *name = rest + reply->fixups * sizeof *fixups, *image = name + reply->name_bytes;
    char *problem = copy->record->problem;
    device_address *addresses = calloc(FIRST_VARIABLE + reply->variables, sizeof *addresses);
    bool fine = addresses || complain(problem, 0, "the host ran out of memory");
    for (size_t index = 0, bytes; fine && index < reply->variables; index++, name += strlen(name) + 1) {
        int error = nv.cuModuleGetGlobal_v2(&addresses[FIRST_VARIABLE + index], &bytes, kernel->module, name);
        if (error) fine = complain(problem, error, "%s was not found", name);
    }
    fine = fine && new_table(kernel->context, copy->record, reply->cell_bytes, addresses);
    for (const struct fixup *fixup = fixups; fine && fixup < fixups + reply->fixups; fixup++) {
        uint32_t half = (addresses[fixup->address] + fixup->addend) >> 32 * fixup->is_high;
        memcpy(image + fixup->offset, &half, sizeof half);
    }
    free(addresses);
    if (!fine) return false;
    handle module;
    loading_copy = true;
    int error = nv.cuModuleLoadData(&module, image);
    if (!error) error = nv.cuModuleGetFunction(&copy->function, module, kernel->name);
    if (!error) error = nv.cuFuncLoad(copy->function);
    loading_copy = false;
    if (error) return complain(problem, error, "the driver did not load its copy");
    /* The program can come by a copy's handle through a graph, and hand it back. */
    remember(&(struct kernel){.given = copy->function, .context = kernel->context, .is_ours = true});
    return find_constants(kernel, copy, module, name, reply->constants);
}

static struct pair *pair_of(struct kernel *kernel) {
    struct pair *pair = kernel->pairs;
    if (caller & OF_OPERATOR) return pair;
    while (++pair < kernel->pairs + PAIRS - 1 && pair->caller && pair->caller != caller) continue;
    pair->caller = caller;
    return pair;
}

/* Returns NULL if Ciel does not answer. A copy stays loaded to the end, since a graph may hold it. */
static struct copy *copy_of(struct kernel *kernel, bool borrowing) {
    struct pair *pair = pair_of(kernel);
    struct copy *copy = borrowing ? &pair->borrowing : &pair->roomy;
    if (copy->record) return copy;
    int registers = 0;
    if (!kernel->error) nv.cuFuncGetAttribute(&registers, REGISTERS, kernel->function);
    char *request;
    if (asprintf(&request, "%d %d%s\n%s", borrowing, registers, kernel->candidates, kernel->name) < 0) return NULL;
    struct reply reply;
    char *rest = ask(request, &reply);
    if (rest && (copy->record = open_record(&reply))) {
        copy->number = reply.record, copy->borrows = reply.borrows;
        copy->verdict = reply.verdict != PATCHED || load(kernel, copy, &reply, rest) ? reply.verdict : REFUSED;
        if (kernel->error) complain(copy->record->problem, kernel->error, "the driver did not say what it is");
    }
    free(request), free(rest);
    return copy->record ? copy : NULL;
}

/* The program may set these at any time, on the function or on the kernel. */
static bool match_attributes(const struct kernel *kernel, struct copy *copy) {
    for (int attribute = LAST_ATTRIBUTE; attribute >= DYNAMIC_SHARED; attribute--) {
        int wanted, held;
        if (attribute == CLUSTER_IS_REQUIRED || nv.cuFuncGetAttribute(&wanted, attribute, kernel->function)) continue;
        int error = nv.cuFuncGetAttribute(&held, attribute, copy->function);
        if (!error && held != wanted)
            error = nv.cuFuncSetAttribute(copy->function, attribute, wanted), copy->room.threads = 0;
        if (error) return complain(copy->record->problem, error, "its copy did not take attribute %d", attribute);
    }
    return true;
}

static struct room room_for(const struct kernel *kernel, const struct copy *copy, uint64_t threads, uint64_t shared) {
    struct room room = {threads, shared};
    int most;
    if (nv.cuFuncGetAttribute(&most, MOST_THREADS, copy->function) || threads > (uint64_t)most ||
        nv.cuOccupancyMaxActiveBlocksPerMultiprocessor(&room.before, kernel->function, threads, shared) ||
        nv.cuOccupancyMaxActiveBlocksPerMultiprocessor(&room.after, copy->function, threads, shared))
        room.after = 0;
    return room;
}

/* More registers mean fewer blocks at a time. A grid that was resident all at once may depend on that. */
static bool has_room(const struct kernel *kernel, struct copy *copy, const struct shape *shape, bool together) {
    uint64_t threads = (uint64_t)shape->block[0] * shape->block[1] * shape->block[2];
    uint64_t blocks = (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
    uint64_t processors = kernel->context->processors;
    if (copy->room.threads != threads || copy->room.shared != shape->shared)
        copy->room = room_for(kernel, copy, threads, shape->shared);
    int before = copy->room.before, after = copy->room.after;
    if (!processors) return false;
    return after > 0 && (after >= before || blocks <= after * processors || (!together && blocks > before * processors));
}

/* In the launch's stream, so that the copy sees what the original would have. */
static bool refresh_constants(const struct copy *copy, handle stream) {
    for (const struct span *span = copy->constants; span < copy->constants + copy->constant_count; span++) {
        int error = nv.cuMemcpyDtoDAsync_v2(span->to, span->from, span->bytes, stream);
        if (error) return complain(copy->record->problem, error, "its constants could not be copied");
    }
    return true;
}
