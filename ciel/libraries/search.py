"""The search for a program that computes in a header library. It promotes nothing, and so needs few builds: one pair
with taps at every call and every expression of the project's own, and one with only those of the answer."""

from collections.abc import Callable

from ciel.instrument.builder import Instrumenter
from ciel.libraries.answer import concluded
from ciel.libraries.causes import with_causes
from ciel.libraries.headers import HeaderCalls
from ciel.result import Result
from ciel.sides.baseline import Baseline
from ciel.toolchain.arithmetic import Cause
from ciel.values.culprits import culprits
from ciel.values.plan import Plan
from ciel.values.search import Experiments, Found, Setup, find

_HOW = "the bad side given the good side's results at only these places"


def blame_calls(
    draft: Result, baseline: Baseline, instrument: Instrumenter, when_found: Callable[[], None]
) -> Result | None:
    """None if no call into a header is to blame, or if more than taps can show is."""
    if any(side.build.compiler.uses_gpu for side in (baseline.good, baseline.bad)):
        return None
    context, calls = baseline.context, HeaderCalls(baseline, instrument)
    if not calls.taps():
        return None
    context.announce("comparing the results of calls into libraries")
    plan = Plan(calls.taps(with_arithmetic=True), [], frozenset())
    experiments = Experiments(baseline, instrument, plan, calls.probes)
    found = context.attempt("compare the results of calls into libraries", lambda: _find(experiments))
    blamed = culprits(experiments, found) if found and found.answer else []
    if not found or not any(map(calls.is_call, blamed)):
        return None
    when_found()
    context.announce("explaining")
    blamed = context.attempt("explain the calls", lambda: with_causes(blamed, calls, experiments, found)) or blamed
    return concluded(draft, baseline, blamed, _HOW, calls.switches(blamed))


def _find(experiments: Experiments) -> Found | None:
    """The project's own arithmetic alone is left to promotion, which explains it better."""
    taps = experiments.plan.taps
    whole = experiments.buildable(Setup(taps=frozenset(range(len(taps)))))
    marks = experiments.run(whole, whole.taps, equalise=True).marks
    if not any(mark.is_own and taps[number].origin.cause is Cause.LIBRARY for number, mark in marks.items()):
        return None
    return find(experiments, frozenset())
