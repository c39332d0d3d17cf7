"""What tracing needs from an ELF file: its bytes, where its functions lie, and where else it can be entered."""

import contextlib
import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ConstructError
from elftools.dwarf.callframe import FDE, CallFrameInfo
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.constants import SH_FLAGS
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from ciel.errors import CielError
from native_detectors.x86.image import Image

CODE_LIMIT = 64 << 20
DAMAGE = (ELFError, DWARFError, ConstructError, struct.error, AssertionError, LookupError, ValueError, OverflowError)
"""What pyelftools raises on a damaged file."""
_OMITTED, _LEB128 = 0xFF, 1
_ENCODED_SIZES = {0: 8, 2: 2, 3: 4, 4: 8, 10: 2, 11: 4, 12: 8}


@dataclass(frozen=True)
class Binary:
    """Addresses are those of the file, before it is loaded."""

    segments: tuple[tuple[int, bytes], ...]
    ranges: tuple[tuple[int, int], ...]
    """Of functions, and of the parts that a compiler split off them; in order, and disjoint."""
    names: dict[int, str]
    landings: frozenset[int]
    """Where unwinding enters a function."""
    pointers: frozenset[int]
    """The addresses that relocations store, among them those of computed gotos."""
    imports: dict[int, str]
    """The symbol that each slot of the global offset table holds."""

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes where the file has no more."""
        for start, data in self.segments:
            if start <= address < start + len(data):
                return data[address - start : address - start + size]
        return b""


@contextlib.contextmanager
def opened(path: Path, name: str) -> Iterator[ELFFile]:
    with path.open("rb") as file:
        try:
            yield ELFFile(file)
        except DAMAGE as error:
            raise CielError(
                f"{name} is not an ELF file that Ciel can read ({error}); give a compiled program"
            ) from None


def require_traceable(path: Path, name: str) -> None:
    with opened(path, name) as elf:
        if elf.elfclass != 64 or elf["e_machine"] != "EM_X86_64":
            raise CielError(f"{name} is not an x86-64 program, and only those can be traced")
        if not any(elf.iter_segments("PT_INTERP")):
            raise CielError(f"{name} is not a dynamically linked executable; link it without -static to trace it")


def read_binary(path: Path, name: str) -> Binary:
    with opened(path, name) as elf:
        dynamics = (segment for segment in elf.iter_segments() if isinstance(segment, DynamicSegment))
        if any(tag for dynamic in dynamics for tag in dynamic.iter_tags("DT_TEXTREL")):
            raise CielError(f"{name} has relocations in its code, and cannot be traced; compile it with -fPIC")
        code = [
            (section["sh_addr"], section["sh_addr"] + section["sh_size"])
            for section in elf.iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR and "plt" not in section.name
        ]
        if sum(end - start for start, end in code) > CODE_LIMIT:
            raise CielError(f"{name} holds more than the limit of {CODE_LIMIT >> 20} MiB of code for a trace")
        segments = tuple((segment["p_vaddr"], segment.data()) for segment in elf.iter_segments("PT_LOAD"))
        loaded, image = Binary(segments, (), {}, frozenset(), frozenset(), {}), Image(path)
        functions = [symbol for symbol in image.functions if symbol.address and not symbol.is_resolver]
        functions.sort(key=lambda symbol: (len(symbol.name), symbol.name), reverse=True)  # the plainest name wins
        names = {symbol.address: symbol.name for symbol in functions}
        ends = {symbol.address: symbol.address + symbol.size for symbol in functions}
        landings: set[int] = set()
        for frame in _frames(elf):
            start = frame["initial_location"]
            ends[start] = start + frame["address_range"]
            if frame.lsda_pointer:
                landings.update(_landings(loaded, frame.lsda_pointer, start))
        ranges: list[tuple[int, int]] = []
        for start, end in sorted(ends.items()):
            if any(low <= start < end <= high for low, high in code) and (not ranges or ranges[-1][1] <= start):
                ranges.append((start, end))
        tables = (struct.iter_unpack("<QIIq", table.data()) for table in elf.iter_sections("SHT_RELA"))
        pointers = frozenset(addend for table in tables for *_, addend in table)
        return Binary(segments, tuple(ranges), names, frozenset(landings), pointers, image.slots)


def _frames(elf: ELFFile) -> list[FDE]:
    section = elf.get_section_by_name(".eh_frame")
    if section is None:
        return []
    structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    frames = CallFrameInfo(io.BytesIO(section.data()), section["sh_size"], section["sh_addr"], structs, True)
    return [entry for entry in frames.get_entries() if isinstance(entry, FDE)]


def _landings(image: Binary, address: int, function: int) -> Iterator[int]:
    """The landing pads in the call-site table of a language-specific data area, as the Itanium C++ ABI lays it out."""

    def take(encoding: int) -> int:
        nonlocal address
        if size := _ENCODED_SIZES.get(encoding & 15):
            address += size
            return int.from_bytes(image.read(address - size, size), "little", signed=bool(encoding & 8))
        number = shift = 0
        while True:
            number |= ((byte := take_byte()) & 127) << shift
            shift += 7
            if byte < 128:
                return number

    def take_byte() -> int:
        nonlocal address
        address += 1
        return image.read(address - 1, 1)[0]

    if (encoding := take_byte()) != _OMITTED:
        function = address * (encoding & 0x70 == 0x10) + take(encoding)
    if take_byte() != _OMITTED:
        take(_LEB128)
    encoding, size = take_byte(), take(_LEB128)
    end = address + size
    while address < end:
        _, _, landing, _ = take(encoding), take(encoding), take(encoding), take(_LEB128)
        if landing:
            yield function + landing
