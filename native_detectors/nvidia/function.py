"""One section of code, and what the cubin says about it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from native_detectors.nvidia import instruction, sm90
from native_detectors.nvidia.cubin import Cubin, Section, Tag
from native_detectors.nvidia.instruction import BYTES, FORM, GUARD, OPCODE, PT, RA, RB, RC, RD, RZ
from native_detectors.nvidia.site import Space

_WITHOUT_OFFSETS = frozenset(Tag) - {Tag.INDIRECT_BRANCH_TARGETS, Tag.UNUSED_LOAD_BYTE_OFFSET}
_ENDING = frozenset({sm90.BRX, sm90.BRXU, sm90.EXIT, sm90.RET})
_HELPER = re.compile(r".*__cuda_sm\w\w_(\w+)")


@dataclass(frozen=True)
class Function:
    """With the device functions that ptxas put behind it."""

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

    def listing(self) -> Iterator[tuple[int, int]]:
        return zip(range(0, len(self.words) * BYTES, BYTES), self.words, strict=True)


def read_function(cubin: Cubin, section: Section) -> Function:
    words = instruction.words(cubin.content(section))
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
        if opcode == sm90.BRA:
            target = instruction.target(word, offset)
            (labels if target > offset else entries).add(target)
        elif opcode == sm90.CALL and FORM.of(word) == sm90.RELATIVE and offset not in callees:
            entries.add(target := instruction.target(word, offset))
            callees[offset] = names.get(target, "")
        elif opcode in (sm90.WARPSYNC, sm90.ENDCOLLECTIVE):
            collective = opcode == sm90.WARPSYNC and bool(sm90.COLLECTIVE.of(word))
        if opcode in sm90.CALLS and (match := _HELPER.fullmatch(callees.get(offset, ""))):
            helpers[offset] = match[1]
        if collective:
            pinned.add(offset)
    inner = [item for item in symbols if (match := _HELPER.fullmatch(item.name)) and match[1] in sm90.EXPANSIONS]
    in_helpers = frozenset(at for item in inner for at in range(item.value, item.value + item.size, BYTES))
    is_kernel = names.get(0) in cubin.kernels
    labels |= entries
    return Function(
        section, words, frozenset(entries), frozenset(labels), frozenset(pinned), helpers, in_helpers, is_kernel
    )


def written(word: int) -> range | None:
    """The vector registers that an instruction may write, or None if they are not known."""
    opcode = OPCODE.of(word)
    if opcode in sm90.WITHOUT_VECTOR_RESULT or opcode in sm90.NO_RESULT or opcode in sm90.UNIFORM_ALU:
        return range(0)
    if opcode in sm90.VECTOR_ALU:
        width = sm90.WIDE_RESULTS.get(opcode, 1)
    elif opcode in sm90.LOADS:
        width = max(1, sm90.ACCESS_BYTES[sm90.ACCESS_SIZE.of(word)] // 4)
    elif opcode in sm90.LATE_WRITERS or opcode in sm90.LATE_READERS:
        width = sm90.SPECIAL_FUNCTIONS.get(opcode, sm90.OTHER_RESULTS.get(opcode, 4))
    else:
        return None
    return range(RD.of(word), RD.of(word) + width)


def overwritten(word: int) -> range:
    """Vector registers that an instruction surely writes."""
    opcode = OPCODE.of(word)
    is_known = opcode in sm90.SOURCES or opcode in sm90.LOADS
    results = (written(word) if is_known and GUARD.of(word) == PT else None) or range(0)
    return results[:1] if opcode in sm90.SPECIAL_FUNCTIONS else results


def may_read(word: int) -> set[int]:
    """The vector registers that an instruction reads, and for an uncommon one others too."""
    opcode = OPCODE.of(word)
    widths: tuple[int, ...] = (sm90.WIDEST_SOURCE,) * 3
    if opcode in sm90.WITHOUT_VECTOR_SOURCE:
        return set()
    if opcode in sm90.WARPGROUP_PRODUCTS or opcode == sm90.LDGSTS:
        return set(range(sm90.MOST_REGISTERS))
    if opcode in sm90.SOURCES and FORM.of(word) in sm90.FORMS:
        first, second, third = widths = sm90.SOURCES[opcode]
        space, is_third = sm90.FORMS[FORM.of(word)]
        if space is not Space.REGISTER:
            widths = (first, 0, second if is_third and third else 0 if is_third else third)
    elif opcode in sm90.LOADS or opcode in sm90.GLOBAL_STORES:
        size = max(1, sm90.ACCESS_BYTES[sm90.ACCESS_SIZE.of(word)] // 4)
        widths = (2, 0 if opcode in sm90.LOADS else size, 0)
    elif opcode == sm90.RET:
        widths = (2, 0, 0)
    return {field.of(word) + index for field, width in zip((RA, RB, RC), widths, strict=True) for index in range(width)}


def copied(word: int) -> list[int]:
    """The registers of which a move or a choice gives one, perhaps with another sign."""
    opcode, is_register = OPCODE.of(word), FORM.of(word) == sm90.WITH_REGISTER
    if opcode == sm90.MOV and is_register:
        return [RB.of(word)]
    if opcode == sm90.IMAD and is_register and RA.of(word) == RB.of(word) == RZ:
        return [] if sm90.THIRD.negated.of(word) else [RC.of(word)]
    return [RA.of(word), *[RB.of(word)] * is_register] if opcode == sm90.FSEL else []


def never_continues(word: int) -> bool:
    always = GUARD.of(word) == PT and sm90.BRANCH_CONDITION.of(word) == PT
    return always and (OPCODE.of(word) in _ENDING or (OPCODE.of(word) == sm90.BRA and not sm90.BRANCH_MODE.of(word)))
