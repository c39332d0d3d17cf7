"""Finds the sites whose own rounding moves the output most, by halving the set that is rounded at random."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ciel.rounding.experiments import Experiments, Response
from ciel.rounding.plan import Plan

_DOMINANT = 0.5
"""A half with this part of the whole's share is followed without running the other."""
_MISSED = 0.1
"""When both halves have less, the rounding that matters was left alone by chance."""
_NEGLIGIBLE = 0.03


class Group(NamedTuple):
    sites: Sequence[int]
    response: Response
    seed: int
    """That gave the response. Its parts are measured with the same, since another may draw a far smaller one."""
    measured: bool = True
    """False if the response is the whole's, which the other half did not account for."""


def sources(experiments: Experiments, whole: Group, plan: Callable[[Sequence[int], int], Plan]) -> Iterator[Group]:
    """Single sites, the likeliest to matter first. `plan` rounds some sites with a seed.

    The first costs log2 n runs if one site dominates, and twice that when the runs are there to measure both halves.
    """
    waiting, strongest = [(-whole.response.share, whole)], 0.0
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
