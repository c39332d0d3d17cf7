import struct

import pytest


@pytest.fixture(scope="session")
def wrote(observe):
    def wrote(*records, order="<"):
        """A record is a `struct` format and its values."""
        bodies = (struct.pack(order + layout, *values) for layout, *values in records)
        marked = (struct.pack(f"{order}I{len(body)}sI", len(body), body, len(body)) for body in bodies)
        return observe(files={"out": b"".join(marked)})

    return wrote


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("spec", "letter"), [("out:f64", "d"), ("out:f32", "f")])
def test_the_reals_of_records_are_compared(agree, calibrated, wrote, order, spec, letter):
    good, near, far = (wrote((letter, 1.0), (f"2{letter}", x, 0.5), order=order) for x in (0.1, 0.1000001, -0.1))
    assert agree(good, near, outputs=(spec,), rtol=1e-5)
    judge, a, b = calibrated(good, far, outputs=(spec,), rtol=1e-5)
    assert [(item.good, item.bad) for item in judge.differences(a, b)] == [("reals[1] = 0.1", "reals[1] = -0.1")]


@pytest.mark.parametrize("record", [lambda n, x: ("i2d", n, x, 2.5), lambda n, x: ("2di", x, 2.5, n)])
def test_an_integer_beside_doubles_is_exact(agree, wrote, record):
    rules = {"outputs": ("out:f64",), "rtol": 1e-3, "atol": 1e-3}
    assert agree(wrote(record(7000, 0.1)), wrote(record(7000, 0.1000001)), **rules)
    assert not agree(wrote(record(7000, 0.1)), wrote(record(7001, 0.1)), **rules)


def test_records_must_be_as_long(agree, wrote):
    assert not agree(wrote(("d", 1), ("2d", 2, 3)), wrote(("2d", 1, 2), ("d", 3)), outputs=("out:f64",))


def test_raw_zeros_are_no_empty_records(calibrated, observe):
    good, bad = (observe(files={"out": struct.pack("2d", 0, x)}) for x in (0, 1))
    judge, a, b = calibrated(good, bad, outputs=("out:f64",))
    assert [(item.line, item.good, item.bad) for item in judge.differences(a, b)] == [(2, "0.0", "1.0")]
