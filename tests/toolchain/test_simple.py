import os

import pytest

from ciel.errors import BuildError
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import GCC
from ciel.toolchain.process import Runner
from ciel.toolchain.simple import is_simple
from ciel.toolchain.unit import Language, Unit


def test_flags_that_only_compile_allow_another_linker():
    assert is_simple(GCC, [Language.CXX], ["-O3", "-ffast-math", "-march=native", "-std=c++17", "-Wall"])


@pytest.mark.parametrize("flag", ["-lblas", "-Wl,--wrap=sin", "-flto", "-fuse-ld=lld", "-static", "-m32", "lib.a"])
def test_a_flag_for_the_link_keeps_the_usual_linker(flag):
    assert not is_simple(GCC, [Language.C], ["-O2", flag])


def test_a_quick_linker_that_fails_is_tried_no_more(write, tmp_path, monkeypatch):
    folder, linker = write("a.c", "int main(void) { return 3; }\n"), tmp_path / "ld.gold"
    linker.write_text("#!/bin/sh\nexit 1\n")
    linker.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with Runner(1) as runner:
        runner.links_quickly = True
        compiler = Compiler(Configuration.parse("gcc -O1"), [Language.C], runner, Cache())
        made, program = compiler.compile(Unit("a.c", "a.c", folder, Language.C)), runner.scratch / "program"
        with pytest.raises(BuildError) as failure:
            compiler.link([made, made], program, folder)
        assert "multiple definition" in failure.value.errors
        compiler.link([made], program, folder)
        assert runner.run([program]).status == 3
        linker.write_text("#!/bin/sh\nexit 0\n")  # it would leave no program
        program.unlink()
        compiler.link([made], program, folder)
        assert runner.run([program]).status == 3


def test_an_object_made_by_way_of_its_assembly_holds_the_same_code_and_no_more(write):
    folder = write("a.cpp", "double f(double *x) { return x[0] / x[1] + 0.1; }\n")
    unit = Unit("a.cpp", "a.cpp", folder, Language.CXX)
    with Runner(1) as runner:
        compiler = Compiler(Configuration.parse("g++ -O2"), [Language.CXX], runner, Cache())
        made = compiler.compile(unit), compiler.compile_by_assembly(unit)
        plain, assembled = (runner.run(["objdump", "-srt", path.name], cwd=path.parent).stdout for path in made)
        assert plain.partition(b"\n\n")[2] == assembled.partition(b"\n\n")[2]
        assert ".loc" in compiler.assembly[unit].read_text()
