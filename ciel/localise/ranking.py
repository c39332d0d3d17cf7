"""For a difference that comes from rounding all over the program: which parts matter most."""

import contextlib
import math

from ciel.instrument import places
from ciel.instrument.reading import Catalogue
from ciel.localise.trials import Trials
from ciel.result import Part
from ciel.search import OutOfBudgetError, Trial
from ciel.sides.baseline import Baseline

_FUNCTIONS, _STATEMENTS = 16, 8
_DEEPEST = 1 << 30


def rank(baseline: Baseline, catalogue: Catalogue, trials: Trials, region: Trial, absolute: bool) -> tuple[Part, ...]:
    """The effect of a part is the difference that comes back when all of `region` but that part is promoted. The
    largest functions are measured, and then the largest statements of the one with the most effect."""
    context = baseline.context
    context.announce("ranking by effect")
    reference = trials.fresh(baseline.good, region)
    measured: list[tuple[tuple[float, int], list[int]]] = []

    def measure(groups: list[list[int]]) -> None:
        for start in range(0, len(groups), context.runner.jobs):
            context.check_budget()
            batch = groups[start : start + context.runner.jobs]
            context.count(trials=len(batch))
            runs = trials.observe(baseline.bad, [region.difference(group) for group in batch])
            for group, run in zip(batch, runs, strict=True):
                distance = baseline.judge.distance(reference, run)
                if distance.count:
                    size = distance.max_absolute if absolute else distance.max_relative
                    measured.append(((size if distance.numeric else math.inf, distance.count), group))
        measured.sort(key=lambda item: item[0], reverse=True)

    with contextlib.suppress(OutOfBudgetError):
        measure(sorted(places.by_function(catalogue, region), key=len, reverse=True)[:_FUNCTIONS])
        statements = places.by_function(catalogue, measured[0][1], _DEEPEST) if measured else []
        if len(statements) > 1:
            measure(sorted(statements, key=len, reverse=True)[:_STATEMENTS])
    return tuple(places.part(catalogue, group, size if size < math.inf else None) for (size, _), group in measured)
