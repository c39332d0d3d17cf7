"""What an ELF file says without debug information: its functions, and which library function a call reaches."""

import bisect
import re
import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<QIIq")
_FUNCTION, _RESOLVER = 2, 10  # STT_FUNC, STT_GNU_IFUNC
_SLOT_TYPES = (6, 7)  # R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT
_STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25....", re.S)
_JUMP = re.compile(rb"(?=((?:\xe9|\x0f[\x80-\x8f]|\xff\x25)....))", re.S)


@dataclass(frozen=True, order=True)
class Symbol:
    address: int
    size: int
    name: str
    is_resolver: bool
    """Its code only chooses the function of that name, for the loader."""


@dataclass(frozen=True)
class Call:
    address: int
    """Within the instruction that leaves the program."""
    callee: str | None


class Image:
    """A file that cannot be read, or is not 64-bit ELF, is an image with nothing in it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_elf = self.is_x86_64 = self.is_dynamic = False
        self.sections: dict[str, tuple[int, int, int]] = {}
        """The address, offset and size of each section."""
        try:
            with path.open("rb") as file:
                elf = ELFFile(file)
                self.is_x86_64 = elf.elfclass == 64 and elf["e_machine"] == "EM_X86_64"
                self.is_dynamic = any(segment["p_type"] == "PT_INTERP" for segment in elf.iter_segments())
                self.is_elf = True
                if elf.elfclass == 64:
                    for section in elf.iter_sections():
                        if section["sh_type"] != "SHT_NOBITS":
                            self.sections[section.name] = section["sh_addr"], section["sh_offset"], section["sh_size"]
        except (OSError, ELFError, ValueError):
            self.sections = {}

    def symbols(self, table: str, strings: str) -> list[tuple[Symbol, bool]]:
        """Each entry of a symbol table, and whether it is a function that is defined here."""
        names, found = self._section(strings), []
        for name, info, _, section, address, size in _rows(_SYMBOL, self._section(table)):
            text = names[name : names.find(b"\0", name)].decode(errors="replace")
            symbol = Symbol(address, size, text, info & 15 == _RESOLVER)
            found.append((symbol, section != 0 and info & 15 in (_FUNCTION, _RESOLVER)))
        return found

    @cached_property
    def functions(self) -> list[Symbol]:
        both = [*self.symbols(".symtab", ".strtab"), *self.symbols(".dynsym", ".dynstr")]
        return sorted({symbol for symbol, is_function in both if is_function})

    @cached_property
    def function_names(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.functions)

    def function_at(self, address: int) -> Symbol | None:
        """Never merely the nearest symbol, which in a stripped file belongs to other code."""
        index = bisect.bisect_right(self.functions, address, key=lambda symbol: symbol.address)
        symbol = self.functions[index - 1] if index else None
        return symbol if symbol and address < symbol.address + symbol.size else None

    def call_before(self, return_address: int) -> Call:
        """The call that returns here. If it reaches a function of this file whose only way out, other than a return,
        is one jump to a library, that jump: it was a tail call, and left no frame."""
        code = self._code(return_address - 6, 6)
        if code[:2] == b"\xff\x15":
            return Call(return_address - 1, self.slots.get(_target(return_address, code)))
        if code[1:2] != b"\xe8":
            return Call(return_address - 1, None)
        target = _target(return_address, code)
        if not (function := self.function_at(target)):
            return Call(return_address - 1, self._stub_name(target))
        exits = self._exits(function)
        return exits[0] if len(exits) == 1 and exits[0].callee else Call(return_address - 1, None)

    def _exits(self, function: Symbol) -> list[Call]:
        """Bytes that only look like a jump would have to hit a stub or the start of a function exactly."""
        exits = []
        for jump in _JUMP.finditer(self._code(function.address, function.size)):
            target = _target(function.address + jump.end(1), jump[1])
            name = self.slots.get(target) if jump[1][0] == 0xFF else self._stub_name(target)
            other = self.function_at(target)
            if name or (other and other != function and other.address == target):
                exits.append(Call(function.address + jump.start(), name))
        return exits

    def _stub_name(self, address: int) -> str | None:
        stub = _STUB.match(self._code(address, 11))
        return self.slots.get(_target(address + stub.end(), stub[0])) if stub else None

    @cached_property
    def slots(self) -> dict[int, str]:
        """The symbol whose address the loader writes in each slot of the global offset table."""
        symbols = self.symbols(".dynsym", ".dynstr")
        rows = _rows(_RELOCATION, self._section(".rela.plt") + self._section(".rela.dyn"))
        return {slot: symbols[n][0].name for slot, kind, n, _ in rows if kind in _SLOT_TYPES and n < len(symbols)}

    def _section(self, name: str) -> bytes:
        return self._read(*self.sections[name][1:]) if name in self.sections else b""

    def _code(self, address: int, size: int) -> bytes:
        for start, offset, length in self.sections.values():
            if start and start <= address < start + length:
                return self._read(offset + address - start, size)
        return b""

    def _read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(min(size, self.path.stat().st_size))


def _rows(layout: struct.Struct, data: bytes) -> list[tuple[int, ...]]:
    return list(layout.iter_unpack(data[: len(data) - len(data) % layout.size]))


def _target(end: int, instruction: bytes) -> int:
    return end + int.from_bytes(instruction[-4:], "little", signed=True)
