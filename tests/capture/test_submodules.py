import pytest

pytestmark = pytest.mark.needs("gfortran", "flang-22")
PARENT = "module m\ninterface\nmodule integer function f()\nend function\nend interface\nend module\n"
CHILD = "submodule (m) s\ncontains\nmodule procedure f\nf = 7\nend procedure\nend submodule\n"


@pytest.mark.parametrize(
    ("own", "file", "side"), [("gfortran", "m@s.smod", "flang-22"), ("flang-22", "m-s.mod", "gfortran")]
)
def test_a_build_finds_a_submodule_by_its_own_compilers_name(project, own, file, side):
    project.write({"m.f90": PARENT, "s.f90": CHILD, "p.f90": "use m\nprint *, f()\nend\n"})
    build = f"{own} -c m.f90 && {own} -c s.f90 && cp {file} stamp && {own} p.f90 m.o s.o -o app"
    assert project.output(project.capture(build, side=side)) == ["7"]
