"""The search for a program that computes in a header library, whose builds are slow. It needs three pairs of them.

1. Every call is tapped and the project's own arithmetic is promoted. A call that still differs does so of itself, and
   not through a callback, a global or a pointer that its tap cannot see.
2. Those calls and the project's own expressions are tapped, and nothing is promoted. Runs find the fewest that matter.
3. Only those of the answer are tapped, which confirms it.
"""

from collections.abc import Callable
from dataclasses import replace

from ciel.instrument.builder import Instrumenter
from ciel.libraries.answer import concluded
from ciel.libraries.causes import with_causes
from ciel.libraries.headers import HeaderCalls
from ciel.result import Culprit, Result
from ciel.sides.baseline import Baseline
from ciel.toolchain.arithmetic import Cause
from ciel.values.culprits import culprits
from ciel.values.search import Experiments, Found, find

_HOW = "the bad side given the good side's results at only these places"
_MOST_RECHECKED = 3
"""Culprits. Each costs a pair of builds."""


def blame_calls(
    draft: Result, baseline: Baseline, instrument: Instrumenter, when_found: Callable[[], None]
) -> Result | None:
    """None if no call into a header is to blame, or if more than taps can show is."""
    context, calls = baseline.context, HeaderCalls(baseline, instrument)
    if not calls.is_searchable:
        return None
    context.announce("comparing the results of calls into libraries")
    searched = context.attempt("compare the results of calls into libraries", lambda: _find(calls))
    if not searched:
        return None
    experiments, found = searched
    blamed = culprits(experiments, found)
    if not any(map(calls.is_call, blamed)):
        return None  # promotion explains the project's own arithmetic better
    context.announce("explaining")
    blamed = with_causes(blamed, calls, experiments, found)
    if any(map(_may_pass_on, blamed)):
        return None
    when_found()
    return concluded(draft, baseline, blamed, _HOW, calls.switches(blamed))


def _may_pass_on(culprit: Culprit) -> bool:
    """A call that runs the same instructions on both sides may only pass on what an outside routine gave."""
    shown = culprit.explanation
    if culprit.cause != Cause.LIBRARY.value or not shown:
        return False
    good, bad = ({text.split()[0] for text in own} for own in (shown.good_instructions, shown.bad_instructions))
    return good == bad


def _find(calls: HeaderCalls) -> tuple[Experiments, Found] | None:
    exact, whole = calls.all_exact()
    marks = exact.run(whole, whole.taps, equalise=True).marks
    differing = [exact.plan.taps[number] for number in sorted(marks) if marks[number].is_own]
    if not differing:
        return None
    experiments = calls.experiments([*differing, *calls.arithmetic_taps()])
    found = find(experiments, frozenset())
    return (experiments, _without_artefacts(experiments, found)) if found.answer else None


def _without_artefacts(experiments: Experiments, found: Found) -> Found:
    """A tap changes what the compiler may hoist and fuse, so a call can differ only while it is watched."""
    assert found.answer
    answer, taps = found.answer, experiments.plan.taps
    for number in sorted(answer.taps) if len(answer.taps) <= _MOST_RECHECKED else ():
        fewer = replace(answer, taps=answer.taps - {number})
        if fewer.taps and experiments.settles(fewer):
            answer = fewer
    without = {taps[number].origin: experiments.run(answer, answer.taps - {number}) for number in sorted(answer.taps)}
    return replace(found, answer=answer, without=without)
