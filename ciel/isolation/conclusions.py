"""Turns what a search found into a result."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import TYPE_CHECKING

from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.isolation.effects import by_effect
from ciel.isolation.partial import with_region
from ciel.localise.localiser import Answer
from ciel.localise.ranking import rank
from ciel.localise.survey import Survey
from ciel.result import Flags, Result
from ciel.search import Ending, Trial
from ciel.sides.baseline import Baseline
from ciel.toolchain.process import FEW_JOBS

if TYPE_CHECKING:
    from ciel.isolation.accuracy import Accuracy


def isolated(draft: Result, baseline: Baseline, instrument: Instrumenter, answer: Answer) -> Result:
    """For a minimal, confirmed answer. `baseline` compares as the user asked, whatever the search allowed."""
    catalogue, sites = instrument.catalogue, answer.found.sites
    return replace(
        draft,
        verdict="isolated",
        confirmed=True,
        promotion=answer.trials.strength.value,
        culprits=by_effect(places.culprits(catalogue, sites), catalogue, answer.trials, sites),
        up_to="bits" if baseline.agree(*answer.trials.runs_of(sites)) else "rounding",
    )


def unproven(draft: Result, instrument: Instrumenter, answer: Answer) -> Result | None:
    """A region in place of culprits, if promoting them works but the operation to blame may be another."""
    sites = answer.found.sites
    if answer.bystanders:
        (first, *_) = places.culprits(instrument.catalogue, answer.bystanders)
        reason = (
            f"Computing these operations exactly makes the sides agree, but the value at {first.file}:{first.line} "
            "does not reach the output that differs. It may help only by changing how the code around it is optimised."
        )
        return replace(with_region(draft, instrument.catalogue, sites), reason=reason, confirmed=True)
    for parsed in (reading.parsed for readings in instrument.readings.values() for reading in readings.values()):
        for site in (instrument.catalogue.sites[number] for number in sorted(sites)):
            if parsed.is_doubtful(site):
                reason = (
                    f"The difference is in {site.function or site.file}, which Ciel could not read whole, so it names "
                    f"no expression there: {parsed.errors[0]}"
                )
                return replace(with_region(draft, instrument.catalogue, sites), reason=reason)
    return None


def explained(result: Result, instrument: Instrumenter, answer: Answer, survey: Survey | None) -> Result:
    """With causes, exceptions, flags and a patch, as the job asks. Each is confirmed as the answer was."""
    from ciel.detect.annotate import annotate
    from ciel.explain import explainer

    baseline, sites = answer.trials.baseline, answer.found.sites
    context = baseline.context
    checks = functools.cache(lambda: context.runner.start(lambda: annotate(baseline, instrument, sites, survey)))
    # With few cores the checks wait for the search for flags, which goes step by step and leaves one idle.
    if context.job.explain and context.runner.jobs > FEW_JOBS:
        checks()
    result = explainer.explained(result, baseline, instrument, answer.trials, sites, beside_flags=checks)
    if not context.job.explain:
        return result
    return replace(result, culprits=tuple(map(explainer.with_flush, map(checks().result(), result.culprits))))


def unexplained_on_gpu(result: Result, baseline: Baseline, instrument: Instrumenter, sites: Trial) -> Result | None:
    """Kernels on a GPU are not checked for bugs, so there a gross difference needs a cause to be laid to arithmetic."""
    on_gpu, distance = (
        baseline.good.build.compiler.uses_gpu,
        baseline.judge.distance(baseline.good_run, baseline.bad_run),
    )
    if not (on_gpu and distance.is_gross and all(culprit.cause == "unknown" for culprit in result.culprits)):
        return None
    reason = (
        "Computing these operations exactly makes the sides agree, but Ciel found no cause in their arithmetic, and a "
        "stray or uninitialised read in a kernel can act the same. With --good 'gcc -O0' it looks for such bugs."
    )
    draft = replace(result, culprits=(), up_to=None, patch=None, reason=reason)
    return with_region(draft, instrument.catalogue, sites)


def only_rounding(draft: Result, accuracy: Accuracy, flags: Flags | None) -> Result:
    """For a difference that is within the spread, and that a flag or a promotion was seen to remove."""
    return replace(
        draft,
        verdict="rounding",
        confirmed=True,
        reason=accuracy.reason,
        tolerance=accuracy.tolerance,
        sensitive=accuracy.sensitive,
        flags=flags,
    )


def narrowed(draft: Result, instrument: Instrumenter, answer: Answer, accuracy: Accuracy | None) -> Result:
    """For a search that ended with a region: it needs too many culprits, or the budget ran out."""
    baseline, catalogue, sites = answer.trials.baseline, instrument.catalogue, answer.found.sites
    if accuracy:
        draft = replace(draft, sensitive=accuracy.sensitive)
    if not (answer.confirmed or (answer.found.ending is Ending.WIDESPREAD and answer.trials.confirm(sites))):
        return replace(draft, verdict="unresolved", reason="The search ended before any region was confirmed.")
    result = with_region(replace(draft, confirmed=True, promotion=answer.trials.strength.value), catalogue, sites)
    if answer.found.ending is Ending.OUT_OF_BUDGET:
        more = "a larger --budget" if baseline.context.job.budget is not None else "more --rounds"
        return replace(result, reason=f"The budget ran out. Run again with {more} to go on.")
    if accuracy and accuracy.spread.reshaped:
        return replace(
            result,
            reason="The difference is spread over many expressions. Rounding alone changes the output's words or lines "
            "too, so its numbers cannot all be matched; choose those that matter with --only.",
        )
    absolute = baseline.judge.distance(baseline.good_run, baseline.bad_run).near_zero
    beyond = " It is more than rounding explains." if accuracy else ""
    return replace(
        result,
        reason=f"The difference is spread over many expressions, and no few of them account for it.{beyond} Give a "
        "tolerance to find those that matter beyond it, or --budget to search for all of them.",
        ranking=rank(baseline, catalogue, answer.trials, sites, absolute),
        ranked_by="absolute" if absolute else "relative",
    )


def by_objects(draft: Result, baseline: Baseline, instrument: Instrumenter, promoted: str | None) -> Result:
    """The last resort. `promoted` names the strengths that were tried, if there was anything to promote."""
    from ciel.explain.conditional import different_code
    from ciel.mixing.objects import bisect_objects

    job = baseline.context.job
    chosen = " that --file and --function select" if job.files or job.functions else ""
    reasons = [f"The sides still differ with every expression{chosen} promoted ({promoted})."]
    if not promoted:
        reasons = ["Ciel found no floating-point expression that it can promote."]
    mixed = bisect_objects(baseline)
    reasons += filter(None, (different_code(instrument, (baseline.good, baseline.bad)), mixed.reason))
    return replace(
        draft, verdict="unresolved", reason=" ".join(reasons), region=mixed.region, confirmed=mixed.confirmed
    )
