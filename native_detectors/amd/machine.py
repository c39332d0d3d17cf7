"""What the trap search needs to know about a processor."""

import enum
from collections.abc import Sequence
from typing import Protocol


class Cause(enum.IntFlag):
    """The bits of TRAPSTS.EXCP. MODE.EXCP_EN has them in the same order."""

    INVALID = 1 << 0
    INPUT_SUBNORMAL = 1 << 1
    DIVISION_BY_ZERO = 1 << 2
    OVERFLOW = 1 << 3
    UNDERFLOW = 1 << 4
    INEXACT = 1 << 5
    INTEGER_DIVISION_BY_ZERO = 1 << 6


NOTHING = Cause(0)
WATCHED = ~Cause.INEXACT


class Machine(Protocol):
    @property
    def status_register(self) -> str:
        """The debugger's name for the register whose low bits are the causes."""

    @property
    def fence(self) -> Sequence[str]:
        """Instructions that last until a trap of the one before them has arrived."""

    def entries(self, assembly: str) -> set[str]:
        """The labels at which execution starts with no exception enabled."""

    def enable(self, causes: Cause) -> Sequence[str]:
        """Instructions that forget the causes seen so far and enable exactly these. See `shield`."""

    def shield(self, instruction: str) -> tuple[Sequence[str], Sequence[str]] | None:
        """What goes before and after an instruction whose result `enable` would change. It then raises nothing."""

    def can_raise(self, instruction: str) -> bool: ...

    def jumps(self, instruction: str) -> bool:
        """Whether the next instruction to run may be another than the one that follows."""

    def ends(self, instruction: str) -> bool:
        """Whether this is part of the end of a kernel, which nothing may split, and where a late trap is lost."""

    def format_of(self, instruction: str) -> str | None: ...
