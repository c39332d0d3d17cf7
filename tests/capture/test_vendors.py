"""Projects written for the compilers of supercomputers, and flags that only some files get."""

import json
import shutil
from pathlib import Path

import pytest

from ciel.capture.command import Dialect, parse
from ciel.capture.options import Kind
from ciel.capture.per_file import own_flags, tuning, usual_flags
from ciel.errors import CielError
from ciel.toolchain.configuration import Configuration

FAST = "int value(void) {\n#ifdef __FAST_MATH__\nreturn 2;\n#endif\nreturn 1; }"
KINDS = "real :: x\ndouble precision :: y\ninteger :: n\nprint *, kind(x), kind(y), kind(n)\nend\n"
BYTES = """
    open(1, status='scratch', access='stream')
    write(1) 1
    rewind(1)
    print *, first()
    contains
    integer function first()
    character :: c
    read(1) c
    first = ichar(c)
    end function
    end
"""


def options(text):
    return parse(Dialect.C, text.split(), Path("/absent"))


@pytest.mark.parametrize(
    "flags",
    [
        "-fp-model precise",
        "-fp-model=fast=2",
        "-no-ftz -fimf-precision=high -xCORE-AVX2 -arch CORE-AVX2",
        "-Kieee -Mnofma -tp zen3 -gpu=cc80,fastmath",
        "-hfp0 -h vector0,flex_mp=strict",
        "-Xarch_device -ffast-math -Xclang -ffast-math -fno-hip-fp32-correctly-rounded-divide-sqrt",
        "-Xclang -menable-no-nans -Xclang -target-feature -Xclang +fma",
        "-diag-disable 10441 -check bounds -warn all -Minfo=all -r am -K trap=fp",
    ],
)
def test_a_vendors_tuning_and_reports_do_not_reach_the_side(flags):
    command = options(f"-c {flags} a.c")
    assert [option.words[0] for option in command.options if option.kind not in (Kind.REPLACED, Kind.MACHINE)] == [
        "a.c"
    ]


def test_a_wrapped_flag_that_is_kept_keeps_its_wrapper():
    kept = options("-Xarch_device -DA -Xclang -load -Xclang p.so -fpermissive").of(Kind.HOST)
    assert [option.text for option in kept] == ["-Xarch_device -DA", "-Xclang -load", "-Xclang p.so", "-fpermissive"]


def test_an_unknown_flag_takes_a_word_that_is_no_file(project):
    project.check(project.capture("icx -O2 -diag-disable 10441 -no-such-flag 7 main.c value.c -o app"))


@pytest.mark.needs("gfortran")
@pytest.mark.parametrize(
    ("compiler", "kinds"),
    [
        ("nvfortran -O2 -Mr8", "8 8 4"),
        ("nvfortran -r8 -i8 -Minfo=all", "8 8 8"),
        ("ifx -real-size 64 -assume byterecl,protect_parens -module .", "8 8 4"),
        ("ftn -s real64 -hfp0 -emf", "8 8 4"),
        ("flang-new -O2", "4 8 4"),
    ],
)
def test_the_size_of_fortrans_types_is_translated(project, compiler, kinds):
    project.write({"p.f90": KINDS})
    assert project.output(project.capture(f"{compiler} p.f90 -o app")) == kinds.split()


@pytest.mark.needs("gfortran")
@pytest.mark.parametrize(
    "compiler", ["nvfortran -Mbyteswapio -Mpreprocess -mp", "ifx -convert big_endian -fpp -qopenmp"]
)
def test_byte_order_preprocessing_and_openmp_are_translated(project, compiler):
    project.write({"p.f90": "#ifdef _OPENMP\nprint *, 'threads'\n#endif" + BYTES})
    assert project.output(project.capture(f"{compiler} p.f90 -o app")) == ["threads", "0"]


@pytest.mark.needs("gfortran")
@pytest.mark.parametrize("compiler", ["nvfortran -Mupcase", "ifx -convert vaxd", "ftn -s word_pointer"])
def test_a_flag_with_a_meaning_and_no_translation_is_refused(project, compiler):
    project.write({"p.f90": KINDS})
    with pytest.raises(CielError, match=f"{compiler.split()[1]}.* may change what the program means"):
        project.capture(f"{compiler} p.f90 -o app")


@pytest.mark.needs("gfortran", "ifx")
def test_gfortrans_flags_reach_ifx(project):
    project.write({"p.f90": KINDS})
    build = project.capture("gfortran -fdefault-real-8 -fdefault-double-8 -std=f2008 -J. p.f90 -o app", side="ifx")
    assert project.output(build) == ["8", "8", "4"]


def test_the_cuda_flag_of_nvhpc_is_no_request_for_device_code(project):
    kernel = '__global__ void k(int *n) { *n = 5; }\nextern "C" int value() { int n; k<<<1, 1>>>(&n); return 1; }'
    project.write({"k.cu": kernel})
    assert project.output(project.capture("cc -c main.c && nvc++ -cuda -gpu=cc80 k.cu main.o -o app")) == ["1"]


@pytest.mark.needs("hipcc")
def test_device_calls_across_files_link_under_hipcc(project):
    header = "#include <hip/hip_runtime.h>\n__device__ int twice(int);\n"
    project.write(
        {
            "a.hip": header + "__global__ void k(int *n) { *n = twice(2); }\nint main() {}",
            "b.hip": header + "__device__ int twice(int n) { return 2 * n; }",
        }
    )
    command = "hipcc -fgpu-rdc -c a.hip b.hip && hipcc -fgpu-rdc a.o b.o -o app"
    build = project.capture(command, side="hipcc --offload-arch=gfx90a")
    assert [unit.flags for unit in build.units] == [("-fgpu-rdc",)] * 2


@pytest.mark.parametrize(
    "steps",
    [
        "./odd -c value.c && cc main.c value.o -o app",
        "./odd -c value.c -o v.o && ar q libv.a v.o && rm v.o && cc main.c -L. -lv -o app",
        "./odd -shared -fPIC value.c -o libv.so && cc main.c ./libv.so -o app",
    ],
)
def test_code_from_a_compiler_that_was_not_taken_over_is_refused(project, steps):
    project.write({"odd": f'#!/bin/sh\nexec env -i PATH="$PATH" {shutil.which("gcc")} "$@"\n'})
    with pytest.raises(CielError, match=r"compiled value\.c into .* did not take over"):
        project.capture(steps)


def test_an_object_that_a_tool_changed_is_still_linked(project):
    build = project.capture("cc -c value.c && objcopy -R .comment value.o v.o && cc main.c v.o -o app")
    assert project.output(build) == ["1"]


@pytest.mark.parametrize(
    ("files", "own"),
    [
        (["-O2", "-O2 -fno-fast-math"], ["", "-fno-fast-math"]),
        (["-O2", "-O2 -ffast-math"], ["", "-ffast-math"]),
        (["-O2", "-O2 -O0", "-O2 -O0"], ["", "-O0", "-O0"]),
        (["-O2", "-O0 -O2"], ["", ""]),
        (["-O3 -mfma", "-O0"], ["", "-O0"]),
        (["-O3", ""], ["", ""]),
        (["-O2 -flto", "-O2 -fsanitize=address"], ["", ""]),
        ([*["-O2 -ffast-math"] * 4, "-O2"], [*[""] * 4, "-fno-fast-math"]),
        ([*["-O2 -ffast-math"] * 2, "-O2 -ffast-math -fno-fast-math"], ["", "", "-fno-fast-math"]),
    ],
)
def test_which_flags_are_a_files_own(files, own):
    assert kept_flags(files, "gcc -O3") == own


@pytest.mark.parametrize(
    ("flags", "side", "own"),
    [
        ("-O3", "gcc -O0", ""),
        ("-O3", "gcc -Ofast", ""),
        ("-O3 -funroll-loops", "gcc -O2", "-funroll-loops"),
        ("-Ofast", "gcc -O0", "-ffast-math"),
        ("-O1", "gcc -O3", "-O1"),
        ("-O1", "gcc -O3 -O0", ""),
        ("-O1", "gcc", ""),
    ],
)
def test_a_files_own_level_only_holds_it_back(flags, side, own):
    assert kept_flags([*["-O2"] * 4, flags], side)[-1] == own


def kept_flags(files, side):
    tunings, configuration = [tuning(options(text)) for text in files], Configuration.parse(side)
    usual = usual_flags([option.text for option in each] for each in tunings)
    return [" ".join(option.text for option in own_flags(each, usual, configuration)) for each in tunings]


@pytest.mark.parametrize("guard", ["-fno-fast-math", "-fp-model precise", "-Kieee"])
def test_a_files_own_flag_follows_the_configuration(project, guard):
    project.write({"value.c": FAST})
    command = f"cc -O1 -c main.c && cc -O1 {guard} -c value.c && cc main.o value.o -o app"
    build = project.capture(command, side="gcc -O2 -ffast-math")
    assert [unit.flags for unit in build.units] == [(), ("-fno-fast-math",)]
    assert project.output(build) == ["1"]
    assert "for value.c alone" in build.notes[-1]


def test_the_flags_of_other_programs_make_none_a_files_own(project):
    project.write({"value.c": FAST, "t.c": "int main() {}"})
    tools = " && ".join(f"cc -O1 t.c -o t{n}" for n in range(3))
    assert project.output(project.capture(f"{tools} && cc -O1 -ffast-math main.c value.c -o app")) == ["1"]


def test_a_files_own_flag_in_compile_commands(project):
    commands = {"main.c": "cc -O2 -c main.c", "value.c": "cc -O2 -fno-fast-math -c value.c"}
    entries = [{"directory": ".", "file": name, "command": command} for name, command in commands.items()]
    project.write({"value.c": FAST, "c.json": json.dumps(entries)})
    build = project.capture(None, side="gcc -ffast-math", compile_commands=project.folder / "c.json")
    assert project.output(build) == ["1"]
