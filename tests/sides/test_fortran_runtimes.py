import subprocess

import pytest

import ciel
from ciel.api import isolate_job
from ciel.program.request import make_job

PROGRAM = """
    use table
    print *, 'roots', (sqrt(real(i)), i = 1, n)
    print *, cmplx(1e-9, 1) / n, 1d0 / n, n, n > 1
    write (8, *) (1d0 / i, i = 1, n)
    print *, nearest(1.0 / n, SIDE)
    stop
    end
"""


@pytest.fixture
def folder(write):
    write("table.f90", "module table\n  integer :: n = 24\nend module\n")
    return write("main.F90", PROGRAM)


@pytest.mark.needs("gfortran", "flang-22")
def test_only_values_tell_two_compilers_apart(folder):
    result = ciel.compare("gfortran -DSIDE=1.0", "flang-22 -DSIDE=-1.0", folder=folder)
    assert [(item.where, item.line) for item in result.differences] == [("stdout", 3)]


@pytest.mark.needs("gfortran")
def test_a_report_builds_modules_first(folder):
    job = make_job(folder, {"good": "gfortran -DSIDE=1.0", "bad": "gfortran -DSIDE=1.0 -w"})
    side = isolate_job(job, reported_as="ciel").dossier.good
    assert subprocess.check_output(" && ".join(side.commands), shell=True, cwd=folder, text=True) == side.output


DATED = """
    character(10) :: date, time, zone
    integer :: values(8), n = 12
    call date_and_time(date, time, zone, values)
    print '(a, 1x, a, 1x, a)', trim(date), time, trim(zone)
    print *, values
    print *, 'on ', date, ' case', n
    print *, 'roots', (sqrt(real(i)), i = 1, n)
    print *, 'a sentence so long that it does not end before the eightieth column, nevertheless', 1d0 / 3
    print *, 1.0 / n
    end
"""
FROM_FLANG = """20250307 173120.795 +0100
 2025 3 7 60 17 31 20 795
 on 20250307   case 13
 roots 1. 1.4142135 1.7320508 2. 2.236068 2.4494898 2.6457512 2.828427 3.
 3.1622777 3.3166248 3.4641015
 a sentence so long that it does not end before the eightieth column, neverthel
 ess .3333333333333333
 8.3333336E-02
IEEE arithmetic exceptions signaled: INEXACT
"""


@pytest.mark.needs("gfortran")
def test_another_compilers_saved_output_differs_only_in_values(write):
    write("old.txt", FROM_FLANG.replace("3.3166248", "3.316625"))
    result = ciel.compare(None, "gfortran", folder=write("main.f90", DATED), expect="old.txt")
    marked = [[item.good[slice(*span)] for span in item.good_spans] for item in result.differences]
    assert marked == [["13"], ["3.316625"]]
