"""What is known of one culprit (a `Case`, with a `View` of each side), and what a rule makes of it (a `Finding`).

All of it is plain data, so a rule can be tried on a case that is written by hand.
"""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ciel.explain.groups import Group, steps
from ciel.explain.numbers import Value
from ciel.explain.partings import Parting, Which
from ciel.explain.watching import Record
from ciel.machine.instructions import find
from ciel.result import Explanation
from ciel.source import library
from ciel.source.model import Format, Site
from ciel.toolchain.arithmetic import Cause

INSTRUCTIONS_KEPT = 200


class Basis(enum.StrEnum):
    REPLAY = "replay"
    VALUES = "values"
    INSTRUCTIONS = "instructions"
    SOURCE = "source"
    FLAG = "flag"


@dataclass(frozen=True)
class Finding:
    cause: Cause
    basis: Basis | None
    side: Which | None
    evidence: str
    parting: Parting | None = None
    also: frozenset[Cause] = frozenset()
    """Other causes that were seen at the same place."""
    incidental: bool = False
    """The culprit's neighbours alone could have given the same value."""

    def explanation(self, good: Sequence[str], bad: Sequence[str]) -> Explanation:
        """`good` and `bad` are the sides' instructions."""
        return Explanation(
            evidence=self.evidence,
            basis=self.basis.value if self.basis else None,
            side=self.side.value if self.side else None,
            good_instructions=tuple(good[:INSTRUCTIONS_KEPT]),
            bad_instructions=tuple(bad[:INSTRUCTIONS_KEPT]),
        )


@dataclass(frozen=True)
class View:
    """One side at one culprit: what its flags allow, the instructions of its lines, and what was captured."""

    name: Which
    allows: frozenset[Cause]
    on_device: bool
    instructions: tuple[str, ...] = ()
    records: Sequence[Record] = ()

    def shows(self, pattern: str) -> str | None:
        return find(pattern, self.instructions)

    def is_strict(self, group: Group) -> bool:
        """Whether it is known to compute the group as written."""
        operations = {step.site.operation for step in steps(group.root)}
        idle = set() if operations & {"add", "sub"} else {Cause.CONTRACTION}
        return self.allows <= idle and not (self.on_device and operations & library.APPROXIMATE.keys())

    def flushes(self, values: Sequence[Value]) -> bool:
        """Whether it would flush a subnormal among these. A GPU flushes only `float`."""
        has_float = any(value.kind is Format.FLOAT for value in values)
        return Cause.FLUSH_TO_ZERO in self.allows and (has_float or not self.on_device)

    def blame(self, cause: Cause, basis: Basis, deed: str) -> Finding:
        return Finding(cause, basis, self.name, f"The {self.name} side {deed}.")


@dataclass(frozen=True)
class Case:
    site: Site
    spelling: str
    group: Group | None
    good: View
    bad: View
    avoiding_flag: Callable[[Which, Cause], str | None] = lambda side, cause: None
    """The flag that turns a cause off on a side, if it does what promoting this culprit does. It costs a build."""
    disturbed: bool = False
    """Whether capturing changed a side's output."""
    shows_bits: bool = False
    """Whether the output that differs could hold a NaN's bits."""
    effect: float | None = None
    """The relative difference in the output that the culprit accounts for, if that is known."""
    openmp: bool = False
    calls_fesetround: bool = False
    needs_wide: bool = False
    """Whether exact promotion was tried, and did not make the sides agree."""

    @property
    def pairs(self) -> tuple[tuple[View, View], ...]:
        """Each side with the other, the bad one first."""
        return (self.bad, self.good), (self.good, self.bad)

    @property
    def on_host(self) -> bool:
        return not (self.good.on_device or self.bad.on_device)

    def of(self, side: Which) -> View:
        return self.good if side is Which.GOOD else self.bad

    def allowing(self, cause: Cause) -> View | None:
        """The side whose flags allow it; the bad one if both do."""
        return next((view for view, _ in self.pairs if cause in view.allows), None)

    def only(self, pattern: str) -> Iterator[tuple[View, View, str]]:
        """The side whose instructions alone match, if there is one: it, the other side, and what matches."""
        for view, other in self.pairs:
            if (found := view.shows(pattern)) and not other.shows(pattern):
                yield view, other, found
