import json
import subprocess
from pathlib import Path

import pytest

from ciel.errors import CielError
from ciel.isolation.reproducer import Shape, program
from ciel.result import Operand, Parting
from ciel.toolchain.unit import Language

DIVIDES = r"""
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
        double width = atof(argv[1]), sum = 0;
        for (int i = 2; i < argc; i++) sum += atof(argv[i]) / width; /* </script> ``` | */
        printf("%a\n", sum);
    }
"""
KERNEL = r"""
    #include <stdio.h>
    #include <stdlib.h>
    __global__ void divide(float *out, float a, float b) { *out = a / b; }
    int main(int argc, char **argv) {
        float *out, result;
        cudaMalloc(&out, sizeof result);
        divide<<<1, 1>>>(out, atof(argv[1]), atof(argv[2]));
        cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
        printf("%a\n", result);
    }
"""


def shell(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def check_reproducer(report, name):
    result = json.loads((report / "result.json").read_text())
    (made,) = result["dossier"]["reproducers"]
    assert (made["name"], made["note"]) == (name, None), result
    assert [shell(command, report).strip() for command in made["commands"]] == [made["good"], made["bad"]]
    assert made["good"] != made["bad"]
    return result["dossier"]


def test_a_report_holds_what_it_takes_to_see_the_difference(write, ciel, tmp_path):
    folder, report = write("tile s.c", DIVIDES), tmp_path / "new" / "report"
    sides = "--good", "gcc -O0", "--bad", "gcc -O2 -ffast-math"
    ciel(folder, "isolate", *sides, "tile s.c", "--report", report, "--", "49", "24.5")
    first = contents(report)
    assert first.keys() == {"result.json", "report.md", "report.html", "result.sarif", "reproducer.c"}
    dossier = check_reproducer(report, "reproducer.c")
    for side in (dossier["good"], dossier["bad"]):
        assert shell(" && ".join(side["commands"]), folder) == side["output"]
        assert side["compiler"] in shell("gcc --version", folder)
    assert dossier["command"].endswith("-- 49 24.5")
    assert any(trial["agreed"] and trial["sites"] == 1 and "div" in trial["where"] for trial in dossier["trials"])
    assert b"double width = atof" in first["report.md"]
    (folder / "tile s.c").unlink()
    ciel(folder, "report", report / "result.json", "--out", "again")
    assert contents(folder / "again") == first


def test_a_reproducer_that_does_not_differ_is_not_written(write, ciel):
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        #ifdef LOOSE
        #pragma GCC optimize "-ffast-math"
        #endif
        int main(int argc, char **argv) { printf("%a\n", atof(argv[1]) / 49.0); }
    """
    folder = write("a.c", source)
    ciel(folder, "isolate", "--good", "gcc -O2", "--bad", "gcc -O2 -DLOOSE", "a.c", "--report", "out", "--", "24.5")
    assert not list((folder / "out").glob("reproducer*"))
    assert "no standalone reproducer: alone, with the captured operands" in (folder / "out/report.md").read_text()


@pytest.mark.gpu
@pytest.mark.parametrize("good", ["nvcc", "gcc -O0"])
def test_a_kernel_gets_a_cuda_reproducer(write, ciel, good):
    folder = write("a.cu", KERNEL)
    sides = "--good", good, "--bad", "nvcc --use_fast_math"
    ciel(folder, "isolate", *sides, "a.cu", "--report", "out", "--", "1e-30", "1e10")
    dossier = check_reproducer(folder / "out", "reproducer.cu")
    assert dossier["gpu"]
    assert shell(" && ".join(dossier["bad"]["commands"]), folder) == dossier["bad"]["output"]


@pytest.mark.parametrize(
    ("type_", "formula", "values", "shape", "printed"),
    [
        ("float", "out * i", ("0x1p-140", "0x1p+0"), Shape.LOOP, "0x00000200"),
        ("double", "out / i", ("-inf", "0x1p+1"), Shape.HOISTED, "-inf"),
        ("long long", "out + i", ("-7", "2"), Shape.CALL, "-5"),
        ("double _Complex", "out * i", ("0x0p+0,0x1p+0", "0x0p+0,0x1p+1"), Shape.CALL, "-0x1p+1,0x0p+0"),
    ],
)
def test_reproducers_compute_their_formula(isolated, tmp_path, type_, formula, values, shape, printed):
    operands = tuple(Operand(name=n, text=n, type=type_, value=v) for n, v in zip(("out", "i"), values, strict=True))
    parting = Parting(formula=formula, operands=operands, type=type_, good=values[0], bad=values[1])
    (tmp_path / "a.c").write_text(program(isolated.culprits[0], parting, Language.C, shape))
    assert shell("gcc -Wall -Wextra -Werror a.c && ./a.out", tmp_path).strip() == printed


def test_detect_and_corpus_write_pages_that_render_again(write, ciel, tmp_path):
    folder = write("p/a.c", "volatile double z = 0, h = 0.5;\nint main(void) { z = h * h / z; }\n")
    ciel(folder, "detect", "--config", "gcc", "p/a.c", "--report", tmp_path / "detect")
    pair = "--good", "gcc -O0", "--bad", "gcc -O1", "--no-isolate", "--store", tmp_path / "store"
    with pytest.raises(CielError, match="inside the program"):
        ciel(folder, "corpus", "run", ".", *pair, "--report", "p/out")
    ciel(folder, "corpus", "run", ".", *pair, "--report", tmp_path / "corpus")
    ciel(folder, "corpus", "report", tmp_path / "store", "--report", tmp_path / "stored")
    for name, said in (("detect", "Exponents of the results"), ("corpus", "0 of 1"), ("stored", "0 of 1")):
        ciel(tmp_path, "report", f"{name}/result.json", "--out", "again")
        page = (tmp_path / name / "report.html").read_text()
        assert said in page
        assert (tmp_path / "again/report.html").read_text() == page


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [
        ("reproducer.c", ".", "a source file"),
        ("out/reproducer.c", "out", "reproducer.c, a source file"),
        ("out/report.md", "out", "report.md, a file that is not from"),
        ("out/result.json", "out", "result.json, a file that is not from"),
        ("out", "out", "cannot write --report"),
        ("out", "out/deeper", "cannot write --report"),
    ],
)
def test_the_folder_is_refused_before_anything_is_built(write, ciel, name, out, message):
    write("a.c", "this does not compile")
    folder = write(name, "mine")
    with pytest.raises(CielError, match=message):
        ciel(folder, "isolate", "--good", "gcc", "--bad", "gcc -O2", "a.c", "--report", out)
    assert (folder / name).read_text() == "mine"


def test_an_earlier_report_is_replaced_unless_its_reproducer_was_edited(isolated, detected, ciel, tmp_path):
    (tmp_path / "one.json").write_text(json.dumps(isolated.to_json()))
    (tmp_path / "two.json").write_text(json.dumps(detected(1)))
    ciel(tmp_path, "report", "one.json", "--out", "out")
    reproducer = tmp_path / "out/reproducer.c"
    written = reproducer.read_text()
    reproducer.write_text("int mine;\n" + written)
    with pytest.raises(CielError, match="was edited"):
        ciel(tmp_path, "report", "two.json", "--out", "out")
    reproducer.write_text(written)
    (tmp_path / "out/notes.txt").write_text("mine")
    ciel(tmp_path, "report", "two.json", "--out", "out")
    assert contents(tmp_path / "out").keys() == {"result.json", "report.html", "notes.txt"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema": 1', '"schema": 2', "use a newer Ciel"),
        ('"culprits"', '"divergence"', "not a result that"),
        ('"stats": {', '"stats": ', "not JSON"),
        ('"end_line": 2', '"end_line": "2"', r'damaged: culprits\[0\].end_line cannot be "2"'),
        ('"configuration"', '"other"', "damaged: good.configuration is missing"),
        ('"0x1p+1"', '"0xzz"', "damaged"),
        ('"reproducer.c"', '"../a.c"', "damaged: dossier.reproducers"),
    ],
)
def test_json_that_cannot_be_rendered(isolated, ciel, tmp_path, old, new, message):
    (tmp_path / "saved.json").write_text(json.dumps(isolated.to_json()).replace(old, new))
    with pytest.raises(CielError, match=message):
        ciel(tmp_path, "report", "saved.json", "--out", "out")
    assert list(Path().iterdir()) == [Path("saved.json")]
