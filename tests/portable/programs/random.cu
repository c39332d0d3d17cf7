#include <curand_kernel.h>
#include "digest.h"

// Normal numbers differ from a GPU's in their last bits, so few of their digits are printed.
template <class State> __global__ void draw(double *exact, double *normals)
{
    const unsigned long long t = threadIdx.x, wide = 0x9e3779b97f4a7c15ull * t;
    State state;
    curand_init(t % 2 ? wide : t, t % 4 ? t : wide >> 14, t % 3 ? t : wide, &state);
    for (int at = 0; at < 9; at += 3) {
        exact[16 * t + at] = curand(&state);
        exact[16 * t + at + 1] = curand_uniform(&state);
        exact[16 * t + at + 2] = curand_uniform_double(&state);
    }
    for (int at = 0; at < 3; at++) normals[8 * t + at] = curand_normal(&state);
    for (int at = 3; at < 6; at++) normals[8 * t + at] = curand_normal_double(&state);
    for (int at = 6; at < 8; at++) normals[8 * t + at] = curand_log_normal(&state, 0.5f, 0.25f);
    skipahead(1001, &state);
    skipahead_sequence(3, &state);
    exact[16 * t + 9] = curand(&state);
}

template <class State> void show(const char *name)
{
    double *exact = pinned<double>(512), *normals = pinned<double>(256);
    draw<State><<<1, 32>>>(exact, normals);
    digest(name, exact, 512);
    for (int at = 0; at < 8; at++) printf("%.2f%c", normals[8 * 5 + at], at < 7 ? ' ' : '\n');
}

int main()
{
    show<curandState>("xorwow");
    show<curandStatePhilox4_32_10_t>("philox");
    show<curandStateMRG32k3a>("mrg32k3a");
}
