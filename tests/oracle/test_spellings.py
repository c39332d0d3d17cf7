import pytest

from ciel.oracle.spellings import plain_stops


@pytest.mark.parametrize(
    ("gfortran", "flang"),
    [
        (" t   0.00000000       8.26446265E-02   100.000000    ", " t 0. 8.264463E-02 100."),
        (" n          12 T", " n 12 T"),
        ("  (6.370000214E-33,0.148760334)", " (6.37E-33,.14876033)"),
        ("(-8.87659671040494971E-007,1.0000000000000000)", "(-8.87659671040495E-07,1.)"),
        ("  -1.1754254546530927E-008", " -1.1754254546530926E-08"),
        ("  -1027946.94", " -1.02794693E+06"),
        ("  0.333333333333333333342", " .33333333333333333334"),
        ("   1.40129846E-45", " 1.E-45"),
        ("  Infinity  -Infinity  -0.00000000", " Inf -Inf -0."),
    ],
)
def test_one_value_in_two_spellings(agree, gfortran, flang):
    assert agree(gfortran, flang, two_runtimes=True)
    assert agree(flang, gfortran, two_runtimes=True)
    assert not agree(gfortran, flang)


@pytest.mark.parametrize(
    ("gfortran", "flang"),
    [
        ("0.247933865", ".24793388"),
        ("0.10000000149011612", ".1"),
        ("0.30000000000000004", ".3"),
        ("0.00000000", "-0."),
        ("Infinity", "-Inf"),
        ("12", "12."),
        ("1.00000000E+00", "1.00000001E+00"),
        ("1.00000000E+00", "9.99999999E-01"),
        ("1.000000000", "0.999999999"),
        ("0.1234", "0.123"),
        ("1 2", "12"),
    ],
)
def test_two_values_still_differ(agree, gfortran, flang):
    assert not agree(gfortran, flang, two_runtimes=True)


@pytest.mark.parametrize(
    ("flang", "gfortran"),
    [
        (b"Fortran STOP\nIEEE arithmetic exceptions signaled: INEXACT\n", b""),
        (b"own\nFortran STOP: no root\n", b"own\nSTOP no root\n"),
        (b"Fortran STOP: code 3\n\n", b"STOP 3\n"),
        (b"Fortran ERROR STOP: x\n", b"ERROR STOP x\n"),
    ],
)
def test_a_stop_keeps_its_message(flang, gfortran):
    assert plain_stops(flang) == plain_stops(gfortran) == gfortran
