"""The checks on a real sm_90 GPU. The tests go from the least that must work to the most."""

import functools
import importlib.util
import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest

from ciel.detect.binary import detect_kernels
from ciel.detect.nvidia import KernelWatch
from ciel.detect.nvidia_patcher import GpuOptions
from ciel.toolchain.cache import Cache
from ciel.toolchain.gpu import nvidia_gpu
from ciel.toolchain.process import Runner
from tests.detect_nvidia.cases import CASES, SOURCE, clamped_in

ROOT = Path(__file__).parents[2]
KNOWN_CASES = sorted((ROOT / "corpora" / "cases").glob("cuda-*"))
WAYS = {"no checks": GpuOptions(identity=True), "more registers": GpuOptions(), "borrowed": GpuOptions(borrow=True)}
LAUNCHES = SOURCE.with_name("launches.cu")
KERNELS = {
    **dict.fromkeys(("streams", "threads", "node", "capture"), "plain"),
    **{name: name for name in ("variables", "constants", "printing", "cooperative", "crowded")},
    "capture-constants": "constants",
    "cluster": "tiled",
}
BUILDS = {
    "machine code": ("-arch=sm_90", "-lineinfo"),
    "separate": ("-arch=sm_90", "-lineinfo", "-rdc=true"),
    "debug": ("-arch=sm_90", "-G"),
    "ptx": ("-arch=compute_90", "-lineinfo"),
}
BY_KERNEL = [[case for case in CASES if case.kernel == name] for name in dict.fromkeys(case.kernel for case in CASES)]
PATIENCE = 120

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module", autouse=True)
def hopper():
    if nvidia_gpu().architecture != "sm_90":
        pytest.skip("the GPU is not sm_90")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    (folder / "kernels.h").write_text("".join(f"X({name})\n" for name in {case.kernel: None for case in CASES}))
    flags = ["-w", "-lineinfo", "-gencode=arch=compute_90a,code=sm_90a", f"-I{folder}", '-DKERNELS="kernels.h"']
    subprocess.run(["nvcc", *flags, SOURCE, "-o", folder / "planted"], check=True)
    return str(folder / "planted")


@pytest.fixture
def watch(capfd, tmp_path):
    def watch(command, options=WAYS["more registers"]):
        """Returns what was found, having seen that the program prints what it does when plain."""
        plain = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE)
        capfd.readouterr()
        with Runner(1) as runner:
            found = detect_kernels(command, tmp_path, runner, Cache(), options, timeout=PATIENCE)
        printed = capfd.readouterr()
        assert (found.ending, found.status) == ("exited", 0), (printed.err, found.notes)
        rows = itertools.zip_longest(printed.out.splitlines(), plain.stdout.splitlines(), fillvalue="")
        assert printed.out == plain.stdout, [(one[:300], other[:300]) for one, other in rows if one != other]
        return found

    return watch


def command_of(program, *cases):
    rows = ([case.kernel, *(f"{int.from_bytes(data, 'little'):x}" for data in case.patterns)] for case in cases)
    return [program, *itertools.chain(*rows)]


def test_the_self_test_passes_where_the_checks_are_proven(tmp_path):
    with Runner(1) as runner:
        assert KernelWatch("true", tmp_path, GpuOptions(), runner, Cache(), {}).self_test() is None


def test_a_copy_with_no_checks_takes_the_kernels_place(program, watch):
    found = watch(command_of(program, CASES[1]), WAYS["no checks"])
    assert (found.gpu.launches, found.gpu.checked_launches, found.events) == (1, 1, ()), found


@pytest.mark.parametrize("turn", range(max(map(len, BY_KERNEL))))
@pytest.mark.parametrize("way", ["more registers", "borrowed"])
def test_planted_exceptions_are_found_at_their_lines(program, watch, way, turn):
    """A kernel's counts do not tell its launches apart, so a run takes one case of each."""
    cases, failures = [items[turn] for items in BY_KERNEL if turn < len(items)], []
    found = watch(command_of(program, *cases), WAYS[way])
    for case in cases:
        try:
            case.check([event for event in found.events if event.kernel == case.kernel])
        except AssertionError as error:
            failures.append(str(error))
    assert not failures, "\n".join(failures)
    assert found.gpu.launches == found.gpu.checked_launches == len(cases), found.gpu
    assert clamped_in(found.notes) == sum(case.clamped for case in cases), found.notes


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    @functools.cache
    def launcher(build):
        path = tmp_path_factory.mktemp("launches") / "launches"
        subprocess.run(["nvcc", *BUILDS[build], LAUNCHES, "-o", path], check=True)
        return str(path)

    return launcher


@pytest.mark.parametrize(
    ("build", "way"),
    [("machine code", way) for way in KERNELS]
    + [(build, way) for build in list(BUILDS)[1:] for way in ("variables", "constants", "printing")],
)
def test_each_way_to_launch_is_checked(launcher, watch, build, way):
    found = watch([launcher(build), way])
    assert found.gpu.checked_launches == found.gpu.launches > 0, found
    lines = enumerate(LAUNCHES.read_text().splitlines(), 1)
    [line] = [number for number, text in lines if text.endswith(f"// {KERNELS[way]}")]
    births = [(event.kind, event.line, event.count) for event in found.events if event.role == "origin"]
    assert births == [("nan", line, 96)], found
    assert not any("missing" in note for note in found.notes), found.notes


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_namesakes_are_told_apart_however_they_are_loaded(variables, namesake, watch, monkeypatch, loading):
    monkeypatch.setenv("CUDA_MODULE_LOADING", loading)
    found = watch([sys.executable, str(SOURCE.with_name("namesakes.py")), str(variables), str(namesake)])
    assert found.gpu.checked_launches == found.gpu.launches == 12, found.gpu.kernels
    assert {(event.operation, event.kind.value) for event in found.events} == {("mul", "+inf")}
    assert sum(event.count for event in found.events) == 6


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    @functools.cache
    def library(*flags):
        path, source = tmp_path_factory.mktemp("library") / "library", SOURCE.with_name("library.cu")
        subprocess.run(["nvcc", "-arch=sm_90", "-lineinfo", *flags, source, "-o", path], check=True)
        return str(path)

    return library


@pytest.mark.parametrize(
    ("argument", "births"),
    [
        ("0", {"log": {"-inf"}, "log2": {"-inf"}, "log10": {"-inf"}, "rsqrt": {"+inf"}, "sqrt": set(), "cbrt": set()}),
        ("1000", {"exp": {"+inf"}, "asin": {"nan"}, "erf": set()}),
        ("-1000", {"exp": set(), "log": {"nan"}, "sqrt": {"nan"}, "erf": set()}),
    ],
)
def test_common_functions_give_birth_to_what_they_return(library, watch, argument, births):
    events = [event for event in watch([library(), argument]).events if event.role == "origin"]
    for name, form in itertools.product(births, ("float", "double")):
        kinds = {event.kind.value for event in events if event.kernel == f"real::{name}_of<{form}>"}
        assert kinds - {"division-by-zero", "subnormal"} == births[name], (name, form)


@pytest.mark.parametrize("flags", [[], ["--use_fast_math"]], ids=str)
def test_the_math_library_is_quiet_on_ordinary_arguments(library, watch, flags):
    found = watch([library(*flags)])
    assert found.gpu.checked_launches == found.gpu.launches > 100, found.gpu
    # Fast-math's powf is 2 ** (y * log2(x)), so at zero it does use an infinity.
    expected = {("real::square_of<float>", "-inf")} if flags else set()
    assert {(event.kernel, event.kind.value) for event in found.events} == expected


@pytest.mark.parametrize("side", ["good", "bad"])
@pytest.mark.parametrize("folder", KNOWN_CASES, ids=lambda folder: folder.name)
def test_a_known_case_prints_the_same(watch, tmp_path, folder, side):
    case = json.loads((folder / "case.json").read_text())
    if not case[side].startswith("nvcc"):
        pytest.skip("this side runs on the host")
    subprocess.run([*case[side].split(), *case["sources"], "-o", tmp_path / "case"], cwd=folder, check=True)
    found = watch([str(tmp_path / "case"), *case["args"]])
    assert found.gpu.checked_launches == found.gpu.launches > 0, found.gpu


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
@pytest.mark.parametrize("poison", [[], ["--poison"]], ids=["clean", "poisoned"])
@pytest.mark.parametrize("workload", ["float-gemm", "half-gemm", "triton", "transformer"])
def test_pytorch_is_covered_and_a_planted_nan_is_found(watch, workload, poison):
    command = [sys.executable, str(ROOT / "benchmarks" / "torch_workloads.py"), workload, *poison]
    found = watch(command, GpuOptions(products=True))
    assert found.gpu.checked_launches >= 0.95 * found.gpu.launches > 0, found.gpu
    births = [event for event in found.events if (event.kind, event.role) == ("nan", "origin")]
    assert bool(births) == bool(poison), births
    assert any("nan" in finding.kinds for finding in found.findings) == bool(poison), found.findings
