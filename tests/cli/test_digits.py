import json
import shutil
import signal
import subprocess
import sys

import pytest

import ciel as package

CANCELS = r"""
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
        double big = atof(argv[1]), small = atof(argv[2]);
        printf("rest = %.15g\n", (big / 3 + small) - big / 7 * 7 / 3);
        printf("sum = %.17g\n", (big + small) - big);
    }
"""


def test_digits_on_the_command_line_and_in_python(ciel, write, tmp_path):
    folder = write("a.c", CANCELS)
    words = "--config", "gcc -O1", "a.c", "--json=-", "--report", tmp_path / "report", "--", "1000000.1", "0.123456789"
    done = ciel(folder, "digits", *words)
    assert done.returncode == 0, done.stderr
    numbers = json.loads(done.stdout)["numbers"]
    # An ulp of 333,333 is 6e-11, which leaves 9 digits of 0.12.
    assert next(item["digits"] for item in numbers if item["line"] == 1) in (8, 9, 10)
    assert "printed digits hold" in done.stderr and "a.c:5" in (tmp_path / "report/report.md").read_text()
    result = package.digits("gcc -O1", ["a.c"], ["1000000.1", "0.123456789"], folder=folder)
    assert isinstance(result, package.Digits) and result.to_json()["numbers"] == numbers


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_search_with_what_is_known(write, tmp_path, number):
    """The compiler sends it, when it is first given a source that Ciel has edited."""
    compiler = tmp_path / "gcc"
    stop = f'case "$*" in *-include*" -c "* | *" -c "*-include*) kill -{number} $CIEL_PID; sleep 60;; esac'
    compiler.write_text(f'#!/bin/sh\n{stop}\nexec {shutil.which("gcc")} "$@"\n')
    compiler.chmod(0o755)
    words = "isolate", "--good=gcc", f"--bad={compiler} -Ofast", "a.c", "--report=out", "--json=-", "--", "1e20", "1"
    command = ["sh", "-c", 'CIEL_PID=$$ exec "$@"', "sh", sys.executable, "-m", "ciel", *words]
    folder = write("a.c", CANCELS)
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 128 + number, done.stderr
    result = json.loads(done.stdout)
    assert (result["verdict"], result["interrupted"]) == ("unresolved", True) and result["differences"]
    assert "interrupted" in (folder / "out/report.md").read_text()
