// Cooperative groups, atomics of libcu++ and of nvcc, and graphs.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include "digest.h"

namespace cg = cooperative_groups;

__global__ void tiles(const float *in, float *out)
{
    cg::thread_block block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    float value = in[block.thread_rank()], *own = out + 16 * block.thread_rank();
    own[0] = cg::reduce(warp, value, cg::plus<float>());
    own[1] = cg::reduce(eight, value, cg::greater<float>());
    own[2] = cg::inclusive_scan(eight, value);
    own[3] = cg::exclusive_scan(warp, value);
    own[4] = eight.shfl_down(value, 3);
    own[5] = eight.ballot(value > 0);
    own[6] = 100 * warp.meta_group_rank() + 10 * eight.meta_group_rank() + eight.meta_group_size();
    cg::coalesced_group alike = cg::labeled_partition(warp, block.thread_rank() % 3);
    own[7] = cg::reduce(alike, value, cg::plus<float>());
    own[8] = alike.shfl(value, 2);
    own[9] = 100 * alike.size() + alike.thread_rank();
}

// Each block keeps a value in shared memory and one in a register while the others run.
__global__ void rotate(int *cells, int rounds)
{
    cg::grid_group grid = cg::this_grid();
    __shared__ int kept[48];
    extern __shared__ int more[];
    int rank = grid.thread_rank(), sum = 0;
    kept[threadIdx.x] = rank, more[threadIdx.x] = blockIdx.x;
    for (int round = 0; round < rounds; round++) {
        cells[rank] = sum + rank;
        grid.sync();
        sum += cells[(rank + 100) % grid.size()] + kept[47 - threadIdx.x] * more[0];
        cg::sync(grid);
    }
    cells[rank] = sum;
}

__global__ void atomics(int *cells)
{
    __shared__ int flag, message;
    cuda::atomic_ref<int, cuda::thread_scope_block> ready(flag);
    int t = threadIdx.x, expected = 0;
    if (t == 0) flag = 0;
    __syncthreads();
    if (t == 32) message = 7, ready.store(1, cuda::memory_order_release);
    if (t == 0) {
        while (!ready.load(cuda::memory_order_acquire)) {}
        cuda::atomic_ref<int>(cells[0]) += message;
    }
    cuda::atomic_ref<int, cuda::thread_scope_device>(cells[1]).fetch_max(t);
    __nv_atomic_fetch_sub(cells + 2, t, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    if (__nv_atomic_compare_exchange_n(cells + 3, &expected, 5, false, __NV_ATOMIC_RELAXED, __NV_ATOMIC_RELAXED))
        atomicAdd(cells + 4, __nv_atomic_load_n(cells + 3, __NV_ATOMIC_RELAXED));
}

__global__ void scale(int *cells, int factor) { cells[0] = cells[0] * factor + cells[1] + 1; }

int main()
{
    float *out = pinned<float>(1024);
    int *cells = pinned<int>(240), rounds = 3;
    tiles<<<1, 64>>>(rough<float>(64), out);
    digest("tiles", out, 1024);

    void *arguments[] = {&cells, &rounds};
    cudaLaunchCooperativeKernel((void *)rotate, 5, 48, arguments, 48 * sizeof(int));
    digest("grid", cells, 240);

    atomics<<<2, 64>>>(cells);
    cudaDeviceSynchronize();
    printf("atomics %d %d %d %d %d\n", cells[0], cells[1], cells[2], cells[3], cells[4]);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int factor = 2; factor < 4; factor++) scale<<<1, 1, 0, stream>>>(cells, factor);
    cudaMemsetAsync(cells + 1, 0, sizeof(int), stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphDestroy(graph);
    for (int launch = 0; launch < 2; launch++) cudaGraphLaunch(ready, stream);
    cudaStreamSynchronize(stream);
    cudaGraphExecDestroy(ready);
    printf("graph %d\n", cells[0]);
}
