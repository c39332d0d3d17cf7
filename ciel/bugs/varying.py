"""Varying the values that a program should not be reading, in one build, to see which of them its output depends on."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ciel.bugs.repairs import Lab
from ciel.program.build import Program
from ciel.search import Ending
from ciel.sides.bisecting import fewest
from ciel.toolchain.unit import Language

T = TypeVar("T")
_BYTES = (0x40, 0xC0, 0x01)
"""Repeated, these make a moderate positive number, a negative one, and a valid `true`."""


class Varying:
    """`program` is a build of the first host side that reads native/table.h."""

    def __init__(self, lab: Lab, program: Program) -> None:
        self._lab, self._program, self._side = lab, program, lab.hosts[0]
        self._zero = self._side.run(program, lab.baseline.timeout(self._side), lab.table({}))

    @property
    def is_telling(self) -> bool:
        """Whether a dependence counts even though no repair made the sides agree: neither promotion nor strict
        arithmetic settles the difference, and the side's own answer is not the one that zeros give."""
        lab = self._lab
        promotable = all(unit.language is not Language.OTHER for unit in self._side.build.units)
        is_garbage = not lab.baseline.repeats(self._zero, lab.runs[self._side])
        return lab.strict and promotable and not lab.settled and is_garbage

    def decisive(self, items: Sequence[T], slots: Callable[[T], Iterable[int]]) -> list[T]:
        """The fewest items that change the output when their slots hold something other than zero."""
        lab, limit = self._lab, max(2.0, 10 * self._zero.run.seconds)
        for byte in _BYTES:

            def changes(some: Sequence[T], byte: int = byte) -> bool:
                table = lab.table({slot: byte for item in some for slot in slots(item)})
                return not lab.baseline.repeats(self._zero, self._side.run(self._program, limit, table))

            ending, found = fewest(lab.context, items, changes, most=3)
            if ending is Ending.MINIMAL:
                # A program that changes by itself would seem to depend on anything.
                return [] if changes([]) else found
        return []
