"""Finds where the results of asynchronous products (HGMMA, QGMMA) can be read, and what can be told from them.

A wait covers only the products that were committed before it; later ones may still be in flight. And on the first turn
of a loop a wait can come before any product, when the registers hold something else.

The factors cannot be read at the wait: a pipeline has refilled their shared memory, and reused the registers of their
descriptors. But a NaN in a factor makes a whole row or column of the result NaN, an infinity leaves none of it finite,
and further products keep that so. Any other such result was born here, provided that the sums began at zero.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from native_detectors.nvidia import isa
from native_detectors.nvidia.decode import accumulators
from native_detectors.nvidia.function import Function, never_continues
from native_detectors.nvidia.instruction import BYTES, GUARD, NO_SCOREBOARD, OPCODE, PT, RC, RD, RZ
from native_detectors.nvidia.site import Element, Rule, Site, Value


class _Product(NamedTuple):
    offset: int
    text: str
    values: tuple[Value, ...]
    registers: frozenset[int]


_Sources = frozenset[tuple[Hashable, int]]
"""What registers may hold besides zeros, each source with a bit for each of its registers. A source is the registers
of dense products, the offset of a wait that has seen the values, or `_FOREIGN`."""
_FOREIGN = "foreign"
_ALL = (1 << RZ) - 1


class _State(NamedTuple):
    numbers: frozenset[int] = frozenset()
    """The registers that on every path hold zeros or floating-point results."""
    begun: frozenset[int] = frozenset()
    """The offsets of the products that on some path are not yet committed."""
    committed: frozenset[int] = frozenset()
    sources: _Sources = frozenset()

    def joined(self, other: "_State") -> "_State":
        sources = self.sources if self.sources == other.sources else _added(self.sources, other.sources)
        return _State(self.numbers & other.numbers, self.begun | other.begun, self.committed | other.committed, sources)


def find(function: Function, decoded: Mapping[int, Site]) -> tuple[list[Site], int]:
    """The sites, and how many sets of accumulators have none."""
    products = {product.offset: product for product in _products(function)}
    sites = []
    for offset, state in sorted(_states(function, decoded, products).items()):
        if _waits_for_all(function.at(offset)):
            busy = frozenset().union(*(products[at].registers for at in state.begun))
            # Of those that share accumulators, the nearest before the wait is blamed.
            nearest_last = sorted(state.committed, key=lambda at: (at < offset, at))
            for product in {products[at].values: products[at] for at in nearest_last}.values():
                if product.registers <= state.numbers - busy:
                    sources = {source for source, bits in state.sources if bits & _bits(product.registers)}
                    sites.append(_site(offset, product, is_fresh=sources <= {product.registers, offset}))
    seen = {products[site.blamed].values for site in sites if site.blamed is not None}
    return sites, len({product.values for product in products.values()} - seen)


def _products(function: Function) -> Iterator[_Product]:
    for offset, word in function.listing():
        if OPCODE.of(word) in isa.FLOATING_PRODUCTS and RD.of(word) != RZ:
            text, values = accumulators(word)
            yield _Product(offset, text, values, frozenset(value.number for value in values))


def _site(offset: int, product: _Product, is_fresh: bool) -> Site:
    return Site(
        offset=offset,
        instruction=product.text,
        operation="matrix product",
        elements=tuple(map(Element, product.values)),
        rule=Rule.FRESH_ACCUMULATOR if is_fresh else Rule.ACCUMULATOR,
        blamed=product.offset,
    )


def _waits_for_all(word: int) -> bool:
    is_wait = OPCODE.of(word) == isa.WARPGROUP and isa.WARPGROUP_WAIT.of(word)
    return bool(is_wait) and not isa.WARPGROUP_PENDING.of(word) and GUARD.of(word) == PT


def _states(function: Function, decoded: Mapping[int, Site], products: Mapping[int, _Product]) -> dict[int, _State]:
    """Before each instruction."""
    start = _State(sources=frozenset(() if function.is_kernel else {(_FOREIGN, _ALL)}))
    states = {0: start} if products else {}
    queue = set(states)
    while queue:
        queue.remove(offset := min(queue))
        word = function.at(offset)
        after = _after(function, states[offset], word, decoded.get(offset), products.get(offset), products)
        after = after._replace(sources=_sources_after(function, offset, states[offset], products))
        jumps = {isa.BRA: [function.target(offset)], isa.BRX: function.entries, isa.BRXU: function.entries}
        for to in (*jumps.get(OPCODE.of(word), ()), *[offset + BYTES] * (not never_continues(word))):
            if 0 < to < function.section.size and (joined := after.joined(states.get(to, after))) != states.get(to):
                states[to] = joined
                queue.add(to)
    return states


def _after(
    function: Function,
    state: _State,
    word: int,
    site: Site | None,
    product: _Product | None,
    products: Mapping[int, _Product],
) -> _State:
    def apart(offsets: frozenset[int], registers: frozenset[int]) -> frozenset[int]:
        return frozenset(at for at in offsets if products[at].registers.isdisjoint(registers))

    numbers, begun, committed, _ = state
    if product:
        numbers, committed = numbers | product.registers, apart(committed, product.registers)
        begun = apart(begun, product.registers) | {product.offset}
    if OPCODE.of(word) in isa.WARPGROUP_PRODUCTS and isa.PRODUCT_SCOREBOARD.of(word) != NO_SCOREBOARD:
        return _State(numbers, frozenset(), committed | begun)
    if _waits_for_all(word):
        return _State(numbers, begun)
    if results := frozenset(function.written(word) or ()):
        is_number = site or word & isa.ZEROING_MASK in isa.ZEROING
        return _State(numbers | results if is_number else numbers - results, begun, apart(committed, results))
    return _State(numbers, begun, committed)


def _sources_after(function: Function, offset: int, state: _State, products: Mapping[int, _Product]) -> _Sources:
    word = function.at(offset)
    source: Hashable = _FOREIGN
    replaces = GUARD.of(word) == PT
    if _waits_for_all(word):
        return _added(state.sources, [(offset, _bits(products[at].registers)) for at in state.committed])
    if product := products.get(offset):
        changed, adds = _bits(product.registers), RC.of(word) != RZ and isa.PRODUCT_CONDITION.of(word) != isa.NEVER
        if not isa.SPARSE.of(word) and (not adds or RC.of(word) == RD.of(word)):
            source, replaces = product.registers, replaces and not adds
    elif OPCODE.of(word) == isa.WARPGROUP or (OPCODE.of(word) in isa.WARPGROUP_PRODUCTS and RD.of(word) == RZ):
        return state.sources
    else:
        results = function.written(word)
        changed = _ALL if results is None else _bits(results)
    kept = [(item, bits & ~changed if replaces else bits) for item, bits in state.sources]
    return _added(kept, [] if word & isa.ZEROING_MASK in isa.ZEROING else [(source, changed)])


def _added(first: Iterable[tuple[Hashable, int]], second: Iterable[tuple[Hashable, int]]) -> _Sources:
    sources = dict(first)
    for source, bits in second:
        sources[source] = sources.get(source, 0) | bits
    return frozenset((source, bits) for source, bits in sources.items() if bits)


def _bits(registers: Iterable[int]) -> int:
    return sum(1 << register for register in registers)
