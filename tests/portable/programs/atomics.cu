/* Which atomic additions flush subnormals, and what a trap leaves behind. */
#include <cstdio>

__device__ float global_float;

__global__ void add(float *to, double *wide, float start, float term)
{
    __shared__ float fixed;
    extern __shared__ float sized[];
    to[0] = global_float = fixed = sized[0] = start;
    to[4] = atomicAdd(to, term);
    atomicAdd(&global_float, term);
    atomicAdd(&fixed, term);
    atomicAdd(sized, term);
    to[1] = global_float;
    to[2] = fixed;
    to[3] = sized[0];
    *wide = 0;
    atomicAdd(wide, 1e-310);
}

__global__ void fail() { __trap(); }

int main()
{
    const float pairs[][2] = {{0, 1e-40f}, {-1e-40f, -1e-40f}, {1.5e-38f, -1.4e-38f}, {1.2e-38f, 1e-38f}};
    float *to;
    double *wide;
    cudaMallocHost(&to, 5 * sizeof(float));
    cudaMallocHost(&wide, sizeof(double));
    for (const float *pair : pairs) {
        add<<<1, 1, sizeof(float)>>>(to, wide, pair[0], pair[1]);
        cudaDeviceSynchronize();
        printf("global %g %g, shared %g %g, old %g, double %g\n", to[0], to[1], to[2], to[3], to[4], *wide);
    }
    fail<<<1, 1>>>();
    int first = cudaDeviceSynchronize();
    printf("%d %d\n", first, cudaDeviceSynchronize());
}
