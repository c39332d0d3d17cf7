"""The values that go into a comparison and come out of it."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ciel.toolchain.process import Ending, Finished

Span = tuple[int, int]
"""Characters `text[start:end]`."""

LISTED = 100
"""The most masked, and the most noisy, fields listed for one output."""


@dataclass(frozen=True)
class Observation:
    """One run, with its output files by name. None is a file that was not written."""

    run: Finished
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    written: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    """For a run of the first round, a digest of each file that it made or changed."""
    own_status: int | None = field(default=None, compare=False)
    """The program's exit status, where `run` holds a test's judgement in its place."""

    def output(self, where: str) -> bytes | None:
        """`where` is "stdout" or a file's name."""
        return self.run.stdout if where == "stdout" else self.files.get(where)

    def exits_like(self, other: "Observation") -> bool:
        """Whether both ran to their end, with the same status."""
        return self.run.ending is other.run.ending is Ending.EXITED and self.run.status == other.run.status


class MaskKind(enum.StrEnum):
    TIMING = "timing"
    RATE = "rate"
    DATE = "date"


@dataclass(frozen=True)
class Masked:
    """A field left out on every line like `text`. `by_label` is true if it was never seen to change."""

    where: str
    line: int
    text: str
    kind: MaskKind
    by_label: bool
    span: Span


@dataclass(frozen=True)
class Noisy:
    """A result that changes between runs of `side` ("good" or "bad"); `spread` is its largest minus its least."""

    where: str
    line: int
    text: str
    side: str
    spread: float


@dataclass(frozen=True)
class Difference:
    """`where` is "stdout", "exit" or a file's name. `line` counts lines, elements or bytes from 1; it is 0 when the
    difference has no position. A text in parentheses, with no span, describes something that is absent."""

    where: str
    line: int
    good: str
    bad: str
    good_spans: tuple[Span, ...] = ()
    bad_spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Distance:
    """How far apart two runs are. The maxima cover the finite numbers among the `count` fields that differ."""

    count: int
    max_relative: float
    max_absolute: float
    max_ulps: int
    numeric: bool
    suggestion: str | None
    near_zero: bool = False
    """Whether the suggestion needs an absolute tolerance. Between values that are noise, all is relatively large."""


@dataclass(frozen=True)
class Number:
    """One compared number of a reference run. `fields.read` gives the value of any of its texts."""

    where: str
    line: int
    """Counts lines, or an array's elements, from 1."""
    field: int
    position: int
    """Counts the compared numbers of `where`, from 0."""
    label: str
    """The words before it on its line, or its array's name and index."""
    text: str
    printed_digits: int = 0
    """The most significant digits that any run shows. In an array, those that identify a value of its type."""
    spread: float = 0.0
    others: tuple[str | None, ...] = ()
    """Its text in each run that the spread comes from; None where it is absent."""
    further: tuple[str | None, ...] = ()
    """Its text in each further run that was asked about."""


@dataclass(frozen=True)
class Effect:
    """How far one run lies from a reference. The maxima are infinite if a number is lost, or turns NaN or infinite."""

    count: int
    """The numbers that changed."""
    relative: float
    """The largest change over the number's size, or over its spread if that is larger. A change from 0 counts as 1."""
    spreads: float
    """The largest change over the number's spread, or over one in its last digit if that is larger."""
    reshaped: bool
    """Whether more than numbers changed."""


class Gap(NamedTuple):
    """Between two finite numbers. `size` is the larger magnitude, and `relative` is `absolute / size`."""

    absolute: float
    relative: float
    ulps: int
    size: float


class Mismatch(NamedTuple):
    """One differing field. `gap` is set if a tolerance could settle it."""

    line: int
    field: int
    good: str
    bad: str
    good_span: Span | None = None
    bad_span: Span | None = None
    gap: Gap | None = None


@dataclass
class Findings:
    """What repeated runs showed about one output."""

    masked: list[Masked] = field(default_factory=list)
    noisy: list[Noisy] = field(default_factory=list)
    noisy_sides: set[str] = field(default_factory=set)
    loudest: Noisy | None = None
    """The noisy field with the largest spread, among those that exceed the tolerances."""
    unstable: str | None = None

    def note(self, noisy: Noisy, tolerated: bool) -> None:
        self.noisy_sides.add(noisy.side)
        if sum(listed.side == noisy.side for listed in self.noisy) < LISTED // 2:
            self.noisy.append(noisy)
        if not tolerated and (self.loudest is None or noisy.spread > self.loudest.spread):
            self.loudest = noisy
