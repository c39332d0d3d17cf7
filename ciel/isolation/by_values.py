"""The step of `isolate` for a difference that promotion does not remove: find the values that differ, and blame what
produces them."""

import functools
from collections.abc import Callable
from dataclasses import replace

from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.isolation.advice import FlagAdvice
from ciel.libraries.branches import blame_branches
from ciel.libraries.causes import with_causes
from ciel.libraries.headers import HeaderCalls
from ciel.localise.journal import Journal
from ciel.localise.localiser import is_wanted
from ciel.localise.trials import Trials
from ciel.promote.promotion import Strength
from ciel.result import Culprit, Patch, Result
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.values.culprits import culprits, first_difference
from ciel.values.plan import make_plan
from ciel.values.search import Experiments, Found, find


def by_values(
    draft: Result, baseline: Baseline, instrument: Instrumenter, advice: FlagAdvice, bug: Callable[[], Result | None]
) -> Result | None:
    """`isolated`; or `unresolved`, with the first value that differs as its reason; or None if nothing was seen.
    `bug` looks for one in the program, and its result is returned where the answer could be one's effect."""
    baseline.context.announce("looking for the first value that differs")
    work = functools.partial(_result, draft, baseline, instrument, advice, bug)
    return baseline.context.attempt("compare the sides' values", work)


def _result(
    draft: Result, baseline: Baseline, instrument: Instrumenter, advice: FlagAdvice, bug: Callable[[], Result | None]
) -> Result | None:
    job, read = baseline.context.job, instrument.read()
    calls = HeaderCalls(baseline, instrument)
    plan = calls.added_to(make_plan(baseline, instrument))
    if not plan.taps and not plan.retypings:
        return None
    experiments = Experiments(baseline, instrument, plan, calls.probes)
    found = find(experiments, frozenset(n for n in read if is_wanted(instrument.catalogue.sites[n], job)))
    if not found.answer:
        seen = first_difference(experiments, found)
        return replace(draft, verdict="unresolved", reason=seen) if seen else None
    instead = _other_cause(draft, experiments, found, bug)
    if instead:
        return instead
    given = with_causes(culprits(experiments, found), calls, experiments, found)
    advice.start()
    sites = frozenset() if found.has_many_sites else found.answer.sites
    blamed = [*given, *_arithmetic(draft, baseline, instrument, sites)]
    no_patch = Patch(text=None, confirmed=False, summary="No patch: Ciel only writes one for the program's arithmetic.")
    return replace(
        draft,
        verdict="isolated",
        confirmed=True,
        reason=_reservations(experiments, found),
        promotion=Strength.EXACT.value if found.answer.sites else None,
        culprits=tuple(blamed),
        confirmed_by=_confirmed_by(found),
        up_to="bits",
        flags=advice.result(),
        patch=no_patch if job.patch else None,
    )


def _other_cause(
    draft: Result, experiments: Experiments, found: Found, bug: Callable[[], Result | None]
) -> Result | None:
    """A library's state is not compared. A call may differ because it is made in another order, because it delivers
    garbage that was sent or saved elsewhere, or because an `#if` has set the library up otherwise."""
    assert found.answer
    baseline, plan = experiments.baseline, experiments.plan
    calls = [found.marks[number].example for number in found.answer.taps if plan.taps[number].origin.callee]
    is_gross = baseline.judge.distance(baseline.good_run, baseline.bad_run).is_gross
    may_be_garbage = is_gross and any(example and example.part for example in calls)
    branch = blame_branches(draft, baseline, experiments.instrument, any_code=True) if calls else None
    has_open_orders = plan.has_open_orders and bool(found.answer.taps)
    return (bug() or branch) if branch or may_be_garbage or has_open_orders else None


def _arithmetic(draft: Result, baseline: Baseline, instrument: Instrumenter, sites: Trial) -> tuple[Culprit, ...]:
    found = places.culprits(instrument.catalogue, sites)
    if not found or not baseline.context.job.explain:
        return found
    from ciel.explain.explainer import explained

    trials = Trials(baseline, instrument, Journal(baseline, instrument), Strength.EXACT, None)
    return explained(replace(draft, culprits=found), baseline, instrument, trials, sites).culprits


def _confirmed_by(found: Found) -> str:
    assert found.answer
    changes = {
        "the bad side given the good side's values there": found.answer.taps,
        "the same type, or order, there on both": found.answer.types,
        "the arithmetic computed exactly": found.answer.sites,
    }
    return ", and ".join(phrase for phrase, is_made in changes.items() if is_made)


def _reservations(experiments: Experiments, found: Found) -> str | None:
    assert found.answer
    said = []
    if found.has_many_sites or found.answer.is_strict:
        how = "made strict by flags" if found.answer.is_strict else "promoted"
        said.append(f"The program's own arithmetic differs too, and is not listed; it was {how} on both sides.")
    if experiments.limits_threads:
        said.append("To compare their values, both sides ran with one OpenMP thread.")
    return " ".join(said) or None
