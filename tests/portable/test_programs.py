"""Whole programs on the host and on a GPU."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from ciel import portable

PROGRAMS = Path(__file__).parent / "programs"
CASES = sorted((Path(__file__).parents[2] / "corpora" / "cases").glob("cuda-*"))
CLANG = pytest.mark.needs("clang-22")


def expected(name):
    return (PROGRAMS / f"{name}.txt").read_text()


def nvcc(host, name, *flags):
    language = portable.nvcc_hip_flags() if name.endswith(".hip") else []
    host.call("nvcc", "-x", "cu", *language, *flags, PROGRAMS / name, "-o", host.folder / "on-gpu")
    return host.folder / "on-gpu"


@pytest.mark.parametrize(
    ("name", "compiler"),
    [
        ("tour.cu", "gcc -O0 -std=c++11 -Wall -Wextra -Werror"),
        ("tour.cu", "gcc -O3 -ffast-math -march=native -fopenmp -std=c++20"),
        ("tour.cu", "gcc -O0 -fsanitize=address,undefined -fno-sanitize-recover=all"),
        pytest.param("tour.cu", "clang-22 -O2 -ffast-math", marks=CLANG),
        ("tour.hip", "gcc -O0 -DCIEL_WARP_SIZE=32"),
        ("lanes.cu", "gcc -O0 -std=c++11 -Wall -Wextra -Wshadow -Werror"),
        ("lanes.cu", "gcc -O3"),
        pytest.param("lanes.cu", "clang-22 -O2", marks=CLANG),
        ("atomics.cu", "gcc -O0"),
        pytest.param("atomics.cu", "clang-22 -O2 -fPIC", marks=CLANG),
        ("tour.hip", "gcc -O2 -D_FORTIFY_SOURCE=2"),
        pytest.param("tour.hip", "clang-22 -O0 -std=c++14", marks=CLANG),
    ],
)
def test_the_tours_pass_their_own_checks(host, name, compiler):
    assert host.output(PROGRAMS / name, compiler=compiler.split()) == expected(name)


def test_the_portable_context_switch_gives_the_same(host):
    host.runtime = host.folder / "ucontext.o"
    host.call("gcc", "-O1", "-fPIC", "-DCIEL_UCONTEXT", "-c", portable.RUNTIME, "-o", host.runtime)
    assert host.output(PROGRAMS / "tour.cu") == expected("tour.cu")


def test_a_build_that_takes_no_further_flags_gives_the_same(host):
    host.translate = lambda preprocessed, compiler: (portable.translate(preprocessed), [])
    assert host.output(PROGRAMS / "tour.cu") == expected("tour.cu")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["tour.cu", "tour.hip", "lanes.cu", "atomics.cu"])
def test_a_gpu_prints_the_same(host, name):
    done = subprocess.run([nvcc(host, name, "-arch=native")], capture_output=True, text=True, timeout=20, check=False)
    assert (done.stdout.splitlines(), done.stderr, done.returncode) == (expected(name).splitlines(), "", 0)


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize("name", ["tour.cu", "tour.hip", "lanes.cu", "atomics.cu"])
def test_nvcc_accepts_the_tours(host, name):
    assert nvcc(host, name, "-arch=sm_90").stat().st_size > 0


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_the_known_cases_run(host, folder):
    case = json.loads((folder / "case.json").read_text())
    program = host.build(*(folder / source for source in case["sources"]))
    assert host.call(program, *case.get("args", [])).strip()


def test_plain_files_share_the_runtime(host):
    kernel = """
        __managed__ int scale = 2;
        extern "C" __global__ void twice(float2 *v) { v->y = scale * v->x; }
        extern "C" void launch(float2 *v) { scale++; twice<<<1, 1>>>(v); }"""
    allocate = """
        #include <cuda.h>
        float2 *make(void) { float2 *v; cudaMallocManaged((void **)&v, sizeof *v, 1); v->x = 2; return v; }"""
    main = """
        #include <hip/hip_runtime.h>
        #include <hip/hip_fp16.h>
        extern "C" { float2 *make(); void launch(float2 *); }
        __host__ __device__ float second(float2 v) { return half(v.y); }
        int main() { float2 *v = make(); launch(v); hipDeviceSynchronize(); printf("%g", second(*v)); }"""
    assert host.output(host.write("k.cu", kernel), host.write("a.c", allocate), host.write("m.cpp", main)) == "6"


def test_copies_in_namespaces_and_launches_from_host_threads(host):
    copy = """
        extern __shared__ int cells[];
        __global__ void sum(int *out) {
            cells[threadIdx.x] = 1;
            __syncthreads();
            atomicAdd(out, cells[63 - threadIdx.x]);
        }
        int main() {
            int *out;
            cudaMallocManaged(&out, sizeof *out);
            #pragma omp parallel for num_threads(4)
            for (int i = 0; i < 100; i++) sum<<<2, 64, 256>>>(out);
            return std::printf("%d ", *out);
        }"""
    text = f"namespace a {{{copy}}}\nnamespace b {{{copy}}}\nint main() {{ a::main(); b::main(); }}"
    assert host.output(host.write("two.cu", text), compiler=("gcc", "-fopenmp")) == "12800 12800 "


def test_old_idioms_crlf_and_latin_1(host):
    text = """#include <memory>
        #include <algorithm>
        using namespace std; // caf\xe9
        #if __CUDA_ARCH__ < 600
        __device__ double atomicAdd(double *to, double value) { return *to += 2 * value; }
        #endif
        __device__ double __shfl_down(double value, unsigned step) { return __shfl_down(float(value), step); }
        __global__ void k(double *out) { atomicAdd(out, __shfl_down(double(min(threadIdx.x, 9u)), 1u)); }
        int main() { double x = 0; k << <1, 2>> > (&x); printf("\xe9 %g", x); }
    """
    assert host.output(host.write("old style.cu", text.replace("\n", "\r\n"))) == "\xe9 2"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if (threadIdx.x < 8) __syncwarp(); __syncthreads();", "deadlock in kernel k, block (0,0,0)"),
        ("if (threadIdx.x == 0) k<<<1, 1>>>();", "dynamic parallelism"),
    ],
)
def test_what_cannot_run_is_named(host, body, message):
    source = host.write("k.cu", f"__global__ void k() {{ {body} }}\nint main() {{ k<<<1, 32>>>(); }}")
    done = subprocess.run(
        [host.build(source)], capture_output=True, text=True, timeout=60, check=False, cwd=host.folder
    )
    assert done.returncode == -signal.SIGABRT
    assert message in done.stderr
