"""Finds the sequences that ptxas makes of a division or a square root.

Such a sequence refines an estimate first, and asks afterwards whether that was valid. So `sqrt(0)` makes an infinity
and a NaN that nobody uses, while the infinity of `1 / 0` comes from integer instructions. One site for the whole
sequence takes the place of its instructions' sites.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from native_detectors.nvidia import isa
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.instruction import BYTES, FORM, GUARD, OPCODE, PT, RA, RB
from native_detectors.nvidia.site import Element, Format, Rule, Site, Space, Value

_NEAR, _FAR = 24 * BYTES, 400 * BYTES
_OPERATIONS = {Rule.QUOTIENT: "div", Rule.ROOT: "sqrt", Rule.INVERSE_ROOT: "rsqrt"}
_DIVERTING = frozenset({isa.BRA, isa.BRX, isa.BRXU, isa.CALL, isa.CALL_ABSOLUTE, isa.RET})


class Found(NamedTuple):
    site: Site
    replaced: list[Site]


class _Step(NamedTuple):
    site: Site
    derived: tuple[bool, ...]
    """For each operand, whether it comes from the estimate."""


def find(function: Function, sites: Mapping[int, Site], call: int, kind: isa.Expansion) -> Found | None:
    """The sequence whose hard cases go to the call at `call`."""
    branch = _block_start(function, call, _NEAR) - BYTES
    if branch < 0 or OPCODE.of(function.at(branch)) != isa.BRA or function.target(branch) <= call:
        return None
    block = range(_block_start(function, branch, _FAR), branch, BYTES)
    if not kind.steps:
        return _unrefined(function, sites, block, branch, kind)
    for seed, steps in _seeds(function, sites, block, kind):
        chain = _chain(function, sites, seed, seed.offset + BYTES, branch)
        own = [step for step in chain if step.site.elements[0].result and _format(step.site) is kind.format]
        # The residual, a - b * q or 1 - x * y * y, is where the original operands meet.
        residuals = [step for step in own if step.derived in ((True, False, False), (False, True, False))]
        if len(own) == steps and residuals:
            site, derived = residuals[-1 if kind.rule is Rule.QUOTIENT else 0]
            *factors, addend = site.elements[0].operands
            estimate, operand = factors if derived[0] else factors[::-1]
            operand = operand._replace(negated=operand.negated == estimate.negated)
            operands = (addend, operand) if kind.rule is Rule.QUOTIENT else (operand,)
            found = _found(site.offset, kind, operands, [seed, *(step.site for step in chain)])
            return found and found._replace(site=replace(found.site, last_step=own[-1].site))
    return None


def _format(site: Site) -> Format:
    return site.elements[0].operands[0].format


def _block_start(function: Function, end: int, reach: int) -> int:
    start = end
    while start not in function.labels and end - start < reach:
        if OPCODE.of(function.at(start - BYTES)) in _DIVERTING:
            break
        start -= BYTES
    return start


def _estimates(sites: Mapping[int, Site], offsets: Sequence[int], kind: isa.Expansion) -> Iterator[Site]:
    return (site for at in offsets if (site := sites.get(at)) and site.instruction.split()[0] == kind.estimate)


def _seeds(
    function: Function, sites: Mapping[int, Site], block: range, kind: isa.Expansion
) -> Iterator[tuple[Site, int]]:
    """Where the sequence may begin, each with the number of steps that must follow."""
    tests = [word for at in block if OPCODE.of(word := function.at(at)) == isa.FCHK]
    for site in _estimates(sites, block[::-1], kind):
        [divisor] = site.elements[0].operands
        can_compare = tests and FORM.of(tests[-1]) == 1 and divisor.space is Space.REGISTER
        if not can_compare or divisor.number == RB.of(tests[-1]):
            yield site, kind.steps
    # The reciprocal of a float may be a constant, or come from before a loop. Then all begins at a * r + 0.
    for at in block[::-1] if tests else ():
        if OPCODE.of(function.at(at)) == isa.FFMA and at in sites:
            *factors, addend = sites[at].elements[0].operands
            dividend = any(RA.of(tests[-1]) in item.registers or item.space is not Space.REGISTER for item in factors)
            if dividend and addend == Value(Format.FLOAT, 0, space=Space.IMMEDIATE):
                yield sites[at], 2


def _chain(function: Function, sites: Mapping[int, Site], seed: Site, start: int, end: int) -> list[_Step]:
    derived, chain = set(function.written(function.at(seed.offset)) or ()), []
    for offset in range(start, end, BYTES):
        site, results = sites.get(offset), function.written(function.at(offset)) or ()
        uses = tuple(not derived.isdisjoint(value.registers) for value in site.elements[0].operands) if site else ()
        if site and any(uses):
            chain.append(_Step(site, uses))
            derived.update(results)
        else:
            derived.difference_update(results)
    return chain


def _unrefined(
    function: Function, sites: Mapping[int, Site], block: range, branch: int, kind: isa.Expansion
) -> Found | None:
    """The refinement is behind the branch, and the estimate may be."""
    one = (Value(kind.format, kind.format.one, space=Space.IMMEDIATE),) * (kind.rule is Rule.QUOTIENT)
    easy = function.target(branch)
    join = min((label for label in function.labels if label > easy), default=easy)

    def with_refinement(estimate: Site) -> list[Site]:
        chain = _chain(function, sites, estimate, max(easy, estimate.offset + BYTES), join)
        return [estimate, *(step.site for step in chain[: kind.later_steps])]

    overwritten: set[int] = set()
    for offset in range(easy, min(easy + _NEAR, function.section.size), BYTES):
        results = function.written(function.at(offset))
        for site in _estimates(sites, [offset], kind):
            [operand] = site.elements[0].operands
            first = function.at(branch + BYTES)
            movable = OPCODE.of(first) in isa.VECTOR_ALU or OPCODE.of(first) in isa.UNIFORM_ALU
            if movable and overwritten.isdisjoint(operand.registers):
                return _found(branch + BYTES, kind, (*one, operand), with_refinement(site), blamed=offset)
        if results is None or OPCODE.of(function.at(offset)) in (isa.BSYNC, *_DIVERTING):
            break
        overwritten.update(results)
    for site in _estimates(sites, block[::-1], kind):
        if GUARD.of(function.at(site.offset)) == PT and not _chain(function, sites, site, site.offset + BYTES, branch):
            return _found(site.offset, kind, (*one, *site.elements[0].operands), with_refinement(site))
    return None


def _found(
    offset: int, kind: isa.Expansion, operands: tuple[Value, ...], replaced: list[Site], blamed: int | None = None
) -> Found | None:
    if any(value.space is Space.CONSTANT for value in operands):
        return None
    site = Site(
        offset=offset,
        instruction=f"{kind.estimate} and its refinement",
        operation=_OPERATIONS[kind.rule],
        elements=(Element(None, operands),),
        rule=kind.rule,
        blamed=replaced[0].offset if blamed is None else blamed,
    )
    return Found(site, replaced)
