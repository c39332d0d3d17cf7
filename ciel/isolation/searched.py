"""Runs the search to its end, or as far as it came, and checks that the difference was steady all along."""

import contextlib
from dataclasses import replace

from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion
from ciel.isolation.advice import FlagAdvice
from ciel.isolation.interruption import Interrupted
from ciel.isolation.partial import so_far
from ciel.isolation.strategy import Strategy
from ciel.promote.promotion import Strength
from ciel.result import Result
from ciel.sides.baseline import Baseline
from ciel.sides.comparison import finished, instability

_CHEAP_RUN = 0.1
"""Seconds. A search that failed, or whose runs are this cheap, is worth one more look at each side."""


def searched(baseline: Baseline, instrument: Instrumenter, draft: Result) -> Result:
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
