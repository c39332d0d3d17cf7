"""Rebuilding the two sides with a change, to see whether it makes them agree.

Any change can also remove a rounding difference, by getting in the optimiser's way. So changes are tried with the
arithmetic of both sides made strict, where the optimiser has no say in a correct program's answer.
"""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.bugs import expressions, order, slots
from ciel.bugs.suspects import Fault, Suspect
from ciel.errors import BuildError, CielError
from ciel.instrument import probe
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.reading import Reading
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.promote.edits import Edit, Replace
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.sides.built import BuiltSide
from ciel.source import kinds
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.fortran import Module
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language, Unit

Runs = dict[BuiltSide, Observation]
_SLIGHT = 1e-9
_USUAL_FAULTS = (Fault.UNINITIALISED, Fault.ORDER)
_MOST_SUSPECTS = 6
_FINDERS = {
    Fault.UNINITIALISED: slots.slots,
    Fault.ALIASING: expressions.accesses,
    Fault.ORDER: order.open_orders,
    Fault.OVERFLOW: expressions.operations,  # with all else that a sanitizer checks
}
_NATIVE = Path(__file__).with_name("native")
# These let the compiler reorder a sum whatever the flags say.
_REORDERING_PRAGMA = re.compile(r"pragma\s+(omp\b.*\bsimd\b.*reduction|clang\s+(loop|fp))")


@dataclass(frozen=True)
class Variant:
    """A way to build and run a side differently."""

    flags: tuple[str, ...] = ()
    """For the host compiler and the link."""
    defines: tuple[str, ...] = ()
    """For the edited units, in kernels too."""
    keys: Collection[str] | None = None
    """The units that it applies to, if not all."""
    suspects: Sequence[Suspect] = ()
    sought: Fault = Fault.OVERFLOW
    """What `Repairer.suspects` was asked for."""
    runtime: str | None = None
    """A file in native/ to link."""
    wrapped: tuple[str, ...] = ()
    """The functions that it stands in for."""
    launcher: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Repairs(probe.Probe):
    """The edits of a variant, and its runtime. The points are the numbers of its suspects."""

    asked: Variant
    suspects: Mapping[int, Suspect]

    def points(self) -> probe.Points:
        return frozenset(self.suspects)

    def kind(self) -> Hashable:
        return self.asked.sought

    def change(self, target: probe.Target, points: probe.Points) -> probe.Change:
        if self.asked.keys is not None and target.unit.key not in self.asked.keys:
            return probe.Change()
        held = [number for number in sorted(points) if self.suspects[number].fits(target.parsed)]
        edits = [(self.suspects[n].file, _numbered(edit, n)) for n in held for edit in self.suspects[n].edits]
        flags = target.side.build.compiler.family.for_host(*self.asked.flags) if edits else []
        return probe.Change(edits, (_NATIVE / "repairs.h",), self.asked.defines, flags)

    def change_fortran(self, target: probe.Target, points: probe.Points) -> probe.Change:
        modules = [_bounds(target.side.build.compiler).interface] if self.asked.sought is Fault.INDEX else []
        return replace(self.change(target, points), headers=modules)

    def runtime(self, compiler: Compiler) -> probe.Runtime:
        objects = [compiler.support_object(_NATIVE / self.asked.runtime, "-O2")] if self.asked.runtime else []
        if self.asked.sought is Fault.INDEX:
            objects.append(_bounds(compiler).object)
        return probe.Runtime(objects, [word for name in self.asked.wrapped for word in ("-Xlinker", f"--wrap={name}")])


def _bounds(compiler: Compiler) -> Module:
    return compiler.fortran_module("ciel_bounds", lambda has_quad: (_NATIVE / "bounds.f90").read_text())


def scan(side: BuiltSide, unit: Unit, reading: Reading, sought: Fault) -> tuple[Suspect, ...]:
    """Also within the uses of macros that were expanded for their sites. Nothing for a unit that cannot be read."""
    found: list[Suspect] = []
    try:
        with reading.reopened(unit.source, side.build.root) as tree:
            for function in tree.functions():
                if function.file and function.children and function.children[-1].kind == kinds.COMPOUND_STMT:
                    name = function.qualified_name
                    found += (replace(item, function=name) for item in _FINDERS[sought](function, reading.dialect.is_c))
    except CielError:
        return ()
    return tuple(found)


def _numbered(edit: Edit, number: int) -> Edit:
    if isinstance(edit, Replace):
        return replace(edit, text=edit.text.replace(slots.NUMBER, str(number)))
    return replace(edit, before=edit.before.replace(slots.NUMBER, str(number)))


class Repairer:
    """Builds and runs variants of the two sides, and finds the least that makes them agree.

    `host_sides` are those that can be changed, the good one first; a side on a GPU is left as it is. `settled` says
    that a promotion made the sides agree.
    """

    def __init__(self, baseline: Baseline, settled: bool, instrument: Instrumenter) -> None:
        self.baseline, self.context, self.settled = baseline, baseline.context, settled
        self.host_sides = [side for side in (baseline.good, baseline.bad) if not side.build.compiler.uses_gpu]
        self.keys = [
            unit.key for unit in baseline.bad.build.units if unit.language not in (Language.FORTRAN, Language.OTHER)
        ]
        self.fortran_keys = [unit.key for unit in baseline.bad.build.units if unit.language is Language.FORTRAN]
        self.numbers: dict[Suspect, int] = {}
        self._instrument = instrument
        self._scans: Memo[tuple[Suspect, ...]] = Memo()
        self.runs = {side: baseline.plain_run(side) for side in (baseline.good, baseline.bad)}
        """What each side does before a change."""
        self._strict = {side: side.build.compiler.strict_flags for side in self.host_sides}
        self._latest_repair: Variant | None = None
        self._scan_ahead()
        runs = self.observe(Variant(), [side for side in self.host_sides if self._strict[side]])
        self.differs_when_strict = runs is not None and not self.agree(runs)
        """Whether the sides still differ with strict arithmetic. If not, changes are tried on them as they are."""
        if runs and self.differs_when_strict:
            self.runs = runs
        else:
            self._strict = dict.fromkeys(self.host_sides, ())

    def _scan_ahead(self) -> None:
        """Reading a C++ unit again takes as long as building it, and most searches ask for these two faults."""
        side, runner = self.host_sides[0], self.context.runner
        if runner.jobs > 1 and len(side.build.units) == len(self.keys) == 1:
            self._instrument.read()
            units = list(self._instrument.readings[side])
            runner.start(lambda: [self._scanned(unit, sought) for sought in _USUAL_FAULTS for unit in units])

    def _scanned(self, unit: Unit, sought: Fault) -> tuple[Suspect, ...]:
        side = self.host_sides[0]
        if unit.language is Language.FORTRAN:
            return self._scans.get((unit, sought), lambda: self._scan_fortran(side, unit, sought))
        reading = self._instrument.readings[side][unit]
        return self._scans.get((unit, sought), lambda: scan(side, unit, reading, sought))

    def suspects(self, sought: Fault, keys: Collection[str]) -> list[Suspect]:
        """Those in the units with these keys. Each gets a number, which it keeps."""
        self.context.check_budget()
        self._instrument.read(keys)
        units = [unit for unit in self._instrument.readings[self.host_sides[0]] if unit.key in keys]
        scans = self.context.runner.map(lambda unit: self._scanned(unit, sought), units)
        found = list(dict.fromkeys(suspect for suspects in scans for suspect in suspects))
        for suspect in found:
            self.numbers.setdefault(suspect, len(self.numbers) + 1)
        return found

    def _scan_fortran(self, side: BuiltSide, unit: Unit, sought: Fault) -> tuple[Suspect, ...]:
        from ciel.bugs.fortran_suspects import fortran_suspects

        files = self._instrument.readings[side][unit].parsed.files
        return (
            tuple(fortran_suspects(self._instrument.reader.fortran(side.build).outline(unit), files, sought))
            if files
            else ()
        )

    def program(self, side: BuiltSide, variant: Variant) -> Program | None:
        """None if it does not build."""
        self.context.check_budget()
        for_host = side.build.compiler.family.for_host
        strict, flags = for_host(*self._strict[side]), for_host(*variant.flags)
        # Fortran compilers refuse many of these flags, so such units are tried with them first and then without.
        everything = [unit.key for unit in side.build.units]
        for keys in dict.fromkeys((tuple(everything), tuple(self.keys))):
            changed = [key for key in keys if variant.keys is None or key in variant.keys]
            probes = [
                ExtraFlags(strict, strict, keys),
                ExtraFlags(flags, flags, () if variant.suspects else changed),  # edits bring their flags along
                Repairs(variant, {self.numbers[suspect]: suspect for suspect in variant.suspects}),
            ]
            try:
                program = self._instrument.build(
                    side, probes, leave_out=not variant.flags or len(keys) == len(self.keys)
                )
            except BuildError:
                continue
            return replace(program, command=(*variant.launcher, *program.command), env={**program.env, **variant.env})
        return None

    def observe(self, variant: Variant, sides: Sequence[BuiltSide] | None = None) -> Runs | None:
        """The runs of both sides, of which `sides` are changed."""

        def run(side: BuiltSide) -> Observation | None:
            program = self.program(side, variant)
            return side.run_once(program, self.baseline.timeout(side)) if program else None

        sides = self.host_sides if sides is None else sides
        runs = {side: found for side, found in zip(sides, self.context.runner.map(run, sides), strict=True) if found}
        if len(runs) < len(sides):
            return None
        if variant != Variant() and self.is_repaired(self.runs | runs):
            self._latest_repair = variant
        return self.runs | runs

    def arithmetic_differs_too(self) -> bool:
        """Whether the sides, with their own arithmetic, still differ under the latest change that repaired them.
        Later changes are tried with that arithmetic too."""
        if not self._latest_repair or not self.differs_when_strict:
            return False
        self._strict = dict.fromkeys(self.host_sides, ())
        runs = self.observe(self._latest_repair)
        return runs is not None and not self.agree(runs)

    def agree(self, runs: Runs) -> bool:
        return self.baseline.agree(runs[self.baseline.good], runs[self.baseline.bad])

    def is_repaired(self, runs: Runs | None) -> bool:
        """Whether they agree, or all that is left of a gross difference is the rounding of libraries or a GPU."""
        if runs is None or self.agree(runs):
            return runs is not None
        before, after = (
            self.baseline.judge.distance(pair[self.baseline.good], pair[self.baseline.bad])
            for pair in (self.runs, runs)
        )
        is_slight = after.count > 0 and after.numeric and after.max_relative < _SLIGHT
        return self.differs_when_strict and before.is_gross and is_slight

    def repairs(self, variant: Variant, sides: Sequence[BuiltSide] | None = None) -> bool:
        return self.is_repaired(self.observe(variant, sides))

    def changed_sides(self, runs: Runs) -> list[BuiltSide]:
        """Those whose output is no longer what it was."""
        return [side for side in self.host_sides if not self.baseline.repeats(self.runs[side], runs[side])]

    def units_needing(self, flag: str) -> list[str]:
        """The fewest units that need `flag` for the sides to agree; none if it does not help."""
        runs = self.observe(Variant((flag,)))
        if not runs or not self.is_repaired(runs):
            return []
        if len(self.keys) == 1:
            return self.keys
        sides = self.changed_sides(runs)
        return fewest(self.context, self.keys, lambda keys: self.repairs(Variant((flag,), keys=keys), sides))[1]

    def repair(self, variant: Variant, weights: Mapping[Suspect, float] | None = None) -> list[Suspect]:
        """The fewest of its suspects whose edits make the sides agree."""
        runs = self.observe(variant) if variant.suspects else None
        if not runs or not self.is_repaired(runs):
            return []
        sides, unbuildable = self.changed_sides(runs), self._instrument.unbuildable(Repairs(variant, {}))
        everything = [suspect for suspect in variant.suspects if self.numbers[suspect] not in unbuildable]
        ending, found = fewest(
            self.context,
            everything,
            lambda some: len(some) == len(everything) or self.repairs(replace(variant, suspects=some), sides),
            most=_MOST_SUSPECTS,
            weight=lambda suspect: (weights or {}).get(suspect, suspect.weight) or 1.0,
            suspect=2.0,
        )
        if self.settled and any(_REORDERING_PRAGMA.search(suspect.source.text) for suspect in found):
            return []
        return found if ending is Ending.MINIMAL else []

    def table(self, values: Mapping[int, int]) -> dict[str, str]:
        """The environment that gives each slot its byte, as native/table.h reads it."""
        data = bytearray(max(values, default=0) + 1)
        for slot, value in values.items():
            data[slot] = value
        path = self.context.runner.folder("fill") / "table"
        path.write_bytes(data)
        return {"CIEL_FILL": str(path)}
