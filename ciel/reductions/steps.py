"""What reading a unit for its sums yields: the steps by which terms and partial sums come to a total."""

import enum
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ciel.promote.edits import Edit, Replace
from ciel.source.text import Place, Span

T = TypeVar("T")
NUMBER = "\0"
"""Stands for a step's number in its edits."""
SUBTRACTS, ATOMIC = 1, 2
"""The flags of native/entries.h."""
MPI_REDUCTIONS = {"mpi_allreduce": 6, "mpi_reduce": 7, "mpi_iallreduce": 6, "mpi_ireduce": 7, "mpi_scan": 6}
"""With the number of arguments up to the communicator."""
_CLAUSE = re.compile(r"\breduction[\s\\]*\([\s\\]*([+-])[\s\\]*:", re.I)
_NAME = re.compile(r"[\w$]+")


class Kind(enum.Enum):
    UPDATE = enum.auto()
    """`s += x`, or a library's sum of an array."""
    ATOMIC = enum.auto()
    KERNEL_ATOMIC = enum.auto()
    RANKS = enum.auto()
    CARRY = enum.auto()
    """Arithmetic on what may be a partial sum, such as `h * sum` ahead of MPI_Reduce."""


@dataclass(frozen=True)
class Step:
    file: str
    span: Span
    kind: Kind
    function: str
    place: Place
    operation: str
    """As a result names it: `add`, `sum`, `MPI_Allreduce`."""
    edits: Sequence[Edit]
    variable: str = ""
    """What an update adds to, as a reduction clause would name it."""
    widths: tuple[int, ...] = ()
    """Of an atomic in a kernel, the sizes that its total may have."""
    on_device: bool = False
    directives: tuple[int, ...] = ()
    """In Fortran, the indexes of the directives that must go when it is rewritten."""

    @property
    def key(self) -> tuple[str, Span]:
        return self.file, self.span

    def numbered(self, number: int) -> Iterator[Edit]:
        for edit in self.edits:
            if isinstance(edit, Replace):
                yield replace(edit, text=edit.text.replace(NUMBER, str(number)))
            else:
                yield replace(edit, before=edit.before.replace(NUMBER, str(number)))


@dataclass(frozen=True)
class Directive:
    """One of OpenMP's with a reduction clause."""

    file: str
    text: str
    position: Span
    """In Fortran the indexes of its first line and the one after its last; else its offsets in the parsed text."""
    reals: frozenset[str]
    """The variables of its clauses that are, or may be, floats or doubles."""
    ranks: Mapping[str, int] = field(default_factory=dict)
    """In Fortran, of those of them that are arrays."""
    dummies: frozenset[str] = frozenset()
    """And those that are scalar dummy arguments."""
    body: int = 0
    """In Fortran, the index at which the declarations of its procedure end."""
    construct: Span | None = None
    """And the indexes of the outermost parallel construct there that holds it."""
    closing: Span | None = None
    """And those of the directive that ends its own construct. They are equal where a loop's end does."""


@dataclass(frozen=True)
class Sums:
    steps: Sequence[Step] = ()
    directives: Sequence[Directive] = field(default=())


def split_arguments(text: str, opening: int) -> list[Span]:
    """The parts of the list that the bracket at `opening` starts."""
    spans, depth, begin = [], 0, opening + 1
    for sign in re.compile(r"[][(){},]").finditer(text, opening):
        depth += (sign[0] in "([{") - (sign[0] in ")]}")
        if depth == 0 or (depth == 1 and sign[0] == ","):
            spans.append((begin, sign.start()))
            begin = sign.end()
        if depth == 0:
            break
    return spans


def reduced(directive: str) -> Iterator[tuple[str, int]]:
    """Each variable of its `reduction(+: ...)` clauses, and the index of the `+` or the comma that comes before it."""
    for clause in _CLAUSE.finditer(directive):
        for begin, end in split_arguments(directive, directive.index("(", clause.start())):
            name = _NAME.search(directive, max(begin, clause.end()), end)
            if name:
                yield name[0], clause.start(1) if begin < clause.end() else begin - 1


def with_own_combiners(directive: str, combiners: Mapping[str, str]) -> Mapping[int, str]:
    """The characters to replace so that the threads' copies of these variables are merged by their combiners."""
    changes = {}
    current: str | None = None
    for name, index in reduced(directive):
        previous, current = current, combiners.get(name)
        if directive[index] == ",":
            if current != previous:
                changes[index] = f") reduction({current or '+'}:"
        elif current:
            changes[index] = current
    return changes


def spread_by_assignment(names: set[str], assigned: Sequence[tuple[str, T]], is_partial: Callable[[T], bool]) -> None:
    """Adds to `names`, which `is_partial` goes by, the variables and functions that are given a partial sum."""
    for _ in range(2):
        names.update([name for name, value in assigned if name and name not in names and is_partial(value)])
