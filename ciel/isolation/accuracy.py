"""What rounding alone does to the good side's output, as `isolate` uses it.

The *spread* of a number is its largest change in some runs whose operations round at random. A difference within the
spread is one that the program does not settle; one beyond it has another cause.
"""

import functools
from dataclasses import replace

from ciel.explain.explainer import without_contradiction
from ciel.instrument.builder import Instrumenter
from ciel.instrument.random_rounding import RandomRounding
from ciel.localise.survey import Survey
from ciel.oracle.spread import Spread
from ciel.result import Result, Sensitive
from ciel.rounding.nearer import with_precise
from ciel.rounding.numbers import compared_numbers, tolerance
from ciel.rounding.precise import PreciseRun
from ciel.rounding.rounder import RUNS, Rounder
from ciel.rounding.sensitive import sensitive
from ciel.rounding.sharing import Sharing
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.toolchain.memo import Memo

_MORE_RUNS = (16, 32, 64)
_MORE_ROUNDS, _MORE_SECONDS = 3, 30.0
"""The further runs may take as long as the larger of these."""
_SPARE_SECONDS = 2.0


class Accuracy:
    def __init__(self, baseline: Baseline, rounder: Rounder, spread: Spread) -> None:
        self._baseline, self._rounder, self.spread = baseline, rounder, spread
        self._places: Memo[tuple[Sensitive, ...]] = Memo()
        self.loose = replace(baseline, judge=rounder.allowing(spread))
        """The baseline under a comparison that sees only what lies beyond the spread."""

    @functools.cached_property
    def is_within_spread(self) -> bool:
        """A bad side that stops early, as at a failed test, is judged by what it wrote, if rounding stops it there."""
        good, bad = self._baseline.good_run, self._baseline.bad_run
        if good.exits_like(bad):
            return self.loose.agree(good, bad)
        return bool(self.spread.ending_like(bad)) and self.spread.agree_until_it_ends(self.loose.judge, good, bad)

    @property
    def reason(self) -> str:
        """For a difference within the spread."""
        good, bad, spread = self._baseline.good_run, self._baseline.bad_run, self.spread
        said = "Too many expressions differ to list, and rounding alone moves every number as far."
        if not good.exits_like(bad):
            return (
                f"{said} It also decides how the program ends: the bad side {bad.run.describe()}, and so did "
                f"{len(spread.ending_like(bad))} of {len(spread.runs)} runs of the good side with random rounding, at "
                "the same point. What the bad side did not reach was not compared."
            )
        if spread.reshaped and spread.effect(bad).reshaped:
            return f"{said} It also changes which lines are written; only those that both sides have were compared."
        return said

    @property
    def keeps_good_output(self) -> bool:
        """Whether the program that was rounded, whose locals are poisoned, computes what the plain one does."""
        return self.loose.agree(self._baseline.good_run, self.spread.reference)

    @property
    def tolerance(self) -> str | None:
        return tolerance(self.spread)

    @property
    def sensitive(self) -> tuple[Sensitive, ...]:
        """Costs some twenty runs, and no build, in the first thread that asks."""
        find = functools.partial(sensitive, self._rounder, self.spread)
        return self._places.get(None, lambda: self._baseline.context.attempt("find the sensitive places", find) or ())

    def sensitive_sites(self) -> Trial:
        """All on the lines of the sensitive places, since an operation is fused or regrouped with its neighbours."""
        catalogue = self._rounder.instrument.catalogue
        lines = {(place.file, line) for place in self.sensitive for line in range(place.line, place.end_line + 1)}
        return frozenset(n for n, site in catalogue.sites.items() if (site.file, catalogue.line(n)) in lines)

    def with_nearer(self, result: Result, run: PreciseRun | None) -> Result:
        """With the numbers, and which side is nearer to the result in higher precision."""
        baseline, result = self._baseline, self.with_numbers(result)
        if not run:
            return result
        sides = baseline.good_run, baseline.bad_run
        numbers, note = with_precise(result.numbers, baseline.judge, self.spread, run, *sides)
        return without_contradiction(replace(result, numbers=numbers, precise_note=note or None))

    def with_numbers(self, result: Result) -> Result:
        """Where a strict good side differs from the program that was rounded, that one read a poisoned local or other
        garbage, and its spread says nothing."""
        good, bad, judge = self._baseline.good_run, self._baseline.bad_run, self.loose.judge
        is_strict = not self._baseline.good.build.compiler.may_change_arithmetic
        spoilt = judge.fields(good, self.spread.reference) if is_strict else ()
        numbers = compared_numbers(self.spread, judge, good, bad, without=spoilt)
        if self.is_within_spread:  # then a number that one side lacks is not beyond it
            numbers = tuple(replace(number, beyond=False) for number in numbers)
        return replace(result, numbers=numbers, rounding_runs=len(self._rounder.random_runs))


def _with_enough_runs(baseline: Baseline, rounder: Rounder, spread: Spread) -> Accuracy:
    """More runs, while the difference seems to lie beyond the spread. In a few runs, the operands of a cancellation
    that is evaluated once can always round alike. And where rounding changes the program's course, a few runs show only
    some of the courses that it can take."""
    accuracy, started = Accuracy(baseline, rounder, spread), baseline.context.elapsed
    patience = max(_MORE_SECONDS, _MORE_ROUNDS * (baseline.context.round_seconds or 0))
    steps = dict.fromkeys(_MORE_RUNS, patience) if spread.reshaped else {RUNS: patience, 2 * RUNS: _SPARE_SECONDS}
    for runs, seconds in steps.items() if not rounder.failures else ():
        cost = (runs - len(rounder.random_runs)) * spread.reference.run.seconds
        if accuracy.is_within_spread or baseline.context.elapsed - started + cost > seconds:
            break
        if cost > 0:
            accuracy = Accuracy(baseline, rounder, rounder.spread(runs) or accuracy.spread)
    return accuracy


def measure_accuracy(
    baseline: Baseline, instrument: Instrumenter, survey: Survey | None, sharing: Sharing | None = None
) -> Accuracy | None:
    """Every unit must have been read. None, with a warning, if the program cannot be rounded at random."""
    context, good = baseline.context, baseline.good
    sites = frozenset(instrument.catalogue.sites)

    def measure() -> Accuracy | None:
        probe = RandomRounding(sites, run_seconds=baseline.good_run.run.seconds)
        program = survey.program_with(instrument, probe) if survey else None
        timeout = baseline.timeout(good)
        rounder = Rounder(instrument, good, sites, baseline.judge, timeout, program, probe.run_seconds, sharing)
        spread = rounder.spread()
        if not spread:
            context.warn(f"could not measure how far rounding moves the output: {rounder.obstacle}")
            return None
        return _with_enough_runs(baseline, rounder, spread)

    return context.attempt("measure how far rounding moves the output", measure)
