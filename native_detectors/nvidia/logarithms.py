"""Finds where the math library's logarithms deal with special arguments.

They compute `x * inf + inf`, and then choose a literal `-inf` if x is zero. So no instruction makes the infinity of
`log(0)`, and in double one makes a NaN that nobody uses. One site for the function takes that instruction's place.
"""

from collections.abc import Iterator, Mapping

from native_detectors.nvidia import isa
from native_detectors.nvidia.decode import is_variable
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import BYTES, FORM, IMMEDIATE, OPCODE, PT, RA, RD
from native_detectors.nvidia.routines import SIGN
from native_detectors.nvidia.site import Element, Format, Rule, Site, Space, Value

_REACH = 256 * BYTES


def find(function: Function, sites: Mapping[int, Site]) -> Iterator[Site]:
    for offset, site in sites.items():
        if OPCODE.of(function.at(offset)) not in (isa.FFMA, isa.DFMA):
            continue
        result, (*factors, addend) = site.elements[0]
        assert result
        if addend != Value(result.format, result.format.infinity, space=Space.IMMEDIATE):
            continue
        arguments = [item for item in factors if is_variable(item) and not _is_infinity(function, offset, item)]
        if len(arguments) == 1 and (choice := _choice(function, sites, offset, result)):
            yield Site(
                offset=offset,
                instruction=f"{site.instruction.split()[0]} and the choice that ends a logarithm",
                operation="log",
                elements=(Element(None, tuple(arguments)),),
                rule=Rule.LOGARITHM,
                # In float the instruction is skipped for a zero.
                guard=PT if result.format is Format.FLOAT else site.guard,
                blamed=offset,
                last_step=choice,
            )


def _is_infinity(function: Function, offset: int, value: Value) -> bool:
    """Whether the nearest instruction before `offset` that sets its exponent holds an infinity."""
    for word in map(function.at, range(offset - BYTES, -1, -BYTES)):
        if value.registers and value.registers[-1] in (function.written(word) or ()):
            is_pair = isa.OPCODE_AND_FORM.of(word) == isa.MOV_OF_DOUBLE
            return (isa.HIGH_IMMEDIATE if is_pair else IMMEDIATE).of(word) == value.format.infinity and OPCODE.of(
                word
            ) != isa.FSEL
    return False


def _choice(function: Function, sites: Mapping[int, Site], start: int, result: Value) -> Site | None:
    """log10f scales the value on its way there."""
    holders = {result.registers[-1]}
    for offset in range(start + BYTES, min(start + _REACH, function.section.size), BYTES):
        word, site = function.at(offset), sites.get(offset)
        is_choice = OPCODE.of(word) == isa.FSEL and FORM.of(word) == isa.WITH_IMMEDIATE and RA.of(word) in holders
        if is_choice and IMMEDIATE.of(word) == result.format.infinity | SIGN:
            chosen = Element(Value(result.format, RD.of(word)))
            return Site(offset=offset, instruction="FSEL", operation="log", elements=(chosen,))
        scales = site and site.operation == "mul" and any(holders & set(item.registers) for item in site.inputs)
        holders.difference_update(function.written(word) or ())
        holders.update([RD.of(word)] if scales else ())
    return None
