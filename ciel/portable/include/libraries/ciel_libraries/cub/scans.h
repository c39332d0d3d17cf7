/* Scans in a warp and in a block, in CUB's order. */
#pragma once
#include "teams.h"

namespace cub {
namespace ciel {
/* One thread's part of a scan. The first thread's `exclusive` means nothing until the scan is given a start. */
template <class T> struct scanned {
    T inclusive, exclusive, total;
    template <class Op> void start_from(const T &start, bool is_first, Op &op)
    {
        inclusive = op(start, inclusive);
        exclusive = is_first ? start : T(op(start, exclusive));
    }
};

/* Each lane takes in the one 1, 2, 4 ... places before it. */
template <int Lanes, class T, class Op> scanned<T> scan_lanes(T value, Op &op)
{
    typedef warp_team<Lanes> team;
    for (int step = 1; step < Lanes; step *= 2) {
        T earlier = ShuffleUp<Lanes>(value, step, 0, team::mask());
        if (team::rank() >= step) value = op(earlier, value);
    }
    return {value, ShuffleUp<Lanes>(value, 1, 0, team::mask()), ShuffleIndex<Lanes>(value, Lanes - 1, team::mask())};
}

/* `start` may be null, and then so is the first item's share of an exclusive scan. */
template <class T, class Op>
void scan_in_thread(const T *in, T *out, int count, const T *start, bool is_inclusive, Op &op)
{
    T total = start ? *start : in[0];
    for (int at = 0; at < count; at++) {
        T before = total;
        if (at || start) total = op(total, in[at]);
        out[at] = is_inclusive ? total : before;
    }
}
}

template <class T, int Lanes = 32, int = 0> struct WarpScan : ciel::with_storage<char, 1> {
    using WarpScan::with_storage::with_storage;

    template <class Op>
    void Scan(T in, T &inclusive, T &exclusive, Op op) { give(scan(in, op), &inclusive, &exclusive); }
    template <class Op> void Scan(T in, T &inclusive, T &exclusive, T start, Op op)
    {
        give(scan(in, op, &start), &inclusive, &exclusive);
    }
#define CIEL_WARP_SCANS(name, ...) \
    template <class Op> void name(T in, T &out, Op op) { give(scan(in, op), __VA_ARGS__); } \
    template <class Op> void name(T in, T &out, Op op, T &total) { give(scan(in, op), __VA_ARGS__, &total); } \
    template <class Op, class = ciel_host::result_of<Op, T, T>> void name(T in, T &out, T start, Op op) \
    { \
        give(scan(in, op, &start), __VA_ARGS__); \
    } \
    template <class Op> \
    void name(T in, T &out, T start, Op op, T &total) { give(scan(in, op, &start), __VA_ARGS__, &total); }
    CIEL_WARP_SCANS(InclusiveScan, &out, nullptr)
    CIEL_WARP_SCANS(ExclusiveScan, nullptr, &out)
    template <class... Total>
    void InclusiveSum(T in, T &out, Total &...total) { InclusiveScan(in, out, Sum(), total...); }
    template <class... Total>
    void ExclusiveSum(T in, T &out, Total &...total) { ExclusiveScan(in, out, T(), Sum(), total...); }
    T Broadcast(T value, unsigned lane) { return ShuffleIndex<Lanes>(value, lane, ciel::warp_team<Lanes>::mask()); }

private:
    template <class Op> static ciel::scanned<T> scan(T value, Op &op, const T *start = nullptr)
    {
        ciel::scanned<T> own = ciel::scan_lanes<Lanes>(value, op);
        if (start) own.start_from(*start, ciel::warp_team<Lanes>::rank() == 0, op);
        return own;
    }
    static void give(const ciel::scanned<T> &own, T *inclusive, T *exclusive, T *total = nullptr)
    {
        if (inclusive) *inclusive = own.inclusive;
        if (exclusive) *exclusive = own.exclusive;
        if (total) *total = own.total;
    }
};

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class T, int Width, BlockScanAlgorithm Algorithm = BLOCK_SCAN_RAKING, int Height = 1, int Depth = 1, int = 0>
class BlockScan : public ciel::with_storage<T, Width * Height * Depth + 1> {
    typedef ciel::block_team<Width, Height, Depth> team;
    static constexpr int threads = team::size, run = (threads + 31) / 32, rakers = (threads + run - 1) / run;

    /* A scan starts from nothing, from `start`, or from what the first warp makes of the total with `callback`. */
    struct request {
        bool is_inclusive;
        const T *start;
        T *total;
        ::std::function<T(T)> callback;
    };
    static request asked(bool is_inclusive, const T *start) { return {is_inclusive, start, nullptr, nullptr}; }
    static request asked(bool is_inclusive, const T *start, T &total) { return {is_inclusive, start, &total, nullptr}; }
    template <class Callback> static request asked(bool is_inclusive, const T *, Callback &callback)
    {
        return {is_inclusive, nullptr, nullptr, ::std::ref(callback)};
    }

    /* Each warp scans its own, and starts from the totals of the warps before it. */
    template <class Op> T by_warps(T value, Op &op, const request &ask)
    {
        const int rank = team::rank(), warp = rank / 32;
        ciel::scanned<T> own = ciel::scan_lanes<32>(value, op);
        if (rank % 32 == 31) this->cells[warp] = own.total;
        __syncthreads();
        T total = ciel_host::reduce_in_turn(this->cells, threads / 32, op);
        if (ask.total) *ask.total = total;
        if (warp) {
            T before = ciel_host::reduce_in_turn(this->cells, warp, op);
            own.start_from(ask.start ? T(op(*ask.start, before)) : before, rank % 32 == 0, op);
        } else if (ask.start) {
            own.start_from(*ask.start, rank == 0, op);
        }
        if (ask.callback) {
            if (!warp) total = ask.callback(total);
            if (!rank) this->cells[threads] = total;
            __syncthreads();
            own.start_from(this->cells[threads], rank == 0, op);
        }
        return ask.is_inclusive ? own.inclusive : own.exclusive;
    }

    template <class Op> static ciel::scanned<T> scan_rakers(T value, Op &op, const request &ask)
    {
        ciel::scanned<T> own = ciel::scan_lanes<rakers>(value, op);
        if (ask.start) own.start_from(*ask.start, team::rank() == 0, op);
        if (ask.callback)
            own.start_from(WarpScan<T, rakers>().Broadcast(ask.callback(own.total), 0), team::rank() == 0, op);
        if (ask.total) *ask.total = own.total;
        return own;
    }

    /* Each lane of the first warp sums a run of neighbours, the warp scans the sums, and each lane scans its run. */
    template <class Op> T by_raking(T value, Op &op, const request &ask)
    {
        const int rank = team::rank();
        if (run == 1)
            return ask.is_inclusive ? scan_rakers(value, op, ask).inclusive : scan_rakers(value, op, ask).exclusive;
        this->cells[rank] = value;
        __syncthreads();
        if (rank < rakers) {
            T *items = this->cells + rank * run;
            const int count = ::std::min(threads - rank * run, +run);
            ciel::scanned<T> own = scan_rakers(ciel_host::reduce_in_turn(items, count, op), op, ask);
            bool has_start = rank || ask.start || ask.callback;
            ciel::scan_in_thread(items, items, count, has_start ? &own.exclusive : nullptr, ask.is_inclusive, op);
            if (!rank) this->cells[threads] = own.total;
        }
        __syncthreads();
        if (ask.total) *ask.total = this->cells[threads];
        return this->cells[rank];
    }

    template <class Op> void scan(const T &in, T &out, Op op, const request &ask)
    {
        out = Algorithm == BLOCK_SCAN_WARP_SCANS && threads % 32 == 0 ? by_warps(in, op, ask) : by_raking(in, op, ask);
    }
    template <int Count, class Op> void scan(const T (&in)[Count], T (&out)[Count], Op op, request ask)
    {
        if (Count == 1 && ask.is_inclusive && !ask.start) return scan(in[0], out[0], op, ask);
        const bool is_inclusive = ask.is_inclusive, has_start = team::rank() || ask.start || ask.callback;
        T before = ThreadReduce(in, op);
        ask.is_inclusive = false;
        scan(before, before, op, ask);
        ciel::scan_in_thread(in, out, Count, has_start ? &before : nullptr, is_inclusive, op);
    }

public:
    using BlockScan::with_storage::with_storage;

    /* `Items` is a value or an array of them. `Last` is nothing, a place for the total, or a callback. */
#define CIEL_BLOCK_SCANS(name, is_inclusive) \
    template <class In, class Items, class Op, class... Last, class = ciel_host::result_of<Op, T, T>> \
    void name(const In &in, Items &out, Op op, Last &...last) \
    { \
        scan(in, out, op, asked(is_inclusive, nullptr, last...)); \
    } \
    template <class In, class Items, class Op, class... Last, class = ciel_host::result_of<Op, T, T>> \
    void name(const In &in, Items &out, T start, Op op, Last &...last) \
    { \
        scan(in, out, op, asked(is_inclusive, &start, last...)); \
    }
    CIEL_BLOCK_SCANS(InclusiveScan, true)
    CIEL_BLOCK_SCANS(ExclusiveScan, false)
    template <class In, class Items, class... Last> void InclusiveSum(const In &in, Items &out, Last &...last)
    {
        InclusiveScan(in, out, Sum(), last...);
    }
    template <class In, class Items, class... Last> void ExclusiveSum(const In &in, Items &out, Last &...last)
    {
        ExclusiveScan(in, out, T(), Sum(), last...);
    }
};
}
