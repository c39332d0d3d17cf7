"""`isolate`: from a difference to a verdict.

Most of Ciel is imported only once the compilers are at work, since a small job takes little longer than that import.
"""

from dataclasses import replace

from ciel.program.job import Job
from ciel.result import Result
from ciel.sides.built import shared_clock
from ciel.sides.context import Context, Listener
from ciel.toolchain.sandbox import tracer


def isolate(job: Job, listener: Listener | None = None, reported_as: str | None = None) -> Result:
    """With `reported_as`, the command line that asked for a report, the result has a dossier.

    Ctrl-C raises `Interrupted` once the sides are known to differ.
    """
    with job.runner() as runner:
        context = Context(job, runner, listener)
        runner.start(lambda: tracer(runner))
        runner.start(lambda: shared_clock(context))
        from ciel.instrument.builder import Instrumenter
        from ciel.instrument.origins import with_origins
        from ciel.instrument.reading import Reader
        from ciel.isolation.first_round import first_round
        from ciel.isolation.ordering import searched_with_order
        from ciel.sides.comparison import finished, first_result

        reader = Reader(runner)
        baseline = first_round(context, reader)
        result, instrument = first_result(baseline), None
        if result.verdict != "consistent" or baseline.judge.noisy:
            instrument = Instrumenter(baseline, reader)
            result = searched_with_order(baseline, instrument, result)
        if reported_as:
            from ciel.isolation.report_data import gather

            catalogue = instrument.catalogue if instrument else None
            result = replace(result, dossier=gather(result, baseline, catalogue, context.history, reported_as))
        return finished(with_origins(result, instrument) if instrument else result, context)
