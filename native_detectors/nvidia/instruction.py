"""The fields of a 128-bit instruction, which is held as an integer."""

from typing import NamedTuple

BYTES = 16
RZ, PT = 255, 7
"""The register that is always zero, and the predicate that is always true."""
NO_SCOREBOARD, SCOREBOARDS = 7, 6


class Field(NamedTuple):
    at: int
    width: int = 1

    def of(self, word: int) -> int:
        return word >> self.at & (1 << self.width) - 1

    def holding(self, value: int) -> int:
        return (value & (1 << self.width) - 1) << self.at

    def put(self, word: int, value: int) -> int:
        return word & ~self.holding(-1) | self.holding(value)


OPCODE, FORM = Field(0, 9), Field(9, 3)
GUARD = Field(12, 4)
"""A predicate, plus `NOT` to negate it."""
NOT = 8
RD, RA, RB, RC = Field(16, 8), Field(24, 8), Field(32, 8), Field(64, 8)
IMMEDIATE, DISPLACEMENT = Field(32, 32), Field(40, 24)
BANK, BANK_OFFSET = Field(54, 5), Field(38, 16)
PREDICATE_OUT, SECOND_PREDICATE_OUT, PREDICATE_IN = Field(81, 3), Field(84, 3), Field(87, 3)

STALL = Field(105, 4)
"""The next instruction issues no sooner than this many cycles later. Nothing else protects a fixed-latency result."""
STAY = Field(109)
"""Clear to suggest a switch to another warp. It must be clear for a stall of 12 or more."""
WRITE_SCOREBOARD, READ_SCOREBOARD, WAITS, REUSE = Field(110, 3), Field(113, 3), Field(116, 6), Field(122, 4)
CONTROL = Field(105, 23)


def words(code: bytes) -> list[int]:
    return [int.from_bytes(code[at : at + BYTES], "little") for at in range(0, len(code), BYTES)]


def code(instructions: list[int]) -> bytes:
    return b"".join(word.to_bytes(BYTES, "little") for word in instructions)
