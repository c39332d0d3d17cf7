import json
import os
import socket
import subprocess
import sys

import pytest

pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ISOLATE = ("--no-explain", "--json", "-", "--timeout", "300")


class Dask:
    def __init__(self, lab):
        self.lab, self.processes = lab, []
        self.scheduler = self.launch("scheduler", ["--port", "0", "--scheduler-file", "scheduler.json"])
        self.address = lab.until(self.read_address)

    def read_address(self):
        try:
            return json.loads((self.lab.folder / "scheduler-0" / "scheduler.json").read_text())["address"]
        except (OSError, ValueError):
            return None

    def launch(self, role, words, **env):
        home = self.lab.folder / f"{role}-{len(self.processes)}"
        home.mkdir()
        env = {**os.environ, "TMPDIR": str(home), "CIEL_CACHE_DIR": str(home / "cache"), **env}
        with (home / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", role, *words, *LOOPBACK]
            self.processes.append(subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log))
        self.processes[-1].home = home
        return self.processes[-1]

    def worker(self, *words, **env):
        process = self.launch("worker", [self.address, "--nthreads", "1", "--no-nanny", *words], **env)
        self.lab.until(lambda: "Registered to" in (process.home / "log").read_text())
        return process

    def start_run(self, *words):
        return self.lab.start("run", self.lab.corpus, *self.lab.pair, "--scheduler", self.address, *words)


@pytest.fixture
def dask(lab):
    cluster = Dask(lab)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


def parent_of(pid):
    import psutil

    return psutil.Process(pid).ppid()


def test_two_workers_match_the_local_pool_also_when_one_is_killed(lab, dask):
    for name, numbers in (("a", "1e20 1"), ("b", "2 1"), ("c", "1e20 3"), ("d", "4 1")):
        lab.add(name, numbers)
    lab.add("broken", source="this is not C")
    nested = lab.add("nested", source='#include "../shared.h"\n#include "deep/own.h"\nint main(void) { return A + B; }')
    (lab.corpus / "shared.h").write_text("#define A 0\n")
    (nested / "deep").mkdir()
    (nested / "deep" / "own.h").write_text("#define B 0\n")
    workers = {process.pid: process for process in (dask.worker(), dask.worker())}

    lab.gate("c").touch()
    process = dask.start_run(*ISOLATE, "--store", "cluster.db")
    [(program, evaluator), *_] = lab.until(lambda: lab.runs_of("c"))
    workers[parent_of(evaluator)].kill()
    lab.until(lambda: lab.gone(program) and lab.gone(evaluator))
    lab.gate("c").unlink()
    remote = lab.results(lab.finish(process))

    assert [each["verdict"] for each in remote] == ["isolated", "consistent", "error", "isolated", *["consistent"] * 2]
    assert remote == lab.results(lab.run(*ISOLATE, "--store", "local.db"))


def test_work_stops_with_its_coordinator_and_a_lost_scheduler_is_an_error(lab, dask):
    lab.add("a")
    lab.gate("a").touch()
    dask.worker()
    process = dask.start_run(*ISOLATE)
    [(program, evaluator), *_] = lab.until(lambda: lab.runs_of("a"))
    process.kill()
    lab.until(lambda: lab.gone(program) and lab.gone(evaluator))

    process = dask.start_run(*ISOLATE)
    lab.until(lambda: {worker for _, worker in lab.runs_of("a")} - {evaluator})
    dask.scheduler.kill()
    assert "resumes" in lab.finish(process, 2).stderr


def test_workers_with_another_compiler_are_reported_whenever_they_join(lab, dask):
    for name in "abcd":
        lab.add(name)
    lab.gate("a").touch()
    dask.worker()
    process = dask.start_run("--no-isolate", "--timeout", "300", "--store", "run.db")
    lab.until(lambda: lab.runs_of("a"))
    dask.worker(PATH=f"{lab.compiler('other', '99.0').parent}:{os.environ['PATH']}")
    late = lab.finish(process, 2).stderr
    assert "gcc 99.0" in late and "tcp://127.0.0.1:" in late
    assert {each["name"] for each in lab.results(lab.ciel("report", "run.db", "--json", "-"))} <= {"b"}

    at_the_start = lab.finish(dask.start_run(), 2).stderr
    assert "gcc 99.0 on tcp://127.0.0.1:" in at_the_start and "to evaluate" not in at_the_start


def test_gpu_programs_go_to_workers_that_declare_one(lab, dask):
    program = lab.add("a")
    (program / "main.c").rename(program / "main.cu")
    # A compiler that only the GPU's worker has, as on a cluster whose login node has no toolkit.
    compiler = lab.compiler("toolkit", "1.0").rename(lab.folder / "toolkit" / "nvcc-0")
    lab.pair = ("--good", "gcc", "--bad", "nvcc-0")
    dask.worker()
    assert "--resources GPU=N" in lab.finish(dask.start_run("--wait", "0.1"), 2).stderr

    chosen = dask.worker(
        "--resources", "GPU=1", PATH=f"{compiler.parent}:{os.environ['PATH']}", CUDA_VISIBLE_DEVICES=""
    )
    stderr = lab.finish(dask.start_run(), 2).stderr
    address = stderr.partition("on the worker ")[2].partition(",")[0]
    assert "needs an NVIDIA GPU" in stderr and address in (chosen.home / "log").read_text().partition("Waiting")[0]


def test_an_address_with_no_scheduler_exits_2(lab):
    lab.add("a")
    assert "--scheduler is empty" in lab.run("--scheduler", "", status=2).stderr
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in lab.run("--scheduler", address, status=2).stderr
        for mistaken in (address.replace("tcp", "http"), "tcp://127.0.0.1:port"):
            stderr = lab.run("--scheduler", mistaken, status=2).stderr
            assert "cannot reach a Dask scheduler" in stderr and "Traceback" not in stderr
