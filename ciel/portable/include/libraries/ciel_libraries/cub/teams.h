/* The threads that take part in a collective, and the shared memory that they use for it. */
#pragma once
#include "basics.h"

namespace cub {
inline unsigned LaneId() { return ciel_lane(); }
inline int RowMajorTid(int width, int height, int depth)
{
    return ((depth > 1 ? threadIdx.z : 0) * height + (height > 1 ? threadIdx.y : 0)) * width + threadIdx.x;
}
template <int Lanes> unsigned WarpMask(unsigned warp)
{
    return ~0u >> (32 - Lanes) << (PowerOfTwo<Lanes>::VALUE ? warp * Lanes % 32 : 0);
}
#define CIEL_CUB_SHUFFLE(name, is_reached, source) \
    template <int Lanes, class T> T name(T value, int step, int limit, unsigned mask) \
    { \
        int lane = ciel_lane() % Lanes; \
        return ciel_host::shuffle(mask, value, is_reached ? source : ciel_lane()); \
    }
CIEL_CUB_SHUFFLE(ShuffleUp, lane - step >= limit, ciel_lane() - step)
CIEL_CUB_SHUFFLE(ShuffleDown, lane + step <= limit, ciel_lane() + step)
template <int Lanes, class T> T ShuffleIndex(T value, int lane, unsigned mask)
{
    return ciel_host::shuffle(mask, value, ciel_lane() / Lanes * Lanes + lane % Lanes);
}

namespace ciel {
template <int Lanes> struct warp_team {
    static constexpr int size = Lanes;
    static int rank() { return ciel_lane() % Lanes; }
    static unsigned mask() { return WarpMask<Lanes>(ciel_lane() / Lanes); }
    static void sync() { __syncwarp(mask()); }
};
template <int Width, int Height, int Depth> struct block_team {
    static constexpr int size = Width * Height * Depth;
    static int rank() { return RowMajorTid(Width, Height, Depth); }
    static void sync() { __syncthreads(); }
};

/* A collective that is given no storage has its own, and thread-local memory is shared memory here. */
template <class T, int Cells> struct with_storage {
    struct TempStorage { Uninitialized<T> cells[Cells]; };
    with_storage(TempStorage &storage) : cells(&storage.cells->Alias()) {}
    with_storage() : with_storage(own_storage()) {}

protected:
    T *cells;
    static TempStorage &own_storage()
    {
        static thread_local TempStorage storage;
        return storage;
    }
};
}
}
