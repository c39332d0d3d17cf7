"""Finds what the accumulators of asynchronous products held when their sums began.

cuBLAS begins a sum with a product that adds only under a uniform predicate, which it sets to a constant for the first
turn of the loop. So paths are kept apart by what is known of those predicates.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from native_detectors.nvidia import isa
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import (
    GUARD,
    NOT,
    OPCODE,
    PREDICATE_OUT,
    PT,
    RC,
    RD,
    RZ,
    SECOND_PREDICATE_OUT,
)
from native_detectors.nvidia.site import Rule

_Sources = dict[Hashable, int]
"""What registers may hold besides zeros, each source with a bit for each of its registers. A source is the registers
of dense products, the offset of a wait whose check has seen them, or `_FOREIGN`."""
_Known = frozenset[int]
"""The uniform predicates, or their negations, that are false."""
_FOREIGN = "foreign"
_ALL = (1 << RZ) - 1


class Sums:
    def __init__(
        self, function: Function, accumulators: Mapping[int, frozenset[int]], readings: set[tuple[int, frozenset[int]]]
    ) -> None:
        """`accumulators` are the registers of each product, by its offset. `readings` are the waits after which
        some are checked."""
        self._function, self._accumulators, self._readings = function, accumulators, readings
        self._followed = _bits(frozenset().union(*accumulators.values()))
        self._conditions = {condition(function.at(offset)) for offset in accumulators}
        self._before: dict[int, dict[_Known, _Sources]] = defaultdict(dict)
        self._before[0][frozenset()] = {} if function.is_kernel else {_FOREIGN: self._followed}
        queue = {0} if accumulators else set()
        while queue:
            queue.remove(offset := min(queue))
            for known, sources in list(self._before[offset].items()):
                after = self._sources_after(offset, known, sources)
                still_known = self._known_after(function.at(offset), known)
                for to in function.successors(offset):
                    earlier = self._before[to].get(still_known)
                    if (joined := _added(earlier or {}, after.items())) != earlier:
                        self._before[to][still_known] = joined
                        queue.add(to)

    def rule(self, wait: int, registers: frozenset[int]) -> Rule:
        held = (item for sources in self._before[wait].values() for item in sources.items())
        others = {source for source, bits in held if bits & _bits(registers)} - {registers, wait}
        if not others:
            return Rule.FRESH_ACCUMULATOR
        return Rule.CONTINUED_ACCUMULATOR if all(isinstance(item, int) for item in others) else Rule.ACCUMULATOR

    def _sources_after(self, offset: int, known: _Known, sources: _Sources) -> _Sources:
        word = self._function.at(offset)
        source: Hashable = _FOREIGN
        replaces = GUARD.of(word) == PT
        if OPCODE.of(word) == isa.WARPGROUP:
            return _added(sources, [(at, _bits(registers)) for at, registers in self._readings if at == offset])
        if registers := self._accumulators.get(offset):
            changed, adds = _bits(registers), RC.of(word) != RZ and condition(word) not in {PT | NOT, *known}
            if not isa.SPARSE.of(word) and (not adds or RC.of(word) == RD.of(word)):
                source, replaces = registers, replaces and not adds
        elif OPCODE.of(word) in isa.WARPGROUP_PRODUCTS and RD.of(word) == RZ:
            return sources
        else:
            results = self._function.written(word)
            changed = self._followed & (_ALL if results is None else _bits(results))
        if not changed:
            return sources
        kept = {item: bits & ~changed if replaces else bits for item, bits in sources.items()}
        return _added(kept, [] if word & isa.ZEROING_MASK in isa.ZEROING else [(source, changed)])

    def _known_after(self, word: int, known: _Known) -> _Known:
        changed = uniform_predicates_set(word)
        known = frozenset(item for item in known if item & PT not in changed)
        value = isa.UNIFORM_CONSTANTS.get(word & isa.UNIFORM_CONSTANT_MASK)
        if value is None:
            return known
        return known | ({PREDICATE_OUT.of(word) | (NOT if value else 0)} & self._conditions)


def condition(word: int) -> int:
    """The uniform predicate under which a product adds to its accumulators, in the form of a guard."""
    return isa.PRODUCT_CONDITION.of(word) ^ PT


def uniform_predicates_set(word: int) -> set[int]:
    """Those that an instruction sets, and perhaps others."""
    opcode = OPCODE.of(word)
    if opcode not in isa.UNDERSTOOD or opcode in isa.CALLS or opcode == isa.UR2UP:
        return set(range(PT))
    return {PREDICATE_OUT.of(word), SECOND_PREDICATE_OUT.of(word)} if opcode in isa.SETS_UNIFORM_PREDICATES else set()


def _added(sources: _Sources, more: Iterable[tuple[Hashable, int]]) -> _Sources:
    sources = dict(sources)
    for source, bits in more:
        sources[source] = sources.get(source, 0) | bits
    return {source: bits for source, bits in sources.items() if bits}


def _bits(registers: Iterable[int]) -> int:
    return sum(1 << register for register in registers)
