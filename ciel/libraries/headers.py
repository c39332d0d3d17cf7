"""The project's calls into header libraries, as taps for the search of ciel/values.

Promotion cannot mend such a call: the library's text is not the project's, one line of it serves many callers, and
Eigen compiles other code for each instruction set. But a call that gives two results from equal inputs is a cause, and
giving the bad side the good side's result there confirms it.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Probe
from ciel.instrument.reading import Reading
from ciel.libraries.taps import HEADER, ObjectSupport, SlowToBuild, edits_of, own_arithmetic
from ciel.localise.localiser import is_wanted
from ciel.promote.edits import FileEdit
from ciel.result import Culprit
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.callees import is_of_toolchain
from ciel.source.calls import Call, Calls, find_calls
from ciel.source.model import Form, Format, Site
from ciel.source.ownership import is_vendored
from ciel.source.text import SourceFile, Span
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.families import CLANG, GCC
from ciel.toolchain.families.intel import INTEL
from ciel.toolchain.unit import Unit
from ciel.values.plan import Plan
from ciel.values.search import Experiments, Setup
from ciel.values.taps import Origin, Role, Tap, located

OWN_EVIDENCE = "Equal operands give this expression two values."
_NO_SIMD = r"\w+_(?:(?:DONT|NO|DISABLE)_(?:VECTORI[SZ](?:E|ATION)|SIMD|INTRINSICS)|FORCE_(?:PURE|SCALAR))"
_SWITCH = re.compile(rf"^[ \t]*#[ \t]*(?:el)?if.*?\b({_NO_SIMD})\b", re.M)
_INSTRUCTION_SET = re.compile(r"\b__(SSE|AVX|ARM_NEON|ALTIVEC)")
_OF_INTRINSICS = ("intrin.h", "arm_neon.h")
_MOST_SWITCHES = 2
_FAMILIES = (GCC.name, CLANG.name, INTEL.name)
"""Those that have -fno-access-control."""


@dataclass(frozen=True)
class _Scan:
    calls: Calls
    headers: Sequence[str] = ()


def _scan(side: BuiltSide, unit: Unit, reading: Reading) -> _Scan:
    try:
        with reading.reopened(unit.source, side.build.root) as tree:
            return _Scan(find_calls(tree, reading.dialect.is_c), tree.layout.headers)
    except CielError:
        return _Scan(Calls())


class HeaderCalls:
    """Of the units that have been read. Each is parsed once more in a job."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter) -> None:
        self._baseline, self._instrument, context = baseline, instrument, baseline.context
        self._sides = baseline.bad, baseline.good
        units = [(side, *item) for side in self._sides for item in instrument.readings[side].items()]
        self._keys = frozenset(unit.key for _, unit, _ in units)
        compilers = [side.build.compiler for side in self._sides]
        is_able = all(compiler.family.name in _FAMILIES and not compiler.uses_gpu for compiler in compilers)
        self._units = [item for item in units if is_able and not item[2].parsed.fortran]

        def scan(item: tuple[BuiltSide, Unit, Reading]) -> _Scan:
            found: _Scan = context.shared.get((_Scan, id(item[2].parsed)), lambda: _scan(*item))
            return found

        self._scans = context.runner.map(scan, self._units)
        self.callees: dict[tuple[str, int, int, int, int], str] = {}
        """What is called at each place, by its `places.extent`."""
        self.calling_units: set[str] = set()
        for (_, unit, reading), item in zip(self._units, self._scans, strict=True):
            for call in item.calls.calls:
                self.calling_units.add(unit.key)
                place = _origin(call, reading.parsed.files[call.file]).place
                self.callees.setdefault(places.extent(place), call.callee)

    @property
    def is_searchable(self) -> bool:
        return bool(self.taps())

    def experiments(self, taps: Sequence[Tap]) -> Experiments:
        """An instrumenter remembers by number what did not compile, so each list of taps gets one of its own."""
        fresh = Instrumenter(self._baseline, self._instrument.reader)
        fresh.read(self._keys)
        return Experiments(self._baseline, fresh, Plan(list(taps), [], frozenset()), self.probes)

    def all_exact(self) -> tuple[Experiments, Setup]:
        """The builds with every call tapped and the project's sites promoted, made once. Raises `BuildError`."""

        def build() -> tuple[Experiments, Setup]:
            made = self.experiments(self.taps())
            own = (number for number, site in made.instrument.catalogue.sites.items() if not is_vendored(site.file))
            return made, made.buildable(Setup(frozenset(own), frozenset(range(len(made.plan.taps)))))

        built: tuple[Experiments, Setup] = self._baseline.context.shared.get((HeaderCalls, self._keys), build)
        return built

    def taps(self) -> list[Tap]:
        return self._taps([scan.calls.calls for scan in self._scans])

    def arithmetic_taps(self) -> list[Tap]:
        """At the project's own expressions."""
        return self._taps([list(own_arithmetic(reading.parsed)) for _, _, reading in self._units])

    def _taps(self, by_unit: Sequence[Sequence[Call]]) -> list[Tap]:
        """For what both sides compile as C++, and whose inputs can all be seen."""
        edits: dict[tuple[str, Span, bool], dict[tuple[str, str], list[FileEdit]]] = {}
        origins: dict[tuple[str, Span, bool], Origin] = {}
        for (side, unit, reading), calls in zip(self._units, by_unit, strict=True):
            for call in filter(self._is_wanted, () if reading.dialect.is_c else calls):
                key = call.file, call.span, bool(call.evaluates_to)
                edits.setdefault(key, {}).setdefault(
                    (side.name, unit.key), [(call.file, item) for item in edits_of(call)]
                )
                origins.setdefault(key, _origin(call, reading.parsed.files[call.file]))
        shared = (key for key, own in edits.items() if len({side for side, _ in own}) == len(self._sides))
        return [Tap(edits[key], origins[key], headers=(HEADER,)) for key in sorted(shared)]

    def added_to(self, plan: Plan) -> Plan:
        """In place of its own taps for the same calls, where those cannot see into the objects."""
        sources = {places.extent(tap.origin.place): tap for tap in plan.taps if tap.role is Role.SOURCE}
        sure = {place for place, tap in sources.items() if tap.origin.is_sure}
        added = {places.extent(tap.origin.place): tap for tap in self.taps()}
        added = {place: tap for place, tap in added.items() if place not in sure}
        replaced = {sources[place] for place in added.keys() & sources.keys()}
        return replace(plan, taps=[*(tap for tap in plan.taps if tap not in replaced), *added.values()])

    @property
    def probes(self) -> list[Probe]:
        """What a build needs beside the taps."""
        fields = sorted({name for item in self._scans for name in item.calls.fields})
        is_slow = any(reading.parsed.calls_third_party and not reading.dialect.is_c for _, _, reading in self._units)
        return [ObjectSupport(fields), *([SlowToBuild()] if is_slow else [])] if self.callees else []

    def _is_wanted(self, call: Call) -> bool:
        as_site = Site(call.file, call.span, Form.CALL, call.callee, Format.GENERIC, (), call.span, call.function)
        return call.sees_inputs and is_wanted(as_site, self._baseline.context.job)

    def is_call(self, culprit: Culprit) -> bool:
        return places.extent(culprit) in self.callees

    def switches(self, culprits: Sequence[Culprit]) -> list[str]:
        """The flags with which the libraries of these culprits turn their SIMD code off, as their `#if`s name them.
        Those that are tested in the headers nearest to a culprit's come first."""
        root = self._baseline.bad.build.root
        files = {str(root / culprit.via[1].file) for culprit in culprits if culprit.via[1:] and _may_be_simd(culprit)}
        headers = {os.path.realpath(name) for scan in self._scans for name in scan.headers} if files else ()
        nearness: dict[str, int] = {}
        for path in (path for path in headers if not is_of_toolchain(path)):
            for name in _switches_in(path):
                shared = max(len(Path(os.path.commonpath([path, file])).parts) for file in files)
                nearness[name] = max(shared, nearness.get(name, 0))
        nearest = sorted(nearness, key=lambda name: (-nearness[name], len(name), name))
        return [f"-D{name}" for name in nearest[:_MOST_SWITCHES]]


def _may_be_simd(culprit: Culprit) -> bool:
    return culprit.cause != Cause.CONTRACTION.value or culprit.via[-1].file.endswith(_OF_INTRINSICS)


def _switches_in(path: str) -> list[str]:
    text = Path(path).read_text("latin-1")
    return _SWITCH.findall(text) if _INSTRUCTION_SET.search(text) else []


def _origin(call: Call, file: SourceFile) -> Origin:
    if not call.callee:
        place = located(file, call.span, call.function, "arithmetic")
        return Origin(place, Cause.UNKNOWN, OWN_EVIDENCE)
    place = located(file, call.span, call.function, call.callee)
    return Origin(place, Cause.LIBRARY, f"Equal inputs give two results from {call.callee}.")
