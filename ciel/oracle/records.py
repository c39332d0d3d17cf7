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
    """One run, with the files that it wrote by name. None is a named output that was not written."""

    run: Finished
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    written: tuple[str, ...] = field(default=(), compare=False)
    """The names of the files that it made or changed, compared or not."""
    pids: frozenset[int] = field(default=frozenset(), compare=False)
    """The process ids that it asked for."""
    read_clock: bool = field(default=False, compare=False)
    polled_clock: bool = field(default=False, compare=False)
    """Whether it waited for a pinned clock, which then had to follow the real one."""
    own_status: int | None = field(default=None, compare=False)
    """The program's exit status, where `run` holds a test's judgement in its place."""
    test_errors: str = field(default="", compare=False)
    """What that test wrote to standard error, which is no result."""

    def output(self, where: str) -> bytes | None:
        """`where` is "stdout", "stderr" or a file's name."""
        return {"stdout": self.run.stdout, "stderr": self.run.stderr, **self.files}.get(where)

    def exits_like(self, other: "Observation") -> bool:
        """Whether both ran to their end, with the same status."""
        return self.run.ending is other.run.ending is Ending.EXITED and self.run.status == other.run.status


class MaskKind(enum.StrEnum):
    TIMING = "timing"
    RATE = "rate"
    DATE = "date"
    PID = "pid"
    POINTER = "pointer"


@dataclass(frozen=True)
class Masked:
    """A field left out on the line `text`, and on those like it."""

    where: str
    line: int
    text: str
    kind: MaskKind
    span: Span


@dataclass(frozen=True)
class Noisy:
    """A result that changes between runs of `side` ("good" or "bad"); `spread` is its largest minus its least."""

    where: str
    line: int
    text: str
    side: str
    spread: float
    relative: float


@dataclass(frozen=True)
class Difference:
    """`where` is "stdout", "stderr", "exit" or a file's name. `line` counts lines, elements or bytes from 1; it is 0
    when the difference has no position. A text in parentheses, with no span, describes what is absent."""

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

    @property
    def is_gross(self) -> bool:
        """Whether more than numbers differ, or numbers that are not near zero by more than rounding usually gives."""
        return not self.numeric or (self.max_relative > 1e-3 and not self.near_zero)


@dataclass(frozen=True)
class Number:
    """One compared number of a reference run. `fields.read` gives the value of any of its texts."""

    where: str
    line: int
    """Counts lines, or an array's elements, from 1."""
    field: int
    position: int
    """Counts the compared numbers of `where`, or of its variable, from 0."""
    label: str
    """The words before it on its line, or its array's name and index."""
    text: str
    variable: str = ""
    """Its variable, if `where` is a NetCDF or HDF5 file."""
    printed_digits: int = 0
    """The most significant digits that any run shows. In an array, those that identify a value of its type."""
    spread: float = 0.0
    array: tuple[float, float] | None = None
    """The largest value and the largest spread in its array, if it is in one."""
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

    noisy: list[Noisy] = field(default_factory=list)
    loudest: Noisy | None = None
    """The noisy field with the largest spread for its size, among those that exceed the tolerances."""
    large: Noisy | None = None
    """The same among those whose noise is too large for the sides to be called consistent."""
    unstable: str | None = None

    def note(self, noisy: Noisy) -> None:
        if sum(listed.side == noisy.side for listed in self.noisy) < LISTED // 2:
            self.noisy.append(noisy)

    def weigh(self, noisy: Noisy, is_small: bool) -> None:
        """For noise that exceeds the tolerances."""
        if self.loudest is None or noisy.relative > self.loudest.relative:
            self.loudest = noisy
        if not is_small and (self.large is None or noisy.relative > self.large.relative):
            self.large = noisy
