"""What release 0.1.0 wrote must open whole, and what its documents name must exist."""

import hashlib
import inspect
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import pytest

from ciel.program.request import make_job

STORED = Path(__file__).with_name("0.1.0")
ROOT = Path(__file__).parents[2]


def ciel(folder, *words):
    done = subprocess.run([sys.executable, "-m", "ciel", *map(str, words)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def stored(name):
    return json.loads((STORED / name).read_text())


def assert_holds(now, before, where="$"):
    """Fields may have been added, but none is lost or changed."""
    if isinstance(before, dict):
        for key, value in before.items():
            assert key in now, f"{where}.{key}"
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(before, list):
        for index, pair in enumerate(zip(now, before, strict=True)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert now == before, where


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("isolate.json", ["rainfall.c", "reassociation", "1103.76", "1102.51"]),
        ("compare.json", ["The two sides disagree", "1103.76", "1102.51", "--rtol 0.01"]),
        ("detect.json", ["1 subnormal", "genotype.c:45:31", "before * fit", "Exponents of the results"]),
        ("corpus.json", ["1 of 4", "program-000001", "flush-to-zero", "infinity/nan"]),
    ],
)
def test_a_result_renders(tmp_path, name, shown):
    ciel(tmp_path, "report", STORED / name, "--out", "out")
    assert json.loads((tmp_path / "out/result.json").read_text()) == stored(name)
    page = (tmp_path / "out/report.html").read_text()
    assert [text for text in shown if text not in page] == []


def test_every_field_survives_a_read_and_a_write():
    from ciel.detect.contrast import saved_detection
    from ciel.envelope import typed
    from ciel.result import Result

    for document in (stored("isolate.json"), stored("compare.json")):
        assert_holds(typed(Result, document).to_json(), document)
    for program in stored("corpus.json")["programs"]:
        result = {key: value for key, value in program.items() if key not in ("name", "input", "class")}
        assert_holds(typed(Result, result).to_json(), result)
    assert_holds(saved_detection(stored("detect.json")).to_json(), stored("detect.json"))


def test_a_store_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.executescript((STORED / "store.sql").read_text())
    assert_holds(json.loads(ciel(tmp_path, "corpus", "report", "store", "--json", "-").stdout), stored("corpus.json"))
    ciel(tmp_path, "corpus", "merge", "store", "--out", "copy")
    assert "0 results changed" in ciel(tmp_path, "corpus", "diff", "store", "copy").stdout


def test_a_detection_can_be_set_against_a_new_one(tmp_path):
    (tmp_path / "a.c").write_text("int main(int argc, char **argv) { return argc * 2.0 < 0; }\n")
    done = ciel(tmp_path, "detect", "--config", "gcc", "a.c", "--against", STORED / "detect.json", "--json", "-")
    changes = json.loads(done.stdout)["comparison"]["changes"]
    assert [(item["kind"], item["line"], item["count"], item["other_count"]) for item in changes] == [
        ("subnormal", 45, 0, 1),
        ("latent-underflow", 29, 0, 1),
    ]


def test_settings_and_their_commented_examples_are_read(tmp_path):
    shutil.copy(ROOT / "examples/rainfall/rainfall.c", tmp_path)
    text = (STORED / "ciel.toml").read_text()
    (tmp_path / "ciel.toml").write_text(text)
    job = make_job(tmp_path, {})
    assert (job.good.configuration.text, job.bad.configuration.text) == ("gcc -O0", "gcc -O3 -ffast-math")
    assert (job.sources, job.args) == (("rainfall.c",), ("525600", "0.0007"))
    lines = [line.removeprefix("# ") if " = " in line else line for line in text.splitlines()]
    (tmp_path / "ciel.toml").write_text("\n".join(lines))
    (tmp_path / "input.dat").touch()
    job = make_job(tmp_path, {})
    assert (job.rules.rtol, job.rules.ulps, job.rules.mask, job.test) == (1e-12, 4, False, "./check.sh")
    assert (job.functions, job.promote, job.timeout, job.budget, job.jobs) == (("solve*",), "exact", 60, 600, 8)


def test_a_seed_gives_the_same_programs(tmp_path):
    ciel(tmp_path, "generate", "--seed", "1", "--count", "4", "--out", ".")
    files = sorted(tmp_path.glob("*/*"))
    sums = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  ./{path.relative_to(tmp_path)}" for path in files]
    assert sums == (STORED / "generate-seed-1.sha256").read_text().splitlines()


def test_python_names():
    import ciel.cli.compare
    import ciel.cli.isolate
    import ciel.isolation.verdict
    from varsity_gen import Options, generate

    # A submodule of the same name would take a function's place once it is imported.
    common = ["good", "bad", "sources", "args", "folder"]
    assert list(inspect.signature(ciel.compare).parameters) == [*common, "settings"]
    assert list(inspect.signature(ciel.isolate).parameters) == [*common, "explain", "patch", "settings"]
    assert issubclass(ciel.CielError, Exception)
    result = stored("isolate.json")
    assert {field.name for field in fields(ciel.Result)} >= result.keys() - {"schema"}
    assert {field.name for field in fields(ciel.Culprit)} >= result["culprits"][0].keys()
    program = generate(seed=1, index=7, options=Options(language="cuda", precision="float"))
    assert (program.name, set(program.files)) == ("program-000007", {"test.cu", "input.txt"})
