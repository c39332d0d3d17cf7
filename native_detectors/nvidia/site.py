"""What is checked at one instruction, and the cells that count its events."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

from native_detectors.nvidia.instruction import PT


class Format(enum.Enum):
    """A value is judged by its *key*: 32 bits with the sign at the top and the exponent below it. The key of a
    double is its high word, made odd if the low word is not zero."""

    HALF = ("half", 5, 10)
    BFLOAT16 = ("bfloat16", 8, 7)
    FLOAT = ("float", 8, 23)
    DOUBLE = ("double", 11, 52)
    E4M3 = ("e4m3", 4, 3)
    """No value of this format or the next is judged: a conversion is, by its wider side."""
    E5M2 = ("e5m2", 5, 2)

    def __init__(self, label: str, exponent_bits: int, fraction_bits: int) -> None:
        self.label, self.exponent_bits, self.fraction_bits = label, exponent_bits, fraction_bits
        self.smallest_normal = 1 << 31 - exponent_bits
        self.infinity = (1 << 31) - self.smallest_normal
        self.one = (1 << 30) - self.smallest_normal


class Part(enum.Enum):
    WORD = enum.auto()
    """The register is the key: a float, or the high word of a double."""
    LOW = enum.auto()
    HIGH = enum.auto()
    PAIR = enum.auto()


class Space(enum.Enum):
    REGISTER = "R"
    UNIFORM = "UR"
    IMMEDIATE = "immediate"
    CONSTANT = "constant"


class Value(NamedTuple):
    format: Format
    number: int
    """Of the register; the key itself for an immediate."""
    part: Part = Part.WORD
    space: Space = Space.REGISTER
    negated: bool = False
    absolute: bool = False

    @property
    def registers(self) -> range:
        return range(self.number, self.number + (self.space is Space.REGISTER) * (1 + (self.part is Part.PAIR)))


class Element(NamedTuple):
    """One result with its own operands. A packed instruction has two, and a comparison has no result."""

    result: Value | None
    operands: tuple[Value, ...] = ()


class Rule(enum.Enum):
    PLAIN = enum.auto()
    RECIPROCAL = enum.auto()
    """An infinity that is born here is a division by zero."""
    FLUSH = enum.auto()
    """The instruction without its flush to zero. Only the birth of a subnormal counts."""
    TENSOR = enum.auto()
    ACCUMULATOR = enum.auto()
    """The results of asynchronous products, after the wait for them. Their operands are out of reach."""
    FRESH_ACCUMULATOR = enum.auto()
    """The same, of sums that began at zero. What came in with a factor then fills a whole row or column."""
    CONTINUED_ACCUMULATOR = enum.auto()
    """The same again, but another wait may have seen the sums before."""
    ATOMIC = enum.auto()
    ADDEND = enum.auto()
    """An atomic addition whose sum cannot be seen."""
    SATURATION = enum.auto()
    """A conversion to 8 bits, judged as if a finite value that it clamps became an infinity."""
    STORE = enum.auto()
    LIKELY_STORE = enum.auto()
    """It may store integers, so it is never reported. It serves to show that a value was discarded."""
    QUOTIENT = enum.auto()
    """This and the next three stand for a whole sequence, whose result's kind is worked out from the operands."""
    ROOT = enum.auto()
    INVERSE_ROOT = enum.auto()
    LOGARITHM = enum.auto()


FROM_ZERO = (Rule.FRESH_ACCUMULATOR, Rule.CONTINUED_ACCUMULATOR)
ACCUMULATORS = (Rule.ACCUMULATOR, *FROM_ZERO)


class Cell(enum.IntEnum):
    """An element adds to one cell of its site, or to none."""

    NAN_ORIGIN = 0
    POSITIVE_ORIGIN = 1
    NEGATIVE_ORIGIN = 2
    SUBNORMAL_ORIGIN = 3
    NAN_PROPAGATION = 4
    POSITIVE_PROPAGATION = 5
    NEGATIVE_PROPAGATION = 6
    SUBNORMAL_PROPAGATION = 7
    NAN_DISAPPEARANCE = 8
    POSITIVE_DISAPPEARANCE = 9
    NEGATIVE_DISAPPEARANCE = 10
    SUBNORMAL_DISAPPEARANCE = 11
    POSITIVE_BY_ZERO = 12
    NEGATIVE_BY_ZERO = 13


CELL_BYTES = 16
"""A 64-bit count, and the complement of the first launch's number, so that zeros are an empty cell."""


@dataclass(frozen=True, kw_only=True)
class Site:
    offset: int
    """Of the instruction before which the operands are looked at."""
    instruction: str
    operation: str
    elements: tuple[Element, ...]
    rule: Rule = Rule.PLAIN
    guard: int = PT
    shadow: int | None = None
    """An instruction to run with scratch registers for its result, so that the operands are still there to see."""
    width: int = 0
    """How many registers the shadow writes."""
    reads_predicate: bool = False
    hides_operands: bool = False
    """Whether an exceptional operand can leave no trace in the result."""
    flushes: bool = False
    limit: int = 0
    """If there is one, only an operand whose key is at least this large can make an event."""
    ignores_negatives: bool = False
    fetch: int | None = None
    """Of an atomic, the form that returns what memory held. The slow path runs it in the instruction's place."""
    selector: int | None = None
    """The register by which a PRMT then keeps one of two results."""
    tile: tuple[Value, ...] = ()
    """Operands that the lanes of the warp share."""
    other_inputs: tuple[Value, ...] = ()
    """What the shadow reads and nothing judges."""
    blamed: int | None = None
    """The instruction to report, if it is another."""
    last_step: "Site | None" = None
    """Of a sequence, the instruction that gives its result in the easy case."""
    inputs: tuple[Value, ...] = field(init=False)
    """All that the check reads of the program's."""

    def __post_init__(self) -> None:
        values = [value for element in self.elements for value in element.operands]
        if self.shadow is None:
            values += [element.result for element in self.elements if element.result]
        object.__setattr__(self, "inputs", (*values, *self.tile, *self.other_inputs))
