"""The steps that get a value's key, and those that put it to the quick test."""

from collections.abc import Iterator
from operator import and_, or_, xor
from typing import NamedTuple

from native_detectors.nvidia import operations as op
from native_detectors.nvidia.architectures import Architecture
from native_detectors.nvidia.decode import is_variable
from native_detectors.nvidia.routines import MAGNITUDE, SIGN
from native_detectors.nvidia.site import Part, Rule, Site, Space, Value

_MIDDLE = 2
"""Taken as having an exponent of this many bits, a value is exceptional outside the middle half of its real range."""


class Probe(NamedTuple):
    value: Value
    guard: int
    exponent_bits: int
    fails_zero: bool = False
    fails_negative: bool = False
    added: int = 0
    limit: int = 0


def input_probes(site: Site) -> Iterator[Probe]:
    for result, operands in site.elements:
        if site.limit:
            yield from (Probe(value, site.guard, _MIDDLE, limit=site.limit) for value in filter(is_variable, operands))
        elif site.rule is Rule.QUOTIENT:
            # The quotient of two values from the middle is normal, but for the largest divisors there.
            dividend, divisor = operands
            yield Probe(dividend, site.guard, _MIDDLE)
            yield Probe(divisor, site.guard, _MIDDLE, fails_zero=True)
            yield Probe(divisor, site.guard, _MIDDLE, added=2 * divisor.format.smallest_normal)
        elif site.rule in (Rule.ROOT, Rule.INVERSE_ROOT, Rule.LOGARITHM):
            [value] = operands
            yield Probe(value, site.guard, value.format.exponent_bits, site.rule is not Rule.ROOT, True)
        else:
            values = (*operands * site.hides_operands, *([result] if result and site.shadow is None else []))
            for value in filter(is_variable, values):
                yield Probe(value._replace(negated=False, absolute=False), site.guard, value.format.exponent_bits)


def probed(architecture: Architecture, probe: Probe, temporary: int, least: int) -> list[op.Operation]:
    if probe.fails_negative:
        steps, key = signed_key(architecture, probe.value, temporary), temporary
        steps.append(op.at_most(architecture, key, key, probe.value.format.infinity))
    else:
        steps, key = key_of(architecture, probe.value, temporary)
    if probe.limit:
        # The magnitude's complement plus limit - 1 is below MAGNITUDE, the bound for `_MIDDLE`, from the limit up.
        steps.append(op.mask(temporary, lambda held, wanted: ~held & wanted, key, MAGNITUDE))
        keeping = op.keep_least(architecture, least, temporary, probe.limit - 1)
        return [*steps, *(item.under(probe.guard) for item in keeping)]
    if probe.fails_zero or probe.added:
        steps.append(op.mask(temporary, or_, key, 1) if probe.fails_zero else op.add(temporary, key, probe.added))
        key = temporary
    step = 1 << 32 - probe.exponent_bits
    steps += op.add(temporary, key, step, key), op.mask(temporary, xor, temporary, step)
    return [*steps, *(item.under(probe.guard) for item in op.keep_least(architecture, least, temporary, -1))]


def key_of(architecture: Architecture, value: Value, temporary: int) -> tuple[list[op.Operation], int]:
    """How to get a value's key, and the register that then holds it."""
    if value.space is Space.IMMEDIATE:
        return [op.constant(temporary, value.number)], temporary
    is_uniform = value.space is Space.UNIFORM
    steps, source = ([op.from_uniform(temporary, value.number)], temporary) if is_uniform else ([], value.number)
    if value.part is Part.WORD:
        return steps, source
    if value.part is not Part.PAIR:
        return [*steps, op.half_to_top(temporary, source, value.part is Part.HIGH)], temporary
    join = op.bitwise_uniform if is_uniform else op.bitwise
    steps.append(op.at_most(architecture, temporary, source, 1))
    return [*steps, join(temporary, or_, temporary, value.number + 1)], temporary


def key_in(architecture: Architecture, value: Value, register: int) -> list[op.Operation]:
    steps, key = key_of(architecture, value, register)
    return steps if key == register else [*steps, op.move(register, key)]


def signed_key(architecture: Architecture, value: Value, register: int) -> list[op.Operation]:
    steps = key_in(architecture, value, register)
    steps += [op.mask(register, and_, register, MAGNITUDE)] * value.absolute
    return steps + [op.mask(register, xor, register, SIGN)] * value.negated
