// Ordinary rounding everywhere, and by the argument one place that makes it matter. For a GPU, or for the host.
#include <cmath>
#include <cstdio>
#include <cstdlib>

__device__ double field(int i, double scale)
{
    double x = (i + 0.37) / 7.3;
    return (sqrt(x) * 1.1 + exp(-x) / 3 + x * x * 0.01) * scale;
}

__global__ void fill(double *out, float *single, int fault, double scale)
{
    int i = threadIdx.x;
    double value = field(i, scale);
    if (fault == 1)
        value = (value + 1e7) - 1e7; // cancellation
    if (fault == 2)
        value += floor((i + 1) * 0.1 * scale * 10); // floor
    for (int k = 1; fault == 4 && k < 40 + i % 7; k++)
        value += 1.0 / (k + i);
    if (fault == 3) {
        float sum = 0, lost = 0;
        for (int k = 1; k <= 20000; k++) {
            float term = 1.0f / k - lost, next = sum + term;
            lost = (next - sum) - term;
            sum = next;
        }
        single[i] = sum;
    } else {
        single[i] = sinf(i + 1.0f) * 3 + 4;
    }
    out[i] = value;
}

int main(int, char **words)
{
    const int count = 1024;
    static double values[count];
    static float singles[count];
    double *out;
    float *single;
    int fault = atoi(words[1]);
    cudaMalloc(&out, sizeof values);
    cudaMalloc(&single, sizeof singles);
    fill<<<1, count>>>(out, single, fault, atof(words[2]));
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    cudaMemcpy(singles, single, sizeof singles, cudaMemcpyDeviceToHost);
    for (int i = 0; i < 12; i++)
        printf("value %.16e\n", values[i]);
    if (fault == 0 || fault == 3)
        printf("single %.8e\n", singles[5]);
    if (fault == 2)
        cudaDeviceReset();
}
