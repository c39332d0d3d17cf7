import subprocess
import sys

import pytest

import ciel
from varsity_gen import Options, generate

pytestmark = pytest.mark.needs("gfortran")
STEP = """
    module step
    contains
      real(8) function advance(x, v, dt)
        real(8), intent(in) :: x, v, dt
        include 'step.inc'
      end function
    end module
"""
MAIN = """
    program main
      use step
      use iso_c_binding
      interface
        real(c_double) function given(n) bind(c)
          import
          integer(c_int), value :: n
        end function
      end interface
      do i = 1, 9
        print *, advance(given(i), given(i + 1), given(i + 2))
      end do
    end program
"""


@pytest.fixture
def mixed(write, fma):
    write("step.f90", STEP)
    write("step.inc", "advance = x + v * dt\n")
    write("given.c", "double given(int n) { return (n % 2 ? 7.0 : -5.0) / (n + 2); }\n")
    return write("main.f90", MAIN)


def places(result):
    return [(item.file, item.line, item.expression) for item in result.culprits]


@pytest.mark.parametrize("compiler", ["gfortran", pytest.param("flang-22", marks=pytest.mark.needs("flang-22"))])
def test_named_sources_with_c_an_include_and_a_stale_module(mixed, write, compiler):
    write("step.mod", "left by another compiler")
    before = sorted(mixed.iterdir())
    result = ciel.isolate(f"{compiler} -O0", f"{compiler} -O2 -march=haswell", folder=mixed, explain=False)
    assert places(result) == [("step.inc", 1, "x + v * dt")]
    assert sorted(mixed.iterdir()) == before


def test_through_a_build_with_its_operands_and_a_patch(mixed):
    build = (
        "mkdir mods && gfortran -c -Jmods step.f90 && cc -c given.c && gfortran -Imods main.f90 step.o given.o -o app"
        " && rm -r mods"
    )
    result = ciel.isolate("gcc -O0", "gcc -O2 -mfma", build=build, run="./app", folder=mixed, patch=True)
    (culprit,) = result.culprits
    assert (culprit.file, culprit.cause) == ("step.inc", "contraction")
    assert [item.text for item in culprit.explanation.parting.operands] == ["x", "v", "dt"]
    assert (result.flags.avoid, result.flags.avoid_files) == (("-ffp-contract=off",), ("step.f90",))
    assert "+advance = x + (v * dt)" in result.patch.text


def test_an_uninitialised_variable_is_named(write):
    text = """
        subroutine add(v, r)
          real(8) :: v(3), r, total
          if (v(1) < 0) total = 0
          do i = 1, 3
            total = total + v(i)
          end do
          r = total
        end
        real(8) :: r
        call add([1d0, 2d0, 3d0], r)
        call add([1d0, 2d0, 3d0], r)
        print *, r
        end
    """
    result = ciel.isolate("gfortran -O0 -fno-automatic", "gfortran -O0 -finit-real=zero", folder=write("a.f90", text))
    assert [(item.kind, item.line, item.detail.split()[0]) for item in result.evidence] == [
        ("uninitialised", 5, "`total`")
    ]
    assert "add SAVE" in result.evidence[0].detail


def test_aliased_arguments_are_named(write):
    write("shift.f90", "subroutine shift(a, b)\nreal :: a(4), b(4)\ndo i = 2, 4\nb(i) = a(i - 1)\nend do\nend\n")
    folder = write("main.f90", "real :: x(4) = [1, 2, 3, 4]\ncall shift(x, x)\nprint *, x\nend\n")
    result = ciel.isolate("gfortran -O0", "gfortran -O2", folder=folder)
    assert [(item.kind, item.file, item.line) for item in result.evidence] == [("aliased-arguments", "main.f90", 2)]


def test_a_call_that_only_the_optimiser_leaves_out_is_a_bug(write):
    text = """
        module dice
          integer :: seed = 12345
        contains
          real function draw()
            seed = mod(seed * 1103 + 12347, 65536)
            draw = seed / 65536.0
          end function
        end module
        use dice
        n = 0
        do i = 1, 100
          x = draw()
          if (i > 0 .and. x > 0.5 .and. draw() > 0.5) n = n + i
        end do
        print *, n
        end
    """
    result = ciel.isolate("gfortran -O0", "gfortran -O1", folder=write("a.f90", text), explain=False)
    assert [(item.kind, item.line, item.detail.split()[0]) for item in result.evidence] == [
        ("evaluation-order", 13, "`draw()`")
    ]


def test_detect_names_where_a_nan_is_born(write):
    folder = write("a.f90", "real :: v(2) = [1, -1]\nv = v * 2\nv = sqrt(v)\nprint *, sum(v)\nend\n")
    said = subprocess.run(
        [sys.executable, "-m", "ciel", "detect", "--config", "gfortran -O2"], cwd=folder, capture_output=True, text=True
    ).stderr
    assert "a.f90:3" in said and "sqrt(v)" in said and "a.f90:2" not in said


@pytest.mark.parametrize("precision", ["float", "double"])
def test_a_generated_program_computes_what_its_twin_in_c_does(precision, tmp_path):
    def results(language, compiler):
        files = generate(3, 1, Options(language=language, precision=precision, profile="ordinary")).files
        name = next(iter(files))
        (tmp_path / name).write_text(files[name])
        subprocess.run([compiler, name, "-lm", "-o", "app"], cwd=tmp_path, check=True)
        return [
            float(word) for word in subprocess.check_output([tmp_path / "app", *files["input.txt"].split()]).split()
        ]

    assert results("fortran", "gfortran") == pytest.approx(results("c", "gcc"), rel=1e-4)


def test_a_narrow_literal_in_a_constant_that_another_file_uses(write):
    write(
        "k.f90", "module k\ninteger, parameter :: dp = 8\nreal(dp), parameter :: g = 9.81, twice = 2 * g\nend module\n"
    )
    folder = write("a.f90", "use k\nprint '(f20.15)', twice * (command_argument_count() + 3)\nend\n")
    result = ciel.isolate("gfortran -fdefault-real-8", "gfortran", folder=folder, patch=True)
    assert [(item.file, item.expression, item.cause) for item in result.culprits] == [("k.f90", "9.81", "type-width")]
    assert "g = 9.81_dp, twice" in result.patch.text


def test_a_culprit_counts_though_its_good_value_is_lost_beside_an_infinity(write, fma):
    for name, text in generate(5, 19, Options(language="fortran")).files.items():
        folder = write(name, text)
    result = ciel.isolate("gfortran -O0", "gfortran -O3 -ffast-math -mfma", folder=folder, explain=False)
    assert any("helper_2 = p_2 * (p_1 - tmp_7)" in item.source[0] for item in result.culprits)


def test_a_culprit_counts_though_the_bad_side_stops_before_it_prints_its_value(write, fma):
    text = """
        real(8) :: x, y
        x = 0.1d0 * (1 + command_argument_count())
        y = x * x - 0.01d0
        if (abs(y - 9.02d-19) < 1d-21) stop 3
        print *, y
        end
    """
    result = ciel.isolate("gfortran -O0", "gfortran -O2 -mfma", folder=write("a.f90", text), explain=False)
    assert (result.verdict, [item.line for item in result.culprits]) == ("isolated", [3])


def test_a_patch_continues_a_card_that_grows_past_column_72(write, fma):
    cards = ["REAL*8 X", "X = 0.1D0 * (IARGC() + 1)", "X = X * X - 0.01D0".rjust(66), "PRINT *, X", "END"]
    folder = write("a.f", "".join(f"      {card:<66}CARD{n:04}\r\n" for n, card in enumerate(cards)).encode())
    result = ciel.isolate("gfortran -O0", "gfortran -O2 -mfma", folder=folder, patch=True, explain=False)
    assert result.patch.confirmed
    added = [line[1:] for line in result.patch.text.splitlines() if line.startswith("+ ")]
    assert [(line[:72].replace(" ", ""), line[72:]) for line in added] == [("X=(X*X)-", ""), ("&0.01D0", "CARD0002")]
