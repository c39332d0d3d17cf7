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
from native_detectors.nvidia.instruction import BYTES, GUARD, NO_SCOREBOARD, OPCODE, PT, RD, RZ
from native_detectors.nvidia.site import Element, Rule, Site, Value
from native_detectors.nvidia.sums import Sums

_OLDEST = 8
"""More commits than a wait can leave pending."""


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
    committed: frozenset[tuple[int, int]] = frozenset()
    """Each with how many commits have followed it on some path."""

    def joined(self, other: "_State") -> "_State":
        return _State(self.numbers & other.numbers, self.begun | other.begun, self.committed | other.committed)


def find(function: Function, decoded: Mapping[int, Site]) -> tuple[list[Site], int]:
    """The sites, and how many sets of accumulators have none."""
    products = {product.offset: product for product in _products(function)}
    readings = [
        (offset, product)
        for offset, state in sorted(_states(function, decoded, products).items())
        for product in _readable(function, decoded, products, offset, state)
    ]
    accumulators = {offset: product.registers for offset, product in products.items()}
    sums = Sums(function, accumulators, {(offset, product.registers) for offset, product in readings})
    sites = [_site(offset, product, sums.rule(offset, product.registers)) for offset, product in readings]
    seen = {products[site.blamed].values for site in sites if site.blamed is not None}
    return sites, len({product.values for product in products.values()} - seen)


def _readable(
    function: Function, decoded: Mapping[int, Site], products: Mapping[int, _Product], wait: int, state: _State
) -> Iterator[_Product]:
    """A wait that leaves some pending is mostly in a main loop, so only what the program then uses is checked there."""
    pending = _left_pending(function.at(wait))
    if pending is None:
        return
    in_flight = state.begun | {at for at, age in state.committed if age < pending}
    busy = frozenset().union(*(products[at].registers for at in in_flight))
    ready = (_used_after(function, decoded, wait) if pending else state.numbers) - busy
    # Of those that share accumulators, the nearest before the wait is blamed.
    nearest_last = sorted({at for at, _ in state.committed}, key=lambda at: (at < wait, at))
    for product in {products[at].values: products[at] for at in nearest_last}.values():
        if product.registers <= ready:
            yield product


def _used_after(function: Function, decoded: Mapping[int, Site], wait: int) -> frozenset[int]:
    """The registers whose present values are operands of arithmetic before the next branch or wait."""
    used: set[int] = set()
    changed: set[int] = set()
    for offset in range(wait + BYTES, function.section.size, BYTES):
        word = function.at(offset)
        results = function.written(word)
        if results is None or function.successors(offset) != [offset + BYTES]:
            break
        if (site := decoded.get(offset)) and site.guard == PT:
            used |= {register for value in site.inputs for register in value.registers} - changed
        changed.update(results)
    return frozenset(used)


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


def _left_pending(word: int) -> int | None:
    """How many of the latest commits a wait does not cover. None for any other instruction."""
    is_wait = OPCODE.of(word) == isa.WARPGROUP and isa.WARPGROUP_WAIT.of(word) and GUARD.of(word) == PT
    return isa.WARPGROUP_PENDING.of(word) if is_wait else None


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
    def apart(registers: frozenset[int]) -> frozenset[tuple[int, int]]:
        return frozenset((at, age) for at, age in state.committed if products[at].registers.isdisjoint(registers))

    numbers, begun, committed = state
    if product:
        numbers, committed = numbers | product.registers, apart(product.registers)
        begun = frozenset(at for at in begun if products[at].registers.isdisjoint(product.registers)) | {product.offset}
    if OPCODE.of(word) in isa.WARPGROUP_PRODUCTS and isa.PRODUCT_SCOREBOARD.of(word) != NO_SCOREBOARD:
        older = frozenset((at, min(age + (GUARD.of(word) == PT), _OLDEST)) for at, age in committed)
        return _State(numbers, frozenset(), older | {(at, 0) for at in begun})
    if _left_pending(word) == 0:
        return _State(numbers, begun)
    if results := frozenset(function.written(word) or ()):
        # An epilogue leaves pairs of halves in accumulators of floats, and the next tile's first wait finds them there.
        result = site.elements[0].result if site else None
        fits = result and any(item.values[0].format is result.format for item in products.values())
        is_number = fits or word & isa.ZEROING_MASK in isa.ZEROING
        return _State(numbers | results if is_number else numbers - results, begun, apart(results))
    return _State(numbers, begun, committed)
