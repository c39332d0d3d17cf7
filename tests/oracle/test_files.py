import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciel.errors import CielError


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.fixture(scope="session")
def wrote(observe):
    return lambda data: observe(files={"out": data})


def test_a_text_file_is_compared_like_standard_output(agree, observe):
    good, bad = (observe("e 1", files={"out": text}) for text in (b"# a\n1.5 nan\n", b"# b\n1.5001 -nan\n"))
    assert agree(good, bad, outputs=("out",), ignore=("^#",), rtol=1e-3)
    assert not agree(good, bad, outputs=("out",), ignore=("^#",), only=("^e",))
    assert not agree(good, bad, outputs=("out:bytes",), ignore=("^#",), rtol=1e-3)


def test_a_missing_file_is_a_difference(agree, calibrated, wrote):
    assert not agree(wrote(b""), wrote(None), outputs=("out",))
    judge, _, _ = calibrated([wrote(b"1"), wrote(None)], wrote(b"1"), outputs=("out",))
    assert "only some" in judge.unstable
    assert not judge.agree(wrote(None), wrote(None))


def test_bytes(calibrated, wrote):
    judge, a, b = calibrated(wrote(bytes(40_000)), wrote(bytes(39_999) + b"\7"), outputs=("out",))
    assert [(d.where, d.line, d.bad) for d in judge.differences(a, b)] == [("out", 40_000, "0x07")]
    assert judge.distance(a, b).count == 1
    assert not judge.agree(a, wrote(bytes(39_999)))
    assert "out:f64" in calibrated([a, b], a, outputs=("out",))[0].unstable


@pytest.mark.parametrize(("spec", "dtype"), [("out:f32", "f4"), ("out:f64", "f8")])
def test_raw_values(agree, calibrated, wrote, spec, dtype):
    values = np.ones(70_000, dtype)
    values[0] = np.nan
    other = values.copy()
    other[0] = -values[0]
    assert agree(wrote(values.tobytes()), wrote(other.tobytes()), outputs=(spec,))
    other[-1] = np.nextafter(other[-1], other[-1] * 2)
    judge, a, b = calibrated(wrote(values.tobytes()), wrote(other.tobytes()), outputs=(spec,))
    assert [d.line for d in judge.differences(a, b)] == [70_000]
    assert judge.distance(a, b).max_ulps == 1
    assert agree(a, b, outputs=(spec,), ulps=1)
    assert not judge.agree(a, wrote(values.tobytes()[:-1]))
    with pytest.raises(CielError, match="whole number"):
        calibrated(wrote(b"123"), wrote(b"123"), outputs=(spec,))


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "c8", ">c16", np.longdouble])
def test_npy_values(agree, wrote, dtype):
    def saved(*values):
        return wrote(npy(np.array([values], dtype)))

    assert not agree(saved(1, 0.0), saved(1, -0.0), outputs=("out",))
    assert agree(saved(np.nan, 1), saved(-np.nan, 1.01), outputs=("out",), rtol=0.02)
    assert not agree(saved(1), saved(1.01), outputs=("out",), rtol=0.002, ulps=2)
    assert not agree(saved(1), saved(np.inf), outputs=("out",), rtol=9)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (npy(np.zeros((2, 3))), npy(np.zeros((3, 2)))),
        (npy(np.zeros(2, "f4")), npy(np.zeros(2, "f8"))),
        (npy(np.array([1000])), npy(np.array([1001]))),
        (npy(np.array([True])), npy(np.array([False]))),
        (npy(np.array([{1: 1.0}])), npy(np.array([{1: 1.1}]))),
        (npy(np.zeros(4)), npy(np.zeros(4))[:-3]),
        (npy(np.zeros(4)), npy(np.zeros(4))[:30]),
        (npy(np.zeros(4)), npy(np.zeros(4)).replace(b"}", b"(")),
    ],
    ids=["shape", "type", "integers", "booleans", "objects", "truncated", "no-header", "bad-header"],
)
def test_no_tolerance_covers_other_changes(agree, wrote, good, bad):
    assert not agree(wrote(good), wrote(bad), outputs=("out",), rtol=0.5)


def test_noise_in_an_array(calibrated, wrote):
    generator = np.random.default_rng(1)
    exact = generator.uniform(1, 2, 70_000)

    def runs(count, shift=0.0):
        return [wrote(npy(exact + shift + generator.normal(0, 1e-16, len(exact)))) for _ in range(count)]

    judge, a, b = calibrated(runs(7), runs(7, 1e-10), outputs=("out",))
    assert judge.unstable is None
    assert 0 < len(judge.noisy) <= 100
    assert all(judge.agree(a, run) for run in runs(5))
    assert not judge.agree(a, b)
    assert not calibrated(runs(7), runs(7), outputs=("out",))[0].unstable
    assert calibrated([wrote(npy(exact * (1 + n / 10))) for n in range(7)], a, outputs=("out",))[0].unstable
    assert not calibrated(runs(7), runs(7), outputs=("out",), rtol=1e-12)[0].unstable
    assert "NaN" in calibrated([a, wrote(npy(exact * np.nan))], a, outputs=("out",))[0].unstable


@given(st.lists(st.tuples(st.floats(-1e300, 1e300), st.sampled_from([0, 1e-15, 1e-4]), st.sampled_from([0, 1e-12]))))
def test_arrays_agree_under_the_suggested_flags(agree, calibrated, parse_flags, wrote, values):
    good, bad = np.array([x for x, _, _ in values]), np.array([x * (1 + r) + a for x, r, a in values])
    judge, a, b = calibrated(wrote(good.tobytes()), wrote(bad.tobytes()), outputs=("out:f64",))
    assert agree(a, b, outputs=("out:f64",), **parse_flags(judge.distance(a, b).suggestion or ""))
