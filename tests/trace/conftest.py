from dataclasses import replace
from pathlib import Path

import pytest

from ciel.program.request import make_job
from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Runner
from ciel.trace.recording import Recorder
from ciel.trace.subjects import built
from ciel.trace.tracing import Options, trace


@pytest.fixture(scope="session")
def programs():
    return Path(__file__).with_name("programs")


@pytest.fixture
def runner():
    with Runner() as runner:
        yield runner


@pytest.fixture
def recorder(runner):
    return Recorder(runner, Cache())


@pytest.fixture
def subjects(runner):
    def subjects(folder, good, bad, **given):
        return built(make_job(folder, {"good": good, "bad": bad, **given}), runner)[0]

    return subjects


@pytest.fixture
def traced(runner, subjects):
    def traced(folder, good, bad, options=None, **given):
        return trace(subjects(folder, good, bad, **given), options or Options(), runner)

    return traced


@pytest.fixture
def unmarked(runner, subjects):
    """Reads the line tables alone, as for existing executables."""

    def unmarked(folder, good, bad, **given):
        return trace([replace(side, marked=None) for side in subjects(folder, good, bad, **given)], Options(), runner)

    return unmarked
