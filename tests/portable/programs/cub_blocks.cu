#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include "digest.h"

struct Add { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct Subtract { __device__ float operator()(float a, float b) const { return a - b; } };
struct Below { __device__ bool operator()(float a, float b) const { return a < b; } };
struct Running {
    float sum;
    __device__ float operator()(float total) { float before = sum; sum += total; return before; }
};

template <int Lanes> __global__ void warps(const float *in, float *out)
{
    __shared__ typename cub::WarpReduce<float, Lanes>::TempStorage sums[4];
    __shared__ typename cub::WarpScan<float, Lanes>::TempStorage scans[4];
    const int t = threadIdx.x, warp = t / Lanes, is_head = t % 5 == 0;
    float *own = out + 8 * t;
    float whole = cub::WarpReduce<float, Lanes>(sums[warp]).Sum(in[t]);
    __syncthreads();
    float part = cub::WarpReduce<float, Lanes>(sums[warp]).Sum(in[t], 7);
    __syncthreads();
    float segment = cub::WarpReduce<float, Lanes>(sums[warp]).HeadSegmentedSum(in[t], is_head);
    if (t % Lanes == 0) own[0] = whole, own[1] = part;
    if (is_head) own[2] = segment;
    cub::WarpScan<float, Lanes>(scans[warp]).InclusiveSum(in[t], own[3], own[4]);
    __syncthreads();
    cub::WarpScan<float, Lanes>(scans[warp]).ExclusiveScan(in[t], own[5], 0.3f, Add());
}

template <class T, int Threads, cub::BlockReduceAlgorithm How> __global__ void reduce(const T *in, T *out)
{
    typedef cub::BlockReduce<T, Threads, How> Reduce;
    __shared__ typename Reduce::TempStorage storage;
    T items[7], results[4];
    for (int at = 0; at < 7; at++) items[at] = in[(blockIdx.x * Threads + threadIdx.x) * 7 + at];
    results[0] = Reduce(storage).Sum(items[0]);
    __syncthreads();
    results[1] = Reduce(storage).Sum(items[0], Threads * 2 / 3);
    __syncthreads();
    results[2] = Reduce(storage).Sum(items);
    __syncthreads();
    results[3] = Reduce(storage).Reduce(items, Add());
    for (int at = 0; at < 4 && threadIdx.x == 0; at++) out[4 * blockIdx.x + at] = results[at];
}

template <int Threads, cub::BlockScanAlgorithm How> __global__ void scan(const float *in, float *out)
{
    typedef cub::BlockScan<float, Threads, How> Scan;
    __shared__ typename Scan::TempStorage storage;
    float items[5], sums[5], *own = out + 32 * threadIdx.x;
    Running running = {0.3f};
    for (int at = 0; at < 5; at++) items[at] = in[threadIdx.x * 5 + at];
    Scan(storage).InclusiveSum(items[0], own[0], own[1]);
    __syncthreads();
    Scan(storage).ExclusiveScan(items[0], own[2], 0.3f, Add(), own[3]);
    __syncthreads();
    Scan(storage).InclusiveSum(items[0], own[4], running);
    for (int form = 1; form <= 4; form++) {
        __syncthreads();
        if (form == 1) Scan(storage).InclusiveSum(items, sums);
        if (form == 2) Scan(storage).ExclusiveSum(items, sums, own[31]);
        if (form == 3) Scan(storage).ExclusiveSum(items, sums, running);
        if (form == 4) Scan(storage).InclusiveScan(items, sums, Add(), running);
        for (int at = 0; at < 5; at++) own[5 * form + at] = sums[at];
    }
}

__global__ void move(const float *in, float *out)
{
    typedef cub::BlockLoad<float, 64, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE> Load;
    typedef cub::BlockRadixSort<float, 64, 3, int> Sort;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        cub::BlockExchange<float, 64, 3>::TempStorage exchange;
        cub::BlockAdjacentDifference<float, 64>::TempStorage difference;
        cub::BlockDiscontinuity<float, 64>::TempStorage flags;
        cub::WarpMergeSort<float, 3, 16>::TempStorage merge[4];
    } shared;
    const int t = threadIdx.x;
    float items[3];
    int places[3] = {3 * t, 3 * t + 1, 3 * t + 2};
    Load(shared.load).Load(in, items, 180, -0.f);
    __syncthreads();
    cub::BlockExchange<float, 64, 3>(shared.exchange).BlockedToWarpStriped(items, items);
    __syncthreads();
    cub::BlockAdjacentDifference<float, 64>(shared.difference).SubtractRight(items, items, Subtract());
    __syncthreads();
    cub::BlockAdjacentDifference<float, 64>(shared.difference).SubtractLeft(items, items, Subtract(), 1.f);
    cub::StoreDirectStriped<64>(t, out, items, 190);
    __syncthreads();
    cub::WarpMergeSort<float, 3, 16>(shared.merge[t / 16]).Sort(items, Below());
    __syncthreads();
    Sort(shared.sort).SortDescendingBlockedToStriped(items, places);
    cub::StoreDirectBlocked(t, out + 192, places);
    __syncthreads();
    cub::BlockDiscontinuity<float, 64>(shared.flags).FlagHeads(places, items, Below());
    cub::StoreDirectBlocked(t, out + 384, places);
}

#define RUN(blocks, threads, in, out, ...) __VA_ARGS__<<<blocks, threads>>>(in, out), digest(#__VA_ARGS__, out, 8192)

int main()
{
    using namespace cub;
    float *in = rough<float>(16384), *out = pinned<float>(8192);
    double *wide_in = rough<double>(16384), *wide_out = pinned<double>(8192);
    RUN(1, 64, in, out, warps<32>);
    RUN(1, 32, in, out, warps<8>);
    RUN(1, 11, in, out, warps<11>);
    RUN(8, 200, in, out, reduce<float, 200, BLOCK_REDUCE_WARP_REDUCTIONS>);
    RUN(8, 20, in, out, reduce<float, 20, BLOCK_REDUCE_WARP_REDUCTIONS>);
    RUN(8, 128, wide_in, wide_out, reduce<double, 128, BLOCK_REDUCE_WARP_REDUCTIONS>);
    RUN(8, 200, in, out, reduce<float, 200, BLOCK_REDUCE_RAKING>);
    RUN(8, 256, in, out, reduce<float, 256, BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>);
    RUN(1, 200, in, out, scan<200, BLOCK_SCAN_RAKING>);
    RUN(1, 32, in, out, scan<32, BLOCK_SCAN_RAKING>);
    RUN(1, 128, in, out, scan<128, BLOCK_SCAN_WARP_SCANS>);
    RUN(1, 64, in, out, move);
}
