import json
import os
import subprocess
import sys

import pytest

TOTAL = """
    #include <stdio.h>
    #include <stdlib.h>
    static float total(int n) {
        float sum = 0, lost = 0;
        for (int i = 0; i < n; i++) {
            float y = 0.1f - lost, t = sum + y;
            lost = (t - sum) - y;
            sum = t;
        }
        return sum;
    }
"""


@pytest.fixture
def program(write):
    """Writes a program whose `total` differs between the sides of `ciel`, and returns its folder."""
    return lambda body, name="src/m.c": (
        (write(name, f"{TOTAL}    int main(int n, char **v) {{ {body} }}\n") / name).parent
    )


@pytest.fixture
def ciel(tmp_path):
    """Runs Ciel, and checks that every file of the test is as it was. Returns the result, or else the error."""

    def state():
        return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in tmp_path.rglob("*")}

    def ciel(folder, command, *words, sides=("gcc -O0", "gcc -O3 -ffast-math"), prefix=(), fails=False, **env):
        options = [
            "--json=-",
            "--good",
            sides[0],
            "--bad",
            sides[1],
            *(["--no-explain"] if command == "isolate" else []),
        ]
        before = state()
        run = subprocess.run(
            [*prefix, sys.executable, "-m", "ciel", command, *options, *words],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **{name: str(env[name]) for name in env}},
            capture_output=True,
            text=True,
            check=False,
        )
        assert state() == before
        assert "Traceback" not in run.stderr
        assert (run.returncode == 2) == fails, run.stderr
        return run.stderr if fails else json.loads(run.stdout)

    return ciel
