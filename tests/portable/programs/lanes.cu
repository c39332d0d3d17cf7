/* Code that trusts the lanes of a warp to move in step. Each line of output is one kernel's result. */
#include <cstdio>

typedef volatile float vfloat;
struct View { volatile float *cells; };
#define SUM(at) at(0) += at(16); at(0) += at(8); at(0) += at(4); at(0) += at(2); at(0) += at(1)

template <class Pointer> __device__ void generic(Pointer v)
{
    for (int d = 16; d; d /= 2) *v += *(v + d);
}

__device__ int lanes_here() { return __popc(__activemask()); }

__global__ void reduce(int spelling, float *out)
{
    __shared__ float s[64];
    int t = threadIdx.x;
    s[t] = 1;
    s[t + 32] = 0;
    __syncthreads();
    auto deduced = (volatile float *)s;
    vfloat *named = s + t;
    View view = {s};
    switch (spelling) {
#define DEDUCED(d) deduced[t + d]
    case 0: SUM(DEDUCED); break;
#define STAR(d) *(named + d)
    case 1: SUM(STAR); break;
#define MEMBER(d) view.cells[t + d]
    case 2: SUM(MEMBER); break;
#define CAST(d) const_cast<volatile float &>(s[t + d])
    case 3: SUM(CAST); break;
    case 4: generic(named); break;
    default: [&] { for (int d = 16; d; d /= 2) if (t < d) named[0] += named[d]; }();
    }
    if (t == 0) *out = s[0];
}

/* More lanes join in each pass, and must not start before the earlier passes are done. */
__global__ void spread(float *out)
{
    __shared__ volatile float s[32];
    int t = threadIdx.x;
    s[t] = t == 0;
#pragma unroll 1
    for (int d = 1; d < 32; d *= 2) {
        if (t >= d) continue;
        s[t + d] = s[t] + 1;
    }
    if (t == 0) *out = s[31];
}

/* A function that stands higher in the file, called after a branch. */
__global__ void rejoin(float *out)
{
    int inner = 0;
    if (threadIdx.x < 5) inner = lanes_here();
    int all = lanes_here();
    if (threadIdx.x == 0) *out = 100 * inner + all;
}

int main()
{
    float *out;
    cudaMallocHost(&out, 8 * sizeof(float));
    for (int spelling = 0; spelling < 6; spelling++) reduce<<<1, 32>>>(spelling, out + spelling);
    spread<<<1, 32>>>(out + 6);
    rejoin<<<1, 32>>>(out + 7);
    cudaDeviceSynchronize();
    for (int i = 0; i < 8; i++) printf("%g\n", out[i]);
}
