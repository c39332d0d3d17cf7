"""The first round of `isolate`, with the work that the search will need begun beside it."""

from collections.abc import Callable

from ciel.instrument.promotion import promotion_runtime
from ciel.instrument.random_rounding import LONG_RUN, RandomRounding
from ciel.instrument.reading import Reader, View
from ciel.isolation.strategy import FEW_UNITS
from ciel.program.direct import direct_units
from ciel.sides.baseline import Baseline, measure
from ciel.sides.built import BuiltSide, shared_clock
from ciel.sides.context import Context
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.sandbox import tracer
from ciel.toolchain.unit import Language


def first_round(context: Context, reader: Reader) -> Baseline:
    """Also tells the context how long a round is, and the runner which shortcuts the later builds may take."""
    start_more, built_after = _start_early(context, reader), []
    tracer(context.runner)  # what a cold cache costs is no part of a round
    shared_clock(context)
    started = context.elapsed

    def when_built(side: BuiltSide) -> None:
        built_after.append(context.elapsed - started)
        if start_more:
            start_more(side)

    context.keeps_assembly = True
    baseline = measure(context, when_built)
    context.keeps_assembly = False
    building = sum(built_after) if context.runner.jobs > 1 else max(built_after)  # with one job they took turns
    context.round_seconds = building + baseline.good_run.run.seconds + baseline.bad_run.run.seconds
    context.runner.links_quickly = bool(context.job.sources)  # the plain builds are as the user makes them
    context.runner.has_brief_runs = max(baseline.good_run.run.seconds, baseline.bad_run.run.seconds) < LONG_RUN
    return baseline


def _start_early(context: Context, reader: Reader) -> Callable[[BuiltSide], object] | None:
    """Work that the search will need, begun while the first round runs. Its errors come up when it is asked for.
    Returns what should wait until a side is built, so as not to take that side's core."""
    job, runner = context.job, context.runner
    if runner.jobs == 1 or len(job.sources) > FEW_UNITS:
        return None
    if not job.sources:
        return lambda side: runner.start(lambda: _read_project(side, reader))
    units = direct_units(job)
    compiler = Compiler(job.bad.configuration, {unit.language for unit in units}, runner, context.cache)
    runner.start(lambda: [reader.read(View(unit, compiler, job.folder), "bad") for unit in units])
    if runner.jobs > 2 * len(units):
        runner.start(lambda: promotion_runtime(compiler))

    def build_runtime(side: BuiltSide) -> None:
        """One after the other, so that with few cores one is left for the runs and then for the survey."""
        compiler = side.build.compiler
        promotion_runtime(compiler)
        if job.explain and side.name == "good" and not compiler.uses_gpu:
            RandomRounding(frozenset()).runtime(compiler)

    return lambda side: runner.start(lambda: build_runtime(side))


def _read_project(side: BuiltSide, reader: Reader) -> None:
    """Its units are known only once it is built."""
    build = side.build
    if side.name == "bad" and len(build.units) <= FEW_UNITS:
        for unit in build.units:
            if unit.language not in (Language.FORTRAN, Language.OTHER):
                reader.read(View(unit, build.compiler, build.root), side.name)
