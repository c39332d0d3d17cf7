"""Sums by atomicAdd."""

import re
import struct
import subprocess
from fractions import Fraction

import pytest

from ciel.instrument.builder import Instrumenter
from ciel.program.request import make_single_job
from ciel.reductions.probe import NATIVE, Inventory, Summation
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Runner

KERNEL = "__global__ void k(double *total) { ciel_sum::atomic_add(1, total, 0.1); }"
FOR_GPU = ["-DCIEL_SUMS_ON_GPU", "-DCIEL_SUMS_OF_FLOATS", "-DCIEL_SUMS_OF_DOUBLES", "-include", NATIVE / "sums.h"]


@pytest.mark.parametrize("bad", ["g++ -O1", pytest.param("nvcc -O3", marks=pytest.mark.gpu)])
def test_the_atomic_that_loses_digits_is_named(isolate, assert_blames, bad):
    assert_blames(isolate("dose.cu", "STRIDE=1 g++ -O1", f"STRIDE=77 {bad}"), "dose.cu")


def test_the_search_for_a_gpu_names_it_on_the_host_too(isolate, assert_blames, monkeypatch):
    monkeypatch.setattr(Inventory, "has_gpu", property(lambda _: True, lambda *_: None), raising=False)
    assert_blames(isolate("dose.cu", "STRIDE=1 g++ -O1", "STRIDE=77 g++ -O1"), "dose.cu")


def test_the_atomic_for_a_gpu_gives_the_rounded_exact_sum_under_contention(programs, tmp_path):
    subprocess.run(["g++", "-O2", "-pthread", *FOR_GPU, programs / "contended.cpp", "-o", tmp_path / "a"], check=True)
    printed = subprocess.run([tmp_path / "a"], check=True, capture_output=True, text=True).stdout

    def narrowed(value):
        return struct.unpack("f", struct.pack("f", value))[0]

    terms = [(i * 7919 % 1009 - 504) / 7 for i in range(4000)]
    wide = sum(Fraction(term) * 2 ** (i % 60) for i, term in enumerate(terms))
    tiny = sum(Fraction(term * 1e-310) for i, term in enumerate(terms) if i != 77)
    narrow = sum(Fraction(narrowed(term)) for term in terms)
    expected = [[float(n * wide), float(tiny), narrowed(float(n * narrow))] for n in (1, 2)]
    assert [list(map(float.fromhex, line.split())) for line in printed.splitlines()] == expected


@pytest.mark.needs("nvcc")
def test_every_step_compiles_for_a_gpu(programs):
    job = make_single_job(programs, "nvcc -O3 -arch=sm_90 --extended-lambda", {"sources": ["lambda.cu"]})
    with Runner(2) as runner:
        side = build_side(Context(job, runner), job.bad, will_run=False)
        instrument = Instrumenter(side)
        inventory = Inventory(instrument)
        steps = [(step.place.line, step.operation) for step in inventory.steps.values()]
        assert steps == [(5, "atomicAdd"), (14, "atomicAdd"), (19, "add")]
        program = instrument.build(side, [Summation(inventory, frozenset(inventory.steps))], leave_out=False)
        assert b"double_slots" in next(iter(program.overlay.values())).read_bytes()


@pytest.mark.needs("hipcc")
def test_the_atomic_compiles_for_an_amd_gpu(write, monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    folder = write("k.hip", f"#include <hip/hip_runtime.h>\n{KERNEL}")
    subprocess.run(["hipcc", "--offload-arch=gfx90a", "-c", *FOR_GPU, "k.hip"], cwd=folder, check=True)
    assert b"amdgcn" in (folder / "k.o").read_bytes()


@pytest.mark.needs("nvcc")
def test_the_atomic_leaves_registers_for_the_kernel(write):
    folder = write("k.cu", KERNEL)
    command = ["nvcc", "-arch=sm_90", "-cubin", "-Xptxas=-v", *FOR_GPU, "k.cu"]
    said = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
    assert int(re.search(r"Used (\d+) registers", said)[1]) <= 48
