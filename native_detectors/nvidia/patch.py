"""Makes the patch of one kernel: the sections of its cubin that change, and what the library must fill in."""

import json
import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from native_detectors.nvidia import RefusalError, checks, groups, instruction, isa, resources, variables
from native_detectors.nvidia.cubin import Cubin, Symbol, Tag
from native_detectors.nvidia.function import Function, read_function
from native_detectors.nvidia.instruction import OPCODE
from native_detectors.nvidia.resources import STACK_BYTES, Resources
from native_detectors.nvidia.routines import Address
from native_detectors.nvidia.site import CELL_BYTES, Cell, Site
from native_detectors.nvidia.survey import survey

_UNBOUNDED = 0xFFFFFFFF
_OLD_REGISTER_COUNT = instruction.Field(24, 8)
"""Of a code section's `info`, in cubins from before CUDA 13."""


class Place(NamedTuple):
    """What a report needs of a site. Rules and formats are given by name."""

    section: int
    offset: int
    instruction: str
    operation: str
    rule: str
    result_format: str | None
    operand_format: str | None
    flushes: bool


class Fixup(NamedTuple):
    """Four bytes of a section that get half of an address: one of `Address`, or after those one of `variables`."""

    section: int
    offset: int
    address: int
    addend: int
    is_high: bool


@dataclass(frozen=True)
class Patch:
    places: list[Place]
    """In the order of their cells."""
    unchecked: int
    """Floating-point instructions that have no check."""
    borrows: bool
    contents: dict[int, bytes]
    infos: dict[int, int]
    fixups: list[Fixup]
    variables: list[str]
    constants: list[str]

    @property
    def cell_bytes(self) -> int:
        return len(self.places) * len(Cell) * CELL_BYTES

    def to_bytes(self) -> bytes:
        sizes = [(number, len(data)) for number, data in self.contents.items()]
        head = json.dumps(vars(self) | {"contents": sizes, "infos": list(self.infos.items())})
        return zlib.compress(b"".join((head.encode(), b"\n", *self.contents.values())), 1)

    @staticmethod
    def from_bytes(data: bytes) -> "Patch":
        head, _, rest = zlib.decompress(data).partition(b"\n")
        fields, contents = json.loads(head), {}
        for number, size in fields["contents"]:
            contents[number], rest = rest[:size], rest[size:]
        places, fixups = [Place(*item) for item in fields["places"]], [Fixup(*item) for item in fields["fixups"]]
        return Patch(
            **fields | {"contents": contents, "infos": dict(fields["infos"]), "places": places, "fixups": fixups}
        )


def patch(cubin: Cubin, name: str, *, borrow: bool = False, identity: bool = False) -> Patch:
    """With `borrow` the kernel gets no more registers. With `identity` it gets no checks, which tests all the rest.
    A patch with no places and no `identity` is not worth loading. Raises `RefusalError`."""
    kernel = _kernel(cubin, name)
    functions, shared_with_others = _functions(cubin, kernel)
    surveys = [survey(function) for function in functions]
    unchecked = sum(item.unchecked for item in surveys)
    unchecked += sum(item.unchecked + len(item.sites) for item in map(survey, shared_with_others))
    sites = [site for item in surveys for site in item.sites]
    if not sites and not identity:
        if unchecked:
            raise RefusalError("none of its floating-point instructions can be checked")
        return Patch([], 0, False, {}, {}, [], [], [])
    shared = variables.share(cubin, [*functions, *shared_with_others])
    names = list(dict.fromkeys(use.name for use in shared.uses))
    numbers = {name: number for number, name in enumerate(names, len(Address))}
    fixups = [Fixup(use.section, use.offset, numbers[use.name], use.addend, use.is_high) for use in shared.uses]
    if identity:
        return Patch([], unchecked + len(sites), False, shared.contents, {}, fixups, names, shared.constants)
    chosen = _resources(cubin, kernel, [*functions, *shared_with_others], sites, borrow)
    places: list[Place] = []
    contents = dict(shared.contents)
    for function, found in zip(functions, surveys, strict=True):
        if gathered := groups.gather(function, found.sites, chosen.allocate):
            number = function.section.number
            words, holes = checks.instrumented(function, gathered, chosen, len(places))
            fixups += [Fixup(number, hole.offset, hole.address, 0, hole.is_high) for hole in holes]
            places += [_place(number, site) for group in gathered for site in group.sites]
            contents[number] = instruction.code(words)
        elif chosen.drains:
            contents[function.section.number] = instruction.code(list(map(chosen.prepared, function.words)))
    if not places:
        raise RefusalError("it leaves no registers for the checks")
    contents[cubin.symbol_table.number] = cubin.grown_symbols({key: len(data) for key, data in contents.items()})
    contents |= _attributes(cubin, kernel, chosen)
    info = cubin.sections[kernel.section].info
    infos = {kernel.section: _OLD_REGISTER_COUNT.put(info, chosen.registers)} if _OLD_REGISTER_COUNT.of(info) else {}
    return Patch(
        places, unchecked + len(sites) - len(places), chosen.borrows, contents, infos, fixups, names, shared.constants
    )


def essence(cubin: Cubin, name: str) -> tuple[object, ...]:
    """Equal for two modules if a copy of this kernel from either can stand for the other's."""
    kernel = _kernel(cubin, name)
    function = read_function(cubin, cubin.sections[kernel.section])
    if cubin.relocations_of(function.section):
        return (cubin.data,)
    own = [item for item in cubin.sections if item.name.startswith(".nv.") and item.name.endswith(f".{name}")]
    data = [(item.name, item.size, cubin.content(item)) for item in own if not item.name.startswith(".nv.info")]
    attributes = [item[:2] for item in cubin.attributes(name) if item.tag not in (Tag.PARAM_CBANK, Tag.EXTERNS)]
    banks = [f".nv.constant{isa.USER_BANK}"]
    if variables.reaches_out(cubin, function):
        banks += f".nv.constant{isa.VARIABLE_BANK}", ".nv.global.init"
    sections = [cubin.named[bank] for bank in banks if bank in cubin.named]
    numbers = {section.number for section in sections}
    symbols = [(item.name, item.value, item.size) for item in cubin.symbols if item.section in numbers]
    links = [(item.offset, item.symbol.name, item.addend) for part in sections for item in cubin.relocations_of(part)]
    return function.words, data, attributes, list(map(cubin.content, sections)), symbols, links


def _kernel(cubin: Cubin, name: str) -> Symbol:
    if name not in cubin.kernels:
        raise RefusalError("its module has no kernel of that name")
    return cubin.kernels[name]


def _functions(cubin: Cubin, kernel: Symbol) -> tuple[list[Function], list[Function]]:
    """The kernel and the separately compiled functions that it calls by name; and those that it may also reach but
    that must stay as they are, since a kernel with fewer registers could call them through a pointer."""
    by_pointer = set()
    for holder, relocations in cubin.relocations.items():
        section = cubin.sections[holder.info]
        for item in relocations if section.name.startswith((".text.", ".nv.constant", ".nv.global")) else ():
            is_return = item.symbol.section == section.number and item.addend != 0
            opcode = cubin.data[section.offset + item.offset : section.offset + item.offset + 2]
            is_call = section.name.startswith(".text.") and OPCODE.of(int.from_bytes(opcode, "little")) in isa.CALLS
            if item.symbol.is_function and item.symbol.section and not (is_return or is_call):
                by_pointer.add(item.symbol.section)
    by_pointer -= {item.section for item in cubin.kernels.values()}

    def reached(starts: Sequence[int]) -> dict[int, None]:
        found = dict.fromkeys(queue := list(starts))
        for number in queue:
            for item in cubin.relocations_of(cubin.sections[number]):
                if item.symbol.is_function and item.symbol.section and item.symbol.section not in found:
                    found[item.symbol.section] = None
                    queue.append(item.symbol.section)
        return found

    kept = reached(sorted(by_pointer))
    others = {item.section for item in cubin.kernels.values()} - {kernel.section}
    own = [read_function(cubin, cubin.sections[number]) for number in reached([kernel.section]) if number not in others]
    calls_by_pointer = any(
        OPCODE.of(word) == isa.CALL_ABSOLUTE and offset not in function.pinned
        for function in own
        for offset, word in function.listing()
    )
    untouched = kept if calls_by_pointer else [item.section.number for item in own if item.section.number in kept]
    return (
        [item for item in own if item.section.number not in kept or item is own[0]],
        [read_function(cubin, cubin.sections[number]) for number in untouched],
    )


def _resources(
    cubin: Cubin, kernel: Symbol, functions: Sequence[Function], sites: Sequence[Site], borrow: bool
) -> Resources:
    registers = cubin.figure(Tag.REGCOUNT, kernel)
    if registers is None:
        raise RefusalError("its module does not say how many registers it has")
    blocks = [item.values for item in cubin.attributes(kernel.name) if item.tag in (Tag.MAX_THREADS, Tag.REQNTID)]
    words = [word for function in functions for word in function.words]
    threads, width = max(map(math.prod, blocks), default=0), max(site.width for site in sites)
    chosen = resources.choose(functions[0].architecture, words, registers, threads, width, borrow)
    if chosen.borrows and cubin.figure(Tag.MIN_STACK_SIZE, kernel) in (None, _UNBOUNDED):
        raise RefusalError("it is short of registers and the size of its stack is not known")
    return chosen


def _attributes(cubin: Cubin, kernel: Symbol, chosen: Resources) -> dict[int, bytes]:
    sections = cubin.named[".nv.info"], cubin.named[f".nv.info.{kernel.name}"]
    common, own = (bytearray(cubin.content(section)) for section in sections)
    for item in cubin.attributes():
        if item.is_short or item.values[:1] != (kernel.number,):
            continue
        if item.tag == Tag.REGCOUNT:
            struct.pack_into("<I", common, item.at + 4, chosen.registers)
        elif chosen.borrows and item.tag in (Tag.FRAME_SIZE, Tag.MIN_STACK_SIZE, Tag.MAX_STACK_SIZE):
            struct.pack_into("<I", common, item.at + 4, min(_UNBOUNDED, item.values[1] + STACK_BYTES))
    for item in cubin.attributes(kernel.name):
        if item.tag == Tag.MAXREG_COUNT and item.is_short:
            struct.pack_into("<H", own, item.at, max(item.values[0], chosen.registers))
    return {sections[0].number: bytes(common), sections[1].number: bytes(own)}


def _place(section: int, site: Site) -> Place:
    result, operands = site.elements[0]
    formats = result and result.format.name, operands[0].format.name if operands else None
    offset = site.offset if site.blamed is None else site.blamed
    return Place(section, offset, site.instruction, site.operation, site.rule.name, *formats, site.flushes)
