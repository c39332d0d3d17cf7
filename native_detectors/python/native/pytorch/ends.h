/* Finds the least and the greatest element of several tensors in one launch. NVRTC compiles it, with no header.
 *
 * Elements are compared as keys: their bits, moved to the top of the word and changed so that the order of the integers
 * is that of the numbers. A NaN then lies beyond the infinity of its sign, and one routine serves every format.
 */

enum { MOST_SPANS = 32, BLOCK_THREADS = 256, VECTOR_BYTES = 16 };

struct Span {
    const char *data;
    unsigned long long rows, row_bytes, row_stride;
    unsigned element_bytes, slot;
};

struct Spans {
    Span at[MOST_SPANS];
};

/* Zeros stand for no element yet. */
struct Ends {
    unsigned long long low_inverted, high;
};

#ifdef __CUDACC__

__device__ void raise_to(unsigned long long *end, unsigned long long key) {
    for (int lanes = 16; lanes; lanes /= 2) key = max(key, __shfl_xor_sync(~0u, key, lanes));
    if (threadIdx.x % 32 == 0 && key > *(volatile unsigned long long *)end) atomicMax(end, key);
}

template <class Bits, class Key, int COUNT> __device__ void scan(const Span span, Ends *ends) {
    struct alignas(COUNT * sizeof(Bits)) Load {
        Bits bits[COUNT];
    };
    const int top = 8 * sizeof(Key) - 1;
    const unsigned long long columns = span.row_bytes / sizeof(Load), total = span.rows * columns;
    const unsigned long long first = blockIdx.x * BLOCK_THREADS, step = gridDim.x * BLOCK_THREADS;
    if (first >= total) return;
    Key low = ~Key(0), high = 0;
    for (unsigned long long index = first + threadIdx.x; index < total; index += step) {
        const unsigned long long row = span.rows > 1 ? index / columns : 0;
        const Load load = ((const Load *)(span.data + row * span.row_stride))[index - row * columns];
#pragma unroll
        for (int part = 0; part < COUNT; part++) {
            Key key = Key(load.bits[part]) << 8 * (sizeof(Key) - sizeof(Bits));
            key ^= -(key >> top) | Key(1) << top;
            low = min(low, key), high = max(high, key);
        }
    }
    raise_to(&ends->low_inverted, (unsigned long long)~low << (63 - top));
    raise_to(&ends->high, (unsigned long long)high << (63 - top));
}

template <class Bits, class Key> __device__ void scan_aligned(const Span span, Ends *ends) {
    const unsigned long long offsets = (unsigned long long)span.data | span.row_bytes | span.row_stride;
    if (offsets % VECTOR_BYTES) scan<Bits, Key, 1>(span, ends);
    else scan<Bits, Key, VECTOR_BYTES / sizeof(Bits)>(span, ends);
}

extern "C" __global__ void ciel_find_ends(const Spans spans, Ends *slots) {
    const Span span = spans.at[blockIdx.y];
    if (span.element_bytes == 2) scan_aligned<unsigned short, unsigned>(span, slots + span.slot);
    else if (span.element_bytes == 4) scan_aligned<unsigned, unsigned>(span, slots + span.slot);
    else scan_aligned<unsigned long long, unsigned long long>(span, slots + span.slot);
}

#endif
