"""Gathers the evidence for a confirmed answer, all at once, and adds what follows from it to the result."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ciel.errors import CielError
from ciel.explain import licences as shown
from ciel.explain.causes import Case, decide, is_strict
from ciel.explain.conditional import one_sided
from ciel.explain.experiments import Experiments
from ciel.explain.flags import FlagSearch
from ciel.explain.groups import Group, Grouper, Step, source_text, walk
from ciel.explain.licences import Cause, View, licences
from ciel.explain.loops import reduction_parting, vector_parting
from ciel.explain.partings import described
from ciel.explain.reasoning import Finding, call_of, is_function, vector_call_of
from ciel.explain.variants import Variants
from ciel.explain.watching import MOST_GROUPS, Capture, Record, capture, nothing
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.localise.trials import Trials
from ciel.program.listing import Listing, instructions
from ciel.promote.promotion import Strength
from ciel.result import Culprit, Explanation, Flags, Patch, Result
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Form, ParsedUnit, Site
from ciel.toolchain.process import StoppedError

T = TypeVar("T")

_INSTRUCTIONS_KEPT = 200


def _attempt(baseline: Baseline, what: str, work: Callable[[], T]) -> T | None:
    """The answer stands whatever goes wrong here: a part that fails is left out, with a warning."""
    try:
        return work()
    except StoppedError:
        raise
    except Exception as error:
        baseline.context.warn(f"could not {what}: {error if isinstance(error, CielError) else repr(error)}")
        return None


def flags_alone(baseline: Baseline) -> Flags | None:
    """For a difference that was not narrowed to expressions."""
    baseline.context.announce("finding the flags that matter")
    search = FlagSearch(baseline, Variants(baseline), {Cause.UNKNOWN}, ())
    return _attempt(baseline, "find the flags that matter", search.run)


def explained(result: Result, baseline: Baseline, instrument: Instrumenter, trials: Trials, sites: Trial) -> Result:
    context = baseline.context
    found: dict[int, Finding] = {}
    if context.job.explain:
        context.announce("explaining")
        explainer = _Explainer(baseline, instrument, trials, sites)
        culprits = _attempt(baseline, "explain the culprits", lambda: explainer.culprits(result.culprits))
        unknown = Explanation(evidence="The explanation failed.")
        culprits = culprits or tuple(
            replace(item, cause=Cause.UNKNOWN.value, explanation=unknown) for item in result.culprits
        )
        found = explainer.findings
        flags = _attempt(baseline, "find the flags that matter", explainer.flags)
        result = replace(result, culprits=culprits, flags=flags)
    if context.job.patch:
        from ciel.explain.patch import make_patch

        context.announce("writing a patch")
        causes = {number: found[number].cause if number in found else Cause.UNKNOWN for number in sites}
        patch = _attempt(baseline, "write a patch", lambda: make_patch(baseline, instrument, causes))
        result = replace(result, patch=patch or Patch(text=None, confirmed=False, summary="Writing it failed."))
    return result


def with_flush(culprit: Culprit) -> Culprit:
    """The checks for exceptions can see a flush in an expression whose operands could not be captured."""
    if culprit.cause != Cause.UNKNOWN.value or not culprit.explanation or culprit.flushed_side not in ("good", "bad"):
        return culprit
    text = f"Only the {culprit.flushed_side} side gives zero here in place of a subnormal."
    explanation = replace(culprit.explanation, evidence=text, basis="values", side=culprit.flushed_side)
    return replace(culprit, cause=Cause.FLUSH_TO_ZERO.value, explanation=explanation)


class _Explainer:
    def __init__(self, baseline: Baseline, instrument: Instrumenter, trials: Trials, sites: Trial) -> None:
        self._baseline, self._instrument, self._trials, self._numbers = baseline, instrument, trials, sites
        self._sites = {number: instrument.catalogue.sites[number] for number in sorted(sites)}
        self._sides, self._runner = (baseline.good, baseline.bad), baseline.context.runner
        self._variants = Variants(baseline)
        self._experiments = Experiments(baseline, instrument, trials, sites, self._variants)
        self.findings: dict[int, Finding] = {}

    def culprits(self, culprits: Sequence[Culprit]) -> tuple[Culprit, ...]:
        groups = {
            number: group for number, site in list(self._sites.items())[:MOST_GROUPS] if (group := self._group(site))
        }
        watched = list(groups.values())
        capturing = [self._runner.start(partial(self._capture, side, watched)) for side in self._sides[::-1]]
        listings = self._runner.map(self._listing, self._sides)
        captures = [future.result() for future in capturing][::-1]
        disturbed, bits = any(item.disturbed for item in captures), self._shows_bits()
        best: dict[tuple[object, ...], tuple[Finding, Explanation]] = {}
        # A conversion stands at the place of what it converts, and seldom has a cause of its own.
        for number, site in sorted(self._sites.items(), key=lambda item: item[1].form is Form.CONVERSION):
            (culprit,) = places.culprits(self._instrument.catalogue, [number])
            if (known := best.get(_place(culprit))) and known[0].parting and site.form is Form.CONVERSION:
                self.findings[number] = known[0]
                continue
            group = groups.get(number)
            records = [item.records[list(groups).index(number)] if group else () for item in captures]
            good, bad = (self._view(*each, site, group) for each in zip(self._sides, listings, records, strict=True))
            spelling = source_text(self._unit(site).files[site.file], site.span)
            case = Case(
                site,
                spelling,
                group,
                good,
                bad,
                good_records=records[0],
                bad_records=records[1],
                disturbed=disturbed,
                shows_bits=bits,
                openmp=any(side.build.compiler.configuration.has_flag("-[fq]openmp.*") for side in self._sides),
                needs_wide=self._trials.strength is Strength.WIDE and not self._baseline.context.job.promote,
                mends=partial(self._experiments.mends, number),
            )
            finding = one_sided(self._instrument, self._sides, site) or decide(case)
            if not known or (known[0].cause is Cause.UNKNOWN and finding.cause is not Cause.UNKNOWN):
                best[_place(culprit)] = finding, self._explanation(case, finding)
            self.findings[number] = best[_place(culprit)][0] if finding.cause is Cause.UNKNOWN else finding
        return tuple(
            replace(item, cause=best[_place(item)][0].cause.value, explanation=best[_place(item)][1])
            for item in culprits
        )

    def _explanation(self, case: Case, finding: Finding) -> Explanation:
        side = self._baseline.good if finding.side == "good" else self._baseline.bad
        parting = finding.parting
        if not parting and finding.cause is Cause.MATH_LIBRARY:
            parting = vector_parting(case, side)
        values = described(case.group, parting) if case.group and parting else None
        on_host = not any(item.build.compiler.uses_gpu for item in self._sides)
        if finding.cause is Cause.REASSOCIATION and finding.basis == "instructions" and on_host:
            values = reduction_parting(self._baseline, self._instrument, self._unit(case.site), case)
        return Explanation(
            evidence=finding.evidence,
            basis=finding.basis,
            side=finding.side,
            parting=values,
            disturbed=case.disturbed,
            good_instructions=case.good.instructions[:_INSTRUCTIONS_KEPT],
            bad_instructions=case.bad.instructions[:_INSTRUCTIONS_KEPT],
        )

    def flags(self) -> Flags:
        causes = {cause for finding in self.findings.values() for cause in (finding.cause, *finding.also)}
        functions = {
            site.operation + "f" * (site.format.value == "f") for site in self._sites.values() if is_function(site)
        }
        return FlagSearch(self._baseline, self._variants, causes or {Cause.UNKNOWN}, functions).run()

    def _unit(self, site: Site) -> ParsedUnit:
        readings = (item for side in self._sides[::-1] for item in self._instrument.readings[side].values())
        return next(item.parsed for item in readings if site.key in item.sites)

    def _group(self, site: Site) -> Group | None:
        compilers = [side.build.compiler for side in self._sides]
        on_host = frozenset().union(*(licences(compiler, False) for compiler in compilers))
        regroups = bool(on_host & {Cause.REASSOCIATION, Cause.EXCESS_PRECISION, Cause.SIGNED_ZERO, Cause.RECIPROCAL})
        fuses = Cause.CONTRACTION in on_host or any(compiler.uses_gpu for compiler in compilers)
        unit = self._unit(site)
        own = next(item for item in unit.sites if item.key == site.key)
        return Grouper(unit, own, regroups, fuses).group() if site.regions else None

    def _capture(self, side: BuiltSide, groups: Sequence[Group]) -> Capture:
        compiler = side.build.compiler
        if side is self._baseline.good and compiler.uses_gpu:
            views = [View("good", licences(compiler, on_device), on_device, ()) for on_device in (False, True)]
            if len({site.span for site in self._sites.values()}) == 1 and all(
                is_strict(view, group) for view in views for group in groups
            ):
                return nothing(groups)  # a replay gives the same, and saves starting the GPU
        if not groups or not self._variants.may_start(side):
            return nothing(groups)
        return capture(self._baseline, self._instrument, side, groups)

    def _listing(self, side: BuiltSide) -> Listing:
        readings = self._instrument.readings[side]
        units = [unit for unit, reading in readings.items() if self._instrument.held_by(reading, self._numbers)]
        merged: Listing = {}
        for listing in self._runner.map(lambda unit: instructions(side.build, unit, self._runner), units):
            for place, emitted in listing.items():
                merged.setdefault(place, []).extend(emitted)
        return merged

    def _view(
        self, side: BuiltSide, listing: Listing, records: Sequence[Record], site: Site, group: Group | None
    ) -> View:
        file, compiler = self._unit(site).files[site.file], side.build.compiler
        path = Path(os.path.realpath(side.build.root / site.file))
        lines = range(file.line(site.span[0]), file.line(site.span[1]) + 1)
        emitted = tuple(item for line in lines for item in listing.get((path, line), ()))
        if not emitted and group:  # fused or regrouped into a neighbour's line
            near = {file.line(node.site.operator[0]) for node in walk(group.root) if isinstance(node, Step)}
            emitted = tuple(item for line in sorted(near) for item in listing.get((path, line), ()))
        emitted += self._strays(side, listing, site, emitted)
        is_kernel = not emitted or any(item.endswith(";") or item.startswith(("v_", "s_")) for item in emitted)
        on_device = records[0].on_device if records else compiler.uses_gpu and is_kernel
        held = set(licences(compiler, on_device))
        if records and not on_device:
            held -= {Cause.FLUSH_TO_ZERO}
            held |= {Cause.FLUSH_TO_ZERO} if any(record.flushes for record in records) else set()
        everything = View(
            side.name, frozenset(), on_device, tuple(item for items in listing.values() for item in items)
        )
        if listing and not on_device:
            held -= {Cause.CONTRACTION}
            held |= {Cause.CONTRACTION} if everything.shows(shown.FUSED) and not compiler.uses_gpu else set()
        return View(side.name, frozenset(held), on_device, emitted)

    def _strays(self, side: BuiltSide, listing: Listing, site: Site, emitted: Sequence[str]) -> tuple[str, ...]:
        """A site's own call or estimate, where it is listed elsewhere: under an inline function of the system's
        headers, as that of `std::exp(float)` is, or under any earlier line, as clang's `rsqrtss` is."""
        unit, line = self._unit(site), View(side.name, frozenset(), False, tuple(emitted))
        if side.build.compiler.uses_gpu:
            return ()
        found: list[str] = []
        if is_function(site) and not line.shows(own := f"{call_of(site.operation)}|{vector_call_of(site.operation)}"):
            project = {Path(os.path.realpath(side.build.root / name)) for name in unit.files}
            unplaced = (items for (path, row), items in listing.items() if not row or path not in project)
            found += (item for items in unplaced for item in items if re.search(own, item))
        has_root = any(item.operation == "sqrt" and item.regions[:1] == site.regions[:1] for item in unit.sites)
        if has_root and site.operation in ("div", "sqrt") and not line.shows(f"{shown.DIVISION}|sqrt"):
            found += (item for items in listing.values() for item in items if re.search(shown.ROOT_ESTIMATE, item))
        return tuple(dict.fromkeys(found))

    def _shows_bits(self) -> bool:
        """Printed NaNs all agree, so their bits can matter only where something else than a printed real differs."""
        differences = self._baseline.judge.differences(self._baseline.good_run, self._baseline.bad_run)
        fields = (
            [item.good[a:b] for a, b in item.good_spans] + [item.bad[a:b] for a, b in item.bad_spans]
            for item in differences
        )
        return any(not any(re.search(r"\d\.\d|nan|inf", field, re.I) for field in line) for line in fields)


def _place(culprit: Culprit) -> tuple[object, ...]:
    return culprit.file, culprit.line, culprit.column, culprit.end_line, culprit.end_column
