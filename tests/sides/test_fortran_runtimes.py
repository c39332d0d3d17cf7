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
