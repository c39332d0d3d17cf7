// Ways to launch a kernel and to hand it data. `./launches WAY` makes inf * 0 in 32 threads of three launches, on the
// line that ends in the kernel's name, and prints what the device then holds.
#include <cooperative_groups.h>

#include <cmath>
#include <cstdio>
#include <string>
#include <thread>

enum { THREADS = 32, LAUNCHES = 3, BIG_TILE = 100000 };

__device__ float zero = 1, launches_seen;
__constant__ float constant_zero = 1;

__global__ void plain(float *p, float z) { p[threadIdx.x] = p[THREADS] * z; }  // plain

__global__ void variables(float *p) {
    p[threadIdx.x] = p[THREADS] * zero;  // variables
    if (!threadIdx.x) launches_seen += 1;
}

__global__ void constants(float *p) { p[threadIdx.x] = p[THREADS] * constant_zero; }  // constants

__global__ void printing(float *p, float z) {
    p[threadIdx.x] = p[THREADS] * z;  // printing
    if (!threadIdx.x) printf("from the device: %d\n", (int)blockDim.x);
}

__global__ void cooperative(float *p, float z) {
    cooperative_groups::this_grid().sync();
    if (!blockIdx.x && threadIdx.x < THREADS) p[threadIdx.x] = p[THREADS] * z;  // cooperative
}

__global__ void tiled(float *p, float z) {
    extern __shared__ float tile[];
    tile[BIG_TILE / 4 - 1 - threadIdx.x] = p[THREADS];
    __syncthreads();
    if (!blockIdx.x) p[threadIdx.x] = tile[BIG_TILE / 4 - THREADS + threadIdx.x] * z;  // tiled
}

// With 1,024 threads it can have no more registers than the 64 that it uses.
__global__ __launch_bounds__(1024) void crowded(float *p, float z) {
    float sums[52];
    for (int k = 0; k < 52; k++) sums[k] = k + z;
#pragma unroll 1
    for (int step = 0; step < gridDim.x * 3; step++)
        for (int k = 0; k < 52; k++) sums[k] = fmaf(sums[(k + 1) % 52], 0.25f, sums[k]) + threadIdx.x;
    for (int k = 1; k < 52; k++) sums[0] += sums[k];
    if (threadIdx.x == 1023) p[THREADS + 1] = sums[0];
    if (threadIdx.x < THREADS) p[threadIdx.x] = p[THREADS] * z;  // crowded
}

static void replay(cudaGraph_t graph, cudaStream_t stream) {
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph);
    for (int k = 0; k < LAUNCHES; k++) cudaGraphLaunch(executable, stream);
}

static void in_a_graph(const std::string &way, float *p, cudaStream_t stream) {
    cudaGraph_t graph;
    float z = 0;
    if (way == "node") {
        void *arguments[] = {&p, &z};
        cudaKernelNodeParams description = {(void *)plain, 1, THREADS, 0, arguments};
        cudaGraphNode_t node;
        cudaGraphCreate(&graph, 0);
        cudaGraphAddKernelNode(&node, graph, nullptr, 0, &description);
    } else {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        if (way == "capture") plain<<<1, THREADS, 0, stream>>>(p, z);
        else constants<<<1, THREADS, 0, stream>>>(p);
        cudaStreamEndCapture(stream, &graph);
    }
    cudaMemcpyToSymbol(constant_zero, &z, sizeof z);
    cudaDeviceSynchronize();
    replay(graph, stream);
}

static void launch(const std::string &way, float *p, cudaStream_t stream) {
    float z = 0;
    void *arguments[] = {&p, &z};
    cudaMemcpyToSymbol(zero, &z, sizeof z), cudaMemcpyToSymbol(constant_zero, &z, sizeof z);
    if (way == "streams") plain<<<1, THREADS, 0, stream>>>(p, z);
    if (way == "threads") std::thread([=] { plain<<<1, THREADS, 0, cudaStreamPerThread>>>(p, z); }).join();
    if (way == "variables") variables<<<1, THREADS>>>(p);
    if (way == "constants") constants<<<1, THREADS>>>(p);
    if (way == "printing") printing<<<1, THREADS>>>(p, z);
    if (way == "crowded") crowded<<<1, 1024>>>(p, z);
    if (way == "cooperative") {
        int blocks, processors;
        cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, cooperative, 256, 0);
        cudaLaunchCooperativeKernel((void *)cooperative, blocks * processors, 256, arguments);
    }
    if (way == "cluster") {
        cudaLaunchAttribute pair = {cudaLaunchAttributeClusterDimension};
        pair.val.clusterDim = {2, 1, 1};
        cudaLaunchConfig_t configuration = {2, THREADS, BIG_TILE, stream, &pair, 1};
        cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, BIG_TILE);
        cudaLaunchKernelEx(&configuration, tiled, p, z);
    }
}

int main(int, char **argv) {
    std::string way = argv[1];
    float held[THREADS + 2] = {}, *p, seen;
    held[THREADS] = INFINITY;
    cudaMalloc(&p, sizeof held);
    cudaMemcpy(p, held, sizeof held, cudaMemcpyHostToDevice);
    cudaStream_t streams[LAUNCHES];
    for (auto &stream : streams) cudaStreamCreate(&stream);
    if (way == "node" || way.find("capture") == 0) in_a_graph(way, p, streams[0]);
    else
        for (auto stream : streams) launch(way, p, stream);
    cudaError_t launched = cudaGetLastError(), ran = cudaDeviceSynchronize();
    cudaMemcpy(held, p, sizeof held, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(&seen, launches_seen, sizeof seen);
    printf("%a %a %a %s %s\n", held[0], held[THREADS + 1], seen, cudaGetErrorName(launched), cudaGetErrorName(ran));
    if (way == "variables") cudaDeviceReset();
    return launched || ran;
}
