import time

import pytest

from ciel.oracle import Observation, Rules, calibrate
from ciel.oracle.masks import Runs, find_masks, without_steady_differences

NOW = time.mktime((2031, 5, 21, 7, 16, 4, 0, 0, -1))


@pytest.fixture
def judged(observe):
    """Each side is its output under the real clock, and under a stretched one."""

    def judged(good, bad, **rules):
        sides = [[observe(text, seconds=0.1) for text in side] for side in (good, bad)]
        masks = find_masks(Rules(**rules), [Runs(side[:1], side[1:]) for side in sides], (NOW - 30, NOW))
        return calibrate(Rules(**rules), *sides, masks), sides[0][0], sides[1][0]

    return judged


@pytest.mark.parametrize(
    "line",
    [
        "Elapsed time = {:10.2f} (s)",
        "Rechenzeit {:.3f}",
        "{:.4f}",
        "t={:.2f}ms",
        "Average Performance : {0:.1f} +- {0:.2f}",
    ],
)
def test_what_follows_the_clock_is_masked_whatever_its_label(judged, observe, line):
    def report(seconds, total=1.5):
        return f"sum {total}\n{line.format(seconds)}\n"

    good, bad = [report(0.25), report(7.75)], [report(0), report(7.75)]
    judge, a, b = judged(good, bad)
    assert {(masked.line, masked.kind) for masked in judge.masked} == {(2, "timing")}
    assert (judge.unstable, judge.noisy) == (None, ())
    assert judge.agree(a, b)
    assert not judge.agree(a, observe(report(0.25, 1.6)))
    assert not judged(good, bad, mask=False)[0].masked


@pytest.mark.parametrize("line", ["Elapsed time = {} s", "spike time = {} ms", "wall,{}", "{} GFLOPS", "took {} s"])
def test_what_does_not_is_a_result_whatever_its_label(judged, line):
    judge, a, b = judged([line.format(0.25)] * 2, [line.format(0.26)] * 2)
    assert not judge.masked
    assert not judge.agree(a, b)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (("0.3141", "0.7182"), ("0.2718", "0.5772")),
        (("1.234567", "1.234568"), ("1.234567", "1.234568")),
        (("0", "1"), ("0", "1")),
        (("0.0e+00", "2.2e-16"), ("0.0e+00", "2.2e-16")),
        (("0.0100", "0.9000"), ("0.9000", "0.0100")),
    ],
    ids=["seeded", "last-digit", "coin", "around-zero", "opposite-ways"],
)
def test_a_seeded_or_noisy_result_is_never_masked(judged, good, bad):
    judge, _, _ = judged(*([f"time {value}\n" for value in side] for side in (good, bad)))
    assert not judge.masked
    assert judge.noisy


def test_a_rate_may_be_infinite_and_a_timing_may_change_its_unit(judged):
    stretched = "took 1.75 s\nMop/s = 12.50\n"
    judge, a, b = judged(["took 998 ms\nMop/s = 6543.21\n", stretched], ["took 0.01 s\nMop/s = inf\n", stretched])
    assert judge.agree(a, b)
    assert judge.masked[1].kind == "rate"


def test_a_share_is_masked_if_both_stretched_runs_give_it(judged):
    judge, a, b = judged(["solve 61.20%", "solve 33.41%"], ["solve 48.75%", "solve 33.41%"])
    assert judge.agree(a, b)


def test_a_result_beside_a_timing_is_compared(judged):
    line = "step 3 took {} s, energy {}".format
    judge, a, b = judged([line(0.11, 1.5), line(9.12, 1.5)], [line(0.01, 1.6), line(9.12, 1.6)])
    (difference,) = judge.differences(a, b)
    assert [difference.bad[slice(*span)] for span in difference.bad_spans] == ["1.6"]


def test_a_result_in_the_same_column_as_a_timing_is_compared(judged):
    judge, a, b = judged(["0\n0.0021\n", "0\n0.7500\n"], ["3.25\n0.0004\n", "3.25\n0.7500\n"])
    assert [(difference.line, difference.bad) for difference in judge.differences(a, b)] == [(1, "3.25")]


def test_masks_survive_more_lines(judged, observe):
    def report(steps, seconds):
        rows = "".join(f"step {n} time {seconds * n:.3f}\n" for n in range(steps))
        return f"{rows}sum 2.5\nsolve: {seconds:8.3f} s\n"

    judge, a, _ = judged(*[[report(2, 0.01), report(2, 2)]] * 2)
    assert [d.bad for d in judge.differences(a, observe(report(3, 10.25)))] == ["step 2 time 20.500"]
    assert judge.agree(observe(report(5, 0.3)), observe(report(5, 10.25)))


def test_a_mask_is_taken_back_if_the_sides_differ_under_one_clock(observe):
    good, bad, cut_short = (observe(f"energy {value}\n") for value in ("3.1415", "2.7182", "1.0000"))
    masks = find_masks(Rules(), [Runs([good], [cut_short]), Runs([bad], [cut_short])])
    assert masks["stdout"]
    assert not without_steady_differences(Rules(), masks, [[good, good], [bad, bad]])["stdout"]

    two, pinned = Rules(two_runtimes=True), [[good, good], [bad, bad]]
    assert not without_steady_differences(two, masks, pinned, [good, bad])["stdout"]
    assert without_steady_differences(two, masks, pinned, [observe("energy 0.5\n"), bad])["stdout"]


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("built May 21 2031 07:15:59", "built May 21 2031 07:16:01"),
        ("Job 7 on Wed May 21 07:15:59 2031", "Job 7 on Wed May 21 07:16:01 2031"),
        ("2031-05-21T07:15:59Z sum 3.5", "2031-05-21T07:16:01Z sum 3.5"),
        ("[07:15:59] sum 3.5", "[07:16:01] sum 3.5"),
        ("Start: May 21 07:15 UTC", "Start: May 21 07:16 UTC"),
    ],
)
def test_the_present_is_masked(judged, good, bad):
    judge, a, b = judged([good] * 2, [bad] * 2)
    assert judge.agree(a, b)
    assert [masked.kind for masked in judge.masked] == ["date"]


@pytest.mark.parametrize("line", ["started 06:01:2{}", "built on 2031-05-22 07:16:0{}", "Date: 12/3{}/2025"])
def test_any_other_date_is_a_result(judged, line):
    judge, a, b = judged([line.format(0)] * 2, [line.format(1)] * 2)
    assert not judge.agree(a, b)


def test_a_process_id_and_a_pointer_are_masked(calibrated, observe):
    def run(pid, shown=None):
        text = f"[pid {shown or pid}] grid at 0x7ffd1234{pid}\n"
        return Observation(observe(text).run, pids=frozenset({pid}))

    judge, a, b = calibrated([run(1001), run(1002)], [run(1003), run(1004)])
    assert [masked.kind for masked in judge.masked] == ["pid", "pointer"]
    assert judge.agree(a, b)
    assert calibrated([run(1001, 3003), run(1002, 3006)], run(1003, 3009))[0].noisy
