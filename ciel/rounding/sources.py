"""Finds the sites whose own rounding moves the output most, by halving the set that is rounded at random."""

import heapq
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ciel.rounding.experiments import Experiments, Response
from ciel.rounding.plan import Plan, Tally
from ciel.source.model import Site

_DOMINANT = 0.5
"""A half with this part of the whole's share is followed without running the other."""
_MISSED = 0.1
"""When both halves have less, the rounding that matters was left alone by chance."""
_NEGLIGIBLE = 0.03
_NEARLY_AS_BUSY, _FEW_SITES, _MUCH_WORK = 0.25, 0.125, 0.4
_LONG_WORK = 30_000_000
"""Evaluations."""


class Group(NamedTuple):
    sites: Sequence[int]
    response: Response
    seed: int
    """That gave the response. Its parts are measured with the same, since another may draw a far smaller one."""
    measured: bool = True
    """False if the response is the whole's, which the other half did not account for."""


def parts_by_cost(
    numbers: Sequence[int], sites: Mapping[int, Site], tallies: Mapping[int, Tally]
) -> list[Sequence[int]]:
    """Where a few sites do most of a long run's work, the others and those; or else all as one part.

    Halving by position would keep those few in the group while a neighbour is followed, and make each run slow.
    """

    def loop(site: Site) -> Hashable:
        loops = [region for region in site.regions if region[0] == "loop"]
        return site.file, loops[-1] if loops else site.function

    in_loop: dict[Hashable, int] = {}
    for number in numbers:
        in_loop[loop(sites[number])] = max(in_loop.get(loop(sites[number]), 0), tallies[number].evaluations)
    costs = {n: tallies[n].evaluations if tallies[n].operands else in_loop[loop(sites[n])] for n in numbers}
    least = _NEARLY_AS_BUSY * max(costs.values())
    busy = [number for number in numbers if costs[number] >= least]
    work = sum(costs[number] for number in busy)
    if len(busy) > _FEW_SITES * len(numbers) or work < max(_LONG_WORK, _MUCH_WORK * sum(costs.values())):
        return [numbers]
    return [[number for number in numbers if costs[number] < least], busy]


def sources(
    experiments: Experiments, parts: Sequence[Group], plan: Callable[[Sequence[int], int], Plan]
) -> Iterator[Group]:
    """Single sites, the likeliest to matter first. `plan` rounds some sites with a seed.

    The first costs log2 n runs if one site dominates, and twice that when the runs are there to measure both halves.
    """
    waiting, strongest = sorted((-part.response.share, part) for part in parts), 0.0
    while waiting:
        _, group = heapq.heappop(waiting)
        if group.response.share <= _NEGLIGIBLE * strongest or (strongest and experiments.left < _levels(group)):
            continue
        while len(group.sites) > 1 and group.response.share:
            group, *others = sorted(_halves(experiments, group, plan), key=_share, reverse=True)
            for other in others:
                heapq.heappush(waiting, (-other.response.share, other))
        if not group.measured and experiments.left:
            group = Group(group.sites, experiments.responses(plan(group.sites, group.seed))[0], group.seed)
        if group.response.share > _NEGLIGIBLE * strongest:
            strongest = max(strongest, group.response.share)
            yield group


def _levels(group: Group) -> int:
    return math.ceil(math.log2(len(group.sites)))


def _halves(experiments: Experiments, group: Group, plan: Callable[[Sequence[int], int], Plan]) -> list[Group]:
    """A response is one random draw, so a half goes unmeasured only on strong evidence or for want of runs."""
    middle, seed, share = len(group.sites) // 2, group.seed, group.response.share
    parts = group.sites[:middle], group.sites[middle:]

    def measure(parts: Sequence[Sequence[int]], seed: int) -> list[Group]:
        responses = experiments.responses(*(plan(part, seed) for part in parts))
        return [Group(part, response, seed) for part, response in zip(parts, responses, strict=True)]

    if experiments.left >= 2 * _levels(group):
        halves = measure(parts, seed)
    else:
        halves = measure(parts[:1], seed)
        can_spare = experiments.left >= _levels(group)
        if _share(halves[0]) >= (_DOMINANT if can_spare else _MISSED) * share:
            return halves
        if _share(halves[0]) < _NEGLIGIBLE * share or not can_spare:
            return [*halves, group._replace(sites=parts[1], measured=False)]
        halves += measure(parts[1:], seed)
    if max(map(_share, halves)) < _MISSED * share and experiments.left > _levels(group):
        return [max(pair, key=_share) for pair in zip(halves, measure(parts, seed ^ 1), strict=True)]
    return halves


def _share(group: Group) -> float:
    return group.response.share
