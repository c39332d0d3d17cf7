"""Sites for floating-point atomics.

An atomic on global memory adds where no register sees the sum. But a sum can overflow only if the value added is at
least half a unit in the last place of the largest number: 2**103 in float, and 16 in half. So the quick test looks at
that value alone. For one that is so large, or a NaN, the check makes the addition itself, in the form that returns what
memory held, and judges the sum of the two. That is exact however many threads add to one address.

On shared memory, and for a single half, ptxas makes a loop of an ordinary addition and a compare-and-swap.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from native_detectors.nvidia import isa
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.decode import UnknownVariantError, packed
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import BYTES, FORM, GUARD, OPCODE, PREDICATE_OUT, PT, RA, RB, RC, RD, RZ
from native_detectors.nvidia.site import Element, Format, Rule, Site, Value

_LONGEST_LOOP = 6
"""Instructions from the addition of a loop to its compare-and-swap."""


def is_floating(architecture: Architecture, word: int) -> bool:
    """Whether it is an atomic or a reduction of floating-point values."""
    if OPCODE.of(word) in isa.INTEGER_ATOMICS:
        return isa.INTEGER_TYPE.of(word) in architecture.floating_atomics
    if OPCODE.of(word) == isa.UBLKRED:
        return isa.BULK_TYPE.of(word) in isa.BULK_FLOATS
    return OPCODE.of(word) in isa.ATOMICS


def decode_atomic(architecture: Architecture, word: int, offset: int) -> Site | None:
    """None for one that adds zero. The check writes the program's memory, so it needs a GPU on which it has run."""
    if not architecture.is_proven or OPCODE.of(word) not in isa.ATOMICS:
        raise UnknownVariantError
    try:
        operation = isa.ATOMIC_OPERATIONS[isa.ATOMIC_OPERATION.of(word)]
        form, width = isa.ATOMIC_TYPES[isa.ATOMIC_TYPE.of(word)]
    except LookupError:
        raise UnknownVariantError from None
    if RB.of(word) == RZ:
        return None
    site = Site(
        offset=offset,
        instruction=f"{isa.ATOMICS[OPCODE.of(word)]}.{operation.upper()} R{RB.of(word)}",
        operation=f"atomic {operation}",
        elements=tuple(Element(None, (value,)) for value in packed(form, RB.of(word), width)),
        rule=Rule.ADDEND if operation == "add" else Rule.PLAIN,
        guard=GUARD.of(word),
        hides_operands=True,
        limit=form.infinity,
    )
    fetch = _fetching(word) if operation == "add" else None
    if fetch is None:
        return site
    results = range(RD.of(fetch), RD.of(fetch) + width) if RD.of(fetch) != RZ else ()
    return replace(
        site,
        rule=Rule.ATOMIC,
        fetch=fetch,
        width=width,
        limit=form.infinity - (form.fraction_bits + 2) * form.smallest_normal,
        other_inputs=tuple(Value(Format.FLOAT, number) for number in (RA.of(word), RA.of(word) + 1, *results)),
    )


def _fetching(word: int) -> int | None:
    """The same atomic with a result. A reduction that other GPUs see may be to a multicast address, which has none."""
    if OPCODE.of(word) != isa.REDG:
        return word
    if isa.SCOPE.of(word) not in isa.WITHIN_GPU or word & isa.REDG_ADDRESSING != isa.REDG_ADDRESSING:
        return None
    word = word & ~isa.REDG_ADDRESSING | isa.ATOMG_ADDRESSING
    return PREDICATE_OUT.put(RD.put(OPCODE.put(word, isa.ATOMG), RZ), PT)


def half_additions(function: Function, decoded: Mapping[int, Site]) -> Iterator[Site]:
    """The additions in loops for a single half, each with its selector. Such a loop adds to both halves of a word, and
    then puts back the neighbour, whose sum means nothing."""
    for offset, site in decoded.items():
        if len(site.elements) != 2 or site.operation not in ("add", "fma") or site.shadow is None:
            continue
        following = function.words[offset // BYTES + 1 :][:_LONGEST_LOOP]
        for index, word in enumerate(following):
            if OPCODE.of(word) == isa.PRMT and FORM.of(word) == isa.WITH_REGISTER and RC.of(word) == RD.of(site.shadow):
                is_swapped = any(OPCODE.of(later) in isa.SWAPS and RC.of(later) == RD.of(word) for later in following)
                is_ready = all(RB.of(word) not in (function.written(item) or ()) for item in following[:index])
                if is_swapped and is_ready:
                    yield replace(site, selector=RB.of(word), other_inputs=(Value(Format.FLOAT, RB.of(word)),))
                break
