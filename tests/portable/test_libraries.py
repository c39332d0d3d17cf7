"""CUB, Thrust, cuRAND, cooperative groups and the narrow types on the host runner.

The expected digests of cub_blocks.cu, of random.cu, of CUB's sums in device_wide.cu and of the conversions are also
what the headers of CUDA 13.0 give when they are made to run on a CPU. The tests marked `gpu` hold them against a GPU.
"""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import ciel
from ciel import portable
from ciel.errors import CielError
from ciel.sides import library_order
from ciel.toolchain.compiler import toolkit_folder
from ciel.toolchain.families import Device

PROGRAMS = Path(__file__).parent / "programs"
NAMES = ["cub_blocks.cu", "device_wide.cu", "groups.cu", "random.cu", "conversions.cu"]


def expected(name):
    return (PROGRAMS / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("name", "compiler"),
    [
        pytest.param("cub_blocks.cu", "clang-22 -std=c++14", marks=pytest.mark.needs("clang-22")),
        ("groups.cu", "gcc -O2 -Wall -Wextra -Werror"),
        ("groups.cu", "gcc -fsanitize=address"),
        ("random.cu", "gcc -O2 -ffast-math -std=c++11"),
        ("conversions.cu", "gcc"),
    ],
)
def test_these_need_no_toolkit(host, name, compiler):
    host.toolkit = None
    assert host.output(PROGRAMS / name, compiler=compiler.split()) == expected(name)


@pytest.mark.needs("nvcc")
def test_thrust_is_the_toolkits_and_adds_as_on_a_gpu(host):
    assert host.output(PROGRAMS / "device_wide.cu") == expected("device_wide.cu")


def test_a_grid_waits_under_the_portable_context_switch(host):
    host.runtime = host.folder / "ucontext.o"
    host.call("gcc", "-fPIC", "-DCIEL_UCONTEXT", "-c", portable.RUNTIME, "-o", host.runtime)
    assert host.output(PROGRAMS / "groups.cu") == expected("groups.cu")


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_prints_the_same(host, name):
    if name == "random.cu" and not (toolkit_folder() / "include" / "curand_kernel.h").exists():
        pytest.skip("this toolkit has no cuRAND")
    subprocess.run(["nvcc", "-arch=native", PROGRAMS / name, "-o", host.folder / "on-gpu"], check=True, timeout=600)
    assert host.call(host.folder / "on-gpu").decode() == expected(name)


def test_blocks_that_leave_a_waiting_grid_are_refused(host):
    text = """#include <cooperative_groups.h>
        __global__ void k() { if (blockIdx.x) cooperative_groups::this_grid().sync(); }
        int main() { cudaLaunchCooperativeKernel(reinterpret_cast<void *>(k), 3, 2, nullptr); }"""
    with pytest.raises(RuntimeError, match="2 of its 3 blocks wait for the whole grid"):
        host.output(host.write("k.cu", text))


def test_a_subsequence_that_curand_lacks_is_refused(host):
    text = "#include <curand_kernel.h>\nint main() { curandStateMRG32k3a s; curand_init(1, 1ull << 51, 0, &s); }"
    with pytest.raises(RuntimeError, match="MRG32k3a has no subsequence"):
        host.output(host.write("k.cu", text))


def test_an_alias_named_as_its_template_builds_as_under_nvcc(host):
    text = 'template <int N> struct Tile {};\nstruct A { using Tile = Tile<4>; };\nint main() { puts("built"); }'
    assert host.output(host.write("k.cu", text)) == "built\n"


CONTRACTION = """#include <cub/block/block_reduce.cuh>
__global__ void k(float a, float b, float c) {
    __shared__ cub::BlockReduce<float, 64>::TempStorage storage;
    float term = a * b + c;
    float sum = cub::BlockReduce<float, 64>(storage).Sum(term);
    if (threadIdx.x == 0) printf("%g\\n", sum);
}
int main(int count, char **) { float a = count + 1.f / 8192; k<<<1, 64>>>(a, a, -1 - 1.f / 4096); }
"""


@pytest.mark.usefixtures("fma")
def test_an_expression_that_feeds_a_block_reduction_is_isolated(write):
    result = ciel.isolate("g++ -O0", "g++ -O2 -mfma", folder=write("k.cu", CONTRACTION), explain=False)
    assert [culprit.line for culprit in result.culprits] == [4]


SUMS = """#include <cub/device/device_scan.cuh>
#include "digest.h"
int main(int count, char **words) {
    float *in = rough<float>(9000), *out = pinned<float>(9000);
    size_t bytes = 1;
    if (words[1][0] == 's') cub::DeviceScan::InclusiveSum(in, bytes, in, out, 9000);
    for (int at = 0; at < 32 && words[1][0] == 'r'; at++) cub::DeviceReduce::Sum(in, bytes, in + at, out + at, 8000);
    if (words[1][0] == 'm') cub::DeviceScan::InclusiveScan(in, bytes, in, out, cub::Max(), 9000);
    /* Added to 1 singly or in pairs, the small terms are lost. Added to each other first, they are not. */
    const bool is_lucky = words[1][0] == 'l';
    for (int at = 0; at < 5 && (is_lucky || words[1][0] == 'e'); at++) in[at] = is_lucky && at ? 0x1.8p-26f : 1;
    if (is_lucky || words[1][0] == 'e') cub::DeviceScan::InclusiveSum(in, bytes, in, out, 5);
    digest("results", out, 9000);
}"""


def against_a_gpu(host, program, operation, architecture, release="13.0"):
    """The baseline of `program` and a GPU that printed something else."""

    def run(_program=None, _timeout=None, env=None):
        return subprocess.run([program, operation], env=env, capture_output=True, check=True).stdout

    build = SimpleNamespace(compiler=SimpleNamespace(device=Device.HOST, uses_gpu=False), plain=program)
    build.objects = {"k.cu": host.folder / "k.cu.o"}
    gpu = SimpleNamespace(device=Device.NVIDIA, uses_gpu=True, gpu_architecture=architecture)
    gpu.configuration = SimpleNamespace(version=lambda runner: f"Cuda compilation tools, release {release}, V{release}")
    return SimpleNamespace(
        good=SimpleNamespace(build=build, text="gcc", run=run),
        bad=SimpleNamespace(build=SimpleNamespace(compiler=gpu), text="nvcc", context=SimpleNamespace(runner=None)),
        good_run=run(),
        bad_run=b"other",
        agree=bytes.__eq__,
        repeats=bytes.__eq__,
        plain_run=lambda side: run(),
        timeout=lambda side: 60,
    )


def test_an_order_that_cannot_be_known_is_not_left_to_be_blamed_on_the_user(host):
    host.toolkit = None
    program = host.build(host.write("k.cu", SUMS), compiler=("gcc", "-O2", f"-I{PROGRAMS}"))
    other_releases = [("reduce", "sm_90", release) for release in ("12.8", "13.1")]
    for case in (("scan", "sm_90a"), ("lucky", "sm_90"), ("reduce", "sm_100"), *other_releases):
        with pytest.raises(CielError, match="depends on the order in which Thrust or CUB adds"):
            library_order.refuse_unknown_order(against_a_gpu(host, program, *case))
    for operation, architecture in (("reduce", "sm_90a"), ("maximum", "sm_100"), ("exact", "sm_100")):
        library_order.refuse_unknown_order(against_a_gpu(host, program, operation, architecture))
