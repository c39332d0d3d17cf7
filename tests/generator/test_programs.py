import math
import re
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from varsity_gen import Options, fortran, generate
from varsity_gen.options import SIZES
from varsity_gen.terms import MATH_FUNCTIONS

STRICT = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZE = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def build(program, folder, command):
    source, text = next(iter(program.files.items()))
    (folder / source).write_text(text)
    done = subprocess.run([*command, source, "-o", "test", "-lm"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "test"


def output(executable, arguments):
    done = subprocess.run([executable, *arguments.split()], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def values(text):
    return [float(line.split()[-1]) for line in text.splitlines()]


def options(**fixed):
    return st.builds(
        Options,
        **{
            "precision": st.sampled_from(["float", "double"]),
            "profile": st.sampled_from(["extreme", "ordinary"]),
            "results": st.integers(1, 3),
            "max_operands": st.integers(2, 12),
            "max_statements": st.integers(1, 5),
            "max_blocks": st.integers(0, 2),
            "max_depth": st.integers(0, 3),
            "max_helpers": st.integers(0, 4),
            "array_length": st.integers(1, 12),
            "math_percent": st.integers(0, 100),
            "threads": st.sampled_from([1, 3, 70]),
            "inputs": st.just(4),
            **fixed,
        },
    )


def inputs(program):
    return [text for name, text in program.files.items() if name.startswith("input")]


@settings(max_examples=12)
@given(st.integers(), options())
def test_programs_are_clean_under_warnings_and_sanitizers(tmp_path_factory, seed, chosen):
    program = generate(seed, 1, chosen)
    executable = build(program, tmp_path_factory.mktemp("clean"), STRICT + SANITIZE)
    sums = 0 if chosen.threads == 1 else math.ceil(chosen.threads / 32)
    for arguments in inputs(program):
        assert len(values(output(executable, arguments))) == chosen.results * chosen.threads + sums


@settings(max_examples=20)
@given(st.integers(), options(profile=st.just("ordinary"), precision=st.just("float")))
def test_ordinary_programs_stay_finite(tmp_path_factory, seed, chosen):
    program = generate(seed, 1, chosen)
    for command in (["gcc", "-O0"], ["gcc", "-O1", "-ffast-math"]):
        executable = build(program, tmp_path_factory.mktemp("finite"), command)
        assert all(math.isfinite(value) for text in inputs(program) for value in values(output(executable, text)))


def test_wrong_arguments_are_refused_not_undefined(tmp_path):
    program = next(each for n in range(1, 20) if "read_count" in (each := generate(1, n)).files["test.c"])
    executable = build(program, tmp_path, ["gcc"])
    too_large = ["11"] * len(program.files["input.txt"].split())
    for arguments, message in (([], "arguments"), (too_large, "loop count")):
        done = subprocess.run([executable, *arguments], capture_output=True, text=True)
        assert done.returncode == 1 and message in done.stderr


def test_the_whole_grammar_is_reached():
    text = "".join(generate(3, index).files["test.c"] for index in range(150))
    expected = [rf"\b{name}\(" for name in MATH_FUNCTIONS]
    expected += [rf"if \(comp {re.escape(sign)} " for sign in ("<", "<=", ">", ">=", "==", "!=")]
    expected += [rf"comp {re.escape(sign)}= " for sign in ("", *"+-*/")]
    expected += [r"double tmp_\d+ =", r"a_\d\[i_\d\] = ", "int i_2", "} else {", r"sum_\d+ \+=", r"comp .*helper_2\("]
    assert [pattern for pattern in expected if not re.search(pattern, text)] == []


@pytest.mark.parametrize(("precision", "dtype"), [("float", numpy.float32), ("double", numpy.float64)])
def test_literals_and_inputs_come_from_all_five_classes(precision, dtype):
    limits = numpy.finfo(dtype)

    def kind(word):
        value = abs(dtype(word))
        assert numpy.isfinite(value)
        if value == 0:
            return word
        if value < limits.tiny:
            return "subnormal"
        return "tiny" if value < limits.tiny * 1e4 else "huge" if value > limits.max / 1e4 else "normal"

    programs = [generate(4, index, Options(precision=precision)) for index in range(40)]
    for name in ("test.c", "input.txt"):
        words = [word for each in programs for word in re.findall(r"-?\d\.\d+(?:e-?\d+)?", each.files[name])]
        assert set(Counter(map(kind, words))) == {"0.0", "-0.0", "subnormal", "tiny", "huge", "normal"}


@pytest.mark.parametrize("limit", ["least", "most"])
def test_every_size_at_its_limit_gives_a_valid_program(tmp_path, limit):
    for size in SIZES:
        program = generate(5, 1, Options(profile="ordinary", **{size.name: size.metadata[limit]}))
        assert values(output(build(program, tmp_path, STRICT), program.files["input.txt"]))


@pytest.mark.parametrize("wrong", [{"threads": 0}, {"max_depth": 17}, {"language": "rust"}, {"inputs": 1.5}])
def test_options_out_of_range_are_refused(wrong):
    with pytest.raises(ValueError):
        Options(**wrong)


def test_the_generator_does_not_import_ciel():
    check = "import sys, varsity_gen; sys.exit(any(name.split('.')[0] == 'ciel' for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


GPU_OPTIONS = {"precision": "float", "profile": "ordinary", "threads": 40}


@pytest.mark.needs("nvcc")
def test_a_cuda_program_fails_loudly_with_no_device(tmp_path, monkeypatch):
    program = generate(2, 1, Options(language="cuda", **GPU_OPTIONS))
    executable = build(program, tmp_path, ["nvcc"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = subprocess.run([executable, *program.files["input.txt"].split()], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and done.stderr


@pytest.mark.needs("hipcc")
def test_a_hip_program_compiles_for_amd(tmp_path, monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    program = generate(2, 1, Options(language="hip", **GPU_OPTIONS))
    assert build(program, tmp_path, ["hipcc", "--offload-arch=gfx90a"]).is_file()


@pytest.mark.gpu
def test_a_gpu_computes_what_the_c_version_does(tmp_path):
    # With no math calls and no fusing, every operation is correctly rounded on both.
    chosen = {**GPU_OPTIONS, "profile": "extreme", "math_percent": 0}
    for index in (1, 2):
        c, cuda = (generate(2, index, Options(language=language, **chosen)) for language in ("c", "cuda"))
        expected = output(build(c, tmp_path, ["gcc", "-O0", "-ffp-contract=off"]), c.files["input.txt"])
        found = output(build(cuda, tmp_path, ["nvcc", "-arch=native", "-fmad=false"]), c.files["input.txt"])
        assert found.replace("-nan", "nan") == expected.replace("-nan", "nan")


@pytest.mark.parametrize("compiler", [pytest.param(n, marks=pytest.mark.needs(n)) for n in ("gfortran", "flang-22")])
def test_fortran_goes_on_after_a_remainder_by_zero(tmp_path, compiler):
    module = generate(1, 1, Options(language="fortran")).files["test.f90"].partition("program test")[0]
    body = "\n".join(fortran.statements(fortran.parsed(["x = fmod(x, 0.0); y = fmod(-7.5, y);"])))
    text = f"{module}use computation\nreal(wp) :: x = 1, y = 2\n{body}\nprint '(2f5.1)', x, y\nend\n"
    program = build(SimpleNamespace(files={"test.f90": text}), tmp_path, [compiler])
    assert output(program, "").split() == ["NaN", "-1.5"]
