import random
import struct

import pytest

from ciel.oracle import needs_more_runs
from ciel.toolchain.process import Ending


def sums(generator, rows=1, shift=0.0, style=".17g", sigma=1e-13):
    return "".join(f"sum {row} {row + 1.5 + shift + generator.gauss(0, sigma):{style}}\n" for row in range(rows))


def test_more_runs_are_needed_only_of_noise(calibrated, observe):
    def needs_more(good, bad):
        return needs_more_runs(calibrated(good, bad)[0], good, bad)

    generator = random.Random(1)
    steady, noisy = [observe("sum 0 1.5\n")] * 2, [observe(sums(generator)) for _ in range(7)]
    assert not needs_more(steady, steady)
    assert needs_more(steady, noisy[:2])
    assert needs_more(noisy[:6], noisy)
    assert not needs_more(steady, noisy)
    assert not needs_more(steady, [observe("nan"), observe("-nan")])


@pytest.mark.parametrize(("rows", "style", "sigma"), [(1, ".17g", 1e-13), (60, ".17g", 1e-13), (60, ".8f", 2e-9)])
def test_a_difference_is_told_from_noise(calibrated, observe, rows, style, sigma):
    generator = random.Random(2)

    def runs(count, shift=0.0):
        return [observe(sums(generator, rows, shift, style, sigma)) for _ in range(count)]

    judge, a, _ = calibrated(runs(7), runs(7, 1e-4))
    assert judge.unstable is None
    assert {noisy.side for noisy in judge.noisy} == {"good", "bad"}
    assert not judge.masked
    assert all(judge.agree(a, run) for run in runs(50))
    assert not any(judge.agree(a, run) for run in runs(50, 1e-4))


@pytest.mark.parametrize("seed", range(20))
def test_small_noise_alone_is_agreement_and_large_noise_is_unstable(calibrated, seed):
    generator = random.Random(seed)
    judge, a, b = calibrated(*([sums(generator, 5) for _ in range(7)] for _ in range(2)))
    assert judge.unstable is None
    assert judge.agree(a, b)
    assert 1e-14 < judge.loudest.spread < 1e-12
    judge, _, _ = calibrated(*([sums(generator, 5, sigma=0.1) for _ in range(7)] for _ in range(2)))
    assert "clear of the noise" in judge.unstable


@pytest.mark.parametrize("unit", [1e9, 1, 1e-9, 1e-30])
@pytest.mark.parametrize(("step", "is_small"), [(1e-13, True), (0.05, False)])
def test_noise_is_judged_alike_in_any_unit(calibrated, observe, unit, step, is_small):
    values = [unit * (1 + run * step) for run in range(7)]
    texts = [f"dt 0.5\nrate {value:.16e}\n" for value in values]
    arrays = [observe(files={"out": struct.pack("2d", unit, value)}) for value in values]
    assert (calibrated(texts, texts)[0].unstable is None) == is_small
    assert (calibrated(arrays, arrays, outputs=("out:f64",))[0].unstable is None) == is_small


@pytest.mark.parametrize(("size", "is_small"), [(2e-10, True), (2e-16, True), (1e-7, False), (1e-24, False)])
def test_a_number_that_is_all_noise_may_be_the_error_of_another(calibrated, size, is_small):
    texts = [f"energy {1e6 + run * 2e-10:.17g}\nother {run * size:.3e}\n" for run in range(7)]
    assert (calibrated(texts, texts)[0].unstable is None) == is_small


@pytest.mark.parametrize("sigmas", [12, 20, 30, 50, 100])
def test_sides_that_lie_apart_never_agree(calibrated, sigmas):
    generator = random.Random(sigmas)
    judge, a, b = calibrated(*([sums(generator, 1, shift) for _ in range(7)] for shift in (0, sigmas * 1e-13)))
    assert judge.unstable or not judge.agree(a, b)


def test_noise_within_the_tolerance_is_fine(agree):
    generator = random.Random(3)
    assert agree(*([sums(generator) for _ in range(7)] for _ in range(2)), rtol=1e-9)


def test_a_steady_difference_shows_beside_noise(calibrated):
    good, bad = ([f"hits {100 + run}\narea {area}\n" for run in range(7)] for area in ("1.50000001", "1.50000002"))
    judge, a, b = calibrated(good, bad[::-1])
    assert judge.unstable is None
    assert judge.fields(a, b) == {("stdout", 2, 1)}
    assert (judge.noisy[0].line, judge.noisy[0].spread) == (1, 6)


@pytest.mark.parametrize(
    ("one", "other"), [("ok", "failed"), ("1\n", "1\n2\n"), ("1.5", "nan"), ("1 2", "1"), ("at 0x7ffd1", "at 0x7ffe2")]
)
def test_changing_text_is_unstable(calibrated, one, other):
    assert "bad side" in calibrated(one, [one, other])[0].unstable


def test_a_changing_exit_is_unstable(calibrated, observe):
    assert "SIGSEGV" in calibrated("1", ["1", observe("1", 11, Ending.CRASHED)])[0].unstable
    assert "good side" in calibrated(["1", observe("1", 1)], "1")[0].unstable
