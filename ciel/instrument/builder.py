"""The one way to edit and rebuild a side.

    instrument = Instrumenter(baseline)
    sites = instrument.read()
    program = instrument.build(baseline.bad, [Promotion(sites), ExtraFlags(["-g"])])

Probes say what to change; see `probe.py`. The builder writes the copies, takes over the headers that `-include` names,
leaves out the edits that do not compile, and tells whether the output is still the plain build's. Only the units that
change are compiled, and each version of one once.
"""

import re
import shutil
import threading
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import BuildError
from ciel.instrument.copies import Copies
from ciel.instrument.disturbance import Disturbance, against_baseline, against_plain_runs
from ciel.instrument.precompiled import Precompiler
from ciel.instrument.probe import Change, Points, Probe, Target
from ciel.instrument.reading import Catalogue, Reader, Reading, View
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide, discard
from ciel.toolchain.cache import digest
from ciel.toolchain.families import CLANG, GCC
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language, Unit

_Edited = tuple[int, int]
"""A point, after the index of its probe."""
_ERROR_PLACE = re.compile(r"([^\s:()\"]+)[:(](\d+)[:)]")


class Instrumenter:
    """Of both sides of a baseline, or of one side alone. Thread-safe, except that `read` must not overlap a build."""

    def __init__(self, subject: Baseline | BuiltSide, reader: Reader | None = None) -> None:
        self._subject, self._context = subject, subject.context
        self._sides = (subject.bad, subject.good) if isinstance(subject, Baseline) else (subject,)
        self.reader = reader or Reader(subject.context.runner)
        self.catalogue = Catalogue()
        self.readings: dict[BuiltSide, dict[Unit, Reading]] = {side: {} for side in reversed(self._sides)}
        self._objects: Memo[Path] = Memo()
        self._unbuildable: dict[Hashable, Points] = {}
        self._blaming = threading.Lock()
        self._precompiler = Precompiler()

    def read(self, keys: Collection[str] | None = None) -> Points:
        """Read the units with these keys, or all. Returns the sites of every unit read so far."""
        like: dict[str, View] = {}
        for side in self._sides:
            views = {
                unit.key: View(unit, side.build.compiler, side.build.root)
                for unit in side.build.units
                if (keys is None or unit.key in keys) and unit.language is not Language.OTHER
            }
            todo = [(view, side, like.get(key)) for key, view in views.items()]
            found = self._context.runner.map(lambda request: self._read(*request), todo)
            self.readings[side] |= {view.unit: reading for view, reading in zip(views.values(), found, strict=True)}
            like = views
        return self.catalogue.add(item.parsed for side in self._sides for item in self.readings[side].values())

    def _read(self, view: View, side: BuiltSide, like: View | None) -> Reading:
        if view.unit.language is not Language.FORTRAN:
            return self.reader.read(view, side.name, like)
        return self.reader.read_fortran(view.unit, side.build, [item.build for item in self._sides if item is not side])

    @property
    def has_read_all(self) -> bool:
        units = ((side, unit) for side in self._sides for unit in side.build.units)
        return all(unit in self.readings[side] for side, unit in units if unit.language is not Language.OTHER)

    def held_by(self, reading: Reading, sites: Iterable[int]) -> Points:
        return frozenset(number for number in sites if self.catalogue.sites[number].key in reading.sites)

    def build(self, side: BuiltSide, probes: Sequence[Probe], leave_out: bool = True) -> Program:
        """`side` with the changes of `probes`. Raises `BuildError` when no point is to blame for a failure, and for
        every new failure if points are not to be left out. Finding one that is to blame costs about log2 n builds."""
        while True:
            edited = self._buildable(probes)
            try:
                return self._program(side, probes, edited)
            except BuildError as error:
                if not leave_out or not edited:
                    raise
                with self._blaming:
                    if edited == self._buildable(probes):
                        self._leave_out(probes, self._to_blame(side, probes, edited, error))

    def unbuildable(self, probe: Probe) -> Points:
        """The points that have been left out of probes of this kind so far."""
        return self._unbuildable.get(probe.kind(), frozenset())

    def objects(self, side: BuiltSide, probes: Sequence[Probe]) -> dict[str, Path]:
        """What `build` links in place of the plain objects, by their units' keys."""
        return self._changed_objects(side, probes, self._buildable(probes))

    def disturbance(self, side: BuiltSide, observation: Observation) -> Disturbance:
        """Whether an instrumented run of `side` gave another result than its plain build does."""
        if isinstance(self._subject, Baseline):
            return against_baseline(self._subject, side, observation)
        return against_plain_runs(side, observation)

    def _buildable(self, probes: Sequence[Probe]) -> list[_Edited]:
        return [
            (index, point)
            for index, probe in enumerate(probes)
            for point in sorted(probe.points() - self.unbuildable(probe))
        ]

    def _leave_out(self, probes: Sequence[Probe], blamed: Collection[_Edited]) -> None:
        for probe, points in zip(probes, _by_probe(probes, blamed), strict=True):
            self._unbuildable[probe.kind()] = self.unbuildable(probe) | points

    def _program(self, side: BuiltSide, probes: Sequence[Probe], edited: Collection[_Edited]) -> Program:
        self._context.count(builds=1)
        started = self._context.runner.start(lambda: [probe.runtime(side.build.compiler) for probe in probes])
        objects, runtimes = self._changed_objects(side, probes, edited), started.result()
        added = dict.fromkeys(path for runtime in runtimes for path in runtime.objects)
        return side.build.link(objects, list(added), [flag for runtime in runtimes for flag in runtime.flags])

    def _targets(self, side: BuiltSide) -> list[Target]:
        return [Target(side, unit, self.readings[side].get(unit), self.catalogue) for unit in side.build.units]

    def _changed_objects(
        self, side: BuiltSide, probes: Sequence[Probe], edited: Collection[_Edited]
    ) -> dict[str, Path]:
        points = _by_probe(probes, edited)
        targets = {target.unit: target for target in self._targets(side)}
        asked = {
            unit: [probe.change_of(target, own) for probe, own in zip(probes, points, strict=True)]
            for unit, target in targets.items()
        }
        waves, modules = [side.build.units], None
        if any(change.alters_modules for changes in asked.values() for change in changes):
            others = [unit for unit, target in targets.items() if not target.is_fortran]
            waves, modules = [others, *self.reader.fortran(side.build).waves()], self._context.runner.folder("modules")

        def changed(unit: Unit) -> Path | None:
            target, changes = targets[unit], asked[unit]
            kept = modules if target.is_fortran else None
            edits = [edit for change in changes for edit in change.edits]
            copies = next((change.copies for change in changes if change.copies), None)
            if copies or edits:
                return self._compile(target, changes, copies or target.copies(edits, modules=_headers(changes)), kept)
            is_needed = kept or any(change.insists for change in changes)
            return self._compile(target, changes, None, kept) if is_needed else None

        made = (pair for wave in waves for pair in zip(wave, self._context.runner.map(changed, wave), strict=True))
        return {unit.key: path for unit, path in made if path}

    def _compile(
        self, target: Target, changes: Sequence[Change], copies: Copies | None, modules: Path | None = None
    ) -> Path:
        """With no `copies`, the unit's own source is compiled."""
        side, unit = target.side, target.unit
        flags = ["-w", *(flag for change in changes for flag in change.flags)]
        if not copies:
            return self._objects.get(
                (side, unit, modules, *flags), lambda: side.build.compile(unit, None, flags, modules)
            )
        # The copies stand in another folder, so what the parse did not see included is looked for by the originals.
        homes = dict.fromkeys((side.build.root / name).parent for name in (target.parsed.main, *target.parsed.files))
        if target.is_fortran:
            flags += [f"-I{folder}" for folder in (*homes, *(module.parent for module in _headers(changes)))]
            if copies.is_preprocessed and side.build.compiler_of(unit).family.name in (GCC.name, CLANG.name):
                flags.append("-nocpp")
        else:
            flags += [word for home in homes for word in (side.build.compiler.family.quoted_folder_flag, str(home))]
            flags += target.reading.dialect.lean if target.reading else ()
            flags += sorted({f"-D{name}" for change in changes for name in change.defines})
            flags += [word for header in _headers(changes) for word in ("-include", str(header))]
        unforced = replace(unit, unforced=frozenset(Path(name).name for name in target.parsed.forced))

        def compile_copies() -> Path:
            folder = self._context.runner.folder("copy")
            try:
                quick, quick_flags = self._precompiler.quickened(side, unforced, copies, flags)
                return side.build.compile(unforced, quick.write(folder), quick_flags, modules)
            finally:
                shutil.rmtree(folder)

        text = digest(*(text.encode("latin-1") for text in copies.files.values()))
        return self._objects.get((side, unit, modules, text, *flags), compile_copies)

    def _to_blame(
        self, side: BuiltSide, probes: Sequence[Probe], edited: list[_Edited], error: BuildError
    ) -> list[_Edited]:
        """Some of the points of a build that failed, found by building parts of it. Never none."""

        def builds(part: Sequence[_Edited]) -> bool:
            try:
                discard(self._program(side, probes, part))
            except BuildError:
                return False
            return True

        def halve(part: list[_Edited]) -> list[_Edited]:
            if len(part) == 1:
                return part
            halves = part[: len(part) // 2], part[len(part) // 2 :]
            fine = self._context.runner.map(builds, halves)
            failing = [half for half, is_fine in zip(halves, fine, strict=True) if not is_fine]
            return [point for half in failing for point in halve(half)] if failing else halves[1]

        self._context.announce("leaving out what does not compile")
        named, lines = [], {(Path(file).name, int(line)) for file, line in _ERROR_PLACE.findall(error.errors)}
        is_slow = any(probe.is_slow_to_build for probe in probes)
        for target in self._targets(side):
            held = dict(_lines(target, probes, edited)) if target.reading else {}
            if held and not is_slow and not self._takes_copies(target, probes):
                return list(held)
            named += [point for point, own in held.items() if not lines.isdisjoint(own)]
        named = sorted(set(named))
        if is_slow and not named:
            raise error
        if is_slow:
            return named
        return halve(named if named and not builds(named) else edited)

    def _takes_copies(self, target: Target, probes: Sequence[Probe]) -> bool:
        """Whether the unit compiles from copies with the probes' headers, and no point edited."""
        try:
            self._compile(target, [probe.change_of(target, frozenset()) for probe in probes], target.copies(()))
        except BuildError:
            return False
        return True


def _headers(changes: Iterable[Change]) -> list[Path]:
    return list(dict.fromkeys(header for change in changes for header in change.headers))


def _by_probe(probes: Sequence[Probe], edited: Collection[_Edited]) -> list[Points]:
    return [frozenset(point for index, point in edited if index == own) for own in range(len(probes))]


def _lines(
    target: Target, probes: Sequence[Probe], edited: Iterable[_Edited]
) -> Iterator[tuple[_Edited, set[tuple[str, int]]]]:
    """For each point in this unit, the lines that its edits stand on, as a compiler's error would name them."""
    for index, point in edited:
        lines: set[tuple[str, int]] = set()
        for name, edit in probes[index].change_of(target, frozenset({point})).edits:
            first, last = map(target.parsed.files[name].line, edit.span)
            if target.parsed.fortran:  # a copy has all of a statement on its first line
                first = last = target.parsed.fortran.line_of(name, first)
            lines.update((Path(name).name.split()[-1], line) for line in range(first, last + 1))
        if lines:
            yield (index, point), lines
