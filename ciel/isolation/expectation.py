"""`--expect FILE`: the good side is output that was saved on another machine, and cannot be built or promoted.

So Ciel looks for something on this machine that gives that output, in this order:

1. Other flags, or another compiler. That configuration then stands in for the good side in an ordinary search.
2. Promotion of some of the bad side's sites, as where the other machine's math library rounds correctly.
3. Random rounding: the saved numbers lie within the spread.
"""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ciel.errors import CielError
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion
from ciel.isolation import verdict
from ciel.isolation.accuracy import Accuracy, measure_accuracy
from ciel.isolation.interruption import Interrupted
from ciel.isolation.limits import FEW_CULPRITS
from ciel.isolation.stand_ins import stand_ins, strictest
from ciel.isolation.wider import WiderRun
from ciel.localise.localiser import is_wanted
from ciel.oracle import Judge, Observation
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.result import Result, Stats
from ciel.search import Ending, OutOfBudgetError
from ciel.sides.bisecting import fewest
from ciel.sides.built import build_side
from ciel.sides.comparison import finished
from ciel.sides.context import Context, Listener
from ciel.sides.expected import Expectation, measure_against_file
from ciel.sides.repeats import rough_judge
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Ending as RunEnding


@dataclass(frozen=True)
class _StandIn:
    side: Side
    run: Observation
    judge: Judge


@dataclass(frozen=True)
class _Choice:
    """The stand-in to search against, and how far it gives the saved output."""

    side: Side
    reason: str
    is_whole: bool = True
    up_to: str | None = None


def isolate_against_file(job: Job, listener: Listener | None, reported_as: str | None) -> Result:
    """As `verdict.isolate`, for a job with a saved output."""
    with job.runner() as runner:
        context = Context(job, runner, listener)
        expectation = measure_against_file(context)
        found: Result | _Choice = expectation.draft
        if expectation.draft.verdict == "different":
            found = _Search(expectation).run()
        draft = finished(found if isinstance(found, Result) else expectation.draft, context)
    if isinstance(found, Result):
        return draft
    budget = job.budget and max(job.budget - draft.stats.seconds, job.budget / 2)
    sides = found.side, job.bad
    paired = replace(job, sides=sides, expected=None, rules=expectation.rules_for_pair, budget=budget)
    try:
        return _through(found, draft, verdict.isolate(paired, listener, reported_as))
    except Interrupted as interruption:
        raise Interrupted(_through(found, draft, interruption.result)) from None


def _through(choice: _Choice, draft: Result, result: Result) -> Result:
    """`result` is that of the stand-in against the bad side."""
    is_answer = result.verdict in ("isolated", "rounding", "not-floating-point")
    is_open = result.verdict == "consistent" or (is_answer and not choice.is_whole)
    before, after = vars(draft.stats), vars(result.stats)
    stats = Stats(**{name: round(before[name] + after[name], 3) for name in before} | {"sites": after["sites"]})
    return replace(
        result,
        verdict="unresolved" if is_open else result.verdict,
        good=replace(result.good, saved=draft.good.saved),
        reason=" ".join(filter(None, (choice.reason, result.reason))),
        up_to=result.up_to and (choice.up_to or result.up_to),
        differences=draft.differences,
        tolerance=result.tolerance if choice.is_whole and not choice.up_to else draft.tolerance,
        warnings=tuple(dict.fromkeys((*draft.warnings, *result.warnings))),
        stats=stats,
    )


class _Search:
    def __init__(self, expectation: Expectation) -> None:
        self._expectation, self._saved, self._draft = expectation, expectation.saved, expectation.draft
        self._baseline, self._name = expectation.baseline, expectation.draft.good.saved
        self._context, self._bad = self._baseline.context, self._baseline.bad
        self._tried: dict[str, _StandIn | None] = {}

    def run(self) -> Result | _Choice:
        try:
            return self._by_stand_in() or self._by_promotion() or self._by_rounding()
        except OutOfBudgetError:
            return self._unresolved("The budget ran out.")
        except KeyboardInterrupt:
            raise Interrupted(finished(replace(self._unresolved(""), interrupted=True), self._context)) from None

    def _by_stand_in(self) -> Result | _Choice | None:
        self._context.announce(f"looking for a configuration that gives {self._name}")
        own, judge = self._baseline.bad_run, self._baseline.judge
        has_only_more_lines = self._gives(own, judge)
        waiting = stand_ins(self._bad.build.compiler)
        while waiting:
            self._context.check_budget()
            batch, waiting = waiting[: self._context.runner.jobs], waiting[self._context.runner.jobs :]
            for found in filter(None, self._context.runner.map(self._stand_in, batch)):
                if self._gives(found.run, found.judge, whole=has_only_more_lines):
                    return self._chosen(found, f"gives {self._name} on this machine")
        if has_only_more_lines:
            return self._unresolved(
                f"The sides agree in every line that both have, but {self._name} has more. If those are no result, "
                "leave them out with --ignore."
            )
        best = max(filter(None, self._tried.values()), key=self._share_explained, default=None)
        return self._in_part(best) if best and self._share_explained(best) >= 0.5 else None

    def _stand_in(self, configuration: Configuration) -> _StandIn | None:
        """None if it cannot be built, or does not run to its end."""
        if configuration.text not in self._tried:
            self._tried[configuration.text], baseline = None, self._baseline
            spec, timeout = replace(self._bad.spec.under(configuration), name="good"), baseline.timeout(self._bad)
            if baseline.bad_run.run.ending is not RunEnding.EXITED:
                timeout = self._expectation.limit
            with contextlib.suppress(CielError):
                side = build_side(self._context, spec)
                run = side.run(side.build.plain, timeout)
                if run.run.ending is RunEnding.EXITED:
                    # A bad side that stopped early has not shown all the timings.
                    judge = baseline.judge if run.exits_like(baseline.bad_run) else rough_judge(side, run, timeout)
                    self._tried[configuration.text] = _StandIn(spec, run, judge)
        return self._tried[configuration.text]

    def _gives(self, run: Observation, judge: Judge, whole: bool = False) -> bool:
        """Unless it must give the `whole` file, the lines that are like none of the run's are passed over."""
        return judge.agree(self._saved.like(run, without_foreign=not whole), run)

    def _share_explained(self, found: _StandIn) -> float:
        """Of the lines that differ. 0 if the stand-in changes anything to a value that is not the saved one."""
        own, judge = self._baseline.bad_run, found.judge
        left = judge.fields(found.run, self._saved.like(found.run, without_foreign=True))
        changed = judge.fields(found.run, own)
        if not changed or not left.isdisjoint(changed):
            return 0.0
        explained = {field[:2] for field in changed}
        return len(explained) / len(explained | {field[:2] for field in left})

    def _in_part(self, found: _StandIn) -> _Choice:
        accuracy = self._accuracy
        if accuracy and self._gives(found.run, accuracy.loose.judge):
            return replace(self._chosen(found, f"gives {self._name} on this machine, up to rounding"), up_to="rounding")
        judge = accuracy.loose.judge if accuracy else found.judge
        (first, *_) = judge.differences(self._saved.like(found.run, without_foreign=True), found.run, 1)
        choice = self._chosen(found, f"gives part of {self._name} on this machine")
        rest = (
            f" It leaves unexplained '{first.good.strip()}', which is '{first.bad.strip()}' here. If that is no "
            "result, leave it out with --ignore."
        )
        return replace(choice, reason=choice.reason + rest, is_whole=False)

    def _chosen(self, found: _StandIn, deed: str) -> _Choice:
        self._warn_of_foreign_lines(found.run)
        return _Choice(
            found.side,
            f"'{found.side.configuration.text}' {deed}, so it stands in for the good side. The other machine may "
            "have come to the same numbers in another way.",
        )

    def _warn_of_foreign_lines(self, run: Observation) -> None:
        foreign = self._saved.foreign_lines(run, self._context.job.rules)
        if foreign:
            more = f" and {len(foreign) - 1} more" if len(foreign) > 1 else ""
            self._context.warn(f"passed over what only {self._name} has: {foreign[0][:120]!r}{more}")

    @functools.cached_property
    def _instrument(self) -> Instrumenter:
        instrument = Instrumenter(self._bad)
        self._context.count(sites=len(instrument.read()))
        return instrument

    def _by_promotion(self) -> Result | None:
        """Every trial is a plain rebuild, so the answer needs no other confirmation."""
        self._context.announce("promoting the bad side")
        instrument, baseline = self._instrument, self._baseline
        sites = [number for number, site in instrument.catalogue.sites.items() if is_wanted(site, self._context.job)]

        def gives(trial: Sequence[int]) -> bool:
            program = instrument.build(self._bad, [Promotion(frozenset(trial))])
            return self._gives(self._bad.run_once(program, baseline.timeout(self._bad)), baseline.judge)

        is_given = self._context.attempt("promote the bad side", lambda: bool(sites) and gives(sites))
        if not is_given:
            return None
        ending, found = fewest(self._context, sites, gives, most=FEW_CULPRITS)
        if ending is not Ending.MINIMAL:
            return None
        self._warn_of_foreign_lines(baseline.bad_run)
        return replace(
            self._draft,
            verdict="isolated",
            confirmed=True,
            promotion="exact",
            up_to="bits",
            culprits=places.culprits(instrument.catalogue, found),
            reason=f"No other flags give {self._name} here, so there is no good side with which to find the cause.",
        )

    @functools.cached_property
    def _accuracy(self) -> Accuracy | None:
        baseline = self._baseline
        if baseline.bad_run.run.ending is not RunEnding.EXITED:
            return None
        good_run = self._saved.like(baseline.bad_run, without_foreign=True)
        return measure_accuracy(replace(baseline, good_run=good_run), self._instrument, None)

    def _by_rounding(self) -> Result | _Choice:
        accuracy = self._accuracy
        if not accuracy:
            return self._unresolved("")
        if accuracy.is_within_spread:
            self._warn_of_foreign_lines(self._baseline.bad_run)
            return replace(
                accuracy.with_nearer(self._draft, WiderRun(self._baseline, self._instrument).result()),
                verdict="rounding",
                reason=f"Rounding alone moves every number as far. Nothing here gave {self._name} to the last digit, "
                "so the cause is not confirmed.",
                tolerance=accuracy.tolerance or self._draft.tolerance,
                sensitive=accuracy.sensitive,
            )
        strict = self._stand_in(strictest(self._bad.build.compiler))
        for found in filter(None, (strict, *self._tried.values())):
            if self._gives(found.run, accuracy.loose.judge):
                return self._in_part(found)
        result = self._unresolved(
            "The difference is more than rounding explains. Check that the source and the input are the same, and "
            "leave out lines that describe the machine with --ignore."
        )
        return accuracy.with_numbers(result)

    def _unresolved(self, reason: str) -> Result:
        tried = ", ".join(f"'{text}'" for text in sorted(self._tried) if self._tried[text])
        said = f"None of these gives {self._name} here: {tried}." if tried else ""
        return replace(self._draft, verdict="unresolved", reason=f"{reason} {said}".strip())
