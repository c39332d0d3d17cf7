"""Finds the NaNs and infinities that a run made and then threw away.

Compilers compute both sides of a choice, and so does the math library: `erf(10.0)` and `cbrt(0)` make a NaN on the side
that is not taken. Such a value is followed from its origin along every path. It was discarded if all that could have
used it are checked instructions that saw no such value, or that passed it on to the same end. A doubt keeps the event.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from native_detectors.nvidia import isa
from native_detectors.nvidia.cubin import Cubin
from native_detectors.nvidia.decode import UnknownVariantError, decode
from native_detectors.nvidia.exchange import Count, Record
from native_detectors.nvidia.function import Function, copied, may_read, never_continues, overwritten, read_function
from native_detectors.nvidia.instruction import BYTES, FORM, IMMEDIATE, OPCODE, PT, RA, RC, RD
from native_detectors.nvidia.patch import Place
from native_detectors.nvidia.routines import MAGNITUDE
from native_detectors.nvidia.site import Cell, Format, Part, Rule, Site, Value
from native_detectors.nvidia.survey import survey, widens

_SUBNORMAL = {Cell.SUBNORMAL_ORIGIN, Cell.SUBNORMAL_PROPAGATION, Cell.SUBNORMAL_DISAPPEARANCE}
_NAN = {Cell.NAN_ORIGIN, Cell.NAN_PROPAGATION, Cell.NAN_DISAPPEARANCE}
_NOT_FINITE = set(Cell) - _SUBNORMAL
_FOLLOWING = (
    ({Cell.NAN_ORIGIN}, _NAN),
    ({Cell.POSITIVE_ORIGIN, Cell.NEGATIVE_ORIGIN, Cell.POSITIVE_BY_ZERO, Cell.NEGATIVE_BY_ZERO}, _NOT_FINITE),
)
"""The cells that count a birth, and those that its value can count in afterwards."""
_ENDS = {Cell.NAN_DISAPPEARANCE, Cell.POSITIVE_DISAPPEARANCE, Cell.NEGATIVE_DISAPPEARANCE}
_STORES = (Rule.STORE, Rule.LIKELY_STORE)
_FOLLOWED = (Rule.PLAIN, Rule.RECIPROCAL, *_STORES)
_SEQUENCES = (Rule.QUOTIENT, Rule.LOGARITHM)
_MOST_STEPS = 200_000
"""For all the origins of one function together."""


class _Held(NamedTuple):
    """Where a value's exponent is."""

    register: int
    format: Format


class _MayBeUsedError(Exception):
    pass


def sifted(cubin: Cubin, places: Sequence[Place], record: Record) -> Record:
    """The record with its discarded values set apart. Its counts must be whole."""
    by_site: dict[tuple[int, int], list[Count]] = defaultdict(list)
    for count in record.counts:
        place = places[count.cell // len(Cell)]
        if Rule[place.rule] in (*_FOLLOWED, *_SEQUENCES):
            by_site[place.section, place.offset].append(count)
    found: set[Count] = set()
    for section in {section for section, _ in by_site}:
        cells = {at: set(map(_cell, counts)) for (holder, at), counts in by_site.items() if holder == section}
        checked = {place.offset for place in places if place.section == section and Rule[place.rule] in _FOLLOWED}
        origins = [(at, signs) for at, seen in cells.items() for births, signs in _FOLLOWING if seen & births]
        if origins:
            flow = _Flow(read_function(cubin, cubin.sections[section]), checked, cells)
            for origin, signs in origins:
                passed = flow.dead_end(origin, signs)
                found.update(item for at in passed for item in by_site[section, at] if _cell(item) in signs)
    kept = tuple(count for count in record.counts if count not in found)
    return replace(record, counts=kept, discarded=tuple(sorted(found)))


def _cell(count: Count) -> Cell:
    return Cell(count.cell % len(Cell))


class _Flow:
    def __init__(self, function: Function, checked: set[int], cells: dict[int, set[Cell]]) -> None:
        self._function, self._cells, self._steps = function, cells, 0
        sites = survey(function).sites
        self._sites = {site.offset: site for site in sites if site.rule in _FOLLOWED and site.offset in checked}
        self._last_steps = {site.blamed: site.last_step for site in sites if site.rule in _SEQUENCES}
        self._returns = [offset + BYTES for offset, word in function.listing() if OPCODE.of(word) == isa.CALL]

    def dead_end(self, origin: int, signs: set[Cell]) -> set[int]:
        """The sites that the value born at `origin` passed through, or none if it may have been used."""
        try:
            maker = self._last_steps.get(origin) or self._sites.get(origin)
            if not maker or maker.rule in _STORES or self._cells[origin] & _ENDS:
                raise _MayBeUsedError
            queue, passed = [(maker.offset + BYTES, _result(maker))], {origin}
            seen = set(queue)
            while queue:
                offset, held = queue.pop()
                self._steps += 1
                if self._steps > _MOST_STEPS or offset >= self._function.section.size:
                    raise _MayBeUsedError
                left = self._after(offset, held, signs, passed)
                new = {(after, item) for item in left for after in self._successors(offset)} - seen
                seen |= new
                queue += sorted(new, key=lambda state: -state[0])
        except _MayBeUsedError:
            return set()
        return passed

    def _after(self, offset: int, held: _Held, signs: set[Cell], passed: set[int]) -> list[_Held]:
        """Where the value may be after this instruction."""
        word = self._function.at(offset)
        kept = [] if held.register in overwritten(word) else [held]
        if held.register not in may_read(word):
            return kept
        if not (site := self._sites.get(offset)):
            return [*kept, _carried(self._function, word, held)]
        judged = [value for element in site.elements for value in element.operands or (element.result,) if value]
        if held not in map(_holder, judged):
            raise _MayBeUsedError
        cells = self._cells.get(offset, set())
        # An element counts in one cell only, so another kind of result can stand for a value that was swallowed.
        if cells & _ENDS or (cells - signs and site.hides_operands):
            raise _MayBeUsedError
        if not cells & signs:
            return [] if site.guard == PT else kept
        if site.rule in _STORES:
            raise _MayBeUsedError
        passed.add(offset)
        return [*kept, _result(site)]

    def _successors(self, offset: int) -> Iterator[int]:
        word = self._function.at(offset)
        opcode = OPCODE.of(word)
        if opcode == isa.BRA or (opcode == isa.CALL and FORM.of(word) == isa.RELATIVE):
            if offset in self._function.pinned:
                raise _MayBeUsedError
            yield self._function.target(offset)
        elif opcode == isa.RET and self._function.is_kernel:
            yield from self._returns
        elif opcode in (*isa.CALLS, isa.RET, isa.BRX, isa.BRXU):
            raise _MayBeUsedError
        if not never_continues(word):
            yield offset + BYTES


def _holder(value: Value) -> _Held | None:
    return (
        _Held(value.registers[-1], value.format) if value.registers and value.part in (Part.WORD, Part.PAIR) else None
    )


def _result(site: Site) -> _Held:
    result = site.elements[0].result
    if not (result and (held := _holder(result))):
        raise _MayBeUsedError
    return held


def _carried(function: Function, word: int, held: _Held) -> _Held:
    """Where an instruction that has no check puts the value."""
    if held.register in copied(word) or _keeps_magnitude(word, held):
        return held._replace(register=RD.of(word))
    with contextlib.suppress(UnknownVariantError):
        if (site := decode(function.architecture, word, 0)) and widens(site) and held in map(_holder, site.inputs):
            return _result(site)
    raise _MayBeUsedError


def _keeps_magnitude(word: int, held: _Held) -> bool:
    """Whether it is a LOP3 that changes or copies a sign, and takes the rest from `held`."""
    if OPCODE.of(word) != isa.LOP3 or FORM.of(word) != isa.WITH_IMMEDIATE:
        return False
    mask = IMMEDIATE.of(word) & MAGNITUDE
    rows = 0xCC if mask else 0x33
    wanted = {RA.of(word): 0xF0, RC.of(word): 0xAA}.get(held.register)
    return mask in (0, MAGNITUDE) and wanted is not None and not (isa.TRUTH_TABLE.of(word) ^ wanted) & rows
