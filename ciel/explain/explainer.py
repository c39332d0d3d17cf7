"""Gathers the evidence for a confirmed answer, all at once, and adds what follows from it to the result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial

from ciel.explain.causes import decide
from ciel.explain.conditional import one_sided
from ciel.explain.evidence import Basis, Case, Finding, View
from ciel.explain.examiner import Examiner
from ciel.explain.experiments import Experiments
from ciel.explain.flag_scope import with_files
from ciel.explain.flags import FlagSearch
from ciel.explain.groups import Group, Grouper, is_function, recovers_error
from ciel.explain.loops import reduction_parting, vector_parting
from ciel.explain.numbers import SUFFIXES
from ciel.explain.partings import Which, described
from ciel.explain.twins import twins
from ciel.explain.variants import Variants
from ciel.explain.watching import Watched
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.reading import Catalogue
from ciel.localise.trials import Trials
from ciel.promote.promotion import Strength
from ciel.result import Culprit, Explanation, Flags, Located, Patch, Result
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source.model import Form, Site
from ciel.toolchain.arithmetic import Cause


def flags_alone(baseline: Baseline, trigger: bool = True) -> Flags | None:
    """For a difference that was not narrowed to expressions. None if no flag was tried."""
    search = FlagSearch(baseline, Variants(baseline), {Cause.UNKNOWN}, ())
    return baseline.context.attempt("find the flags that matter", lambda: search.run(trigger))


def explained(
    result: Result,
    baseline: Baseline,
    instrument: Instrumenter,
    trials: Trials,
    sites: Trial,
    beside_flags: Callable[[], object] = lambda: None,
) -> Result:
    """`beside_flags` starts other work when the search for flags begins."""
    context = baseline.context
    found: dict[int, Finding] = {}
    examiner = Examiner(baseline, instrument, sites)
    if context.job.explain:
        context.announce("explaining")
        explainer = _Explainer(baseline, instrument, trials, sites, examiner)
        culprits = context.attempt("explain the culprits", lambda: explainer.culprits(result.culprits))
        unknown = Explanation(evidence="The explanation failed.")
        culprits = culprits or tuple(
            replace(item, cause=Cause.UNKNOWN.value, explanation=unknown) for item in result.culprits
        )
        found = explainer.findings
        beside_flags()
        flags = context.attempt("find the flags that matter", explainer.flags)
        flags = with_files(flags, baseline, instrument, sites)
        result = replace(result, culprits=culprits, flags=flags)
    causes = {number: found[number].cause if number in found else Cause.UNKNOWN for number in sorted(sites)}
    twinned = context.attempt("look for twins", lambda: twins(instrument.catalogue, examiner, causes)) or {}
    culprits = tuple(_with_twins(culprit, instrument.catalogue, twinned) for culprit in result.culprits)
    result = replace(result, culprits=culprits)
    if context.job.patch:
        context.announce("writing a patch")
        more = {twin: causes[number] for number, own in twinned.items() for twin in own}
        patch = context.attempt("write a patch", lambda: _patch(baseline, instrument, causes, more))
        result = replace(result, patch=patch or Patch(text=None, confirmed=False, summary="Writing it failed."))
    return result


def _with_twins(culprit: Culprit, catalogue: Catalogue, twinned: Mapping[int, Sequence[int]]) -> Culprit:
    own = [twin for number in _sites_at(culprit, catalogue, twinned) for twin in twinned[number]]
    names = [item.name for item in fields(Located)]
    found = (Located(**{name: getattr(twin, name) for name in names}) for twin in places.culprits(catalogue, own))
    return replace(culprit, twins=tuple(twin for twin in found if places.extent(twin) != places.extent(culprit)))


def _patch(
    baseline: Baseline, instrument: Instrumenter, culprits: Mapping[int, Cause], twins: Mapping[int, Cause]
) -> Patch:
    from ciel.explain.patch import make_patch

    patch = make_patch(baseline, instrument, {**culprits, **twins})
    if twins and not patch.confirmed and (patch := make_patch(baseline, instrument, culprits)).confirmed:
        return replace(patch, summary=f"{patch.summary} It leaves out the twins: no patch with them was confirmed.")
    return patch


def without_contradiction(result: Result) -> Result:
    """A side can be nearer in one operation and further off in the output. Then only the output's verdict is given."""
    at_output = {number.nearer for number in result.numbers} - {None, "neither"}

    def checked(culprit: Culprit) -> Culprit:
        explanation = culprit.explanation
        if not explanation or not explanation.parting or not at_output or explanation.parting.nearer in at_output:
            return culprit
        return replace(culprit, explanation=replace(explanation, parting=replace(explanation.parting, nearer=None)))

    return replace(result, culprits=tuple(map(checked, result.culprits)))


def with_flush(culprit: Culprit) -> Culprit:
    """The checks for exceptions can see a flush in an expression whose operands could not be captured."""
    if culprit.cause != Cause.UNKNOWN.value or not culprit.explanation or culprit.flushed_side not in ("good", "bad"):
        return culprit
    text = f"Only the {culprit.flushed_side} side gives zero here in place of a subnormal."
    explanation = replace(culprit.explanation, evidence=text, basis=Basis.VALUES.value, side=culprit.flushed_side)
    return replace(culprit, cause=Cause.FLUSH_TO_ZERO.value, explanation=explanation)


class _Explainer:
    def __init__(
        self, baseline: Baseline, instrument: Instrumenter, trials: Trials, sites: Trial, examiner: Examiner
    ) -> None:
        self._baseline, self._instrument, self._trials, self._numbers = baseline, instrument, trials, sites
        self._sites = {number: instrument.catalogue.sites[number] for number in sorted(sites)}
        self._sides, self._runner = (baseline.good, baseline.bad), baseline.context.runner
        self._variants, self._examiner = Variants(baseline), examiner
        self._experiments = Experiments(baseline, instrument, trials, sites, self._variants)
        self.findings: dict[int, Finding] = {}

    def culprits(self, culprits: Sequence[Culprit]) -> tuple[Culprit, ...]:
        catalogue, runner = self._instrument.catalogue, self._runner
        groups = self._examiner.groups()
        watching = [runner.start(partial(self._watch, side, groups)) for side in self._sides]
        self._examiner.listings()
        seen = [future.result() for future in watching]

        def explained(culprit: Culprit) -> Culprit:
            """A conversion stands at the place of what it converts, and seldom has a cause of its own."""
            numbers = _sites_at(culprit, catalogue, self._sites)
            cases = {number: replace(self._case(number, seen), effect=culprit.effect) for number in numbers}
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
        widest = (
            Grouper(self._examiner.unit(case.site), case.group.culprit, regroups=True).group() if case.group else None
        )
        if values and (finding.cause is Cause.ROUNDING_MODE or (widest and recovers_error(widest))):
            values = replace(values, precise=None, nearer=None)
        explanation = finding.explanation(case.good.instructions, case.bad.instructions)
        return replace(explanation, parting=values, disturbed=case.disturbed)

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


def _sites_at(culprit: Culprit, catalogue: Catalogue, among: Iterable[int]) -> list[int]:
    return [
        number for number in among if places.extent(*places.culprits(catalogue, [number])) == places.extent(culprit)
    ]
