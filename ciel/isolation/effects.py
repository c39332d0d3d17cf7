"""How much of the difference each culprit accounts for: what is left of it when all the others are promoted.

The search has run those trials already, to see that no culprit can be dropped, so this costs no build.
"""

import math
from dataclasses import replace

from ciel.instrument import places
from ciel.instrument.reading import Catalogue
from ciel.localise.trials import Trials
from ciel.result import Culprit
from ciel.search import Trial


def by_effect(culprits: tuple[Culprit, ...], catalogue: Catalogue, trials: Trials, sites: Trial) -> tuple[Culprit, ...]:
    """Each with its effect, the largest first. One that changes more than a number's value has none, and leads."""
    baseline = trials.baseline

    def effect_of(number: int) -> float:
        distance = baseline.judge.distance(*trials.runs_of(sites - {number}))
        return distance.max_relative if distance.numeric else math.inf

    effects: dict[tuple[object, ...], float] = {}
    for number, effect in zip(sorted(sites), baseline.context.runner.map(effect_of, sorted(sites)), strict=True):
        place = places.extent(places.culprits(catalogue, [number])[0])
        effects[place] = max(effect, effects.get(place, 0.0))
    ordered = sorted(((effects[places.extent(culprit)], culprit) for culprit in culprits), key=lambda pair: -pair[0])
    return tuple(replace(culprit, effect=effect if effect < math.inf else None) for effect, culprit in ordered)
