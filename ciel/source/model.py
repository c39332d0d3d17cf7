"""What reading a translation unit yields. All of it is immutable, and none of it refers to libclang."""

import bisect
import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ciel.source.fortran import lines
from ciel.source.text import SourceFile, Span


class Format(enum.Enum):
    """The values are the suffixes of the promotion header's functions."""

    FLOAT = "f"
    DOUBLE = "d"
    LONG_DOUBLE = "l"
    COMPLEX_FLOAT = "cf"
    COMPLEX_DOUBLE = "cd"
    GENERIC = "generic"
    """Left to C++ overloading: a template's types, `std::complex`, half types, and code in `constexpr` functions."""
    INTEGER = "i"
    UNSIGNED = "u"
    """A 64-bit unsigned integer, the one integer type that `long long` cannot hold."""
    BOOL = "bool"
    """Only as the target of a conversion."""


REAL_FORMATS = (Format.FLOAT, Format.DOUBLE, Format.LONG_DOUBLE)
INTEGER_FORMATS = (Format.INTEGER, Format.UNSIGNED)


@dataclass(frozen=True, slots=True)
class Conversion:
    source: Format
    target: Format

    @property
    def name(self) -> str:
        """As the promotion header spells it: `f_to_d`."""
        return f"{self.source.value}_to_{self.target.value}"


class Form(enum.Enum):
    """How a site is written."""

    BINARY = "arithmetic"
    NEGATION = "negation"
    COMPOUND = "compound assignment"
    STEP = "increment or decrement"
    CONSTANT = "infinity or NaN"
    COMPARISON = "comparison"
    CALL = "call"
    CONVERSION = "conversion"
    LITERAL = "constant of a narrow kind"
    """In Fortran. Its operands are the literals in it."""
    ALGORITHM = "library algorithm"
    """A call of one; or, with no operands, the `std::plus` or the like that it is given."""
    LANES = "SIMD operation"
    """An intrinsic, or an operator on vector types. Its format is that of one lane."""


class Binding(enum.IntEnum):
    """How tightly an expression holds together, as it is written."""

    LOOSE = 0
    PRODUCT = 1
    PRIMARY = 2
    """Tighter than any operator: a name, a call, a subscript, or anything in parentheses."""


@dataclass(frozen=True, slots=True)
class Operand:
    span: Span
    core: Span
    """Without its parentheses."""
    format: Format | None
    """After any implicit conversion."""
    has_effects: bool = False
    is_literal: bool = False
    binding: Binding = Binding.LOOSE
    in_c: str = ""
    """For a Fortran literal, or a name for one, the same value as a literal of C."""


@dataclass(frozen=True, slots=True)
class Lanes:
    """What a SIMD operation does in each lane. Its operands are called `a`, `b` and `c`."""

    formula: tuple[str, ...] = ("a", "b")
    """What the scalar operation takes, such as `("-a", "b", "c")`."""
    vector: str = ""
    """The type of an intrinsic's vectors. Empty for an operator."""
    scalars: tuple[str, ...] = ()
    """The operands that are one number, which serves every lane."""
    first_only: bool = False
    """The other lanes are those of `a`."""
    in_two_steps: bool = False
    """It rounds the product of the formula's first two terms, and adds the third."""
    updates: bool = False
    """It is a compound assignment."""


SiteKey = tuple[str, Span, str]
Region = tuple[str, int]
"""A function, loop, block or statement: its kind and where it starts."""


@dataclass(frozen=True, slots=True)
class Site:
    file: str
    span: Span
    form: Form
    operation: str
    """`add`, `lt`, `sin`, `accumulate`; for a conversion, `Conversion.name`."""
    format: Format
    """What it computes in; for a conversion, what it converts from."""
    operands: tuple[Operand, ...]
    operator: Span
    """The operator; for a call, from the callee to its opening parenthesis."""
    function: str = ""
    regions: tuple[Region, ...] = ()
    """Outermost first. Empty outside functions."""
    target_text: str | None = None
    """For an update, its left side on one line, when it is safe to write twice. For a conversion in a template, the
    type that it converts to, when that depends on the instantiation. For a `reduce` with no first value, its type.
    In Fortran: for arithmetic, what it is assigned to; for a conversion, an expression of the target's kind."""
    ordered: bool = False
    """Its left operand must be evaluated first, as compilers do for an operator and gcc does not for a call."""
    used: bool = False
    """For an update, whether its own value is used."""
    constexpr: bool = False
    """It may be evaluated at compile time, where there is no wider type."""
    callee: str = ""
    """For a call, the function's name."""
    accumulates: bool = False
    """It adds to, or multiplies, a value that a loop carries."""
    is_short_sum: bool = False
    """It accumulates only a few terms before it starts again."""
    fusable: bool = False
    """It is one half of a product and a sum."""
    conversion: Conversion | None = None
    unsequenced: bool = False
    """Its statement has operands that may affect each other, in an order that the compiler chooses."""
    is_fortran: bool = False
    joined: str = ""
    """In a continued Fortran statement, its text without the comments, marks and card numbers between its lines."""
    lanes: Lanes | None = None
    """Also for an operator of a template that some instantiation gives vectors."""

    @property
    def key(self) -> SiteKey:
        """The same in every unit that includes the file, whatever types that unit gives it."""
        return self.file, self.span, self.operation

    @property
    def in_loop(self) -> bool:
        return any(kind == "loop" for kind, _ in self.regions)


@dataclass(frozen=True, slots=True)
class Write:
    """An initialiser, an assignment or a compound assignment of a variable."""

    value: Operand
    whole: Span | None = None
    """The assignment; None for an initialiser."""
    operator: Span | None = None
    """The operator of a compound assignment."""
    symbol: str = ""
    used: bool = False
    """Whether the assignment's own value is used."""


@dataclass(frozen=True, slots=True)
class Variable:
    """A local scalar that is only ever read and assigned, so that its type can be widened."""

    file: str
    name: str
    format: Format
    specifier: str
    """Its type as written."""
    lead: Span
    """What to replace to give it another type: the specifier, or the comma before it; for a parameter, its name."""
    first: bool
    comma_after: Span | None
    body: int | None
    """For a parameter, the position after the function's opening brace."""
    reads: tuple[Span, ...]
    writes: tuple[Write, ...]


@dataclass(frozen=True, slots=True)
class LeftOut:
    file: str
    span: Span
    reason: str


@dataclass(frozen=True, slots=True)
class Include:
    span: Span
    """The directive."""
    target: str


@dataclass(frozen=True)
class FortranText:
    """What the copies of a Fortran unit are written from."""

    statements: Sequence[lines.Statement]
    form: lines.Form
    starts: Sequence[int]
    """For each program unit, the index of the statement before which a USE may stand."""

    @functools.cached_property
    def _lines(self) -> list[tuple[str, int]]:
        return sorted((statement.file, statement.line) for statement in self.statements)

    def line_of(self, file: str, line: int) -> int:
        """The first line of the statement that holds this one."""
        return self._lines[bisect.bisect_right(self._lines, (file, line)) - 1][1]


@dataclass(frozen=True)
class ParsedUnit:
    main: str
    files: Mapping[str, SourceFile] = field(default_factory=dict)
    """The project's files that it includes, and itself."""
    includes: Mapping[str, tuple[Include, ...]] = field(default_factory=dict)
    sites: tuple[Site, ...] = ()
    variables: tuple[Variable, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    errors: tuple[str, ...] = ()
    """What libclang could not read. The compiler may well have, and sites there are not seen."""
    main_end: tuple[str, int] | None = None
    """The file and position of the closing brace of `main`."""
    has_kernels: bool = False
    forced: tuple[str, ...] = ()
    """The project's files that `-include` names, in order."""
    unparsed: frozenset[tuple[str, str]] = frozenset()
    """The file and the name of each function in which libclang met an error, as `Site.function` spells it."""
    fortran: FortranText | None = None
    skipped: Mapping[str, tuple[Span, ...]] = field(default_factory=dict)
    """For each file, the byte offsets of what its conditional directives left out."""
    calls_third_party: bool = False
    """Whether its C++ calls a function that a header of others defines, beyond the standard library's."""

    def is_doubtful(self, site: Site) -> bool:
        """Whether other sites of its function may be missing, so that promoting it could stand in for them."""
        return (site.file, site.function) in self.unparsed
