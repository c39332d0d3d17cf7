/* CUB's small types, functors and iterators. The older releases' are kept, for programs written against them. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <iostream>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include "../sums.h"
#include "keys.h"

#define CUB_VERSION 300001
#define CUB_MAJOR_VERSION 3
#define CUB_MINOR_VERSION 0
#define CUB_PTX_WARP_THREADS 32
#define CUB_RUNTIME_FUNCTION
#define CubDebug(error) ::cub::Debug(error, __FILE__, __LINE__)
#define CubDebugExit(error) if (CubDebug(error)) exit(1);

namespace cub {
inline cudaError_t Debug(cudaError_t error, const char *file, int line)
{
    if (error) fprintf(stderr, "CUDA error %d [%s, %d]: %s\n", error, file, line, cudaGetErrorString(error));
    return error;
}

struct NullType {};
template <class T> struct Uninitialized {
    alignas(T) char bytes[sizeof(T)];
    T &Alias() { return *reinterpret_cast<T *>(bytes); }
};
template <int N> struct Log2 { enum { VALUE = N <= 1 ? 0 : 32 - __builtin_clz(N - 1) }; };
template <int N> struct PowerOfTwo { enum { VALUE = (N & (N - 1)) == 0 }; };
template <int N> struct Int2Type { enum { VALUE = N }; };

template <class K, class V> struct KeyValuePair {
    typedef K Key;
    typedef V Value;
    K key;
    V value;
    KeyValuePair() = default;
    KeyValuePair(const K &first, const V &second) : key(first), value(second) {}
    bool operator!=(const KeyValuePair &other) const { return key != other.key || value != other.value; }
};

template <class T> struct DoubleBuffer {
    T *d_buffers[2];
    int selector = 0;
    DoubleBuffer(T *current = nullptr, T *alternate = nullptr) : d_buffers{current, alternate} {}
    T *Current() { return d_buffers[selector]; }
    T *Alternate() { return d_buffers[selector ^ 1]; }
};

struct CachingDeviceAllocator {
    template <class... Settings> CachingDeviceAllocator(Settings...) {}
    cudaError_t DeviceAllocate(void **pointer, size_t bytes, cudaStream_t = 0) { return cudaMalloc(pointer, bytes); }
    cudaError_t DeviceFree(void *pointer) { return cudaFree(pointer); }
    cudaError_t FreeAllCached() { return cudaSuccess; }
};

typedef ::cuda::std::plus<> Sum;
typedef ::cuda::std::minus<> Difference;
typedef ::cuda::std::equal_to<> Equality;
typedef ::cuda::std::not_equal_to<> Inequality;
typedef ::cuda::maximum<> Max;
typedef ::cuda::minimum<> Min;
#define CIEL_EXTREME_PAIR(name, beats) \
    struct name { \
        template <class Pair> Pair operator()(const Pair &a, const Pair &b) const \
        { \
            return b.value beats a.value || (b.value == a.value && b.key < a.key) ? b : a; \
        } \
    };
CIEL_EXTREME_PAIR(ArgMax, >)
CIEL_EXTREME_PAIR(ArgMin, <)

namespace ciel {
/* An iterator whose item at each index is what `Source` gives for it. */
template <class T, class Source> struct indexed {
    typedef T value_type, reference, *pointer;
    typedef ptrdiff_t difference_type;
    typedef ::std::random_access_iterator_tag iterator_category;
    Source source;
    ptrdiff_t at;

    T operator[](ptrdiff_t index) const { return source(at + index); }
    T operator*() const { return source(at); }
    indexed operator+(ptrdiff_t step) const { return {source, at + step}; }
    indexed &operator+=(ptrdiff_t step) { return at += step, *this; }
    indexed &operator++() { return *this += 1; }
    ptrdiff_t operator-(const indexed &other) const { return at - other.at; }
    bool operator==(const indexed &other) const { return at == other.at; }
    bool operator!=(const indexed &other) const { return at != other.at; }
};
template <class T> struct counted { T first, step; T operator()(ptrdiff_t at) const { return first + step * at; } };
template <class Op, class Iterator> struct transformed {
    mutable Op op;
    Iterator items;
    auto operator()(ptrdiff_t at) const { return op(items[at]); }
};
template <class Pair, class Iterator> struct numbered {
    Iterator items;
    Pair operator()(ptrdiff_t at) const { return Pair(at, items[at]); }
};
}

template <class T, class = ptrdiff_t> struct CountingInputIterator : ciel::indexed<T, ciel::counted<T>> {
    CountingInputIterator(T first) : CountingInputIterator::indexed{{first, 1}, 0} {}
};
template <class T, class = ptrdiff_t> struct ConstantInputIterator : ciel::indexed<T, ciel::counted<T>> {
    ConstantInputIterator(T value) : ConstantInputIterator::indexed{{value, 0}, 0} {}
};
template <class T, class Op, class Iterator, class = ptrdiff_t>
struct TransformInputIterator : ciel::indexed<T, ciel::transformed<Op, Iterator>> {
    TransformInputIterator(Iterator items, Op op) : TransformInputIterator::indexed{{op, items}, 0} {}
};
template <class Iterator, class Offset = ptrdiff_t, class T = ciel_host::value_of<Iterator>>
struct ArgIndexInputIterator
    : ciel::indexed<KeyValuePair<Offset, T>, ciel::numbered<KeyValuePair<Offset, T>, Iterator>> {
    ArgIndexInputIterator(Iterator items) : ArgIndexInputIterator::indexed{{items}, 0} {}
};

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT };
template <CacheLoadModifier, class Iterator> ciel_host::value_of<Iterator> ThreadLoad(Iterator at) { return *at; }
template <CacheStoreModifier, class Iterator, class T> void ThreadStore(Iterator at, T value) { *at = value; }
template <class T, int Count, class Op> T ThreadReduce(const T (&items)[Count], Op op)
{
    return ciel_host::reduce_in_thread(items, Count, op);
}

namespace ciel {
/* A stable sort in place. */
template <class Keys, class Values, class Less> void sort_pairs(Keys keys, Values values, size_t count, Less less)
{
    typedef KeyValuePair<ciel_host::value_of<Keys>, ciel_host::value_of<Values>> Pair;
    ::std::vector<Pair> pairs;
    for (size_t at = 0; at < count; at++) pairs.emplace_back(keys[at], values[at]);
    ::std::stable_sort(pairs.begin(), pairs.end(), [&](const Pair &a, const Pair &b) { return less(a.key, b.key); });
    for (size_t at = 0; at < count; at++) keys[at] = pairs[at].key, values[at] = pairs[at].value;
}
template <class Keys, class Less> void sort_keys(Keys keys, size_t count, Less less)
{
    sort_pairs(keys, ::std::vector<char>(count).data(), count, less);
}
}
}
