"""Rebuilding the two sides with a change, to see whether it makes them agree.

Any change can also mend a rounding difference, by getting in the optimiser's way. So changes are tried with the
arithmetic of both sides made strict, where the optimiser has no say in a correct program's answer.
"""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.bugs import slots
from ciel.bugs.scanning import scan
from ciel.bugs.syntax import Fault, Spot
from ciel.errors import BuildError
from ciel.instrument import probe
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.promote.edits import Edit, Replace
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.sides.built import BuiltSide, discard
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import GCC
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language, Unit

_GROSS, _SLIGHT = 1e-3, 1e-9
_MOST_SPOTS = 6
_NATIVE = Path(__file__).with_name("native")
# These let the compiler reorder a sum whatever the flags say.
_REORDERING_PRAGMA = re.compile(r"pragma\s+(omp\b.*\bsimd\b.*reduction|clang\s+(loop|fp))")


@dataclass(frozen=True)
class Change:
    flags: tuple[str, ...] = ()
    """For the host compiler and the link."""
    keys: Collection[str] | None = None
    """The units that it applies to, if not all."""
    spots: Sequence[Spot] = ()
    sought: Fault = Fault.OVERFLOW
    """What `Lab.spots` was asked for."""
    runtime: str | None = None
    """A file in native/ to link."""
    wrapped: tuple[str, ...] = ()
    """The functions that it stands in for."""
    launcher: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Edits(probe.Probe):
    """The edits of a change, and its runtime. The points are the numbers of its spots."""

    asked: Change
    spots: Mapping[int, Spot]

    def points(self) -> probe.Points:
        return frozenset(self.spots)

    def kind(self) -> Hashable:
        return self.asked.sought

    def change(self, target: probe.Target, points: probe.Points) -> probe.Change:
        if self.asked.keys is not None and target.unit.key not in self.asked.keys:
            return probe.Change()
        held = [number for number in sorted(points) if self.spots[number].file in target.parsed.files]
        edits = [(self.spots[n].file, _numbered(edit, n)) for n in held for edit in self.spots[n].edits]
        flags = target.side.build.compiler.family.for_host(*self.asked.flags) if edits else []
        return probe.Change(edits, (_NATIVE / "repairs.h",), flags=flags)

    def runtime(self, compiler: Compiler) -> probe.Runtime:
        objects = [compiler.support_object(_NATIVE / self.asked.runtime, "-O2")] if self.asked.runtime else []
        return probe.Runtime(objects, [word for name in self.asked.wrapped for word in ("-Xlinker", f"--wrap={name}")])


def _numbered(edit: Edit, number: int) -> Edit:
    if isinstance(edit, Replace):
        return replace(edit, text=edit.text.replace(slots.NUMBER, str(number)))
    return replace(edit, before=edit.before.replace(slots.NUMBER, str(number)))


class Lab:
    """`hosts` are the sides that can be changed, the good one first. A side on a GPU is left as it is."""

    def __init__(self, baseline: Baseline, settled: bool, instrument: Instrumenter) -> None:
        self.baseline, self.context, self.settled = baseline, baseline.context, settled
        self.hosts = [side for side in (baseline.good, baseline.bad) if not side.build.compiler.uses_gpu]
        self.keys = [unit.key for unit in baseline.bad.build.units if unit.language is not Language.OTHER]
        self.numbers: dict[Spot, int] = {}
        self._instrument = instrument
        self._scans: Memo[tuple[Spot, ...]] = Memo()
        self.runs = {side: baseline.plain_run(side) for side in (baseline.good, baseline.bad)}
        """What each side does before a change."""
        self._strict = {side: _strict_flags(side) for side in self.hosts}
        runs = self.observe(Change(), [side for side in self.hosts if self._strict[side]])
        self.strict = runs is not None and not self.agree(runs)
        """Whether the sides still differ with strict arithmetic. If not, changes are tried on them as they are."""
        if runs and self.strict:
            self.runs = runs
        else:
            self._strict = dict.fromkeys(self.hosts, ())

    def spots(self, sought: Fault, keys: Collection[str]) -> list[Spot]:
        self.context.check_budget()
        side = self.hosts[0]
        self._instrument.read(keys)
        readings = self._instrument.readings[side]

        def scanned(unit: Unit) -> tuple[Spot, ...]:
            return self._scans.get((unit, sought), lambda: scan(side, unit, readings[unit].dialect, sought))

        scans = self.context.runner.map(scanned, [unit for unit in readings if unit.key in keys])
        found = list(dict.fromkeys(spot for spots in scans for spot in spots))
        for spot in found:
            self.numbers.setdefault(spot, len(self.numbers) + 1)
        return found

    def program(self, side: BuiltSide, change: Change) -> Program | None:
        """None if it does not build."""
        self.context.check_budget()
        for_host = side.build.compiler.family.for_host
        strict, flags = for_host(*self._strict[side]), for_host(*change.flags)
        # Fortran compilers refuse many of these flags, so such units are tried with them first and then without.
        everything = [unit.key for unit in side.build.units]
        for keys in dict.fromkeys((tuple(everything), tuple(self.keys))):
            changed = [key for key in keys if change.keys is None or key in change.keys]
            probes = [
                ExtraFlags(strict, strict, keys),
                ExtraFlags(flags, flags, () if change.spots else changed),  # flags that come with edits serve the edits
                _Edits(change, {self.numbers[spot]: spot for spot in change.spots}),
            ]
            try:
                program = self._instrument.build(side, probes, leave_out=len(keys) == len(self.keys))
            except BuildError:
                continue
            return replace(program, command=(*change.launcher, *program.command), env={**program.env, **change.env})
        return None

    def observe(self, change: Change, sides: Sequence[BuiltSide] | None = None) -> dict[BuiltSide, Observation] | None:
        """The runs of both sides, of which `sides` are changed."""

        def run(side: BuiltSide) -> Observation | None:
            if not (program := self.program(side, change)):
                return None
            try:
                return side.run(program, self.baseline.timeout(side))
            finally:
                discard(program)

        sides = self.hosts if sides is None else sides
        runs = {side: found for side, found in zip(sides, self.context.runner.map(run, sides), strict=True) if found}
        return self.runs | runs if len(runs) == len(sides) else None

    def agree(self, runs: Mapping[BuiltSide, Observation]) -> bool:
        return self.baseline.agree(runs[self.baseline.good], runs[self.baseline.bad])

    def mended(self, runs: Mapping[BuiltSide, Observation] | None) -> bool:
        """Whether they agree, or all that is left of a gross difference is the rounding of libraries or a GPU."""
        if runs is None or self.agree(runs):
            return runs is not None
        before, after = (
            self.baseline.judge.distance(pair[self.baseline.good], pair[self.baseline.bad])
            for pair in (self.runs, runs)
        )
        was_gross = not before.numeric or before.max_relative > _GROSS
        return self.strict and was_gross and after.count > 0 and after.numeric and after.max_relative < _SLIGHT

    def moved(self, runs: Mapping[BuiltSide, Observation]) -> list[BuiltSide]:
        return [side for side in self.hosts if not self.baseline.repeats(self.runs[side], runs[side])]

    def units_mended_by(self, flag: str) -> list[str]:
        """The fewest units that need `flag` for the sides to agree; none if it does not help."""
        runs = self.observe(Change((flag,)))
        if not runs or not self.mended(runs):
            return []
        sides = self.moved(runs)
        if len(self.keys) == 1:
            return self.keys
        return fewest(self.context, self.keys, lambda keys: self.mended(self.observe(Change((flag,), keys), sides)))[1]

    def repair(self, change: Change, weights: Mapping[Spot, float] | None = None) -> list[Spot]:
        """The fewest of its spots whose edits make the sides agree."""
        runs = self.observe(change) if change.spots else None
        if not runs or not self.mended(runs):
            return []
        unbuildable = self._instrument.unbuildable(_Edits(change, {}))
        sides, everything = self.moved(runs), [spot for spot in change.spots if self.numbers[spot] not in unbuildable]
        ending, found = fewest(
            self.context,
            everything,
            lambda some: len(some) == len(everything) or self.mended(self.observe(replace(change, spots=some), sides)),
            most=_MOST_SPOTS,
            weight=lambda spot: (weights or {}).get(spot, spot.weight) or 1.0,
            suspect=2.0,
        )
        if self.settled and any(_REORDERING_PRAGMA.search(spot.source.text) for spot in found):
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


def _strict_flags(side: BuiltSide) -> tuple[str, ...]:
    compiler = side.build.compiler
    if not compiler.may_change_arithmetic:
        return ()
    has = compiler.configuration.has_flag
    return (
        *(["-O3"] if has("-Ofast") else []),
        "-fno-fast-math",
        *(["-fno-unsafe-math-optimizations", "-fno-cx-limited-range"] if compiler.family is GCC else []),
        "-ffp-contract=off",
        *(["-msse2", "-mfpmath=sse"] if has("-mfpmath=.*|-m32") else []),
    )
