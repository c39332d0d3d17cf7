"""The tokeniser and the families' tables, with no compiler."""

import shlex
from pathlib import Path

import pytest

from ciel.capture.spelling import shared_flags
from ciel.explain.candidates import Candidates
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import family_of
from ciel.toolchain.flags import as_typed, read, unwrapped


def configuration(text):
    name, *words = shlex.split(text)
    return Configuration(text, Path(name), tuple(words), family_of(Path("/absent", name)))


def causes(names):
    return {Cause(name) for name in names.split()}


def candidates(text, names, functions=()):
    side = configuration(text)
    on_gpu = side.family.name == "nvcc"
    return Candidates(side.family, side.parsed, causes(names), functions, on_gpu, [Cause.CONTRACTION] * on_gpu)


def typed(flags):
    return " ".join(as_typed(flags))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("gcc -I a -Ib -isystem/c -D N=1 --param x=2", ["-Ia", "-Ib", "-isystem /c", "-DN=1", "--param=x=2"]),
        ("gcc -Wl,-rpath,x -Xlinker -s -Wp,-DA,-UB", ["-Xlinker -rpath", "-Xlinker x", "-Xlinker -s", "-DA", "-UB"]),
        ("gcc -xc++ -xHost -xcore-avx2 -ox -openmp", ["-x c++", "-xHost", "-xcore-avx2", "-o x", "-openmp"]),
        ("clang -Xclang -include -Xclang x.h -mllvm -O0", ["-include x.h", "-mllvm -O0"]),
        ("nvcc --ftz true -fmad=false --use_fast_math -O 2", ["-ftz=true", "-fmad=false", "-use_fast_math", "-O2"]),
        ("nvcc -Xcompiler '-fopenmp -DN=4,-O1' --compiler-options=-g", ["-fopenmp", "-DN=4", "-O1", "-g"]),
        (
            """nvcc -Xcompiler ',"-fPIC","-DA=1,2"' '-DB=1\\,2' -lineinfo""",
            ["-fPIC", "-DA=1,2", "-DB=1,2", "-lineinfo"],
        ),
        ("gcc -O2 -I", ["-O2", "-I"]),
    ],
)
def test_flags_have_one_spelling_and_keep_the_typed_one(text, meant):
    side = configuration(text)
    assert [flag.text for flag in unwrapped(side.parsed)] == meant
    assert as_typed(side.parsed) == side.flags


def test_a_response_file_inside_a_wrapper(tmp_path):
    (tmp_path / "outer").write_text("-Xcompiler @inner\r\n")
    (tmp_path / "inner").write_text("-ffast-math")
    flags = read(["--options-file", "outer"], configuration("nvcc").family.syntax, tmp_path)
    assert [(flag.wrapper, flag.text) for flag in unwrapped(flags)] == [("-Xcompiler", "-ffast-math")]


def test_fortran_gets_every_flag_that_nvcc_passes_to_the_host():
    side = configuration("nvcc -O2 -ftz=true -Xptxas -O0 -Xcompiler '-fopenmp -DN=4 -ffast-math'")
    assert shared_flags(side, configuration("gfortran").family) == ["-O2", "-fopenmp", "-DN=4", "-ffast-math"]


@pytest.mark.parametrize(
    ("text", "host", "device"),
    [
        ("gcc -O3", "", ""),
        ("gcc -ffp-contract=off -march=native", "", ""),
        ("gcc -ffast-math -fno-fast-math -mfma", "contraction", "contraction"),
        ("nvcc --prec-div false -Xcompiler -O2,-fno-signed-zeros", "signed-zero", "reciprocal"),
        ("clang -Xarch_device -ffinite-math-only -Xarch_host -freciprocal-math", "reciprocal", "finite-math"),
        ("clang -Xclang -fno-signed-zeros", "signed-zero", "signed-zero"),
    ],
)
def test_what_flags_allow(text, host, device):
    side = configuration(text)
    assert [side.family.allowed(side.parsed, on_device) for on_device in (False, True)] == [
        causes(host),
        causes(device),
    ]


@pytest.mark.parametrize(
    ("text", "names", "functions", "first"),
    [
        ("gcc -O2 -march=native", "contraction", [], "-O2 -mfma"),
        ("gcc -Ofast", "reassociation", [], "-O3 -fassociative-math -fno-signed-zeros -fno-trapping-math"),
        ("clang -O2 -ffast-math", "reassociation", [], "-O2 -fassociative-math -fno-signed-zeros"),
        ("gcc -O2 -ffast-math", "finite-math", [], "-ffinite-math-only"),
        ("gcc -O2 -ffast-math", "reciprocal flush-to-zero", [], "-O2 -funsafe-math-optimizations"),
        ("gcc -Ofast -march=native", "math-library", ["exp"], "-O3 -ffast-math"),
        ("nvcc -O3 --use_fast_math", "flush-to-zero", [], "--ftz=true"),
        ("nvcc -O3 --use_fast_math", "approx-function", ["sqrtf"], "--prec-sqrt=false"),
        ("nvcc -O3 --use_fast_math", "approx-function reciprocal", ["sinf"], "--use_fast_math"),
    ],
)
def test_the_first_trigger_tried(text, names, functions, first):
    assert typed(next(candidates(text, names, functions).triggers())) == first


@pytest.mark.parametrize(
    ("text", "names", "functions", "added", "dropped"),
    [
        ("gcc -O3 -march=native", "unknown", [], "-ffp-contract=off", ""),
        ("clang -O2", "contraction", [], "-ffp-contract=off", ""),
        ("gcc -O2 -ffast-math", "reciprocal finite-math", [], "-fno-reciprocal-math -fno-finite-math-only", ""),
        ("gcc -O2 -mfpmath=387", "excess-precision", [], "", "-mfpmath=387"),
        ("gcc -O2", "constant-folding", ["sin"], "-fno-builtin-sin", ""),
        ("nvcc --fmad true", "contraction", [], "--fmad=false", "--fmad true"),
        ("nvcc --use_fast_math", "approx-function contraction", ["sinf"], "--fmad=false", "--use_fast_math"),
        ("nvcc --use_fast_math", "unknown", [], "", "--use_fast_math"),
    ],
)
def test_the_first_remedy_tried(text, names, functions, added, dropped):
    first = next(item for item in candidates(text, names, functions).remedies() if item.added or item.dropped)
    assert (typed(first.added), typed(first.dropped)) == (added, dropped)


def test_ofast_is_dropped_since_it_links_the_code_that_flushes():
    side = candidates("gcc -Ofast", "flush-to-zero")
    assert "-O3" in [typed(remedy.applied(side.flags)) for remedy in side.remedies()]


def test_the_parts_of_an_umbrella_are_not_tried_if_taking_back_all_of_it_does_not_help():
    side = candidates("gcc -O3 -ffast-math -mfma", "unknown")

    def tried(works, unlikely=""):
        return list(dict.fromkeys(typed(item.added) for item in side.remedies(causes(unlikely), lambda _: works)))

    assert tried(works=False) == ["-ffp-contract=off", "", "-fno-fast-math -ffp-contract=off"]
    assert "-fno-associative-math" in tried(works=True)
    assert "-fno-associative-math" in tried(works=False, unlikely="finite-math")
