/* Work given to a stream is done at once, unless the stream is being captured into a graph. A graph is its work in the
   order of submission, which respects every dependency. */

#define REQUIRE(condition, error) do { if (!(condition)) return ciel_fail(cudaError##error); } while (0)

struct shape { dim3 grid, block; size_t shared; cudaStream_t stream; int is_cooperative; };

/* A launch, a copy or a fill. `from` is a launch's closure. */
struct work {
    void (*perform)(const struct work *);
    void *to;
    const void *from;
    size_t bytes;
    int byte;
    struct shape shape;
    const char *name;
    void (*thread)(const void *);
    unsigned lanes;
    struct work *next;
};
struct CUgraph_st { struct work *first, **end; unsigned holders; };

enum { MOST_CAPTURED_STREAMS = 256 };
static __thread struct { cudaGraph_t graph; cudaStream_t streams[MOST_CAPTURED_STREAMS]; unsigned count; } *capture;

void ciel_refuse_capture(const char *what)
{
    if (capture) fatal("%s cannot run while a stream is captured into a graph. " USE_A_GPU, what);
}

static int is_captured(cudaStream_t stream)
{
    for (unsigned index = 0; capture && index < capture->count; index++)
        if (capture->streams[index] == stream) return 1;
    return 0;
}

static void join_capture(cudaStream_t stream)
{
    if (!capture || is_captured(stream)) return;
    if (capture->count == MOST_CAPTURED_STREAMS) ciel_refuse_capture("one more stream");
    capture->streams[capture->count++] = stream;
}

/* A graph keeps its own copy of the closure. */
static void submit(cudaStream_t stream, struct work work, const void *closure, size_t bytes)
{
    if (closure) work.from = closure;
    if (!is_captured(stream)) return work.perform(&work);
    struct work *kept = malloc(sizeof work + bytes);
    if (!kept) fatal("no memory for a graph.");
    if (closure) work.from = memcpy(kept + 1, closure, bytes);
    *kept = work;
    *capture->graph->end = kept;
    capture->graph->end = &kept->next;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    ciel_refuse_capture("a second capture");
    cudaGraph_t graph = malloc(sizeof *graph);
    REQUIRE(graph && (capture = calloc(1, sizeof *capture)), MemoryAllocation);
    *graph = (struct CUgraph_st){NULL, &graph->first, 1};
    capture->graph = graph;
    join_capture(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    REQUIRE(graph && capture && capture->streams[0] == stream, IllegalState);
    *graph = capture->graph;
    free(capture);
    capture = NULL;
    return cudaSuccess;
}

/* A graph cannot be changed here, so what is instantiated is the graph itself. */
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long flags)
{
    REQUIRE(ready && graph, InvalidValue);
    graph->holders++;
    *ready = (cudaGraphExec_t)graph;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream)
{
    REQUIRE(ready, InvalidValue);
    ciel_refuse_capture("a graph");
    for (const struct work *work = ((cudaGraph_t)ready)->first; work; work = work->next) work->perform(work);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    REQUIRE(graph, InvalidValue);
    if (--graph->holders) return cudaSuccess;
    for (struct work *work = graph->first, *next; work; work = next) next = work->next, free(work);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) { return cudaGraphDestroy((cudaGraph_t)ready); }
