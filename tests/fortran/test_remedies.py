"""Patches that need more than parentheses, digits, and the run in higher precision."""

import subprocess

import pytest

import ciel
from ciel.program.request import make_job
from ciel.sides.built import build_side
from ciel.sides.context import Context

pytestmark = pytest.mark.needs("gfortran")
KAHAN = """
    module sums
    contains
      PREFIX real(8) function total(v)
        real(8), intent(in) :: v(:)
        real(8) :: c, y, t
        total = 0; c = 0
        do i = 1, size(v)
          y = v(i) - c
          t = total + y
          c = (t - total) - y
          total = t
        end do
      end function
    end module
    use sums
    real(8) :: v(1000)
    v = 1d-17 * (1 + command_argument_count())
    v(1) = 1
    print '(f20.17)', total(v)
    end
"""
FLUSHED = """
    real(8) :: x
    x = 1d-300 * (1 + command_argument_count())
    if (x > 1) then
      print *, "large"
    else
      print *, x * 1d-10
    end if
    end
"""
VECTOR_MATH = """
    program waves
      real :: x(64), y(64)
      x = [(i + command_argument_count(), i = 1, 64)]
      y = exp(x)
      print *, y
    end program
"""
COMPLEX = """
    complex(8) :: a, b
    a = (1d200, 1d200) * (1 + command_argument_count())
    b = (2d200, 3d200) * (1 + command_argument_count())
    print '(2f9.5)', a / b
    end
"""
PRODUCT = """
    real :: a(6, 6), b(6, 6)
    a = reshape([(1.0 / (i + command_argument_count()), i = 1, 36)], [6, 6])
    b = matmul(a, a)
    print *, b
    end
"""


@pytest.mark.parametrize(
    ("text", "bad", "added"),
    [
        (KAHAN.replace("PREFIX", ""), "-O2 -ffast-math", "t = (total + y)"),
        (KAHAN.replace("PREFIX", ""), "-Ofast", "fp_barrier("),
        (KAHAN.replace("PREFIX", "pure"), "-Ofast", "fp_pure_barrier("),
        (FLUSHED, "-O1 -ffast-math", "call fp_keep_subnormals()\n if (x > 1) then"),
        (VECTOR_MATH, "-O3", "y = fp_barrier(exp(fp_barrier(x)))"),
        (PRODUCT, "-O2", "b = fp_matmul(a, a)"),
        (COMPLEX, "-fcx-limited-range", "cmplx(cmplx(a, kind="),
    ],
    ids=["parentheses", "barrier", "pure", "flushed", "vector-math", "matmul", "complex"],
)
def test_a_patch_makes_the_sides_agree(write, fma, text, bad, added):
    folder = write("a.f90", text)
    patch = ciel.isolate("gfortran -O0", f"gfortran {bad}", folder=folder, patch=True, explain=False).patch
    assert patch.confirmed and added in patch.text
    subprocess.run(["patch", "-p1"], input=patch.text, text=True, cwd=folder, check=True)
    assert ciel.compare("gfortran -O0", f"gfortran {bad}", folder=folder).verdict == "consistent"


def test_vector_math_and_fusing_together_get_both_flags(write, fma):
    folder = write("a.f90", VECTOR_MATH.replace("print *, y", "print *, y, (x / 3) * (x / 7) - 1.1"))
    result = ciel.isolate("gfortran -O0", "gfortran -O3 -mfma", folder=folder, precise=False)
    assert set(result.flags.avoid) == {"-fno-tree-vectorize", "-ffp-contract=off"}


def test_digits_has_the_result_in_higher_precision(write):
    write("k.f90", "module k\nuse iso_fortran_env\ninteger, parameter :: wp = real64\nreal(wp) :: c = 1\nend module\n")
    text = """
        use k
        real(wp) :: b(1), d
        character(9) :: given = "123456.7"
        read (given, *) b
        d = sqrt(b(1)**2 - 4.0_wp * c)
        print '(a, es20.10)', "small", (d - b(1)) / 2
        print '(a, es20.10)', "step", sqrt(epsilon(d))
        end
    """
    small, step = ciel.digits("gfortran -O1", folder=write("a.f90", text)).numbers
    assert (small.precise, small.digits) == ("-8.1000059135E-06", 6)
    assert step.precise == step.value


def test_a_program_that_reads_the_bits_of_a_real_is_not_widened(write):
    folder = write("a.f90", "x = 0.1 * (command_argument_count() + 3)\nprint *, x, transfer(x, 1)\nend\n")
    assert "a.f90:2 may depend on the size or the bits" in ciel.digits("gfortran", folder=folder).precise_note


@pytest.mark.parametrize("compiler", ["gfortran", pytest.param("flang-22", marks=pytest.mark.needs("flang-22"))])
def test_digits_notices_an_uninitialised_variable(write, compiler):
    text = """
        subroutine add(n)
          real(8) :: total
          do i = 1, n
            total = total + 0.1d0 * i
          end do
          print *, total
        end
        call add(command_argument_count() + 3)
        end
    """
    result = ciel.digits(f"{compiler} -O0", folder=write("a.f90", text), precise=False)
    assert "uninitialised" in " ".join(result.warnings)
    assert result.numbers[0].beyond


def test_a_narrow_constant_is_found_where_the_build_keeps_modules_beside_the_sources(write):
    write("k.f90", "module k\nreal(8), parameter :: g = 9.81\nend module\n")
    folder = write("a.f90", "use k\nprint '(f20.15)', g * (command_argument_count() + 3)\nend\n")
    build = "gfortran -c k.f90 && gfortran -c a.f90 && gfortran k.o a.o -o app"
    result = ciel.isolate(
        "gfortran -fdefault-real-8", "gfortran", build=build, run="./app", folder=folder, explain=False
    )
    assert [(item.file, item.expression) for item in result.culprits] == [("k.f90", "9.81")]


@pytest.mark.parametrize("flags", ["", "-Jmodules"])
def test_an_altered_module_reaches_its_own_rebuild_and_no_other(write, flags):
    write("k.f90", "module k\nreal(8), parameter :: g = 9.81\nend module\n")
    folder = write("a.f90", "use k\nprint '(f9.7)', g\nend\n")
    build = f"mkdir modules && gfortran {flags} -c k.f90 && gfortran {flags} -c a.f90 && gfortran k.o a.o -o app"
    job = make_job(folder, {"good": "gfortran", "bad": "gfortran", "build": build, "run": "./app"})
    with job.runner() as runner:
        side = build_side(Context(job, runner), job.bad)
        units, altered = {unit.key: unit for unit in side.build.units}, runner.folder("modules")
        side.build.compile(units["k.f90"], None, ["-fdefault-real-8"], altered)
        objects = [side.build.compile(units["a.f90"], None, (), modules) for modules in (altered, None)]
        outputs = [side.run(side.build.link({"a.f90": path}), 60).run.stdout for path in objects]
    assert outputs == [b"9.8100000\n", b"9.8100004\n"]


def test_a_subnormal_that_only_the_library_misprints_is_laid_to_its_statement(write):
    text = """
        real(8) :: v(2) = [1d0, 1d-310]
        print *, v(1) * 3
        if (v(1) > 0) write (*, '(a, 2es12.3e3)') "v", (v(i), i = 1, 2)
        end
    """
    result = ciel.isolate("gfortran", "gfortran -ffast-math", folder=write("a.f90", text), precise=False)
    assert [(item.line, item.cause) for item in result.culprits] == [(3, "flush-to-zero")]
