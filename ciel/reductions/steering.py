"""What one run is told to do with its sums, and what it records, as the file that native/board.h describes."""

import enum
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_HEADER, _SITE, _EDGE, _TALLY = map(struct.Struct, ("=6I", "=2I3Q", "=2Q", "=4Q"))
_LANES, _EDGES, _RING_BYTES = 64, 8192, 4096 * 72


class Role(enum.IntFlag):
    PLAIN = 0
    OBSERVED = 1
    EXACT = 2
    LOOKS = 4
    """For the sums that its terms stand for."""
    SHOWS = 8
    """Its sums, so that they can be found by their values."""
    WAITS = 16
    """Inside an update, to see whether another thread runs into it."""


class Seen(enum.IntFlag):
    HANDED_OVER = 1
    """Two threads added to one accumulator, with no atomic."""
    RACED = 2
    """They did so at the same moment."""
    MERGED = 4
    """By a reduction clause."""


class Tally(NamedTuple):
    terms: int
    sums: int
    of_terms: int
    """A checksum of the terms, in whatever order."""
    of_order: int
    """One of the values on the way."""
    seen: Seen
    meeting: tuple[int, int]


@dataclass(frozen=True)
class Record:
    tallies: Mapping[int, Tally]
    """Of the steps that ran."""
    flows: Mapping[tuple[int, int], int]
    """How often a sum made by one step went on at another."""


@dataclass(frozen=True)
class Plan:
    roles: Mapping[int, Role]
    salt: int = 0
    """If not 0, each inexact total moves by a few units in its last place, alike on both sides."""
    jitter: int = 0
    """If not 0, a seed for how long each thread is held up at first."""
    wait: float = 0.0
    meetings: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """The terms at which a step waits."""

    def write(self, path: Path, last_step: int) -> None:
        """Nearly all of the file is a hole."""
        sites = last_step + 1
        with path.open("wb") as file:
            file.write(_HEADER.pack(sites, self.salt, round(1000 * self.wait), self.jitter, 0, 0))
            for number in range(sites):
                file.write(_SITE.pack(self.roles.get(number, Role.PLAIN), 0, 0, *self.meetings.get(number, (0, 0))))
            file.truncate(file.tell() + _EDGES * _EDGE.size + sites * (_LANES * _TALLY.size + _RING_BYTES))


def read_record(path: Path) -> Record:
    with path.open("rb") as file:
        count, _, _, _, threads, _ = _HEADER.unpack(file.read(_HEADER.size))
        sites = list(_SITE.iter_unpack(file.read(count * _SITE.size)))
        edges = _EDGE.iter_unpack(file.read(_EDGES * _EDGE.size))
        lanes = list(_TALLY.iter_unpack(file.read(min(_LANES, threads + 1) * count * _TALLY.size)))
    tallies = {}
    for number, (_, seen, _, first, second) in enumerate(sites):
        terms, sums, of_terms, of_order = (sum(column) % 2**64 for column in zip(*lanes[number::count], strict=True))
        if terms:
            tallies[number] = Tally(terms, sums, of_terms, of_order, Seen(seen), (first, second))
    return Record(tallies, {divmod(key, 2**32): times for key, times in edges if key})
