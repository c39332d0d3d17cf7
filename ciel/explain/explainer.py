"""Gathers the evidence for a confirmed answer, all at once, and adds what follows from it to the result."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from ciel.errors import CielError
from ciel.explain.causes import decide, is_strict
from ciel.explain.conditional import one_sided
from ciel.explain.evidence import Basis, Case, Finding, View
from ciel.explain.experiments import Experiments
from ciel.explain.flags import FlagSearch
from ciel.explain.groups import Group, Grouper, is_function, source_text, steps
from ciel.explain.loops import reduction_parting, vector_parting
from ciel.explain.numbers import SUFFIXES
from ciel.explain.partings import Which, described
from ciel.explain.variants import Variants
from ciel.explain.watching import MOST_GROUPS, Record, Watched, watch
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.localise.trials import Trials
from ciel.machine import instructions as code
from ciel.program.listing import Listing, instructions
from ciel.promote.promotion import Strength
from ciel.result import Culprit, Explanation, Flags, Patch, Result
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Form, ParsedUnit, Site
from ciel.toolchain.arithmetic import Cause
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
    explanation = replace(culprit.explanation, evidence=text, basis=Basis.VALUES.value, side=culprit.flushed_side)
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
        catalogue, runner = self._instrument.catalogue, self._runner
        groups = {number: self._group(site) for number, site in list(self._sites.items())[:MOST_GROUPS]}
        watching = [runner.start(partial(self._watch, side, [*filter(None, groups.values())])) for side in self._sides]
        listings = runner.map(self._listing, self._sides)
        seen = [future.result() for future in watching]
        where = {number: _place(*places.culprits(catalogue, [number])) for number in self._sites}

        def explained(culprit: Culprit) -> Culprit:
            """A conversion stands at the place of what it converts, and seldom has a cause of its own."""
            numbers = [number for number in self._sites if where[number] == _place(culprit)]
            cases = {number: self._case(number, groups.get(number), listings, seen) for number in numbers}
            found: dict[int, Finding] = {}
            for number, case in sorted(cases.items(), key=lambda item: item[1].site.form is Form.CONVERSION):
                if case.site.form is not Form.CONVERSION or not any(item.parting for item in found.values()):
                    found[number] = one_sided(self._instrument, self._sides, case.site) or decide(case)
            known = {number: item for number, item in found.items() if item.cause is not Cause.UNKNOWN}
            first, best = next(iter((known or found).items()))
            self.findings |= dict.fromkeys(numbers, best) | known
            return replace(culprit, cause=best.cause.value, explanation=self._explanation(cases[first], best))

        return tuple(map(explained, culprits))

    def _case(self, number: int, group: Group | None, listings: Sequence[Listing], seen: Sequence[Watched]) -> Case:
        site = self._sites[number]
        records = [item.records.get(group, ()) if group else () for item in seen]
        good, bad = (self._view(*each, site, group) for each in zip(self._sides, listings, records, strict=True))
        spelling = source_text(self._unit(site).files[site.file], site.span)
        return Case(
            site,
            spelling,
            group,
            good,
            bad,
            avoiding_flag=partial(self._experiments.avoiding_flag, number, function=_function_name(site)),
            disturbed=any(item.disturbed for item in seen),
            shows_bits=self._shows_bits,
            openmp=any(side.build.compiler.uses_openmp for side in self._sides),
            needs_wide=self._trials.strength is Strength.WIDE and not self._baseline.context.job.promote,
        )

    def _explanation(self, case: Case, finding: Finding) -> Explanation:
        side = self._baseline.good if finding.side is Which.GOOD else self._baseline.bad
        parting = finding.parting
        if not parting and finding.cause is Cause.MATH_LIBRARY:
            parting = vector_parting(case, side)
        values = described(parting) if parting else None
        on_host = not any(item.build.compiler.uses_gpu for item in self._sides)
        if finding.cause is Cause.REASSOCIATION and finding.basis is Basis.INSTRUCTIONS and on_host:
            values = reduction_parting(self._baseline, self._instrument, self._unit(case.site), case)
        return Explanation(
            evidence=finding.evidence,
            basis=finding.basis.value if finding.basis else None,
            side=finding.side.value if finding.side else None,
            parting=values,
            disturbed=case.disturbed,
            good_instructions=case.good.instructions[:_INSTRUCTIONS_KEPT],
            bad_instructions=case.bad.instructions[:_INSTRUCTIONS_KEPT],
        )

    def flags(self) -> Flags:
        causes = {cause for finding in self.findings.values() for cause in (finding.cause, *finding.also)}
        functions = {_function_name(site) for site in self._sites.values() if is_function(site)}
        return FlagSearch(self._baseline, self._variants, causes or {Cause.UNKNOWN}, functions).run()

    def _unit(self, site: Site) -> ParsedUnit:
        readings = (item for side in self._sides[::-1] for item in self._instrument.readings[side].values())
        return next(item.parsed for item in readings if site.key in item.sites)

    def _group(self, site: Site) -> Group | None:
        compilers = [side.build.compiler for side in self._sides]
        on_host = frozenset().union(*(compiler.allowed(False) for compiler in compilers))
        regroups = bool(on_host & {Cause.REASSOCIATION, Cause.EXCESS_PRECISION, Cause.SIGNED_ZERO, Cause.RECIPROCAL})
        fuses = Cause.CONTRACTION in on_host or any(compiler.uses_gpu for compiler in compilers)
        unit = self._unit(site)
        own = next(item for item in unit.sites if item.key == site.key)
        return Grouper(unit, own, regroups, fuses).group() if site.regions else None

    def _watch(self, side: BuiltSide, groups: Sequence[Group]) -> Watched:
        compiler = side.build.compiler
        if side is self._baseline.good and compiler.uses_gpu:
            views = [View(Which.GOOD, compiler.allowed(on_device), on_device) for on_device in (False, True)]
            if len({site.span for site in self._sites.values()}) == 1 and all(
                is_strict(view, group) for view in views for group in groups
            ):
                return Watched()  # a replay gives the same, and saves starting the GPU
        if not groups or not self._variants.may_start(side):
            return Watched()
        return watch(self._baseline, self._instrument, side, groups)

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
            if not compiler.uses_gpu and any(code.find(code.FUSED, items) for items in listing.values()):
                allows.add(Cause.CONTRACTION)
        return View(Which(side.name), frozenset(allows), on_device, emitted, records)

    def _strays(self, side: BuiltSide, listing: Listing, site: Site, emitted: Sequence[str]) -> tuple[str, ...]:
        """A site's own call or estimate, where it is listed elsewhere: under an inline function of the system's
        headers, as that of `std::exp(float)` is, or under any earlier line, as clang's `rsqrtss` is."""
        unit, own = self._unit(site), f"{code.call_of(site.operation)}|{code.vector_call_of(site.operation)}"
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


def _function_name(site: Site) -> str:
    return site.operation + SUFFIXES.get(site.format, "")


def _place(culprit: Culprit) -> tuple[object, ...]:
    return culprit.file, culprit.line, culprit.column, culprit.end_line, culprit.end_column
