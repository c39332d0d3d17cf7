"""Encodes the instructions that checks are made of, and says what each reads and writes."""

from collections.abc import Callable
from typing import NamedTuple

from native_detectors.nvidia import isa
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.instruction import (
    BANK_OFFSET,
    DISPLACEMENT,
    GUARD,
    IMMEDIATE,
    NO_SCOREBOARD,
    OPCODE,
    PREDICATE_IN,
    PREDICATE_OUT,
    PT,
    RA,
    RB,
    RC,
    RD,
    RZ,
    WRITE_SCOREBOARD,
)
from native_detectors.nvidia.site import Format

PREDICATES = 256
"""In `reads` and `writes`, predicates are numbered from here."""
LATE = 0
"""The latency of an instruction that needs a scoreboard."""
Logic = Callable[[int, int], int]


class Operation(NamedTuple):
    word: int
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    latency: int = isa.ALU_LATENCY

    def under(self, guard: int) -> "Operation":
        return self._replace(word=GUARD.put(self.word, guard), reads=(*self.reads, PREDICATES + (guard & PT)))


def template(name: str) -> int:
    return isa.TEMPLATES[name] | GUARD.holding(PT)


def _made(
    name: str, result: int, a: int | None = None, b: int | None = None, c: int | None = None, fields: int = 0
) -> Operation:
    """`b` is a register unless the name says otherwise."""
    word = template(name) | fields | RD.holding(result) | RA.holding(a or 0) | RC.holding(c or 0)
    reads = (a, None if name.endswith(("immediate", "uniform")) else b, c)
    return Operation(word | IMMEDIATE.holding(b or 0), tuple(item for item in reads if item is not None), (result,))


def _setting(operation: Operation, predicate: int) -> Operation:
    word = PREDICATE_OUT.put(operation.word, predicate)
    return Operation(word, operation.reads, (PREDICATES + predicate,), isa.PREDICATE_LATENCY)


def _table(logic: Logic) -> int:
    return isa.TRUTH_TABLE.holding(logic(0xF0, 0xCC)) | PREDICATE_OUT.holding(PT)


def move(result: int, source: int) -> Operation:
    return _made("MOV", result, b=source)


def constant(result: int, value: int) -> Operation:
    return _made("MOV immediate", result, b=value)


def from_uniform(result: int, uniform: int) -> Operation:
    return _made("MOV uniform", result, b=uniform)


def add(result: int, first: int, value: int, second: int = RZ) -> Operation:
    return _made("IADD3 immediate", result, first, value, second)


def subtract(result: int, first: int, second: int) -> Operation:
    return _made("IADD3", result, first, second, RZ, isa.SECOND.negated.holding(1))


def add_scaled(pair: int, index: int, scale: int) -> Operation:
    made = _made("IMAD.WIDE.U32 immediate", pair, index, scale, pair)
    return made._replace(reads=(index, pair, pair + 1), writes=(pair, pair + 1))


def bitwise(result: int, logic: Logic, first: int, second: int) -> Operation:
    return _made("LOP3", result, first, second, RZ, _table(logic))


def mask(result: int, logic: Logic, source: int, value: int) -> Operation:
    return _made("LOP3 immediate", result, source, value, RZ, _table(logic))


def bitwise_uniform(result: int, logic: Logic, source: int, uniform: int) -> Operation:
    return _made("LOP3 uniform", result, source, uniform, RZ, _table(logic))


def half_to_top(result: int, source: int, high: bool) -> Operation:
    return _made("PRMT immediate", result, source, 0x3244 if high else 0x1044, RZ)


def shift_right(result: int, source: int, bits: int) -> Operation:
    return _made("SHF.R.U32.HI immediate", result, RZ, bits, source)


def at_most(architecture: Architecture, result: int, source: int, value: int) -> Operation:
    return _made(f"{architecture.minimum} immediate", result, source, value)


def keep_least(architecture: Architecture, least: int, source: int, added: int) -> list[Operation]:
    """It may change `source`."""
    if architecture.adds_in_minimum:
        return [_made("VIADDMNMX.U32 immediate", least, source, added, least)]
    return [add(source, source, added), lesser(architecture, least, source, least)]


def lesser(architecture: Architecture, result: int, first: int, second: int) -> Operation:
    return _made(architecture.minimum, result, first, second)


def real_sum(form: Format, result: int, first: int, second: int) -> Operation:
    """Of two floats, two doubles, or two pairs of halves."""
    if form is Format.DOUBLE:
        made = _made("DADD", result, first, c=second)
        return Operation(made.word, (first, first + 1, second, second + 1), (result, result + 1), isa.DOUBLE_LATENCY)
    name = {Format.FLOAT: "FADD", Format.HALF: "HADD2", Format.BFLOAT16: "HADD2.BF16_V2"}[form]
    return _made(name, result, first, second)._replace(latency=isa.DOUBLE_LATENCY)


def to_float(architecture: Architecture, result: int, source: int) -> Operation:
    if architecture.converts_in_alu:
        return _made("I2FP.F32.U32.RZ", result, b=source)
    return _made("I2F.U32.RZ", result, b=source)._replace(latency=LATE)


def compare(
    predicate: int, source: int, relation: str, value: int, *, signed: bool = False, or_else: bool = False
) -> Operation:
    """With `or_else` a predicate that is true stays so."""
    fields = isa.COMPARISON.holding(isa.COMPARISONS[relation]) | isa.IS_SIGNED.holding(signed)
    fields |= isa.JOINS_WITH_OR.holding(or_else) | PREDICATE_IN.holding(predicate if or_else else PT)
    made = _setting(_made("ISETP immediate", 0, source, value, fields=fields), predicate)
    return made._replace(reads=(source, PREDICATES + predicate)) if or_else else made


def any_bit(predicate: int, logic: Logic, source: int, value: int) -> Operation:
    return _setting(mask(RZ, logic, source, value), predicate)


def in_any_lane(predicate: int) -> Operation:
    made = _setting(_made("VOTE.ANY", RZ, fields=PREDICATE_IN.holding(predicate)), predicate)
    return made._replace(reads=made.writes)


def save_predicate(result: int, predicate: int) -> Operation:
    return _made("P2R", result, RZ, 1 << predicate)._replace(reads=(PREDICATES + predicate,))


def restore_predicate(predicate: int, source: int) -> Operation:
    word = _made("R2P", 0, source, 1 << predicate).word
    return Operation(word, (source,), (PREDICATES + predicate,), isa.PREDICATE_LATENCY)


def equal_lanes(result: int, source: int) -> Operation:
    return _made("MATCH.ANY", result, source)._replace(latency=LATE)


def from_other_lane(result: int, source: int, distance: int) -> Operation:
    """The one whose number differs in the bit `distance`. The whole warp must take part."""
    return _made("SHFL.BFLY", result, source, fields=isa.SHUFFLE_DISTANCE.holding(distance))._replace(latency=LATE)


def lower_lanes(result: int) -> Operation:
    return _made("S2R LTMASK", result)._replace(latency=LATE)


def count_bits(result: int, source: int) -> Operation:
    return _made("POPC", result, b=source)._replace(latency=LATE)


def launch_number(architecture: Architecture, result: int) -> Operation:
    return _made("LDC", result, RZ, fields=BANK_OFFSET.holding(architecture.launch_number_at))._replace(latency=LATE)


def add_in_memory(address: int, pair: int) -> Operation:
    return Operation(_access("REDG.ADD.64", address, 0, pair), (address, address + 1, pair, pair + 1), (), LATE)


def raise_in_memory(address: int, displacement: int, source: int) -> Operation:
    return Operation(_access("REDG.MAX", address, displacement, source), (address, address + 1, source), (), LATE)


def spill(displacement: int, pair: int) -> Operation:
    return Operation(_access("STL.64", isa.STACK_POINTER, displacement, pair), (pair, pair + 1), (), LATE)


def refill(pair: int, displacement: int) -> Operation:
    word = _access("LDL.64", isa.STACK_POINTER, displacement, 0) | RD.holding(pair)
    return Operation(word, (), (pair, pair + 1), LATE)


def _access(name: str, address: int, displacement: int, data: int) -> int:
    return template(name) | RA.holding(address) | DISPLACEMENT.holding(displacement) | RB.holding(data)


def redirected(architecture: Architecture, word: int, result: int, width: int, predicate: int | None) -> Operation:
    """The program's own instruction, with its result elsewhere. Its operands are long ready."""
    opcode = OPCODE.of(word)
    latency = isa.DOUBLE_LATENCY if opcode in isa.DOUBLE_PIPE else isa.ALU_LATENCY
    is_late = opcode in isa.LATE_WRITERS or opcode in architecture.late or WRITE_SCOREBOARD.of(word) != NO_SCOREBOARD
    latency = LATE if is_late else isa.TENSOR_LATENCY if opcode == isa.HMMA else latency
    reads = () if predicate is None else (PREDICATES + predicate,)
    return Operation(RD.put(word, result), reads, tuple(range(result, result + width)), latency).under(GUARD.of(word))
