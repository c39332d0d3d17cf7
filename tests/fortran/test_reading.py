"""What is a site, and that rewriting every one of them keeps a program's answer."""

import subprocess
from pathlib import Path

import pytest

from ciel.instrument.fortran import copy_statements
from ciel.instrument.promotion import fortran_runtime, promotion_runtime
from ciel.instrument.reading import Catalogue
from ciel.program.fortran import flatten
from ciel.promote.fortran import MODULE, promote_fortran, promotion_text
from ciel.source.fortran.outline import Outline
from ciel.source.fortran.sites import Widths
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit

PROGRAMS = Path(__file__).with_name("programs")
pytestmark = pytest.mark.needs("gfortran")


def read(folder, name, configuration="gfortran"):
    with Runner(1) as runner:
        flat = flatten(Unit(name, name, folder, Language.FORTRAN), Configuration.parse(configuration), folder, runner)
    return Outline(flat.statements, flat.form, lambda name: None).unit(flat.main, flat.files, Widths())


def expressions(unit):
    return [unit.files[site.file].place(site.span, site.operator[0]).expression for site in unit.sites]


def sites_in(write, body, declarations="real :: a, b, c, v(9)"):
    return expressions(read(write("a.f90", f"program p\n{declarations}\n{body}\nend\n"), "a.f90"))


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("a = a**b**c", ["a**b**c", "b**c"]),
        ("a = a / -b * c", ["a / -b * c", "a / -b", "-b"]),
        ("v(i + 1) = v(2 * i) + 1.0 / 3.0", ["v(2 * i) + 1.0 / 3.0"]),
        ("if (i > j) i = i * j + mod(i, 2)", []),
        ("print *, 'a * b ! c', a + b; b = sum(v)", ["a + b", "sum(v)"]),
    ],
)
def test_operators_group_as_in_the_compiler_and_integers_are_no_sites(write, statement, expected):
    assert sites_in(write, statement) == expected


def test_a_name_of_the_program_is_not_taken_for_an_intrinsic(write):
    body = "sqrt(t) = t\na = sin(1)\na = exp(b)\na = log(b)\na = sqrt(b)\na = cos(b)\n"
    body += "contains\nfunction exp(x)\nend function"
    assert sites_in(write, body, "real :: sin(3), cos\nexternal log") == ["cos(b)"]


def test_a_continued_expression_is_named_without_what_lies_between_its_lines(write):
    text = f"{'      X = X + A *':<72}ORB00210\nC     THE STEP\n{'     1   DT':<72}ORB00220\n      END\n"
    catalogue = Catalogue()
    sites = catalogue.add([read(write("a.f", text.encode()), "a.f")])
    assert {catalogue.place(number).expression for number in sites} == {"X + A * DT", "A * DT"}


def test_what_is_not_understood_is_listed(write):
    unit = read(write("a.f90", "program p\nerror = a * * b\na = modulo(a, b) + c\nend\n"), "a.f90")
    assert expressions(unit) == ["modulo(a, b) + c"]
    assert sorted((unit.files["a.f90"].line(item.span[0]), item.reason) for item in unit.left_out) == [
        (2, "Ciel does not understand this statement"),
        (3, "Ciel cannot promote this call of modulo"),
    ]


def test_a_site_in_a_macro_is_placed_at_its_use(write):
    text = "#define HALF(x) (0.5 * (x))\nprogram p\n#ifdef NEVER\na = a - b\n#endif\na = b + HALF(c)\nend\n"
    assert expressions(read(write("a.F90", text.replace("\n", "\r\n")), "a.F90")) == ["b + HALF(c)", "HALF(c)"]


@pytest.mark.parametrize("compiler", ["gfortran", pytest.param("flang-22", marks=pytest.mark.needs("flang-22"))])
@pytest.mark.parametrize(("name", "least"), [("modern.F90", 60), ("old.f", 14)])
def test_with_every_site_rewritten_a_program_prints_the_same(compiler, name, least, tmp_path):
    def output(source, *more):
        command = [compiler, f"-I{PROGRAMS}", source, *more, "-o", "app"]
        built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr
        return subprocess.run([tmp_path / "app"], capture_output=True, check=True, text=True).stdout

    unit = read(PROGRAMS, name, compiler)
    assert len(unit.sites) >= least and not unit.left_out
    edits = [(site.file, edit) for n, site in enumerate(unit.sites, 1) for edit in promote_fortran(site, n)]
    copy = copy_statements(unit, edits, {}, [MODULE]).write(tmp_path)
    with Runner(1) as runner:
        side = Compiler(Configuration.parse(compiler), {Language.FORTRAN}, runner, Cache())
        module = side.fortran_module(MODULE, promotion_text)
        rewritten = output(copy, f"-I{module.interface.parent}", *fortran_runtime(side), promotion_runtime(side))
    assert rewritten == output(PROGRAMS / name)
