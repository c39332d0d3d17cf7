/* Which of two lanes is behind. A GPU brings the lanes of a warp together again after a branch or a loop, so the lanes
   that are behind must go first. Places come from the source, never from addresses, so that the order is the same at
   every optimisation level. */

__thread struct ciel_frame *volatile ciel_innermost;

static int compare(long long a, long long b) { return (a > b) - (a < b); }

static unsigned call_depth(const struct ciel_frame *frame)
{
    unsigned depth = 0;
    for (; frame; frame = frame->caller) depth++;
    return depth;
}

/* A frame reads: the place of the outermost loop, its passes so far, the same for each inner loop, the statement. */
static long long component(const struct ciel_frame *frame, int index)
{
    return index < frame->now % CIEL_LOOP_DEPTHS * 2 ? frame->loops[index] : frame->now;
}

/* Both have the same depth of calls. The outermost frame that differs decides. */
static int compare_frames(const struct ciel_frame *a, const struct ciel_frame *b)
{
    if (!a) return 0;
    int order = compare_frames(a->caller, b->caller);
    for (int index = 0; !order && index <= a->now % CIEL_LOOP_DEPTHS * 2; index++)
        order = compare(component(a, index), component(b, index));
    return order;
}

/* Negative if `a` is behind. Within one statement, a lane that is still in a call is behind one that is not. */
static int compare_progress(const struct ciel_frame *a, const struct ciel_frame *b)
{
    int deeper = (int)call_depth(a) - (int)call_depth(b);
    for (int extra = deeper; extra > 0; extra--) a = a->caller;
    for (int extra = deeper; extra < 0; extra++) b = b->caller;
    int order = compare_frames(a, b);
    return order ? order : -deeper;
}
