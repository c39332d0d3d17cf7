"""Builds and runs a side with some groups watched, and reads the operands and results that it wrote to a log."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ciel.errors import BuildError
from ciel.explain.groups import CASTS, Group, Leaf
from ciel.explain.numbers import TYPES, Value, decode
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.promotion import Promotion
from ciel.promote.edits import Edit, Layer, Wrap
from ciel.promote.fortran import module_text
from ciel.promote.promotion import HEADER, Strength
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Site
from ciel.source.text import Span
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.fortran import Module

MOST_GROUPS = 32
_NATIVE = Path(__file__).with_name("native")
_LINE = re.compile(rb"@ciel ([0-9a-f]+(?: [0-9a-f]+){3,})\n")
_KINDS = dict(enumerate(TYPES, 1))
"""By the tags of watch.h."""
_CONSTANT, _FLUSHES, _ON_DEVICE, _ROUNDING = 8, 1, 2, 4 | 8 | 16


@dataclass(frozen=True)
class Record:
    """One evaluation of a group."""

    leaves: tuple[Value, ...]
    result: Value
    flushes: bool
    """Whether the host was flushing subnormals to zero."""
    on_device: bool
    rounding: int = 0
    """The rounding mode that the program had set; 0 is to nearest."""

    @property
    def values(self) -> tuple[Value, ...]:
        return *self.leaves, self.result

    @property
    def is_exceptional(self) -> bool:
        return any(value.is_subnormal or not value.is_finite for value in self.values)


@dataclass(frozen=True)
class Watched:
    records: Mapping[Group, Sequence[Record]] = field(default_factory=dict)
    disturbed: bool = False


@dataclass(frozen=True)
class _Watches(Probe):
    """Each is a site, and the edits in its file that write values to the log."""

    watches: Sequence[tuple[Site, list[Edit]]]

    def change(self, target: Target, points: Points) -> Change:
        held = target.reading.sites if target.reading else {}
        edits = [(site.file, edit) for site, own in self.watches if site.key in held for edit in own]
        return Change(edits, (HEADER, _NATIVE / "watch.h"), [f"CIEL_WATCH_GROUPS={len(self.watches)}"])

    def change_fortran(self, target: Target, points: Points) -> Change:
        edits = self.change(target, points).edits
        return Change(edits, [_module(target.side.build.compiler).interface] if edits else [])

    def runtime(self, compiler: Compiler) -> Runtime:
        modules = [_module(compiler).object] if any(site.is_fortran for site, _ in self.watches) else []
        return Runtime([compiler.support_object(_NATIVE / "watch.c", compiler.support_level), *modules])


def _module(compiler: Compiler) -> Module:
    return compiler.fortran_module("ciel_watching", partial(module_text, _NATIVE / "watch.f90.j2"))


def watch(baseline: Baseline, instrument: Instrumenter, side: BuiltSide, groups: Sequence[Group]) -> Watched:
    """Holds no records when the watched program does not compile."""
    watches = [(group.culprit, list(_edits(group, number))) for number, group in enumerate(groups)]
    lines, disturbed = _run(baseline, instrument, side, watches, frozenset())
    records: list[list[Record]] = [[] for _ in groups]
    for number, *words in dict.fromkeys(lines):
        if number < len(groups) and (record := _record(words, len(groups[number].leaves))):
            records[number].append(record)
    kept = {group: own for group, own in zip(groups, records, strict=True) if not _is_mispaired(group, own)}
    return Watched(kept, disturbed)


def _is_mispaired(group: Group, records: Sequence[Record]) -> bool:
    """Fortran may compute an operand for a whole array first. Every result is then seen with the last operands."""
    operands = {tuple(value.bits for value in record.leaves) for record in records}
    return group.culprit.is_fortran and len(operands) < len(
        {tuple(value.bits for value in item.values) for item in records}
    )


def watch_value(
    baseline: Baseline, instrument: Instrumenter, site: Site, span: Span, side: BuiltSide, widened: Trial
) -> list[Value]:
    """The values of one expression in the file of `site`, watched alone, with some sites in the wider type."""
    if site.is_fortran:  # it has no wider type to compare with
        return []
    lines, _ = _run(baseline, instrument, side, [(site, [Wrap(span, " CIEL_WATCH(1, ", ")", Layer.OPERAND)])], widened)
    return [record.result for _, *words in lines if (record := _record(words, 0))]


def _run(
    baseline: Baseline,
    instrument: Instrumenter,
    side: BuiltSide,
    watches: Sequence[tuple[Site, list[Edit]]],
    widened: Trial,
) -> tuple[list[tuple[int, ...]], bool]:
    """The numbers of each line that was written, and whether the program's own output changed."""
    probes: list[Probe] = [_Watches(watches)]
    if widened:
        probes.append(Promotion(widened, Strength.WIDE))
    try:
        program = instrument.build(side, probes, leave_out=False)
    except BuildError:
        return [], False
    log = side.context.runner.folder("watch") / "lines"
    log.touch()
    observation = side.run_once(program, baseline.timeout(side), {"CIEL_WATCH": str(log)})
    output = observation.run.stdout
    lines = _LINE.findall(log.read_bytes()) + _LINE.findall(output)
    own = replace(observation, run=replace(observation.run, stdout=_LINE.sub(b"", output)))
    numbers = [tuple(int(word, 16) for word in line.split()) for line in lines]
    return numbers, bool(instrument.disturbance(side, own).changed)


def _record(words: list[int], leaves: int) -> Record | None:
    mode, tags, *contents = words
    values = []
    for index, bits in enumerate(contents[: leaves + 1]):
        tag = tags >> 4 * index & 15
        if tag & ~_CONSTANT not in _KINDS:
            return None
        values.append(decode(_KINDS[tag & ~_CONSTANT], bits, bool(tag & _CONSTANT)))
    if len(values) <= leaves:
        return None
    return Record(tuple(values[:-1]), values[-1], bool(mode & _FLUSHES), bool(mode & _ON_DEVICE), mode & _ROUNDING)


def _edits(group: Group, number: int) -> Iterator[Edit]:
    """Of two wrappers of one span and layer, the later goes outside."""

    def opening(index: int, is_result: bool = False) -> str:
        code = (16 * number + index) * 2 + is_result
        return f" ciel_watch({code}_4, " if group.culprit.is_fortran else f" CIEL_WATCH({code}, "

    def leaf_edit(index: int, leaf: Leaf) -> Wrap:
        if leaf.assigned_by:
            return Wrap(leaf.assigned_by.span, f" ((void){opening(index)}{leaf.text}), ", ")", Layer.OPERAND)
        return Wrap(leaf.span, opening(index), ")", Layer.OPERAND)

    yield from (leaf_edit(index, leaf) for index, leaf in enumerate(group.leaves))
    root, result = group.root.site, opening(len(group.leaves), True)
    if root.conversion:
        yield Wrap(root.operands[0].span, f"{result}{CASTS[root.conversion.target]}(", "))", Layer.OPERAND)
    else:
        yield Wrap(root.span, result, ")")
