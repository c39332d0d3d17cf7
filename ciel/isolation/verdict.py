"""`isolate`: from a difference to a verdict."""

from collections.abc import Callable
from dataclasses import replace

from ciel.bugs.checks import find_bug
from ciel.errors import CielError
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import promotion_runtime
from ciel.instrument.reading import Reader, View
from ciel.isolation.advice import FlagAdvice
from ciel.isolation.doubts import doubts, gather_facts
from ciel.isolation.effects import by_effect
from ciel.isolation.limits import MOST_CULPRITS
from ciel.isolation.partial import Interrupted, narrowest, with_region
from ciel.localise.localiser import Answer, Localiser, is_in_files, is_wanted
from ciel.localise.ranking import rank
from ciel.mixing.mixer import suspect_units
from ciel.mixing.objects import bisect_objects
from ciel.program.direct import direct_units
from ciel.program.job import Job
from ciel.promote.promotion import Strength
from ciel.result import Evidence, Result
from ciel.search import Ending
from ciel.sides.baseline import Baseline, measure
from ciel.sides.built import BuiltSide
from ciel.sides.comparison import finished, first_result, instability
from ciel.sides.context import Context, Listener
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.process import Runner

_FEW_UNITS = 2
"""Up to this many units are all read; of more, those that matter are found first."""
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
            result, catalogue = _Isolation(baseline, instrument, result).run(), instrument.catalogue
        if reported_as:
            from ciel.isolation.report_data import gather

            result = replace(result, dossier=gather(result, baseline, catalogue, context.history, reported_as))
        return finished(result, context)


def _first_round(context: Context, reader: Reader) -> Baseline:
    """Also tells the context how long a round is."""
    start_more, built_after = _start_early(context, reader), []

    def when_built(side: BuiltSide) -> None:
        built_after.append(context.elapsed)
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
    if runner.jobs == 1 or not 0 < len(job.sources) <= _FEW_UNITS:
        return None
    units = direct_units(job)
    compiler = Compiler(job.bad.configuration, {unit.language for unit in units}, runner, context.cache)
    runner.start(lambda: [reader.read(View(unit, compiler, job.folder), "bad") for unit in units])
    if runner.jobs > 2 * len(units):
        runner.start(lambda: promotion_runtime(compiler))
    return lambda side: runner.start(lambda: promotion_runtime(side.build.compiler))


class _Isolation:
    def __init__(self, baseline: Baseline, instrument: Instrumenter, draft: Result) -> None:
        self._baseline, self._instrument, self._draft = baseline, instrument, draft
        self._context, self._job = baseline.context, baseline.context.job
        self._strengths = [Strength(self._job.promote)] if self._job.promote else list(Strength)
        self._localiser: Localiser | None = None
        self._advice = FlagAdvice(baseline)
        self._known: Result | None = None
        """The answer, once there is one that is only being added to."""

    def run(self) -> Result:
        try:
            return self._finish(self._verdict())
        except KeyboardInterrupt:
            raise Interrupted(finished(self._so_far(), self._context)) from None
        finally:
            self._advice.close()

    def _so_far(self) -> Result:
        result = self._known
        if not result:
            result = with_region(self._draft, self._instrument.catalogue, narrowest(self._context.history))
            result = replace(result, reason="The search was interrupted. Run again to go on from here.")
        return replace(result, flags=result.flags or self._advice.so_far(), interrupted=True)

    def _finish(self, result: Result) -> Result:
        self._known = result
        quick = _CHEAP_RUN if result.confirmed else None
        if result.verdict != "not-floating-point" and (change := instability(self._baseline, quick)):
            result = replace(self._draft, verdict="unstable", reason=change, tolerance=None)
        if result.verdict == "unresolved":
            result = replace(result, flags=self._advice.result())
        unbuildable = [
            n for trials in (self._localiser.trials.values() if self._localiser else ()) for n in trials.unbuildable
        ]
        for readings in self._instrument.readings.values():
            for parsed in (reading.parsed for reading in readings.values() if reading.parsed.errors):
                self._context.warn(
                    f"part of {parsed.main} could not be read, so sites may be missed: {parsed.errors[0]}"
                )
        self._context.count(sites=len(self._instrument.catalogue.sites))
        return replace(result, left_out=places.left_out(self._instrument, unbuildable))

    def _verdict(self) -> Result:
        everything = [unit.key for unit in self._baseline.bad.build.units]
        filtered = self._job.files or self._job.functions
        suspects = suspect_units(self._baseline) if len(everything) > _FEW_UNITS and not filtered else None
        if suspects and len(suspects) < len(everything) and (answer := self._search(suspects, self._strengths[:1])):
            return self._conclude(answer)
        if answer := self._search(everything, self._strengths):
            return self._conclude(answer)
        if evidence := find_bug(self._baseline, settled=False, reader=self._instrument.reader):
            return self._not_floating_point(evidence)
        if self._localiser and (
            answer := self._useful(self._localiser.search(self._strengths[0], thorough=True, most=MOST_CULPRITS))
        ):
            return self._conclude(answer)
        return self._by_objects()

    def _search(self, keys: list[str], strengths: list[Strength]) -> Answer | None:
        self._context.announce("reading the sources")
        catalogue = self._instrument.catalogue
        read = self._instrument.read(set(keys))
        sites = frozenset(number for number in read if is_wanted(catalogue.sites[number], self._job))
        if read and not sites:
            known = [catalogue.sites[number] for number in read]
            functions = {site.function for site in known if is_in_files(site, self._job)} - {""}
            names = sorted(functions or {site.file for site in known})
            raise CielError(
                "no floating-point expression is in the files and functions named by --file and --function; "
                f"there are some in {', '.join(names[:12])}{' and more' * (len(names) > 12)}"
            )
        if not sites:
            return None
        self._localiser = localiser = Localiser(self._baseline, self._instrument, sites)
        return next(
            (
                answer
                for strength in strengths
                if (answer := self._useful(localiser.search(strength, most=MOST_CULPRITS)))
            ),
            None,
        )

    @staticmethod
    def _useful(answer: Answer) -> Answer | None:
        if answer.found.ending is Ending.WIDESPREAD:
            answer = replace(answer, confirmed=answer.trials.confirm(answer.found.sites))
        return answer if answer.confirmed or answer.found.ending is Ending.OUT_OF_BUDGET else None

    def _conclude(self, answer: Answer) -> Result:
        catalogue, sites = self._instrument.catalogue, answer.found.sites
        if (
            answer.confirmed
            and self._may_hide_a_bug(answer)
            and (evidence := find_bug(self._baseline, settled=True, reader=self._instrument.reader))
        ):
            return self._not_floating_point(evidence)
        result = replace(self._draft, confirmed=answer.confirmed)
        if answer.confirmed:
            result = replace(result, promotion=answer.trials.strength.value)
        if answer.found.ending is Ending.MINIMAL:
            for culprit in places.culprits(catalogue, answer.bystanders):
                self._context.warn(
                    f"the value at {culprit.file}:{culprit.line} does not seem to reach the output that differs; "
                    "promoting it may help only by changing how the code around it is optimised"
                )
            culprits = by_effect(places.culprits(catalogue, sites), self._baseline, catalogue, answer.trials, sites)
            self._known = result = replace(result, verdict="isolated", culprits=culprits, up_to="bits")
            self._advice.close()
            return self._explained(result, answer) if self._job.explain or self._job.patch else result
        if not answer.confirmed:
            return replace(result, verdict="unresolved", reason="The budget ran out before any region was confirmed.")
        result = with_region(result, catalogue, sites)
        if answer.found.ending is Ending.OUT_OF_BUDGET:
            advice = "Give a larger one." if self._job.test else "Run again to go on from here."
            return replace(result, reason=f"The budget ran out. {advice}")
        absolute = self._baseline.judge.distance(self._baseline.good_run, self._baseline.bad_run).near_zero
        return replace(
            result,
            reason="The difference is spread over many expressions, and no few of them account for it. Give a "
            "tolerance to find those that matter beyond it, or --budget to search for all of them.",
            ranking=rank(self._baseline, catalogue, answer.trials, sites, absolute),
            ranked_by="absolute" if absolute else "relative",
        )

    def _explained(self, result: Result, answer: Answer) -> Result:
        from ciel.detect.annotate import annotate
        from ciel.explain.explainer import explained, with_flush

        baseline, instrument, sites = self._baseline, self._instrument, answer.found.sites
        notes = self._context.runner.start(lambda: annotate(baseline, instrument, sites)) if self._job.explain else None
        result = explained(result, baseline, instrument, answer.trials, sites)
        culprits = map(with_flush, map(notes.result(), result.culprits)) if notes else result.culprits
        return replace(result, culprits=tuple(culprits))

    def _may_hide_a_bug(self, answer: Answer) -> bool:
        survey = self._localiser.survey if self._localiser else None
        if not survey:
            return False
        return any(doubts(gather_facts(self._baseline, self._instrument.catalogue, survey, answer)))

    def _not_floating_point(self, evidence: tuple[Evidence, ...]) -> Result:
        return replace(self._draft, verdict="not-floating-point", evidence=evidence, tolerance=None)

    def _by_objects(self) -> Result:
        from ciel.explain.conditional import different_code

        tried = " or ".join(strength.value for strength in self._strengths)
        chosen = " that --file and --function select" * bool(self._job.files or self._job.functions)
        reason = f"The sides still differ with every expression{chosen} promoted ({tried})."
        if not self._localiser:
            reason = "Ciel found no floating-point expression that it can promote."
        build = self._baseline.bad.build
        flags = (*build.compiler.configuration.flags, *(flag for unit in build.units for flag in unit.flags))
        if any(flag.startswith("-isystem") for flag in flags):
            reason += " Headers found through -isystem are not searched; those found through -I are."
        if place := different_code(self._instrument, (self._baseline.good, self._baseline.bad)):
            reason += f" {place}"
        mixed = bisect_objects(self._baseline)
        return replace(
            self._draft,
            verdict="unresolved",
            reason=f"{reason} {mixed.reason}".strip(),
            region=mixed.region,
            confirmed=mixed.confirmed,
        )
