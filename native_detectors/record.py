"""The one record that every back end writes. docs/detect.md describes its JSON."""

import enum
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

SCHEMA = 1
_CALLERS_SAVED = 10


class Severity(enum.StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Kind(enum.StrEnum):
    NAN = "nan"
    POSITIVE_INFINITY = "+inf"
    NEGATIVE_INFINITY = "-inf"
    DIVISION_BY_ZERO = "division-by-zero"
    SUBNORMAL = "subnormal"
    INTEGER_DIVISION_BY_ZERO = "integer-division-by-zero"
    CANCELLATION = "cancellation"
    COMPARISON = "comparison"
    LATENT_POSITIVE_INFINITY = "latent+inf"
    LATENT_NEGATIVE_INFINITY = "latent-inf"
    LATENT_UNDERFLOW = "latent-underflow"

    @property
    def is_exceptional(self) -> bool:
        """The other kinds are advisory."""
        return self.severity is not Severity.LOW

    @property
    def severity(self) -> Severity:
        if self is Kind.SUBNORMAL:
            return Severity.MEDIUM
        advisory = self in (Kind.CANCELLATION, Kind.COMPARISON) or self.startswith("latent")
        return Severity.LOW if advisory else Severity.HIGH


class Role(enum.StrEnum):
    ORIGIN = "origin"
    """The result is of this kind, and no operand is."""
    PROPAGATION = "propagation"
    """The result and an operand are."""
    DISAPPEARANCE = "disappearance"
    """An operand is, and the result is not."""


class Source(NamedTuple):
    """Where an instruction comes from, as far as the debug information says."""

    file: str | None = None
    line: int | None = None
    function: str | None = None
    """On an NVIDIA GPU it is mangled, and None for the kernel itself."""


class Activity(enum.StrEnum):
    """What a caller was doing."""

    PROGRAM = "program"
    START_UP = "start-up"
    """Importing a library."""
    OPERATOR = "operator"
    """Running a framework's operator, whose operands and results were read."""
    MATH_FUNCTION = "math function"
    """An operator whose result tells all: a product keeps an overflow, and `sigmoid` is right in spite of one."""
    GRAPH = "graph"
    """Running a compiled graph, of which the same holds."""


@dataclass(frozen=True, kw_only=True)
class Caller:
    """The program's own line, on whose behalf a library's instruction or a kernel ran."""

    file: str | None = None
    line: int | None = None
    function: str | None = None
    activity: Activity = Activity.PROGRAM
    operation: str | None = None
    module: str | None = None
    backward: str | None = None
    """These three are as in a `Finding`."""
    is_python: bool = True


@dataclass(frozen=True, kw_only=True)
class Event:
    """All occurrences of one kind, in one role, at one place. What a back end cannot know is None."""

    kind: Kind
    role: Role
    format: str | None
    """`half`, `bfloat16`, `float`, `double` or `long double`."""
    count: int
    file: str | None = None
    """Relative to the user's folder, if it is inside it."""
    line: int | None = None
    column: int | None = None
    function: str | None = None
    operation: str | None = None
    """Such as `div`, `sqrt` or `double to float`."""
    expression: str | None = None
    operands: tuple[float, ...] = ()
    """Of the first occurrence, like `result`."""
    result: float | None = None
    detail: str | None = None
    """A few words more, such as `flushed to zero` or the name of a hardware flag."""
    order: int | None = None
    """Ranks the events by their first occurrence."""
    on_gpu: bool = False
    instruction: str | None = None
    address: int | None = None
    """An offset in `kernel` if there is one, and else in `module`."""
    module: str | None = None
    kernel: str | None = None
    launch: int | None = None
    """The GPU's own number for the first launch in which it occurred. It counts the launches of a context."""
    callers: tuple[Caller, ...] = ()
    """On a GPU, all that launched the kernel. A caller that is not known has no file."""
    time: int | None = field(default=None, compare=False)
    """Of the first occurrence, by the monotonic clock; on a GPU, of the kernel's first launch. It is not saved."""

    @property
    def severity(self) -> Severity:
        return self.kind.severity

    @property
    def place(self) -> tuple[str, int, int, str, str, str, int]:
        names = (self.operation or "", self.module or "", self.kernel or "")
        return (self.file or "", self.line or 0, self.column or 0, *names, self.address or 0)

    def to_json(self) -> dict[str, Any]:
        fields = _with_exact_values(self) | {
            "role": self.role.value,
            "severity": self.severity.value,
            "callers": [vars(item) | {"activity": item.activity.value} for item in self.callers[:_CALLERS_SAVED]],
        }
        fields.pop("time", None)
        return fields


class Fate(enum.StrEnum):
    FIRST_USED = "first-used"
    PASSED_ON = "passed-on"
    STORED = "stored"
    BECAME_NAN = "became-nan"
    MADE_FINITE = "made-finite"
    DISCARDED = "discarded"
    SCALER = "scaler"
    PARAMETER = "parameter"
    READ = "read"
    HELD = "held"


@dataclass(frozen=True, kw_only=True)
class Step:
    """One thing that became of a value, at the first place where it did."""

    fate: Fate
    file: str | None = None
    line: int | None = None
    operation: str | None = None
    backward: str | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The first origin at one place. Fields without a word of their own are those of an `Event`."""

    kind: Kind
    kinds: tuple[Kind, ...]
    """All that were born at the place, or that their values became."""
    cause: str = "computed"
    """Or `uninitialised`, `literal`, or `input` for a value that came from outside the checks."""
    format: str | None = None
    count: int = 1
    file: str | None = None
    line: int | None = None
    column: int | None = None
    function: str | None = None
    operation: str | None = None
    expression: str | None = None
    operands: tuple[float, ...] = ()
    result: float | None = None
    tensors: tuple[str, ...] = ()
    """The operands of a framework's operator, each with its format, shape and range."""
    detail: str | None = None
    on_gpu: bool = False
    module: str | None = None
    """The network's layer."""
    backward: str | None = None
    """The forward operation, if this is part of its backward pass. The line is then the forward one."""
    inside: str | None = None
    """The instruction's own place, if that is not the finding's."""
    called_from: tuple[str, ...] = ()
    """The other lines that launched its kernel."""
    went_to: tuple[Step, ...] = ()
    left_out: str | None = None
    """Why it does not matter: `discarded`, `scaler` for an overflow that a loss scaler caught, `accepted` by the
    user, or `again` for a NaN that came from outside the checks after a finding had made one."""

    def to_json(self) -> dict[str, Any]:
        steps = [vars(step) | {"fate": step.fate.value} for step in self.went_to]
        return _with_exact_values(self) | {"kinds": [kind.value for kind in self.kinds], "went_to": steps}


def _with_exact_values(item: Event | Finding) -> dict[str, Any]:
    return vars(item) | {
        "kind": item.kind.value,
        "operands": [hexadecimal(value) for value in item.operands],
        "result": None if item.result is None else hexadecimal(item.result),
    }


@dataclass(frozen=True, kw_only=True)
class Histogram:
    """The results of one line in one format, counted by their binary exponent."""

    file: str
    line: int
    format: str
    exponents: tuple[tuple[int, int], ...]
    """Pairs of an exponent and its count, in order. Subnormals count under the smallest normal exponent less one."""
    zeros: int = 0
    not_finite: int = 0


@dataclass(frozen=True, kw_only=True)
class KernelCoverage:
    name: str
    launches: int
    checked_launches: int
    """A kernel with no floating-point arithmetic counts as checked."""
    sites: int
    unchecked_instructions: int
    borrows_registers: bool
    reason: str | None
    """Why some launches ran untouched."""


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """How much of a run's machine code for GPUs was checked."""

    launches: int
    checked_launches: int
    graph_launches: int
    kernels: tuple[KernelCoverage, ...]
    """Those with the most untouched launches first."""

    def __str__(self) -> str:
        return f"{self.checked_launches:,} of {self.launches:,} kernel launches checked"


@dataclass(frozen=True, kw_only=True)
class Total:
    format: str | None
    kind: Kind
    unique: int
    """The number of places."""
    count: int


@dataclass(frozen=True, kw_only=True)
class Detection:
    """What one run of a program showed."""

    backend: str
    """Such as `source`, `binary` or `amd`."""
    events: tuple[Event, ...]
    ending: str
    """`exited`, `crashed`, `timed-out`, `flooded`, `interrupted`, or `stopped` at an event that the user asked for."""
    status: int
    """The exit status, or the signal's number."""
    histograms: tuple[Histogram, ...] = ()
    notes: tuple[str, ...] = ()
    """What was not covered, and whatever else limits the result, as sentences."""
    configuration: str | None = None
    sites: int | None = None
    """How many operations were checked."""
    output_changed: bool | None = None
    """Whether the checks changed what the program prints; None if that was not tried."""
    gpu: Coverage | None = None
    """Only if the machine code of kernels was to be checked."""
    findings: tuple[Finding, ...] | None = None
    """The origins that matter, the first born first. None in a file of release 0.1.0."""
    left_out: tuple[Finding, ...] = ()
    """Origins that would be findings, but for their `left_out`."""
    followed_tensors: bool = False
    """Whether a framework's tensors were followed, to the end of every process that had any."""
    missed_kernels: bool = False
    """Whether the program used a GPU, and none of its kernels was checked."""

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "gpu"}
        if self.gpu:
            fields["gpu"] = vars(self.gpu) | {"kernels": [dict(vars(item)) for item in self.gpu.kernels]}
            fields["summary"] = [vars(item) | {"kind": item.kind.value} for item in summary(self.events)]
        return {
            "schema": SCHEMA,
            **fields,
            "events": [event.to_json() for event in ranked(self.events)],
            "findings": None if self.findings is None else [item.to_json() for item in self.findings],
            "left_out": [item.to_json() for item in self.left_out],
            "histograms": [
                vars(item) | {"exponents": {str(exponent): count for exponent, count in item.exponents}}
                for item in self.histograms
            ],
            "notes": list(self.notes),
        }


def hexadecimal(value: float) -> str:
    """As C's `%a` prints it."""
    if not math.isfinite(value):
        return str(value)
    digits, _, exponent = value.hex().partition("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}"


def ranked(events: Iterable[Event]) -> list[Event]:
    """In the order of a report: exceptional kinds first, and among them origins, by severity and then by time."""

    def key(event: Event) -> tuple[object, ...]:
        role, severity = list(Role).index(event.role), list(Severity).index(event.severity)
        when = math.inf if event.order is None else event.order
        # Checks in machine code keep a time of their own, and an interpreter that launches kernels matters less.
        time = (event.kernel is None, when)
        return (not event.kind.is_exceptional, role, severity, time, event.place, list(Kind).index(event.kind))

    return sorted(events, key=key)


def merged(events: Iterable[Event]) -> tuple[Event, ...]:
    """Adds up the events that differ only in their counts and first occurrences, such as those of two processes."""
    found: dict[tuple[object, ...], Event] = {}
    for event in ranked(events):
        key: tuple[object, ...] = (
            event.kind,
            event.role,
            event.format,
            event.function,
            event.detail,
            event.on_gpu,
            event.place,
        )
        key += () if event.kernel else event.callers
        if first := found.get(key):
            callers = tuple(dict.fromkeys((*first.callers, *event.callers)))
            found[key] = replace(first, count=first.count + event.count, callers=callers)
        else:
            found[key] = event
    return tuple(found.values())


def summary(events: Iterable[Event]) -> list[Total]:
    """By format and kind, over all roles."""
    groups: dict[tuple[str | None, Kind], list[Event]] = {}
    for event in sorted(events, key=lambda event: (event.format or "", list(Kind).index(event.kind))):
        groups.setdefault((event.format, event.kind), []).append(event)
    return [
        Total(
            format=form, kind=kind, unique=len({item.place for item in items}), count=sum(item.count for item in items)
        )
        for (form, kind), items in groups.items()
    ]
