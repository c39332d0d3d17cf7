"""Reading and patching little-endian 64-bit relocatable ELF objects. Anything else reads as having no sections."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

LOCAL, GLOBAL = 0, 1
OBJECT, FUNCTION, THREAD_LOCAL = 1, 2, 6
_SYMBOL_TABLE, _RELOCATIONS, _NO_BITS = 2, 4, 8
_WRITE, _ALLOCATE, _EXECUTE = 1, 2, 4
_HIDDEN = 2
_AARCH64 = b"\xb7\0"
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<QIIq")


@dataclass(frozen=True)
class Section:
    name: str
    kind: int
    flags: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _EXECUTE)

    @property
    def is_writable(self) -> bool:
        return bool(self.flags & _WRITE) and not self.name.startswith(".data.rel.ro")

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & _ALLOCATE)


@dataclass(frozen=True)
class Symbol:
    index: int
    name: str
    binding: int
    kind: int
    section: int
    value: int
    size: int


@dataclass(frozen=True)
class Relocation:
    place: int
    """Where the entry is in the file."""
    within: Section
    symbol: int
    addend: int


class Elf:
    def __init__(self, data: bytes) -> None:
        self.data = bytearray(data)
        self.sections: list[Section] = []
        if data[:6] != b"\x7fELF\x02\x01":
            return
        (start,), (count, names) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<HH", data, 0x3C)
        rows = [_SECTION.unpack_from(data, start + number * _SECTION.size) for number in range(count)]
        self.sections = [
            Section(self._text(rows[names][4] + name), kind, flags, offset, size, link, info)
            for name, kind, flags, _, offset, size, link, info, _, _ in rows
        ]

    @property
    def is_aarch64(self) -> bool:
        return self.data[18:20] == _AARCH64

    def _text(self, offset: int) -> str:
        return self.data[offset : self.data.index(0, offset)].decode("latin-1")

    def content(self, section: Section) -> bytes:
        return b"" if section.kind == _NO_BITS else bytes(self.data[section.offset : section.offset + section.size])

    def symbols(self) -> list[Symbol]:
        return [
            Symbol(index, self._text(self.sections[table.link].offset + name), info >> 4, info & 15, *rest)
            for table in self.sections
            if table.kind == _SYMBOL_TABLE
            for index, (name, info, _, *rest) in enumerate(_SYMBOL.iter_unpack(self.content(table)))
        ]

    def home(self, symbol: Symbol) -> Section | None:
        return self.sections[symbol.section] if 0 < symbol.section < len(self.sections) else None

    def relocations(self) -> Iterator[Relocation]:
        """Those of the sections that are loaded."""
        for table in self.sections:
            if table.kind == _RELOCATIONS and (within := self.sections[table.info]).is_loaded:
                for number, (_, _, symbol, addend) in enumerate(_RELOCATION.iter_unpack(self.content(table))):
                    yield Relocation(table.offset + number * _RELOCATION.size, within, symbol, addend)

    def retarget(self, relocation: Relocation, symbol: Symbol) -> None:
        struct.pack_into("<I", self.data, relocation.place + 12, symbol.index)

    def hide(self, symbol: Symbol) -> None:
        self.data[self._place(symbol) + 5] = _HIDDEN

    def strengthen(self, symbol: Symbol) -> None:
        self.data[self._place(symbol) + 4] = GLOBAL << 4 | symbol.kind

    def undefine(self, symbol: Symbol) -> None:
        self.strengthen(symbol)
        struct.pack_into("<HQQ", self.data, self._place(symbol) + 6, 0, 0, 0)

    def _place(self, symbol: Symbol) -> int:
        table = next(section for section in self.sections if section.kind == _SYMBOL_TABLE)
        return table.offset + symbol.index * _SYMBOL.size
