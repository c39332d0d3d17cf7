"""Finds where errors made elsewhere become large: a decision that they reverse, or a subtraction that cancels.

Such a site is exact, so rounding it at random shows nothing. Instead a decision is *pinned* to one result wherever
it is close, and a subtraction is *shaken*: it acts as if an operand had been rounded the other way. Only sites that
did differ in a random run are tried.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ciel.instrument.reading import Catalogue
from ciel.oracle import Observation
from ciel.rounding.experiments import Experiments, Response
from ciel.rounding.plan import Plan, Role, Tally
from ciel.source import library
from ciel.source.model import REAL_FORMATS, Form, Site

_LEAST_STEPS, _MOST_STEPS = 17, 1025
"""Operands are seldom off by only one step."""
_FELT, _CLEAR = 0.1, 2.0
"""Shares of the spread: the least that counts, and more than any small change can give."""
_CANCELS, _CANCELS_ONCE = 16, 1000
"""Ratios of operands to results: over all of a site's evaluations, and in the worst."""
_OVER_CONTROL = 4
_MORE_REVERSALS = 8
"""A decision that is close so many times more often than it was is the test of a loop, which pinning keeps going."""


@dataclass(frozen=True)
class Magnification:
    site: int
    kind: str
    detail: str
    effect: float


def nearest_plan(catalogue: Catalogue) -> Plan:
    """The run that rounds to nearest and records what `magnification` needs."""
    return Plan(records=True, unwatched=frozenset(n for n, site in catalogue.sites.items() if _only_rounds(site)))


def _only_rounds(site: Site) -> bool:
    """Whether it is known neither to subtract nor to decide."""
    if site.conversion:
        return site.conversion.target in REAL_FORMATS
    is_one_operation = site.format in REAL_FORMATS and site.form in (Form.BINARY, Form.COMPOUND, Form.CALL)
    return is_one_operation and site.operation in ("mul", "div", "sqrt", *library.APPROXIMATE)


def magnification(
    experiments: Experiments, nearest: Mapping[int, Tally], noisy: Mapping[int, Tally]
) -> Magnification | None:
    """The tallies are from a run that rounds to nearest and a random one. Costs two runs for each kind that has
    candidates, and about log2 of their number more if one is to blame."""
    changed = {
        # A difference that is exactly zero shows its depth only when its operands move.
        number: tally._replace(deepest=max(tally.deepest, noisy[number].deepest))
        for number, tally in nearest.items()
        if _differ(tally, noisy.get(number, tally))
    }
    return _decision(experiments, changed) or _cancellation(experiments, changed)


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


def _decision(experiments: Experiments, changed: Mapping[int, Tally]) -> Magnification | None:
    """Decisions are to blame if the spread is gone once each close one is pinned to its usual result. With the others
    still pinned, only one that matters by itself then moves the output when it is pinned to its other result."""
    rounder = experiments.rounder
    sites = rounder.instrument.catalogue.sites
    # std::min and its kin compare, but their result does not jump.
    close = {n: tally for n, tally in changed.items() if tally.close and sites[n].form is not Form.ALGORITHM}
    usual = {n: Role.UPPER if 2 * tally.checksum > tally.close else Role.LOWER for n, tally in close.items()}
    if not usual:
        return None
    most = {number: _MORE_REVERSALS * (tally.close + 1) for number, tally in close.items()}
    plans = Plan(usual, reversals=most), Plan(rounder.roles | usual, experiments.seed, reversals=most)
    pinned, noisy = (outcome.observation for outcome in experiments.run(plans))
    assert rounder.reference
    if not pinned.exits_like(rounder.reference) or not noisy.exits_like(pinned):
        return None

    def response(run: Observation) -> Response:
        """Where rounding changes what is printed, the usual drift in the last digits is not what is looked for."""
        found = experiments.response(run, pinned)
        is_drift = math.isfinite(found.effect) and math.isinf(experiments.whole.effect)
        return found._replace(share=0.0) if is_drift else found

    if response(noisy).share > _FELT * experiments.whole.share:
        return None

    def reverse(numbers: Sequence[int]) -> Response:
        unusual = {n: Role.LOWER if usual[n] is Role.UPPER else Role.UPPER for n in numbers}
        (outcome,) = experiments.run([Plan(usual | unusual, reversals=most)], like=pinned)
        if not outcome.observation.exits_like(pinned):
            return Response(math.inf, math.inf)
        return response(outcome.observation)

    found = _first_felt(list(usual), reverse, _FELT * experiments.whole.share)
    if not found:
        return None
    compares = sites[found[0]].form is Form.COMPARISON or sites[found[0]].operation in library.TESTS
    outcome = "goes the other way" if compares else "gives the next integer"
    detail = f"{outcome} when an earlier result is rounded differently"
    return Magnification(found[0], "comparison" if compares else "conversion", detail, experiments.whole.effect)


def _cancellation(experiments: Experiments, changed: Mapping[int, Tally]) -> Magnification | None:
    """The deepest that matters: a milder one before it moves the output as much, but only through this one."""
    room, roles = experiments.steps(_MOST_STEPS), experiments.rounder.roles
    steps, needed = max(room, _LEAST_STEPS), min(max(room / 30, _FELT), _CLEAR)

    def shake(sites: Sequence[int], role: Role = Role.SHAKEN) -> Response:
        """The output may follow a single evaluation in one direction only, so spare runs shake both ways."""
        plans = [Plan(dict.fromkeys(sites, role), seed, steps) for seed in (0, 1)]
        can_spare = experiments.left > 3 * math.log2(len(roles))
        return max(experiments.responses(*(plans if can_spare else plans[:1])))

    depths = {number: _depth(tally) for number, tally in changed.items() if not tally.close and number in roles}
    ranked = sorted(depths, key=lambda number: (-depths[number], -changed[number].deepest))
    always = [number for number in ranked if depths[number] >= _CANCELS]
    sometimes = [number for number in ranked if depths[number] < _CANCELS and changed[number].deepest >= _CANCELS_ONCE]
    sometimes.sort(key=lambda number: -changed[number].deepest)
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
    return Magnification(number, "cancellation", detail, min(response.effect / steps, experiments.whole.effect))


def _depth(tally: Tally) -> float:
    if not tally.operands:
        return 0.0
    return tally.operands / tally.results if tally.results else math.inf


def _first_felt(
    sites: Sequence[int], change: Callable[[Sequence[int]], Response], needed: float
) -> tuple[int, Response] | None:
    """The earliest of `sites` whose change gives the `needed` share, with what it gives."""
    if not sites or (response := change(sites)).share < needed:
        return None
    measured = True
    while len(sites) > 1:
        first, second = sites[: len(sites) // 2], sites[len(sites) // 2 :]
        part = change(first)
        measured = part.share >= needed
        sites, response = (first, part) if measured else (second, response)
    if not measured:
        response = change(sites)
    return (sites[0], response) if response.share >= needed else None
