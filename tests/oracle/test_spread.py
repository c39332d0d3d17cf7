import io
import math

import numpy as np
import pytest

from ciel.oracle import Observation, Rules, calibrate
from ciel.toolchain.process import Ending, Finished


def seen(text="", **files):
    return Observation(Finished(Ending.EXITED, 0, text.encode(), b"", 0.1), files)


def measured(reference, runs, **rules):
    judge = calibrate(Rules(**rules), [reference], [reference])
    return judge, judge.spread(reference, runs)


def test_each_number_has_its_largest_change_and_its_texts():
    line = "steps 40\nenergy = {} mass = {}\nskip {}\n".format
    runs = [seen(line("1.2503", "0.5", 2)), seen(line("1.2499", "0.50000001", 3))]
    _, spread = measured(seen(line("1.2500", "0.5", 1)), runs, ignore=("skip",), rtol=0.1)
    energy, mass, steps = spread.worst(9, seen(line("1.3", "nan", 1)))
    assert (spread.count, spread.moved, spread.reshaped) == (3, 2, ())
    assert (energy.line, energy.label, energy.text, energy.printed_digits) == (2, "energy", "1.2500", 5)
    assert (energy.others, energy.further) == (("1.2503", "1.2499"), ("1.3",))
    assert math.isclose(energy.spread, 3e-4)
    assert (mass.printed_digits, mass.further, steps.spread) == (8, ("nan",), 0)


def test_a_judge_that_allows_the_spread_sees_only_what_lies_beyond():
    line = "a {}\nb {}\nc {}\n".format
    reference = seen(line("0.5", "7.0", "1.0"))
    judge, spread = measured(reference, [seen(line("0.500001", "7.0", "nan"))])
    wide = judge.allowing(spread, 4)
    assert spread.unbounded == 1
    assert wide.agree(reference, seen(line("0.500004", "7.0", "inf")))
    assert not judge.agree(reference, seen(line("0.500004", "7.0", "1.0")))
    assert not wide.agree(reference, seen(line("0.500006", "7.0", "1.0")))
    assert not wide.agree(reference, seen(line("0.5", "7.1", "1.0")))
    assert not wide.agree(reference, seen(line("nan", "7.0", "1.0")))


def test_an_effect_is_measured_in_spreads_and_against_the_value():
    _, spread = measured(seen("a 2.000 b 4.000\n"), [seen("a 2.002 b 4.400\n")])
    run = seen("a 2.020 b 4.200\n")
    effect = spread.effect(run)
    assert (effect.count, round(effect.spreads, 6), round(effect.relative, 6)) == (2, 10, 0.05)
    assert [number.label for number in spread.worst(1, moved_in=run)] == ["a"]
    assert round(spread.effect(run, among=spread.worst(1)).spreads, 6) == 0.5
    assert spread.effect(seen("a nan b 4.000\n")).relative == math.inf


def test_a_lost_line_changes_the_shape():
    _, spread = measured(seen("step 1 0.5\nstep 2 0.25\nend 3.0\n"), [seen("step 1 0.5\nend 3.5\n")])
    assert (spread.reshaped, spread.unbounded) == (("stdout",), 2)
    assert [number.others for number in spread.worst(3)] == [(None,), (None,), ("3.5",)]


def test_arrays_have_spreads():
    values = np.linspace(1, 2, 200_000)
    moved, far = np.nextafter(values, 3), values.copy()
    moved[::2] = values[::2]
    far[10] += 1e-9
    reference = seen(u=values.tobytes())
    judge, spread = measured(reference, [seen(u=moved.tobytes())], outputs=("u:f64",))
    wide = judge.allowing(spread, 4)
    assert wide.agree(reference, seen(u=np.nextafter(values, 3).tobytes()))
    assert [found.line for found in wide.differences(reference, seen(u=far.tobytes()))] == [11]
    assert spread.worst(1, moved_in=seen(u=far.tobytes()))[0].line == 11


def saved(values):
    stream = io.BytesIO()
    np.save(stream, values)
    return seen(**{"u.npy": stream.getvalue()})


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", [float, complex])
def test_a_run_with_another_count_of_records_excuses_no_fault(order, kind):
    def records(count, scale=1.0):
        return np.asarray(np.arange(1, 1 + count * 3).reshape(count, 3) * scale, kind, order)

    reference, faulty = saved(records(4)), records(4)
    faulty[1, 2] *= 1.001
    runs = [saved(records(count, 1 + 1e-15)) for count in (5, 3, 4, 4, 4, 5, 4, 4)]
    judge, spread = measured(reference, runs)
    wide = judge.allowing(spread, 4)
    assert (spread.reshaped, spread.unbounded) == (("u.npy",), 0)
    assert wide.agree(reference, saved(records(4, 1 - 1e-15)))
    assert not wide.agree(reference, saved(faulty))
    absent = {number.label for number in spread.worst(99) if None in number.others}
    assert absent == {"[3, 0]", "[3, 1]", "[3, 2]"}


def test_what_a_cancellation_leaves_may_hold_still_by_chance_among_many_that_move():
    def saved(values):
        file = io.BytesIO()
        np.save(file, values)
        return seen(**{"theta.npy": file.getvalue()})

    step = 2.0**-44
    values = step * np.arange(100.0)
    values[70] = 1e-300
    moves = np.where(np.isin(np.arange(100), (0, 40, 70)), 0, step)
    judge, spread = measured(saved(values), [saved(values + moves)])

    def allows(position, change):
        changed = values + change * (np.arange(100) == position)
        return judge.allowing(spread, 4).agree(saved(values), saved(changed))

    assert allows(0, step)
    assert allows(40, -step)
    assert not allows(40, 5 * step)
    assert not allows(70, -1e-300)
