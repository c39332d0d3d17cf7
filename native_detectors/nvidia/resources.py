"""The registers, the predicate and the scoreboard that a kernel's checks use.

Where it can, the kernel gets more registers. Otherwise each check *borrows* some of the program's, and keeps their
values below the stack pointer meanwhile.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from native_detectors.nvidia import RefusalError, isa
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.function import written
from native_detectors.nvidia.instruction import (
    CONTROL,
    IMMEDIATE,
    NO_SCOREBOARD,
    OPCODE,
    PREDICATE_OUT,
    PT,
    RA,
    RD,
    READ_SCOREBOARD,
    REUSE,
    SCOREBOARDS,
    SECOND_PREDICATE_OUT,
    WRITE_SCOREBOARD,
)

STACK_BYTES = 64
_PAIRS, _NARROW, _WIDE = 4, 4, 8
_FIRST_BORROWED = 2
_WARP = 32


class Scratch(NamedTuple):
    """The first register of each of five aligned runs."""

    results: int
    width: int
    """Of `results`; the others are pairs."""
    link: int
    address: int
    key: int
    """The value to judge, and what is known of it and its operands."""
    saved: int
    """The program's predicate, and what is known of a tile."""

    @property
    def flags(self) -> int:
        return self.key + 1

    @property
    def tile(self) -> int:
        return self.saved + 1

    @property
    def pairs(self) -> tuple[int, ...]:
        return (*range(self.results, self.results + self.width, 2), self.link, self.address, self.key, self.saved)


@dataclass(frozen=True)
class Resources:
    pool: range
    registers: int
    """The kernel's new count."""
    borrows: bool
    predicate: int
    """Saved and restored by each check."""
    scoreboard: int
    drains: bool
    """Whether a check must wait until nothing of the program's is in flight."""
    latency: int
    """Cycles after which all of the program's results without a scoreboard are there."""

    def allocate(self, avoided: set[int], width: int) -> Scratch | None:
        width = _WIDE if width > _NARROW else _NARROW

        def runs(length: int) -> list[int]:
            starts = range(-(-self.pool.start // length) * length, self.pool.stop - length + 1, length)
            return [start for start in starts if avoided.isdisjoint(range(start, start + length))]

        for results in runs(width)[:1]:
            pairs = [start for start in runs(2) if not results <= start < results + width]
            if len(pairs) >= _PAIRS:
                return Scratch(results, width, *pairs[:_PAIRS])
        return None

    def prepared(self, word: int) -> int:
        """ptxas leaves the scoreboard off an instruction if a later one of the same queue has one. A check between
        the two could not wait for it."""
        opcode = OPCODE.of(word)
        if not self.drains:
            return word
        if opcode in isa.LATE_WRITERS and WRITE_SCOREBOARD.of(word) == NO_SCOREBOARD:
            return WRITE_SCOREBOARD.put(word, self.scoreboard)
        if opcode in isa.LATE_READERS and READ_SCOREBOARD.of(word) == WRITE_SCOREBOARD.of(word) == NO_SCOREBOARD:
            return READ_SCOREBOARD.put(word, self.scoreboard) if _reads_registers(word) else word
        return without_reuse(word)


def _reads_registers(word: int) -> bool:
    return OPCODE.of(word) != isa.BAR or isa.BAR_FORM.of(word) != isa.BAR_WITHOUT_REGISTERS


def without_reuse(word: int) -> int:
    """Outside the ALU these bits mean something else."""
    return REUSE.put(word, 0) if OPCODE.of(word) in isa.VECTOR_ALU else word


def choose(
    architecture: Architecture, words: Sequence[int], registers: int, threads: int, width: int, borrow: bool
) -> Resources:
    """`words` are the kernel's and then its callees'. `threads` is the size of block that it declares, or 0."""
    opcodes = {OPCODE.of(word) for word in words}
    width = _WIDE if width > _NARROW else _NARROW
    first = -(-registers // width) * width
    pool = range(first, first + width + 2 * _PAIRS)
    grown = pool.stop + isa.RESERVED_REGISTERS
    borrows = borrow or isa.USETMAXREG in opcodes or grown > isa.MOST_REGISTERS or not _fits(grown, threads)
    predicate = _quiet_predicate(architecture, words)
    drains = borrows or predicate is None
    if drains and not architecture.is_proven:
        raise RefusalError(f"it is short of registers, and on sm_{architecture.number} Ciel borrows none")
    if borrows:
        grown = max(registers, isa.FREE_REGISTERS)
        pool = _borrowable(architecture, words, grown)
    if drains and (unknown := opcodes - isa.UNDERSTOOD):
        raise RefusalError(
            f"it is short of registers and has an instruction that Ciel does not know ({min(unknown):#x})"
        )
    latency = isa.TENSOR_LATENCY if opcodes & isa.TENSOR_PRODUCTS else isa.LONGEST_LATENCY
    return Resources(
        pool, grown, borrows, PT - 1 if predicate is None else predicate, _scoreboard(words), drains, latency
    )


def _fits(registers: int, threads: int) -> bool:
    warps = math.ceil(threads / _WARP / isa.PARTITIONS) * isa.PARTITIONS
    return math.ceil(registers / isa.ALLOCATION_STEP) * isa.ALLOCATION_STEP * _WARP * warps <= isa.REGISTER_FILE


def _borrowable(architecture: Architecture, words: Sequence[int], registers: int) -> range:
    """Those that every warp has at all times, and that no asynchronous product uses."""
    setting = (word for word in words[1:] if RD.of(word) == isa.STACK_POINTER and written(architecture, word))
    if CONTROL.put(words[0], 0) != isa.SETS_STACK_POINTER or any(
        OPCODE.of(word) not in isa.STACK_ARITHMETIC for word in setting
    ):
        raise RefusalError("it is short of registers and keeps no stack pointer")
    limit = registers - isa.RESERVED_REGISTERS
    for word in words:
        if OPCODE.of(word) == isa.USETMAXREG:
            limit = min(limit, IMMEDIATE.of(word) - isa.RESERVED_REGISTERS)
        elif OPCODE.of(word) in isa.WARPGROUP_PRODUCTS:
            if isa.SPARSE.of(word):
                raise RefusalError("it is short of registers and has sparse asynchronous products")
            limit = min(limit, RD.of(word), RA.of(word) if isa.HGMMA_READS_REGISTERS.of(word) else limit)
    return range(_FIRST_BORROWED, limit)


def _quiet_predicate(architecture: Architecture, words: Sequence[int]) -> int | None:
    """One that cannot be written between its saving and its restoring by an instruction that is still in flight."""
    late = (word for word in words if OPCODE.of(word) > isa.UNIFORM_ALU[-1] or OPCODE.of(word) in architecture.late)
    busy = {field.of(word) for word in late for field in (PREDICATE_OUT, SECOND_PREDICATE_OUT)}
    return max(set(range(PT)) - busy, default=None)


def _scoreboard(words: Sequence[int]) -> int:
    """Sharing one only makes waits longer, unless the program counts on it with DEPBAR."""
    counted = {isa.DEPBAR_SCOREBOARD.of(word) for word in words if OPCODE.of(word) == isa.DEPBAR}
    uses = Counter(field.of(word) for word in words for field in (WRITE_SCOREBOARD, READ_SCOREBOARD))
    if not (free := set(range(SCOREBOARDS)) - counted):
        raise RefusalError("it leaves no scoreboard for the checks")
    return min(free, key=lambda number: (uses[number], -number))
