"""The cause of one parting: why equal operands gave two results.

Each rule yields a finding if it applies. The tables at the end say which rules are tried, and the first finding counts.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from ciel.explain import numbers
from ciel.explain.evidence import Basis, Case, Finding, View
from ciel.explain.groups import Leaf, is_function, is_test
from ciel.explain.numbers import Value
from ciel.explain.partings import Parting, Which
from ciel.explain.replay import UnreplayableError, Way, textbook
from ciel.machine import instructions as code
from ciel.source import library
from ciel.source.model import Format
from ciel.toolchain.arithmetic import Cause

_CLOSE = 16
"""The ulps within which two full-precision libraries are expected to agree."""
_CAUSES = {
    Way.FLUSH: Cause.FLUSH_TO_ZERO,
    Way.FUSE: Cause.CONTRACTION,
    Way.INVERT: Cause.RECIPROCAL,
    Way.WIDEN: Cause.EXCESS_PRECISION,
    Way.REGROUP: Cause.REASSOCIATION,
    Way.MERGE: Cause.RECIPROCAL,
}
_SHOWN_BY = {Way.FUSE: code.FUSED, Way.WIDEN: code.X87, Way.FLUSH: code.FLUSHING}
_EXTREMES = ("fmin", "fmax")


def explain(case: Case, parting: Parting) -> Finding | None:
    if any(value.is_complex for value in parting.leaves):
        rules = FOR_COMPLEX
    elif is_function(case.site):
        rules = FOR_HOST_FUNCTIONS if case.on_host else FOR_DEVICE_FUNCTIONS
    else:
        rules = FOR_ARITHMETIC
    for rule in rules:
        with contextlib.suppress(UnreplayableError):
            for finding in rule(case, parting):
                return replace(finding, parting=parting)
    return None


def nan_bits(case: Case, parting: Parting) -> Iterator[Finding]:
    if parting.both_nan:
        yield Finding(Cause.NAN_BITS, Basis.VALUES, Which.BOTH, "Both sides give a NaN, with other bits.")


def flushed(case: Case, parting: Parting) -> Iterator[Finding]:
    """For one operation, which need not be exact besides. A larger group is left to the replay."""
    values = (*parting.operands, parting.good, parting.bad)
    is_single = all(isinstance(node, Leaf) for node in parting.group.root.operands)
    if not is_single or not any(value.is_subnormal for value in values):
        return
    for view, other in case.pairs:
        value, rival = parting.of(view.name), parting.of(other.name)
        if not view.flushes(values):
            continue
        if value.real == 0 and rival.is_subnormal:
            yield _by_ways(view, Way.FLUSH)
        (result,) = parting.replay([Way.FLUSH]).results(value.kind)
        is_exact = numbers.same(result, value.real) and not parting.gives(value)
        if is_exact or (_is_close(result, value) and not _is_close(result, rival)):
            yield _by_ways(view, Way.FLUSH)
        if is_function(case.site) and _both_call(case):
            yield view.blame(Cause.FLUSH_TO_ZERO, Basis.VALUES, "flushes a subnormal in a call that both sides make")


def opposite_zeros(case: Case, parting: Parting) -> Iterator[Finding]:
    good, bad = parting.good.real, parting.bad.real
    by_zero = abs(good) == math.inf and good == -bad and any(value.real == 0 for value in parting.met)
    may_be_flushed = case.allowing(Cause.FLUSH_TO_ZERO) and any(value.is_subnormal for value in parting.met)
    view = case.allowing(Cause.SIGNED_ZERO)
    if (good == bad == 0 or by_zero) and not may_be_flushed and (view or case.site.operation in _EXTREMES):
        text = f"The two results are {'quotients by zeros' if by_zero else 'zeros'} of opposite signs."
        yield Finding(Cause.SIGNED_ZERO, Basis.VALUES, view.name if view else Which.BOTH, text)


def assumed_finite(case: Case, parting: Parting) -> Iterator[Finding]:
    view = case.allowing(Cause.FINITE_MATH)
    decides = is_test(parting.group.root.site) or case.site.operation in _EXTREMES
    odd = [value for value in (parting.met if decides else parting.leaves) if not value.is_finite]
    if view and odd and (decides or parting.good.is_finite != parting.bad.is_finite):
        what = "a NaN" if any(value.is_nan for value in odd) else "an infinity"
        yield view.blame(Cause.FINITE_MATH, Basis.VALUES, f"is compiled to assume finite values, and meets {what}")


def estimate(case: Case) -> Iterator[Finding]:
    """An instruction that only estimates the site's operation. It needs no parting."""
    name = case.site.operation
    if case.site.format is Format.DOUBLE:
        return
    cause = Cause.RECIPROCAL if name == "div" else Cause.APPROX_FUNCTION
    for view, other in case.pairs:
        found = _estimate_asked_for(case, view, cause)
        if found and found.replace(".ftz", "") != _estimate_asked_for(case, other, cause).replace(".ftz", ""):
            yield view.blame(cause, Basis.INSTRUCTIONS, f"uses the estimate {found} here")
    if name == "div":
        for view, _, found in case.only(code.RECIPROCAL_ESTIMATE):
            yield view.blame(cause, Basis.INSTRUCTIONS, f"uses the estimate {found} here")
    for view, _, found in case.only(code.ROOT_ESTIMATE) if name in ("div", "sqrt", "rsqrt") else ():
        yield view.blame(Cause.APPROX_FUNCTION, Basis.INSTRUCTIONS, f"uses the estimate {found} here")


def estimated(case: Case, parting: Parting) -> Iterator[Finding]:
    """The estimate of a root on a division's line may be a neighbour's, so there a replay comes first."""
    for finding in estimate(case):
        if case.site.operation == "div" and finding.cause is Cause.APPROX_FUNCTION and "sqrt" not in case.spelling:
            yield from replayed(case, parting)
        yield finding


def rounding_mode(case: Case, parting: Parting) -> Iterator[Finding]:
    """Compilers assume rounding to nearest, so they fold operations, and move or merge them across `fesetround`."""
    if parting.is_directed and (view := _folding_side(case, parting)):
        yield view.blame(
            Cause.ROUNDING_MODE, Basis.VALUES, "ignores the program's rounding mode: its compiler folds it"
        )
    is_plain = not is_function(case.site) and all(view.is_strict(parting.group) for view, _ in case.pairs)
    if is_plain and (parting.is_directed or (case.calls_fesetround and not _folding_side(case, parting))):
        text = "The program changes the rounding mode, and one side's compiler has moved this across the change."
        yield Finding(Cause.ROUNDING_MODE, Basis.VALUES, None, text)


def folded(case: Case, parting: Parting) -> Iterator[Finding]:
    view = _folding_side(case, parting)
    if view and (is_function(case.site) or parting.gives(parting.of(view.name))):
        yield view.blame(Cause.CONSTANT_FOLDING, Basis.VALUES, "has it computed by its compiler, not at run time")


def other_routine(case: Case, parting: Parting) -> Iterator[Finding]:
    for view, _, found in (*case.only(code.VECTOR_CALL), *case.only(code.OTHER_ROUTINE)):
        if case.site.operation in library.APPROXIMATE:
            yield view.blame(Cause.MATH_LIBRARY, Basis.INSTRUCTIONS, f"computes {case.site.operation} by {found}")


def call_replaced(case: Case, parting: Parting) -> Iterator[Finding]:
    """One side calls the function, and the other has other code in its place."""
    name = case.site.operation
    for _, view, _ in case.only(code.call_of(name)):
        if name not in library.APPROXIMATE or not view.instructions:
            continue
        if all(value.constant for value in (*parting.leaves, parting.of(view.name))):
            yield view.blame(Cause.CONSTANT_FOLDING, Basis.INSTRUCTIONS, f"knows the operands and never calls {name}")
        if Cause.APPROX_FUNCTION in view.allows and all(value.is_finite for value in parting.leaves):
            yield view.blame(Cause.APPROX_FUNCTION, Basis.INSTRUCTIONS, f"has replaced the call to {name} by a formula")
        if _is_close(parting.good.real, parting.bad):
            yield view.blame(Cause.MATH_LIBRARY, Basis.INSTRUCTIONS, f"has another implementation in place of {name}")


def same_call(case: Case, parting: Parting) -> Iterator[Finding]:
    """Both sides call the function, and their results are close in a way that flushing does not explain."""
    name = case.site.operation
    flush_alike = Cause.FLUSH_TO_ZERO not in case.good.allows ^ case.bad.allows
    is_ordinary = all(2.0**-60 < numbers.magnitude(value.real) < 2.0**60 for value in (*parting.leaves, parting.good))
    is_rounding = _is_close(parting.good.real, parting.bad) and (flush_alike or is_ordinary)
    if name in library.APPROXIMATE and _both_call(case) and is_rounding:
        for view, _, _ in case.only(code.X87):
            yield view.blame(Cause.EXCESS_PRECISION, Basis.INSTRUCTIONS, "keeps values in the x87's registers")
        text = f"Both sides call {name} on equal operands, and their libraries give two results."
        yield Finding(Cause.MATH_LIBRARY, Basis.VALUES, Which.BOTH, text)


def device_function(case: Case, parting: Parting) -> Iterator[Finding]:
    """A GPU's function is built on an estimate under a fast flag. Otherwise it is another library's."""
    name, fast = case.site.operation, {Cause.APPROX_FUNCTION, Cause.RECIPROCAL}
    is_close = name in library.APPROXIMATE and _is_close(parting.good.real, parting.bad)
    for view, other in case.pairs:
        is_faster = view.on_device and view.allows & fast > other.allows & fast and parting.bad.kind is Format.FLOAT
        is_same_intrinsic = other.on_device and case.spelling.startswith("__")
        if (
            is_faster
            and not is_same_intrinsic
            and (other.on_device or not is_close)
            and (found := view.shows(code.ESTIMATE))
        ):
            yield view.blame(Cause.APPROX_FUNCTION, Basis.INSTRUCTIONS, f"builds {name} on the estimate {found}")
    on_gpus = case.good.on_device and case.bad.on_device
    if is_close and (not on_gpus or case.good.allows == case.bad.allows):
        whose = "the two compilers'" if on_gpus else "the host's and the GPU's"
        text = f"Equal operands gave results {parting.ulps} ulp apart from {whose} {name}."
        yield Finding(Cause.MATH_LIBRARY, Basis.VALUES, Which.BOTH, text)


def replayed(case: Case, parting: Parting) -> Iterator[Finding]:
    """Each side's value follows, bit for bit, from computing the operands in ways that its flags allow."""
    if parting.is_directed:  # a replay rounds to nearest
        return
    good, bad = _fewest_ways(case, case.good, parting), _fewest_ways(case, case.bad, parting)
    if good is None or bad is None or not (good or bad):
        return
    view, ways = (case.good, good) if set(bad) < set(good) else (case.bad, bad)
    value, own = parting.of(view.name), set(ways) - (set(good) & set(bad)) or set(ways)
    likeliest = [Way.INVERT, Way.MERGE] if case.site.operation == "div" else []
    likeliest += [Way.REGROUP, Way.FUSE, Way.WIDEN, Way.INVERT, Way.MERGE, Way.FLUSH]
    if not parting.gives(Value(value.kind, parting.replay().results(value.kind)[0]), [Way.FLUSH]):
        likeliest.insert(0, Way.FLUSH)
    finding = _by_ways(view, min(own, key=likeliest.index), ways)
    if good == bad:
        finding = replace(finding, side=Which.BOTH, evidence=f"{finding.evidence} Another such way gives the other's.")
    yield replace(finding, incidental=parting.gives(value, ways, {case.site: set(ways) - own}))


def complex_formula(case: Case, parting: Parting) -> Iterator[Finding]:
    """A complex product or quotient by the textbook formula: fused, or with no care for range."""
    name, operands, kind = case.site.operation, parting.operands, numbers.part(parting.bad.kind)
    if name not in ("mul", "div") or len(operands) != 2 or not parting.bad.is_complex:
        return

    def by_formula(view: View, fuses: bool) -> bool:
        value, results = parting.of(view.name), textbook(name, operands[0], operands[1], kind, fuses)
        return any(numbers.same(x, value.real) and numbers.same(y, value.imaginary) for x, y in results)

    for view, other in case.pairs:
        if Cause.CONTRACTION in view.allows and by_formula(other, False) and by_formula(view, True):
            yield _by_ways(view, Way.FUSE)
    loose = [pair for pair in case.pairs if Cause.COMPLEX_RANGE in pair[0].allows and operands[1].is_complex]
    for view, other in loose:
        if by_formula(view, True) and not by_formula(other, True):
            yield view.blame(
                Cause.COMPLEX_RANGE, Basis.REPLAY, "gives the textbook formula's value, which ignores range"
            )
    parts = [x for value in (*operands, parting.good, parting.bad) for x in (value.real, value.imaginary)]
    needs_range = name == "div" or not all(map(numbers.is_finite, parts))
    if loose and needs_range and not any(numbers.is_subnormal(x, kind) for x in parts):
        yield loose[0][0].blame(Cause.COMPLEX_RANGE, Basis.VALUES, "has flags that limit the complex range")


def _estimate_asked_for(case: Case, view: View, cause: Cause) -> str:
    """A GPU's full-precision functions start from estimates too, so a flag or the source must have asked for one."""
    is_asked = view.on_device and (cause in view.allows or case.spelling.startswith("__"))
    pattern = code.ESTIMATE_OF.get(case.site.operation)
    return (view.shows(pattern) if is_asked and pattern else None) or ""


def _folding_side(case: Case, parting: Parting) -> View | None:
    """The side whose compiler alone knew the result."""
    known = [view for view, _ in case.pairs if parting.of(view.name).constant]
    return known[0] if len(known) == 1 and not parting.replayed else None


def _both_call(case: Case) -> bool:
    return all(view.shows(code.call_of(case.site.operation)) for view, _ in case.pairs)


def _is_close(x: numbers.Real, value: Value) -> bool:
    if x == 0 or value.real == 0 or abs(x) == math.inf or value.kind is Format.INTEGER:
        return x == value.real
    distance = numbers.ulps(x, value.real, value.kind)
    return numbers.same(x, value.real) if distance is None else distance <= _CLOSE


def _fewest_ways(case: Case, view: View, parting: Parting) -> tuple[Way, ...] | None:
    """None if no allowed ways give the side's value. The widest choices come first, to rule that out cheaply."""
    value = parting.of(view.name)
    # clang fuses the constants that it folds, also for a processor that has no FMA.
    allowed = [way for way, cause in _CAUSES.items() if cause in view.allows or (way is Way.FUSE and value.constant)]
    if case.site.operation != "div":  # then a regrouping is the likelier of two ways that give one value
        allowed.sort(key=lambda way: way in (Way.INVERT, Way.MERGE))
    widest = (), *((way,) for way in allowed), allowed, set(allowed) - {Way.FLUSH}
    if not any(parting.gives(value, ways) for ways in widest):
        return None
    choices = (ways for size in range(len(allowed) + 1) for ways in itertools.combinations(allowed, size))
    return next((ways for ways in choices if parting.gives(value, ways)), None)


def _by_ways(view: View, main: Way, ways: tuple[Way, ...] = ()) -> Finding:
    ways = ways or (main,)
    text = f"Replaying the operands {' and '.join(way.value for way in ways)} gives the {view.name} side's value"
    if main in _SHOWN_BY and (instruction := view.shows(_SHOWN_BY[main])):
        text += f"; the line has {instruction}"
    return Finding(_CAUSES[main], Basis.REPLAY, view.name, f"{text}.", also=frozenset(_CAUSES[way] for way in ways))


_FIRST = [nan_bits, rounding_mode, flushed, opposite_zeros, estimated]
FOR_ARITHMETIC = [*_FIRST, replayed, assumed_finite, folded]
FOR_HOST_FUNCTIONS = [*_FIRST, assumed_finite, folded, other_routine, call_replaced, same_call]
FOR_DEVICE_FUNCTIONS = [*_FIRST, assumed_finite, device_function]
FOR_COMPLEX = [complex_formula]
