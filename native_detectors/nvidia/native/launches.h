/* Decides for each launch whether a copy runs in the kernel's place. */

struct launch {
    handle given, stream, context; /* the last only if a graph's node names it */
    const char *symbol;
    struct shape shape;
    bool is_cooperative, is_node;
};

static uint64_t sample = 1;

static bool is_captured(const struct launch *launch) {
    int status = 0;
    /* The legacy stream cannot be captured. */
    if ((uintptr_t)launch->stream >= PER_THREAD_STREAM) nv.cuStreamIsCapturing(launch->stream, &status);
    return status;
}

static bool is_elsewhere(const struct launch *launch, const struct context *context, bool in_graph) {
    handle owner = launch->context;
    if (!in_graph && (uintptr_t)launch->stream > PER_THREAD_STREAM && nv.cuStreamGetCtx(launch->stream, &owner))
        return true;
    return owner && owner != context->handle;
}

static bool prepare(struct copy *copy, const struct launch *launch) {
    if (launch->is_node && copy->constant_count)
        return complain(copy->record->problem, 0, "its module has constants and it was added to a graph as a node");
    return refresh_constants(copy, launch->stream);
}

/* Returns the copy to launch, or NULL to leave the launch as it is. */
static struct copy *choose_copy(const struct launch *launch) {
    struct context *context = current_context();
    bool in_graph = launch->is_node || is_captured(launch);
    if (!context || !launch->given || is_elsewhere(launch, context, in_graph)) return process->other_launches++, NULL;
    struct kernel *kernel = find_kernel(launch->given, context, launch->symbol);
    if (kernel && kernel->is_ours) return mark_unread(context, true), NULL;
    struct copy *copy = kernel ? copy_of(kernel, false) : NULL;
    bool is_skipped = copy && copy->verdict == PATCHED && !in_graph && kernel->launches++ % sample;
    bool matches = copy && copy->verdict == PATCHED && !is_skipped && match_attributes(kernel, copy);
    if (matches && !copy->borrows && !has_room(kernel, copy, &launch->shape, launch->is_cooperative)) {
        copy = copy_of(kernel, true);
        matches = copy && copy->verdict == PATCHED && match_attributes(kernel, copy);
    }
    if (!copy) return process->unanswered_launches++, NULL;
    struct record *record = copy->record;
    record->launches++, record->in_graphs += in_graph, record->sampled_out += is_skipped;
    record->checked += copy->verdict == NOTHING_TO_CHECK;
    if (!matches || !prepare(copy, launch)) return NULL;
    record->checked++;
    note_caller(copy->number);
    mark_unread(context, true);
    return copy;
}

/* It is not known whether the original would have failed too, so the copy is not tried again. */
static void disown(struct copy *copy, int error) {
    copy->record->checked--, copy->verdict = REFUSED;
    complain(copy->record->problem, error, "a launch of its copy failed, and the program got that error");
}
