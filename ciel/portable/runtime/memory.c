/* Allocation and copies. Allocations are recorded so that a bad free or copy is an error code, as on a GPU. */

enum { ALIGNMENT = 256, PITCH = 512 };
struct allocation { uintptr_t start; size_t bytes; enum cudaMemoryType type; void *block; };

static void *allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

/* Ranges that overlap are equal, so a search for one byte finds the allocation that holds it. */
static int compare_ranges(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;
    return a->start + a->bytes <= b->start ? -1 : b->start + b->bytes <= a->start;
}

static struct allocation *allocation_at(const void *pointer)
{
    struct allocation key = {.start = (uintptr_t)pointer, .bytes = 1};
    pthread_mutex_lock(&allocations_lock);
    struct allocation **node = tfind(&key, &allocations, compare_ranges), *found = node ? *node : NULL;
    pthread_mutex_unlock(&allocations_lock);
    return found;
}

/* Zeroed, so that runs repeat. A GPU forgives a small overrun, so there is slack unless a sanitizer is watching. */
static void *zeroed_block(size_t bytes)
{
    void *block;
    if (bytes > SIZE_MAX / 2) return NULL;
    if (!__sanitizer_start_switch_fiber) return calloc(1, bytes + 3 * ALIGNMENT);
    return posix_memalign(&block, ALIGNMENT, bytes) ? NULL : memset(block, 0, bytes);
}

static cudaError_t allocate(void **pointer, size_t bytes, enum cudaMemoryType type)
{
    REQUIRE(pointer, InvalidValue);
    *pointer = NULL;
    if (!bytes) return cudaSuccess;
    struct allocation *made = malloc(sizeof *made);
    void *block = made ? zeroed_block(bytes) : NULL, *node = NULL;
    if (block) {
        *made = (struct allocation){((uintptr_t)block + ALIGNMENT - 1) & -(uintptr_t)ALIGNMENT, bytes, type, block};
        pthread_mutex_lock(&allocations_lock);
        node = tsearch(made, &allocations, compare_ranges);
        pthread_mutex_unlock(&allocations_lock);
    }
    if (!node) {
        free(block);
        free(made);
        return ciel_fail(cudaErrorMemoryAllocation);
    }
    *pointer = (void *)made->start;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) { return allocate(pointer, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaMallocHost(void **pointer, size_t bytes) { return allocate(pointer, bytes, cudaMemoryTypeHost); }
cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) { return cudaMallocHost(pointer, bytes); }

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags)
{
    return allocate(pointer, bytes, cudaMemoryTypeManaged);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    size_t bytes;
    REQUIRE(pitch && width <= INT_MAX, InvalidValue);
    *pitch = (width + PITCH - 1) / PITCH * PITCH;
    REQUIRE(!__builtin_mul_overflow(*pitch, height, &bytes), MemoryAllocation);
    return cudaMalloc(pointer, bytes);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pointer, struct cudaExtent extent)
{
    size_t rows;
    REQUIRE(pointer, InvalidValue);
    REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), MemoryAllocation);
    pointer->xsize = extent.width;
    pointer->ysize = extent.height;
    return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width, rows);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    if (is_captured(stream)) ciel_refuse_capture("cudaFreeAsync");
    if (!pointer) return cudaSuccess;
    struct allocation *found = allocation_at(pointer);
    REQUIRE(found && found->start == (uintptr_t)pointer, InvalidValue);
    pthread_mutex_lock(&allocations_lock);
    tdelete(found, &allocations, compare_ranges);
    pthread_mutex_unlock(&allocations_lock);
    free(found->block);
    free(found);
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer) { return synchronise(), cudaFreeAsync(pointer, 0); }
cudaError_t cudaFreeHost(void *pointer) { return cudaFree(pointer); }
cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags) { return cudaSuccess; }
cudaError_t cudaHostUnregister(void *pointer) { return cudaSuccess; }

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags)
{
    REQUIRE(device && host, InvalidValue);
    *device = host;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    REQUIRE(attributes, InvalidValue);
    const struct allocation *found = allocation_at(pointer);
    attributes->type = found ? found->type : cudaMemoryTypeUnregistered;
    attributes->device = found ? 0 : -2;
    attributes->devicePointer = found ? (void *)pointer : NULL;
    attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}

/* There is no pool: memory that is freed goes back to the C library. */
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
    return *pool = (void *)&allocations, cudaSuccess;
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    return cudaSuccess;
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    if (available) *available = properties.totalGlobalMem;
    if (total) *total = properties.totalGlobalMem;
    return cudaSuccess;
}

static int has_room(const void *pointer, size_t bytes)
{
    const struct allocation *found = allocation_at(pointer);
    return pointer && (!found || bytes <= found->start + found->bytes - (uintptr_t)pointer);
}

static void copy_bytes(const struct work *work) { memmove(work->to, work->from, work->bytes); }
static void set_bytes(const struct work *work) { memset(work->to, work->byte, work->bytes); }

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    REQUIRE(kind <= cudaMemcpyDefault, InvalidMemcpyDirection);
    if (!bytes || launch_failure) return launch_failure;
    REQUIRE(has_room(to, bytes) && has_room(from, bytes), InvalidValue);
    submit(stream, (struct work){copy_bytes, .to = to, .from = from, .bytes = bytes}, NULL, 0);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    synchronise();
    return cudaMemcpyAsync(to, from, bytes, kind, 0);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind)
{
    return cudaMemcpy((char *)symbol + offset, from, bytes, kind);
}

void ciel_refuse_constant(void)
{
    fatal("cudaMemcpyToSymbol writes to a variable that is declared const, whose first value a host compiler takes "
          "for granted. Remove the const.");
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset, enum cudaMemcpyKind kind)
{
    return cudaMemcpy(to, (const char *)symbol + offset, bytes, kind);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    REQUIRE(width <= to_pitch && width <= from_pitch, InvalidPitchValue);
    for (size_t row = 0; row < height && !error; row++)
        error = cudaMemcpyAsync((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width, kind,
                                stream);
    return error;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind)
{
    synchronise();
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, 0);
}

static char *slice(struct cudaPitchedPtr volume, struct cudaPos corner, size_t z)
{
    return (char *)volume.ptr + ((corner.z + z) * volume.ysize + corner.y) * volume.pitch + corner.x;
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    REQUIRE(copy && !copy->srcArray && !copy->dstArray, InvalidValue);
    for (size_t z = 0; z < copy->extent.depth && !error; z++)
        error = cudaMemcpy2DAsync(slice(copy->dstPtr, copy->dstPos, z), copy->dstPtr.pitch,
                                  slice(copy->srcPtr, copy->srcPos, z), copy->srcPtr.pitch, copy->extent.width,
                                  copy->extent.height, copy->kind, stream);
    return error;
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *copy) { return synchronise(), cudaMemcpy3DAsync(copy, 0); }

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                                cudaStream_t stream)
{
    REQUIRE(!to_device && !from_device, InvalidDevice);
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, 0);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream)
{
    if (!bytes) return cudaSuccess;
    REQUIRE(has_room(to, bytes), InvalidValue);
    submit(stream, (struct work){set_bytes, .to = to, .byte = byte, .bytes = bytes}, NULL, 0);
    return cudaSuccess;
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) { return cudaMemsetAsync(to, byte, bytes, 0); }

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    for (size_t row = 0; row < height && !error; row++)
        error = cudaMemsetAsync((char *)to + row * pitch, byte, width, stream);
    return error;
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height)
{
    return cudaMemset2DAsync(to, pitch, byte, width, height, 0);
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int byte, struct cudaExtent extent)
{
    cudaError_t error = cudaSuccess;
    for (size_t z = 0; z < extent.depth && !error; z++)
        error = cudaMemset2D(slice(to, make_cudaPos(0, 0, 0), z), to.pitch, byte, extent.width, extent.height);
    return error;
}

struct cudaPos make_cudaPos(size_t x, size_t y, size_t z) { return (struct cudaPos){x, y, z}; }

struct cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth)
{
    return (struct cudaExtent){width, height, depth};
}

struct cudaPitchedPtr make_cudaPitchedPtr(void *pointer, size_t pitch, size_t width, size_t height)
{
    return (struct cudaPitchedPtr){pointer, pitch, width, height};
}
