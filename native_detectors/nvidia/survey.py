"""Chooses the sites of a function."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from native_detectors.nvidia import atomics, expansions, isa, logarithms, products, stores
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.decode import UnknownVariantError, decode, is_variable, unflushed
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import FORM, IMMEDIATE, OPCODE, RA, RB, RD, RZ
from native_detectors.nvidia.routines import MAGNITUDE
from native_detectors.nvidia.site import Element, Format, Site, Space


class Survey(NamedTuple):
    sites: list[Site]
    """In the order of their offsets."""
    unchecked: int
    """How many floating-point instructions have no site."""


def survey(function: Function) -> Survey:
    decoded, unchecked = {}, 0
    for offset, word in function.listing():
        try:
            if offset not in function.in_helpers and (site := site_of(function.architecture, word, offset)):
                decoded[offset] = site
        except UnknownVariantError:
            unchecked += 1
    sites, hidden = [], set(_integer_divisions(function, decoded))
    for call, name in function.helpers.items():
        if name in isa.EXPANSIONS:
            if found := expansions.find(function, decoded, call, isa.EXPANSIONS[name]):
                sites.append(found.site)
                hidden.update(site.offset for site in found.replaced)
            else:
                unchecked += 1
    for logarithm in logarithms.find(function, decoded):
        sites.append(logarithm)
        hidden.add(logarithm.offset)
    decoded.update({site.offset: site for site in _clamps(function, decoded)})
    decoded.update({site.offset: site for site in atomics.half_additions(function, decoded)})
    for offset, site in decoded.items():
        if offset not in hidden and _can_be_eventful(site, function.at(offset)):
            sites += filter(None, (site, None if widens(site) else unflushed(site)))
    waits, unseen = products.find(function, decoded)
    sites += [*waits, *stores.find(function, decoded)]
    movable = [site for site in sites if site.offset not in function.pinned]
    return Survey(sorted(movable, key=lambda site: site.offset), unchecked + unseen + len(sites) - len(movable))


def site_of(architecture: Architecture, word: int, offset: int) -> Site | None:
    """Raises `UnknownVariantError`."""
    return (atomics.decode_atomic if atomics.is_floating(architecture, word) else decode)(architecture, word, offset)


def widens(site: Site) -> bool:
    result, operands = site.elements[0]
    if not result or len(site.operation.split(" to ")) != 2:
        return False
    if not operands:
        return result.format is not Format.HALF
    before, after = operands[-1].format, result.format
    return after.exponent_bits >= before.exponent_bits and after.fraction_bits > before.fraction_bits


def _can_be_eventful(site: Site, word: int) -> bool:
    if OPCODE.of(word) == isa.FSETP and FORM.of(word) == isa.WITH_IMMEDIATE and IMMEDIATE.of(word) in isa.RANGE_TESTS:
        return False
    if site.shadow is None:
        return any(map(is_variable, site.inputs))
    return RD.of(word) != RZ and (site.flushes or not widens(site))


def _integer_divisions(function: Function, decoded: Mapping[int, Site]) -> Iterator[int]:
    """An integer division starts from the reciprocal of its divisor, rounded upwards, even if it is not used."""
    divisors: set[int] = set()
    for offset, word in function.listing():
        site = decoded.get(offset)
        if site and site.operation == "reciprocal" and RB.of(word) in divisors:
            yield offset
        divisors.difference_update(function.written(word) or ())
        if site and site.operation == "integer to float" and isa.ROUNDING.of(word) == isa.UPWARDS:
            divisors.add(RD.of(word))


def _clamps(function: Function, decoded: Mapping[int, Site]) -> Iterator[Site]:
    """The minima and maxima, with their bounds not judged. Libraries turn a clamp off by giving it an infinity as a
    parameter, or by choosing a literal NaN in a parameter's place."""
    parameters: set[int] = set()
    bounds: set[int] = set()
    for offset, word in function.listing():
        if (site := decoded.get(offset)) and site.operation == isa.EXTREME:
            left_out = [item for item in site.inputs if item.space is Space.UNIFORM or bounds & set(item.registers)]
            elements = tuple(
                Element(result, tuple(item for item in operands if item not in left_out))
                for result, operands in site.elements
            )
            yield replace(site, elements=elements, other_inputs=tuple(left_out))
        is_literal = OPCODE.of(word) == isa.FSEL and FORM.of(word) == isa.WITH_IMMEDIATE
        chooses_nan = (
            is_literal and RA.of(word) in parameters and IMMEDIATE.of(word) & MAGNITUDE > Format.FLOAT.infinity
        )
        results = function.written(word) or range(0)
        parameters.difference_update(results)
        bounds.difference_update(results)
        if OPCODE.of(word) in isa.CONSTANT_LOADS:
            parameters.update(results)
        elif chooses_nan:
            bounds.update(results)
