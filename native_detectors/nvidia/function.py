"""One section of code, and what the cubin says about it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from native_detectors.nvidia import instruction, isa
from native_detectors.nvidia.architectures import HOPPER, Architecture, known
from native_detectors.nvidia.cubin import Cubin, Section, Tag
from native_detectors.nvidia.instruction import BYTES, FORM, GUARD, OPCODE, PT, RA, RB, RC, RD, RZ
from native_detectors.nvidia.site import Space

_WITHOUT_OFFSETS = frozenset(Tag) - {Tag.INDIRECT_BRANCH_TARGETS, Tag.UNUSED_LOAD_BYTE_OFFSET}
_ENDING = frozenset({isa.BRX, isa.BRXU, isa.EXIT, isa.RET})
_HELPER = re.compile(r".*__cuda_sm\w\w_(\w+)")


@dataclass(frozen=True)
class Function:
    """With the device functions that ptxas put behind it."""

    architecture: Architecture
    section: Section
    words: list[int]
    entries: frozenset[int]
    """Offsets that are reached by a call, an indirect branch or a branch backwards."""
    labels: frozenset[int]
    """The entries, and the targets of the other branches."""
    pinned: frozenset[int]
    """Instructions that must stay in place: the driver may edit them, or they lie in a collective region."""
    helpers: Mapping[int, str]
    """The calls of ptxas's own routines, such as the hard cases of division, each with the routine's name."""
    in_helpers: frozenset[int]
    """The instructions of those routines whose callers are checked in their place."""
    is_kernel: bool

    def at(self, offset: int) -> int:
        return self.words[offset // BYTES]

    def target(self, offset: int) -> int:
        """Where the relative branch at `offset` leads."""
        return self.architecture.target(self.at(offset), offset)

    def written(self, word: int) -> range | None:
        return written(self.architecture, word)

    def successors(self, offset: int) -> list[int]:
        """Where the program may go next, without following calls."""
        word = self.at(offset)
        places = [] if never_continues(word) else [offset + BYTES]
        if OPCODE.of(word) == isa.BRA:
            places.append(self.target(offset))
        elif OPCODE.of(word) in (isa.BRX, isa.BRXU):
            places += self.entries
        return [to for to in places if 0 < to < self.section.size]

    def listing(self) -> Iterator[tuple[int, int]]:
        return zip(range(0, len(self.words) * BYTES, BYTES), self.words, strict=True)


def read_function(cubin: Cubin, section: Section) -> Function:
    architecture, words = known(cubin.architecture), instruction.words(cubin.content(section))
    relocations = cubin.relocations_of(section)
    symbols = [item for item in cubin.symbols if item.is_function and item.section == section.number]
    names = {item.value: item.name for item in symbols}
    callees = {item.offset: item.symbol.name for item in relocations if item.symbol.is_function}
    entries = {0, *names}
    labels: set[int] = set()
    pinned = {item.offset // BYTES * BYTES for item in relocations}
    for attribute in cubin.attributes(section.name.removeprefix(".text.")):
        # Any other attribute, a future one too, may list instructions.
        if not attribute.is_short and attribute.tag not in _WITHOUT_OFFSETS:
            (entries if attribute.tag == Tag.INDIRECT_BRANCH_TARGETS else pinned).update(attribute.values)
    helpers, collective = {}, False
    for index, word in enumerate(words):
        offset, opcode = index * BYTES, OPCODE.of(word)
        if opcode == isa.BRA:
            target = architecture.target(word, offset)
            (labels if target > offset else entries).add(target)
        elif opcode == isa.CALL and FORM.of(word) == isa.RELATIVE and offset not in callees:
            entries.add(target := architecture.target(word, offset))
            callees[offset] = names.get(target, "")
        elif opcode in (isa.WARPSYNC, isa.ENDCOLLECTIVE):
            collective = opcode == isa.WARPSYNC and bool(isa.COLLECTIVE.of(word))
        if opcode in isa.CALLS and (match := _HELPER.fullmatch(callees.get(offset, ""))):
            helpers[offset] = match[1]
        if collective:
            pinned.add(offset)
    inner = [item for item in symbols if (match := _HELPER.fullmatch(item.name)) and match[1] in isa.EXPANSIONS]
    in_helpers = frozenset(at for item in inner for at in range(item.value, item.value + item.size, BYTES))
    is_kernel = names.get(0) in cubin.kernels
    labels |= entries
    offsets = frozenset(entries), frozenset(labels), frozenset(pinned)
    return Function(architecture, section, words, *offsets, helpers, in_helpers, is_kernel)


def written(architecture: Architecture, word: int) -> range | None:
    """The vector registers that an instruction may write, or None if they are not known."""
    opcode = OPCODE.of(word)
    if opcode in isa.WITHOUT_VECTOR_RESULT or opcode in isa.NO_RESULT or opcode in isa.UNIFORM_ALU:
        return range(0)
    if opcode in isa.VECTOR_ALU:
        width = 2 if _moves_pair(word) else architecture.wide_results.get(opcode, 1)
    elif opcode in isa.LOADS:
        width = max(1, isa.ACCESS_BYTES[isa.ACCESS_SIZE.of(word)] // 4)
    elif opcode in isa.LATE_WRITERS or opcode in isa.LATE_READERS:
        width = isa.SPECIAL_FUNCTIONS.get(opcode, isa.OTHER_RESULTS.get(opcode, 4))
    else:
        return None
    return range(RD.of(word), RD.of(word) + width)


def _moves_pair(word: int) -> bool:
    bits = isa.PAIR_MOVES.get(isa.OPCODE_AND_FORM.of(word))
    return bits is not None and word & bits == bits


def overwritten(word: int) -> range:
    """Vector registers that an instruction surely writes. No other architecture has narrower results than Hopper."""
    opcode = OPCODE.of(word)
    is_known = opcode in isa.SOURCES or opcode in isa.LOADS
    results = (written(HOPPER, word) if is_known and GUARD.of(word) == PT else None) or range(0)
    return results[:1] if opcode in isa.SPECIAL_FUNCTIONS else results


def may_read(word: int) -> set[int]:
    """The vector registers that an instruction reads, and for an uncommon one others too."""
    opcode = OPCODE.of(word)
    widths: tuple[int, ...] = (isa.WIDEST_SOURCE,) * 3
    if opcode in isa.WITHOUT_VECTOR_SOURCE:
        return set()
    if (
        opcode in isa.WARPGROUP_PRODUCTS
        or opcode == isa.LDGSTS
        or (opcode in isa.TENSOR_PRODUCTS and isa.SPARSE.of(word))
    ):
        return set(range(isa.MOST_REGISTERS))
    if _moves_pair(word):
        widths = (2, 2, 0)
    elif isa.OPCODE_AND_FORM.of(word) == isa.STORE_OF_THIRD:
        widths = (2, 0, 4)
    elif opcode in isa.SOURCES and FORM.of(word) in isa.FORMS:
        first, second, third = widths = isa.SOURCES[opcode]
        space, is_third = isa.FORMS[FORM.of(word)]
        if space is not Space.REGISTER:
            widths = (first, 0, second if is_third and third else 0 if is_third else third)
    elif opcode in isa.LOADS or opcode in isa.GLOBAL_STORES:
        size = max(1, isa.ACCESS_BYTES[isa.ACCESS_SIZE.of(word)] // 4)
        widths = (2, 0 if opcode in isa.LOADS else size, 0)
    elif opcode == isa.RET:
        widths = (2, 0, 0)
    return {field.of(word) + index for field, width in zip((RA, RB, RC), widths, strict=True) for index in range(width)}


def copied(word: int) -> list[int]:
    """The registers of which a move or a choice gives one, perhaps with another sign."""
    opcode, is_register = OPCODE.of(word), FORM.of(word) == isa.WITH_REGISTER
    if opcode == isa.MOV and is_register:
        return [RB.of(word)]
    if opcode == isa.IMAD and is_register and RA.of(word) == RB.of(word) == RZ:
        return [] if isa.THIRD.negated.of(word) else [RC.of(word)]
    return [RA.of(word), *[RB.of(word)] * is_register] if opcode == isa.FSEL else []


def never_continues(word: int) -> bool:
    always = GUARD.of(word) == PT and isa.BRANCH_CONDITION.of(word) == PT
    return always and (OPCODE.of(word) in _ENDING or (OPCODE.of(word) == isa.BRA and not isa.BRANCH_MODE.of(word)))
