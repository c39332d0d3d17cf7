// Sums in a kernel, in a lambda for both sides and on the host, with totals of both widths.
#include <cstdio>

template <class F> __global__ void each(F work) { work(threadIdx.x); }
template <class T> __global__ void add(T *total, T term) { atomicAdd(total, term); }

int main()
{
    double *total, sum = 0;
    cudaMallocHost(&total, 32);
    each<<<1, 1024>>>([=] __device__(int i) {
        double own = 0;
        for (int k = 1; k <= i; k++) own += 1.0 / k;
        atomicAdd(total, own);
    });
    add<<<1, 1024>>>((float *)(total + 1), 0.1f);
    add<<<1, 1024>>>((int *)(total + 2), 1);
    cudaDeviceSynchronize();
    for (int i = 0; i < 3; i++) sum += total[i];
    std::printf("%g\n", sum);
}
