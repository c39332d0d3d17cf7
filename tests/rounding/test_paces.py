"""Every quick path of the host's runtime gives the bits of the careful one, on any processor."""

import functools
import os
import platform
import subprocess
from pathlib import Path

import pytest

from ciel.instrument.random_rounding import LONG_RUN
from ciel.promote.promotion import HEADER
from ciel.rounding.plan import Plan, Role, empty_tallies, read_tallies

pytestmark = [
    pytest.mark.needs("gcc"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are those of x86-64"),
]
PROGRAMS = Path(__file__).with_name("programs")
SITES = range(1, 22)
ARITHMETIC = [1, 2, 3, 4, 11, 12, 13, 14]
PLANS = {
    "unsteered": None,
    "nearest": Plan(),
    "random": Plan(dict.fromkeys(SITES, Role.RANDOM), 4),
    "twin": Plan(dict.fromkeys(SITES, Role.RANDOM), 5),
    "enlarged": Plan(dict.fromkeys(SITES, Role.RANDOM), 3, steps=65),
    "summed": Plan(dict.fromkeys(SITES, Role.SUMMED), 2),
    "carried": Plan(dict.fromkeys(SITES, Role.CARRIED), 3, steps=3),
    "shaken": Plan(dict.fromkeys(SITES, Role.SHAKEN), 2, steps=17),
    "recording": Plan(dict.fromkeys(SITES, Role.RANDOM), 1, records=True),
    "recording to nearest": Plan(records=True),
}


def supports(feature):
    return feature in Path("/proc/cpuinfo").read_text().split()


@pytest.fixture(scope="module")
def run(tmp_path_factory, runtime_of):
    """Gives the program's lines, and the tallies of + - * /."""

    @functools.cache
    def built(configuration, run_seconds):
        program, words = tmp_path_factory.mktemp("paces") / "paces", configuration.split()
        inputs = [PROGRAMS / "paces.c", *runtime_of(words[0], run_seconds), "-lm"]
        subprocess.run([*words, "-w", "-DCIEL_ROUNDS_RANDOMLY", "-include", HEADER, *inputs, "-o", program], check=True)
        return program

    def run(configuration, plan, *arguments, launcher=(), run_seconds=0.0):
        program, env = built(configuration, run_seconds), dict(os.environ)
        orders, tallies = program.with_name("orders"), program.with_name("tallies")
        tallies.write_bytes(empty_tallies(max(SITES) if plan and plan.records else 0))
        if plan:
            orders.write_bytes(plan.orders(max(SITES)))
            env |= {"CIEL_ORDERS": str(orders), "CIEL_TALLIES": str(tallies)}
        done = subprocess.run([*launcher, program, *arguments], env=env, capture_output=True, text=True, check=True)
        found = read_tallies(tallies.read_bytes())
        return done.stdout.splitlines(), [repr(found.get(number)) for number in ARITHMETIC]

    return run


@pytest.mark.parametrize(
    "configuration",
    [
        "gcc -O0",
        "gcc -O2",
        "gcc -O2 -march=native -ffast-math -masm=intel",
        pytest.param("clang-22 -O2 -march=native", marks=pytest.mark.needs("clang-22")),
    ],
)
@pytest.mark.parametrize("mode", [(), ("flushing",)], ids=["strict", "flushing"])
def test_quick_paths_give_what_the_careful_one_does(run, configuration, mode):
    for name, plan in PLANS.items():
        assert run(configuration, plan, "quick", *mode) == run(configuration, plan, "careful", *mode), name


def test_the_runtime_for_long_runs_gives_the_same_bits(run):
    for name, plan in PLANS.items():
        assert run("gcc -O2", plan, "quick", run_seconds=LONG_RUN) == run("gcc -O2", plan, "careful"), name


def test_each_way_of_rounding_gives_other_sums(run):
    sums = [run("gcc -O2", PLANS[name], "quick")[0][0] for name in ("nearest", "random", "twin", "enlarged", "summed")]
    assert len(set(sums)) == 5


def test_flushing_changes_no_promoted_result(run):
    assert run("gcc -O2", None, "quick", "flushing") == run("gcc -O2", None, "quick")


@pytest.mark.parametrize(
    ("configuration", "launcher"),
    [
        pytest.param("gcc -O2", "qemu-x86_64 -cpu Haswell", marks=pytest.mark.needs("qemu-x86_64")),
        pytest.param("gcc -O2", "qemu-x86_64 -cpu Nehalem", marks=pytest.mark.needs("qemu-x86_64")),
        pytest.param(
            "aarch64-linux-gnu-gcc -O2 -static",
            "qemu-aarch64",
            marks=pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64"),
        ),
    ],
    ids=["no AVX-512", "no FMA", "aarch64"],
)
def test_other_processors_give_the_same_bits(run, configuration, launcher):
    for name in ("unsteered", "twin", "carried"):
        there = run(configuration, PLANS[name], "quick", launcher=launcher.split())
        assert there == run("gcc -O2", PLANS[name], "quick"), name


@pytest.mark.parametrize(("flag", "forms"), [("sse2", 2), ("avx", 4), ("avx2", 4), ("avx512f", 4)])
def test_a_vectorised_loop_gets_the_results_of_a_scalar_one(tmp_path, runtime_of, flag, forms):
    if not supports(flag):
        pytest.skip(f"the processor has no {flag}")
    flags = ["-O3", f"-m{flag}", "-mprefer-vector-width=512", "-include", HEADER]
    subprocess.run(["gcc", *flags, "-c", PROGRAMS / "lanes.c"], cwd=tmp_path, check=True)
    assert (tmp_path / "lanes.o").read_bytes().count(b"_ZGV") >= forms
    subprocess.run(["gcc", "lanes.o", *runtime_of("gcc"), "-lm"], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out", check=False).returncode == 0


@pytest.mark.needs("musl-gcc")
def test_the_runtime_needs_no_glibc(run):
    assert run("musl-gcc -O2", PLANS["twin"], "quick") == run("gcc -O2", PLANS["twin"], "quick")
