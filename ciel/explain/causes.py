"""The cause of one culprit: from the partings that were captured, and else from what is left, which is the good side's
operands, the instructions, and whether one flag mends it."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ciel.explain import licences as shown
from ciel.explain import numbers
from ciel.explain.groups import Group, Step, is_arithmetic, walk
from ciel.explain.licences import Cause, View
from ciel.explain.numbers import Value
from ciel.explain.partings import Parting, is_exceptional, partings
from ciel.explain.reasoning import (
    Finding,
    Reasoner,
    call_of,
    estimate,
    is_function,
    is_test,
    one_with,
    only_showing,
    vector_call_of,
)
from ciel.explain.replay import Replay, UnreplayableError, Way
from ciel.explain.watching import Record
from ciel.source import library
from ciel.source.model import Form, Format, Site

_SWITCHES = {
    Cause.FINITE_MATH: "-fno-finite-math-only",
    Cause.CONTRACTION: "-ffp-contract=off",
    Cause.EXCESS_PRECISION: "-mfpmath=sse",
    Cause.REASSOCIATION: "-fno-associative-math",
    Cause.RECIPROCAL: "-fno-reciprocal-math",
    Cause.SIGNED_ZERO: "-fsigned-zeros",
    Cause.COMPLEX_RANGE: "-fno-cx-limited-range",
}
_IDENTITIES = "-fno-unsafe-math-optimizations"
_SCANNED = 300


@dataclass(frozen=True)
class Case:
    """All that is known of one culprit."""

    site: Site
    spelling: str
    group: Group | None
    good: View
    bad: View
    good_records: Sequence[Record]
    bad_records: Sequence[Record]
    disturbed: bool
    shows_bits: bool
    """Whether the output that differs could hold a NaN's bits."""
    openmp: bool
    needs_wide: bool
    """Whether exact promotion was tried, and did not make the sides agree."""
    mends: Callable[[str, str], bool]
    """Whether adding a flag to `good`, `bad` or `both` does what promoting this culprit does. It costs a build."""


def is_strict(view: View, group: Group) -> bool:
    """Whether the side is known to give what a replay of the group as written gives."""
    operations = {node.site.operation for node in walk(group.root) if isinstance(node, Step)}
    idle = set() if operations & {"add", "sub"} else {Cause.CONTRACTION}
    return view.licences <= idle and not (view.on_device and operations & library.APPROXIMATE.keys())


def decide(case: Case) -> Finding:
    seen, findings = [], []
    if case.group:
        seen = partings(case.group, case.good_records, case.bad_records, is_strict(case.good, case.group))
        seen = [parting for parting in seen if case.shows_bits or not parting.both_nan]
        reasoner = Reasoner(case.group, case.spelling, case.good, case.bad)
        findings = [finding for parting in seen if (finding := reasoner.explain(parting))]
    also = frozenset(cause for finding in findings for cause in (finding.cause, *finding.also))
    finding = _vectorised(case) if case.disturbed or not findings else None
    finding = finding or _best(case, findings)
    if not finding:
        finding = next(_from_what_is_left(case, seen), None) or _unknown(case, seen)
        worst = max(seen, key=lambda parting: parting.is_gross and parting.ulps is None, default=None)
        finding = replace(finding, parting=finding.parting or worst)
    return replace(finding, also=finding.also | also)


def _best(case: Case, findings: list[Finding]) -> Finding | None:
    """A culprit can part for several causes, of which the output shows only some."""
    ends_in_nan = bool(case.good_records) and numbers.is_nan(case.good_records[-1].result.real)

    def weight(finding: Finding) -> int:
        if finding.cause is Cause.NAN_BITS:
            return 2 * ends_in_nan
        return 3 + (finding.parting.ulps is None) if finding.parting and finding.parting.is_gross else 1

    own = [finding for finding in findings if not finding.incidental]
    if not own and case.disturbed:
        return None
    ranked = sorted(own or findings, key=weight, reverse=True)
    firsts = list({finding.cause: finding for finding in reversed(ranked)}.values())
    if len(firsts) > 1 and ranked[0].cause is not Cause.NAN_BITS:
        for finding in sorted(firsts, key=weight, reverse=True):
            if (
                finding.cause in _SWITCHES
                and finding.side in ("good", "bad")
                and case.mends(finding.side, _SWITCHES[finding.cause])
            ):
                return finding
    if ranked and weight(ranked[0]) == 0 and case.disturbed:
        return None
    return next(iter(ranked), None)


def _vectorised(case: Case) -> Finding | None:
    """Capturing keeps a loop from being vectorised, so these two are known by their instructions."""
    site = case.site
    calling = only_showing(vector_call_of(site.operation), case.good, case.bad)
    if calling and is_function(site):
        text = f"The {calling[0].name} side calls {calling[1]}, a vector library's own {site.operation}."
        return Finding(Cause.MATH_LIBRARY, "instructions", text, calling[0].name)
    if not (site.accumulates and site.in_loop) or site.operation == "div" or _meets_exceptions(case):
        return None
    pattern = shown.PACKED_PRODUCT if site.operation == "mul" else shown.PACKED_SUM
    for view in (case.bad, case.good):
        if not (packed := view.shows(pattern)):
            continue
        is_asked = case.openmp and Cause.REASSOCIATION not in view.licences and not view.shows(shown.FUSED)
        if is_asked or (Cause.REASSOCIATION in view.licences and case.mends(view.name, _SWITCHES[Cause.REASSOCIATION])):
            text = f"The {view.name} side has vectorised this reduction ({packed}), which reorders its terms."
            return Finding(Cause.REASSOCIATION, "instructions", text, view.name)
    return None


def _meets_exceptions(case: Case) -> bool:
    return any(
        not numbers.is_finite(value.real) for record in case.good_records for value in (*record.leaves, record.result)
    )


def _flush_foreseen(case: Case) -> Finding | None:
    """For a culprit that the bad side reaches with operands that an earlier one has spoilt."""
    if not case.group or Cause.FLUSH_TO_ZERO not in case.bad.licences - case.good.licences:
        return None
    records = sorted(
        case.good_records, key=lambda record: not any(map(is_exceptional, (*record.leaves, record.result)))
    )
    for record in records[:_SCANNED]:
        kind = record.result.kind
        if case.bad.on_device and all(value.kind != "f" for value in (*record.leaves, record.result)):
            continue
        with contextlib.suppress(UnreplayableError):
            plain, flushed, pinned = (
                Replay(case.group, record.leaves, ways, site).results(kind)[0]
                for ways, site in (((), None), ([Way.FLUSH], None), ([Way.FLUSH], case.site))
            )
            is_own = not numbers.same(flushed, pinned) or any(
                numbers.is_subnormal(value.real, value.kind) for value in _own_values(case.group, record)
            )
            if is_own and not numbers.same(plain, flushed) and numbers.same(plain, record.result.real):
                text = "The good side's operands give another value when subnormals are flushed, as the bad side does."
                parting = Parting(record.leaves, record.result, Value(kind, flushed), "bad")
                return Finding(Cause.FLUSH_TO_ZERO, "replay", text, "bad", parting)
    return None


def _own_values(group: Group, record: Record) -> list[Value]:
    """The operands and the result of the culprit itself, as written."""
    step = next(node for node in walk(group.root) if isinstance(node, Step) and node.site == group.culprit)
    replay = Replay(group, record.leaves)
    return [replay.value_of(node) for node in (step, *step.operands)]


def _from_what_is_left(case: Case, seen: Sequence[Parting]) -> Iterator[Finding]:
    site, good, bad = case.site, case.good, case.bad
    gives_nan = any(numbers.is_nan(record.result.real) for record in case.good_records)
    if finding := _flush_foreseen(case):
        yield finding
    if found := estimate(site, case.spelling, good, bad):
        text = f"The {found[1].name} side computes this line with the estimate {found[2]}."
        yield Finding(found[0], "instructions", text, found[1].name)
    finite = one_with(Cause.FINITE_MATH, good, bad)
    if finite and is_test(site) and site.form is Form.CALL and _meets_exceptions(case):
        text = f"It tests a NaN or an infinity, which the {finite.name} side is compiled to assume never happens."
        yield Finding(Cause.FINITE_MATH, "values", text, finite.name)
    careful, loose = only_showing(shown.COMPLEX_CALL, good, bad), one_with(Cause.COMPLEX_RANGE, good, bad)
    if careful and loose and site.operation in ("mul", "div") and site.format.value[0] in "cg":
        yield Finding(
            Cause.COMPLEX_RANGE, "instructions", f"Only the {careful[0].name} side calls {careful[1]}.", loose.name
        )
    if case.openmp and case.needs_wide and site.accumulates and site.in_loop:
        text = "The sides differ with every step of this reduction exact, so OpenMP takes its terms in two orders."
        yield Finding(Cause.REASSOCIATION, "values", text, "both")
    yield from _by_elimination(case)
    yield from _by_flags(case)
    dividing = only_showing(shown.DIVISION, good, bad)
    if site.operation == "div" and dividing:
        other = good if dividing[0] is bad else bad
        if Cause.RECIPROCAL in other.licences and (product := other.shows(shown.PRODUCT)):
            text = f"The {other.name} side has {product} on this line, and no division."
            yield Finding(Cause.RECIPROCAL, "instructions", text, other.name)
    unsafe = one_with(Cause.APPROX_FUNCTION, good, bad)
    if unsafe and not unsafe.on_device and case.mends(unsafe.name, _IDENTITIES):
        calling = only_showing(call_of(site.operation), good, bad)
        if is_function(site) and calling and calling[0] is not unsafe:
            text = f"The {unsafe.name} side has a formula for {site.operation}, and {_IDENTITIES} mends it."
            yield Finding(Cause.APPROX_FUNCTION, "flag", text, unsafe.name)
        elif is_arithmetic(site) and not _meets_exceptions(case):
            text = f"Only {_IDENTITIES} mends it, so an identity has regrouped it."
            yield Finding(Cause.REASSOCIATION, "flag", text, unsafe.name)
    if not unsafe and is_function(site) and site.operation in library.APPROXIMATE and site.operation != "pow":
        flag = f"-fno-builtin-{site.operation}{site.format.value if site.format.value in ('f', 'l') else ''}"
        for view in (bad, good):
            if not view.shows(r"sincos|_ZGV") and case.mends(view.name, flag):
                text = f"{flag} mends the {view.name} side, whose compiler otherwise computes the function itself."
                yield Finding(Cause.CONSTANT_FOLDING, "flag", text, view.name)
    if case.shows_bits and gives_nan and good.on_device != bad.on_device:
        yield Finding(
            Cause.NAN_BITS, "values", "It gives a NaN, whose bits a CPU and a GPU choose differently.", "both"
        )


def _by_elimination(case: Case) -> Iterator[Finding]:
    """Where only one licence of either side applies to the site, and the instructions show its use."""
    site, good, bad = case.site, case.good, case.bad
    either = good.licences | bad.licences
    values = [value for record in (*case.good_records, *case.bad_records) for value in (*record.leaves, record.result)]
    if (good.on_device or bad.on_device) and values and not any(map(is_exceptional, values)):
        either -= {Cause.FLUSH_TO_ZERO, Cause.RECIPROCAL, Cause.APPROX_FUNCTION}
    fusing = only_showing(shown.FUSED, good, bad) or (site.fusable and only_showing(shown.FUSABLE, good, bad))
    if either == {Cause.CONTRACTION} and site.operation in ("add", "sub", "mul", "neg") and fusing:
        text = f"Only the {fusing[0].name} side has {fusing[1]} on this line"
        text += "." if re.search(shown.FUSED, fusing[1]) else ", which has no rounding mode and so may be fused."
        yield Finding(Cause.CONTRACTION, "instructions", text, fusing[0].name)
    widening = only_showing(shown.X87, good, bad)
    if either == {Cause.EXCESS_PRECISION} and site.format is not Format.LONG_DOUBLE and widening:
        text = f"Only the {widening[0].name} side computes this line in the x87's registers ({widening[1]})."
        yield Finding(Cause.EXCESS_PRECISION, "instructions", text, widening[0].name)


def _by_flags(case: Case) -> Iterator[Finding]:
    """A flag is tried only for a cause that the site and its values admit, since turning one optimisation off can take
    another with it."""
    site = case.site
    records = case.good_records
    computes = (
        is_arithmetic(site)
        or site.form in (Form.COMPARISON, Form.STEP)
        or (site.form is Form.ALGORITHM and site.operation in (*library.SUMS, *library.ARITHMETIC))
    )
    has_reals = any(not record.result.is_complex for record in records)
    has_zero = not records or any(value.real == 0 for record in records for value in (*record.leaves, record.result))
    order = [Cause.RECIPROCAL, Cause.REASSOCIATION][:: 1 if site.operation == "div" else -1]
    admitted = {
        Cause.FINITE_MATH: _meets_exceptions(case)
        or (not records and (is_test(site) or site.form in (Form.ALGORITHM, Form.CONSTANT))),
        Cause.CONTRACTION: computes and site.operation != "div",
        Cause.EXCESS_PRECISION: True,
        Cause.COMPLEX_RANGE: site.format.value[0] in "cg" and site.operation in ("mul", "div") and not has_reals,
        **dict.fromkeys(order, computes),
        Cause.SIGNED_ZERO: has_zero,
    }
    for cause in (cause for cause, admits in admitted.items() if admits):
        for view in (case.bad, case.good):
            if cause in view.licences and not view.on_device and case.mends(view.name, _SWITCHES[cause]):
                text = f"Adding {_SWITCHES[cause]} to the {view.name} side mends it, as computing it exactly does."
                yield Finding(cause, "flag", text, view.name)
    shared = case.good.licences & case.bad.licences if not (case.good.on_device or case.bad.on_device) else frozenset()
    for cause in (cause for cause, admits in admitted.items() if admits and cause in shared):
        if case.mends("both", _SWITCHES[cause]):
            text = f"Both sides allow it, and do it differently: adding {_SWITCHES[cause]} to both mends it."
            yield Finding(cause, "flag", text, "both")


def _unknown(case: Case, seen: Sequence[Parting]) -> Finding:
    if seen:
        text = "Equal operands gave two results, and no way of computing it that Ciel knows gives them both."
    elif not case.bad_records:
        text = "Its operands could not be captured, and neither the instructions nor a flag settle the cause."
    else:
        text = "The sides did not part while it was watched, and no instruction or flag settles the cause."
    return Finding(Cause.UNKNOWN, None, text)
