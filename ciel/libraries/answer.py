"""What the searches of this package share: an oracle over pairs of runs, and the making of their result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from ciel.explain.causes import decide
from ciel.explain.evidence import Finding
from ciel.explain.examiner import Examiner
from ciel.explain.flags import FlagSearch
from ciel.explain.variants import Variants
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.oracle import Observation
from ciel.result import Culprit, Flags, Patch, Result
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.memo import Memo

_Pair = tuple[Observation, Observation]


class Oracle:
    """`pair` gives a trial's good and bad run, or None if the trial is void."""

    width = 1

    def __init__(self, baseline: Baseline, pair: Callable[[Trial], _Pair | None]) -> None:
        self._baseline, self._pair = baseline, pair
        self._pairs: Memo[_Pair | None] = Memo()

    def __call__(self, trials: Sequence[Trial]) -> list[bool]:
        self._baseline.context.check_budget()
        self._baseline.context.count(trials=len(trials))
        return [bool(pair and self._baseline.agree(*pair)) for pair in map(self._runs, trials)]

    def _runs(self, trial: Trial) -> _Pair | None:
        if not trial:
            return self._baseline.good_run, self._baseline.bad_run
        return self._pairs.get(trial, lambda: self._pair(trial))

    def effect(self, answer: Trial, number: int) -> float | None:
        """What is left of the difference without one member of an answer. The search has run that trial."""
        pair = self._runs(answer - {number})
        distance = self._baseline.judge.distance(*pair) if pair else None
        return distance.max_relative if distance and distance.numeric else None


def with_finding(culprit: Culprit, finding: Finding, good: Sequence[str] = (), bad: Sequence[str] = ()) -> Culprit:
    """`good` and `bad` are the sides' instructions."""
    return replace(culprit, cause=finding.cause.value, explanation=finding.explanation(good, bad))


def promoted_culprits(
    baseline: Baseline, instrument: Instrumenter, sites: Trial, effect: Callable[[int], float | None]
) -> list[Culprit]:
    """The ordinary sites of an answer, with the causes that their instructions show."""
    examiner, catalogue = Examiner(baseline, instrument, sites), instrument.catalogue
    found = {}
    for number in sorted(sites):
        (culprit,), case = places.culprits(catalogue, [number]), examiner.case(catalogue.sites[number])
        culprit = with_finding(culprit, decide(case), case.good.instructions, case.bad.instructions)
        found[places.extent(culprit)] = replace(culprit, effect=effect(number))
    return list(found.values())


def concluded(
    draft: Result, baseline: Baseline, culprits: Sequence[Culprit], how: str, switches: Sequence[str] = ()
) -> Result:
    """`how` says what was changed to confirm it, and `switches` are the libraries' own flags to try as remedies."""
    context = baseline.context
    culprits = sorted(culprits, key=lambda item: -math.inf if item.effect is None else -item.effect)
    flags, patch = None, None
    if context.job.explain:
        flags = flags_for(baseline, culprits, switches)
    else:
        culprits = [replace(culprit, cause=None, explanation=None) for culprit in culprits]
    if context.job.patch:
        why = "the sides run different code here, which no change to one expression undoes"
        if any(item.via for item in culprits):
            why = "the operation is in a library's code, which Ciel does not change"
        patch = Patch(text=None, confirmed=False, summary=f"No patch was written: {why}.")
    draft = replace(draft, verdict="isolated", confirmed=True, confirmed_by=how, up_to="bits")
    return replace(draft, culprits=tuple(culprits), flags=flags, patch=patch)


def flags_for(baseline: Baseline, culprits: Sequence[Culprit], switches: Sequence[str]) -> Flags | None:
    baseline.context.announce("finding the flags that matter")
    search = FlagSearch(baseline, Variants(baseline), {Cause(culprit.cause) for culprit in culprits}, (), switches)
    return baseline.context.attempt("find the flags that matter", search.run)
