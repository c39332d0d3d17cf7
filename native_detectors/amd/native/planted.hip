// Does one operation on the GPU: planted KERNEL A B. The operands are arguments, so no compiler can fold it away.
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern "C" {
__global__ void product(double *result, double a, double b) { *result = a * b; }
// A division is a sequence, of which an earlier step may raise something else.
__global__ void reciprocal(double *result, double a) { *result = __builtin_amdgcn_rcp(a); }
// A scalar instruction, on the GPUs that have one for this.
__global__ void float_product(float *result, float a, float b) { *result = a * b; }
__global__ void integer_quotient(unsigned *result, unsigned a, unsigned b) { *result = a / b; }
}

static void require(hipError_t status) {
    if (status == hipSuccess) return;
    fprintf(stderr, "%s\n", hipGetErrorString(status));
    exit(1);
}

int main(int count, char **words) {
    if (count != 4) return 2;
    double a = strtod(words[2], NULL), b = strtod(words[3], NULL);
    void *result;
    require(hipMalloc(&result, sizeof(double)));
    if (!strcmp(words[1], "product")) product<<<1, 1>>>((double *)result, a, b);
    if (!strcmp(words[1], "reciprocal")) reciprocal<<<1, 1>>>((double *)result, a);
    if (!strcmp(words[1], "float_product")) float_product<<<1, 1>>>((float *)result, a, b);
    if (!strcmp(words[1], "integer_quotient")) integer_quotient<<<1, 1>>>((unsigned *)result, a, b);
    require(hipGetLastError());
    require(hipDeviceSynchronize());
    return 0;
}
