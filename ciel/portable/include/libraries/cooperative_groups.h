/* Cooperative groups: the grid, blocks, and groups within a warp. */
#pragma once
#include <cuda_runtime.h>
#ifdef CIEL_KERNELS

namespace cooperative_groups {
/* Any group. One within a warp is a mask of lanes, and ranks follow the lanes' order. */
class thread_group {
protected:
    enum extent { LANES, BLOCK, GRID } kind;
    unsigned lanes, group_rank, group_count;

    thread_group(extent kind, unsigned lanes = 0, unsigned rank = 0, unsigned count = 1)
        : kind(kind), lanes(lanes), group_rank(rank), group_count(count) {}
    static unsigned long long volume(dim3 shape) { return 1ull * shape.x * shape.y * shape.z; }
    static unsigned long long rank_in(dim3 shape, dim3 at) { return (1ull * at.z * shape.y + at.y) * shape.x + at.x; }

public:
    unsigned long long num_threads() const
    {
        return kind == LANES ? __builtin_popcount(lanes) : volume(blockDim) * (kind == GRID ? volume(gridDim) : 1);
    }
    unsigned long long size() const { return num_threads(); }
    unsigned long long thread_rank() const
    {
        if (kind == LANES) return __builtin_popcount(lanes & ((1u << ciel_lane()) - 1));
        return rank_in(blockDim, threadIdx) + (kind == GRID ? rank_in(gridDim, blockIdx) * volume(blockDim) : 0);
    }
    void sync() const { kind == LANES ? __syncwarp(lanes) : kind == BLOCK ? __syncthreads() : ciel_grid_sync(); }

    /* The tile of `width` threads that holds this thread. */
    thread_group ciel_tile(unsigned width) const
    {
        if (!width || width > 32 || width & (width - 1)) ciel_refuse_shuffle(width, 0);
        unsigned rank = thread_rank(), first = rank / width * width, tile = 0;
        if (kind != LANES) tile = ~0u >> (32 - width) << first % 32;
        for (unsigned rest = lanes, at = 0; rest; rest &= rest - 1, at++)
            if (at - first < width) tile |= rest & -rest;
        return thread_group(LANES, tile, rank / width, (num_threads() + width - 1) / width);
    }
};

struct grid_group : thread_group {
    grid_group() : thread_group(GRID) {}
    bool is_valid() const { return ciel_is_cooperative(); }
    static unsigned long long num_blocks() { return volume(gridDim); }
    static unsigned long long block_rank() { return rank_in(gridDim, blockIdx); }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static dim3 block_index() { return blockIdx; }
};

struct thread_block : thread_group {
    thread_block() : thread_group(BLOCK) {}
    static void sync() { __syncthreads(); }
    static unsigned num_threads() { return volume(blockDim); }
    static unsigned size() { return volume(blockDim); }
    static unsigned thread_rank() { return rank_in(blockDim, threadIdx); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

/* What tiles and coalesced groups share. */
class lane_group : public thread_group {
    unsigned by_rank(unsigned by_lane) const
    {
        unsigned packed = 0;
        for (unsigned rest = lanes, rank = 0; rest; rest &= rest - 1, rank++)
            packed |= unsigned(!!(by_lane & rest & -rest)) << rank;
        return packed;
    }
    template <class T> T from_rank(T value, unsigned rank) const
    {
        unsigned rest = lanes;
        if (rank >= size()) return ciel_host::shuffle(lanes, value, ciel_lane());
        if (lanes != ~0u) for (; rank; rank--) rest &= rest - 1;
        return ciel_host::shuffle(lanes, value, __builtin_ctz(rest) + rank);
    }

public:
    lane_group(const thread_group &group) : thread_group(group) {}
    lane_group(unsigned mask, unsigned rank, unsigned count) : thread_group(LANES, mask, rank, count) {}
    unsigned num_threads() const { return thread_group::num_threads(); }
    unsigned size() const { return num_threads(); }
    unsigned thread_rank() const { return thread_group::thread_rank(); }
    unsigned meta_group_rank() const { return group_rank; }
    unsigned meta_group_size() const { return group_count; }
    unsigned ciel_mask() const { return lanes; }

    template <class T> T shfl(T value, unsigned rank) const { return from_rank(value, rank % size()); }
    template <class T> T shfl_up(T value, unsigned step) const { return from_rank(value, thread_rank() - step); }
    template <class T> T shfl_down(T value, unsigned step) const { return from_rank(value, thread_rank() + step); }
    template <class T> T shfl_xor(T value, unsigned bits) const { return from_rank(value, thread_rank() ^ bits); }
    int any(int vote) const { return __any_sync(lanes, vote); }
    int all(int vote) const { return __all_sync(lanes, vote); }
    unsigned ballot(int vote) const { return by_rank(__ballot_sync(lanes, vote)); }
    template <class T> unsigned match_any(T value) const { return by_rank(__match_any_sync(lanes, value)); }
    template <class T>
    unsigned match_all(T value, int &all) const { return by_rank(__match_all_sync(lanes, value, &all)); }
};

struct coalesced_group : lane_group { using lane_group::lane_group; };

template <unsigned Size, class Parent = void> struct thread_block_tile : lane_group {
    static_assert(Size <= 32, "Ciel's host runner has no tiles of more than 32 threads");
    explicit thread_block_tile(const thread_group &group) : lane_group(group) {}
    template <class Other> thread_block_tile(const thread_block_tile<Size, Other> &tile) : lane_group(tile) {}
    static constexpr unsigned num_threads() { return Size; }
    static constexpr unsigned size() { return Size; }
    static unsigned thread_rank() { return ciel_lane() % Size; }
};

template <unsigned MostThreads = 1024> struct block_tile_memory {};

inline grid_group this_grid() { return {}; }
inline thread_block this_thread_block() { return {}; }
template <unsigned MostThreads> thread_block this_thread_block(block_tile_memory<MostThreads> &) { return {}; }
inline coalesced_group coalesced_threads(int line = __builtin_LINE()) { return {(unsigned)__activemask(line), 0, 1}; }

template <unsigned Size, class Parent> thread_block_tile<Size, Parent> tiled_partition(const Parent &parent)
{
    return thread_block_tile<Size, Parent>(parent.ciel_tile(Size));
}
inline thread_group tiled_partition(const thread_group &parent, unsigned size) { return parent.ciel_tile(size); }
inline coalesced_group tiled_partition(const coalesced_group &parent, unsigned size)
{
    return coalesced_group(parent.ciel_tile(size));
}
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }
template <class Label> coalesced_group labeled_partition(const lane_group &parent, Label label)
{
    unsigned mask = __match_any_sync(parent.ciel_mask(), label), first = mask & -mask;
    unsigned leaders = __ballot_sync(parent.ciel_mask(), first == 1u << ciel_lane());
    return {mask, (unsigned)__builtin_popcount(leaders & (first - 1)), (unsigned)__builtin_popcount(leaders)};
}
inline coalesced_group binary_partition(const lane_group &parent, bool side)
{
    unsigned mask = __match_any_sync(parent.ciel_mask(), side), is_split = mask != parent.ciel_mask();
    return {mask, side & is_split, 1 + is_split};
}

template <class Group> void sync(const Group &group) { group.sync(); }
template <class Group> void synchronize(const Group &group) { group.sync(); }
template <class Group>
auto thread_rank(const Group &group) -> decltype(group.thread_rank()) { return group.thread_rank(); }
template <class Group> auto group_size(const Group &group) -> decltype(group.size()) { return group.size(); }
template <class Group, class Function, class... Arguments>
void invoke_one(const Group &group, Function &&function, Arguments &&...arguments)
{
    if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}
}

#endif
