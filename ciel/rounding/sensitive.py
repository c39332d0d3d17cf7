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
from ciel.rounding.magnifiers import Magnification, feeds_back, magnification, nearest_plan
from ciel.rounding.plan import Plan, Tally
from ciel.rounding.rounder import Rounder
from ciel.rounding.sources import Group, parts_by_cost, sources
from ciel.search import OutOfBudgetError
from ciel.source.model import Format, Site

MOST_RUNS = 25
"""Enough for the first place among a few thousand sites."""
_QUICK_SECONDS, _QUICK_RUNS = 5.0, 120
_ENOUGH_SECONDS, _ENOUGH_ROUNDS = 20.0, 5
_LAST_RUNS = 8
"""Once a place is found and the larger of those has passed, only so many runs are left."""
_RUNS_TO_PART = 6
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
    context = rounder.side.context
    context.announce("looking for sensitive places")
    enough = context.elapsed + max(_ENOUGH_SECONDS, _ENOUGH_ROUNDS * (context.round_seconds or math.inf))
    magnified: Magnification | None = None
    effects: dict[int, float] = {}
    growing: set[int] = set()
    with contextlib.closing(experiments), contextlib.suppress(OutOfBudgetError):
        nearest, outcome = experiments.run(
            [nearest_plan(catalogue), Plan(rounder.roles, experiments.seed, records=True)]
        )
        parts = _parts(rounder, outcome.tallies)
        experiments.left += len(parts[1:]) * _RUNS_TO_PART
        if parts and (steps := experiments.steps(_MOST_STEPS)) > 1 and most_runs >= MOST_RUNS:
            experiments.begin(_enlarging(rounder, parts, experiments.seed, steps))
        magnified = magnification(experiments, nearest.tallies, outcome.tallies)
        for number, effect in itertools.islice(_sources(experiments, parts, outcome.tallies), _PLACES):
            effects[number] = effect
            may_grow = outcome.tallies[number].evaluations >= _MANY and not magnified
            is_large = _GROWTH <= effect / _last_place(catalogue.sites[number]) < math.inf
            if may_grow and is_large and feeds_back(experiments, number):
                growing.add(number)
            if context.elapsed > enough:
                experiments.left = min(experiments.left, _LAST_RUNS)
    return _places(catalogue, magnified, effects, growing)


def _parts(rounder: Rounder, tallies: Mapping[int, Tally]) -> list[Sequence[int]]:
    """The sites that were inexact in a random run, as the groups to start from."""
    sites = rounder.instrument.catalogue.sites
    inexact = sorted((n for n in rounder.roles if tallies.get(n, Tally()).inexact), key=lambda n: sites[n].key)
    return parts_by_cost(inexact, sites, tallies) if inexact else []


def _sources(
    experiments: Experiments, parts: Sequence[Sequence[int]], tallies: Mapping[int, Tally]
) -> Iterator[tuple[int, float]]:
    """Sites with the effect of their own rounding. `tallies` are from a random run."""
    roles, inexact = experiments.rounder.roles, [number for part in parts for number in part]
    rare = frozenset(number for number in inexact if tallies[number].evaluations <= _FEW)
    if not inexact or experiments.left <= math.log2(len(inexact)):
        return
    steps, groups = _enlarged(experiments, parts)

    def plan(numbers: Sequence[int], seed: int) -> Plan:
        return Plan({number: roles[number] for number in numbers}, seed, steps, rare)

    for group in sources(experiments, groups, plan):
        yield group.sites[0], group.response.effect / steps


def _enlarged(experiments: Experiments, parts: Sequence[Sequence[int]]) -> tuple[int, list[Group]]:
    """How large to make the errors, and what each part then does. Larger errors are of use only if the output follows
    their size, which one run can hide by chance."""

    def measured(seed: int, steps: int) -> list[Group]:
        responses = experiments.responses(*_enlarging(experiments.rounder, parts, seed, steps))
        return [Group(part, response, seed) for part, response in zip(parts, responses, strict=True)]

    steps = experiments.steps(_MOST_STEPS)
    for seed in (experiments.seed, experiments.seed ^ 1) if steps > 1 else ():
        groups = measured(seed, steps)
        if max(group.response.share for group in groups) > steps / _FOLLOWS * experiments.whole.share:
            return steps, groups
    return 1, measured(experiments.seed, 1) if parts[1:] else [Group(parts[0], experiments.whole, experiments.seed)]


def _enlarging(rounder: Rounder, parts: Sequence[Sequence[int]], seed: int, steps: int) -> list[Plan]:
    """A run for each part. The first also takes the sites that were exact, as they may no longer be."""
    first = rounder.roles.keys() - {number for part in parts[1:] for number in part}
    return [Plan({number: rounder.roles[number] for number in part}, seed, steps) for part in (first, *parts[1:])]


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
