"""Finds where errors made elsewhere become large: a decision that they reverse, or a subtraction that cancels.

Such a site is exact, so rounding it at random shows nothing. Instead it is *shaken*: it acts as if its operands had
been rounded the other way. Only sites whose operands did differ in a random run are tried.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ciel.rounding.experiments import Experiments, Response
from ciel.rounding.plan import Plan, Role, Tally
from ciel.source.model import Form

_MOST_STEPS = 1025
_FELT, _CLEAR, _UNRELATED = 0.1, 2.0, 1000.0
"""Shares of the spread: the least that counts; more than any small change can give; too much to be what was seen."""
_CANCELS, _CANCELS_ONCE = 16, 1000
"""Ratios of operands to results: over all of a site's evaluations, and in the worst."""
_OVER_CONTROL = 4
_ORDERS = ("lt", "le", "gt", "ge", "eq", "ne")


@dataclass(frozen=True)
class Magnification:
    site: int
    kind: str
    detail: str
    effect: float


def magnification(experiments: Experiments, noisy: Mapping[int, Tally], saturates: bool) -> Magnification | None:
    """`noisy` is from a random run. `saturates` is whether larger errors moved the output no further.

    Costs a run for each kind that has candidates, and about log2 of their number if one is to blame.
    """
    assert experiments.rounder.reference
    nearest = experiments.rounder.reference.tallies
    changed = {number: tally for number, tally in nearest.items() if _differ(tally, noisy.get(number, tally))}
    return _decision(experiments, changed, saturates) or _cancellation(experiments, changed)


def _differ(one: Tally, other: Tally) -> bool:
    """A decision that is only made more often has not changed."""
    if one.close:
        return one.checksum * other.close != other.checksum * one.close
    return one.checksum != other.checksum


def feeds_back(experiments: Experiments, number: int) -> bool:
    """Whether the site's errors come back to it as operands, as over time steps or along a sum. Costs two runs."""
    roles = {number: experiments.rounder.roles[number]}
    one, other = experiments.run([Plan(roles, seed, records=True, traced=number) for seed in (0, 1)])
    return one.tallies.get(number) != other.tallies.get(number)


def _decision(experiments: Experiments, changed: Mapping[int, Tally], saturates: bool) -> Magnification | None:
    def shake(sites: Sequence[int]) -> Response:
        return experiments.responses(Plan(dict.fromkeys(sites, Role.SHAKEN)))[0]

    candidates = [number for number, tally in changed.items() if tally.close]
    while found := _first_felt(candidates, shake, _FELT if saturates else _CLEAR):
        number, response = found
        if saturates or response.share < _UNRELATED:
            site = experiments.rounder.instrument.catalogue.sites[number]
            compares = site.form is Form.COMPARISON or site.operation in _ORDERS
            outcome = "goes the other way" if compares else "gives the next integer"
            detail = f"{outcome} when an earlier result is rounded differently"
            effect = min(response.effect, experiments.whole.effect)
            return Magnification(number, "comparison" if compares else "conversion", detail, effect)
        candidates = candidates[candidates.index(number) + 1 :]
    return None


def _cancellation(experiments: Experiments, changed: Mapping[int, Tally]) -> Magnification | None:
    """The deepest that matters: a milder one before it moves the output as much, but only through this one."""
    steps = experiments.steps(_MOST_STEPS)

    def shake(sites: Sequence[int], role: Role = Role.SHAKEN) -> Response:
        return experiments.responses(Plan(dict.fromkeys(sites, role), steps=steps))[0]

    depths = {number: _depth(tally) for number, tally in changed.items() if not tally.close}
    ranked = sorted(depths, key=lambda number: (-depths[number], -changed[number].deepest))
    always = [number for number in ranked if depths[number] >= _CANCELS]
    sometimes = [number for number in ranked if depths[number] < _CANCELS and changed[number].deepest >= _CANCELS_ONCE]
    sometimes.sort(key=lambda number: -changed[number].deepest)
    needed = min(max(steps / 30, _FELT), _CLEAR)
    found = _first_felt(always, shake, needed) or _first_felt(sometimes, shake, needed)
    if not found:
        return None
    number, response = found
    # In a chaotic program any change is felt as much, even one that the cancellation has not magnified.
    if shake([number], Role.NUDGED).share * _OVER_CONTROL > response.share:
        return None
    depth = depths[number] if number in always else changed[number].deepest
    lost = "all" if math.isinf(depth) else f"about {round(math.log10(depth))}"
    detail = f"subtracts nearly equal numbers, and loses {lost} digits"
    return Magnification(number, "cancellation", detail, response.effect / steps)


def _depth(tally: Tally) -> float:
    if not tally.operands:
        return 0.0
    return tally.operands / tally.results if tally.results else math.inf


def _first_felt(
    sites: Sequence[int], shake: Callable[[Sequence[int]], Response], needed: float
) -> tuple[int, Response] | None:
    """The earliest of `sites` whose shaking gives the `needed` share, with what it gives."""
    if not sites or (response := shake(sites)).share < needed:
        return None
    measured = True
    while len(sites) > 1:
        first, second = sites[: len(sites) // 2], sites[len(sites) // 2 :]
        part = shake(first)
        measured = part.share >= needed
        sites, response = (first, part) if measured else (second, response)
    if not measured:
        response = shake(sites)
    return (sites[0], response) if response.share >= needed else None
