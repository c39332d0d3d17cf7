"""Each kind, role and format at its line and with its count, and nothing else."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from ciel.detect.source import CheckedProgram
from ciel.program.request import make_job
from ciel.sides.context import Context
from ciel.toolchain.process import Runner
from native_detectors.source.settings import Settings

HERE = Path(__file__).parent
FORMATS = ("half", "bfloat16", "float", "double")


def expected(formats, places):
    """`places` gives the count for each value of `on_gpu`."""
    lines = enumerate((HERE / "planted.h").read_text().splitlines(), 1)
    marked = [
        (n, item.split()) for n, text in lines for found in re.findall("// -> (.*)", text) for item in found.split(",")
    ]
    return {(n, *mark, name, gpu): count for n, mark in marked for name in formats for gpu, count in places.items()}


def counted(detection):
    counts = Counter()
    for event in detection.events:
        assert (Path(event.file).name, event.function) == ("planted.h", "planted"), event
        counts[event.line, event.kind.value, event.role.value, event.format, event.on_gpu] += event.count
    return dict(counts)


def run_and_crash(config):
    job = make_job(HERE, {"good": config, "bad": config, "sources": ["planted.cu"], "timeout": 60})
    with Runner() as runner:
        checked = CheckedProgram(Context(job, runner), job.bad, Settings())
        whole = checked.run()
        checked.program = replace(checked.program, command=(*checked.program.command, "abort"))
        return whole, checked.run(plain_run=False)


def test_on_the_host():
    whole, crashed = run_and_crash("g++ -O1")
    assert counted(whole) == counted(crashed) == expected(FORMATS, {False: 65})
    assert (whole.ending, whole.notes, whole.output_changed, crashed.ending) == ("exited", (), False, "crashed")
    overflows = {e.format: e.operands for e in whole.events if e.expression == "v.largest * v.two"}
    assert overflows["half"] == (65504, 2)
    assert overflows["bfloat16"] == (float.fromhex("0x1.fep127"), 2)


@pytest.mark.gpu
def test_on_a_gpu():
    whole, crashed = run_and_crash("nvcc -O2")
    assert (whole.ending, whole.status, whole.notes) == ("exited", 0, ())
    assert counted(whole) == expected(FORMATS, {True: 64, False: 1})
    assert (crashed.ending, counted(crashed)) == ("crashed", counted(whole))
    assert {e.operands for e in whole.events if e.kind == "division-by-zero"} == {(1, 0)}


CONTENDED = """
    #include <cstdio>
    __global__ void clean(float *x) { x[threadIdx.x] = sqrtf(threadIdx.x + 1.0f) * 0.5f + 0.0f * threadIdx.x; }
    __global__ void flood(float *x, float tiny)
    {
        float sum = 0;
        for (int i = 0; i < 10; i++)
            sum += tiny * (1e-20f + i * 1e-21f);
        x[threadIdx.x] = sum;
    }
    int main(int argc, char **)
    {
        float *x;
        cudaMalloc(&x, 1024 * sizeof *x);
        clean<<<4, 1024>>>(x);
        for (int n = 1; n < 3; n++)
            flood<<<500, 1024>>>(x, 1e-20f * argc);
        std::printf("%d %d\\n", int(cudaDeviceSynchronize()), int(cudaGetLastError()));
    }
    """


@pytest.mark.gpu
def test_a_million_gpu_threads_flush_beside_a_clean_kernel(write, detect):
    run = detect(write("flood.cu", CONTENDED), "--config", "nvcc --use_fast_math", "--timeout", "60")
    assert run.output.endswith("0 0\n"), run.report
    wanted = {(7, "subnormal", "origin", "flushed to zero", True): 2 * 500 * 1024 * 10}
    assert run.counts("line", "kind", "role", "detail", "on_gpu") == wanted, run.report


@pytest.mark.parametrize(
    "config",
    ["g++ -O2 -ffast-math", pytest.param("clang-22 -O2 -ffast-math", marks=pytest.mark.needs("clang-22"))],
)
def test_fast_math_hides_nothing(write, detect, config):
    folder = write(
        "fast.c",
        """
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv)
        {
            float tiny = strtof(argv[1], 0), subnormal = strtof(argv[2], 0), zero = strtof(argv[3], 0);
            volatile float sink, not_a_number = strtof("nan", 0);
            sink = tiny * tiny;
            sink = subnormal * 1e20f;
            sink = tiny * tiny * zero + tiny * 1e-30f;
            sink = logf(zero);
            sink = not_a_number + tiny;
            return isnan(not_a_number) > 1;
        }
        """,
    )
    run = detect(folder, "--config", config, "--kinds", "exceptional", "fast.c", "--", "1e-20", "1e-40", "0")
    assert run.counts("line", "kind", "role", "detail") == {
        (8, "subnormal", "origin", "flushed to zero"): 1,
        (9, "subnormal", "disappearance", "flushed to zero"): 1,
        (10, "subnormal", "origin", "flushed to zero"): 1,
        (11, "-inf", "origin", None): 1,
        (12, "nan", "propagation", None): 1,
        (13, "nan", "disappearance", None): 1,
    }


def test_every_form_of_site(write, detect):
    folder = write(
        "forms.cpp",
        """
        #include <cmath>
        #include <complex>
        #include <cstdio>
        #include <numeric>
        struct Pair { double x; Pair operator*(const Pair &o) const { return {x * o.x}; } };
        template <class T> T square(const T &x) { return x * x; }
        constexpr double half(double x) { return x / 2; }
        static_assert(half(4) == 2, "");
        int main(int argc, char **)
        {
            double big = 1e300 * argc, values[] = {1.5e308, 1.5e308};
            float narrow = 1;
            narrow *= big;
            float cast = big;
            long whole = (long)std::sqrt(-big);
            double sum = std::accumulate(values, values + 2, 0.0), squared = square(Pair{big}).x + square(argc);
            std::complex<double> z = std::complex<double>(big, 1) * big;
            long double wide = 1e4000L * argc;
            wide *= wide;
            std::printf("%g %g %ld %g %g %g %Lg\\n", narrow, cast, whole, sum, squared, z.real(), wide);
        }
        """,
    )
    run = detect(folder, "--config", "g++ -O1", "--kinds", "nan,inf")
    assert run.document["output_changed"] is False and not run.document["notes"], run.report
    assert run.counts("line", "kind", "role", "format") == {
        (5, "+inf", "origin", "double"): 1,
        (13, "+inf", "origin", "float"): 1,
        (14, "+inf", "origin", "float"): 1,
        (15, "nan", "origin", "double"): 1,
        (15, "nan", "disappearance", "double"): 1,
        (16, "+inf", "origin", "double"): 1,
        (16, "+inf", "propagation", "double"): 1,
        (17, "+inf", "origin", "double"): 1,
        (19, "+inf", "origin", "long double"): 1,
    }
