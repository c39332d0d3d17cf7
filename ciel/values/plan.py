"""Reads each unit as both sides see it, and pairs what it finds into taps and retypings."""

import collections
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace

from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Points
from ciel.instrument.reading import Reading
from ciel.promote.edits import FileEdit, Layer, Replace, Wrap
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Form, Format, Site
from ciel.source.text import EXPANSION_LIMIT, Span
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.unit import Language, Unit
from ciel.values import widths
from ciel.values.spots import Gives, Kind, Spot, Spots
from ciel.values.symbols import defined_symbols
from ciel.values.taps import NATIVE, Origin, Role, Tap, located
from ciel.values.widths import Retyping
from ciel.values.wrapping import edits_of, origin_of

_ROLES = dict.fromkeys((Kind.BLOCK, Kind.SCOPE, Kind.KEEP, Kind.WIDE), Role.SUPPORT)
_ROLES |= dict.fromkeys((Kind.STORE, Kind.DEFINITION, Kind.SETTING), Role.WITNESS)
_UNTAPPED = (Kind.UNORDERED, Kind.ASSERTION)
_Edits = dict[tuple[str, str], list[FileEdit]]


@dataclass(frozen=True)
class Plan:
    taps: list[Tap]
    retypings: list[Retyping]
    sites: Points
    """Those that both sides read alike, so that promoting them makes the sides compute alike."""
    has_open_orders: bool = False
    """Whether some statement has calls that affect each other, in an order that the compiler chooses."""


def make_plan(baseline: Baseline, instrument: Instrumenter) -> Plan:
    """Every unit must have been read."""
    return _Planner(baseline, instrument).plan()


def _scan(side: BuiltSide, unit: Unit, reading: Reading, redefined: Collection[str]) -> Spots | None:
    try:
        with reading.reopened(unit.source, side.build.root) as tree:
            return Spots(tree, reading.dialect.is_c, redefined, unit.language.has_kernels)
    except CielError:
        return None


def _by_place(spots: Spots) -> dict[Hashable, Spot]:
    """Without those that two instantiations of a template need other edits for. A macro's expansion may have another
    length on the other side, so an end in one counts as the macro's."""
    found: dict[Hashable, list[Spot]] = collections.defaultdict(list)
    for spot in spots.found:
        found[spot.file.name, spot.span[0], spot.span[1] // EXPANSION_LIMIT, spot.kind].append(spot)
    return {
        key: first
        for key, (first, *others) in found.items()
        if all([*edits_of(other, other, other, False)] == [*edits_of(first, first, first, False)] for other in others)
    }


def _formats(site: Site) -> tuple[Format | None, ...]:
    return site.format, site.conversion.target if site.conversion else None, *(item.format for item in site.operands)


class _Planner:
    def __init__(self, baseline: Baseline, instrument: Instrumenter) -> None:
        self._instrument, self._sides, self._runner = instrument, (baseline.good, baseline.bad), baseline.context.runner
        self._readings = [{unit.key: item for unit, item in instrument.readings[side].items()} for side in self._sides]
        good, bad = self._runner.map(widths.built_in_types, self._sides)
        self._built_in = (good, bad) if good and bad and good != bad else None
        self._long_doubles_differ = bool(good and bad and good.long_double_bits != bad.long_double_bits)
        self._taps: dict[Hashable, tuple[_Edits, Origin, Role]] = {}
        self._retypings: dict[Origin, _Edits] = collections.defaultdict(lambda: collections.defaultdict(list))
        self._orderings: dict[Origin, _Edits] = collections.defaultdict(lambda: collections.defaultdict(list))

    def plan(self) -> Plan:
        """A unit that only one side has is as good as a library."""
        shared = {key for key in self._readings[1] if key in self._readings[0]}
        scans = self._scans(shared)
        defined = {name for pair in scans.values() for spots in pair for name in spots.defined}
        defined |= defined_symbols(self._sides[1], shared)
        sites = dict(self._alike_sites())
        unsettled = Form.ALGORITHM, Form.CONVERSION  # a conversion has the span of the call that it converts
        promoted = {(site.file, site.span) for site in sites.values() if site.form not in unsettled}
        for key, (good, bad) in scans.items():
            self._pair(key, good, bad, defined, promoted)
            self._retype(key, good, bad)
            self._order(key, good, bad)
            self._assert_alike(key, good, bad)
        taps = [Tap(edits, origin, role) for edits, origin, role in self._taps.values()]
        if any(unit.language is Language.FORTRAN for unit in self._sides[1].build.units):
            from ciel.values.fortran import fortran_taps

            taps += fortran_taps(self._sides, self._instrument)
        retypings = [Retyping(edits, origin) for origin, edits in self._retypings.items()]
        retypings += [Retyping(edits, origin, [NATIVE / "ordered.h"]) for origin, edits in self._orderings.items()]
        return Plan(taps, retypings, frozenset(sites), any(bad.has_open_orders for _, bad in scans.values()))

    def _scans(self, keys: Collection[str]) -> dict[str, tuple[Spots, Spots]]:
        """Of the C, C++, CUDA and HIP units that both sides can be read in."""
        asked = [
            (side, unit, reading, self._redefined(unit.key))
            for side in self._sides
            for unit, reading in self._instrument.readings[side].items()
            if unit.key in keys and unit.language not in (Language.FORTRAN, Language.OTHER)
        ]
        found: dict[str, list[Spots]] = collections.defaultdict(list)
        for (_, unit, *_), spots in zip(asked, self._runner.map(lambda item: _scan(*item), asked), strict=True):
            found[unit.key] += [spots] if spots else []
        return {key: (pair[0], pair[1]) for key, pair in found.items() if len(pair) == 2}

    def _redefined(self, unit: str) -> set[str]:
        good, bad = (own[unit].dialect.definitions for own in self._readings)
        return {word[2:].partition("=")[0] for word in good ^ bad}

    def _alike_sites(self) -> Iterator[tuple[int, Site]]:
        good, bad = ({key: site for item in own.values() for key, site in item.sites.items()} for own in self._readings)
        for key, site in bad.items():
            is_wide = self._long_doubles_differ and Format.LONG_DOUBLE in _formats(site)
            if key in good and _formats(good[key]) == _formats(site) and not is_wide:
                yield self._instrument.catalogue.numbers[key], site

    def _pair(self, unit: str, good: Spots, bad: Spots, defined: set[str], promoted: set[tuple[str, Span]]) -> None:
        theirs, is_c = _by_place(good), [own[unit].dialect.is_c for own in self._readings]
        orders_differ = len({side.build.compiler.family.name for side in self._sides}) > 1
        for key, own in _by_place(bad).items():
            other = theirs.get(key)
            if not other or own.kind in _UNTAPPED or (own.kind is Kind.WIDE and not self._long_doubles_differ):
                continue
            is_alike = (own.gives, own.type) == (other.gives, other.type)
            if own.kind in (Kind.CALL, Kind.SETTING) and not own.is_library and own.name in defined:
                continue
            if own.kind is Kind.CALL and is_alike and (own.file.name, own.span) in promoted:
                continue
            if not is_alike and (own.kind in _ROLES or not own.gives is other.gives is Gives.NUMBER):
                continue
            origin = origin_of(other, own, orders_differ, self._long_doubles_differ)
            edits, _, _ = self._taps.setdefault(key, ({}, origin, _ROLES.get(own.kind, Role.SOURCE)))
            for side, spot, in_c in zip(self._sides, (other, own), is_c, strict=True):
                edits[side.name, unit] = [(spot.file.name, edit) for edit in edits_of(spot, other, own, in_c)]

    def _retype(self, unit: str, good: Spots, bad: Spots) -> None:
        files = [own[unit].parsed.files for own in self._readings]
        for origin, edit in dict(widths.other_types(good.declared, bad.declared, files[1])).items():
            self._retypings[origin][self._sides[1].name, unit].append(edit)
        if not self._built_in:
            return
        for side, readings, spots in zip(self._sides, self._readings, (good, bad), strict=True):
            for file in readings[unit].parsed.files.values():
                for origin, edits in widths.built_in_places(file, *self._built_in, readings[unit].dialect.is_c):
                    named = replace(origin, place=replace(origin.place, function=_function_at(spots, origin)))
                    self._retypings[named][side.name, unit] += edits

    def _assert_alike(self, unit: str, good: Spots, bad: Spots) -> None:
        """The side that leaves out an `assert` with effects is made to evaluate it too."""
        held = [
            {(spot.file.name, spot.span): spot for spot in spots.found if spot.kind is Kind.ASSERTION}
            for spots in (good, bad)
        ]
        for side, readings, own, other in zip(self._sides, self._readings, held, held[::-1], strict=True):
            for key, spot in other.items():
                if key not in own and spot.file.name in readings[unit].parsed.files:
                    evidence = f"This `assert` changes something, and NDEBUG leaves it out on the {side.name} side."
                    origin = Origin(
                        located(spot.file, spot.span, spot.function, "assert"), Cause.PREPROCESSOR, evidence
                    )
                    name = spot.span[0], spot.span[0] + len("assert") * EXPANSION_LIMIT
                    self._retypings[origin][side.name, unit] = [(spot.file.name, Replace(name, "(void)"))]

    def _order(self, unit: str, good: Spots, bad: Spots) -> None:
        """Under two C++ libraries, both sides are made to go through an unordered container by its keys."""
        if len({tuple(word for word in own[unit].dialect.arguments if "/c++/" in word) for own in self._readings}) == 1:
            return
        for side, spots in zip(self._sides, (good, bad), strict=True):
            for spot in (spot for spot in _by_place(spots).values() if spot.kind is Kind.UNORDERED):
                evidence = f"Each C++ library goes through a `{spot.name}` in an order of its own."
                origin = Origin(located(spot.file, spot.opening, spot.function, "iteration"), Cause.LIBRARY, evidence)
                edit = Wrap(spot.span, " ::ciel_tap::ordered(", ")", Layer.NARROWING)
                self._orderings[origin][side.name, unit].append((spot.file.name, edit))


def _function_at(spots: Spots, origin: Origin) -> str:
    place = origin.place
    return next(
        (name for name, (file, lines) in spots.defined.items() if file == place.file and place.line in lines), ""
    )
