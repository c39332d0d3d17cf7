/* The order in which CUB, and Thrust through it, combine values within a thread and across a device.

   Reductions follow CUB 3.0 on compute capabilities 6.0 to 9.0. A device-wide scan there takes its order from the
   timing of blocks, so ours is merely fixed. Where `regroups`, another order is taken, which shows Ciel whether it
   matters. Two orders often give one result by chance, so the sums then also round all up or all down: the two results
   enclose those of other orders, and are equal only if nothing was rounded. */
#pragma once
#include <algorithm>
#include <vector>
#include <ciel_host/threads.h>
#include <cuda_runtime.h>
#include "functional.h"

namespace ciel_host {
template <class Iterator> using value_of = typename ::std::iterator_traits<Iterator>::value_type;
template <class Op, class A, class B>
using result_of =
    typename ::std::decay<decltype(::std::declval<Op &>()(::std::declval<A>(), ::std::declval<B>()))>::type;
struct unchanged { template <class T> T operator()(T value) const { return value; } };

template <class T> bool regroups(bool is_known) { return !::std::is_integral<T>::value && ciel_regroups(is_known); }

/* `sum` combines values that are reached from `terms`, and does nothing else. */
template <class T, class Sum> T leaning(bool leans, const void *terms, Sum sum)
{
    if (!leans) return sum();
    ciel_lean(terms);
    T total = sum();
    ciel_upright(&total);
    return total;
}

/* CUB knows that these may be regrouped. */
template <class Op> struct is_standard_op : ::std::false_type {};
template <class T> struct is_standard_op<::cuda::std::plus<T>> : ::std::true_type {};
template <class T> struct is_standard_op<::cuda::std::multiplies<T>> : ::std::true_type {};
template <class T> struct is_standard_op<::cuda::maximum<T>> : ::std::true_type {};
template <class T> struct is_standard_op<::cuda::minimum<T>> : ::std::true_type {};

template <class T, class Op> T reduce_in_turn(const T *items, size_t count, Op &op)
{
    T total = items[0];
    for (size_t index = 1; index < count; index++) total = op(total, items[index]);
    return total;
}

/* Neighbours first, then neighbouring pairs, and so on. */
template <class T, class Op> T reduce_as_tree(const T *items, size_t count, Op &op)
{
    if (count == 1) return items[0];
    size_t left = size_t(1) << (63 - __builtin_clzll(count - 1));
    return op(reduce_as_tree(items, left, op), reduce_as_tree(items + left, count - left, op));
}

template <class T, class Op> T reduce_items(const T *items, size_t count, Op &op, bool is_tree, bool is_known)
{
    const bool is_varied = count > 2 && regroups<T>(is_known);
    return leaning<T>(is_varied, items, [&] {
        return is_tree != is_varied ? reduce_as_tree(items, count, op) : reduce_in_turn(items, count, op);
    });
}

/* Of 16-bit numbers CUB adds two at a time, in an order that is not followed here. */
template <class T, class Op> T reduce_in_thread(const T *items, size_t count, Op &op)
{
    return reduce_items(items, count, op, is_standard_op<Op>::value && sizeof(T) < 8, sizeof(T) > 2);
}

/* A vector, but for `bool` too. */
template <class T> struct cells {
    struct cell { T value; };
    ::std::vector<cell> all;
    void add(const T &value) { all.push_back(cell{value}); }
    T *data() { return &all.data()->value; }
    size_t size() const { return all.size(); }
};

/* A tile is 256 threads with 64 bytes of items each. Aligned arrays of numbers are read four items at a time. */
template <class T> struct reduction_shape {
    static constexpr size_t threads = 256, items = sizeof(T) > 64 ? 1 : sizeof(T) < 2 ? 32 : 64 / sizeof(T);
    static constexpr size_t tile = threads * items;

    template <class Iterator> static size_t run(Iterator) { return 1; }
    template <class Item> static size_t run(Item *at)
    {
        size_t most = items < 4 ? items : 4;
        bool is_aligned = (size_t)at % (4 * sizeof(Item)) == 0;
        return ::std::is_arithmetic<Item>::value && items % most == 0 && is_aligned ? most : 1;
    }
};

/* What one block makes of the tiles that start at `start`, `start + stride` and so on. */
template <class T, class Iterator, class Op, class Transform>
T reduce_tiles(Iterator in, size_t start, size_t stride, size_t end, Op &op, Transform &transform,
               bool is_known = true)
{
    typedef reduction_shape<T> shape;
    const size_t run = shape::run(in);
    auto item = [&](size_t index) -> T { return transform(static_cast<value_of<Iterator>>(*(in + index))); };
    cells<T> totals, own, warps;
    for (size_t thread = 0; thread < shape::threads && start + thread < end; thread++) {
        size_t at = start;
        own.all.clear();
        for (; at + shape::tile <= end; at += stride) {
            for (size_t index = 0; index < shape::items; index++)
                own.add(item(at + (index / run * shape::threads + thread) * run + index % run));
            T total = reduce_in_thread(own.data(), own.size(), op);
            own.all.clear();
            own.add(total);
        }
        for (at += thread; at < end; at += shape::threads) own.add(item(at));
        totals.add(reduce_in_turn(own.data(), own.size(), op));
    }
    for (size_t first = 0; first < totals.size(); first += 32) {
        size_t lanes = ::std::min<size_t>(32, totals.size() - first);
        warps.add(reduce_items(totals.data() + first, lanes, op, true, is_known));
    }
    return reduce_items(warps.data(), warps.size(), op, false, is_known);
}

/* `count` is not zero. CUB starts at most five blocks for each that fits the device, which depends on their
   registers. */
template <class T, class Iterator, class Op, class Transform>
T reduce_on_device(Iterator in, size_t count, Op &op, Transform transform)
{
    const size_t tile = reduction_shape<T>::tile, tiles = (count + tile - 1) / tile, surely_started = 5 * 132 * 4;
    const bool is_known = tiles <= surely_started;
    const size_t blocks = ::std::min(tiles, regroups<T>(is_known) ? tiles / 2 + 1 : 2 * surely_started);
    cells<T> totals;
    for (size_t block = 0; block < blocks; block++)
        totals.add(reduce_tiles<T>(in, block * tile, blocks * tile, count, op, transform, is_known));
    unchanged as_it_is;
    return blocks == 1 ? *totals.data() : reduce_tiles<T>(totals.data(), 0, tile, blocks, op, as_it_is, is_known);
}

/* Each run of items is summed apart and then added to all that came before. `first` may be null if `is_inclusive`. */
template <class T, class In, class Out, class Op>
void scan_on_device(In in, size_t count, Out out, const T *first, bool is_inclusive, Op &op)
{
    ciel_refuse_capture("a scan");
    if (!count) return;
    const bool is_varied = count + !!first > 2 && regroups<T>(false);
    const size_t run = !is_varied ? 256 : count < 1024 ? 2 : 64;
    /* Errors of either sign add up as the root of their number, so only about so many of those carried on lean. */
    const size_t carries = 1 + (size_t)__builtin_sqrt(count / run / 16);
    auto combined = [&](bool leans, const T &a, const T &b) {
        const T *terms[] = {&a, &b};
        return leaning<T>(leans, terms, [&] { return T(op(*terms[0], *terms[1])); });
    };
    T within = static_cast<value_of<In>>(*in), total = first ? *first : within, before = total;
    for (size_t index = 0; index < count; index++, ++in, ++out) {
        T item = index ? T(static_cast<value_of<In>>(*in)) : within;
        if (!is_inclusive) *out = total;
        if (index % run == 0) before = total;
        within = index % run ? combined(is_varied, within, item) : item;
        const bool leans = is_varied && index / run % carries == 0;
        total = first || index >= run ? combined(leans, before, within) : within;
        if (is_inclusive) *out = total;
    }
}
}
