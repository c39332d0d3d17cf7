// Threads add doses to a block's tally and to a total. Which thread has which particle is up to STRIDE.
#include <cstdio>
#include <cstdlib>

const int N = 4096, BLOCK = 64;

template <class T> __device__ void count(T *place, T amount) { atomicAdd(place, amount); }

__global__ void deposit(float *cells, double *total, int *hits, int stride)
{
    __shared__ double tally;
    if (threadIdx.x == 0) tally = 0;
    __syncthreads();
    int i = (blockIdx.x * BLOCK + threadIdx.x) * stride % N;
    atomicAdd(&cells[i % 4], (i * 7919 % 1009) / 7.0f); // blamed
    atomicAdd(&tally, 0.5 * i);
    count(hits, 1);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, tally);
}

int main()
{
    float *cells;
    double *total;
    int *hits;
    cudaMallocHost(&cells, 4 * sizeof *cells);
    cudaMallocHost(&total, sizeof *total);
    cudaMallocHost(&hits, sizeof *hits);
    for (int pass = 0; pass < 2; pass++) {
        cells[0] = cells[1] = cells[2] = cells[3] = *total = *hits = 0;
        deposit<<<N / BLOCK, BLOCK>>>(cells, total, hits, std::atoi(std::getenv("STRIDE")));
        cudaDeviceSynchronize();
        std::printf("%d hits, %.17g, %.9g %.9g %.9g %.9g\n", *hits, *total, cells[0], cells[1], cells[2], cells[3]);
    }
}
