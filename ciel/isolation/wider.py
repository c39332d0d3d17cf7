"""The run in higher precision by which `isolate` tells which side is right. It is made beside other work."""

from __future__ import annotations

import functools
from concurrent.futures import Future
from typing import TYPE_CHECKING

from ciel.instrument.builder import Instrumenter
from ciel.sides.baseline import Baseline

if TYPE_CHECKING:
    from ciel.rounding.precise import PreciseRun


class WiderRun:
    """It costs two builds and three runs, and is not made unless the job wants it."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter) -> None:
        self._context, self._run = baseline.context, functools.partial(_precise_run, baseline, instrument)
        self._baseline, self._instrument = baseline, instrument
        self._started: Future[PreciseRun | None] | None = None

    def start(self) -> None:
        """Every unit must have been read."""
        context = self._context
        if context.job.explain and context.job.precise and not self._started:
            self._started = context.runner.start(
                lambda: context.attempt("run the program in higher precision", self._run)
            )

    def start_if_cheap(self) -> None:
        """Before it is known to be needed, for a core that the search leaves idle. If neither side may change its
        arithmetic, the answer is seldom an expression, and then comes without numbers."""
        baseline, context = self._baseline, self._context
        is_small = len(context.job.sources) == 1 and context.runner.has_brief_runs
        is_cheap = is_small and not baseline.good.build.compiler.device
        if is_cheap and baseline.may_change_arithmetic and self._instrument.has_read_all and context.runner.jobs > 1:
            self.start()

    def result(self) -> PreciseRun | None:
        self.start()
        if self._started and not self._started.done():
            self._context.announce("running in higher precision")
        return self._started.result() if self._started else None


def _precise_run(baseline: Baseline, instrument: Instrumenter) -> PreciseRun:
    """The wider program is built as the good side is, so it can judge only a bad side that is the same program."""
    from ciel.explain.conditional import different_code
    from ciel.rounding.precise import PreciseRun, cannot, precise_run

    sides = baseline.good, baseline.bad
    good, bad = (
        {name for item in instrument.readings[side].values() for name in item.dialect.definitions} for side in sides
    )
    environments = {(side.spec.configuration.environment, side.spec.run) for side in sides}
    if (good ^ bad) - {"-DNDEBUG"} or len(environments) > 1 or different_code(instrument, sides):
        return PreciseRun(None, cannot("the sides differ in their macros or their environment, not only in arithmetic"))
    return precise_run(instrument, baseline.good, baseline.timeout(baseline.good))
