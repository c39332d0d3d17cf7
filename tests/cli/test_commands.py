import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ciel.cli import COMMANDS

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "rainfall"
SIDES = ("--good", "gcc -O0", "--bad", "gcc -O3 -ffast-math")


def test_the_example_is_shown_as_a_diagnostic(ciel):
    done = ciel(EXAMPLE, "isolate", *SIDES, "--no-explain")
    assert done.returncode == 0
    assert done.stderr == "ciel: using rainfall.c and the arguments in input.txt\n"
    assert (
        "rainfall.c:10:16: in add\n"
        "   10 |     t->lost = (next - t->sum) - (amount - t->lost);\n"
        "      |                ^^^^^^^^^^^^^"
    ) in done.stdout
    assert " good | rain 1103.76 mm\n  bad | rain " in done.stdout


def test_json_on_standard_output_is_alone_there(ciel):
    done = ciel(
        EXAMPLE.parent, "isolate", *SIDES, "--no-explain", "--json", "-", "rainfall/rainfall.c", "--", "9999", "0.7"
    )
    document = json.loads(done.stdout)
    assert (document["schema"], document["verdict"]) == (1, "isolated")
    assert document["stats"].keys() >= {"trials", "builds", "runs", "seconds"}
    place = {"file": "rainfall/rainfall.c", "line": 10, "column": 16, "end_line": 10, "end_column": 28}
    said = {"function": "add", "expression": "next - t->sum", "cause": None, "exceptions": None}
    assert document["culprits"][0].items() >= (place | said).items()


def test_compare_exits_as_diff_does(ciel):
    assert ciel(EXAMPLE, "compare", *SIDES).returncode == 1
    assert ciel(EXAMPLE, "compare", *SIDES, "--rtol", "0.01").returncode == 0
    assert ciel(EXAMPLE, "compare", *SIDES[:2], "--bad", "gcc -O2").returncode == 0


def test_ciel_toml_stands_for_the_options_and_yields_to_them(ciel, write):
    write("src/rain.c", (EXAMPLE / "rainfall.c").read_text())
    folder = write("ciel.toml", 'good = "gcc"\nbad = "gcc -Ofast"\nsources = ["src/*.c"]\nargs = "525600 0.0007"\n')
    done = ciel(folder, "compare")
    assert (done.returncode, done.stderr) == (1, "ciel: using ciel.toml\n")
    assert ciel(folder, "compare", "--", "1", "1").returncode == 0


def test_a_programs_text_cannot_drive_the_terminal(ciel, write):
    folder = write("main.c", '#include <stdio.h>\nint main(void) { printf("\\033[2J\\r%d $(id)\\n", N); }\n')
    done = ciel(folder, "compare", "--good", "gcc -DN=1", "--bad", "gcc -DN=2")
    assert "[2J" in done.stdout
    assert "1 $(id)" in done.stdout
    assert "\x1b" not in done.stdout


def test_progress_is_live_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ciel", "isolate", *SIDES, "--no-explain"]
    with subprocess.Popen(command, cwd=EXAMPLE, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        seen = b""
        while b"Confirmed" not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    assert re.search(rb"\r\x1b\[K. [a-z ]+: \d+ trials", seen)


def test_doctor_tries_the_compilers(ciel):
    ciel.env["PATH"] = "/nonexistent"
    assert ciel(EXAMPLE, "doctor").returncode == 2
    ciel.env["PATH"] = os.environ["PATH"]
    done = ciel(EXAMPLE, "doctor", "--json", "-")
    states = {check["name"]: check["state"] for check in json.loads(done.stdout)["checks"]}
    assert (done.returncode, states["gcc"], states["libclang"]) == (0, "ok", "ok")
    assert states["gfortran"] == ("ok" if shutil.which("gfortran") else "absent")
    assert "broken" not in states.values(), done.stderr


def test_help_loads_nothing_heavy_and_every_command_has_its_own(ciel):
    probe = (
        "import sys; sys.argv[1:] = ['--help']; from ciel.cli import main; main(); assert 'click' not in sys.modules"
    )
    overview = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
    for name in COMMANDS:
        assert f"\n  {name} " in overview
        assert f"Usage: ciel {name}" in ciel(EXAMPLE, name, "--help").stdout


@pytest.mark.needs("git")
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_the_checkout_it_isolates_the_example(tmp_path, way):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    origin = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT], check=True)
        (origin,) = tmp_path.glob("*.whl")
    elif not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", origin], check=True)
    run = {
        "cwd": shutil.copytree(EXAMPLE, tmp_path / "work"),
        "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")},
    }
    home = subprocess.check_output([sys.executable, "-c", "import ciel; print(ciel.__file__)"], text=True, **run)
    assert home.startswith(str(tmp_path))
    assert "rainfall.c:10:16" in subprocess.check_output(
        [tmp_path / "site/bin/ciel", "isolate", *SIDES], text=True, **run
    )
