"""What one run is told to do, and what it records, as the files that promote/native/random/steering.h describes."""

import enum
import random
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_ORDER = struct.Struct("=QIIiiQ")
_ALWAYS = 1 << 62
_TALLIED, _TRACED, _UNWATCHED = range(3)
_TALLY = struct.Struct("=4Q3d")


class Role(enum.IntEnum):
    NEAREST = 0
    RANDOM = 1
    SUMMED = 2
    CARRIED = 3
    SHAKEN = 4
    NUDGED = 5
    LOWER = 6
    UPPER = 7


class Tally(NamedTuple):
    evaluations: int = 0
    """Counted up to about a thousand. Beyond that it is estimated, but only for additions."""
    inexact: int = 0
    close: int = 0
    checksum: int = 0
    operands: float = 0.0
    results: float = 0.0
    deepest: float = 0.0


@dataclass(frozen=True)
class Plan:
    """Seeds 2n and 2n + 1 round equal results in opposite ways, so that no rounding is left alone by both."""

    roles: Mapping[int, Role] = field(default_factory=dict)
    """Other sites round to nearest."""
    seed: int = 0
    steps: int = 1
    """How far a result moves, in units of its last place. Odd."""
    certain: frozenset[int] = frozenset()
    """Sites whose every inexact result moves."""
    records: bool = False
    unwatched: frozenset[int] = frozenset()
    """Sites that record nothing, and so run quicker."""
    traced: int | None = None
    """The only site to record anything, which is a checksum of all its operands."""
    reversals: Mapping[int, int] = field(default_factory=dict)
    """How often at most a pinned decision is reversed."""

    def orders(self, last_site: int) -> bytes:
        keys = random.Random(self.seed // 2)
        orders = []
        for number in range(last_site + 1):
            key, role, twin = keys.getrandbits(64) | 1, self.roles.get(number, Role.NEAREST), self.seed % 2
            if number in self.certain and role is not Role.NEAREST:
                key, role, twin = 0, Role.RANDOM, 1
            reversals = self.reversals.get(number, _ALWAYS)
            orders.append(_ORDER.pack(key, twin << 31, role, self.steps, self._watch(number), reversals))
        return b"".join(orders)

    def _watch(self, number: int) -> int:
        if self.traced is None:
            return _UNWATCHED if number in self.unwatched else _TALLIED
        return _TRACED if number == self.traced else _UNWATCHED


def empty_tallies(last_site: int) -> bytes:
    return bytes(_TALLY.size * (last_site + 1))


def read_tallies(data: bytes) -> dict[int, Tally]:
    """Of the sites that recorded anything. Site 0 has one if the run was steered at all."""
    return {number: Tally(*values) for number, values in enumerate(_TALLY.iter_unpack(data)) if any(values)}
