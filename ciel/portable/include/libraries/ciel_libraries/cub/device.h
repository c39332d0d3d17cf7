/* CUB's device-wide operations, done in the calling thread. Each is first called without storage, to ask for its
   size. */
#pragma once
#include "basics.h"

#define CIEL_STORAGE void *storage, size_t &bytes
#define CIEL_ON_STREAM cudaStream_t = 0, bool = false
#define CIEL_WHEN_STORED(...) \
    { \
        if (!storage) return bytes = 1, cudaSuccess; \
        ciel_refuse_capture("a device-wide operation of CUB"); \
        __VA_ARGS__; \
        return cudaSuccess; \
    }

namespace cub {
namespace ciel {
using ciel_host::result_of;
using ciel_host::value_of;

/* What an output holds, or `Otherwise` if it does not say. */
template <class Out, class Otherwise>
using output_of = typename ::std::conditional<::std::is_void<value_of<Out>>::value, Otherwise, value_of<Out>>::type;

template <class T> T highest() { return ::std::numeric_limits<T>::max(); }
template <class T> T lowest() { return ::std::numeric_limits<T>::lowest(); }
template <> inline __half highest() { return CUDART_MAX_NORMAL_FP16; }
template <> inline __half lowest() { return -CUDART_MAX_NORMAL_FP16; }
template <> inline __nv_bfloat16 highest() { return CUDART_MAX_NORMAL_BF16; }
template <> inline __nv_bfloat16 lowest() { return -CUDART_MAX_NORMAL_BF16; }

/* A segment is the work of one block, however long it is. */
template <class In, class Op, class T, class Transform = ciel_host::unchanged>
auto reduce(In in, ptrdiff_t count, Op op, T start, bool is_segment, Transform transform = Transform())
{
    typedef result_of<Op, T, decltype(transform(::std::declval<value_of<In>>()))> Total;
    if (count <= 0) return Total(start);
    const size_t tile = ciel_host::reduction_shape<Total>::tile;
    return Total(op(start, is_segment ? ciel_host::reduce_tiles<Total>(in, 0, tile, count, op, transform)
                                      : ciel_host::reduce_on_device<Total>(in, count, op, transform)));
}

template <class Op, class In>
KeyValuePair<ptrdiff_t, value_of<In>> extreme(In in, ptrdiff_t count, value_of<In> if_empty)
{
    if (count <= 0) return {1, if_empty};
    KeyValuePair<ptrdiff_t, value_of<In>> best(0, in[0]);
    for (ptrdiff_t at = 1; at < count; at++) best = Op()(best, decltype(best)(at, in[at]));
    return best;
}
template <class Out, class Pair>
void put_pair(Out out, const Pair &pair) { *out = value_of<Out>(pair.key, pair.value); }

/* Calls `each(number, first, count)` for the runs of equal keys, and gives their number. */
template <class Keys, class Visit> size_t each_run(Keys keys, size_t count, Visit each)
{
    size_t runs = 0;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && keys[end] == keys[end - 1];) end++;
        each(runs++, first, end - first);
    }
    return runs;
}

/* The chosen items in order. With `keeps_rest`, the others follow in reverse. */
template <class In, class Out, class Choose> size_t select(In in, Out out, size_t count, bool keeps_rest, Choose choose)
{
    size_t chosen = 0;
    for (size_t at = 0; at < count; at++) {
        value_of<In> item = in[at];
        if (choose(at)) out[chosen++] = item;
        else if (keeps_rest) out[count - 1 - (at - chosen)] = item;
    }
    return chosen;
}

template <class Key, class Value, class Less>
void sort_range(const Key *keys, Key *sorted, const Value *values, Value *moved, ptrdiff_t first, ptrdiff_t end,
                Less less)
{
    if (end <= first) return;
    ::std::copy(keys + first, keys + end, sorted + first);
    if (!moved) return sort_keys(sorted + first, end - first, less);
    ::std::copy(values + first, values + end, moved + first);
    sort_pairs(sorted + first, moved + first, end - first, less);
}
}

#define CIEL_STANDARD_REDUCTIONS(X) \
    X(Sum, cub::Sum(), (ciel::output_of<Out, ciel::value_of<In>>())) \
    X(Min, cub::Min(), ciel::highest<ciel::value_of<In>>()) X(Max, cub::Max(), ciel::lowest<ciel::value_of<In>>())
#define CIEL_EXTREMES(X) X(ArgMin, ciel::highest<ciel::value_of<In>>()) X(ArgMax, ciel::lowest<ciel::value_of<In>>())

struct DeviceReduce {
    template <class In, class Out, class Op, class T>
    static cudaError_t Reduce(CIEL_STORAGE, In in, Out out, ptrdiff_t count, Op op, T start, CIEL_ON_STREAM)
    CIEL_WHEN_STORED(*out = ciel::reduce(in, count, op, start, false))

    template <class In, class Out, class Op, class Transform, class T>
    static cudaError_t TransformReduce(CIEL_STORAGE, In in, Out out, ptrdiff_t count, Op op, Transform transform,
                                       T start, CIEL_ON_STREAM)
    CIEL_WHEN_STORED(*out = ciel::reduce(in, count, op, start, false, transform))

#define CIEL_REDUCTION(name, op, start) \
    template <class In, class Out> \
    static cudaError_t name(CIEL_STORAGE, In in, Out out, ptrdiff_t count, CIEL_ON_STREAM) \
    { \
        return Reduce(storage, bytes, in, out, count, op, start); \
    }
    CIEL_STANDARD_REDUCTIONS(CIEL_REDUCTION)

#define CIEL_EXTREME(name, if_empty) \
    template <class In, class Out> static cudaError_t name(CIEL_STORAGE, In in, Out out, int count, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(ciel::put_pair(out, ciel::extreme<cub::name>(in, count, if_empty))) \
    template <class In, class Out, class Index, class = ciel::value_of<Index>> \
    static cudaError_t name(CIEL_STORAGE, In in, Out out, Index index, ptrdiff_t count, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(auto best = ciel::extreme<cub::name>(in, count, if_empty); *out = best.value, *index = best.key)
    CIEL_EXTREMES(CIEL_EXTREME)

    template <class Keys, class Unique, class In, class Out, class Runs, class Op>
    static cudaError_t ReduceByKey(CIEL_STORAGE, Keys keys, Unique unique, In in, Out out, Runs runs, Op op,
                                   size_t count, CIEL_ON_STREAM)
    CIEL_WHEN_STORED(*runs = ciel::each_run(keys, count, [&](size_t run, size_t first, size_t length) {
        typedef ciel::result_of<Op, ciel::value_of<In>, ciel::value_of<In>> Total;
        ::std::vector<Total> totals(length);
        ciel_host::scan_on_device<Total>(in + first, length, totals.begin(), nullptr, true, op);
        unique[run] = keys[first], out[run] = totals.back();
    }))
};

#define CIEL_SEGMENTS int segments, Begins begins, Ends ends
#define CIEL_EACH_SEGMENT(...) CIEL_WHEN_STORED(for (int at = 0; at < segments; at++) __VA_ARGS__)

struct DeviceSegmentedReduce {
    template <class In, class Out, class Begins, class Ends, class Op, class T>
    static cudaError_t Reduce(CIEL_STORAGE, In in, Out out, CIEL_SEGMENTS, Op op, T start, CIEL_ON_STREAM)
    CIEL_EACH_SEGMENT(out[at] = ciel::reduce(in + begins[at], ptrdiff_t(ends[at]) - begins[at], op, start, true))

#define CIEL_SEGMENTED(name, ...) \
    template <class In, class Out, class Begins, class Ends> \
    static cudaError_t name(CIEL_STORAGE, In in, Out out, CIEL_SEGMENTS, CIEL_ON_STREAM) __VA_ARGS__
#define CIEL_SEGMENTED_REDUCTION(name, op, start) \
    CIEL_SEGMENTED(name, { return Reduce(storage, bytes, in, out, segments, begins, ends, op, start); })
#define CIEL_SEGMENTED_EXTREME(name, if_empty) \
    CIEL_SEGMENTED(name, CIEL_EACH_SEGMENT( \
        ciel::put_pair(out + at, \
                       ciel::extreme<cub::name>(in + begins[at], ptrdiff_t(ends[at]) - begins[at], if_empty))))
    CIEL_STANDARD_REDUCTIONS(CIEL_SEGMENTED_REDUCTION)
    CIEL_EXTREMES(CIEL_SEGMENTED_EXTREME)
};

struct DeviceScan {
    template <class In, class Out, class Op, class T>
    static cudaError_t ExclusiveScan(CIEL_STORAGE, In in, Out out, Op op, T start, size_t count, CIEL_ON_STREAM)
    CIEL_WHEN_STORED(ciel::result_of<Op, T, ciel::value_of<In>> first = start;
                     ciel_host::scan_on_device(in, count, out, &first, false, op))

    template <class In, class Out, class Op>
    static cudaError_t InclusiveScan(CIEL_STORAGE, In in, Out out, Op op, size_t count, CIEL_ON_STREAM)
    CIEL_WHEN_STORED(typedef ciel::result_of<Op, ciel::value_of<In>, ciel::value_of<In>> Total;
                     ciel_host::scan_on_device<Total>(in, count, out, nullptr, true, op))

#define CIEL_SCAN_SUM(name, scan, ...) \
    template <class In, class Out, class = ciel::value_of<Out>> \
    static cudaError_t name(CIEL_STORAGE, In in, Out out, size_t count, CIEL_ON_STREAM) \
    { \
        return scan(storage, bytes, in, out, __VA_ARGS__, count); \
    } \
    template <class In> static cudaError_t name(CIEL_STORAGE, In items, size_t count, CIEL_ON_STREAM) \
    { \
        return name(storage, bytes, items, items, count); \
    }
    CIEL_SCAN_SUM(InclusiveSum, InclusiveScan, Sum())
    CIEL_SCAN_SUM(ExclusiveSum, ExclusiveScan, Sum(), ciel::value_of<In>())
};

#define CIEL_SELECTIONS(keeps_rest) \
    template <class In, class Flags, class Out, class Chosen> \
    static cudaError_t Flagged(CIEL_STORAGE, In in, Flags flags, Out out, Chosen chosen, size_t count, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(*chosen = ciel::select(in, out, count, keeps_rest, [&](size_t at) { return bool(flags[at]); })) \
    template <class In, class Out, class Chosen, class Test> \
    static cudaError_t If(CIEL_STORAGE, In in, Out out, Chosen chosen, size_t count, Test test, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(*chosen = ciel::select(in, out, count, keeps_rest, [&](size_t at) { return bool(test(in[at])); }))

struct DevicePartition { CIEL_SELECTIONS(true) };
struct DeviceSelect {
    CIEL_SELECTIONS(false)
    template <class In, class Out, class Chosen>
    static cudaError_t Unique(CIEL_STORAGE, In in, Out out, Chosen chosen, size_t count, CIEL_ON_STREAM)
    CIEL_WHEN_STORED(*chosen = ciel::each_run(in, count, [&](size_t run, size_t first, size_t) {
        out[run] = in[first];
    }))
};

struct DeviceRunLengthEncode {
    template <class In, class Unique, class Lengths, class Runs>
    static cudaError_t Encode(CIEL_STORAGE, In in, Unique unique, Lengths lengths, Runs runs, size_t count,
                              CIEL_ON_STREAM)
    CIEL_WHEN_STORED(*runs = ciel::each_run(in, count, [&](size_t run, size_t first, size_t length) {
        unique[run] = in[first], lengths[run] = length;
    }))
};

/* A sort comes for keys or pairs, from one array to another or in a `DoubleBuffer`, and in both directions. */
#define CIEL_SORTS(Prefix, Suffix, is_descending, Templates, Range, sort) \
    template <class Key, class Value Templates> \
    static cudaError_t Prefix##Pairs##Suffix(CIEL_STORAGE, const Key *keys, Key *sorted, const Value *values, \
                                             Value *moved, Range, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(sort(is_descending, keys, sorted, values, moved)) \
    template <class Key, class Value Templates> \
    static cudaError_t Prefix##Pairs##Suffix(CIEL_STORAGE, DoubleBuffer<Key> &keys, DoubleBuffer<Value> &values, \
                                             Range, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(sort(is_descending, keys.Current(), keys.Alternate(), values.Current(), values.Alternate()); \
                     keys.selector ^= 1, values.selector ^= 1) \
    template <class Key Templates> \
    static cudaError_t Prefix##Keys##Suffix(CIEL_STORAGE, const Key *keys, Key *sorted, Range, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(sort(is_descending, keys, sorted, (char *)0, (char *)0)) \
    template <class Key Templates> \
    static cudaError_t Prefix##Keys##Suffix(CIEL_STORAGE, DoubleBuffer<Key> &keys, Range, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(sort(is_descending, keys.Current(), keys.Alternate(), (char *)0, (char *)0); keys.selector ^= 1)

#define CIEL_BITS_OF_KEY int begin = 0, int end = 8 * sizeof(Key)
#define CIEL_WHOLE_RANGE ptrdiff_t count, CIEL_BITS_OF_KEY
#define CIEL_SORT_WHOLE(is_descending, ...) \
    ciel::sort_range(__VA_ARGS__, 0, count, ciel::radix_order{begin, end, is_descending})
struct DeviceRadixSort {
    CIEL_SORTS(Sort, , false, , CIEL_WHOLE_RANGE, CIEL_SORT_WHOLE)
    CIEL_SORTS(Sort, Descending, true, , CIEL_WHOLE_RANGE, CIEL_SORT_WHOLE)
};

#define CIEL_OFFSET_TYPES , class Begins, class Ends
#define CIEL_SEGMENT_RANGES ptrdiff_t, CIEL_SEGMENTS, CIEL_BITS_OF_KEY
#define CIEL_SORT_SEGMENTS(is_descending, ...) \
    for (int at = 0; at < segments; at++) \
    ciel::sort_range(__VA_ARGS__, begins[at], ends[at], ciel::radix_order{begin, end, is_descending})
struct DeviceSegmentedRadixSort {
    CIEL_SORTS(Sort, , false, CIEL_OFFSET_TYPES, CIEL_SEGMENT_RANGES, CIEL_SORT_SEGMENTS)
    CIEL_SORTS(Sort, Descending, true, CIEL_OFFSET_TYPES, CIEL_SEGMENT_RANGES, CIEL_SORT_SEGMENTS)
};

struct DeviceMergeSort {
#define CIEL_MERGE_SORTS(Prefix) \
    template <class Keys, class Less> \
    static cudaError_t Prefix##Keys(CIEL_STORAGE, Keys keys, size_t count, Less less, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(ciel::sort_keys(keys, count, less)) \
    template <class Keys, class Values, class Less> \
    static cudaError_t Prefix##Pairs(CIEL_STORAGE, Keys keys, Values values, size_t count, Less less, CIEL_ON_STREAM) \
    CIEL_WHEN_STORED(ciel::sort_pairs(keys, values, count, less))
    CIEL_MERGE_SORTS(Sort)
    CIEL_MERGE_SORTS(StableSort)
};
}
