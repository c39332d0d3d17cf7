"""Writes the detours of a function.

The first instruction of each group becomes a branch to a detour, and nothing else moves. The detour runs the group's
instructions once more, with scratch registers for results, and makes a quick test of them all. If that finds
something in any lane, colder code judges each site and counts. The displaced instruction then runs unchanged, so
whatever a check gets wrong about values can spoil a count, and not the program's results. The one exception is an
atomic addition that may overflow, which the colder code makes itself; see `atomics`.
"""

from collections.abc import Iterator, Sequence
from operator import and_, or_

from native_detectors.nvidia import operations as op
from native_detectors.nvidia.assembler import Assembler, jump
from native_detectors.nvidia.decode import is_variable
from native_detectors.nvidia.function import Function
from native_detectors.nvidia.groups import Group
from native_detectors.nvidia.instruction import BYTES, NOT, PREDICATE_OUT, PT, RD, RZ, SCOREBOARDS
from native_detectors.nvidia.probes import Probe, input_probes, key_in, key_of, probed, signed_key
from native_detectors.nvidia.resources import STACK_BYTES, Resources, Scratch, without_reuse
from native_detectors.nvidia.routines import MAGNITUDE, Hole, Routine, Writer
from native_detectors.nvidia.site import FROM_ZERO, Cell, Element, Format, Part, Rule, Site, Value

_ENTRY_STALL = 14
_ALIGNMENT = 128
_WORKED_OUT: dict[Rule, Routine] = {
    Rule.QUOTIENT: Writer.quotient,
    Rule.ROOT: Writer.root,
    Rule.INVERSE_ROOT: Writer.inverse_root,
    Rule.LOGARITHM: Writer.logarithm,
}


def instrumented(
    function: Function, groups: Sequence[Group], resources: Resources, first_site: int
) -> tuple[list[int], list[Hole]]:
    """The function's new instructions. Its sites are numbered in order, from `first_site`."""
    words = [resources.prepared(word) for word in function.words]
    detours = _Detours(Assembler(function.architecture, len(words) * BYTES, resources.scoreboard), resources)
    for group in groups:
        index = group.offset // BYTES
        displaced = words[index]
        words[index] = jump(function.architecture, group.offset, detours.assembler.offset, _ENTRY_STALL)
        if index:
            words[index - 1] = without_reuse(words[index - 1])
        detours.hot(group, without_reuse(displaced))
    for group in groups:
        detours.cold(group, first_site)
        first_site += len(group.sites)
    holes = detours.routines()
    return words + detours.assembler.finish(_ALIGNMENT), holes


class _Detours:
    def __init__(self, assembler: Assembler, resources: Resources) -> None:
        self.assembler, self._resources, self._predicate = assembler, resources, resources.predicate
        self._emit, self._architecture = assembler.emit, assembler.architecture
        self._called: dict[tuple[Routine, Format, Scratch], None] = {}

    def hot(self, group: Group, displaced: int) -> None:
        assembler, resources, scratch = self.assembler, self._resources, group.scratch
        slots = self._slots(scratch)
        if group.follows:
            assembler.verbatim(displaced)
        waits = (1 << SCOREBOARDS) - 1 if resources.drains else group.waits
        assembler.pause(resources.latency - (0 if group.follows else _ENTRY_STALL), waits)
        self._emit(*(op.spill(slot, pair) for slot, pair in slots), op.save_predicate(scratch.saved, self._predicate))
        self._test(group.sites, scratch)
        assembler.branch(("cold", group.offset), self._predicate)
        assembler.label(("back", group.offset))
        self._give_back(scratch)
        if not group.follows:
            assembler.verbatim(displaced)
        assembler.leave(group.offset + BYTES)

    def cold(self, group: Group, first_site: int) -> None:
        assembler, scratch = self.assembler, group.scratch
        assembler.label(("cold", group.offset))
        if group.sites[0].rule is Rule.ATOMIC:
            [site] = group.sites
            self._atomic(site, first_site, scratch)
            self._give_back(scratch)
            assembler.leave(group.offset + BYTES)
            return
        for number, site in enumerate(group.sites, first_site):
            if len(group.sites) > 1:
                self._restore(scratch, site)
                self._test([site], scratch)
                assembler.branch(("after", number), self._predicate | NOT)
            if site.shadow is not None:
                self._restore(scratch, site)
                self._emit(self._shadow(site, scratch.results))
            if site.tile:
                self._emit(op.constant(scratch.flags, 0))
                self._note(site.tile, scratch)
                self._call(Writer.spread, Format.FLOAT, scratch)
            if site.rule in FROM_ZERO:
                self._count_accumulators(site, number, scratch)
            else:
                for element in site.elements:
                    self._count(site, element, number, scratch)
            assembler.label(("after", number))
        assembler.branch(("back", group.offset))

    def routines(self) -> list[Hole]:
        holes: list[Hole] = []
        for routine, form, scratch in self._called:
            self.assembler.label((routine, form, scratch))
            routine(Writer(self.assembler, scratch, self._predicate, holes), form)
            self.assembler.ret(scratch.link)
        return holes

    def _test(self, sites: Sequence[Site], scratch: Scratch) -> None:
        """Sets the predicate, in all lanes, if any lane may have an event.

        For a key x and m, twice the smallest normal key, ((2x + m) ^ m) - 1 is below 2m - 1 just if x is a NaN, an
        infinity or subnormal. So it is enough to keep the least of these for each width of exponent.
        """
        spare = [scratch.tile, scratch.key, scratch.flags, scratch.address]
        temporaries = (scratch.link, scratch.link + 1, scratch.address + 1)
        least: dict[int, int] = {}

        def run(probes: Sequence[Probe], registers: Sequence[int]) -> None:
            for bits in {probe.exponent_bits for probe in probes} - least.keys():
                least[bits] = spare.pop()
                self._emit(op.constant(least[bits], -1))
            pairs = zip(probes, registers, strict=False)
            self.assembler.interleave(
                probed(self._architecture, probe, register, least[probe.exponent_bits]) for probe, register in pairs
            )

        def run_in_turns(probes: Sequence[Probe]) -> None:
            for start in range(0, len(probes), len(temporaries)):
                run(probes[start : start + len(temporaries)], temporaries)

        for batch in _batches([site for site in sites if site.shadow is not None], scratch):
            self._emit(*(self._shadow(site, first) for site, first in batch))
            results = [
                Probe(_result(site, element, first), site.guard, element.result.format.exponent_bits)
                for site, first in batch
                for element in site.elements
                if element.result
            ]
            whole = [probe for probe in results if probe.value.part in (Part.WORD, Part.PAIR)]
            run(whole, [probe.value.number for probe in whole])
            run_in_turns([probe for probe in results if probe not in whole])
        run_in_turns(list(dict.fromkeys(probe for site in sites for probe in input_probes(site))))
        for index, (bits, register) in enumerate(least.items()):
            self._emit(op.compare(self._predicate, register, "<", (1 << 33 - bits) - 1, or_else=index > 0))
        self._emit(op.in_any_lane(self._predicate))

    def _count(self, site: Site, element: Element, number: int, scratch: Scratch) -> None:
        form = (element.result or element.operands[0]).format
        self._emit(op.move(scratch.flags, scratch.tile) if site.tile else op.constant(scratch.flags, 0))
        self._note(element.operands, scratch)
        if site.rule in _WORKED_OUT:
            arguments = (scratch.results, scratch.results + 1) if site.rule is Rule.QUOTIENT else (scratch.key,)
            for value, register in zip(element.operands, arguments, strict=True):
                self._emit(*signed_key(self._architecture, value, register))
            self._call(_WORKED_OUT[site.rule], form, scratch)
        elif element.result:
            self._emit(*key_in(self._architecture, _result(site, element, scratch.results), scratch.key))
        elif site.rule is Rule.SATURATION and is_variable(element.operands[0]):
            self._saturate(site, element.operands[0], scratch)
        else:
            self._emit(op.constant(scratch.key, 0))
        if site.selector is not None:
            from_sum = 0x4000 if element.result and element.result.part is Part.HIGH else 0x4
            self._emit(op.any_bit(self._predicate, and_, site.selector, from_sum))
            self._count_only_under(self._predicate, scratch)
        if site.guard != PT:
            self._restore(scratch, site)
            self._count_only_under(site.guard, scratch)
        self._count_key(form, number, scratch)

    def _saturate(self, site: Site, value: Value, scratch: Scratch) -> None:
        """Puts in `key` an infinity for a finite value that is clamped, a NaN for a NaN, and otherwise zero."""
        key, spare, predicate, infinity = scratch.key, scratch.address, self._predicate, value.format.infinity
        self._emit(*signed_key(self._architecture, value, spare), op.mask(key, and_, spare, MAGNITUDE))
        self._emit(op.compare(predicate, spare if site.ignores_negatives else key, ">=", site.limit, signed=True))
        self._emit(op.constant(spare, 0), op.constant(spare, infinity).under(predicate))
        self._emit(op.compare(predicate, key, "==", infinity), op.constant(spare, 0).under(predicate))
        self._emit(op.compare(predicate, key, "<=", infinity), op.move(key, spare).under(predicate))

    def _atomic(self, site: Site, number: int, scratch: Scratch) -> None:
        """Makes the program's addition, judges it, and gives the program what memory held if it asked."""
        assert site.fetch is not None
        predicate, has_added, held = self._predicate, scratch.tile, scratch.results
        self._restore(scratch)
        self._emit(op.constant(has_added, 0), op.constant(has_added, 1).under(site.guard))
        fetch = op.redirected(self._architecture, site.fetch, held, site.width, None)
        # On a generic address it fails unless that is global, and says so in a predicate.
        succeeded = PREDICATE_OUT.of(site.fetch)
        if succeeded == PT:
            self._emit(fetch)
        else:
            self._emit(fetch._replace(writes=(*fetch.writes, op.PREDICATES + succeeded)))
            self._emit(op.constant(has_added, 0).under(succeeded | NOT), op.save_predicate(scratch.saved, predicate))
        for _, (addend,) in site.elements:
            old = addend._replace(number=held + addend.number - site.inputs[0].number)
            self._emit(op.constant(scratch.flags, 0))
            self._note((addend, old), scratch)
            self._emit(op.real_sum(addend.format, scratch.address, old.number, addend.number))
            self._emit(*key_in(self._architecture, addend._replace(number=scratch.address), scratch.key))
            self._emit(op.compare(predicate, has_added, "!=", 0))
            self._count_only_under(predicate, scratch)
            self._count_key(addend.format, number, scratch)
        if (result := RD.of(site.fetch)) != RZ:
            self._emit(op.compare(predicate, has_added, "!=", 0))
            self._emit(*(op.move(result + index, held + index).under(predicate) for index in range(site.width)))

    def _count_accumulators(self, site: Site, number: int, scratch: Scratch) -> None:
        """A row or a column that is all NaNs, or has no finite value, stands for such an operand. Of every four values
        of a lane, two are in its upper row and two in its lower one."""
        values = [element.result for element in site.elements if element.result]
        form, rows, column = values[0].format, (scratch.results, scratch.results + 1), scratch.results + 2

        def judge(line: Sequence[Value], routine: Routine, register: int) -> None:
            self._emit(op.constant(scratch.key, MAGNITUDE))
            for value in line:
                steps, key = key_of(self._architecture, value, scratch.address)
                self._emit(*steps, op.mask(scratch.address, and_, key, MAGNITUDE))
                self._emit(op.lesser(self._architecture, scratch.key, scratch.key, scratch.address))
            self._call(routine, form, scratch)
            self._emit(op.move(register, scratch.flags))

        upper, lower = ([value for index, value in enumerate(values) if index // 2 % 2 == half] for half in (0, 1))
        for line, row in zip((upper, lower), rows, strict=True):
            judge(line, Writer.across_row, row)
        for line in map(list, zip(upper, lower, strict=True)):
            judge(line, Writer.across_column, column)
            for value, row in zip(line, rows, strict=True):
                self._emit(op.bitwise(scratch.flags, or_, row, column), *key_in(self._architecture, value, scratch.key))
                self._count_key(form, number, scratch)

    def _count_only_under(self, guard: int, scratch: Scratch) -> None:
        self._emit(*(op.constant(register, 0).under(guard ^ NOT) for register in (scratch.key, scratch.flags)))

    def _count_key(self, form: Format, number: int, scratch: Scratch) -> None:
        self._emit(op.constant(scratch.address, number * len(Cell)))
        self._call(Writer.count, form, scratch)

    def _note(self, values: Sequence[Value], scratch: Scratch) -> None:
        for value in filter(is_variable, values):
            self._emit(*key_in(self._architecture, value, scratch.key))
            self._call(Writer.note, value.format, scratch)

    def _shadow(self, site: Site, first: int) -> op.Operation:
        assert site.shadow is not None
        return op.redirected(
            self._architecture, site.shadow, first, site.width, self._predicate if site.reads_predicate else None
        )

    def _slots(self, scratch: Scratch) -> list[tuple[int, int]]:
        """Where on the stack each borrowed pair is kept."""
        return [(8 * index - STACK_BYTES, pair) for index, pair in enumerate(scratch.pairs) if self._resources.borrows]

    def _give_back(self, scratch: Scratch) -> None:
        self._restore(scratch)
        self._emit(*(op.refill(pair, slot) for slot, pair in self._slots(scratch)))

    def _restore(self, scratch: Scratch, needed_by: Site | None = None) -> None:
        if not needed_by or needed_by.reads_predicate or needed_by.guard & PT == self._predicate:
            self._emit(op.restore_predicate(self._predicate, scratch.saved))

    def _call(self, routine: Routine, form: Format, scratch: Scratch) -> None:
        self._called[routine, form, scratch] = None
        self.assembler.call((routine, form, scratch), scratch.link)


def _batches(sites: Sequence[Site], scratch: Scratch) -> Iterator[list[tuple[Site, int]]]:
    """As many shadows at a time as there is room for, each with its first register. Products go one by one, since
    ptxas keeps them further apart than other instructions."""
    batch: list[tuple[Site, int]] = []
    used = 0
    for site in sites:
        width = scratch.width if site.rule is Rule.TENSOR else site.width
        used += -used % width
        if used + width > scratch.width:
            yield batch
            batch, used = [], 0
        batch.append((site, scratch.results + used))
        used += width
    if batch:
        yield batch


def _result(site: Site, element: Element, first: int) -> Value:
    assert element.result
    moved = 0 if site.shadow is None else first - RD.of(site.shadow)
    return element.result._replace(number=element.result.number + moved)
