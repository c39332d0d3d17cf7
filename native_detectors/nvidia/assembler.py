"""Lays instructions out in order, and gives them the stalls and waits that the hardware needs and does not check."""

from collections.abc import Hashable, Iterable

from native_detectors.nvidia import isa
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.instruction import (
    BYTES,
    CONTROL,
    IMMEDIATE,
    NO_SCOREBOARD,
    OPCODE,
    PT,
    RA,
    READ_SCOREBOARD,
    RZ,
    STALL,
    STAY,
    WAITS,
    WRITE_SCOREBOARD,
)
from native_detectors.nvidia.operations import LATE, PREDICATES, Operation, constant, template

_LONGEST_STALL, _LONGEST_STAY = 15, 11
_QUIET = WRITE_SCOREBOARD.holding(NO_SCOREBOARD) | READ_SCOREBOARD.holding(NO_SCOREBOARD)
_UNCHANGING = (RZ, PREDICATES + PT)


def stalled(word: int, cycles: int) -> int:
    return STAY.put(STALL.put(word, cycles), cycles <= _LONGEST_STAY)


def jump(architecture: Architecture, offset: int, to: int, stall: int) -> int:
    return stalled(architecture.aimed(template("BRA"), offset, to) | _QUIET, stall)


class Assembler:
    """Nothing of its own is in flight at a branch or a label, so every block is scheduled by itself."""

    def __init__(self, architecture: Architecture, start: int, scoreboard: int) -> None:
        self.architecture, self._start, self._scoreboard = architecture, start, scoreboard
        self._words: list[int] = []
        self._labels: dict[Hashable, int] = {}
        self._references: list[tuple[int, Hashable]] = []
        self._clock = 0
        self._ready: dict[int, int] = {}
        self._being_read: set[int] = set()
        self._being_written: set[int] = set()

    @property
    def offset(self) -> int:
        return self._start + len(self._words) * BYTES

    def emit(self, *operations: Operation) -> None:
        for word, reads, writes, latency in operations:
            ready = max((self._ready.get(item, 0) for item in (*reads, *writes)), default=0)
            gap = self.architecture.gaps.get(OPCODE.of(word), 0)
            self._delay(gap)
            self._delay(ready + isa.MEMORY_OPERAND_DELAY * (latency == LATE and ready > 0) - self._clock)
            word = CONTROL.put(word, 0) | _QUIET
            if not (self._being_written.isdisjoint((*reads, *writes)) and self._being_read.isdisjoint(writes)):
                word |= self._wait()
            if latency == LATE:
                word = (WRITE_SCOREBOARD if writes else READ_SCOREBOARD).put(word, self._scoreboard)
                self._being_read.update(reads)
                self._being_written.update(writes)
            else:
                self._ready.update((item, self._clock + latency) for item in writes if item not in _UNCHANGING)
            self._append(word, isa.SHORTEST_STALL)
            self._delay(gap)

    def interleave(self, sequences: Iterable[list[Operation]]) -> None:
        """Emits sequences that do not depend on each other's order, so that each fills the others' stalls."""
        lanes = list(sequences)
        for step in range(max(map(len, lanes), default=0)):
            self.emit(*(lane[step] for lane in lanes if step < len(lane)))

    def pause(self, cycles: int, waits: int = 0) -> None:
        self._append(template("NOP") | _QUIET | WAITS.holding(waits), isa.SHORTEST_STALL)
        self._delay(cycles - isa.SHORTEST_STALL)

    def verbatim(self, word: int) -> None:
        """An instruction of the program, with its own stalls and scoreboards."""
        if waits := self._settle():
            self._append(template("NOP") | _QUIET | waits, isa.SHORTEST_STALL)
        self._words.append(word)

    def label(self, name: Hashable) -> None:
        if waits := self._settle():
            self._append(template("NOP") | _QUIET | waits, isa.SHORTEST_STALL)
        self._labels[name] = self.offset

    def branch(self, name: Hashable, guard: int = PT) -> None:
        self._transfer(Operation(template("BRA")).under(guard).word, name)

    def leave(self, to: int) -> None:
        waits = self._settle()
        self._words.append(jump(self.architecture, self.offset, to, isa.RETURN_STALL) | waits)

    def call(self, name: Hashable, link: int) -> None:
        """As ptxas calls its own routines: the register pair `link` holds the offset to return to."""
        self.emit(constant(link, 0))
        index = len(self._words) - 1
        self._transfer(template("CALL"), name)
        self._words[index] = IMMEDIATE.put(self._words[index], self.offset)

    def ret(self, link: int) -> None:
        self.emit(constant(link + 1, 0))
        waits = self._settle()
        word = self.architecture.aimed(template("RET"), self.offset, 0)
        self._append(word | RA.holding(link) | _QUIET | waits, isa.BRANCH_STALL)

    def finish(self, alignment: int) -> list[int]:
        """It ends as ptxas's code does, with an idle loop and room for the hardware to fetch ahead."""
        for index, name in self._references:
            offset = self._start + index * BYTES
            self._words[index] = self.architecture.aimed(self._words[index], offset, self._labels[name])
        self._words.append(STAY.put(jump(self.architecture, self.offset, self.offset, 0), 0))
        self._words += [template("NOP") | _QUIET] * ((alignment + -self.offset % alignment) // BYTES)
        return self._words

    def _transfer(self, word: int, name: Hashable) -> None:
        waits = self._settle()
        self._references.append((len(self._words), name))
        self._append(word | _QUIET | waits, isa.BRANCH_STALL)

    def _settle(self) -> int:
        """Returns the wait that the next instruction must make."""
        if self._ready:
            registers = (cycle + isa.MEMORY_OPERAND_DELAY * (item < PREDICATES) for item, cycle in self._ready.items())
            self._delay(max(registers) - self._clock)
            self._ready.clear()
        return self._wait() if self._being_read or self._being_written else 0

    def _wait(self) -> int:
        self._being_read.clear()
        self._being_written.clear()
        return WAITS.holding(1 << self._scoreboard)

    def _append(self, word: int, stall: int) -> None:
        self._words.append(stalled(word, stall))
        self._clock += stall

    def _delay(self, cycles: int) -> None:
        while cycles > 0:
            stall = STALL.of(self._words[-1])
            if more := min(cycles, _LONGEST_STALL - stall):
                self._words[-1] = stalled(self._words[-1], stall + more)
                self._clock += more
            else:
                self._append(template("NOP") | _QUIET, more := isa.SHORTEST_STALL)
            cycles -= more
