"""Varies the values that a program should not be reading, in one build, to see which its output depends on."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ciel.bugs.repairs import Repairer
from ciel.program.build import Program
from ciel.search import Ending
from ciel.sides.bisecting import fewest
from ciel.toolchain.unit import Language

T = TypeVar("T")
_BYTES = (0x40, 0xC0, 0x01)
"""Repeated, these make a moderate positive number, a negative one, and a valid `true`."""


class FilledRuns:
    """Runs of `program`, a build of the first host side that fills its slots as native/table.h tells it to."""

    def __init__(self, repairer: Repairer, program: Program) -> None:
        self._repairer, self._program, self._side = repairer, program, repairer.host_sides[0]
        self._zero = self._side.run(program, repairer.baseline.timeout(self._side), repairer.table({}))

    @property
    def dependence_suffices(self) -> bool:
        """Whether a dependence counts even though no repair made the sides agree: neither promotion nor strict
        arithmetic settles the difference, and the side's own answer is not the one that zeros give."""
        repairer = self._repairer
        promotable = all(unit.language not in (Language.FORTRAN, Language.OTHER) for unit in self._side.build.units)
        is_garbage = not repairer.baseline.repeats(self._zero, repairer.runs[self._side])
        return repairer.differs_when_strict and promotable and not repairer.settled and is_garbage

    def decisive(self, items: Sequence[T], slots: Callable[[T], Iterable[int]]) -> list[T]:
        """The fewest items that change the output when their slots hold something other than zero."""
        repairer, limit = self._repairer, max(2.0, 10 * self._zero.run.seconds)
        for byte in _BYTES:

            def changes(some: Sequence[T], byte: int = byte) -> bool:
                table = repairer.table({slot: byte for item in some for slot in slots(item)})
                return not repairer.baseline.repeats(self._zero, self._side.run(self._program, limit, table))

            ending, found = fewest(repairer.context, items, changes, most=3)
            if ending is Ending.MINIMAL:
                # A program that changes by itself would seem to depend on anything.
                return [] if changes([]) else found
        return []
