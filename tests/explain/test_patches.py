import json
import re
import subprocess
import sys

import pytest

from ciel.explain.fixes import Helper
from ciel.explain.header import Needs, header_text, inclusion

pytestmark = pytest.mark.needs("patch")
MAIN = """#include <stdio.h>
#include <stdlib.h>
#include "my lib/ratio.h"
int main(int argc, char **argv) { printf("%a\\n", share(atof(argv[argc - 1]))); }
"""
FLAGS = "-O2 -freciprocal-math"


def added(result):
    own = result.patch.text.partition("--- /dev/null")[0]
    return [line[1:].strip() for line in own.splitlines() if line.startswith("+") and not line.startswith("+++")]


def test_a_nested_macro_is_patched_in_its_header_whatever_the_encoding(write, explain):
    header = (
        b"\xef\xbb\xbf#ifndef RATIO_H\r\n#define RATIO_H\r\n/* caf\xe9 */\r\n#define PARTS 49.0\r\n"
        b"#define OVER(a, b) ((a) / \\\r\n    (b))\r\n#define SHARE(x) OVER(x, PARTS)\r\n"
        b"static double share(double x) { return SHARE(x); }\r\n#endif"
    )
    write("my lib/ratio.h", header)
    folder = write("main.c", MAIN)
    result = explain(folder, "gcc -O0", f"gcc {FLAGS}", "reciprocal", ["main.c"], ["49"])
    assert added(result) == ['#include "fp_strict.h"', "fp_barrier(b))"]
    assert result.patch.keeps_good_output and result.patch.time_ratio > 0
    assert (folder / "my lib/ratio.h").read_bytes() == header
    assert sorted(path.name for path in folder.rglob("*")) == ["main.c", "my lib", "ratio.h"]


def test_a_template_stays_generic(write, explain):
    write(
        "my lib/ratio.h",
        """
        #pragma once
        template <class T> constexpr T unit() { return T(49); }
        template <class T> T part(T x) { x /= unit<T>(); return x; }
        inline double share(double x) { return part(x) * part(int(x)); }
        """,
    )
    result = explain(write("main.cpp", MAIN), "g++ -O0", f"g++ {FLAGS}", "reciprocal", ["main.cpp"], ["49"])
    assert "x /= fp_barrier(unit<T>())" in added(result)[1]
    assert result.culprits[0].explanation.parting.ulps == 1


def test_a_project_is_patched_in_the_unit_that_holds_the_culprit(write, explain):
    write("my lib/ratio.h", "double share(double x);\n")
    write("src/ratio.c", "double share(double x)\n{\n    return x / 49.0;\n}")
    write("Makefile", "app: main.o src/ratio.o\n\t$(CC) -o app main.o src/ratio.o\n")
    folder = write("main.c", MAIN)
    settings = {"build": "make", "run": "./app 49"}
    result = explain(folder, "gcc -O0", "gcc -O2 -ffast-math", "reciprocal", rebuild=False, **settings)
    assert "+++ b/src/fp_strict.h" in result.patch.text
    assert result.flags.avoid == ("-fno-reciprocal-math",)


KERNEL = """
    #include <cstdio>
    #include <cstdlib>
    #include <{runtime}>
    __global__ void step(double *out, double x) {{ *out = {formula}; }}
    int main(int argc, char **argv) {{
        double *device, host;
        {api}Malloc(&device, sizeof host);
        step<<<1, 1>>>(device, atof(argv[argc - 1]));
        {api}Memcpy(&host, device, sizeof host, {api}MemcpyDeviceToHost);
        printf("%a\\n", host);
    }}
    """


@pytest.mark.parametrize(
    ("name", "api", "runtime", "command"),
    [
        pytest.param("k.cu", "cuda", "cuda_runtime.h", "nvcc", marks=pytest.mark.needs("nvcc")),
        pytest.param(
            *("k.hip", "hip", "hip/hip_runtime.h", "env HIP_PLATFORM=amd hipcc --offload-arch=gfx90a"),
            marks=pytest.mark.needs("hipcc"),
        ),
    ],
    ids=["nvcc", "hipcc"],
)
@pytest.mark.parametrize(
    ("formula", "argument", "cause"), [("x / 49.0", "49", "reciprocal"), ("x * x", "1e-160", "flush-to-zero")]
)
def test_a_kernel_patched_on_the_host_still_builds_for_its_gpu(
    write, explain, tmp_path, name, api, runtime, command, formula, argument, cause
):
    folder = write(name, KERNEL.format(api=api, runtime=runtime, formula=formula))
    explain(folder, "gcc -O0", "gcc -O2 -ffast-math", cause, [name], [argument], rebuild=False)
    done = subprocess.run([*command.split(), "-c", name], cwd=tmp_path / "patched", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def run(folder, *words):
    command = [sys.executable, "-m", "ciel", "isolate", "--good", "gcc -O0", "--bad", f"gcc {FLAGS}", *words]
    return subprocess.run([*command, "main.c", "--", "49"], cwd=folder, capture_output=True, text=True)


def test_the_command_writes_the_patch_and_never_over_a_source(write):
    write("my lib/ratio.h", "static double share(double x) { return x / 49.0; }\n")
    folder = write("main.c", MAIN)
    refused = run(folder, "--patch", "main.c")
    assert refused.returncode == 2 and "--patch main.c would overwrite" in refused.stderr
    done = run(folder, "--patch", "fix.patch", "--json", "-")
    assert (folder / "fix.patch").read_text() == json.loads(done.stdout)["patch"]["text"]
    assert "cause: reciprocal" in done.stderr and "Avoided by" in done.stderr


def test_no_patch_is_written_for_a_file_outside_the_folder(write):
    write("my lib/ratio.h", "static double share(double x) { return x / 49.0; }\n")
    folder = write("app/main.c", MAIN.replace('"my lib', '"../my lib')) / "app"
    done = run(folder, "--patch", "fix.patch", "--no-explain")
    assert "there is no patch" in done.stderr and not (folder / "fix.patch").exists()


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c99 -Wall -Wextra -Werror -x c -fsyntax-only",
        "g++ -Wall -Wextra -Werror -x c++ -fsyntax-only",
        pytest.param("nvcc --use_fast_math -x cu -ptx", marks=pytest.mark.needs("nvcc")),
    ],
)
@pytest.mark.parametrize("wide", [False, True])
def test_every_helper_compiles_and_none_is_an_estimate_on_a_gpu(command, wide, tmp_path):
    operations = {"arithmetic": ["div", "neg"], "function": ["pow", "sqrt"], "compare": ["le"], "classify": ["signbit"]}
    helpers = [Helper(kind, name, format) for kind in operations for name in operations[kind] for format in "fd"]
    gpu = command.startswith("nvcc")
    text = header_text([*helpers, Helper("barrier")], Needs(True, True, gpu, True, True, not gpu, wide, gpu), "fp")
    use = "p[0] = fp_barrier(fp_divf(fp_powf(p[1], p[2]), fp_negf(fp_sqrtf(p[3])))) + fp_lef(p[4], p[5]);"
    (tmp_path / "use").write_text(f"{text}\n{'__global__' * gpu} void use(float *p) {{ {use} }}\n")
    done = subprocess.run([*command.split(), "use", "-o", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if gpu:
        assert not re.search(r"(div|sqrt|lg2)\.approx|cvt\.ftz", (tmp_path / "out").read_text())


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("/* Licence. */\n", "int x;"),
        ("#define _GNU_SOURCE\n#include <a.h> /* one\ntwo */\n", "#ifdef B\n#include <b.h>\n#endif\nint x;"),
        ("#include <a.h>\n", 'int t[] = {\n#include "table.inc"\n};'),
        ("#ifndef H\n#define H\n", "int x;\n#endif"),
    ],
)
def test_the_include_goes_where_it_is_always_read(above, below):
    assert inclusion(above + below, len(above + below) - 7 * below.endswith("#endif"), "h").span[0] == len(above)
