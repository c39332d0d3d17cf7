"""What `isolate`, `compare` and `digits` return. docs/results.md describes the JSON."""

from dataclasses import dataclass, field
from typing import Any

from ciel.envelope import wrapped


@dataclass(frozen=True, kw_only=True)
class Operand:
    name: str
    """What `Parting.formula` calls it: a C identifier."""
    text: str
    """As the source has it."""
    type: str
    """`float`, `double`, `long double`, `long long`, `float _Complex` or `double _Complex`."""
    value: str
    """A C99 hex string, `nan`, `inf` or `-inf`; an integer in decimal; a complex number as `real,imaginary`."""
    constant: bool = False
    """Whether the compiler knew the value, so that a reproducer must let it know too."""


@dataclass(frozen=True, kw_only=True)
class Parting:
    """The evaluation that best shows the cause: where the sides part most. Values are spelled as `Operand.value` is."""

    formula: str
    """A C expression over the operands' names and <math.h>: the culprit, and what it was fused or regrouped with.
    Empty for a vectorised reduction, whose values are those after the loop."""
    operands: tuple[Operand, ...]
    type: str
    good: str
    bad: str
    replayed: str | None = None
    """The side, if any, whose value was computed from the operands and not captured."""
    ulps: int | None = None
    """None for integers, infinities and NaNs."""
    precise: str | None = None
    """The value in higher precision, as a hex string of up to 113 bits."""
    nearer: str | None = None
    """`good`, `bad` or `neither`."""
    bits: tuple[str, str] | None = None
    """Both values' bits, when both are NaN."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    evidence: str
    """One sentence on how the cause is known, or why it is not."""
    basis: str | None = None
    """What decided it: `replay`, `values`, `instructions` or `flag`; None for an unknown cause."""
    side: str | None = None
    """The side that departs from the arithmetic as written: `good`, `bad` or `both`."""
    parting: Parting | None = None
    disturbed: bool = False
    """Whether capturing the operands changed a side's output."""
    good_instructions: tuple[str, ...] = ()
    bad_instructions: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Each list was confirmed by a build and a run."""

    trigger: tuple[str, ...] | None = None
    """The smallest part found of the bad side's flags that still disagrees, less those that the good side has too.
    Empty when the bad side's compiler does it unasked."""
    trigger_configuration: str | None = None
    avoid: tuple[str, ...] | None = None
    """Flags that make the sides agree when added to the side `avoid_side`, once `avoid_without` are dropped."""
    avoid_without: tuple[str, ...] = ()
    avoid_side: str | None = None
    avoid_configuration: str | None = None
    avoid_files: tuple[str, ...] = ()
    """If it is enough to add `avoid` where these sources are compiled."""


@dataclass(frozen=True, kw_only=True)
class Patch:
    text: str | None
    """A unified diff for `patch -p1`, or None when no candidate was confirmed. Bytes that are not UTF-8 are held as
    by Python's `surrogateescape`."""
    confirmed: bool
    summary: str
    """What it does, or why there is none."""
    time_ratio: float | None = None
    """The bad side's run time with the patch, over its time without."""
    seconds: float | None = None
    """The bad side's run time without the patch."""
    keeps_good_output: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Birth:
    """The operation that made an exceptional value. Unless it is the culprit, it is the likeliest one before it."""

    side: str
    kind: str
    file: str
    line: int
    column: int
    function: str | None
    expression: str
    at_culprit: bool


@dataclass(frozen=True, kw_only=True)
class Located:
    """An expression in the source. Its end is inclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    function: str
    expression: str
    operations: tuple[str, ...]
    """What is promoted there, such as `sub`, `sin` or `float to double`. A macro's use can hold several."""
    source: tuple[str, ...]
    """The lines that it stands on."""


@dataclass(frozen=True, kw_only=True)
class Frame:
    """One place on the way from the user's line down into a third party's code."""

    file: str
    line: int
    function: str
    """Without its template arguments and parameters."""


@dataclass(frozen=True, kw_only=True)
class Culprit(Located):
    """An expression whose promotion is needed for the two sides to agree."""

    cause: str | None = None
    exceptions: tuple[str, ...] | None = None
    """The kinds of exceptional value that it meets on either side."""
    good_exceptions: tuple[str, ...] | None = None
    bad_exceptions: tuple[str, ...] | None = None
    divergence: str | None = None
    """`exception`, `rounding` or `unknown`."""
    exception_side: str | None = None
    """Where the exceptions were seen: `good`, `bad` or `both`."""
    flushed_side: str | None = None
    """Where a subnormal operand or result became zero."""
    birth: Birth | None = None
    """None also for a value from the input, a constant or a library."""
    explanation: Explanation | None = None
    effect: float | None = None
    """The largest relative difference in the output that it alone accounts for: 0.41 is 41%. None if that was not
    measured, or is not a difference between finite numbers."""
    twins: tuple[Located, ...] = ()
    """Expressions that the sides compute differently in the same way, though that did not reach this output."""
    via: tuple[Frame, ...] = ()
    """For an operation in a third party's code, the places from the culprit's own line down to it."""


@dataclass(frozen=True, kw_only=True)
class Magnifier:
    """Where a small rounding error becomes a large one."""

    kind: str
    """`cancellation`, `comparison` (one that flips), `conversion` (to an integer) or `growth` (over many steps)."""
    file: str
    line: int
    column: int
    function: str
    expression: str
    detail: str
    """What was seen there, as a phrase such as `subtracts nearly equal numbers, and loses about 11 digits`."""


@dataclass(frozen=True, kw_only=True)
class Sensitive(Located):
    """An expression whose rounding moves the output."""

    effect: float | None
    """The largest relative change in the output when only this is rounded at random. None if it has no bound."""
    magnified: Magnifier | None = None


@dataclass(frozen=True, kw_only=True)
class Number:
    """A number in the output, and how far rounding alone moves it. Values are text, as the program printed them."""

    where: str
    """`stdout`, `stderr` or a file."""
    line: int
    label: str = ""
    """The words that the program prints beside it, or an array's name and index."""
    value: str
    """In the plain run that the random ones are measured from."""
    spread: float | None
    """Its largest absolute change in the runs with random rounding. None if that has no bound, as when a run printed
    a NaN or nothing in its place."""
    digits: int
    """How many significant digits hold."""
    printed_digits: int
    """How many significant digits the program prints."""
    array_digits: int | None = None
    """For an element of an array: how many digits of the array's largest value lie above every element's spread."""
    samples: tuple[float | None, ...] = ()
    """Its value in each random run. What is not finite is saved as None."""
    good: str | None = None
    """This and `bad` and `nearer` are None for a single configuration."""
    bad: str | None = None
    beyond: bool | None = None
    """Whether the sides differ by more than rounding explains. For a single configuration, True if its line differs
    by that much from what the source says, and else None."""
    precise: str | None = None
    """In the run in higher precision."""
    nearer: str | None = None
    """The side that is nearer to `precise`: `good`, `bad` or `neither`."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """A file, or a stretch of one."""

    file: str
    function: str | None = None
    line: int | None = None
    end_line: int | None = None
    sites: int = 0
    effect: float | None = None
    """The largest difference that remains when all but this part is promoted; None if not between numbers."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A sign that the cause is not floating-point arithmetic."""

    kind: str
    detail: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    function: str | None = None
    source: str | None = None


@dataclass(frozen=True, kw_only=True)
class Skipped:
    file: str
    line: int
    column: int
    expression: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Side:
    configuration: str
    ending: str
    status: int
    notes: tuple[str, ...] = ()
    build: str | None = None
    """Its build command, where the other side has another."""
    run: str | None = None
    """Its run command, where the other side has another."""
    saved: str | None = None
    """The file of `--expect`. `configuration` then stands in for the machine that wrote it, or is empty."""

    @property
    def label(self) -> str:
        """All that sets it apart, on one line."""
        commands = (("built with", self.build), ("run with", self.run))
        parts = [self.configuration, *(f"{verb} `{command}`" for verb, command in commands if command)]
        own = ", ".join(filter(None, parts))
        if self.saved:
            return f"{self.saved}, for which {own} stands in" if self.configuration else self.saved
        return own


@dataclass(frozen=True, kw_only=True)
class Difference:
    where: str
    line: int
    good: str
    bad: str
    good_spans: tuple[tuple[int, int], ...] = ()
    bad_spans: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Varying:
    """A field of the output that was masked as a timing, rate or date, or that is noise."""

    where: str
    line: int
    text: str
    kind: str


@dataclass(frozen=True, kw_only=True)
class Stats:
    trials: int = 0
    builds: int = 0
    runs: int = 0
    cached: int = 0
    sites: int = 0
    seconds: float = 0.0
    rounds: float = 0.0
    """The work done, where one round is building and running both sides once."""


@dataclass(frozen=True, kw_only=True)
class SideRecord:
    compiler: str
    """The line of its `--version` that holds the version."""
    commands: tuple[str, ...]
    """Shell commands that build and run this side. Empty when it takes Ciel to build it."""
    output: str
    output_is_cut: bool = False


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """The source from `line` on, for the culprits or the evidence that start at the line `around`."""

    file: str
    around: int
    line: int
    lines: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TrialRecord:
    number: int
    parent: int | None
    """The smallest trial that agreed and holds all of this one's sites."""
    promotion: str
    sites: int
    where: str
    agreed: bool


@dataclass(frozen=True, kw_only=True)
class Reproducer:
    """A standalone program that printed `good` and `bad` under the two configurations. With no `text`, `note` says why
    there is none."""

    culprit: int
    """An index into the result's culprits."""
    name: str | None = None
    text: str | None = None
    commands: tuple[str, ...] = ()
    good: str | None = None
    bad: str | None = None
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class ReportData:
    """What a bug report needs beyond the answer."""

    version: str
    command: str
    build: str | None = None
    """This and `run` are a project's own commands."""
    run: str | None = None
    system: str
    processor: str | None = None
    gpu: str | None = None
    good: SideRecord
    bad: SideRecord
    excerpts: tuple[Excerpt, ...] = ()
    trials: tuple[TrialRecord, ...] = ()
    trials_left_out: int = 0
    reproducers: tuple[Reproducer, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Result:
    """Read its fields, or `to_json`. Only Ciel makes one."""

    verdict: str
    good: Side
    bad: Side
    reason: str | None = None
    """Why the verdict is what it is, when that is not plain."""
    culprits: tuple[Culprit, ...] = ()
    promotion: str | None = None
    confirmed: bool = False
    """Whether plain rebuilds of both sides agreed with only the culprits, or the region, changed."""
    confirmed_by: str | None = None
    """What was changed to make them agree, as a phrase, where that was not promotion."""
    up_to: str | None = None
    """`bits` if promoting the culprits makes the sides agree; `rounding` if what then remains is within the spread."""
    numbers: tuple[Number, ...] = ()
    """The compared numbers, or the worst of many."""
    sensitive: tuple[Sensitive, ...] = ()
    """The largest effect first."""
    rounding_runs: int = 0
    """How many runs with random rounding gave the spread."""
    precise_note: str | None = None
    """A sentence on how the run in higher precision was made, or why it could not be."""
    interrupted: bool = False
    """Whether a signal ended the search, so that this is only what was known by then."""
    flags: Flags | None = None
    patch: Patch | None = None
    """Only when one was asked for."""
    region: tuple[Part, ...] = ()
    ranking: tuple[Part, ...] = ()
    ranked_by: str | None = None
    """Whether the effects are `relative` or `absolute` differences."""
    evidence: tuple[Evidence, ...] = ()
    differences: tuple[Difference, ...] = ()
    tolerance: str | None = None
    varying: tuple[Varying, ...] = ()
    left_out: tuple[Skipped, ...] = ()
    warnings: tuple[str, ...] = ()
    stats: Stats = field(default_factory=Stats)
    main_file: str | None = None
    """The file that stands for the whole program, for a finding that has no place of its own."""
    dossier: ReportData | None = None
    """Only with `--report`."""

    def to_json(self) -> dict[str, Any]:
        return wrapped(self)


@dataclass(frozen=True, kw_only=True)
class Digits:
    """How many digits of one configuration's output hold. The fields mean what those of `Result` do."""

    configuration: str
    numbers: tuple[Number, ...] = ()
    sensitive: tuple[Sensitive, ...] = ()
    rounding_runs: int = 0
    precise_note: str | None = None
    warnings: tuple[str, ...] = ()
    stats: Stats = field(default_factory=Stats)
    main_file: str | None = None

    def to_json(self) -> dict[str, Any]:
        return wrapped(self)
