"""The places to change: where the output's spread is magnified, and whose rounding it starts from."""

import contextlib
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields

from ciel.instrument.places import culprits
from ciel.instrument.reading import Catalogue
from ciel.oracle.spread import Spread
from ciel.result import Located, Magnifier, Sensitive
from ciel.rounding.experiments import Experiments
from ciel.rounding.magnifiers import Magnification, feeds_back, magnification
from ciel.rounding.plan import Plan, Tally
from ciel.rounding.rounder import Rounder
from ciel.rounding.sources import Group, sources
from ciel.search import OutOfBudgetError
from ciel.source.model import Format, Site

MOST_RUNS = 25
"""Enough for the first place among a few thousand sites."""
_QUICK_SECONDS, _QUICK_RUNS = 5.0, 120
_PLACES = 5
_MOST_STEPS, _FOLLOWS = 65, 16
_FEW, _MANY = 4, 20
"""Evaluations of a site: so few that chance may leave them all alone, and enough for an error to grow."""
_THROUGH = 64
"""A site whose effect is more than this many times a magnifier's own does not owe it to that magnifier."""
_GROWTH = 100
_DOUBLES = (Format.DOUBLE, Format.COMPLEX_DOUBLE)


def sensitive(rounder: Rounder, spread: Spread, most_runs: int | None = None) -> tuple[Sensitive, ...]:
    """The largest effect first. When the runs or the budget are spent, gives the places found so far.

    By default it makes `MOST_RUNS` runs, or more if they take only a few seconds.
    """
    if most_runs is None:
        affordable = int(_QUICK_SECONDS / max(spread.reference.run.seconds, 1e-3))
        most_runs = min(max(affordable, MOST_RUNS), _QUICK_RUNS)
    experiments, catalogue = Experiments(rounder, spread, most_runs), rounder.instrument.catalogue
    if not experiments.has_aim:
        return ()
    rounder.side.context.announce("looking for sensitive places")
    magnified: Magnification | None = None
    effects: dict[int, float] = {}
    growing: set[int] = set()
    with contextlib.suppress(OutOfBudgetError):
        nearest, outcome = experiments.run([Plan(records=True), Plan(rounder.roles, experiments.seed, records=True)])
        magnified = magnification(experiments, nearest.tallies, outcome.tallies)
        for number, effect in itertools.islice(_sources(experiments, outcome.tallies), _PLACES):
            effects[number] = effect
            may_grow = outcome.tallies[number].evaluations >= _MANY and not magnified
            is_large = _GROWTH <= effect / _last_place(catalogue.sites[number]) < math.inf
            if may_grow and is_large and feeds_back(experiments, number):
                growing.add(number)
    return _places(catalogue, magnified, effects, growing)


def _sources(experiments: Experiments, tallies: Mapping[int, Tally]) -> Iterator[tuple[int, float]]:
    """Sites with the effect of their own rounding. `tallies` are from a random run."""
    roles, sites = experiments.rounder.roles, experiments.rounder.instrument.catalogue.sites
    inexact = sorted((number for number in roles if tallies.get(number, Tally()).inexact), key=lambda n: sites[n].key)
    rare = frozenset(number for number in inexact if tallies[number].evaluations <= _FEW)
    if not inexact or experiments.left <= math.log2(len(inexact)):
        return
    steps, whole = _enlarged(experiments, inexact)

    def plan(numbers: Sequence[int], seed: int) -> Plan:
        return Plan({number: roles[number] for number in numbers}, seed, steps, rare)

    for group in sources(experiments, whole, plan):
        yield group.sites[0], group.response.effect / steps


def _enlarged(experiments: Experiments, inexact: Sequence[int]) -> tuple[int, Group]:
    """How large to make the errors, and what all sites together then do. Larger errors are of use only if the output
    follows their size, which one run can hide by chance."""
    steps = experiments.steps(_MOST_STEPS)
    for seed in (experiments.seed, experiments.seed ^ 1) if steps > 1 else ():
        (response,) = experiments.responses(Plan(experiments.rounder.roles, seed, steps))
        if response.share > steps / _FOLLOWS * experiments.whole.share:
            return steps, Group(inexact, response, seed)
    return 1, Group(inexact, experiments.whole, experiments.seed)


def _places(
    catalogue: Catalogue, magnified: Magnification | None, effects: Mapping[int, float], growing: Collection[int]
) -> tuple[Sensitive, ...]:
    """A magnifier stands ahead of the sites whose errors it magnifies, with the largest of their effects."""
    found: list[tuple[float, int, Magnifier | None]] = []
    through: set[int] = set()
    if magnified:
        through = {number for number, effect in effects.items() if effect <= _THROUGH * magnified.effect}
        magnifier = _magnifier(catalogue, magnified.site, magnified.kind, magnified.detail)
        found.append((max([magnified.effect, *(effects[number] for number in through)]), magnified.site, magnifier))
        felt = sorted(number for number in through if effects[number] * _THROUGH >= magnified.effect)
        found += [(effects[number], number, magnifier) for number in felt]
    for number in sorted(effects.keys() - through):
        found.append(
            (effects[number], number, _growth(catalogue, number, effects[number]) if number in growing else None)
        )
    places: dict[Located, Sensitive] = {}
    for effect, number, magnifier_there in sorted(found, key=lambda item: -item[0]):
        place = _located(catalogue, number)
        bounded = effect if math.isfinite(effect) else None
        places.setdefault(place, Sensitive(**vars(place), effect=bounded, magnified=magnifier_there))
    return tuple(places.values())[:_PLACES]


def _growth(catalogue: Catalogue, number: int, effect: float) -> Magnifier:
    factor = effect / _last_place(catalogue.sites[number])
    detail = f"its errors come back to it, and cost about {round(math.log10(factor))} digits"
    return _magnifier(catalogue, number, "growth", detail)


def _last_place(site: Site) -> float:
    """Relative. Where the type is not known, a float's."""
    rounds_to = site.conversion.target if site.conversion else site.format
    stores_float = bool(site.operands) and site.operands[0].format is Format.FLOAT
    return 2**-52 if rounds_to in _DOUBLES and not stores_float else 2**-23


def _located(catalogue: Catalogue, number: int) -> Located:
    (culprit,) = culprits(catalogue, [number])
    return Located(**{field.name: getattr(culprit, field.name) for field in fields(Located)})


def _magnifier(catalogue: Catalogue, number: int, kind: str, detail: str) -> Magnifier:
    place = _located(catalogue, number)
    return Magnifier(
        kind=kind,
        file=place.file,
        line=place.line,
        column=place.column,
        function=place.function,
        expression=place.expression,
        detail=detail,
    )
