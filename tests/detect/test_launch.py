"""The host's half of counting on a GPU, against a stand-in for the runtime; and that the device's half compiles."""

import itertools
import subprocess
from pathlib import Path

import pytest

from ciel.detect.source import CheckedProgram
from ciel.program.request import make_job
from ciel.sides.context import Context
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Runner
from native_detectors import source
from native_detectors.source.settings import EXCEPTIONAL, Settings
from native_detectors.source.table import read_tables


def test_counts_reach_the_file(tmp_path):
    flags = [*source.runtime_flags("cuda"), *Settings().defines(10), f"-I{source.HEADER.parent}", "-pthread"]
    program = tmp_path / "program"
    subprocess.run(
        ["gcc", *flags, source.RUNTIME, Path(__file__).with_name("fake_runtime.c"), "-o", program], check=True
    )
    for pages, ending in itertools.product(("pinnable", "unpinnable"), ("return", "abort")):
        (folder := tmp_path / f"{pages}-{ending}").mkdir()
        done = subprocess.run([program, pages, ending], env={source.FOLDER_VARIABLE: str(folder)})
        tables = read_tables(folder)
        assert done.returncode == (-6 if ending == "abort" else 0)
        assert [(t.site, t.event.kind, t.event.count, t.event.on_gpu) for t in tables.tallies] == [(7, "nan", 30, True)]
        assert (tables.processes, tables.gpus, tables.gpu_error) == (1, 2, 0)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        pytest.param("k.cu", "nvcc -O2 -arch=sm_90", marks=pytest.mark.needs("nvcc")),
        pytest.param("k.hip", "hipcc -O2 --offload-arch=gfx90a", marks=pytest.mark.needs("hipcc")),
    ],
)
def test_kernels_build_with_checks(write, monkeypatch, name, config):
    monkeypatch.setattr(Compiler, "require_gpu", lambda _: None)
    text = """
        template <class T> __device__ T twice(T x) { return x + x; }
        __global__ void kernel(float *x, double *y) { *y += twice(__expf(*x)) / *y * 3 - *x; }
        int main(int argc, char **) { kernel<<<1, 1>>>(0, 0); return argc * 0.5 > 2; }
        """
    folder = write(name, "#include <hip/hip_runtime.h>" * name.endswith(".hip") + text)
    with Runner() as runner:
        context = Context(make_job(folder, {"good": config, "bad": config}), runner)
        assert len(CheckedProgram(context, context.job.bad, Settings(kinds=EXCEPTIONAL)).sites) == 10
