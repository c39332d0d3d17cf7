// `ciel doctor` builds this as it would a rewritten source.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#define cudaMemcpy hipMemcpy
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#endif

__global__ void divide(float *result) { *result = CIEL_CALL(op2_f, div)(CIEL_SITE(1, div), 1.0f, 3.0f); }

int main()
{
    float *device, host = 0;
    (void)cudaMalloc(&device, sizeof host);
    divide<<<1, 1>>>(device);
    (void)cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    return host != 1.0f / 3.0f;
}
