"""Whole answers from compilers other than the system's gcc."""

import os
from pathlib import Path

import pytest

import ciel
from ciel.errors import CielError
from ciel.instrument.reading import Reader, View
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import translated
from ciel.toolchain.gpu import has_amd_gpu
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit

ROOT = Path(__file__).parents[2]
RAINFALL = (ROOT / "examples" / "rainfall" / "rainfall.c").read_bytes()
YEAR = ["525600", "0.0007"]
C23 = """
    #include <stdio.h>
    #include <stdlib.h>
    static float sum, lost;
    static bool add(float amount)
    {
        constexpr float scale = 1.0f;
        auto next = sum + (amount * scale - lost);
        lost = (next - sum) - (amount * scale - lost);
        sum = next;
        return true;
    }
    int main(int argc, char **argv)
    {
        float tip = strtof(argv[2], nullptr);
        for (long m = atol(argv[1]); m > 0; m--) add((float)(m % 7) * tip);
        printf("%.2f\\n", sum);
    }
"""


def script(write, name, command):
    path = write(name, f"#!/bin/sh\n{command}\n") / name
    path.chmod(0o755)
    return path.parent


def read(text, folder, name, language):
    with Runner(1) as runner:
        compiler = Compiler(Configuration.parse(text, folder), [language], runner, Cache())
        return Reader(runner).read(View(Unit(name, name, folder, language), compiler, folder), "bad").parsed


@pytest.mark.parametrize(
    ("banner", "family"),
    [
        ("gcc (SUSE Linux) 13.2.1\nCopyright (C) 2023 Free Software Foundation, Inc.", "gcc"),
        ("Cray clang version 17.0.1", "clang"),
        ("Cray Fortran : Version 17.0.1", "cray"),
        ("AMD clang version 17.0.0 (roc-6.0.0 23483)", "amdclang"),
        ("Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2", "intel"),
        ("nvc 24.5-1 64-bit target on x86-64 Linux\nNVIDIA Compilers and Tools", "nvhpc"),
    ],
)
def test_a_wrapper_is_asked_whose_compiler_it_starts(write, banner, family):
    assert Configuration.parse("./cc", script(write, "cc", f"echo '{banner}'")).family.name == family


@pytest.mark.parametrize(
    ("flag", "compiler", "meant"),
    [
        ("-Mr8", "ifx", "-r8"),
        ("-r8", "crayftn", "-sreal64"),
        ("-convert big_endian", "nvfortran", "-Mbyteswapio"),
        ("-h omp", "icx", "-qopenmp"),
        ("-Jmods", "nvfortran", "-module mods"),
        ("-no-fma", "nvc", "-Mnofma"),
        ("-Mupcase", "nvfortran", "-Mupcase"),
        ("-Mupcase", "ifx", None),
        ("-freal-4-real-8", "ifx", None),
    ],
)
def test_a_flag_passes_between_vendors(write, flag, compiler, meant):
    flags = translated(tuple(flag.split()), Configuration.parse(f"./{compiler}", script(write, compiler, "")).family)
    assert (flags and " ".join(flags[0])) == meant


def test_the_target_is_the_compilers(write):
    folder = script(write, "cross", "echo aarch64-linux-gnu")
    with Runner(1) as runner:
        compilers = [Compiler(Configuration.parse(text, folder), [], runner, Cache()) for text in ("./cross", "gcc")]
        assert [compiler.target for compiler in compilers] == ["aarch64", os.uname().machine]


@pytest.mark.needs("clang-22")
def test_a_source_is_read_in_the_standard_that_the_compiler_follows_unasked(write):
    script(write, "newcc", 'exec clang-22 -std=gnu23 "$@"')
    parsed = read("./newcc", write("r.c", C23), "r.c", Language.C)
    assert not parsed.errors
    assert len([site for site in parsed.sites if site.operation == "sub"]) == 4


@pytest.mark.needs("gcc-15")
def test_c23_under_gcc_15(write):
    folder = write("r.c", C23)
    result = ciel.isolate("gcc-15 -O0", "gcc-15 -O3 -ffast-math", args=YEAR, folder=folder, explain=False)
    assert ([culprit.line for culprit in result.culprits], result.warnings) == ([8], ())


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(
    ("flags", "operation"), [("-arch=sm_80", "add"), ("-gencode arch=compute_90,code=sm_90", "mul")]
)
def test_kernels_are_read_for_their_architecture_and_with_nvccs_builtins(write, flags, operation):
    source = """
        __global__ void k(float *x, int *ready) {
            if (!__nv_atomic_load_n(ready, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE)) return;
        #if __CUDA_ARCH__ >= 900
            *x = x[1] * x[2];
        #elif __CUDA_ARCH__ == 800
            *x = x[1] + x[2];
        #endif
        }
    """
    parsed = read(f"nvcc {flags}", write("k.cu", source), "k.cu", Language.CUDA)
    assert (parsed.errors, [site.operation for site in parsed.sites]) == ((), [operation])


def test_a_response_file_in_a_configuration(write):
    write("fast.rsp", "-O3 -ffast-math\r\n")
    folder = write("rainfall.c", RAINFALL)
    result = ciel.isolate("gcc -O0", "gcc @fast.rsp", args=YEAR, folder=folder)
    assert (result.culprits[0].cause, result.flags.avoid) == ("reassociation", ("-fno-associative-math",))
    build = "mkdir -p b && cd b && gcc ../rainfall.c -o ../app"
    assert ciel.compare("gcc -O0", "gcc @fast.rsp", args=YEAR, folder=folder, build=build).verdict == "different"


@pytest.mark.needs("clang-22")
def test_a_product_that_clang_fuses_while_folding(write):
    source = """
        #include <stdio.h>
        static double f(double a, double b) { return a * b - 1.0; }
        int main(void) { printf("%a\\n", f(3.0, 1.0 / 3.0)); }
    """
    assert ciel.isolate("clang-22 -O0", "clang-22 -O2", folder=write("f.c", source)).flags.avoid == (
        "-ffp-contract=off",
    )


@pytest.mark.needs("clang++-22")
@pytest.mark.skipif(has_amd_gpu(), reason="there is an AMD GPU")
def test_kernels_for_an_amd_gpu_do_not_run_on_the_cpu(write):
    folder = write("app.hip", "#include <hip/hip_runtime.h>\n__global__ void k() {}\nint main() {}")
    with pytest.raises(CielError, match="AMD GPU, and none is available"):
        ciel.compare("g++", "clang++-22 -x hip --offload-arch=gfx90a", folder=folder)


@pytest.mark.needs("icx")
@pytest.mark.parametrize(
    ("good", "bad", "own"),
    [("icx -O0", "icx -O3 -ffast-math", "-fp-model precise"), ("icx -ffp-model=precise", "icx -O2", "-fp-model=fast")],
)
def test_the_projects_fp_model_gives_way(write, good, bad, own):
    build = f"icx -O2 {own} -diag-disable 10441 rainfall.c -o app"
    assert ciel.compare(good, bad, args=YEAR, folder=write("rainfall.c", RAINFALL), build=build).verdict == "different"


@pytest.mark.needs("icpx")
def test_ciels_own_objects_are_strict_under_icx(write):
    source = """
        #include <cstdio>
        __global__ void k(float a, float b) { printf("%a\\n", __fmaf_rn(a, b, -1.0f)); }
        int main(int n, char **) { k<<<1, 1>>>(3.0f * n, 1.0f / 3); cudaDeviceSynchronize(); }
    """
    assert ciel.compare("g++ -O0", "icpx -O0 -fp-model=strict", folder=write("f.cu", source)).verdict == "consistent"


@pytest.mark.needs("icx")
def test_icx_gets_advice_in_its_own_flags(write):
    source = "#include <stdio.h>\n#include <stdlib.h>\n"
    source += 'int main(int n, char **v) { float x = atof(v[1]); printf("%g\\n", x * x); }'
    folder = write("tiny.c", source)
    flags = ciel.isolate("gcc -O0", "icx -O2", args=["1e-20"], folder=folder).flags
    assert (flags.trigger, flags.avoid) == (("-O2",), ("-no-ftz",))
    flags = ciel.isolate("icx -O2 -fp-model precise", "icx -O2 -fp-model fast=2", args=["1e-20"], folder=folder).flags
    assert flags.trigger == ("-fp-model", "fast=2")
