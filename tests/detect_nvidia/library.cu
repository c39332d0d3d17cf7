// The math library on ordinary arguments, a kernel for each function and format. No result is exceptional.
// `./library X` gives each function X for all its arguments instead.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <cstdlib>

enum { COUNT = 4096 };

struct Given {
    bool is_set;
    float value;
};

// `any` is in [-20, 20] and takes the value 0, `unit` is in (-1, 1), and `positive` is in (0, 1000000].
#define REAL(X) \
    X(sin, any) X(cos, any) X(tan, any) X(asin, unit) X(acos, unit) X(atan, any) X(atan2, any, unit) X(sinh, any) \
    X(cosh, any) X(tanh, any) X(asinh, any) X(acosh, 1 + positive) X(atanh, unit) X(exp, any) X(exp2, any) \
    X(exp10, any) X(expm1, any) X(log, positive) X(log2, positive) X(log10, positive) X(log1p, unit) \
    X(pow, positive, unit) X(sqrt, magnitude) X(rsqrt, positive) X(cbrt, any) X(hypot, any, unit) X(erf, any) \
    X(erfc, any / 4) X(erfinv, unit) X(normcdf, any / 4) X(tgamma, fabs(any) + 1) X(lgamma, positive) \
    X(fmod, any, positive) X(remainder, any, positive) X(floor, any) X(round, any) X(fmax, any, unit) X(ldexp, any, 3) \
    X(sinpi, any) X(cospi, any) X(j0, any) X(y0, positive) X(fdim, any, unit) X(quotient, any, positive) \
    X(square, any) X(far_sine, positive)
#define NARROW(X) \
    X(hsin, any) X(hcos, any) X(hexp, unit) X(hexp2, unit) X(hlog, above_one) X(hsqrt, above_one) \
    X(hrsqrt, above_one) X(hrcp, above_one) X(htanh, any) X(quotient, any, above_one)

template <class T> __device__ T quotient(T a, T b) { return a / b; }
template <class T> __device__ T square(T a) { return pow(fabs(a), T(2)); }
template <class T> __device__ T far_sine(T a) { return sin(a * a); }

#define KERNEL(name, ...) \
    template <class T> __global__ void name##_of(T *out, const Given given) { \
        int index = blockIdx.x * blockDim.x + threadIdx.x; \
        float step = (index - COUNT / 2) * (2.0f / COUNT); \
        T any = 20 * step, unit = 0.999f * step, positive = 1e6f * (step * step) * (step * step) + 0.001f; \
        T above_one = 2 + step, magnitude = fabsf(20 * step); \
        if (given.is_set) any = unit = positive = above_one = magnitude = given.value; \
        out[index] = name(__VA_ARGS__); \
    }
#pragma nv_diag_suppress 177
namespace real { REAL(KERNEL) }
namespace narrow { NARROW(KERNEL) }

template <class T> void show(const char *name, void (*kernel)(T *, Given), Given given) {
    alignas(T) static unsigned char held[COUNT * sizeof(T)];
    static T *out;
    if (!out) cudaMalloc(&out, sizeof held);
    kernel<<<COUNT / 128, 128>>>(out, given);
    cudaError_t error = cudaMemcpy(held, out, sizeof held, cudaMemcpyDeviceToHost);
    unsigned long long digest = 0;
    for (auto byte : held) digest = digest * 131 + byte;
    printf("%s %zu %g %llx %s\n", name, sizeof(T), (double)*(T *)held, digest, cudaGetErrorName(error));
}

int main(int argc, char **argv) {
    Given given = {argc > 1, argc > 1 ? strtof(argv[1], 0) : 0};
#define SHOW_REAL(name, ...) show(#name, real::name##_of<float>, given), show(#name, real::name##_of<double>, given);
#define SHOW_NARROW(name, ...) \
    show(#name, narrow::name##_of<half>, given), show(#name, narrow::name##_of<__nv_bfloat16>, given);
    REAL(SHOW_REAL) NARROW(SHOW_NARROW)
}
