"""Finds the stores to global memory whose data is floating-point."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from native_detectors.nvidia import isa
from native_detectors.nvidia.decode import packed
from native_detectors.nvidia.function import Function, copied, never_continues
from native_detectors.nvidia.instruction import GUARD, OPCODE, RB, RC, RD
from native_detectors.nvidia.site import Element, Format, Rule, Site, Value

_Formats = dict[int, Format | None]
"""By register. None is a zero, which fits any format."""
_Join = Callable[[_Formats | None, _Formats | None], _Formats | None]


def find(function: Function, decoded: Mapping[int, Site]) -> list[Site]:
    likely = {site.offset: replace(site, rule=Rule.LIKELY_STORE) for site in _stores(function, decoded, _either)}
    sure = {site.offset: site for site in _stores(function, decoded, _common)}
    return list((likely | sure).values())


def _stores(function: Function, decoded: Mapping[int, Site], join: _Join) -> Iterator[Site]:
    """A store has no type. It is checked if its registers hold zeros or results of one format, where `join` says what
    they hold after paths meet."""
    known: _Formats | None = {}
    arriving: dict[int, _Formats] = {}
    for offset, word in function.listing():
        opcode = OPCODE.of(word)
        known = {} if offset in function.entries else join(known, arriving.pop(offset, None))
        if known is None:
            continue
        if opcode in isa.GLOBAL_STORES and (site := _store(word, offset, known)):
            yield site
        elif opcode == isa.BRA:
            to = function.target(offset)
            arriving[to] = dict(join(known, arriving.get(to)) or {})
        # The hard case of a division ends with a result like that of the easy one.
        if function.helpers.get(offset) in isa.EXPANSIONS or never_continues(word):
            known = None
        elif (results := function.written(word)) is None:
            known = {}
        else:
            made = _made(function, word, decoded.get(offset), known)
            for register in results:
                known.pop(register, None)
            known.update(made)


def _common(first: _Formats | None, second: _Formats | None) -> _Formats | None:
    if first is None or second is None:
        return second if first is None else first
    both = ((register, form, second[register]) for register, form in first.items() if register in second)
    return {register: one or other for register, one, other in both if one is other or not (one and other)}


def _either(first: _Formats | None, second: _Formats | None) -> _Formats | None:
    if first is None or second is None:
        return second if first is None else first
    return {register: first.get(register) or second.get(register) for register in first.keys() | second.keys()}


def _made(function: Function, word: int, site: Site | None, known: _Formats) -> _Formats:
    if site:
        return {number: item.format for item, _ in site.elements if item for number in item.registers}
    if word & isa.ZEROING_MASK in isa.ZEROING:
        return dict.fromkeys(function.written(word) or ())
    return {RD.of(word): known[source] for source in copied(word) if source in known}


def _store(word: int, offset: int, known: _Formats) -> Site | None:
    size = isa.ACCESS_BYTES[isa.ACCESS_SIZE.of(word)]
    first = (RC if isa.OPCODE_AND_FORM.of(word) == isa.STORE_OF_THIRD else RB).of(word)
    registers = range(first, first + max(1, size // 4))
    values: list[Value] = []
    for register in registers:
        form = known.get(register)
        if form is Format.DOUBLE and register % 2 == 0 and register + 1 in registers:
            values += packed(form, register, 2) if known.get(register + 1) is form else ()
        elif form is Format.FLOAT and size >= 4:
            values += packed(form, register, 1)
        elif form in (Format.HALF, Format.BFLOAT16) and form and size >= 2:
            values += packed(form, register, 1)[: size // 2]
    values = [value for value in values if value.format is values[0].format]
    if not values:
        return None
    return Site(
        offset=offset,
        instruction=f"{isa.GLOBAL_STORES[OPCODE.of(word)]} R{first}",
        operation="store",
        elements=tuple(map(Element, values)),
        rule=Rule.STORE,
        guard=GUARD.of(word),
    )
