"""Outputs in which rounding changes the lines too."""

from ciel.oracle import Observation, Rules, calibrate
from ciel.toolchain.process import Ending, Finished


def seen(text, status=0, errors=""):
    return Observation(Finished(Ending.EXITED, status, text.encode(), errors.encode(), 0.1))


def solved(first, second, energy="3.0000", more=""):
    iterations = "iteration\n".__mul__
    return seen(f"{iterations(first)}step 1 0.5\n{iterations(second)}step 2 0.7\n{more}energy {energy}\n")


def stopped(cases, value="1.0", status=1, frames=1):
    text = "".join(f"case {n} gives {value}\n" for n in range(cases))
    return seen(f"{text}wrong\n", status, "stop\n" + "frame\n" * frames)


def measured(reference, runs):
    judge = calibrate(Rules(), [reference], [reference])
    spread = judge.spread(reference, runs)
    return spread, judge.allowing(spread, 4)


def test_a_count_of_lines_may_move_as_a_number_may():
    reference = solved(20, 20)
    spread, wide = measured(reference, [solved(21, 20, "3.0001"), solved(19, 20), solved(20, 21), solved(20, 20)])
    assert spread.unbounded == 0
    assert wide.agree(reference, solved(22, 21, "3.0003"))
    assert not wide.agree(reference, solved(22, 21, "3.0100"))
    assert not wide.agree(reference, solved(22, 30))
    assert not wide.agree(reference, solved(22, 21, more="no convergence\n"))


def test_a_run_that_stops_early_leaves_the_later_numbers_their_spread():
    whole = "".join(f"case {n} gives 1.0\n" for n in range(4)) + "total {}\n"
    reference = seen(whole.format("7.000"))
    _, wide = measured(reference, [stopped(2), *[seen(whole.format("7.001"))] * 4])
    assert wide.agree(reference, seen(whole.format("7.002")))
    assert not wide.agree(reference, seen(whole.format("9.000")))
    assert not wide.agree(reference, stopped(2, status=0))


def test_an_early_end_must_be_one_that_rounding_gives():
    reference = seen("".join(f"case {n} gives 1.0\n" for n in range(6)))
    spread, wide = measured(reference, [stopped(3, "1.1"), stopped(3), stopped(4), stopped(5)])
    assert len(spread.ending_like(stopped(3, frames=2))) == 2
    assert not spread.ending_like(stopped(1))
    assert not spread.ending_like(stopped(3, status=2))
    assert spread.agree_until_it_ends(wide, reference, stopped(3, "1.2"))
    assert not spread.agree_until_it_ends(wide, reference, stopped(3, "9.0"))
