"""Gathers sites whose operands are all ready at one place, so that one detour checks them all."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from native_detectors.nvidia import isa
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import OPCODE, PT, WAITS, WRITE_SCOREBOARD
from native_detectors.nvidia.resources import Scratch
from native_detectors.nvidia.site import ACCUMULATORS, Site, Space

_MOST_SITES = 64
_STRAIGHT = frozenset({*isa.VECTOR_ALU, *isa.UNIFORM_ALU, *isa.LOADS, *isa.STORES, *isa.SPECIAL_FUNCTIONS})
_STRAIGHT = (_STRAIGHT | {isa.NOP}) - isa.ORDERING
_KEEPING_PREDICATES = frozenset(
    {opcode for opcode, kind in isa.ARITHMETIC.items() if kind.operation not in (isa.COMPARE, isa.EXTREME)}
    | {isa.MOV, isa.FSEL, isa.F2FP, isa.MUFU, isa.NOP, *isa.STORES}
)

Allocator = Callable[[set[int], int], Scratch | None]
"""Finds scratch registers apart from the given ones, with room for a result of the given width."""


@dataclass
class Group:
    sites: list[Site]
    scratch: Scratch
    waits: int
    """The scoreboards that the program waits for between the first site and the last."""

    @property
    def offset(self) -> int:
        return self.sites[0].offset

    @property
    def follows(self) -> bool:
        """Whether the check comes after the instruction, not before it."""
        return self.sites[0].rule in ACCUMULATORS


@dataclass
class _Stretch:
    """What the program does from the start of a group on."""

    reads: set[int] = field(default_factory=set)
    writes: set[int] = field(default_factory=set)
    width: int = 0
    waits: int = 0
    scoreboards: int = 0
    changes_predicates: bool = False
    changes_uniforms: bool = False

    def admits(self, site: Site) -> bool:
        if self.changes_predicates and (site.guard != PT or site.reads_predicate):
            return False
        if self.changes_uniforms and any(value.space is Space.UNIFORM for value in site.inputs):
            return False
        return self.writes.isdisjoint(_reads([site]))

    def extend(self, function: Function, word: int) -> None:
        opcode = OPCODE.of(word)
        self.writes.update(function.written(word) or ())
        self.waits |= WAITS.of(word)
        self.scoreboards |= 1 << WRITE_SCOREBOARD.of(word)
        self.changes_predicates |= opcode not in _KEEPING_PREDICATES
        self.changes_uniforms |= opcode in isa.UNIFORM_ALU or opcode in function.architecture.uniform


def _reads(sites: Iterable[Site]) -> Iterator[int]:
    return (register for site in sites for value in site.inputs for register in value.registers)


def gather(function: Function, sites: list[Site], allocate: Allocator) -> list[Group]:
    """A site for which there are no scratch registers is left out."""
    at = {offset: list(items) for offset, items in itertools.groupby(sites, lambda site: site.offset)}
    groups: list[Group] = []
    stretch: _Stretch | None = None
    for offset, word in function.listing():
        is_straight = OPCODE.of(word) in _STRAIGHT
        # A scoreboard that is set within the stretch can also stand for results from before it, which come in order.
        if stretch and (offset in function.labels or not is_straight or WAITS.of(word) & stretch.scoreboards):
            stretch = None
        if here := at.get(offset):
            reads, width = set(_reads(here)), max(site.width for site in here)
            joins = stretch and len(groups[-1].sites) < _MOST_SITES and all(map(stretch.admits, here))
            if stretch and joins and (scratch := allocate(stretch.reads | reads, max(stretch.width, width))):
                groups[-1] = Group(groups[-1].sites + here, scratch, stretch.waits | WAITS.of(word))
                stretch.reads, stretch.width = stretch.reads | reads, max(stretch.width, width)
            elif scratch := allocate(reads, width):
                groups.append(Group(here, scratch, WAITS.of(word)))
                stretch = _Stretch(reads, width=width) if is_straight else None
        if stretch:
            stretch.extend(function, word)
    return groups
