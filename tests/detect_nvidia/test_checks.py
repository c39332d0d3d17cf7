"""The patched kernels in the interpreter. Every run also shows that no register, predicate or byte of the program's
differs from a plain run, that no hazard is met, and that the checks never make the warp diverge."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.detect_nvidia.bench import LAUNCH, Bench
from tests.detect_nvidia.cases import CASES, clamped_in


@pytest.fixture(scope="session", params=["more registers", "borrowed registers"])
def bench(request, planted, planted_listing):
    return Bench(planted, planted_listing, borrow=request.param.startswith("borrowed"))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_planted_exceptions_are_found_at_their_lines(bench, case):
    events = bench.run(case.kernel, case.patterns)
    warps = 4 if case.kernel.startswith("async") else 1
    case.check([replace(event, count=event.count * warps) for event in events])
    assert {event.launch for event in events} <= {LAUNCH}
    assert clamped_in(bench.notes) == case.clamped


def test_a_discarded_nan_is_mentioned(bench):
    assert not bench.run("chosen", [np.float32(value).tobytes() for value in (np.inf, 0, -1)])
    assert any("never used are left out" in note and "planted.cu:" in note for note in bench.notes)


def awkward(dtype, seed):
    """Three arrays of 32: the ends of the format's ranges, their neighbours, and values of any exponent."""
    random, limits = np.random.default_rng(seed), np.finfo(dtype)
    tiny = limits.smallest_normal
    ends = [0, 0, np.inf, np.nan, 1, 2, 0.5, limits.max, tiny, np.nextafter(tiny, dtype(0)), tiny / 1024]
    spread = np.exp2(random.uniform(limits.minexp - 10, limits.maxexp - 1, 96))
    values = np.where(random.random(96) < 0.5, random.choice(np.array(ends, float), 96), spread)
    return (values * random.choice([-1, 1], 96)).astype(dtype).reshape(3, 32)


def kind_of(value):
    if not np.isfinite(value):
        return "nan" if np.isnan(value) else "+inf" if value > 0 else "-inf"
    return "subnormal" if 0 < abs(value) < np.finfo(value.dtype).smallest_normal else None


def judged(result, operands, divides):
    """The rules of docs/detect.md."""
    kind, given = kind_of(result), [kind_of(value) for value in operands]
    if not kind:
        return [(name, "disappearance") for name in ("nan", "+inf", "-inf", "subnormal") if name in given][:1]
    if any(name and name[1:] == kind[1:] for name in given):
        return [(kind, "propagation")]
    return [(kind, "origin"), *[("division-by-zero", "origin")] * bool(divides and "inf" in kind and operands[-1] == 0)]


@pytest.mark.parametrize(
    ("kernel", "dtype", "arity", "compute"),
    [
        ("add_float", np.float32, 2, np.add),
        ("mul_double", np.float64, 2, np.multiply),
        ("add_half", np.float16, 2, np.add),
        ("max_float", np.float32, 2, np.fmax),
        ("to_float", np.float64, 1, np.float32),
        ("div_float", np.float32, 2, np.divide),
        ("div_double", np.float64, 2, np.divide),
        ("invert_float", np.float32, 1, np.reciprocal),
        ("invert_double", np.float64, 1, np.reciprocal),
        ("sqrt_float", np.float32, 1, np.sqrt),
        ("sqrt_double", np.float64, 1, np.sqrt),
    ],
)
def test_each_lane_is_judged_as_numpy_would(bench, kernel, dtype, arity, compute, seeds=range(2)):
    for seed in seeds:
        inputs = awkward(dtype, seed + 100 * bench.patches[kernel].borrows)
        events = bench.run(kernel, [row.tobytes() for row in inputs])
        with np.errstate(all="ignore"):
            results = compute(*inputs[:arity])
        ran = np.frombuffer(bench.output(results.nbytes), results.dtype)
        assert list(map(kind_of, ran)) == list(map(kind_of, results)), "the interpreter misreads ptxas's code"
        expected, seen = Counter(), Counter()
        for result, *operands in zip(results, *inputs[:arity], strict=True):
            expected.update(judged(result, operands, compute in (np.divide, np.reciprocal)))
        for event in events:
            seen[(event.kind.value, event.role.value) if event.operation != "store" else "stored"] += event.count
        assert seen.pop("stored", 0) == np.isnan(results).sum()
        if compute in (np.add, np.multiply):  # These are only noticed beside another lane's event.
            del seen["subnormal", "disappearance"], expected["subnormal", "disappearance"]
        assert seen == expected, seed


def test_a_busy_kernel_keeps_its_state_through_many_events(bench):
    inputs = [awkward(np.float32, seed).tobytes() for seed in range(3)]
    events = bench.run("busy", inputs)
    assert {"nan", "+inf", "-inf", "subnormal"} <= {event.kind.value for event in events}
    stored = sum(event.count for event in events if event.operation == "store")
    assert 0 < stored <= np.isnan(np.frombuffer(bench.output(12 * 32 * 4), "f4")).sum()


def test_an_atomic_that_cannot_overflow_stays_on_the_short_path(bench):
    def steps(addend):
        bench.run("reduce_float", [np.float32(value).tobytes() for value in (np.inf, addend, 0)])
        return bench.warp.steps

    assert steps(1e-40) == steps(1) == steps(-1e31) < 60 < steps(-1.1e31)


def test_clean_values_stay_on_the_short_path_and_a_warp_counts_once(bench):
    def run(*values):
        bench.run("add_float", [np.float32(value).tobytes() for value in (*values, 0)])
        return bench.warp.steps, bench.warp.reductions

    assert run(0, -0.0) == run(np.finfo("f4").max, 1) == run(np.finfo("f4").smallest_normal, 0)
    assert run(1, 2)[0] < 80 and run(1, 2)[1] == 0
    assert run(np.inf, 1)[1] == 2 * 3
