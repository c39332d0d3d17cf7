"""Blames a call that gives one result, but that the compiler merges with its neighbour once both are inlined.

    Vec3 push = dt * force;         // a library's operator*
    speed = speed + push;           // and its operator+ become one FMA

Neither call differs while it is watched, since a tap has the result stored. So here a tap serves as a promotion does,
and the search is among taps and sites together, with a pair of builds for each trial.
"""

from dataclasses import fields, replace

from ciel.explain.evidence import Basis, Finding
from ciel.explain.partings import Which
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.libraries.answer import concluded, promoted_culprits, with_finding
from ciel.libraries.causes import avoiding, with_causes, with_flags
from ciel.libraries.headers import HeaderCalls
from ciel.result import Culprit, Explanation, Located, Result
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.toolchain.arithmetic import Cause
from ciel.values.search import Experiments, Found, Setup
from ciel.values.taps import Origin

_MOST = 10
_MERGES = {
    Cause.CONTRACTION: "fused with",
    Cause.REASSOCIATION: "regrouped with",
    Cause.EXCESS_PRECISION: "kept in the x87's registers for",
}
_HOW = "only these calls kept apart from the code around them, and any other culprit made the same on both sides"


def blame_seams(draft: Result, baseline: Baseline, instrument: Instrumenter) -> Result | None:
    """None unless a flag shows how the calls are merged: a tap can also hide a difference by chance."""
    calls = HeaderCalls(baseline, instrument)
    if not calls.is_searchable:
        return None
    baseline.context.announce("keeping the calls into libraries apart")
    experiments, whole = calls.all_exact()
    marks = experiments.run(whole, whole.taps, equalise=True).marks
    sources = frozenset(number for number, mark in marks.items() if mark.is_own)

    def settles(setup: Setup) -> bool:
        return experiments.settles(setup, setup.taps & sources)

    parts = [Setup(taps=frozenset({n})) for n in sorted(whole.taps)]
    parts += [Setup(sites=frozenset({n})) for n in sorted(whole.sites)]
    if not settles(whole):
        return None
    ending, needed = fewest(baseline.context, parts, lambda some: settles(_joined(some)), most=_MOST)
    answer = _joined(needed)
    seams = answer.taps - sources
    finding = _cause(experiments, calls, replace(answer, taps=answer.taps & sources)) if seams else None
    if ending is not Ending.MINIMAL or not finding:
        return None
    origins = [experiments.plan.taps[number].origin for number in sorted(answer.taps)]
    apart = {places.extent(experiments.plan.taps[number].origin.place) for number in seams}
    blamed = with_causes(list(map(_culprit, origins)), calls, experiments, Found(marks, answer))
    blamed = [with_finding(item, finding) if places.extent(item) in apart else item for item in blamed]
    if answer.sites:
        blamed += promoted_culprits(baseline, experiments.instrument, answer.sites, lambda _: None)
    return concluded(draft, baseline, blamed, _HOW, calls.switches(blamed))


def _culprit(origin: Origin) -> Culprit:
    place = {item.name: getattr(origin.place, item.name) for item in fields(Located)}
    return Culprit(**place, cause=origin.cause.value, explanation=Explanation(evidence=origin.evidence))


def _joined(parts: list[Setup]) -> Setup:
    return Setup(frozenset(n for part in parts for n in part.sites), frozenset(n for part in parts for n in part.taps))


def _cause(experiments: Experiments, calls: HeaderCalls, rest: Setup) -> Finding | None:
    """`rest` is the answer without the calls that are only kept apart."""
    baseline = experiments.baseline
    for cause, deed in _MERGES.items():
        flags = {side.name: avoiding(side, cause) for side in (baseline.good, baseline.bad)}
        allowing = [Which(name) for name, own in flags.items() if own]
        if allowing and with_flags(experiments, calls, flags).settles(rest):
            text = f"Once it is inlined, it is {deed} the arithmetic beside it. Without that the sides agree."
            return Finding(cause, Basis.FLAG, allowing[0] if len(allowing) == 1 else Which.BOTH, text)
    return None
