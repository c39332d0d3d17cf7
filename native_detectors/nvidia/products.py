"""Finds where the results of asynchronous products (HGMMA, QGMMA) can be read, and what can be told from them.

A wait covers only the products that were committed before it; later ones may still be in flight. And on the first turn
of a loop a wait can come before any product, when the registers hold something else.

The factors cannot be read at the wait: a pipeline has refilled their shared memory, and reused the registers of their
descriptors. But a NaN in a factor makes a whole row or column of the result NaN, an infinity leaves none of it finite,
and further products keep that so. Any other such result was born here, provided that the sums began at zero.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from native_detectors.nvidia import isa
from native_detectors.nvidia.decode import accumulators
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import GUARD, NO_SCOREBOARD, OPCODE, PT, RD, RZ
from native_detectors.nvidia.site import Element, Rule, Site, Value
from native_detectors.nvidia.sums import Sums


class _Product(NamedTuple):
    offset: int
    text: str
    values: tuple[Value, ...]
    registers: frozenset[int]


class _State(NamedTuple):
    numbers: frozenset[int] = frozenset()
    """The registers that on every path hold zeros, or results in the format of accumulators."""
    begun: frozenset[int] = frozenset()
    """The offsets of the products that on some path are not yet committed."""
    committed: frozenset[int] = frozenset()

    def joined(self, other: "_State") -> "_State":
        return _State(self.numbers & other.numbers, self.begun | other.begun, self.committed | other.committed)


def find(function: Function, decoded: Mapping[int, Site]) -> tuple[list[Site], int]:
    """The sites, and how many sets of accumulators have none."""
    products = {product.offset: product for product in _products(function)}
    readings = []
    for offset, state in sorted(_states(function, decoded, products).items()):
        if _waits_for_all(function.at(offset)):
            busy = frozenset().union(*(products[at].registers for at in state.begun))
            # Of those that share accumulators, the nearest before the wait is blamed.
            nearest_last = sorted(state.committed, key=lambda at: (at < offset, at))
            for product in {products[at].values: products[at] for at in nearest_last}.values():
                if product.registers <= state.numbers - busy:
                    readings.append((offset, product))
    accumulators = {offset: product.registers for offset, product in products.items()}
    sums = Sums(function, accumulators, {(offset, product.registers) for offset, product in readings})
    sites = [_site(offset, product, sums.rule(offset, product.registers)) for offset, product in readings]
    seen = {products[site.blamed].values for site in sites if site.blamed is not None}
    return sites, len({product.values for product in products.values()} - seen)


def _products(function: Function) -> Iterator[_Product]:
    for offset, word in function.listing():
        if OPCODE.of(word) in isa.FLOATING_PRODUCTS and RD.of(word) != RZ:
            text, values = accumulators(word)
            yield _Product(offset, text, values, frozenset(value.number for value in values))


def _site(offset: int, product: _Product, rule: Rule) -> Site:
    return Site(
        offset=offset,
        instruction=product.text,
        operation="matrix product",
        elements=tuple(map(Element, product.values)),
        rule=rule,
        blamed=product.offset,
    )


def _waits_for_all(word: int) -> bool:
    is_wait = OPCODE.of(word) == isa.WARPGROUP and isa.WARPGROUP_WAIT.of(word)
    return bool(is_wait) and not isa.WARPGROUP_PENDING.of(word) and GUARD.of(word) == PT


def _states(function: Function, decoded: Mapping[int, Site], products: Mapping[int, _Product]) -> dict[int, _State]:
    """Before each instruction."""
    states = {0: _State()} if products else {}
    queue = set(states)
    while queue:
        queue.remove(offset := min(queue))
        word = function.at(offset)
        after = _after(function, states[offset], word, decoded.get(offset), products.get(offset), products)
        for to in function.successors(offset):
            if (joined := after.joined(states.get(to, after))) != states.get(to):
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

    numbers, begun, committed = state
    if product:
        numbers, committed = numbers | product.registers, apart(committed, product.registers)
        begun = apart(begun, product.registers) | {product.offset}
    if OPCODE.of(word) in isa.WARPGROUP_PRODUCTS and isa.PRODUCT_SCOREBOARD.of(word) != NO_SCOREBOARD:
        return _State(numbers, frozenset(), committed | begun)
    if _waits_for_all(word):
        return _State(numbers, begun)
    if results := frozenset(function.written(word) or ()):
        # An epilogue leaves pairs of halves in accumulators of floats, and the next tile's first wait finds them there.
        result = site.elements[0].result if site else None
        fits = result and any(item.values[0].format is result.format for item in products.values())
        is_number = fits or word & isa.ZEROING_MASK in isa.ZEROING
        return _State(numbers | results if is_number else numbers - results, begun, apart(committed, results))
    return _State(numbers, begun, committed)
