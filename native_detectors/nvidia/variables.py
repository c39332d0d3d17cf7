"""Makes a kernel's copy see the variables of the original module, not its own.

The addresses of `__device__` variables are relocations. Those are taken out of the copy, and the library fills in the
originals' addresses. `__constant__` variables have no address in the code, so the library copies them before a launch.
"""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from native_detectors.nvidia import RefusalError, isa
from native_detectors.nvidia.cubin import Cubin, Relocation, Section, Symbol
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import BANK, BANK_OFFSET, FORM, OPCODE
from native_detectors.nvidia.site import Space

_WHOLE = ((0, False), (4, True))
_HALVES = {2: _WHOLE, 4: _WHOLE, 0x38: ((4, False),), 0x39: ((4, True),)}
"""Where R_CUDA_64, R_CUDA_G64, R_CUDA_ABS32_LO_32 and R_CUDA_ABS32_HI_32 put the low or the high half."""
_LITERAL = re.compile(r".*\$|__unnamed_|__cudart_|__const_|__(PRETTY_)?FUNCTION__|__func__")
"""What compilers call strings and tables, which nothing writes."""
_MANAGED = 0x04
_TEXTURES_AND_SURFACES = (10, 11, 12)
_HARMLESS_CALLS = frozenset({"vprintf", "__assertfail", "malloc", "free"})
_USER_CONSTANTS = f".nv.constant{isa.USER_BANK}"


class Use(NamedTuple):
    """Four bytes of a section that get half of a variable's address."""

    section: int
    offset: int
    name: str
    addend: int
    is_high: bool


class Shared(NamedTuple):
    uses: list[Use]
    contents: dict[int, bytes]
    """The sections of relocations, without those that `uses` replaces."""
    constants: list[str]
    """In the order of their addresses."""


def share(cubin: Cubin, functions: Sequence[Function]) -> Shared:
    bank = cubin.named.get(_USER_CONSTANTS)
    held = [item for item in cubin.symbols if bank and item.section == bank.number and not item.is_section]
    constants = [item.name for item in sorted(held, key=lambda item: item.value) if item.size and _is_users(item)]
    if any(item.type in _TEXTURES_AND_SURFACES for item in cubin.symbols):
        raise RefusalError("its module has texture or surface references")
    if not any(reaches_out(cubin, function) for function in functions):
        is_read = any(_reaches_constants(word) for function in functions for word in function.words)
        return Shared([], {}, constants if is_read else [])
    if any(OPCODE.of(word) == isa.CALL_ABSOLUTE for function in functions for word in function.words):
        outside = {item.name for item in cubin.symbols if item.is_function and not item.section}
        if unknown := outside - _HARMLESS_CALLS:
            raise RefusalError(f"it may call {min(unknown)}, which the driver provides")
    uses, contents = [], {}
    for holder, relocations in cubin.relocations.items():
        target = cubin.sections[holder.info]
        if target.name.startswith((".text.", ".nv.constant")):
            kept = [item for item in relocations if not _is_variable(cubin, item.symbol)]
            uses += [
                use for item in relocations if _is_variable(cubin, item.symbol) for use in _uses(cubin, target, item)
            ]
            if len(kept) < len(relocations):
                contents[holder.number] = b"".join(item.entry for item in kept)
    return Shared(uses, contents, constants)


def reaches_out(cubin: Cubin, function: Function) -> bool:
    """Whether it can get at the address of a variable or of another function. A wrong no would change results, so
    it is given only where it has been tried."""
    if not function.architecture.is_proven:
        return True
    return bool(cubin.relocations_of(function.section)) or any(
        _bank(word) == isa.VARIABLE_BANK for word in function.words
    )


def _reaches_constants(word: int) -> bool:
    bank = _bank(word)
    return bank == isa.USER_BANK or (bank == 0 and BANK_OFFSET.of(word) in isa.USER_BANK_ADDRESS)


def _bank(word: int) -> int | None:
    opcode = OPCODE.of(word)
    computes = opcode in isa.VECTOR_ALU or opcode in isa.SPECIAL_FUNCTIONS or opcode == isa.FCHK
    has_constant = computes and FORM.of(word) in isa.FORMS and isa.FORMS[FORM.of(word)][0] is Space.CONSTANT
    return BANK.of(word) if has_constant or opcode in isa.CONSTANT_LOADS else None


def _is_users(symbol: Symbol) -> bool:
    return not _LITERAL.match(symbol.name)


def _is_variable(cubin: Cubin, symbol: Symbol) -> bool:
    is_global = symbol.section < len(cubin.sections) and cubin.sections[symbol.section].name.startswith(".nv.global")
    return is_global and _is_users(symbol)


def _uses(cubin: Cubin, target: Section, relocation: Relocation) -> list[Use]:
    symbol, halves = relocation.symbol, _HALVES.get(relocation.type)
    if symbol.other & _MANAGED:
        raise RefusalError(f"its module has the managed variable {symbol.name}")
    if not halves or symbol.is_section or (relocation.addend is None and halves is not _WHOLE):
        raise RefusalError(f"it refers to {symbol.name} in a way that Ciel does not know ({relocation.type:#x})")
    addend = relocation.addend
    if addend is None:
        [addend] = struct.unpack_from("<q", cubin.content(target), relocation.offset)
    return [Use(target.number, relocation.offset + at, symbol.name, addend or 0, is_high) for at, is_high in halves]
