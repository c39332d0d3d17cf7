"""The device routines that checks call once a value looks exceptional. They judge keys, and count.

All lanes of a warp take the same path through them, so they never make it diverge.
"""

import enum
from collections.abc import Callable
from operator import and_, or_, xor
from typing import NamedTuple

from native_detectors.nvidia import operations as op
from native_detectors.nvidia.assembler import Assembler
from native_detectors.nvidia.instruction import BYTES, IMMEDIATE, NOT
from native_detectors.nvidia.resources import Scratch
from native_detectors.nvidia.site import CELL_BYTES, Cell, Format

SIGN = 1 << 31
MAGNITUDE = _A_NAN = SIGN - 1
_NAN, _POSITIVE, _NEGATIVE, _SUBNORMAL = _OPERAND_FLAGS = 1, 2, 4, 8
_RESULT, _BY_ZERO = 0x10, 0x100
"""The flags of a result are those of an operand times the first."""
_NO_CELL = len(Cell)
_CELLS = (
    (_SUBNORMAL, Cell.SUBNORMAL_DISAPPEARANCE),
    (_NEGATIVE, Cell.NEGATIVE_DISAPPEARANCE),
    (_POSITIVE, Cell.POSITIVE_DISAPPEARANCE),
    (_NAN, Cell.NAN_DISAPPEARANCE),
    (_RESULT * _SUBNORMAL, Cell.SUBNORMAL_ORIGIN),
    (_RESULT * _SUBNORMAL | _SUBNORMAL, Cell.SUBNORMAL_PROPAGATION),
    (_RESULT * _POSITIVE, Cell.POSITIVE_ORIGIN),
    (_RESULT * _POSITIVE | _BY_ZERO, Cell.POSITIVE_BY_ZERO),
    (_RESULT * _POSITIVE | _POSITIVE, Cell.POSITIVE_PROPAGATION),
    (_RESULT * _POSITIVE | _NEGATIVE, Cell.POSITIVE_PROPAGATION),
    (_RESULT * _NEGATIVE, Cell.NEGATIVE_ORIGIN),
    (_RESULT * _NEGATIVE | _BY_ZERO, Cell.NEGATIVE_BY_ZERO),
    (_RESULT * _NEGATIVE | _POSITIVE, Cell.NEGATIVE_PROPAGATION),
    (_RESULT * _NEGATIVE | _NEGATIVE, Cell.NEGATIVE_PROPAGATION),
    (_RESULT * _NAN, Cell.NAN_ORIGIN),
    (_RESULT * _NAN | _NAN, Cell.NAN_PROPAGATION),
)
"""The last row whose flags are all set names the cell."""


class Address(enum.IntEnum):
    """What the library fills in when it loads a copy."""

    CELLS = 0
    CHANGES = 1
    """A count of all the kernel's events, by which the library sees whether the cells are worth reading."""


class Hole(NamedTuple):
    offset: int
    address: Address
    is_high: bool


class Writer:
    """Writes the routines for one choice of scratch registers. They may change all but `saved` and `tile`, and only
    `quotient` changes `results`."""

    def __init__(self, assembler: Assembler, scratch: Scratch, predicate: int, holes: list[Hole]) -> None:
        self._assembler, self._scratch, self._predicate, self._holes = assembler, scratch, predicate, holes
        self._emit, self._architecture = assembler.emit, assembler.architecture

    def note(self, form: Format) -> None:
        """Adds the kind of the operand in `key` to `flags`."""
        self._judge(form, 1)

    def spread(self, _: Format) -> None:
        """Sets in `tile` the flags that any lane has."""
        scratch, predicate = self._scratch, self._predicate
        self._emit(op.constant(scratch.tile, 0))
        for flag in _OPERAND_FLAGS:
            self._emit(op.any_bit(predicate, and_, scratch.flags, flag), op.in_any_lane(predicate))
            self._emit(op.mask(scratch.tile, or_, scratch.tile, flag).under(predicate))

    def across_row(self, form: Format) -> None:
        """Sets `flags` to the kind of the least `key`, a magnitude, among the lanes that share a row of a product."""
        self._least_among(form, (1, 2))

    def across_column(self, form: Format) -> None:
        self._least_among(form, (4, 8, 16))

    def count(self, form: Format) -> None:
        """Counts the result in `key` at the site whose first cell's number is in `address`."""
        scratch, predicate = self._scratch, self._predicate
        cell = total = scratch.key
        address, lanes, spare = scratch.address, scratch.address + 1, scratch.link + 1
        self._judge(form, _RESULT)
        self._emit(op.compare(predicate, scratch.flags, "!=", 0), op.in_any_lane(predicate))
        self._assembler.branch(done := object(), predicate | NOT)
        self._emit(op.constant(cell, _NO_CELL))
        for flags, chosen in _CELLS:
            self._emit(op.any_bit(predicate, lambda held, wanted: ~held & wanted, scratch.flags, flags))
            self._emit(op.constant(cell, chosen).under(predicate | NOT))
        # The lowest of the lanes that chose one cell adds for them all.
        self._emit(op.equal_lanes(lanes, cell), op.lower_lanes(spare), op.bitwise(spare, and_, spare, lanes))
        self._when(spare, "==", 0, op.compare(predicate, cell, "!=", _NO_CELL))
        self._emit(op.add(spare, address, 0, cell), op.count_bits(total, lanes), op.constant(total + 1, 0))
        self._load(Address.CELLS)
        self._emit(op.add_scaled(address, spare, CELL_BYTES), op.add_in_memory(address, total).under(predicate))
        self._emit(op.launch_number(self._architecture, spare), op.mask(spare, xor, spare, -1))
        self._emit(op.raise_in_memory(address, 8, spare).under(predicate))
        self._load(Address.CHANGES)
        self._emit(op.add_in_memory(address, total).under(predicate))
        self._assembler.label(done)

    def quotient(self, form: Format) -> None:
        """Puts in `key` a value of the same kind as the quotient of the first two `results`."""
        scratch, predicate = self._scratch, self._predicate
        dividend, divisor, first, second = range(scratch.results, scratch.results + 4)
        key, sign, spare = scratch.key, scratch.address, scratch.address + 1
        self._emit(op.bitwise(sign, xor, dividend, divisor), op.mask(sign, and_, sign, SIGN))
        # Keys, halved and with subnormals normalised, are logarithms as far as powers of two are concerned.
        point = 30 - form.exponent_bits
        for source, logarithm in ((dividend, first), (divisor, second)):
            self._emit(op.mask(source, and_, source, MAGNITUDE), op.shift_right(logarithm, source, 1))
            self._emit(op.to_float(self._architecture, spare, source))
            self._emit(op.shift_right(spare, spare, Format.FLOAT.fraction_bits - point))
            self._when(source, "<", form.smallest_normal, op.add(logarithm, spare, -(127 + point << point)))
        self._emit(op.subtract(first, first, second), op.add(first, first, form.one // 2), op.constant(key, form.one))
        self._when(first, ">=", form.infinity // 2, op.constant(key, form.infinity), signed=True)
        self._when(first, "<", form.smallest_normal // 2, op.constant(key, 1), signed=True)
        self._when(first, "<=", -(form.fraction_bits << point), op.constant(key, 0), signed=True)
        self._when(divisor, "==", form.infinity, op.constant(key, 0))
        self._when(dividend, "==", 0, op.constant(key, 0))
        self._when(dividend, "==", form.infinity, op.constant(key, form.infinity))
        self._when(divisor, "==", 0, op.constant(key, form.infinity))
        self._emit(op.mask(scratch.flags, or_, scratch.flags, _BY_ZERO).under(predicate))
        self._emit(op.bitwise(first, or_, dividend, divisor))
        self._when(first, "==", 0, op.constant(key, _A_NAN))
        self._when(dividend, "==", form.infinity, op.compare(predicate, divisor, "==", form.infinity))
        for source in (dividend, divisor):
            self._emit(op.compare(predicate, source, ">", form.infinity, or_else=True))
        self._emit(op.constant(key, _A_NAN).under(predicate), op.bitwise(key, or_, key, sign))

    def root(self, form: Format) -> None:
        """Replaces `key` by a value of the same kind as its square root."""
        key, spare = self._scratch.key, self._scratch.address
        self._when(key, ">", SIGN, op.constant(key, _A_NAN))
        self._emit(op.add(spare, key, -1))
        self._when(spare, "<", form.smallest_normal, op.constant(key, form.one))

    def inverse_root(self, form: Format) -> None:
        key, predicate = self._scratch.key, self._predicate
        self.root(form)
        self._when(key, "==", form.infinity, op.constant(key, form.one))
        self._emit(op.any_bit(predicate, and_, key, MAGNITUDE))
        self._emit(op.mask(key, or_, key, form.infinity).under(predicate | NOT))

    def logarithm(self, form: Format) -> None:
        key, predicate = self._scratch.key, self._predicate
        self.root(form)
        self._emit(op.any_bit(predicate, and_, key, MAGNITUDE))
        self._emit(op.constant(key, form.infinity | SIGN).under(predicate | NOT))

    def _least_among(self, form: Format, distances: tuple[int, ...]) -> None:
        key, flags, other = self._scratch.key, self._scratch.flags, self._scratch.address
        for distance in distances:
            self._emit(op.from_other_lane(other, key, distance), op.lesser(self._architecture, key, key, other))
        self._emit(op.constant(flags, 0))
        self._judge(form, 1)
        self._emit(op.mask(flags, and_, flags, ~_SUBNORMAL))

    def _judge(self, form: Format, scale: int) -> None:
        key, flags, spare = self._scratch.key, self._scratch.flags, self._scratch.address + 1
        self._emit(op.mask(spare, and_, key, MAGNITUDE))
        self._when(key, "==", form.infinity, op.mask(flags, or_, flags, scale * _POSITIVE))
        self._when(key, "==", form.infinity | SIGN, op.mask(flags, or_, flags, scale * _NEGATIVE))
        self._when(spare, ">", form.infinity, op.mask(flags, or_, flags, scale * _NAN))
        self._emit(op.add(spare, spare, -1))
        self._when(spare, "<", form.smallest_normal - 1, op.mask(flags, or_, flags, scale * _SUBNORMAL))

    def _when(self, source: int, relation: str, value: int, then: op.Operation, signed: bool = False) -> None:
        self._emit(op.compare(self._predicate, source, relation, value, signed=signed), then.under(self._predicate))

    def _load(self, address: Address) -> None:
        for half in (0, 1):
            self._emit(op.constant(self._scratch.address + half, 0))
            self._holes.append(Hole(self._assembler.offset - BYTES + IMMEDIATE.at // 8, address, bool(half)))


Routine = Callable[[Writer, Format], None]
