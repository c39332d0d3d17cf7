"""The host runner gives a GPU's result, or Ciel reports an error."""

import subprocess
import sys
from pathlib import Path

import pytest

from ciel import portable
from ciel.errors import CielError
from ciel.program.request import make_job
from ciel.sides.host_runner import with_matching_warps

PROGRAMS = Path(__file__).parent / "programs"
KERNELS = """
#include <cstdio>
#include <cstdlib>
__device__ int lock, flag;
__device__ unsigned done;
__global__ void k(int kind, float *g) {
    __shared__ float s[128];
    __shared__ char bytes[64];
    int t = threadIdx.x;
    s[t] = 1, s[t + 64] = 0;
    __syncthreads();
    volatile float *v = s;
    switch (kind) {
    case 0: if (t < 32) for (int d = 16; d; d /= 2) s[t] += s[t + d]; break;
    case 1: if (blockIdx.x == 0) *g += 1; break;
    case 2: if (t == 0) *g += 1; break;
    case 3: if (t == 40) s[0] = 2; if (t == 0) *g = s[0]; break;
    case 4: for (int d = 32; d; d /= 2) { if (t < 2 * d) v[t] += v[t + d]; } break;
    case 5: if (t == 1) *g = 5; if (t == 0) atomicAdd(g, 1); break;
    case 6: *g = 7; bytes[t] = t; break;
    case 7: for (int d = 16; d; d /= 2) { if (t < d) s[t] += s[t + d]; __syncwarp(); } break;
    case 8: if (t == 0) { while (atomicCAS(&lock, 0, 1)) {} *g += 1; __threadfence(); lock = 0; } break;
    case 9: if (t == 0) { g[1 + blockIdx.x] = 1; __threadfence(); if (atomicInc(&done, 9)) *g = g[1] + g[2]; } break;
    case 10: { int *own = new int(t); atomicAdd(g, *own); delete own; } break;
    case 11: if (t == 0 && blockIdx.x == 0) while (!atomicAdd(&flag, 0)) {} else atomicExch(&flag, blockIdx.x); break;
    case 12: __shfl_down_sync(~0u, t, 1, 64); break;
    case 13: atomicAdd(s + 64, 1); if (t == 0 && blockIdx.x == 0) *g = s[64]; break;
    case 14: atomicMax(&flag, t); if (t == 5) g[blockIdx.x] = flag; break;
    case 15: if (t == 63 && blockIdx.x == 1) g[1] = *g; else atomicAdd(g, 1); break;
    case 16: if (t == 0) g[1 + blockIdx.x] = 1; if (atomicInc(&done, 999) == 127) *g = g[1] + g[2]; break;
    case 17: if (t > flag) atomicMax(&flag, t); break;
    case 18: for (int old = flag, seen; (seen = atomicCAS(&flag, old, old + 1)) != old;) old = seen; break;
    case 19: atomicAdd(s + 64, 1); __syncthreads(); if (t == 0 && blockIdx.x == 0) *g = s[64]; break;
    }
}
int main(int, char **words) {
    float *g;
    cudaMallocManaged(&g, 12);
    k<<<2, 64>>>(atoi(words[1]), g);
    printf("%g", *g);
}
"""
OUTCOMES = [
    "shared memory that thread (0,0,0) of the same warp reads",
    "global memory that thread (0,0,0) of the same warp writes",
    "of another block writes",
    "of another warp reads",
    "of another warp reads",
    "of the same warp writes",
    *(7, 0, 2, 2, 4032),
    "keeps waiting",
    "shuffles by 1 within 64 lanes",
    *["reads memory that other threads change with atomics"] * 3,
    "of another block writes",
    *(0, 0, 64),
]


def checked(host, source, compiler):
    program = host.build(source, compiler=(compiler, *portable.RACE_CHECK_FLAGS, *portable.RACE_CHECK_LINK_FLAGS))

    def run(*arguments, seconds=3600):
        command, env = [program, *arguments], portable.race_check_environment(seconds)
        return subprocess.run(command, capture_output=True, env=env, timeout=60, check=False, cwd=host.folder)

    return run


def ciel(folder, *arguments):
    command = [sys.executable, "-m", "ciel", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-22", marks=pytest.mark.needs("clang-22"))])
def test_races_are_refused_and_ordered_accesses_are_not(host, compiler):
    run = checked(host, host.write("k.cu", KERNELS), compiler)
    for kind, outcome in enumerate(OUTCOMES):
        done = run(str(kind))
        refusal = portable.refusal(done.stderr)
        if isinstance(outcome, str):
            assert refusal and outcome in refusal.message, (kind, done)
        else:
            assert (refusal, done.stdout) == (None, b"%d" % outcome), kind


LATE_RACE = """
__global__ void k(int *cells, int stride) { cells[threadIdx.x * stride] += 1; }
int main() {
    static int cells[2];
    for (int launch = 1; launch <= 7; launch++) k<<<1, 2>>>(cells, launch != 7);
    printf("%d", cells[0]);
}
"""


def test_every_launch_is_checked_or_the_run_says_which_were_not(host):
    run = checked(host, host.write("k.cu", LATE_RACE), "gcc")
    assert "a data race" in portable.refusal(run().stderr).message
    hurried = run(seconds=0).stderr
    assert portable.refusal(hurried) is None
    assert portable.partial_check(hurried) == "only the first 2 launches in full, and a sample of the others"


def test_a_check_that_ends_early_is_a_warning(write):
    text = (
        '__global__ void k() {}\nint main() {\n#ifdef CIEL_CHECK_RACES\nabort();\n#endif\nk<<<1, 2>>>(); puts("1"); }'
    )
    done = ciel(write("k.cu", text), "isolate", "--good", "gcc -O0", "--bad", "gcc -O1", "k.cu")
    assert "is not ruled out: the check ended early" in " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("name", ["tour.cu", "lanes.cu", "groups.cu", "cub_blocks.cu"])
def test_the_tours_have_no_race(host, name):
    host.toolkit = None
    done = checked(host, PROGRAMS / name, "gcc")()
    assert (done.stderr, done.stdout) == (b"", (PROGRAMS / f"{name}.txt").read_bytes())


def test_a_race_is_an_error_that_names_its_line(write):
    done = ciel(write("k.cu", KERNELS), "isolate", "--good", "gcc -O0", "--bad", "gcc -O2", "k.cu", "--", "0")
    assert done.returncode == 2
    assert "k.cu:13: a data race in kernel k" in " ".join(done.stderr.split())


def test_a_refusal_on_the_bad_side_alone_is_no_difference(write):
    folder = write("k.cu", "__global__ void k() { __shfl_sync(1, 0, 0, WIDTH); }\nint main() { k<<<1, 1>>>(); }")
    done = ciel(folder, "isolate", "--good", "gcc -DWIDTH=32", "--bad", "gcc -DWIDTH=64", "k.cu")
    assert done.returncode == 2
    assert "shuffles by 0 within 64 lanes" in " ".join(done.stderr.split())


WAVEFRONT = """
#include <hip/hip_runtime.h>
__global__ void k() {
    float v = threadIdx.x;
    for (int d = 32; d; d /= 2) v += __shfl_down(v, d, 64);
    int lanes = __popcll(__ballot(1)), last = __shfl(int(__lane_id()), 63);
    if (threadIdx.x == 0) printf("%g %d %d %d", v, lanes, last, __AMDGCN_WAVEFRONT_SIZE);
}
int main() {
    hipDeviceProp_t device;
    hipGetDeviceProperties(&device, 0);
    printf("%d ", device.warpSize);
    k<<<1, 64>>>();
}
"""


def test_hip_has_64_lanes_and_refuses_their_code_on_32(host):
    source = host.write("w.hip", WAVEFRONT)
    assert host.output(source) == "64 2016 64 63 64"
    with pytest.raises(RuntimeError, match="shuffles by 32 within 64 lanes, and a warp has 32"):
        host.output(source, compiler=("gcc", portable.NARROW_WARPS, "-D__AMDGCN_WAVEFRONT_SIZE=32"))


@pytest.mark.parametrize(
    ("other", "is_narrow"), [pytest.param("nvcc", True, marks=pytest.mark.needs("nvcc")), ("gcc -O2", False)]
)
def test_hip_takes_the_lanes_of_the_other_sides_gpu(write, other, is_narrow):
    job = make_job(write("w.hip", WAVEFRONT), {"good": "gcc", "bad": other, "sources": ["w.hip"]})
    assert (portable.NARROW_WARPS in with_matching_warps(job, job.good).configuration.flags) == is_narrow


def test_volatile_does_not_change_how_other_loops_are_summed(host):
    text = """
        __global__ void k(float *x, int n) {
            __shared__ QUALIFIER float s[1];
            float sum = 0;
            for (int i = 0; i < n; i++) sum += x[i] * x[i];
            s[0] = sum;
            printf("%a", s[0]);
        }
        int main(int count, char **) {
            static float x[4096];
            for (int i = 0; i < 4096; i++) x[i] = i ? 1 : 8192;
            k<<<1, 1>>>(x, 4096 * count);
        }"""
    source = host.write("k.cu", text)
    plain, fast, stepped = (
        host.output(source, compiler=f"gcc {flags}".split())
        for flags in ("-DQUALIFIER=", "-O3 -ffast-math -DQUALIFIER=", "-O3 -ffast-math -DQUALIFIER=volatile")
    )
    assert plain != fast == stepped


def test_kernels_round_to_nearest_and_a_failed_assertion_ends_only_the_launch(host):
    text = """
        #include <fenv.h>
        __global__ void k(float x) { printf("%a ", x / 3); assert(x > 1); }
        int main() { fesetround(FE_DOWNWARD); k<<<1, 1>>>(1); return !printf("%d", cudaDeviceSynchronize()); }"""
    assert host.output(host.write("k.cu", text)) == "0x1.555556p-2 710"


def test_a_write_to_a_const_symbol_is_refused(host):
    text = "__constant__ const int n[1] = {1};\nint main() { int two = 2; cudaMemcpyToSymbol(n, &two, 4); }"
    with pytest.raises(RuntimeError, match="declared const"):
        host.output(host.write("k.cu", text))


@pytest.mark.parametrize(
    ("function", "condition", "rest", "is_refused"),
    [
        ("__global__", "ifdef __CUDA_ARCH__", "", True),
        ("__device__", "if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 600) // new GPUs", "", True),
        ("__global__", "ifdef __CUDA_ARCH__", "#else\n", False),
        ("__global__", "ifndef __CUDA_ARCH__", "", False),
        ("__host__ __device__", "ifdef __CUDA_ARCH__", "", False),
    ],
)
def test_device_code_is_not_left_out_in_silence(host, function, condition, rest, is_refused):
    text = host.preprocess(host.write("a.cu", f"{function} void f(int *p) {{\n#{condition}\n*p = 1;\n{rest}#endif\n}}"))
    if is_refused:
        with pytest.raises(CielError, match=r"a\.cu:2: this device code is compiled only for a GPU"):
            host.translate(text, ["gcc"])
    else:
        assert b"void f(int *p)" in host.translate(text, ["gcc"])[0]
