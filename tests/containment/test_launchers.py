"""`srun`, whose tasks a daemon starts. A mock of it shows that they stay in the view."""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import ciel
from ciel.errors import CielError
from ciel.program.launchers import names_srun, shared_scratch
from ciel.program.workspace import Workspace
from ciel.toolchain.cache import cache_folder
from ciel.toolchain.process import Runner

MOCK = [sys.executable, "-IS", str(Path(__file__).with_name("mock_srun.py"))]


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Starts the daemon, and puts its `srun` on the PATH."""
    with contextlib.ExitStack() as stack:
        address = str(Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))) / "socket")
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "srun").write_text(f'#!/bin/sh\nexec {shlex.join([*MOCK, address])} "$@"\n')
        (tmp_path / "bin" / "srun").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

        def start(*hidden):
            daemon = stack.enter_context(subprocess.Popen([*MOCK, "daemon", address, *hidden], stdout=subprocess.PIPE))
            stack.callback(daemon.kill)
            assert daemon.stdout.readline() == b"ready\n"

        yield start


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("options", ["-n 3", "-ln3", "--ntasks 3 -N 1 --", "--ntasks=3 --export NONE"])
def test_tasks_share_the_view_and_change_no_file(write, slurm, options):
    slurm()
    folder = write("data", "old\n")
    task = 'echo "$CIEL_MARK" >> ../data; /bin/cat note > ../made$SLURM_PROCID'
    script = f"mkdir new && cd new && echo seen > note && srun {options} /bin/sh -c {shlex.quote(task)}"
    with Runner() as runner, Workspace(folder, runner).view() as view:
        finished = view.run(["sh", "-c", script], {"CIEL_MARK": "task"})
        assert finished.ok, finished.errors
        written = {name: path.read_text() for name, path in view.written().items()}
    assert written == {
        "data": "old\n" + "task\n" * 3,
        **dict.fromkeys(("new/note", "made0", "made1", "made2"), "seen\n"),
    }
    assert contents(folder) == {"data": "old\n"}


@pytest.mark.parametrize(
    "command",
    [
        "srun -o data true",
        "srun -lodata true",
        "srun --out=data true",
        "srun --task-prolog ./data true",
        "srun --multi-prog data",
        "srun --container-image=x true",
        "srun -n 1 true : -e data true",
        "env SLURM_STDOUTMODE=data srun true",
    ],
)
def test_options_that_would_escape_the_view_are_refused(write, slurm, command):
    refused = pytest.raises(CielError, match=r"files unchanged: it gives srun \S+, with which")
    with Runner() as runner, Workspace(write("data", ""), runner).view() as view, refused:
        view.run(command.split())


def test_a_node_that_cannot_see_the_scratch_folder_runs_nothing(write, slurm):
    folder = write("data", "old\n")
    with Runner() as runner, Workspace(folder, runner).view() as view:
        slurm(str(runner.scratch))
        with pytest.raises(CielError, match=r"(?s)srun started no task.*set TMPDIR.*No such file"):
            view.run(["srun", "rm", "data"])
    assert contents(folder) == {"data": "old\n"}


def test_a_task_ends_when_its_view_does(write, slurm):
    """The task holds a lock for as long as it lives."""
    slurm()
    folder = write("lock", "")
    with Runner() as runner:
        started = runner.scratch / "started"
        os.mkfifo(started)
        script = f"srun sh -c 'exec < lock; flock 0; echo > {started}; sleep 1000' & cat {started}"
        with Workspace(folder, runner).view() as view:
            assert view.run(["sh", "-c", script]).ok
        assert subprocess.run(["flock", "--wait", "120", folder / "lock", "true"], check=False).returncode == 0


def test_a_difference_is_isolated_through_srun(write, slurm, fma):
    slurm()
    folder = write(
        "m.c",
        r"""
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            double a = atof(argv[1]), b = atof(argv[2]);
            double area = a * a - b * b;
            fprintf(fopen("result", "w"), "%.17g\n", area);
        }
        """,
    )
    result = ciel.isolate(
        "gcc -O2", "gcc -O2 -mfma", ["m.c"], ["0.1", "0.1"], folder=folder, run="srun -n 1", explain=False
    )
    assert (result.verdict, [item.line for item in result.culprits]) == ("isolated", [5])
    assert [path.name for path in folder.iterdir()] == ["m.c"]


def test_the_scratch_folder_leaves_a_local_disk_for_srun(write, monkeypatch):
    folder = write("job.sh", "srun ./app")
    monkeypatch.setattr(tempfile, "tempdir", "/proc")  # any other file system than the project's
    monkeypatch.delenv("SLURM_JOB_NUM_NODES", raising=False)
    assert names_srun(folder, "sh job.sh")
    assert not names_srun(folder, "mpirun ./app")
    assert shared_scratch(folder) == cache_folder()
    monkeypatch.setattr(tempfile, "tempdir", str(folder.parent))
    assert shared_scratch(folder) is None
