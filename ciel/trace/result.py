"""What `ciel trace` finds. The fields are those of its JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ciel.envelope import wrapped


@dataclass(frozen=True)
class Divergence:
    file: str
    line: int
    column: int
    function: str
    kind: Literal["flipped", "deleted"]
    condition: str
    source: str
    thread: str
    evaluation: int
    """How often the thread has come to this branch, this time included."""
    iteration: int | None
    """Of the branch if it is a loop, and else of the loop around it; from 1."""
    good: bool
    bad: bool
    """The condition's value on each side. Where the test is deleted, the value that the compiler assumed."""
    deleted_on: str | None
    is_first: bool
    """False if a branch that could not be compared may have run before it."""
    is_confirmed: bool
    """Both sides, rebuilt with marks in the branch, printed the same as before and showed this."""


@dataclass(frozen=True)
class Undecided:
    """A branch that ran before any divergence, and could not be compared."""

    file: str
    line: int
    function: str
    condition: str
    reason: str
    floating_point: bool


@dataclass(frozen=True)
class BlockView:
    address: str
    count: int
    file: str | None
    line: int | None
    instructions: Mapping[str, int]
    """Its floating-point instructions, by set and role."""
    diverges: bool


@dataclass(frozen=True)
class GraphView:
    """The blocks that ran of one function. An edge is two indices of blocks, and a count."""

    inlined_into: str | None
    blocks: tuple[BlockView, ...]
    edges: tuple[tuple[int, int, int], ...]


@dataclass(frozen=True)
class FunctionChange:
    function: str
    file: str
    change: int
    """The differences between the sides' counts of arithmetic instructions, summed over the sets."""
    attributes: tuple[str, ...]
    good: Mapping[str, int]
    bad: Mapping[str, int]
    """The instructions executed, by set and role."""
    good_graph: GraphView | None
    bad_graph: GraphView | None


@dataclass(frozen=True)
class Concept:
    """All the functions that have these attributes, and all the attributes that they share."""

    attributes: tuple[str, ...]
    functions: tuple[str, ...]
    parents: tuple[int, ...]
    """The indices of the next more general concepts."""


@dataclass(frozen=True)
class SideSummary:
    configuration: str
    ending: str
    modules: tuple[str, ...]
    threads: int
    blocks: int
    bytes: int
    """Of its traces on disk."""
    seconds: float
    traced_seconds: float
    folded: tuple[str, ...]
    """The start of the first thread's trace as nested loops, if asked for."""


@dataclass(frozen=True)
class TraceResult:
    verdict: Literal["diverged", "same", "undecided"]
    divergence: Divergence | None
    outputs_differ: bool
    compared: int
    """How many source branches were compared and agree, up to any divergence."""
    marked: int
    """How many of those could be compared only in builds with marks."""
    undecided: tuple[Undecided, ...]
    functions: tuple[FunctionChange, ...]
    concepts: tuple[Concept, ...]
    good: SideSummary
    bad: SideSummary
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return wrapped(self)
