"""`isolate`: from a difference to a verdict."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion, promotion_runtime
from ciel.instrument.random_rounding import RandomRounding
from ciel.instrument.reading import Reader, View
from ciel.isolation.advice import FlagAdvice
from ciel.isolation.partial import Interrupted, so_far
from ciel.isolation.strategy import FEW_UNITS, Strategy
from ciel.program.direct import direct_units
from ciel.program.job import Job
from ciel.promote.promotion import Strength
from ciel.result import Result
from ciel.sides.baseline import Baseline, measure
from ciel.sides.built import BuiltSide, shared_clock
from ciel.sides.comparison import finished, first_result, instability
from ciel.sides.context import Context, Listener
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Runner
from ciel.toolchain.sandbox import tracer

_CHEAP_RUN = 0.1
"""Seconds. A search that failed, or whose runs are this cheap, is worth one more look at each side."""


def isolate(job: Job, listener: Listener | None = None, reported_as: str | None = None) -> Result:
    """With `reported_as`, the command line that asked for a report, the result has a dossier.

    Ctrl-C raises `Interrupted` once the sides are known to differ.
    """
    with Runner(job.jobs) as runner:
        context, reader = Context(job, runner, listener), Reader(runner)
        baseline = _first_round(context, reader)
        result, catalogue = first_result(baseline), None
        if result.verdict == "different":
            instrument = Instrumenter(baseline, reader)
            result, catalogue = _searched(baseline, instrument, result), instrument.catalogue
        if reported_as:
            from ciel.isolation.report_data import gather

            result = replace(result, dossier=gather(result, baseline, catalogue, context.history, reported_as))
        return finished(result, context)


def _first_round(context: Context, reader: Reader) -> Baseline:
    """Also tells the context how long a round is."""
    start_more, built_after = _start_early(context, reader), []
    clock = context.runner.start(lambda: shared_clock(context))
    tracer(context.runner)  # what a cold cache costs is no part of a round
    clock.result()
    started = context.elapsed

    def when_built(side: BuiltSide) -> None:
        built_after.append(context.elapsed - started)
        if start_more:
            start_more(side)

    baseline = measure(context, when_built)
    building = sum(built_after) if context.runner.jobs > 1 else max(built_after)  # with one job they took turns
    context.round_seconds = building + baseline.good_run.run.seconds + baseline.bad_run.run.seconds
    return baseline


def _start_early(context: Context, reader: Reader) -> Callable[[BuiltSide], object] | None:
    """Work that the search will need, begun while the first round runs. Its errors come up when it is asked for.
    Returns what should wait until a side is built, so as not to take that side's core."""
    job, runner = context.job, context.runner
    if runner.jobs == 1 or not 0 < len(job.sources) <= FEW_UNITS:
        return None
    units = direct_units(job)
    compiler = Compiler(job.bad.configuration, {unit.language for unit in units}, runner, context.cache)
    runner.start(lambda: [reader.read(View(unit, compiler, job.folder), "bad") for unit in units])
    if runner.jobs > 2 * len(units):
        runner.start(lambda: promotion_runtime(compiler))

    def build_runtime(side: BuiltSide) -> None:
        runner.start(lambda: promotion_runtime(side.build.compiler))
        if job.explain and side.name == "good" and not side.build.compiler.uses_gpu:
            runner.start(lambda: RandomRounding(frozenset()).runtime(side.build.compiler))

    return build_runtime


def _searched(baseline: Baseline, instrument: Instrumenter, draft: Result) -> Result:
    context = baseline.context
    with contextlib.closing(FlagAdvice(baseline)) as advice:
        strategy = Strategy(baseline, instrument, advice, draft)
        try:
            strategy.known = result = strategy.run()
            quick = _CHEAP_RUN if result.confirmed else None
            change = None if result.verdict == "not-floating-point" else instability(baseline, quick)
            if change:
                result = replace(draft, verdict="unstable", reason=change, tolerance=None)
            if result.verdict == "unresolved":
                result = replace(result, flags=advice.result())
        except KeyboardInterrupt:
            result = so_far(strategy.known, instrument.catalogue, context.history, advice.so_far())
            raise Interrupted(finished(result, context)) from None
    for readings in instrument.readings.values():
        for parsed in (reading.parsed for reading in readings.values() if reading.parsed.errors):
            context.warn(f"part of {parsed.main} could not be read, so sites may be missed: {parsed.errors[0]}")
    context.count(sites=len(instrument.catalogue.sites))
    unbuildable = [site for strength in Strength for site in instrument.unbuildable(Promotion(frozenset(), strength))]
    return replace(result, left_out=places.left_out(instrument, unbuildable))
