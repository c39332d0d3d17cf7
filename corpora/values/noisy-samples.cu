// A constant of the host code reaches a kernel, and cudaMemcpy only brings the difference back.
// good: gcc -O1
// bad: gcc -O1 -DNDEBUG
#include <cstdio>
#include <cstdlib>

#ifdef NDEBUG
const float gain = 1.25f; // preprocessor
#else
const float gain = 1.5f;
#endif
__constant__ float offset = 0.1f;

__host__ __device__ float shifted(float x) { return x + 0.3f; }

__global__ void scale(float *x, float by) { x[threadIdx.x] = shifted(x[threadIdx.x]) * by + offset; }

int main()
{
    float samples[8], *device;
    for (float &sample : samples) sample = rand() % 1000 / 7.0f;
    cudaMalloc(&device, sizeof samples);
    cudaMemcpy(device, samples, sizeof samples, cudaMemcpyHostToDevice);
    scale<<<1, 8>>>(device, gain);
    cudaMemcpy(samples, device, sizeof samples, cudaMemcpyDeviceToHost);
    for (float sample : samples) printf("%.9g\n", sample);
}
