import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

# Logs "NAME PID WORKER" to a pipe each time it runs, then waits while its gate exists. Fast math cancels `big`.
# The gate's path follows a `+`, or opening it would count as a change to the program's data.
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char tracer[40];
    int worker = 0;
    sprintf(tracer, "/proc/%d/stat", (int)getppid());
    fscanf(fopen(tracer, "r"), "%*d %*s %*c %d", &worker);
    FILE *log = fopen(argv[1], "a");
    fprintf(log, "NAME %d %d\n", (int)getpid(), worker);
    fclose(log);
    while (access(argv[2] + 1, F_OK) == 0) usleep(10000);
    double big = atof(argv[3]), small = atof(argv[4]);
    printf("%.17g\n", (big + small) - big);
    return 0;
}
"""


class Lab:
    """A corpus in a folder of its own, and the commands to evaluate it."""

    pair = ("--good", "gcc -O0", "--bad", "gcc -O1 -ffast-math")

    def __init__(self, folder):
        self.folder = folder
        self.corpus, self.log, self.scratch = folder / "my corpus", folder / "log", folder / "tmp"
        self.corpus.mkdir()
        self.scratch.mkdir()
        os.mkfifo(self.log)  # what a program writes to a file stays in its view
        self.pipe, self.logged = os.fdopen(os.open(self.log, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0), b""
        self.env = {**os.environ, "TMPDIR": str(self.scratch)}
        self.started = []

    def add(self, name, numbers="1e20 1", source=None, input_name="input.txt"):
        program = self.corpus / name
        program.mkdir(parents=True, exist_ok=True)
        (program / "main.c").write_text(source or PROGRAM.replace("NAME", name))
        (program / input_name).write_text(f"{shlex.join([str(self.log), f'+{self.gate(name)}'])} {numbers}\n")
        return program

    def gate(self, name):
        return self.folder / f"gate-{name}"

    def compiler(self, folder, version):
        """A `gcc` that claims another version."""
        path = self.folder / folder / "gcc"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            f'#!/bin/sh\n[ "$1" = --version ] && exec echo gcc {version}\nexec {shutil.which("gcc")} "$@"\n'
        )
        path.chmod(0o755)
        return path

    def start(self, *words):
        command = [sys.executable, "-m", "ciel", "corpus", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen(command, cwd=self.folder, env=self.env, **pipes))
        return self.started[-1]

    def finish(self, process, status=0):
        stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status and "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def ciel(self, *words, status=0):
        return self.finish(self.start(*words), status)

    def run(self, *words, status=0):
        return self.ciel("run", self.corpus, *self.pair, *words, status=status)

    def runs_of(self, name):
        """The process and its worker, for each run of a program so far."""
        self.logged += self.pipe.read() or b""
        lines = map(str.split, self.logged.decode().splitlines())
        return [(int(pid), int(parent)) for logged, pid, parent in lines if logged == name]

    @staticmethod
    def results(done):
        """What must not depend on where or when a program was evaluated."""
        return [{k: v for k, v in each.items() if k != "stats"} for each in json.loads(done.stdout)["programs"]]

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 300
        while not (value := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.05)
        return value

    @staticmethod
    def gone(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
        except OSError:
            return True


@pytest.fixture
def lab(tmp_path):
    made = Lab(tmp_path)
    yield made
    for process in made.started:
        process.kill()
        process.communicate()
    made.pipe.close()
