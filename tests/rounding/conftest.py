import contextlib
import functools
import shutil
from pathlib import Path

import pytest

from ciel.instrument.builder import Instrumenter
from ciel.instrument.random_rounding import RandomRounding
from ciel.oracle import calibrate
from ciel.program.request import make_job
from ciel.rounding.digits import digits
from ciel.rounding.rounder import Rounder
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def job_of(tmp_path):
    """A job with one side, for a file of programs/ or at an absolute path."""

    def make(source, configuration, **settings):
        if not shutil.which(tool := configuration.split()[0]):
            pytest.skip(f"{tool} is not installed")
        shutil.copy(PROGRAMS / source, tmp_path)
        sources = {} if "build" in settings else {"sources": [Path(source).name]}
        return make_job(tmp_path, {"bad": configuration, **sources, **settings}, sides=("bad",))

    return make


@pytest.fixture
def measure(job_of):
    return lambda *arguments, **settings: digits(job_of(*arguments, **settings))


@pytest.fixture
def rounder_of(job_of):
    with contextlib.ExitStack() as stack:

        def make(*arguments, **settings):
            job = job_of(*arguments, **settings)
            side = build_side(Context(job, stack.enter_context(Runner(2))), job.bad)
            instrument, runs = Instrumenter(side), [side.run(side.build.plain, 60) for _ in range(2)]
            return Rounder(instrument, side, instrument.read(), calibrate(job.rules, runs, runs), 120)

        yield make


@pytest.fixture(scope="module")
def runtime_of():
    """The objects that a C program is linked with to round at random, by its compiler's name."""
    with Runner(1) as runner:

        @functools.cache
        def objects(name, run_seconds=0.0):
            compiler = Compiler(Configuration.parse(name), {Language.C}, runner, Cache())
            return RandomRounding(frozenset(), run_seconds=run_seconds).runtime(compiler).objects

        yield objects
