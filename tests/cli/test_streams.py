"""Standard input reaches the program, and what Ciel writes on request damages nothing."""

import json
import os
import shlex
import subprocess
import sys

import click
import pytest

from ciel.cli import _output
from ciel.errors import CielError

CIEL = shlex.join([sys.executable, "-m", "ciel"])
SIDES = "--good 'gcc -O0' --bad 'gcc -O2 -ffast-math'"
READS = r"""
    #include <stdio.h>
    int main(void) {
        double x;
        while (scanf("%lf", &x) == 1) printf("%g\n", x / x);
        puts("end");
    }
"""


@pytest.fixture
def folder(write):
    write("p/m.c", READS)
    write("one.dat", "1\n")
    return write("zero.dat", "0\n")


def shell(folder, line, stdin=subprocess.DEVNULL):
    line = line.replace("CIEL", CIEL)
    return subprocess.run(line, shell=True, cwd=folder, stdin=stdin, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("CIEL detect --config gcc p/m.c --fail-on nan < zero.dat", 1, "exceptions: 1 nan"),
        ("CIEL detect --config gcc p/m.c --fail-on nan --stdin one.dat < zero.dat", 0, "the program reads"),
        ("gcc p/m.c -o m && echo 0 | CIEL detect --binary --no-gpu --fail-on nan -- ./m", 1, "nan"),
        (f"(sleep 2; echo 0) | CIEL compare {SIDES} p/m.c", 1, "nan"),
        (f"CIEL corpus run . {SIDES} --no-isolate <<END\n0\nEND", 0, "nan/number"),
    ],
)
def test_redirected_input_reaches_every_run(folder, line, status, said):
    done = shell(folder, line)
    assert done.returncode == status and said in done.stdout + done.stderr, done.stderr


def test_an_idle_pipe_is_not_waited_for(folder):
    reading, writing = os.pipe()
    with os.fdopen(reading) as pipe, os.fdopen(writing, "w"):
        done = shell(folder, f"CIEL compare {SIDES} p/m.c", pipe)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("line", ["isolate --bad gcc --bad=clang", "corpus run . -j1 --jobs 2", "init --run a --run b"])
def test_an_option_given_twice_is_an_error(folder, line):
    done = shell(folder, f"CIEL {line}")
    assert done.returncode == 2 and "is given 2 times" in done.stderr


def test_every_sarif_finding_has_a_location(write):
    source = r"""
        #include <stdio.h>
        #include <sys/random.h>
        int main(void) { unsigned n; getrandom(&n, sizeof n, 0); printf("%f\n", n / 3.0); }
    """
    folder = write("u.c", source)
    shell(folder, f"CIEL isolate {SIDES} u.c --report out")
    (finding,) = json.loads((folder / "out/result.sarif").read_text())["runs"][0]["results"]
    assert finding["ruleId"] == "unstable"
    assert finding["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "u.c"


@pytest.fixture
def context():
    with click.Context(click.Command("test")):
        yield


@pytest.mark.parametrize(
    ("name", "text"), [("params.json", '{"dt": 0.1}'), ("run.sh", "#!/bin/sh"), ("mesh.dat", "1 2"), ("link", None)]
)
def test_a_file_of_the_users_is_not_replaced(folder, context, name, text):
    if text:
        (folder / name).write_text(text)
    else:
        (folder / name).symlink_to("p/m.c")
    with pytest.raises(CielError, match="would overwrite"):
        _output.require_writable(folder / name)


def test_an_earlier_result_is_replaced_whole_or_not_at_all(folder, context):
    path = folder / "result"
    path.write_text('{"schema": 1}')
    path.chmod(0o600)
    _output.require_writable(path)
    with pytest.raises(CielError, match="named twice"):
        _output.require_writable(path, "--csv", "results.json")
    with pytest.raises(KeyboardInterrupt), _output.destination(str(path)) as file:
        file.write("{")
        raise KeyboardInterrupt
    assert path.read_text() == '{"schema": 1}' and not list(folder.glob(".*"))
    _output.show("", {"new": True}, str(path))
    assert json.loads(path.read_text())["new"] and path.stat().st_mode & 0o777 == 0o600
