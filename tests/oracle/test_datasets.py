import io
import sys

import numpy as np
import pytest

from ciel.errors import CielError
from ciel.rounding.numbers import compared_numbers, tolerance

h5py, netcdf = pytest.importorskip("h5py"), pytest.importorskip("netCDF4")
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]


@pytest.fixture
def wrote(observe, tmp_path):
    def wrote(form, error=0.0, history="made 2031-05-21 07:16:04", units="days since 2000-01-01", name="heat"):
        with netcdf.Dataset(tmp_path / "out.nc", "w", format=form) as file:
            file.history = history
            file.createDimension("time", None)
            file.createDimension("x", 3)
            heat = file.createVariable(name, "f8", ("time", "x"))
            heat.units = units
            heat[:] = [[1, 2, 3], [4, np.nan, 6 + error]]
            file.createVariable("cells", "i4", ("x",))[:] = [1, 2, 3]
        return observe(files={"out.nc": (tmp_path / "out.nc").read_bytes()})

    return wrote


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("outputs", [(), ("out.nc",), ("out.nc:f64",)])
def test_netcdf_is_compared_by_variable_and_index(agree, calibrated, wrote, form, outputs):
    good, bad = wrote(form), wrote(form, 1e-9, "made 2031-05-22 10:00:00")
    judge, _, _ = calibrated(good, bad, outputs=outputs)
    (difference,) = judge.differences(good, bad)
    assert (difference.where, difference.good, difference.bad) == (
        "out.nc",
        "heat[1, 2] = 6.0",
        "heat[1, 2] = 6.000000001",
    )
    assert agree(good, bad, outputs=outputs, rtol=1e-6)
    (number,) = judge.spread(good, [bad]).worst(1)
    assert (number.where, number.label, number.others) == ("out.nc", "heat[1, 2]", ("6.000000001",))


def test_a_variable_can_lie_beyond_its_spread(calibrated, wrote):
    good, rounded, near, far = (wrote(FORMATS[0], error) for error in (0, 1e-12, 2e-12, 1e-6))
    judge, _, _ = calibrated(good, far)
    spread = judge.spread(good, [rounded])
    for bad, beyond in ((near, False), (far, True)):
        first, *_ = compared_numbers(spread, judge.allowing(spread, 4), good, bad)
        assert (first.label, first.beyond, first.array_digits) == ("heat[1, 2]", beyond, 13)
    assert tolerance(spread) == "--rtol 1e-12"


@pytest.mark.parametrize("form", FORMATS[::3])
@pytest.mark.parametrize("change", [{"units": "days since 2000-01-02"}, {"name": "cold"}, {"history": "failed"}])
def test_no_tolerance_covers_names_and_texts(agree, wrote, form, change):
    assert not agree(wrote(form), wrote(form, **change), rtol=0.5)


def test_hdf5_with_groups_records_and_links(agree, calibrated, observe):
    def wrote(mass, scale=2.0):
        stream = io.BytesIO()
        with h5py.File(stream, "w") as file:
            records = np.array([(1, 0.5), (2, mass)], [("id", "i4"), ("mass", ">f4")])
            file.create_dataset("step/atoms", data=records, compression="gzip", track_times=True)
            file["step"].attrs["scale"] = scale
            file["step/loop"], file["elsewhere"] = file["step"], h5py.ExternalLink("absent.h5", "/x")
            file["names"] = ["a", "b"]
        return observe(files={"out.h5": stream.getvalue()})

    judge, a, b = calibrated(wrote(1.5), wrote(1.75, 2.5))
    assert [found.bad for found in judge.differences(a, b)] == ["step:scale = 2.5", "step/atoms.mass[1] = 1.75"]
    assert agree(a, b, rtol=0.3)


@pytest.mark.parametrize("form", FORMATS[::3])
@pytest.mark.parametrize("kept", [10, 60, -9])
def test_a_damaged_file_differs(agree, observe, wrote, form, kept):
    good = wrote(form)
    assert not agree(good, observe(files={"out.nc": good.files["out.nc"][:kept]}), rtol=1e-3)


def test_without_the_extra(agree, monkeypatch, wrote):
    good, bad = wrote(FORMATS[0]), wrote(FORMATS[0], 1e-9)
    monkeypatch.setitem(sys.modules, "netCDF4", None)
    assert agree(good, good)
    with pytest.raises(CielError, match=r"ciel-fp\[netcdf\]"):
        agree(good, bad)
    assert not agree(good, bad, outputs=("out.nc:bytes",))
