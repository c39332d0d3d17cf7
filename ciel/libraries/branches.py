"""Blames an `#if` that gives the sides different arithmetic, as hand-written SIMD code does for each instruction set.

    #ifdef __FMA__
        return _mm_fmadd_ps(a, b, c);
    #else
        return _mm_add_ps(_mm_mul_ps(a, b), c);
    #endif

No promotion can make those two agree. So one side, the taker, is compiled with the arm that the other takes, and with
the arithmetic in that arm promoted on both. The search is among such directives and the ordinary sites together.
"""

import contextlib
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ciel.errors import BuildError
from ciel.explain.evidence import Basis, Finding
from ciel.explain.partings import Which
from ciel.instrument import places
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.promotion import Promotion
from ciel.instrument.reading import Reading
from ciel.libraries.answer import Oracle, concluded, promoted_culprits, with_finding
from ciel.localise import suspicion
from ciel.localise.localiser import is_wanted
from ciel.oracle import Observation
from ciel.program.job import Job
from ciel.promote.edits import FileEdit, Replace, at_offsets
from ciel.result import Culprit, Result
from ciel.search import Ending, Entry, Trial, minimise
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source import lexer
from ciel.source.conditionals import Conditional, conditionals
from ciel.source.model import Form, ParsedUnit, Site
from ciel.source.text import EXPANSION_LIMIT, readable
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.memo import Memo

_SIMD = re.compile(r"\b(_mm\d*_\w+|__m\d+d?|float\d+x\d+_t|v\w+_f(32|64)|vector_size)\b")
_FUSED = re.compile(r"\b(_mm\d*_\w*fn?m(add|sub)\w+|vfm[as]\w+|fma[fl]?)\b")
_VECTOR_TYPE = re.compile(r"\b(?:_mm|__m)(256|512)|vector_size ?\( ?(\d+)")
_DECIMAL = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_ESTIMATES = {
    Cause.APPROX_FUNCTION: re.compile(r"\b(_mm\d*_\w*rsqrt\w+|vrsqrte\w+)"),
    Cause.RECIPROCAL: re.compile(r"\b(_mm\d*_\w*rcp\w+|vrecpe\w+)"),
}


@dataclass(frozen=True)
class _Dispute:
    """A directive at which the sides part, and a unit of each that shows it."""

    conditional: Conditional
    units: Mapping[BuiltSide, ParsedUnit]

    def text(self, side: BuiltSide) -> str:
        """Of the arm that a side takes."""
        unit, arm = self.units[side], self.conditional.taken(self.units[side])
        return lexer.one_line(unit.files[self.conditional.file].text[slice(*arm.body)]) if arm else ""

    def sites(self, side: BuiltSide) -> list[Site]:
        return self.conditional.sites(self.units[side])

    def is_wanted(self, job: Job) -> bool:
        """False if `--file` or `--function` leaves all of its arithmetic out."""
        sites = [site for side in self.units for site in self.sites(side)]
        return not sites or any(is_wanted(site, job) for site in sites)

    @property
    def is_arithmetic(self) -> bool:
        computes = (site.form is not Form.CONVERSION for side in self.units for site in self.sites(side))
        return any(computes) or any(_SIMD.search(self.text(side)) for side in self.units)


@dataclass(frozen=True)
class _OtherArms(Probe):
    """Promotes, and makes a side take the arms that `others`, the other side's readings by their units' keys, took."""

    promotion: Promotion
    forced: Sequence[Conditional]
    others: Mapping[str, Reading]

    def points(self) -> Points:
        return self.promotion.points()

    def kind(self) -> Hashable:
        return self.promotion.kind()

    def change(self, target: Target, points: Points) -> Change:
        other = self.others.get(target.unit.key)
        edits = [edit for item in self.forced for edit in _forcing(item, other.parsed)] if other else []
        if not edits:
            return self.promotion.change(target, points)
        borrowed = replace(target, reading=other)
        change = self.promotion.change(borrowed, points)
        return replace(change, edits=(), copies=borrowed.copies([*change.edits, *edits]))

    def change_fortran(self, target: Target, points: Points) -> Change:
        return self.promotion.change_fortran(target, points)

    def runtime(self, compiler: Compiler) -> Runtime:
        return self.promotion.runtime(compiler)


def _forcing(conditional: Conditional, unit: ParsedUnit) -> Iterator[FileEdit]:
    taken = conditional.taken(unit)
    for arm in conditional.arms if conditional.is_reached(unit) else ():
        if arm.word != "else":
            text = f"#{'if' if arm is conditional.arms[0] else 'elif'} {int(arm is taken)}"
            yield conditional.file, at_offsets(Replace(arm.directive, text))


def blame_branches(
    draft: Result, baseline: Baseline, instrument: Instrumenter, any_code: bool = False
) -> Result | None:
    """None, at no cost of a build, unless an `#if` gives the sides different arithmetic. With `any_code`, which is
    for when that has failed, unless one gives them something else."""
    if baseline.good.build.compiler.uses_gpu or baseline.bad.build.compiler.uses_gpu:
        return None
    for taker, giver in ((baseline.bad, baseline.good), (baseline.good, baseline.bad)):
        disputes = list(_disputes(instrument, taker, giver))
        if any(dispute.is_arithmetic != any_code for dispute in disputes):
            baseline.context.announce(f"giving the {taker.name} side the other's arms of each #if")
            search = _Search(baseline, instrument, taker, giver, disputes)
            result = search.result(draft, any_code)
            if result or search.has_built:
                return result
    return None


def _disputes(instrument: Instrumenter, taker: BuiltSide, giver: BuiltSide) -> Iterator[_Dispute]:
    given = {unit.key: reading.parsed for unit, reading in instrument.readings[giver].items()}
    seen: set[Conditional] = set()
    for unit, reading in instrument.readings[taker].items():
        own, other = reading.parsed, given.get(unit.key)
        if not other or other is own or other.fortran:
            continue
        for item in conditionals(other):
            is_same_file = item.file in own.files and own.files[item.file].text == other.files[item.file].text
            parts = item.taken(own) != item.taken(other) or not item.is_reached(own)
            if is_same_file and item.is_reached(other) and parts and item not in seen:
                seen.add(item)
                yield _Dispute(item, {taker: own, giver: other})


class _Search:
    """Directives are numbered after the sites."""

    def __init__(
        self, baseline: Baseline, instrument: Instrumenter, taker: BuiltSide, giver: BuiltSide, disputes: list[_Dispute]
    ) -> None:
        self._baseline, self._instrument, self._taker, self._giver = baseline, instrument, taker, giver
        self._disputes = dict(enumerate(disputes, len(instrument.catalogue.sites) + 1))
        self._others = {unit.key: reading for unit, reading in instrument.readings[giver].items()}
        self._runs: Memo[Observation | None] = Memo()
        self.has_built = False
        """Whether the taker's compiler accepts the other side's code."""

    def result(self, draft: Result, any_code: bool) -> Result | None:
        catalogue = self._instrument.catalogue
        shared = {catalogue.numbers[key] for reading in self._others.values() for key in reading.sites}
        shared -= self._within(frozenset(self._disputes))
        shared = {number for number in shared if is_wanted(catalogue.sites[number], self._baseline.context.job)}
        entries = [
            replace(entry, weight=min(entry.weight, 10.0)) for entry in suspicion.entries(catalogue, shared, {}, ())
        ]
        entries += [Entry(n, (item.conditional.file,), suspicion.SUSPECT) for n, item in self._disputes.items()]
        oracle = Oracle(self._baseline, self._pair)
        found = minimise(entries, oracle, suspect=suspicion.SUSPECT)
        needed = [n for n in sorted(found.sites & self._disputes.keys()) if any_code or self._disputes[n].is_arithmetic]
        if found.ending is not Ending.MINIMAL or not needed:
            return None
        if not all(self._disputes[number].is_wanted(self._baseline.context.job) for number in needed):
            return None
        # An `#if` that only chooses a type or a header is needed to compile the others.
        blamed = [number for number in needed if any(map(self._disputes[number].sites, self._disputes[number].units))]
        answer = [self._blamed(number, needed, oracle.effect(found.sites, number)) for number in blamed or needed]
        sites = found.sites.difference(self._disputes)
        answer += promoted_culprits(self._baseline, self._instrument, sites, lambda n: oracle.effect(found.sites, n))
        how = f"the {self._giver.name} side's arm of each such #if on both"
        if sites:
            how += ", and the other expressions computed exactly"
        return concluded(draft, self._baseline, answer, how)

    def _within(self, trial: Trial) -> set[int]:
        numbers = self._instrument.catalogue.numbers
        return {
            numbers[site.key] for n in trial & self._disputes.keys() for site in self._disputes[n].sites(self._giver)
        }

    def _pair(self, trial: Trial) -> tuple[Observation, Observation] | None:
        promotion = Promotion(trial.difference(self._disputes) | self._within(trial))
        forced = [self._disputes[number].conditional for number in sorted(trial & self._disputes.keys())]
        taken = self._run(self._taker, trial, _OtherArms(promotion, forced, self._others))
        self.has_built |= taken is not None and len(forced) == len(self._disputes)
        given = self._run(self._giver, promotion.sites, promotion) if taken else None
        if not (taken and given):
            return None
        return (given, taken) if self._giver is self._baseline.good else (taken, given)

    def _run(self, side: BuiltSide, key: Trial, probe: Probe) -> Observation | None:
        def run() -> Observation | None:
            with contextlib.suppress(BuildError):
                program = self._instrument.build(side, [probe], leave_out=False)
                return side.run_once(program, self._baseline.timeout(side))
            return None

        return self._runs.get((side, key), run) if key else self._baseline.plain_run(side)

    def _blamed(self, number: int, needed: Sequence[int], effect: float | None) -> Culprit:
        dispute, bad = self._disputes[number], self._baseline.bad
        conditional, catalogue = dispute.conditional, self._instrument.catalogue
        file = dispute.units[bad].files[conditional.file]
        begin, end = conditional.arms[0].directive
        directive = readable(lexer.one_line(file.text[begin:end]))
        finding = _cause(dispute, [self._disputes[other] for other in needed], directive)
        sites = [site for site in dispute.sites(bad) if site.form is not Form.CONVERSION]
        if sites:
            site = max(sites, key=lambda site: _telling(site, finding.cause))
            (culprit,) = places.culprits(catalogue, [catalogue.numbers[site.key]])
        else:
            span = begin * EXPANSION_LIMIT, end * EXPANSION_LIMIT
            near = [site.function for side in dispute.units for site in dispute.sites(side)]
            culprit = places.culprit_at(file, span, near[0] if near else "", ("#if",))
        return with_finding(replace(culprit, effect=effect), finding)


def _telling(site: Site, cause: Cause) -> tuple[bool, bool, bool]:
    is_fused, is_sum = site.operation == "fma", site.operation in ("add", "sub", "fma")
    return is_fused if cause is Cause.CONTRACTION else site.accumulates, site.in_loop, is_sum


def _cause(dispute: _Dispute, needed: Sequence[_Dispute], directive: str) -> Finding:
    """`needed` are all the directives of the answer, of which another may choose the width of this one's vectors."""
    sides = list(dispute.units)
    start = f"`{directive}` gives the sides different code"
    for cause, pattern in _ESTIMATES.items():
        if alone := _only(dispute, pattern):
            text = f"{start}, and only the {alone[0].name} side's uses the estimate {alone[1]}."
            return Finding(cause, Basis.SOURCE, Which(alone[0].name), text)
    shapes = [{_shape(item, side) for item in needed} for side in sides]
    sums = [site for side in sides for site in dispute.sites(side) if site.operation in ("add", "sub", "fma")]
    fused = _only(dispute, _FUSED)
    if shapes[0] != shapes[1] and (not fused or any(site.accumulates for site in sums)):
        text = f"{start}, with another number of SIMD lanes, so they add in different orders."
        return Finding(Cause.REASSOCIATION, Basis.SOURCE, Which.BOTH, text)
    if shapes[0] == shapes[1] and len({_numbers(dispute.text(side)) for side in sides}) > 1:
        return Finding(Cause.PREPROCESSOR, Basis.SOURCE, Which.BOTH, f"{start}, with other numbers in it.")
    if fused:
        text = f"{start}, and only the {fused[0].name} side's calls {fused[1]}, which rounds once."
        return Finding(Cause.CONTRACTION, Basis.SOURCE, Which(fused[0].name), text)
    if sums and all(site.operation in ("add", "mul") for side in sides for site in dispute.sites(side)):
        return Finding(Cause.REASSOCIATION, Basis.SOURCE, Which.BOTH, f"{start}, which adds in another order.")
    return Finding(Cause.PREPROCESSOR, Basis.SOURCE, Which.BOTH, f"{start}.")


def _numbers(text: str) -> frozenset[float]:
    """Those that are written in it, but zero."""
    return frozenset(map(float, _DECIMAL.findall(text))) - {0.0}


def _only(dispute: _Dispute, pattern: re.Pattern[str]) -> tuple[BuiltSide, str] | None:
    """The side whose arm alone matches, and the match."""
    found = [(side, match[0]) for side in dispute.units if (match := pattern.search(dispute.text(side)))]
    return found[0] if len(found) == 1 else None


def _shape(dispute: _Dispute, side: BuiltSide) -> int:
    """The bits in the widest vector of a side's arm; 0 if it has none."""
    text = dispute.text(side)
    widths = [int(bits) if bits else 8 * int(size) for bits, size in _VECTOR_TYPE.findall(text)]
    return max(widths, default=128 if _SIMD.search(text) else 0)
