/* Reductions in a warp and in a block, in CUB's order. Only the first thread's result is the whole. */
#pragma once
#include "teams.h"

namespace cub {
namespace ciel {
/* Each lane takes in the one 1, 2, 4 ... places on, as far as `last`. */
template <int Lanes, class T, class Op> T reduce_lanes(T value, Op &op, int last)
{
    typedef warp_team<Lanes> team;
    for (int step = 1; step < Lanes; step *= 2) {
        T later = ciel_host::shuffle(team::mask(), value, ciel_lane() + step);
        if (team::rank() + step <= last) value = op(value, later);
    }
    return value;
}
}

template <class T, int Lanes = 32, int = 0> struct WarpReduce : ciel::with_storage<char, 1> {
    using WarpReduce::with_storage::with_storage;

    template <class Op> T Reduce(T value, Op op, int valid = Lanes)
    {
        return ciel::reduce_lanes<Lanes>(value, op, (valid < Lanes ? valid : Lanes) - 1);
    }
    template <int Count, class Op>
    T Reduce(const T (&items)[Count], Op op) { return Reduce(ThreadReduce(items, op), op); }
    T Sum(T value, int valid = Lanes) { return Reduce(value, cub::Sum(), valid); }
    T Max(T value, int valid = Lanes) { return Reduce(value, cub::Max(), valid); }
    T Min(T value, int valid = Lanes) { return Reduce(value, cub::Min(), valid); }
    template <int Count> T Sum(const T (&items)[Count]) { return Reduce(items, cub::Sum()); }

    template <class Flag, class Op>
    T HeadSegmentedReduce(T value, Flag flag, Op op) { return segment(value, flag, op, 1); }
    template <class Flag, class Op>
    T TailSegmentedReduce(T value, Flag flag, Op op) { return segment(value, flag, op, 0); }
    template <class Flag> T HeadSegmentedSum(T value, Flag flag) { return segment(value, flag, cub::Sum(), 1); }
    template <class Flag> T TailSegmentedSum(T value, Flag flag) { return segment(value, flag, cub::Sum(), 0); }

private:
    template <class Op> T segment(T value, bool flag, Op op, int to_tail)
    {
        typedef ciel::warp_team<Lanes> team;
        unsigned tails = __ballot_sync(team::mask(), flag) >> to_tail >> ciel_lane();
        return Reduce(value, op, tails ? team::rank() + __builtin_ffs(tails) : Lanes);
    }
};

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };

template <class T, int Width, BlockReduceAlgorithm Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Height = 1,
          int Depth = 1, int = 0>
class BlockReduce
    : public ciel::with_storage<T, Algorithm == BLOCK_REDUCE_WARP_REDUCTIONS ? 32 : Width * Height * Depth> {
    typedef ciel::block_team<Width, Height, Depth> team;
    static constexpr int threads = team::size, run = (threads + 31) / 32, rakers = (threads + run - 1) / run;

    /* Each warp reduces its own, and the first thread takes in the warps in turn. */
    template <class Op> T by_warps(T value, Op &op, int valid)
    {
        const int rank = team::rank(), first = rank / 32 * 32;
        value = ciel::reduce_lanes<threads < 32 ? threads : 32>(value, op, ::std::min(valid - first, 32) - 1);
        if (rank == first && rank) this->cells[rank / 32] = value;
        __syncthreads();
        for (int warp = 1; !rank && warp * 32 < valid; warp++) value = op(value, this->cells[warp]);
        return value;
    }

    /* Each lane of the first warp takes in a run of neighbours, and then the warp reduces. */
    template <class Op> T by_raking(T value, Op &op, int valid)
    {
        const int rank = team::rank(), own = ::std::min(valid - rank * run, +run);
        if (run > 1) {
            this->cells[rank] = value;
            __syncthreads();
            if (own > 0) value = ciel_host::reduce_in_turn(this->cells + rank * run, own, op);
        }
        return rank < rakers ? ciel::reduce_lanes<rakers>(value, op, (valid - 1) / run) : value;
    }

    /* The same, but a lane starts from its own value, and the runs hold only the other warps'. */
    template <class Op> T by_raking_the_rest(T value, Op &op)
    {
        const int rank = team::rank();
        if (rank >= 32) this->cells[rank - 32] = value;
        __syncthreads();
        if (rank >= 32) return value;
        Uninitialized<T> items[run];
        for (int at = 0; at < run; at++) items[at].Alias() = at ? this->cells[rank * (run - 1) + at - 1] : value;
        return ciel::reduce_lanes<32>(ciel_host::reduce_in_thread(&items->Alias(), run, op), op, 31);
    }

public:
    using BlockReduce::with_storage::with_storage;

    template <class Op> T Reduce(T value, Op op, int valid = threads)
    {
        if (valid > threads) valid = threads;
        if (Algorithm == BLOCK_REDUCE_WARP_REDUCTIONS) return by_warps(value, op, valid);
        bool has_whole_warps = valid == threads && threads > 32 && threads % 32 == 0;
        return Algorithm == BLOCK_REDUCE_RAKING || !has_whole_warps ? by_raking(value, op, valid)
                                                                    : by_raking_the_rest(value, op);
    }
    template <int Count, class Op> T Reduce(T (&items)[Count], Op op) { return Reduce(ThreadReduce(items, op), op); }
    T Sum(T value, int valid = threads) { return Reduce(value, cub::Sum(), valid); }
    template <int Count> T Sum(T (&items)[Count]) { return Reduce(items, cub::Sum()); }
};
}
