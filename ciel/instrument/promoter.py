"""Builds a side with some sites promoted. Only the units that hold them are compiled, and each version once."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from ciel.errors import BuildError
from ciel.instrument.reading import Catalogue, Reader, Reading, View
from ciel.program.build import Program
from ciel.promote.edits import Edit
from ciel.promote.rewrite import HEADER, RUNTIME, RUNTIME_FLAGS, Rewritten, Strength, rewrite
from ciel.search import Trial
from ciel.sides.built import BuiltSide, discard
from ciel.sides.context import Context
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language, Unit


class Sides(Protocol):
    """A baseline, or one build that stands for both of its sides."""

    @property
    def context(self) -> Context: ...
    @property
    def good(self) -> BuiltSide: ...
    @property
    def bad(self) -> BuiltSide: ...


@dataclass(frozen=True)
class Alone:
    """One side, where the promoter expects two."""

    good: BuiltSide

    @property
    def bad(self) -> BuiltSide:
        return self.good

    @property
    def context(self) -> Context:
        return self.good.context


class Promoter:
    def __init__(self, baseline: Sides, reader: Reader) -> None:
        self._baseline, self._reader, self._context = baseline, reader, baseline.context
        self.catalogue = Catalogue()
        self.readings: dict[BuiltSide, dict[Unit, Reading]] = {baseline.good: {}, baseline.bad: {}}
        self._objects: Memo[Path] = Memo()

    def read(self, keys: Collection[str]) -> frozenset[int]:
        """Read the units with these keys. Returns the sites of every unit read so far."""
        good, bad = self._baseline.good, self._baseline.bad
        views = {
            side: {
                unit.key: View(unit, side.build.compiler, side.build.root)
                for unit in side.build.units
                if unit.key in keys and unit.language is not Language.OTHER
            }
            for side in (bad, good)
        }
        for side, chosen in views.items():
            like = {} if side is bad else views[bad]
            todo = [(view, side.name, like.get(key)) for key, view in chosen.items()]
            found = self._context.runner.map(lambda request: self._reader.read(*request), todo)
            self.readings[side] |= {view.unit: reading for view, reading in zip(chosen.values(), found, strict=True)}
        return self.catalogue.add(item.parsed for side in (bad, good) for item in self.readings[side].values())

    def held_by(self, reading: Reading, trial: Iterable[int]) -> Trial:
        return frozenset(number for number in trial if self.catalogue.sites[number].key in reading.keys)

    def program(
        self, side: BuiltSide, trial: Trial, strength: Strength, extra: Sequence[str] = (), linked: Sequence[str] = ()
    ) -> Program:
        """`extra` are flags for the units that change, and `linked` for the link. Raises `BuildError`."""
        self._context.count(builds=1)
        runtime = self._context.runner.start(lambda: runtime_object(side.build.compiler))
        return side.build.link(self.objects(side, trial, strength, extra), [runtime.result()], linked)

    def objects(self, side: BuiltSide, trial: Trial, strength: Strength, extra: Sequence[str] = ()) -> dict[str, Path]:
        """Of the units that change, by their keys."""
        changed = [(unit, part) for unit, item in self.readings[side].items() if (part := self.held_by(item, trial))]
        objects = self._context.runner.map(lambda pair: self._object(side, *pair, strength, tuple(extra)), changed)
        return {unit.key: path for (unit, _), path in zip(changed, objects, strict=True)}

    def rewritten(
        self,
        side: BuiltSide,
        unit: Unit,
        trial: Trial,
        strength: Strength,
        prefix: str = "",
        extra: Iterable[tuple[str, Edit]] = (),
    ) -> Rewritten:
        parsed = self.readings[side][unit].parsed
        locate = str if Path(unit.spelled).is_absolute() else lambda path: os.path.relpath(path, unit.cwd)
        spell = {name: locate(os.path.normpath(side.build.root / name)) for name in parsed.files}
        if side.build.compiler.family.dots_headers and "/" not in unit.spelled:
            spell = {name: os.path.join(".", path) for name, path in spell.items()}  # noqa: PTH118
        promoted = {self.catalogue.sites[number].key: number for number in trial}
        return rewrite(parsed, promoted, strength, spell | {parsed.main: unit.spelled}, prefix, extra, forced=True)

    def compile(self, side: BuiltSide, unit: Unit, rewritten: Rewritten, extra: Sequence[str] = ()) -> Path:
        """The copies stand in another folder, so what the parse did not see included is looked for by the originals."""
        folder = self._context.runner.folder("copy")
        reading, family = self.readings[side][unit], side.build.compiler.family
        homes = dict.fromkeys(
            str((side.build.root / name).parent) for name in (reading.parsed.main, *reading.parsed.files)
        )
        flags = [word for home in homes for word in (family.quoted_folder_flag, home)]
        flags += ["-w", *(f"-D{name}" for name in sorted(rewritten.defines)), "-include", str(HEADER), *extra]
        unit = replace(unit, unforced=frozenset(Path(name).name for name in reading.parsed.forced))
        try:
            return side.build.compile(unit, rewritten.write(folder), flags)
        finally:
            shutil.rmtree(folder)

    def _object(self, side: BuiltSide, unit: Unit, part: Trial, strength: Strength, extra: tuple[str, ...]) -> Path:
        return self._objects.get(
            (side, unit, part, strength, extra),
            lambda: self.compile(side, unit, self.rewritten(side, unit, part, strength), extra),
        )

    def unbuildable(self, side: BuiltSide, trial: Trial, strength: Strength, error: BuildError) -> Trial:
        """The sites of a trial that failed to build which are to blame, found by building parts of it."""

        def builds(part: Sequence[int]) -> bool:
            try:
                discard(self.program(side, frozenset(part), strength))
            except BuildError:
                return False
            return True

        def blame(part: Sequence[int]) -> list[int]:
            if len(part) == 1:
                return list(part)
            halves = part[: len(part) // 2], part[len(part) // 2 :]
            failing = [
                half for half, ok in zip(halves, self._context.runner.map(builds, halves), strict=True) if not ok
            ]
            return [number for half in failing for number in blame(half)] if failing else list(halves[1])

        self._context.announce("leaving out what does not compile")
        for unit, reading in self.readings[side].items():
            if part := self.held_by(reading, trial):
                try:
                    self._object(side, unit, frozenset(), strength, ())
                except BuildError:
                    return part
        named = sorted(self._named_in(error.errors, trial))
        return frozenset(blame(named if named and not builds(named) else sorted(trial)))

    def _named_in(self, errors: str, trial: Trial) -> Iterable[int]:
        lines = {(Path(found[1]).name, int(found[2])) for found in re.finditer(r"([^\s:()\"]+)[:(](\d+)[:)]", errors)}
        for number in trial:
            name = Path(self.catalogue.sites[number].file).name.split()[-1]
            if any((name, line) in lines for line in self.catalogue.lines(number)):
                yield number


def runtime_object(compiler: Compiler) -> Path:
    return compiler.support_object(RUNTIME, *RUNTIME_FLAGS)
