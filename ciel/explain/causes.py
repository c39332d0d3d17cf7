"""The cause of one culprit.

The partings that were captured come first (reasoning.py). If they settle nothing, the rules in `WITHOUT_A_PARTING` are
tried in order on the good side's operands, the instructions, and experiments with one flag. A rule that asks
`case.avoiding_flag` costs a build, so those come late.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ciel.explain import numbers
from ciel.explain.evidence import Basis, Case, Finding
from ciel.explain.groups import is_arithmetic, is_function, is_test, steps
from ciel.explain.numbers import Value
from ciel.explain.partings import Parting, Which, partings
from ciel.explain.reasoning import estimate, explain
from ciel.explain.replay import Replay, UnreplayableError, Way
from ciel.machine import instructions as code
from ciel.source import library
from ciel.source.fortran.intrinsics import OUTPUT
from ciel.source.model import Form, Format
from ciel.toolchain.arithmetic import Cause

_SCANNED = 300
_SLIGHT = 1e-4
"""An effect on the output that needs no gross change in the culprit."""


def seen_partings(case: Case) -> list[Parting]:
    """Those that the output could show."""
    if not case.group:
        return []
    good = case.good
    is_accurate = is_function(case.site) and good.allows <= {Cause.CONTRACTION} and not case.spelling.startswith("__")
    seen = partings(case.group, good.records, case.bad.records, good.is_strict(case.group), is_accurate)
    return [parting for parting in seen if case.shows_bits or not parting.both_nan]


def decide(case: Case) -> Finding:
    if plain := next(in_fortran(case), None):
        return plain
    seen = seen_partings(case)
    findings = [finding for parting in seen if (finding := explain(case, parting))]
    finding = next(vectorised(case), None) if case.disturbed or not findings else None
    finding = finding or _most_telling(case, findings)
    if not finding:
        finding = next((item for rule in WITHOUT_A_PARTING for item in rule(case)), None) or _unknown(case, seen)
        worst = max(seen, key=lambda parting: parting.is_gross and parting.ulps is None, default=None)
        finding = replace(finding, parting=finding.parting or worst)
    return replace(finding, also=finding.also.union(*({item.cause, *item.also} for item in findings)))


def in_fortran(case: Case) -> Iterator[Finding]:
    """What needs no operands."""
    if case.site.form is Form.LITERAL:
        text = "It is single precision on one side, and the other side's flags make plain literals double precision."
        yield Finding(Cause.TYPE_WIDTH, Basis.SOURCE, Which.BOTH, text)
    if case.site.operation == OUTPUT:
        text = "flushes subnormals, and gfortran's library then prints one as zero or with a wrong exponent"
        view = case.bad if Cause.FLUSH_TO_ZERO in case.bad.allows else case.good
        yield view.blame(Cause.FLUSH_TO_ZERO, Basis.SOURCE, text)
    for view, other in case.pairs if case.site.form is Form.ALGORITHM else ():
        callee, in_loops = view.shows(code.REDUCTION_CALL), f"{code.SUM}|{code.PRODUCT}"
        # An inlined matmul still calls the library for large matrices.
        if callee and (not other.shows(code.REDUCTION_CALL) or not view.shows(in_loops)):
            own = "has loops of its own" if other.shows(in_loops) else "does not"
            yield view.blame(Cause.LIBRARY, Basis.INSTRUCTIONS, f"leaves it to {callee}, and the other {own}")


def _most_telling(case: Case, findings: list[Finding]) -> Finding | None:
    """A culprit can part for several causes, of which the output shows only some. A NaN or an infinity on one side
    leads; then a gross change, such as a flush, unless the output moves only slightly; then the largest change."""
    is_slight = case.effect is not None and case.effect < _SLIGHT

    def weight(finding: Finding) -> int:
        parting = finding.parting
        if finding.cause is Cause.NAN_BITS:
            return 2 if case.good.records and case.good.records[-1].result.is_nan else 0
        if parting and parting.ulps is None:
            return 4
        return 3 if parting and parting.is_gross and not is_slight else 1

    def rank(finding: Finding) -> tuple[int, numbers.Real]:
        return weight(finding), finding.parting.change if finding.parting else 0.0

    own = [finding for finding in findings if not finding.incidental]
    ranked = sorted(own if own or case.disturbed else findings, key=rank, reverse=True)
    if not ranked or (case.disturbed and weight(ranked[0]) == 0):
        return None
    if len({finding.cause for finding in ranked}) > 1 and ranked[0].cause is not Cause.NAN_BITS:
        for item in ranked:
            is_testable = item.cause in _possible_causes(case) and item.side is not Which.BOTH
            if is_testable and item.side and case.avoiding_flag(item.side, item.cause):
                return item
    return ranked[0]


def vectorised(case: Case) -> Iterator[Finding]:
    """Capturing keeps a loop from being vectorised, so a vector call or reduction is known by its instructions."""
    site, cause = case.site, Cause.REASSOCIATION
    for view, _, callee in case.only(code.vector_call_of(site.operation)) if is_function(site) else ():
        yield view.blame(Cause.MATH_LIBRARY, Basis.INSTRUCTIONS, f"calls {callee}, a vector library's {site.operation}")
    if not (site.accumulates and site.in_loop) or site.operation == "div" or _meets_non_finite(case):
        return
    for view, _ in case.pairs:
        packed = view.shows(code.PACKED_PRODUCT if site.operation == "mul" else code.PACKED_SUM)
        is_asked = case.openmp and not view.shows(code.FUSED)
        if packed and (case.avoiding_flag(view.name, cause) if cause in view.allows else is_asked):
            yield view.blame(cause, Basis.INSTRUCTIONS, f"has vectorised this sum or product ({packed}), reordering it")


def flush_foreseen(case: Case) -> Iterator[Finding]:
    """For a culprit that the bad side reaches with operands that an earlier one has spoilt."""
    group = case.group
    if not group or Cause.FLUSH_TO_ZERO in case.good.allows:
        return
    own = next(step for step in steps(group.root) if step.site == group.culprit)
    records = [record for record in case.good.records if case.bad.flushes(record.values)]
    for record in sorted(records, key=lambda record: not record.is_exceptional)[:_SCANNED]:
        kind, written = record.result.kind, Replay(group, record.leaves)
        with contextlib.suppress(UnreplayableError):
            plain, flushed = written.results(kind)[0], Replay(group, record.leaves, [Way.FLUSH]).results(kind)[0]
            by_others = Replay(group, record.leaves, [Way.FLUSH], {case.site: ()}).results(kind)[0]
            is_tiny = any(written.value_of(node).is_subnormal for node in (own, *own.operands))
            is_own = is_tiny or not numbers.same(flushed, by_others)
            if is_own and not numbers.same(plain, flushed) and numbers.same(plain, record.result.real):
                text = "The good side's operands give another value when subnormals are flushed, as the bad side does."
                parting = Parting(group, record.leaves, record.result, Value(kind, flushed), Which.BAD)
                yield Finding(Cause.FLUSH_TO_ZERO, Basis.REPLAY, Which.BAD, text, parting)


def folded_test(case: Case) -> Iterator[Finding]:
    view = case.allowing(Cause.FINITE_MATH)
    if view and is_test(case.site) and case.site.form is Form.CALL and _meets_non_finite(case):
        yield view.blame(
            Cause.FINITE_MATH, Basis.VALUES, "is compiled to assume finite values, and tests one that is not"
        )


def complex_call(case: Case) -> Iterator[Finding]:
    loose = case.allowing(Cause.COMPLEX_RANGE)
    for view, _, callee in case.only(code.COMPLEX_CALL):
        if loose and _may_be_complex_product(case):
            yield Finding(
                Cause.COMPLEX_RANGE, Basis.INSTRUCTIONS, loose.name, f"Only the {view.name} side calls {callee}."
            )


def openmp_reduction(case: Case) -> Iterator[Finding]:
    if case.openmp and case.needs_wide and case.site.accumulates and case.site.in_loop:
        text = "The sides differ with every step of this reduction exact, so OpenMP takes its terms in two orders."
        yield Finding(Cause.REASSOCIATION, Basis.VALUES, Which.BOTH, text)


def only_allowance(case: Case) -> Iterator[Finding]:
    """Only one thing that either side's flags allow applies to the site, and the instructions show its use."""
    site, allowed, records = case.site, case.good.allows | case.bad.allows, (*case.good.records, *case.bad.records)
    if not case.on_host and records and not any(record.is_exceptional for record in records):
        allowed -= {Cause.FLUSH_TO_ZERO, Cause.RECIPROCAL, Cause.APPROX_FUNCTION}
    if allowed == {Cause.CONTRACTION} and site.operation in ("add", "sub", "mul", "neg"):
        # A GPU's math functions and divisions hold FMAs of their own, whatever the flags say.
        for view, other in case.pairs:
            found = view.shows(code.FUSED) or (site.fusable and view.shows(code.FUSABLE))
            other_may_fuse = Cause.CONTRACTION in other.allows and other.shows(f"{code.FUSED}|{code.FUSABLE}")
            if found and Cause.CONTRACTION in view.allows and not other_may_fuse:
                yield view.blame(Cause.CONTRACTION, Basis.INSTRUCTIONS, f"alone may fuse this line, and has {found}")
    if allowed == {Cause.EXCESS_PRECISION} and site.format is not Format.LONG_DOUBLE:
        for view, _, found in case.only(code.X87):
            yield view.blame(Cause.EXCESS_PRECISION, Basis.INSTRUCTIONS, f"alone uses the x87's registers ({found})")


def fixed_by_a_flag(case: Case) -> Iterator[Finding]:
    causes = [cause for cause, applies in _possible_causes(case).items() if applies]
    for cause, view in itertools.product(causes, (case.bad, case.good)):
        if cause in view.allows and (flag := case.avoiding_flag(view.name, cause)):
            yield view.blame(cause, Basis.FLAG, f"agrees once it is given {flag}")
    for cause in causes:
        if cause in case.good.allows & case.bad.allows and (flag := case.avoiding_flag(Which.BOTH, cause)):
            text = f"Both sides allow it, and do it differently: they agree once both are given {flag}."
            yield Finding(cause, Basis.FLAG, Which.BOTH, text)


def _possible_causes(case: Case) -> dict[Cause, bool]:
    """By the site and its values, the likeliest first. Turning one optimisation off can take another with it, so a
    flag that helps is no evidence for any other cause."""
    site, records = case.site, case.good.records
    is_sum = site.form is Form.ALGORITHM and site.operation in (*library.SUMS, *library.ARITHMETIC)
    is_inlined = site.callee == "**" or site.operation == "cnorm"
    computes = is_arithmetic(site) or site.form in (Form.COMPARISON, Form.STEP, Form.LANES) or is_sum or is_inlined
    decides = is_test(site) or site.form in (Form.ALGORITHM, Form.CONSTANT)
    order = [Cause.RECIPROCAL, Cause.REASSOCIATION]
    return {
        Cause.FINITE_MATH: _meets_non_finite(case) if records else decides,
        Cause.CONTRACTION: computes and site.operation != "div",
        Cause.EXCESS_PRECISION: True,
        Cause.COMPLEX_RANGE: _may_be_complex_product(case) and all(record.result.is_complex for record in records),
        **dict.fromkeys(order if site.operation == "div" else reversed(order), computes),
        Cause.SIGNED_ZERO: not records or any(value.real == 0 for record in records for value in record.values),
    }


def division_replaced(case: Case) -> Iterator[Finding]:
    for _, view, _ in case.only(code.DIVISION):
        if case.site.operation == "div" and Cause.RECIPROCAL in view.allows and (found := view.shows(code.PRODUCT)):
            yield view.blame(Cause.RECIPROCAL, Basis.INSTRUCTIONS, f"has {found} on this line, and no division")


def identity(case: Case) -> Iterator[Finding]:
    """Algebra that has no flag of its own, such as `exp(a) * exp(b)` to `exp(a + b)`."""
    site, view = case.site, case.allowing(Cause.APPROX_FUNCTION)
    lacks_call = any(other is view for _, other, _ in case.only(code.call_of(site.operation)))
    applies = lacks_call if is_function(site) else is_arithmetic(site) and not _meets_non_finite(case)
    if view and applies and (flag := case.avoiding_flag(view.name, Cause.APPROX_FUNCTION)):
        cause = Cause.APPROX_FUNCTION if is_function(site) else Cause.REASSOCIATION
        yield view.blame(cause, Basis.FLAG, f"rewrites it by an identity, unless it is given {flag}")


def builtin(case: Case) -> Iterator[Finding]:
    name, cause = case.site.operation, Cause.CONSTANT_FOLDING
    if case.allowing(Cause.APPROX_FUNCTION) or name not in library.APPROXIMATE or name == "pow":
        return
    for view, _ in case.pairs:
        if not view.shows(f"sincos|{code.VECTOR_CALL}") and (flag := case.avoiding_flag(view.name, cause)):
            yield view.blame(cause, Basis.FLAG, f"has {name} computed by its compiler, unless it is given {flag}")


def mode_ignored(case: Case) -> Iterator[Finding]:
    for view, _ in case.pairs if any(record.rounding for record in (*case.good.records, *case.bad.records)) else ():
        if flag := case.avoiding_flag(view.name, Cause.ROUNDING_MODE):
            yield view.blame(Cause.ROUNDING_MODE, Basis.FLAG, f"ignores the program's rounding mode without {flag}")


def nan_of_a_gpu(case: Case) -> Iterator[Finding]:
    gives_nan = any(record.result.is_nan for record in case.good.records)
    if case.shows_bits and gives_nan and case.good.on_device != case.bad.on_device:
        yield Finding(Cause.NAN_BITS, Basis.VALUES, Which.BOTH, "It gives a NaN, whose bits differ on a CPU and a GPU.")


WITHOUT_A_PARTING = (
    *(flush_foreseen, estimate, folded_test, complex_call, openmp_reduction, only_allowance),
    *(fixed_by_a_flag, mode_ignored, division_replaced, identity, builtin, nan_of_a_gpu),
)


def _meets_non_finite(case: Case) -> bool:
    return not all(value.is_finite for record in case.good.records for value in record.values)


def _may_be_complex_product(case: Case) -> bool:
    return case.site.operation in ("mul", "div") and case.site.format in (*numbers.COMPLEX, Format.GENERIC)


def _unknown(case: Case, seen: Sequence[Parting]) -> Finding:
    if seen:
        text = "Equal operands gave two results, and no way of computing it that Ciel knows gives them both."
    elif not case.bad.records:
        text = "Its operands could not be captured, and neither the instructions nor a flag settle the cause."
    else:
        text = "The sides did not part while it was watched, and no instruction or flag settles the cause."
    return Finding(Cause.UNKNOWN, None, None, text)
