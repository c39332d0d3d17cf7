"""Gathers the evidence on a site from both sides: the instructions of its lines, and the values that it computes.

Listings and watched runs are made once in a job, so the search and the explanation share them.
"""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ciel.explain.evidence import Case, View
from ciel.explain.groups import Group, Grouper, is_function, source_text, steps
from ciel.explain.partings import Which
from ciel.explain.watching import MOST_GROUPS, Record, Watched, watch
from ciel.instrument.builder import Instrumenter
from ciel.localise.hints import listing_of
from ciel.machine import instructions as code
from ciel.program.listing import Listing
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import ParsedUnit, Site
from ciel.toolchain.arithmetic import Cause

_REGROUPING = {Cause.REASSOCIATION, Cause.EXCESS_PRECISION, Cause.SIGNED_ZERO, Cause.RECIPROCAL}


class Examiner:
    """For the units that hold `sites`."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter, sites: Trial) -> None:
        self._baseline, self._instrument, self._sites = baseline, instrument, sites
        self._sides, self._context = (baseline.good, baseline.bad), baseline.context
        self._listings: list[Listing] = []
        self._found: dict[tuple[BuiltSide, str], bool] = {}

    def unit(self, site: Site) -> ParsedUnit:
        readings = (item for side in self._sides[::-1] for item in self._instrument.readings[side].values())
        return next(item.parsed for item in readings if site.key in item.sites)

    def group(self, site: Site) -> Group | None:
        regroups = any(side.build.compiler.allowed(False) & _REGROUPING for side in self._sides)
        unit = self.unit(site)
        own = next(item for item in unit.sites if item.key == site.key)
        return Grouper(unit, own, regroups).group() if site.regions else None

    def groups(self) -> list[Group]:
        """Those of the sites, as far as they can be watched in one run."""
        sites = [self._instrument.catalogue.sites[number] for number in sorted(self._sites)[:MOST_GROUPS]]
        return [group for site in sites if (group := self.group(site))]

    def watch(self, side: BuiltSide, groups: Sequence[Group]) -> Watched:
        """It costs a build and a run."""
        key = "watch", side, *groups
        seen: Watched = self._context.shared.get(key, lambda: watch(self._baseline, self._instrument, side, groups))
        return seen

    def listings(self) -> list[Listing]:
        """The good side's and the bad side's. Each costs a compilation."""
        self._listings = self._listings or self._context.runner.map(self._listing, self._sides)
        return self._listings

    def case(self, site: Site, seen: Sequence[Watched] = (Watched(), Watched())) -> Case:
        """`seen` is of the good side and the bad side."""
        group = self.group(site)
        records = [item.records.get(group, ()) if group else () for item in seen]
        good, bad = (self._view(*each, site, group) for each in zip(self._sides, self.listings(), records, strict=True))
        spelling = source_text(self.unit(site).files[site.file], site.span)
        return Case(
            site,
            spelling,
            group,
            good,
            bad,
            disturbed=any(item.disturbed for item in seen),
            shows_bits=self._shows_bits,
            openmp=any(side.build.compiler.uses_openmp for side in self._sides),
            calls_fesetround=self._has(self._baseline.good, code.call_of("fesetround")),
        )

    def _has(self, side: BuiltSide, pattern: str) -> bool:
        """Anywhere in the units."""
        if (side, pattern) not in self._found:
            listing = self.listings()[self._sides.index(side)]
            self._found[side, pattern] = any(code.find(pattern, items) for items in listing.values())
        return self._found[side, pattern]

    def _listing(self, side: BuiltSide) -> Listing:
        readings = self._instrument.readings[side]
        units = [unit for unit, reading in readings.items() if self._instrument.held_by(reading, self._sites)]
        merged: Listing = {}
        for listing in self._context.runner.map(lambda unit: listing_of(self._instrument, side, unit), units):
            for place, emitted in listing.items():
                merged.setdefault(place, []).extend(emitted)
        return merged

    def _view(
        self, side: BuiltSide, listing: Listing, records: Sequence[Record], site: Site, group: Group | None
    ) -> View:
        file, compiler = self.unit(site).files[site.file], side.build.compiler
        path = Path(os.path.realpath(side.build.root / site.file))
        lines = range(file.line(site.span[0]), file.line(site.span[1]) + 1)
        emitted = tuple(item for line in lines for item in listing.get((path, line), ()))
        if not emitted and group:  # fused or regrouped into a neighbour's line
            near = {file.line(step.site.operator[0]) for step in steps(group.root)}
            emitted = tuple(item for line in sorted(near) for item in listing.get((path, line), ()))
        emitted += self._strays(side, listing, site, emitted)
        is_kernel = not emitted or bool(code.find(code.OF_A_KERNEL, emitted))
        on_device = records[0].on_device if records else compiler.uses_gpu and is_kernel
        allows = set(compiler.allowed(on_device))
        if records and not on_device:
            allows -= {Cause.FLUSH_TO_ZERO}
            allows |= {Cause.FLUSH_TO_ZERO for record in records if record.flushes}
        if listing and not on_device:
            allows -= {Cause.CONTRACTION}
            if not compiler.uses_gpu and self._has(side, code.FUSED):
                allows.add(Cause.CONTRACTION)
        return View(Which(side.name), frozenset(allows), on_device, emitted, records)

    def _strays(self, side: BuiltSide, listing: Listing, site: Site, emitted: Sequence[str]) -> tuple[str, ...]:
        """A site's own call or estimate, where it is listed elsewhere: under an inline function of the system's
        headers, as that of `std::exp(float)` is, or under any earlier line, as clang's `rsqrtss` is."""
        unit, own = self.unit(site), f"{code.call_of(site.operation)}|{code.vector_call_of(site.operation)}"
        if side.build.compiler.uses_gpu:
            return ()
        found: list[str] = []
        if is_function(site) and not code.find(own, emitted):
            project = {Path(os.path.realpath(side.build.root / name)) for name in unit.files}
            unplaced = (items for (path, row), items in listing.items() if not row or path not in project)
            found += (item for items in unplaced for item in items if re.search(own, item))
        has_root = any(item.operation == "sqrt" and item.regions[:1] == site.regions[:1] for item in unit.sites)
        if has_root and site.operation in ("div", "sqrt") and not code.find(f"{code.DIVISION}|sqrt", emitted):
            found += (item for items in listing.values() for item in items if re.search(code.ROOT_ESTIMATE, item))
        return tuple(dict.fromkeys(found))

    @cached_property
    def _shows_bits(self) -> bool:
        """Printed NaNs all agree, so their bits can matter only where something else than a printed real differs."""
        differences = self._baseline.judge.differences(self._baseline.good_run, self._baseline.bad_run)
        fields = (
            [item.good[a:b] for a, b in item.good_spans] + [item.bad[a:b] for a, b in item.bad_spans]
            for item in differences
        )
        return any(not any(re.search(r"\d\.\d|nan|inf", field, re.I) for field in line) for line in fields)
