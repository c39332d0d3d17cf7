"""Rebuilding the two sides with a change, to see whether it makes them agree.

Any change can also mend a rounding difference, by getting in the optimiser's way. So changes are tried with the
arithmetic of both sides made strict, where the optimiser has no say in a correct program's answer.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.bugs import copies
from ciel.bugs.copies import Scan
from ciel.bugs.syntax import Fault, Spot
from ciel.errors import BuildError
from ciel.instrument.dialect import Dialects
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.sides.built import BuiltSide, discard
from ciel.toolchain.families import GCC
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language, Unit

_GROSS, _SLIGHT = 1e-3, 1e-9
_MOST_SPOTS = 6
_RETRIES = 4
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


class Lab:
    """`hosts` are the sides that can be changed, the good one first. A side on a GPU is left as it is."""

    def __init__(self, baseline: Baseline, settled: bool) -> None:
        self.baseline, self.context, self.settled = baseline, baseline.context, settled
        self.hosts = [side for side in (baseline.good, baseline.bad) if not side.build.compiler.uses_gpu]
        self.keys = [unit.key for unit in baseline.bad.build.units if unit.language is not Language.OTHER]
        self.numbers: dict[Spot, int] = {}
        self._dialects = Dialects(self.context.runner)
        self._scans: Memo[Scan] = Memo()
        self._objects: Memo[Path] = Memo()
        self._unbuildable: set[Spot] = set()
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
        units = [unit for unit in side.build.units if unit.key in keys]
        scans = self.context.runner.map(lambda unit: self._scan(side, unit, sought), units)
        found = list(dict.fromkeys(spot for scan in scans for spot in scan.spots))
        for spot in found:
            self.numbers.setdefault(spot, len(self.numbers) + 1)
        return found

    def program(self, side: BuiltSide, change: Change) -> Program | None:
        """None if it does not build."""
        self.context.check_budget()
        self.context.count(builds=1)
        compiler = side.build.compiler
        flags = compiler.family.for_host(*self._strict[side], *change.flags)
        flags += (word for name in change.wrapped for word in ("-Xlinker", f"--wrap={name}"))
        try:
            objects = self.context.runner.map(lambda unit: self._object(side, unit, change), side.build.units)
            added = [compiler.support_object(copies.NATIVE / change.runtime, "-O2")] if change.runtime else []
            program = side.build.link(
                dict(zip((unit.key for unit in side.build.units), objects, strict=True)), added, flags
            )
        except BuildError:
            return None
        return replace(program, command=(*change.launcher, *program.command), env={**program.env, **change.env})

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
        sides, everything = self.moved(runs), [spot for spot in change.spots if spot not in self._unbuildable]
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

    def _scan(self, side: BuiltSide, unit: Unit, sought: Fault) -> Scan:
        if unit.language is Language.OTHER:
            return Scan()
        return self._scans.get((side, unit.key, sought), lambda: copies.scan(side, unit, self._dialects, sought))

    def _object(self, side: BuiltSide, unit: Unit, change: Change) -> Path:
        applies = change.keys is None or unit.key in change.keys
        scan = self._scan(side, unit, change.sought) if applies and change.spots else Scan()
        wanted = set(change.spots) - self._unbuildable
        held = tuple(spot for spot in scan.spots if spot in wanted)
        # Flags that come with edits serve the edits.
        flags = (*self._strict[side], *(change.flags if held or (applies and not change.spots) else ()))
        if not flags and not held:
            return side.build.objects[unit.key]
        return self._objects.get((side, unit.key, flags, held), lambda: self._compile(side, unit, flags, scan, held))

    def _compile(self, side: BuiltSide, unit: Unit, flags: Sequence[str], scan: Scan, held: Sequence[Spot]) -> Path:
        """Leaves out the edits that the compiler objects to."""
        self.context.check_budget()
        extra = ["-w", *side.build.compiler.family.for_host(*flags)]
        for _ in range(_RETRIES):
            if not held or not scan.parsed:
                break
            try:
                return copies.compile_edited(side, unit, scan.parsed, ((s, self.numbers[s]) for s in held), extra)
            except BuildError as error:
                if not (blamed := _named(error.errors, held)):
                    break
                self._unbuildable |= blamed
                held = [spot for spot in held if spot not in blamed]
        self._unbuildable.update(held)
        try:
            return side.build.compile(unit, None, extra)
        except BuildError:
            if unit.language is Language.OTHER:
                return side.build.objects[unit.key]
            raise


def _named(errors: str, spots: Sequence[Spot]) -> set[Spot]:
    places = {(Path(found[1]).name, int(found[2])) for found in re.finditer(r"([^\s:()\"]+):(\d+):", errors)}
    return {spot for spot in spots if any((Path(spot.file).name.split()[-1], line) in places for line in spot.lines)}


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
