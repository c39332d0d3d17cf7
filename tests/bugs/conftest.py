import contextlib

import pytest

from ciel import api
from ciel.program.request import make_job
from ciel.sides.baseline import measure
from ciel.sides.context import Context
from ciel.toolchain.process import Runner


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return [] if "Makefile" in files else [name for name in files if not name.endswith(".h")]


@pytest.fixture
def differing(tmp_path):
    """The baseline of a program, given as its files' texts, whose two sides differ."""
    with contextlib.ExitStack() as stack:

        def make(files, good="gcc -O0", bad="gcc -O2", **settings):
            job = make_job(tmp_path, {"good": good, "bad": bad, "sources": write(tmp_path, files), **settings}, False)
            baseline = measure(Context(job, stack.enter_context(Runner(job.jobs))))
            assert not baseline.agree(baseline.good_run, baseline.bad_run), baseline.good_run.run.stdout
            return baseline

        yield make


@pytest.fixture
def isolated(tmp_path):
    def run(files, good="gcc -O0", bad="gcc -O2", **settings):
        return api.isolate(good, bad, write(tmp_path, files), folder=tmp_path, explain=False, **settings)

    return run
