"""Gathers the evidence for a confirmed answer, all at once, and adds what follows from it to the result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ciel.explain.causes import decide
from ciel.explain.conditional import one_sided
from ciel.explain.evidence import Basis, Case, Finding, View
from ciel.explain.examiner import Examiner
from ciel.explain.experiments import Experiments
from ciel.explain.flags import FlagSearch
from ciel.explain.groups import Group, is_function
from ciel.explain.loops import reduction_parting, vector_parting
from ciel.explain.numbers import SUFFIXES
from ciel.explain.partings import Which, described
from ciel.explain.variants import Variants
from ciel.explain.watching import Watched
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.localise.trials import Trials
from ciel.promote.promotion import Strength
from ciel.result import Culprit, Explanation, Flags, Patch, Result
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Form, Site
from ciel.toolchain.arithmetic import Cause

_INSTRUCTIONS_KEPT = 200


def flags_alone(baseline: Baseline, trigger: bool = True) -> Flags | None:
    """For a difference that was not narrowed to expressions. None if no flag was tried."""
    search = FlagSearch(baseline, Variants(baseline), {Cause.UNKNOWN}, ())
    return baseline.context.attempt("find the flags that matter", lambda: search.run(trigger))


def explained(result: Result, baseline: Baseline, instrument: Instrumenter, trials: Trials, sites: Trial) -> Result:
    context = baseline.context
    found: dict[int, Finding] = {}
    if context.job.explain:
        context.announce("explaining")
        explainer = _Explainer(baseline, instrument, trials, sites)
        culprits = context.attempt("explain the culprits", lambda: explainer.culprits(result.culprits))
        unknown = Explanation(evidence="The explanation failed.")
        culprits = culprits or tuple(
            replace(item, cause=Cause.UNKNOWN.value, explanation=unknown) for item in result.culprits
        )
        found = explainer.findings
        flags = context.attempt("find the flags that matter", explainer.flags)
        result = replace(result, culprits=culprits, flags=flags)
    if context.job.patch:
        from ciel.explain.patch import make_patch

        context.announce("writing a patch")
        causes = {number: found[number].cause if number in found else Cause.UNKNOWN for number in sites}
        patch = context.attempt("write a patch", lambda: make_patch(baseline, instrument, causes))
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
        self._variants, self._examiner = Variants(baseline), Examiner(baseline, instrument, sites)
        self._experiments = Experiments(baseline, instrument, trials, sites, self._variants)
        self.findings: dict[int, Finding] = {}

    def culprits(self, culprits: Sequence[Culprit]) -> tuple[Culprit, ...]:
        catalogue, runner = self._instrument.catalogue, self._runner
        groups = self._examiner.groups()
        watching = [runner.start(partial(self._watch, side, groups)) for side in self._sides]
        self._examiner.listings()
        seen = [future.result() for future in watching]
        where = {number: _place(*places.culprits(catalogue, [number])) for number in self._sites}

        def explained(culprit: Culprit) -> Culprit:
            """A conversion stands at the place of what it converts, and seldom has a cause of its own."""
            numbers = [number for number in self._sites if where[number] == _place(culprit)]
            cases = {number: self._case(number, seen) for number in numbers}
            found: dict[int, Finding] = {}
            for number, case in sorted(cases.items(), key=lambda item: item[1].site.form is Form.CONVERSION):
                if case.site.form is not Form.CONVERSION or not any(item.parting for item in found.values()):
                    found[number] = one_sided(self._instrument, self._sides, case.site) or decide(case)
            known = {number: item for number, item in found.items() if item.cause is not Cause.UNKNOWN}
            first, best = next(iter((known or found).items()))
            self.findings |= dict.fromkeys(numbers, best) | known
            return replace(culprit, cause=best.cause.value, explanation=self._explanation(cases[first], best))

        return tuple(map(explained, culprits))

    def _case(self, number: int, seen: Sequence[Watched]) -> Case:
        site = self._sites[number]
        return replace(
            self._examiner.case(site, seen),
            avoiding_flag=partial(self._experiments.avoiding_flag, number, function=_function_name(site)),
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
            values = reduction_parting(self._baseline, self._instrument, self._examiner.unit(case.site), case)
        return Explanation(
            evidence=finding.evidence,
            basis=finding.basis.value if finding.basis else None,
            side=finding.side.value if finding.side else None,
            parting=values,
            disturbed=case.disturbed,
            good_instructions=case.good.instructions[:_INSTRUCTIONS_KEPT],
            bad_instructions=case.bad.instructions[:_INSTRUCTIONS_KEPT],
        )

    def flags(self) -> Flags | None:
        causes = {cause for finding in self.findings.values() for cause in (finding.cause, *finding.also)}
        functions = {_function_name(site) for site in self._sites.values() if is_function(site)}
        return FlagSearch(self._baseline, self._variants, causes or {Cause.UNKNOWN}, functions).run()

    def _watch(self, side: BuiltSide, groups: Sequence[Group]) -> Watched:
        compiler = side.build.compiler
        if side is self._baseline.good and compiler.uses_gpu:
            views = [View(Which.GOOD, compiler.allowed(on_device), on_device) for on_device in (False, True)]
            if len({site.span for site in self._sites.values()}) == 1 and all(
                view.is_strict(group) for view in views for group in groups
            ):
                return Watched()  # a replay gives the same, and saves starting the GPU
        if not groups or not self._variants.may_start(side):
            return Watched()
        return self._examiner.watch(side, groups)


def _function_name(site: Site) -> str:
    return site.operation + SUFFIXES.get(site.format, "")


def _place(culprit: Culprit) -> tuple[object, ...]:
    return culprit.file, culprit.line, culprit.column, culprit.end_line, culprit.end_column
