"""The order in which `isolate` tries things, from the sharpest answer to the vaguest.

1. A few calls into header libraries, or a few expressions, that make the output identical.
2. If there are too many: is the difference within the spread? Then it is rounding. If not, the few beyond the spread.
3. If promotion does not remove the difference: the arms of an `#if`, then the calls, constants and types that differ.
4. Then wider types, a bug in the program, calls that the compiler merges, any other `#if`, and last the objects.

What only some jobs need is imported where it is used, since a small job takes less time than importing all of it.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from ciel.errors import CielError
from ciel.explain.likeness import computed_alike
from ciel.instrument.builder import Instrumenter
from ciel.isolation import conclusions
from ciel.isolation.advice import FlagAdvice
from ciel.isolation.doubts import doubts, gather_facts
from ciel.isolation.limits import FEW_CULPRITS, LONG_TEXT, MOST_CULPRITS, SMALL_PROGRAM, most_culprits
from ciel.isolation.measuring import Measuring
from ciel.isolation.wider import WiderRun
from ciel.localise.localiser import Answer, Localiser, is_in_files, is_wanted
from ciel.localise.packing import builds_each_gpu_trial
from ciel.promote.promotion import Strength
from ciel.result import Evidence, Result
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.toolchain.process import Ending as RunEnding
from ciel.toolchain.unit import Language

if TYPE_CHECKING:
    from ciel.isolation.accuracy import Accuracy

FEW_UNITS = 2
"""Up to this many units are all read; of more, those that matter are found first."""
_FIRST_SHARE = 0.5
"""Of the budget, for the search for identical output."""


def _import_for_explaining() -> None:
    """It takes as long as a small program's survey, which leaves a core idle."""
    for name in ("rounding.precise", "isolation.accuracy", "detect.annotate"):
        importlib.import_module(f"ciel.{name}")


class Strategy:
    """`draft` is the first round's result, in which the sides differ."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter, advice: FlagAdvice, draft: Result) -> None:
        self._baseline, self._instrument, self._advice, self._draft = baseline, instrument, advice, draft
        self._context, self._job = baseline.context, baseline.context.job
        self._strengths = [Strength(self._job.promote)] if self._job.promote else list(Strength)
        if baseline.bad.build.compiler.languages <= {Language.FORTRAN, Language.OTHER}:
            if self._strengths == [Strength.WIDE]:
                raise CielError("Fortran is only promoted exactly; leave out --promote wide")
            self._strengths = [Strength.EXACT]
        self._has_numbers = not self._job.test and baseline.bad_run.run.ending is RunEnding.EXITED
        self._localiser: Localiser | None = None
        self._sites: frozenset[int] = frozenset()
        self._first_value: str | None = None
        self._wider, self._measuring = WiderRun(baseline, instrument), Measuring(baseline, instrument)
        self._units_with_calls_tried: set[str] = set()
        self.known = draft
        """What an interruption would leave. Its verdict is `different` while the search goes on."""

    def run(self) -> Result:
        everything = [unit.key for unit in self._baseline.bad.build.units]
        suspects = self._suspect_units() if len(everything) > FEW_UNITS else None
        result = self._search(suspects, self._strengths[:1]) if suspects and len(suspects) < len(everything) else None
        result = result or self._search(everything, self._strengths[:1]) or self._by_branches() or self._by_values()
        if not result and self._strengths[1:]:
            result = self._search(everything, self._strengths[1:])
        result = result or self._unsettled_bug or self._by_seams() or self._by_branches(any_code=True)
        if not result and self._localiser:
            answer = self._first_useful(self._localiser, self._strengths[:1], self._most_at_last(), thorough=True)
            result = self._conclude(answer) if answer else None
        if result:
            return result
        promoted = " or ".join(strength.value for strength in self._strengths) if self._localiser else None
        result = conclusions.by_objects(self._draft, self._baseline, self._instrument, promoted)
        return replace(result, reason=f"{self._first_value} {result.reason}") if self._first_value else result

    def _by_calls(self) -> Result | None:
        """It comes before promotion, whose many builds are slow with such libraries and cannot reach into them."""
        calling = {
            unit.key
            for readings in self._instrument.readings.values()
            for unit, reading in readings.items()
            if reading.parsed.calls_third_party
        }
        if calling <= self._units_with_calls_tried:
            return None
        self._units_with_calls_tried = calling
        from ciel.libraries.search import blame_calls

        return blame_calls(self._draft, self._baseline, self._instrument, self._advice.close)

    def _by_branches(self, any_code: bool = False) -> Result | None:
        from ciel.libraries.branches import blame_branches

        blame = functools.partial(blame_branches, self._draft, self._baseline, self._instrument, any_code)
        return self._context.attempt("give one side the other's arms of each #if", blame)

    def _by_seams(self) -> Result | None:
        from ciel.libraries.seams import blame_seams

        blame = functools.partial(blame_seams, self._draft, self._baseline, self._instrument)
        return self._context.attempt("keep the calls into libraries apart", blame)

    def _by_values(self) -> Result | None:
        from ciel.isolation.by_values import by_values

        result = by_values(self._draft, self._baseline, self._instrument, self._advice, lambda: self._unsettled_bug)
        if result and result.verdict == "unresolved":
            self._first_value = result.reason
            return None
        return result

    @functools.cached_property
    def _unsettled_bug(self) -> Result | None:
        return self._bug(self._baseline, settled=False)

    def _suspect_units(self) -> list[str] | None:
        from ciel.mixing.mixer import suspect_units

        return None if self._job.files or self._job.functions else suspect_units(self._baseline)

    def _search(self, keys: Sequence[str], strengths: Sequence[Strength]) -> Result | None:
        """None if promoting the sites of these units does not remove the difference."""
        self._context.announce("reading the sources")
        read = self._instrument.read(set(keys))
        result = self._by_calls()
        if result:
            return result
        if self._job.explain:
            self._context.runner.start(_import_for_explaining)
        measures_early = self._leaves_gpu_idle()
        if measures_early:
            self._measuring.start(None)
        localiser = self._localiser_for(read)
        if not localiser:
            return None
        bug = self._bug_on_gpu()
        if bug:
            return bug
        if self._has_numbers:
            self._wider.start_if_cheap()
            most = self._most_at_first(localiser)
            answer = None
            if most:
                beside = self._measuring.beside_a_search() if measures_early else nullcontext()
                with beside, self._context.share_of_budget(_FIRST_SHARE):
                    answer = self._first_useful(localiser, strengths, most)
                if not answer:
                    return None
                if answer.found.ending is Ending.MINIMAL:
                    return self._conclude(answer)
            result = self._up_to_rounding(localiser, answer)
            if result:
                return result
        answer = self._first_useful(localiser, strengths, self._most_at_last())
        return self._conclude(answer) if answer else None

    def _localiser_for(self, read: frozenset[int]) -> Localiser | None:
        catalogue = self._instrument.catalogue
        sites = frozenset(number for number in read if is_wanted(catalogue.sites[number], self._job))
        if read and not sites:
            known = [catalogue.sites[number] for number in read]
            functions = {site.function for site in known if is_in_files(site, self._job)} - {""}
            names = sorted(functions or {site.file for site in known})
            more = " and more" if len(names) > 12 else ""
            raise CielError(
                "no floating-point expression is in the files and functions named by --file and --function; "
                f"there are some in {', '.join(names[:12])}{more}"
            )
        if not sites:
            return None
        if not self._localiser or sites != self._sites:
            self._localiser, self._sites = Localiser(self._baseline, self._instrument, sites, computed_alike), sites
        return self._localiser

    def _most_at_first(self, localiser: Localiser) -> int:
        bad = self._baseline.bad
        on_gpu = bad.build.compiler.uses_gpu
        files = {
            name: file for item in self._instrument.readings[bad].values() for name, file in item.parsed.files.items()
        }
        is_long = sum(len(file.text) for file in files.values()) > LONG_TEXT
        slow_trials = builds_each_gpu_trial(self._baseline, self._instrument) if on_gpu else is_long
        return most_culprits(len(localiser.ran), len(localiser.hinted), slow_trials, on_gpu, localiser.has_slow_runs)

    def _leaves_gpu_idle(self) -> bool:
        """Whether the search will, while the GPU could measure what the explanation needs."""
        baseline, instrument = self._baseline, self._instrument
        is_needed = self._job.explain and self._has_numbers and baseline.good.build.compiler.uses_gpu
        can_start = instrument.has_read_all and self._context.runner.jobs > 1
        return is_needed and can_start and builds_each_gpu_trial(baseline, instrument)

    def _most_at_last(self) -> int | None:
        """The limit on culprits where rounding gives no answer."""
        is_small = self._localiser is not None and len(self._localiser.ran) <= SMALL_PROGRAM
        return None if is_small or self._job.budget is not None else MOST_CULPRITS

    @staticmethod
    def _first_useful(
        localiser: Localiser, strengths: Sequence[Strength], most: int | None, thorough: bool = False
    ) -> Answer | None:
        for strength in strengths:
            answer = localiser.search(strength, thorough, most)
            if answer.confirmed or answer.found.ending in (Ending.WIDESPREAD, Ending.OUT_OF_BUDGET):
                return answer
        return None

    def _measured(self) -> Future[Accuracy | None]:
        """Every unit must have been read."""
        return self._measuring.start(self._localiser.survey if self._localiser else None)

    def _up_to_rounding(self, localiser: Localiser, exact: Answer | None) -> Result | None:
        """`exact` is how far the search for identical output came, if there was one."""
        self._instrument.read()
        accuracy = self._measured().result()
        if not accuracy:
            return None
        self.known = self._draft = accuracy.with_numbers(self._draft)
        if accuracy.is_within_spread:
            bug = None if accuracy.keeps_good_output else self._bug(self._baseline, settled=False)
            return bug or self._within_spread(localiser, accuracy, exact)
        self._context.announce("the difference is more than rounding explains; searching")
        most = FEW_CULPRITS if accuracy.spread.reshaped else MOST_CULPRITS
        answer = self._first_useful(localiser.judged_by(accuracy.loose), self._strengths[:1], most)
        if not answer or (answer.found.ending is Ending.WIDESPREAD and self._most_at_last() is None):
            return None
        return self._conclude(answer)

    def _within_spread(self, localiser: Localiser, accuracy: Accuracy, exact: Answer | None) -> Result | None:
        """A bug can be small too, so the verdict `rounding` needs a flag or a promotion that removes the difference."""
        self._advice.start(trigger=False)
        self._wider.start()
        self._context.announce("the difference is within what rounding explains")
        self.known = replace(self._draft, sensitive=accuracy.sensitive)
        if not exact:
            answer = localiser.search_among(accuracy.sensitive_sites(), FEW_CULPRITS)
            if answer:
                return self._conclude(answer)
        flags = self._advice.result()
        if not (flags and flags.avoid is not None):
            exact = exact or self._first_useful(localiser, self._strengths[:1], 1)
            if not (exact and exact.found.sites):
                return None
            if exact.found.ending is Ending.MINIMAL:
                return self._conclude(exact)
        compared = accuracy.with_nearer(self._draft, self._wider.result())
        self.known = result = conclusions.only_rounding(compared, accuracy, flags)
        answer = self._first_useful(localiser, self._strengths[:1], None) if self._job.budget is not None else None
        return self._conclude(answer) if answer and answer.found.ending is Ending.MINIMAL else result

    def _bug(self, baseline: Baseline, settled: bool) -> Result | None:
        from ciel.bugs.checks import find_bug

        return self._not_floating_point(find_bug(baseline, settled, self._instrument.reader))

    def _bug_on_gpu(self) -> Result | None:
        """With no survey to show such a bug, any promotion that moves the registers could be blamed for it."""
        baseline = self._baseline
        if not baseline.good.build.compiler.uses_gpu or not self._has_numbers:
            return None
        if not baseline.judge.distance(baseline.good_run, baseline.bad_run).is_gross:
            return None
        from ciel.bugs.kernels import find_unset_locals

        find = functools.partial(find_unset_locals, baseline, self._instrument)
        return self._not_floating_point(self._context.attempt("look for uninitialised variables", find) or ())

    def _not_floating_point(self, evidence: tuple[Evidence, ...]) -> Result | None:
        if not evidence:
            return None
        return replace(self._draft, verdict="not-floating-point", evidence=evidence, tolerance=None, numbers=())

    def _conclude(self, answer: Answer) -> Result:
        instrument, judged = self._instrument, answer.trials.baseline
        survey = self._localiser.survey if self._localiser else None
        if answer.confirmed and survey:
            facts = gather_facts(judged, instrument, replace(survey, baseline=judged), answer)
            bug = self._bug(judged, settled=True) if any(doubts(facts)) else None
            if bug:
                return bug
        if answer.found.ending is not Ending.MINIMAL:
            accuracy = self._measured().result() if self._draft.numbers else None
            return conclusions.narrowed(self._draft, instrument, answer, accuracy)
        self._measuring.drop_places()
        unproven = conclusions.unproven(self._draft, instrument, answer)
        if unproven:
            return unproven
        self._advice.close()
        self.known = result = conclusions.isolated(self._draft, self._baseline, instrument, answer)
        if not (self._job.explain or self._job.patch):
            return result
        measuring = None
        if self._job.explain and self._has_numbers:
            instrument.read()
            self._wider.start()
            measuring = self._measured()
        self.known = result = conclusions.explained(result, instrument, answer, survey)
        accuracy = measuring.result() if measuring else None
        if accuracy:
            result = accuracy.with_nearer(result, self._wider.result())
        return conclusions.unexplained_on_gpu(result, self._baseline, instrument, answer.found.sites) or result
