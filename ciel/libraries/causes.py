"""Why a call into a header gives two results, and the way down to an instruction that shows it.

Each side's instructions beneath the call suggest causes. Then the sides are rebuilt with one
cause after another turned off, and a call's cause is the one with which it stops differing.
"""

import functools
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.detect.binary_lines import spelled
from ciel.errors import BuildError
from ciel.explain.evidence import INSTRUCTIONS_KEPT, Basis
from ciel.instrument import places
from ciel.instrument.probe import Change, Points, Probe, Target
from ciel.libraries.headers import OWN_EVIDENCE, HeaderCalls
from ciel.libraries.listing import Disassembly, Operation
from ciel.machine import instructions as code
from ciel.result import Culprit, Explanation, Frame
from ciel.search import OutOfBudgetError
from ciel.sides.built import BuiltSide
from ciel.source.ownership import is_vendored
from ciel.toolchain.arithmetic import Cause
from ciel.values.search import Experiments, Found

_SUM = rf"{code.SUM}|{code.FUSED}|\bv?h?(sub|add)[sp][sd]"
_ONE_SIDED = (
    (Cause.EXCESS_PRECISION, code.X87, "keeps values in the x87's registers"),
    (Cause.APPROX_FUNCTION, code.ROOT_ESTIMATE, "uses an estimate"),
    (Cause.RECIPROCAL, code.RECIPROCAL_ESTIMATE, "uses an estimate"),
    (Cause.MATH_LIBRARY, code.VECTOR_CALL, "calls a vector library"),
    (Cause.CONTRACTION, code.FUSED, "uses FMAs"),
)
_BY_FLAG = {
    Cause.CONTRACTION: (code.FUSED, "fuse"),
    Cause.REASSOCIATION: (f"{_SUM}|{code.PRODUCT}", "regroup"),
    Cause.RECIPROCAL: (f"{code.PRODUCT}|{code.DIVISION}", "multiply by a reciprocal"),
    Cause.COMPLEX_RANGE: (f"{code.PRODUCT}|{code.DIVISION}", "ignore the range of complex numbers"),
    Cause.FINITE_MATH: (".", "assume finite values"),
}
_NO_FMA = ("-mno-fma", "-mno-avx512f")
"""A library that sees `__FMA__` asks for the instruction by name, which -ffp-contract=off does not stop."""


@dataclass(frozen=True)
class _Suspicion:
    cause: Cause
    side: str
    evidence: str
    operation: Operation | None


@dataclass
class _Case:
    culprit: Culprit
    callee: str
    beneath: Mapping[BuiltSide, Sequence[Operation]]
    suspicions: list[_Suspicion] = field(default_factory=list)
    settled_by: Sequence[str] = ()
    """The flags under which it was seen to give one result."""

    @property
    def is_doubtful(self) -> bool:
        """A library may also be other code on each side, whatever its instructions suggest."""
        causes = {item.cause for item in self.suspicions}
        return not self.settled_by and len(causes) > (0 if self.callee else 1)


@dataclass(frozen=True)
class _Without(Probe):
    """Flags for each side, by its name. They reach the units with these keys, and those that are edited."""

    flags: Mapping[str, Sequence[str]]
    units: Collection[str]

    def change(self, target: Target, points: Points) -> Change:
        flags = () if target.is_fortran else self.flags[target.side.name]
        return Change(flags=flags, insists=target.unit.key in self.units)


def with_causes(
    culprits: Sequence[Culprit], calls: HeaderCalls, experiments: Experiments, found: Found
) -> list[Culprit]:
    """Those that are calls into headers get `via` and a cause, and those of the project's own arithmetic a cause."""
    explain = functools.partial(_with_causes, culprits, calls, experiments, found)
    return experiments.baseline.context.attempt("explain the calls", explain) or list(culprits)


def _with_causes(
    culprits: Sequence[Culprit], calls: HeaderCalls, experiments: Experiments, found: Found
) -> list[Culprit]:
    callees = {
        culprit: "" if culprit.operations == ("arithmetic",) else calls.callees.get(places.extent(culprit))
        for culprit in culprits
    }
    if not found.answer or all(callee is None for callee in callees.values()):
        return list(culprits)
    baseline = experiments.baseline
    sides, programs = (baseline.good, baseline.bad), experiments.programs(found.answer)
    listings = baseline.context.runner.map(
        lambda pair: Disassembly(*pair, _own_files(experiments, pair[0]), baseline.timeout(pair[0])),
        zip(sides, programs, strict=True),
    )
    cases = {}
    for culprit, callee in callees.items():
        if callee is not None:
            beneath = {side: _beneath(own, side, culprit, callee) for side, own in zip(sides, listings, strict=True)}
            cases[culprit] = case = _Case(culprit, callee, beneath)
            case.suspicions = list(_suspicions(case, *sides))
    if baseline.context.job.explain:
        _test([*cases.values()], calls, experiments, found)
    return [_explained(cases[culprit], *sides) if culprit in cases else culprit for culprit in culprits]


def _own_files(experiments: Experiments, side: BuiltSide) -> set[str]:
    readings = experiments.instrument.readings[side].values()
    names = {name for reading in readings for name in reading.parsed.files}
    return {os.path.realpath(side.build.root / name) for name in names if not is_vendored(name)}


def _beneath(listing: Disassembly, side: BuiltSide, culprit: Culprit, callee: str) -> list[Operation]:
    """A line may hold the project's own arithmetic too, and other calls."""
    path = os.path.realpath(side.build.root / culprit.file)
    on_lines = list(listing.beneath(path, range(culprit.line, culprit.end_line + 1)))
    fitting = [item for item in on_lines if (len(item.way) > 1) == bool(callee)] or ([] if callee else on_lines)
    name = callee.rpartition("::")[2]
    return [item for item in fitting if callee and item.way[1].function.endswith(name)] or fitting


def _first(operations: Sequence[Operation], pattern: str) -> Operation | None:
    """The widest, since that is what a loop spends its time in."""
    return max((item for item in operations if re.search(pattern, item.instruction)), key=_width, default=None)


def _width(operation: Operation) -> int:
    """In bits; 0 for one number."""
    text = operation.instruction
    if re.match(r"\w+p[sd] ", text):
        return 512 if "%zmm" in text else 256 if "%ymm" in text else 128
    return 128 if re.search(r"\bv\d+\.(4s|2d)", text) else 64 if re.search(r"\bv\d+\.2s", text) else 0


def _mnemonic(operation: Operation) -> str:
    words = operation.instruction.split()
    return words[-1] if words[0] == "call" else words[0]


def _suspicions(case: _Case, good: BuiltSide, bad: BuiltSide) -> Iterator[_Suspicion]:
    """The likeliest first."""
    seen = set()
    for cause, pattern, deed in _ONE_SIDED:
        for side, other in ((bad, good), (good, bad)):
            if (found := _first(case.beneath[side], pattern)) and not _first(case.beneath[other], pattern):
                seen.add(cause)
                yield _Suspicion(cause, side.name, f"Only the {side.name} side {deed} ({_mnemonic(found)}).", found)
    for cause, (pattern, deed) in _BY_FLAG.items():
        allowing = [side for side in (bad, good) if cause in side.build.compiler.allowed(False)]
        if allowing and cause not in seen and (found := _first(case.beneath[allowing[0]], pattern)):
            name = allowing[0].name if len(allowing) == 1 else "both"
            who = "Both sides" if name == "both" else f"The {name} side"
            yield _Suspicion(cause, name, f"{who} may {deed} here ({_mnemonic(found)}).", found)
    sums = [_first(case.beneath[side], _SUM) for side in (good, bad)]
    if case.callee and sums[0] and sums[1] and _width(sums[0]) != _width(sums[1]):
        first, second = (f"{_width(item)} bits" if _width(item) else "one number" for item in sums if item)
        text = f"It adds {first} at a time on the good side and {second} on the bad, and so in another order."
        yield _Suspicion(Cause.REASSOCIATION, "both", text, sums[1])
    elif case.callee and Cause.CONTRACTION in seen and sums[1] and _width(sums[1]) and _shares_differ(case):
        text = "The sides share its sums out differently between SIMD lanes and single numbers."
        yield _Suspicion(Cause.REASSOCIATION, "both", text, sums[1])


def _shares_differ(case: _Case) -> bool:
    """Whether the sides have other numbers of sums of each width."""
    good, bad = (
        sorted(_width(item) for item in own if re.search(_SUM, item.instruction)) for own in case.beneath.values()
    )
    return good != bad


def _test(cases: Sequence[_Case], calls: HeaderCalls, experiments: Experiments, found: Found) -> None:
    """Leaves first among each case's suspicions the one that an experiment bears out, or the last that is left."""
    assert found.answer
    baseline, taps = experiments.baseline, experiments.plan.taps
    sides = baseline.good, baseline.bad
    flags: dict[str, list[str]] = {side.name: [] for side in sides}
    for cause in _BY_FLAG:
        doubtful = [case for case in cases if case.is_doubtful and case.suspicions[0].cause is cause]
        added = {side.name: avoiding(side, cause) for side in sides}
        if not doubtful or not any(added.values()):
            continue
        flags = {name: [*own, *added[name]] for name, own in flags.items()}
        changed = with_flags(experiments, calls, flags)
        try:
            marks = changed.run(found.answer, found.answer.taps).marks
        except (BuildError, OutOfBudgetError):
            return
        differing = {places.extent(taps[number].origin.place) for number in marks}
        for case in doubtful:
            if places.extent(case.culprit) in differing:
                del case.suspicions[0]
            else:
                case.settled_by = [*dict.fromkeys(flag for own in flags.values() for flag in own)]


def with_flags(experiments: Experiments, calls: HeaderCalls, flags: Mapping[str, Sequence[str]]) -> Experiments:
    """`flags` are added to each side's, by its name."""
    probes = [*calls.probes, _Without(flags, calls.calling_units)]
    return Experiments(experiments.baseline, experiments.instrument, experiments.plan, probes)


def avoiding(side: BuiltSide, cause: Cause) -> list[str]:
    """The flags that turn it off; none where it is off."""
    compiler = side.build.compiler
    rule = compiler.family.arithmetic.rules.get(cause)
    if not rule or cause not in compiler.allowed(False):
        return []
    return [*rule.avoided_by.split(), *(_NO_FMA if cause is Cause.CONTRACTION and compiler.target == "x86_64" else ())]


def _explained(case: _Case, good: BuiltSide, bad: BuiltSide) -> Culprit:
    culprit, best = case.culprit, next(iter(case.suspicions), None)
    shown = best.operation if best else _first(case.beneath[bad], ".")
    if case.callee and shown:
        side = good if best and best.side == good.name else bad
        own = Frame(file=culprit.file, line=culprit.line, function=culprit.function)
        culprit = replace(culprit, via=(own, *(_spelled(frame, side.build.root) for frame in shown.way[1:])))
    listed = [tuple(item.instruction for item in case.beneath[side][:INSTRUCTIONS_KEPT]) for side in (good, bad)]
    explanation = replace(
        culprit.explanation or Explanation(evidence=""), good_instructions=listed[0], bad_instructions=listed[1]
    )
    if not case.callee:  # what was guessed from its two values holds only for a constant
        culprit, explanation = replace(culprit, cause=Cause.UNKNOWN.value), replace(explanation, evidence=OWN_EVIDENCE)
    if not best:
        return replace(culprit, explanation=explanation)
    evidence = f"{explanation.evidence} {best.evidence}"
    if case.settled_by:
        evidence += f" Under {' '.join(case.settled_by)} it gives one result."
    basis = Basis.FLAG if case.settled_by else Basis.INSTRUCTIONS
    explanation = replace(explanation, evidence=evidence, basis=basis.value, side=best.side)
    return replace(culprit, cause=best.cause.value, explanation=explanation)


def _spelled(frame: Frame, root: Path) -> Frame:
    """A vendored header is named as the project's own files are."""
    return replace(frame, file=spelled(Path(frame.file), root))
