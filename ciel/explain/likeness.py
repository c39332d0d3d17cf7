"""Finds the sites of an answer that both sides compute alike, so that the search can go on without them.

Promoting such a site can still make the sides agree. It may change a value on both sides, as it does that of a math
function, after which a few printed digits round alike by luck. Or it may hide a constant, so that the compiler no
longer folds what follows.

The checks go from free to dear, and most answers leave at the first: whether either can have happened; whether the
sides' instructions differ; whether equal operands give two results. The last two cost a compilation, and a build and a
run, of each side. The explanation needs the same ones.
"""

from collections.abc import Mapping, Sequence

from ciel.explain.causes import seen_partings
from ciel.explain.evidence import Case, View
from ciel.explain.examiner import Examiner
from ciel.explain.groups import is_arithmetic, is_function
from ciel.explain.reasoning import explain
from ciel.instrument.builder import Instrumenter
from ciel.localise.localiser import Alike
from ciel.localise.survey import Seen
from ciel.localise.trials import Trials
from ciel.machine import instructions as code
from ciel.oracle import Observation, fields
from ciel.promote.promotion import Strength
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source import library
from ciel.source.model import Form, Format, Site
from ciel.toolchain.arithmetic import Cause

_ALL_DIGITS = {True: (8, 2.0**-23), False: (15, 2.0**-52)}
"""For `float`, and for the rest: the digits from which a number shows nearly every bit, and its last bit's worth."""
_MANY_NUMBERS, _MANY_ULPS = 4, 64
_NEIGHBOURS = 50
_EXCEPTIONS = {Cause.FLUSH_TO_ZERO, Cause.FINITE_MATH}


def computed_alike(
    baseline: Baseline, instrument: Instrumenter, trials: Trials, answer: Trial, seen: Mapping[int, Seen]
) -> Alike:
    """`seen` is what the survey saw each site meet."""
    known = instrument.catalogue.sites
    if all(_is_literal(known[number]) for number in answer):
        return Alike(answer, similar=frozenset(number for number, site in known.items() if _is_literal(site)))
    examiner = Examiner(baseline, instrument, answer)
    folds = trials.strength is Strength.EXACT and not _allowed(baseline.good) | _allowed(baseline.bad)
    hiding = [number for number in answer if folds and is_arithmetic(known[number])]
    lucky = _possibly_lucky(baseline, {number: known[number] for number in answer}, trials, seen)
    lucky = [number for number in lucky if same_code(examiner.case(known[number]))]
    groups = examiner.groups() if lucky or hiding else []
    if not groups:
        return Alike()
    watched = baseline.context.runner.map(lambda side: examiner.watch(side, groups), (baseline.good, baseline.bad))
    cases = {number: examiner.case(known[number], watched) for number in (*lucky, *hiding)}
    alike = {n: case for n, case in cases.items() if same_values(case) and (n in lucky or _may_hide(case))}
    calls = [number for number, case in alike.items() if is_function(case.site)]
    proven = [number for number in calls if _is_paired(alike[number]) and _share_a_library(baseline)]
    near = [n for n, site in known.items() if calls and site.file == known[calls[0]].file and _is_rounded_call(site)]
    near = sorted(near, key=lambda number: abs(number - calls[0]))[:_NEIGHBOURS]
    similar = frozenset(number for number in near if same_code(examiner.case(known[number])))
    return Alike(frozenset(alike), frozenset(proven), similar)


def traits(site: Site, view: View) -> tuple[object, ...]:
    """What a side's instructions show of how it computes the site, whatever its registers and vector widths."""
    name = site.operation
    if is_function(site):
        patterns = [
            f"{code.call_of(name)}|sincos",
            code.vector_call_of(name),
            code.ESTIMATE_OF.get(name, code.ESTIMATE),
        ]
    elif name == "div":
        patterns = [code.DIVISION, code.ESTIMATE]
    else:
        patterns = [f"{code.FUSED}|{code.FUSABLE}"]
        patterns += [f"{code.PACKED_SUM}|{code.PACKED_PRODUCT}"] if site.accumulates and site.in_loop else []
    return view.on_device, *(bool(view.shows(pattern)) for pattern in (*patterns, code.X87))


def same_code(case: Case) -> bool:
    """A GPU's full-precision functions hold estimates too, so there only an intrinsic rules out a fast flag's work."""
    fast = {Cause.APPROX_FUNCTION, Cause.RECIPROCAL} & (case.good.allows ^ case.bad.allows)
    is_estimated = case.site.operation in code.ESTIMATE_OF and case.site.format is Format.FLOAT
    if fast and is_estimated and not case.on_host and not case.spelling.startswith("__"):
        return False
    return traits(case.site, case.good) == traits(case.site, case.bad)


def same_values(case: Case) -> bool:
    """Whether the sides parted only through its neighbours, if at all. Watching can undo what is done to arithmetic,
    so there it must have left the output as it was."""
    is_seen = bool(case.good.records and case.bad.records) and not case.disturbed
    findings = (explain(case, parting) for parting in seen_partings(case))
    return (is_seen or is_function(case.site)) and all(item and item.incidental for item in findings)


def may_move_good_side(site: Site, allowed: frozenset[Cause], strength: Strength) -> bool:
    """Whether promoting it can change its value on a good side whose flags allow these. If it cannot, what it changes
    on the bad side is a difference between the two. A sum that needs a wider type differs in the order of its terms."""
    if strength is Strength.WIDE:
        return not (site.accumulates and site.in_loop)
    if _is_rounded_call(site) or site.format in (Format.COMPLEX_FLOAT, Format.COMPLEX_DOUBLE):
        return True
    return site.fusable if allowed == {Cause.CONTRACTION} else bool(allowed)


def is_beyond_luck(baseline: Baseline, run: Observation, in_float: bool) -> bool:
    """Whether `run` prints numbers that differed just as the plain good side does, to the last bit, and they are too
    many, or were too far apart, for that to be chance."""
    digits, ulp = _ALL_DIGITS[in_float]
    restored = [
        text
        for item in baseline.judge.differences(baseline.good_run, baseline.bad_run)
        for text in (item.good[begin:end] for begin, end in item.good_spans)
        if 0 < abs(fields.read(text)) < float("inf")
        and fields.digits(text) >= digits
        and text.encode() in (run.output(item.where) or b"")
    ]
    distance = baseline.judge.distance(baseline.good_run, baseline.bad_run)
    is_far = not distance.numeric or distance.max_relative > _MANY_ULPS * ulp
    return len(restored) >= (1 if is_far else _MANY_NUMBERS)


def _possibly_lucky(
    baseline: Baseline, sites: Mapping[int, Site], trials: Trials, seen: Mapping[int, Seen]
) -> Sequence[int]:
    good, bad = _allowed(baseline.good), _allowed(baseline.bad)
    found = [number for number, site in sites.items() if may_move_good_side(site, good, trials.strength)]
    if (good ^ bad) & _EXCEPTIONS:
        found = [number for number in found if seen.get(number, Seen.RAN) <= Seen.RAN]
    in_float = all(sites[number].format is Format.FLOAT for number in found)
    return [] if not found or is_beyond_luck(baseline, trials.runs_of(frozenset(sites))[1], in_float) else found


def _allowed(side: BuiltSide) -> frozenset[Cause]:
    compiler = side.build.compiler
    return compiler.allowed(False) | compiler.allowed(compiler.uses_gpu)


def _is_literal(site: Site) -> bool:
    return is_arithmetic(site) and all(operand.is_literal for operand in site.operands)


def _is_rounded_call(site: Site) -> bool:
    return site.form is Form.CALL and site.operation in (*library.APPROXIMATE, "sincos")


def _may_hide(case: Case) -> bool:
    """Whether its result is a constant, or could be reused under another rounding mode."""
    return case.calls_fesetround or any(item.result.constant for item in (*case.good.records, *case.bad.records))


def _is_paired(case: Case) -> bool:
    """Whether both sides were seen to compute the same operands, in runs that watching left as they were."""
    good, bad = ({tuple(value.bits for value in item.leaves) for item in view.records} for view, _ in case.pairs)
    return bool(good & bad) and not case.disturbed


def _share_a_library(baseline: Baseline) -> bool:
    """Two libraries can differ on so few operands that the watch keeps none of them."""
    good, bad = (side.build.compiler.configuration for side in (baseline.good, baseline.bad))
    if (
        baseline.good.spec.run != baseline.bad.spec.run
        or baseline.good.build.compiler.is_cross != baseline.bad.build.compiler.is_cross
    ):
        return False
    changed = dict(set(good.environment) ^ set(bad.environment))
    return good.family is bad.family and not any(name.startswith(("LD_", "GLIBC_")) for name in changed)
