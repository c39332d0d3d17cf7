"""Turns what the search found into a result: one culprit for each sum, however many steps it takes to its total."""

from collections.abc import Iterator
from dataclasses import replace

from ciel.instrument.probe import Points
from ciel.reductions.search import CONFIRMING_RUNS, Finding, Search
from ciel.reductions.steering import Seen
from ciel.reductions.steps import Kind, Step
from ciel.reductions.trials import Goal
from ciel.result import Culprit, Evidence, Explanation, Patch, Result
from ciel.toolchain.arithmetic import Cause

PROMOTION = "reproducible"
_LISTED = 4
_REMEDY = (
    "Every order is equally right. For the same bits in every run, sum fixed blocks of terms, whatever the number of "
    "threads or ranks, and add the blocks' sums in a fixed order; or use a reproducible sum, such as ReproBLAS's."
)
_REMEDY_FOR_ATOMICS = (
    "Every order is equally right. For the same bits in every run, store each contribution and add them in a fixed "
    "order, or scale the terms to 64-bit integers, whose atomic sum is exact."
)


def described(draft: Result, search: Search, finding: Finding) -> Result | None:
    steps, context = search.trials.inventory.steps, search.trials.baseline.context
    is_whole = finding.goal is Goal.AGREEMENT and not search.trials.strict
    causes = finding.steps & finding.races
    for step in (steps[number] for number in sorted(finding.races - causes)[:_LISTED]):
        context.warn(
            f"two threads update one value at once at {step.file}:{step.place.line}, which is a data race; it was not "
            "shown to be why the output differs"
        )
    if causes:
        evidence = tuple(_race(steps[number]) for number in sorted(causes)[:_LISTED])
        verdict = "not-floating-point" if is_whole else draft.verdict
        return replace(draft, verdict=verdict, evidence=evidence, tolerance=None)
    if not finding.goal:
        return None
    assert finding.agreement
    culprits = sorted(_culprits(search, finding), key=lambda culprit: -(culprit.effect or 0))
    is_atomic = all(steps[number].kind in (Kind.ATOMIC, Kind.KERNEL_ATOMIC) for number in finding.steps)
    remedy = _REMEDY_FOR_ATOMICS if is_atomic else _REMEDY
    # Sides that are both noisy, and lie together, do not differ; the culprits then say where the noise comes from.
    only_noise = draft.verdict == "consistent" and len(search.trials.unsteady) == 2
    is_isolated = is_whole and not only_noise
    return replace(
        draft,
        verdict="isolated" if is_isolated else draft.verdict,
        reason=" ".join([*_reasons(draft, search, finding, is_isolated), remedy]),
        culprits=tuple(culprits),
        promotion=PROMOTION,
        confirmed=True,
        confirmed_by=f"only {'this sum' if len(culprits) == 1 else 'these sums'} made independent of order",
        up_to="bits" if is_whole else None,
        patch=Patch(text=None, confirmed=False, summary="There is no patch for the order of a sum.")
        if context.job.patch
        else None,
    )


def _reasons(draft: Result, search: Search, finding: Finding, is_isolated: bool) -> Iterator[str]:
    unsteady, aside = search.trials.unsteady, finding.agreement.set_aside() if finding.agreement else []
    if not is_isolated and draft.reason:
        yield draft.reason.partition(" Make the run repeatable")[0]
    if unsteady:
        who = f"The {unsteady[0].name} side's output changes" if len(unsteady) == 1 else "The output changes"
        yield f"{who} from run to run, and did not in {CONFIRMING_RUNS} runs with the sums below independent of order."
    if finding.goal is Goal.REPETITION:
        yield "The two sides then still differ from each other, for another reason."
    elif search.trials.strict:
        yield (
            "The order of the sums below is one cause, and the compilers' arithmetic is another: the sides agree with "
            "these sums independent of order and strict floating-point flags. Give both sides one thread or rank to "
            "isolate the second."
        )
    if aside:
        more = f" and {len(aside) - _LISTED} more" if len(aside) > _LISTED else ""
        yield f"Not compared, as the sides differ there in any order: {'; '.join(aside[:_LISTED])}{more}."


def _race(step: Step) -> Evidence:
    return Evidence(
        kind="data-race",
        detail=f"two threads were in `{step.place.expression[:80]}` at once for the same value, so a term can be lost; "
        "protect it with a reduction clause, an atomic or a lock",
        file=step.file,
        line=step.place.line,
        column=step.place.column,
        function=step.function,
        source=step.place.lines[0],
    )


def _reached(number: int, flows: set[tuple[int, int]]) -> set[int]:
    reached: set[int] = set()
    pending = [number]
    while pending:
        source = pending.pop()
        new = {taker for one, taker in flows if one == source} - reached
        reached |= new
        pending += new
    return reached


def _culprits(search: Search, finding: Finding) -> Iterator[Culprit]:
    """The steps where terms enter a sum. Those that only take partial sums on are named in the evidence."""
    steps, survey, needed = search.trials.inventory.steps, finding.survey, finding.steps
    flows = {
        (source, taker)
        for source, taker in survey.flows
        if {source, taker} <= needed
        # What threads have completed is a term like any other, unless ranks go on with it.
        and not (survey.is_shared(source) and steps[taker].kind is Kind.UPDATE and survey.seen(taker, Seen.MERGED))
    }
    reached = {number: _reached(number, flows) for number in needed}
    heads = [n for n in sorted(needed) if all(other in reached[n] for other in needed if n in reached[other])]
    for number in heads:
        step, place = steps[number], steps[number].place
        later = frozenset(reached[number].difference(heads))
        explanation = Explanation(evidence=_evidence(search, finding, number, later), basis="order")
        explains = search.trials.baseline.context.job.explain
        yield Culprit(
            file=step.file,
            line=place.line,
            column=place.column,
            end_line=place.end_line,
            end_column=place.end_column,
            function=step.function,
            expression=place.expression,
            operations=(step.operation,),
            source=place.lines,
            cause=Cause.REDUCTION_ORDER.value,
            explanation=explanation if explains else None,
            effect=search.effect(finding, needed if len(heads) == 1 else frozenset({number})),
        )


def _evidence(search: Search, finding: Finding, number: int, later: Points) -> str:
    steps, survey = search.trials.inventory.steps, finding.survey
    if steps[number].kind is Kind.RANKS:
        text = "MPI adds the ranks' values in an order that depends on their number and on the library"
    elif steps[number].kind in (Kind.ATOMIC, Kind.KERNEL_ATOMIC):
        text = "The atomic adds the terms in the order in which the threads come"
    elif survey.seen(number, Seen.MERGED):
        text = "Each thread sums its own share of the terms, and the reduction clause adds the shares in any order"
    elif survey.seen(number, Seen.HANDED_OVER):
        text = "The threads take turns to add to one total, in the order in which they come"
    else:
        text = "Each thread or rank sums its own share of the terms, so the split decides how they are grouped"
    joins = [steps[other] for other in sorted(later) if steps[other].kind is not Kind.CARRY] or [
        steps[n] for n in sorted(later)
    ]
    places = [
        f"{'by ' + step.operation + ' ' if step.kind is Kind.RANKS else ''}at {step.file}:{step.place.line}"
        for step in joins
    ]
    if places:
        text += f"; the partial sums are added {' and '.join(list(dict.fromkeys(places))[:_LISTED])}"
    return f"{text}."
