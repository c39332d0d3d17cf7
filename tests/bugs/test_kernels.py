import pytest

import ciel
from ciel.bugs.kernels import find_unset_locals
from ciel.instrument.builder import Instrumenter

KERNEL = """#include <cstdio>
__global__ void fall(float *out, int steps) {
    __shared__ float stage[2];
    float rate, fallen, scale;
    scale = out[0];
    for (int n = 0; n < steps; n++) {
        rate = scale / (n + 3);
        fallen = fallen + rate;
    }
    out[1] = fallen;
}
int main(int argc, char **) {
    float values[2] = {1.5f, 0}, *device;
    cudaMalloc(&device, sizeof values);
    cudaMemcpy(device, values, sizeof values, cudaMemcpyHostToDevice);
    fall<<<1, 1>>>(device, argc + 4);
    cudaMemcpy(values, device, sizeof values, cudaMemcpyDeviceToHost);
    printf("%f\\n", values[1]);
}
"""


def test_the_local_that_is_read_unset_is_named(differing):
    baseline = differing(
        {"main.cu": KERNEL}, "g++ -O0 -ftrivial-auto-var-init=pattern", "g++ -O0 -ftrivial-auto-var-init=zero"
    )
    instrument = Instrumenter(baseline)
    instrument.read()
    (found,) = find_unset_locals(baseline, instrument)
    assert (found.kind, found.line, found.detail.split()[0]) == ("uninitialised", 4, "`fallen`")


@pytest.mark.gpu
def test_on_a_gpu_it_is_not_laid_to_arithmetic(write):
    """What an unset register holds is the compiler's choice, so the sides may also agree."""
    result = ciel.isolate("nvcc -O3 --fmad=false", "nvcc -G", folder=write("main.cu", KERNEL), explain=False)
    assert result.verdict in ("consistent", "not-floating-point")
