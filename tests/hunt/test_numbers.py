import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ciel.hunt.function import Scalar
from ciel.hunt.narrow import narrow
from ciel.hunt.outcomes import Kind, classify, gaps_between, scores
from ciel.hunt.sampling import Sampler
from ciel.hunt.space import Axis, Space
from native_detectors.record import hexadecimal

FINITE = st.floats(allow_nan=False, allow_infinity=False)
DOUBLE = Scalar.DOUBLE
WHOLE = Axis(DOUBLE, -DOUBLE.infinity, DOUBLE.infinity - 1)


def batch(*values):
    return classify(np.array(values).view(np.int64), np.zeros(len(values), np.uint8), DOUBLE)


def ordinal(value):
    return int(DOUBLE.ordinals(value))


@given(FINITE)
def test_ordinals_count_neighbours_and_hexadecimal_is_exact(x):
    assert DOUBLE.at(ordinal(x)).hex() == x.hex() == float.fromhex(hexadecimal(x)).hex()
    assert x == 0 or DOUBLE.at(ordinal(x) + 1) == math.nextafter(x, math.inf)


def test_the_twisted_objective_is_least_at_a_subnormal_and_bad_at_zero():
    results = batch(1e-310, 1e-300, 1.0, 0.0, -1e-310, math.nan)
    toward = scores(results, Kind.PLUS_SUBNORMAL)
    assert toward[0] < toward[1] < toward[2] < toward[3] == toward[4] == toward[5]
    assert scores(results, Kind.MINUS_SUBNORMAL).argmin() == 4


def test_gaps_are_ordered_even_across_the_whole_range():
    good = batch(math.nan, 0.0, 1.0, 1.0, 1e300, 1e308, 1.0)
    bad = batch(-math.nan, -0.0, 1.5, -1.0, -1e300, -1e308, math.inf)
    gaps = gaps_between(good, bad)
    assert list(gaps[:2]) == [0, 1]
    assert (np.diff(gaps) > 0).all()


@given(FINITE, FINITE, st.sampled_from([Scalar.DOUBLE, Scalar.FLOAT]))
def test_samples_and_steps_stay_within_the_range(a, b, scalar):
    ends = sorted(int(end) for end in scalar.ordinals([a, b]).clip(-scalar.infinity, scalar.infinity - 1))
    space = Space([Axis(scalar, *ends), WHOLE])
    random = np.random.default_rng(0)
    points = Sampler(space, random, [1e999, 7.0]).mixed(64)
    points = np.concatenate([points, space.moved(points, random.integers(-(2**62), 2**62, points.shape))])
    assert ((points >= space.low) & (points <= space.high)).all()


def test_a_sweep_leaves_no_gap_of_a_thousandth():
    space = Space([WHOLE])
    batches = Sampler(space, np.random.default_rng(0)).sweep(0, space.home[None], None)
    values = np.sort(DOUBLE.values(np.concatenate([points[:, 0].copy() for points in batches])))
    for side in (values[values > 2.3e-308], -values[values < -2.3e-308][::-1]):
        assert side[0] < 2.31e-308 and side[-1] > 1.795e308
        assert (side[1:] / side[:-1]).max() < 1.001


@given(st.floats(2, 1e300), st.floats(1, 1e8))
def test_narrowing_ends_on_the_first_value_that_holds(start, factor):
    witness = np.array([ordinal(-7.0), ordinal(start * factor)])
    _, edge = narrow(Space([WHOLE, WHOLE]), lambda points: points[:, 1] >= ordinal(start), witness)
    assert list(edge.inside) == [ordinal(1.0), ordinal(start)]
    assert list(edge.outside) == [ordinal(1.0), ordinal(start) - 1]
