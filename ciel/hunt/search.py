"""The order in which the ways of searching are spent. The work is fixed by the seed; a deadline only cuts it short."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ciel.hunt import bayes, local
from ciel.hunt.evaluator import ROWS
from ciel.hunt.function import Ints
from ciel.hunt.outcomes import EXCEPTIONS, Kind
from ciel.hunt.probe import Probe
from ciel.hunt.sampling import Sampler

_GRADED = EXCEPTIONS[1:]
"""The kinds to which a result can be near. A NaN has no such measure, but mostly lies by a root or a pole."""
_ROUNDS = ((1 << 9, 4), (1 << 13, 16), (1 << 16, 64))
"""Samples, and descents for each aim. Small rounds come first, so that a slow function gets some of everything."""
_SPIKES = 3
"""Followed up from each batch of a sweep."""
_MODEL_BOXES, _MODEL_STEPS = 2, 8


class Method(enum.Enum):
    HYBRID = "hybrid"
    BAYES = "bayes"
    RANDOM = "random"


@dataclass(frozen=True)
class Plan:
    method: Method = Method.HYBRID
    model: bayes.Model = field(default_factory=bayes.Model)
    seed: int = 0
    effort: int = 1
    """How many times the whole plan is gone through."""


def search(probe: Probe, plan: Plan, hints: Sequence[float] = ()) -> None:
    """Leaves what it finds in `probe`. `hints` are values worth trying."""
    random = np.random.default_rng(plan.seed)
    sampler = Sampler(probe.space, random, hints)
    ordinary = np.concatenate([probe.space.home[None], sampler.everyday(15)])
    for caller in probe.callers:
        caller.calibrate(ordinary, probe.deadline)
    for _ in range(plan.effort):
        if _is_over(probe):
            return
        match plan.method:
            case Method.HYBRID:
                _hybrid(probe, random, sampler, plan.model)
            case Method.BAYES:
                _optimise(probe, random, plan.model, box_count=16, steps=24)
            case Method.RANDOM:
                for _ in range(64):
                    if not _is_over(probe):
                        probe(sampler.uniform(ROWS, by_value=plan.model.sampling is bayes.Sampling.VALUE))


def _is_over(probe: Probe) -> bool:
    return probe.expired or not probe.missing


def _aims(probe: Probe) -> list[Kind | None]:
    """Two sides differ most where their results cancel or overflow, so a comparison keeps every aim."""
    if probe.compares:
        return [None, *_GRADED]
    return [kind for kind in _GRADED if kind in probe.missing or Kind.NAN in probe.missing]


def _hybrid(probe: Probe, random: np.random.Generator, sampler: Sampler, model: bayes.Model) -> None:
    is_costly = probe.callers[0].fresh
    for samples, descents in _ROUNDS[:1] if is_costly else _ROUNDS:
        points = sampler.mixed(samples)
        batch = probe(points)
        local.bisect_changes(probe, random, points, batch, 8 * descents)
        if _is_over(probe):
            return
        starts = [(aim, local.pick_starts(random, points, batch, aim, descents)) for aim in _aims(probe)]
        local.descend(probe, random, starts)
    if not is_costly:
        _sweep(probe, random, sampler)
    if not probe.widest and not _is_over(probe):
        optimisers = _optimise(probe, random, model, _MODEL_BOXES, _MODEL_STEPS)
        if optimisers:
            local.descend(probe, random, [(one.aim, one.best(2)) for one in optimisers])
    if True in probe.widest:
        local.descend(probe, random, [(None, probe.widest[True][1][None].repeat(16, axis=0))])


def _sweep(probe: Probe, random: np.random.Generator, sampler: Sampler) -> None:
    axes = probe.space.axes
    others: Ints = sampler.everyday(1024)
    if (finite := probe(others).finite).any():
        others = others[finite]
    columns = [n for n, axis in enumerate(axes) if axis.low < axis.high]
    spikes = [others[:1]]
    for column in columns:
        for points in sampler.sweep(column, others, None if len(columns) <= 2 else 100):
            if _is_over(probe):
                return
            spikes.append(points[local.spikes(probe(points), _SPIKES)])
    if not _is_over(probe):
        points = np.concatenate(spikes)
        local.bisect_changes(probe, random, points, probe(points), 32)
        local.descend(probe, random, [(aim, points) for aim in _aims(probe)], local.NEAR_BY)


def _optimise(
    probe: Probe, random: np.random.Generator, model: bayes.Model, box_count: int, steps: int
) -> list[bayes.Optimiser]:
    """The optimisers take turns, and one stops when its kind has been found."""
    aims: list[Kind | None] = [kind for kind in _GRADED if kind in probe.missing]
    if not aims:
        return []
    optimisers = [
        bayes.Optimiser(probe, random, model, aim, box)
        for aim in [*[None] * probe.compares, *aims]
        for box in bayes.boxes(probe.space, model.split, random, box_count)
    ]
    for optimiser in optimisers * steps:
        if not probe.expired and optimiser.aim in (None, *probe.missing):
            optimiser.step()
    return optimisers
