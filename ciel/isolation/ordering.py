"""When `isolate` looks at the order of sums: first if that is a likely cause, and else if promotion explains little."""

from dataclasses import replace

from ciel.instrument.builder import Instrumenter
from ciel.isolation.banners import find_banners
from ciel.isolation.interruption import Interrupted
from ciel.isolation.searched import searched
from ciel.promote.promotion import Strength
from ciel.reductions.answer import is_split_differently, shares_out_work, with_order
from ciel.result import Result
from ciel.sides.baseline import Baseline
from ciel.sides.comparison import finished, first_result

_NOT_BY_ORDER = (
    "No sum was found whose order explains it. If the sides differ in threads or ranks, look for what depends on how "
    "the work is divided: a private variable that one iteration leaves for the next, random numbers of each thread or "
    "rank, or a threaded library."
)


def searched_with_order(baseline: Baseline, instrument: Instrumenter, draft: Result) -> Result:
    """`draft` is the first round's result, in which the sides differ or one varies by itself."""
    banners = find_banners(baseline)
    if draft.verdict == "different" and banners.are_all and not baseline.judge.noisy:
        return banners.as_only_difference(draft)

    def by_promotion() -> Result:
        if not banners.lines or banners.are_all:
            return banners.with_advice(searched(baseline, instrument, draft))
        baseline.context.warn(banners.warning)
        return banners.with_advice(searched(banners.baseline, instrument, first_result(banners.baseline)))

    if baseline.context.job.promote and draft.verdict == "different":  # the user has chosen how to search
        return by_promotion()

    def by_order(known: Result) -> Result | None:
        try:
            return with_order(baseline, instrument, known)
        except KeyboardInterrupt:
            verdict = "unresolved" if known.verdict == "different" else known.verdict
            raise Interrupted(finished(replace(known, verdict=verdict, interrupted=True), baseline.context)) from None

    is_likely = baseline.judge.noisy or baseline.judge.unstable or is_split_differently(baseline)
    found = by_order(draft) if is_likely else None
    if draft.verdict != "different" or (found and found.verdict != "different"):
        return found or draft
    result = by_promotion()
    if result.verdict == "unstable":
        return by_order(result) or result
    # A wider type, or the other side's value, hides the order of a sum as it hides much else.
    if result.verdict in ("rounding", "not-floating-point") or result.promotion == Strength.EXACT.value:
        return result
    found = by_order(draft)
    if found:
        return combined(result, found)
    if result.verdict == "unresolved" and is_split_differently(baseline) and shares_out_work(baseline):
        return replace(result, reason=f"{result.reason or ''} {_NOT_BY_ORDER}".strip())
    return result


def combined(result: Result, by_order: Result) -> Result:
    """The search's result, and the order's. The latter has the verdict `different` if it is one cause of two."""
    if by_order.verdict != "different":
        return by_order
    if result.verdict == "unresolved":
        return replace(by_order, verdict="unresolved")
    sums = {(item.file, item.line, item.column): item for item in by_order.culprits}
    culprits = (
        replace(item, cause=own.cause, explanation=own.explanation)
        if (own := sums.get((item.file, item.line, item.column)))
        else item
        for item in result.culprits
    )
    return replace(result, culprits=tuple(culprits))
