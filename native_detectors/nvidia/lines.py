"""Source lines from a cubin's `.debug_line`. It is DWARF 2, with an opcode of NVIDIA's own for inlining."""

import bisect
import posixpath
import struct
from collections.abc import Iterator
from typing import NamedTuple

from native_detectors.nvidia.cubin import Cubin
from native_detectors.record import Source

_EXTENDED, _COPY, _ADVANCE, _ADVANCE_LINE, _SET_FILE, _CONSTANT_ADVANCE, _FIXED_ADVANCE = 0, 1, 2, 3, 4, 8, 9
_END, _SET_ADDRESS, _INLINED = 1, 2, 0x90


class _Row(NamedTuple):
    address: int
    frames: tuple[Source, ...]


class _Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def fixed(self, layout: str) -> tuple[int, ...]:
        values = struct.unpack_from(layout, self.data, self.at)
        self.at += struct.calcsize(layout)
        return values

    def number(self, signed: bool = False) -> int:
        value = shift = 0
        while True:
            [byte] = self.fixed("B")
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift if signed and byte & 0x40 else 0)

    def text(self) -> str:
        start, self.at = self.at, self.data.index(b"\0", self.at) + 1
        return self.data[start : self.at - 1].decode(errors="surrogateescape")


class Lines:
    def __init__(self, cubin: Cubin) -> None:
        self._rows: dict[int, list[_Row]] = {}
        if not (section := cubin.named.get(".debug_line")):
            return
        self._strings = cubin.content(cubin.named.get(".debug_str"))
        self._relocations = {item.offset: item for item in cubin.relocations_of(section)}
        reader = _Reader(cubin.content(section))
        try:
            while reader.at < len(reader.data):
                for number, row in self._unit(reader):
                    self._rows.setdefault(number, []).append(row)
        except (struct.error, ValueError, LookupError, ZeroDivisionError):
            self._rows.clear()  # No line is better than a wrong one.
        for rows in self._rows.values():
            rows.sort(key=lambda row: row.address)

    def at(self, section: int, offset: int) -> tuple[Source, ...]:
        """From the innermost inlined function outwards."""
        rows = self._rows.get(section, [])
        index = bisect.bisect_right(rows, offset, key=lambda row: row.address)
        return rows[index - 1].frames if index else ()

    def _unit(self, reader: _Reader) -> Iterator[tuple[int, _Row]]:
        length, version, header_length = reader.fixed("<IHI")
        end, program = reader.at - 6 + length, reader.at + header_length
        if version > 3:
            raise ValueError(version)
        step, _, line_base, line_range, first_special = reader.fixed("<BBbBB")
        arities = (0, *reader.fixed(f"{first_special - 1}B"))
        folders, files = ["", *iter(reader.text, "")], [""]
        for name in iter(reader.text, ""):
            folder, _, _ = reader.number(), reader.number(), reader.number()
            files.append(posixpath.join(folders[folder], name))
        [strings] = reader.fixed("<I") if reader.at + 4 <= program else [0]
        reader.at = program
        sequence: list[_Row] = []
        section, address, file, line, caller, function = 0, 0, 1, 1, 0, None
        while reader.at < end:
            [opcode] = reader.fixed("B")
            if opcode >= first_special or opcode == _CONSTANT_ADVANCE:
                distance, lines = divmod((opcode if opcode >= first_special else 255) - first_special, line_range)
                address, line = address + distance * step, line + (line_base + lines) * (opcode >= first_special)
            elif opcode == _EXTENDED:
                after = reader.number() + reader.at
                [kind] = reader.fixed("B")
                if kind == _END:
                    sequence, section, address, file, line, caller, function = [], 0, 0, 1, 1, 0, None
                elif kind == _SET_ADDRESS and (item := self._relocations.get(reader.at)):
                    addend = reader.fixed("<q")[0] if item.addend is None else item.addend
                    section, address = item.symbol.section, item.symbol.value + addend
                elif kind == _INLINED:
                    caller, name_at = reader.number(), reader.number()
                    function = _Reader(self._strings, strings + name_at).text() if caller else None
                reader.at = after
            elif opcode in (_ADVANCE, _FIXED_ADVANCE):
                address += reader.number() * step if opcode == _ADVANCE else reader.fixed("<H")[0]
            elif opcode == _ADVANCE_LINE:
                line += reader.number(signed=True)
            elif opcode == _SET_FILE:
                file = reader.number()
            else:
                for _ in range(arities[opcode]):
                    reader.number()
            if opcode >= first_special or opcode == _COPY:
                outer = sequence[caller - 1].frames if caller else ()
                sequence.append(_Row(address, (Source(files[file], line, function), *outer)))
                yield section, sequence[-1]
        reader.at = end
