"""Looking for a bug that explains the difference. Each check ends in a repair that makes the two sides agree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ciel.bugs.expressions import PUNNED
from ciel.bugs.order import REVERSED
from ciel.bugs.repairs import Repairer, Variant
from ciel.bugs.sanitizers import Report, SanitizerRun, sanitize, under_asan
from ciel.bugs.suspects import Fault, Suspect
from ciel.bugs.uninitialised import find_uninitialised
from ciel.bugs.varying import FilledRuns
from ciel.instrument.builder import Instrumenter
from ciel.instrument.reading import Reader
from ciel.result import Evidence
from ciel.search import OutOfBudgetError
from ciel.sides.baseline import Baseline

_SHOWN = 3
_STRAY_SLOTS = 4096
_WITH_ARITHMETIC = ", but for a difference in their arithmetic; isolate again for that once this is fixed"
_SENTENCES = {
    Fault.OVERFLOW: "signed integer overflow in {} ({}); the sides agree once it wraps around",
    Fault.SHIFT: "{} shifts out of range ({}); the sides agree once the count is kept in range",
    Fault.DIVISION: "{} is an integer {}; the sides agree once that is avoided",
    Fault.CONVERSION: "{} is undefined ({}); the sides agree once the value is kept in range",
    Fault.INDEX: "{} is out of bounds ({}); the sides agree once the index is kept in range",
    Fault.RETURN: "{} reaches its end without a return; the sides agree once it returns a value",
}


def find_bug(baseline: Baseline, settled: bool, reader: Reader | None = None) -> tuple[Evidence, ...]:
    """Bugs that were shown to cause the difference. Those that were only seen become warnings.

    `settled` says that a promotion made the sides agree, so that arithmetic is the likelier cause. `reader`
    holds the units that have been read already.
    """
    if all(side.build.compiler.uses_gpu for side in (baseline.good, baseline.bad)):
        return ()
    baseline.context.announce("looking for a bug in the program")
    try:
        repairer = Repairer(baseline, settled, Instrumenter(baseline, reader))
        found = _find(repairer)
    except OutOfBudgetError:
        baseline.context.warn("the budget ran out before a bug in the program could be ruled out")
        return ()
    if not found:
        return ()
    is_mixed = baseline.context.attempt("see whether the arithmetic differs too", repairer.arithmetic_differs_too)
    return tuple(replace(item, detail=item.detail + _WITH_ARITHMETIC) if is_mixed else item for item in found)


def _find(repairer: Repairer) -> list[Evidence]:
    if repairer.fortran_keys:
        from ciel.bugs.fortran import find_fortran_bug

        if found := find_fortran_bug(repairer):
            return found
    if found := find_uninitialised(repairer):
        return found
    if repairer.settled and not repairer.differs_when_strict:
        return _order(repairer)  # both promotion and strict arithmetic settle it
    sanitized = sanitize(repairer)
    reports = sanitized.reports if sanitized else ()
    # A check that an unrelated bug could pass by luck comes after the check for that bug.
    checks: list[Callable[[], list[Evidence]]] = [
        lambda: _undefined(repairer, reports),
        lambda: _stray_reads(repairer, sanitized),
        lambda: _order(repairer),
        lambda: _aliasing(repairer),
        lambda: _stray_writes(repairer, sanitized),
        lambda: _wrapping(repairer, sanitized),
    ]
    for check in checks if repairer.differs_when_strict else checks[1:3]:
        if found := check():
            return found
    for lead in (report.evidence for report in reports[:_SHOWN]):
        repairer.context.warn(
            f"a sanitizer reports {lead.kind} at {lead.file}:{lead.line} ({lead.detail}), "
            "but that was not shown to be why the sides differ"
        )
    return []


def _units_holding(repairer: Repairer, reports: Sequence[Report]) -> list[str]:
    """A header may be in any unit."""
    files = {report.evidence.file for report in reports}
    keys = [key for key in repairer.keys if key.partition("#")[0] in files]
    return keys if files <= {key.partition("#")[0] for key in keys} else repairer.keys


def _is_at(suspect: Suspect, report: Report) -> bool:
    lead = report.evidence
    return suspect.fault is report.fault and suspect.file == lead.file and lead.line in suspect.lines


def _undefined(repairer: Repairer, reports: Sequence[Report]) -> list[Evidence]:
    """Repairs the operations that UBSan reported."""
    if not (reports := [report for report in reports if report.fault]):
        return []
    keys = _units_holding(repairer, reports)
    leads, weights = {}, {}
    for suspect in repairer.suspects(Fault.OVERFLOW, keys):
        if near := [report.evidence for report in reports if _is_at(suspect, report)]:
            own = suspect.evidence("")
            exact = [lead for lead in near if (lead.line, lead.column) == (own.line, own.column)]
            leads[suspect], weights[suspect] = (exact or near)[0], 10.0 if exact else 1.0
    found = repairer.repair(Variant(keys=keys, suspects=list(leads)), weights)
    return [item.evidence(_SENTENCES[item.fault].format(item.subject, leads[item].detail)) for item in found]


def _wrapping(repairer: Repairer, sanitized: SanitizerRun | None) -> list[Evidence]:
    """For the overflows that UBSan did not see, or that are in a macro or a library's template."""
    reports = [report for report in sanitized.reports if report.fault is Fault.OVERFLOW] if sanitized else []
    if (repairer.settled and sanitized and not reports) or not (keys := repairer.units_needing("-fwrapv")):
        return []
    suspects = [suspect for suspect in repairer.suspects(Fault.OVERFLOW, keys) if suspect.weight]
    if found := repairer.repair(Variant(keys=keys, suspects=suspects)):
        return [item.evidence(_SENTENCES[item.fault].replace(" ({})", "").format(item.subject)) for item in found]
    leads = [report.evidence for report in reports if not any(_is_at(suspect, report) for suspect in suspects)]
    outcome = f"the sides agree once {', '.join(keys)} is compiled with -fwrapv"
    return [replace(lead, detail=f"signed integer overflow ({lead.detail}); {outcome}") for lead in leads[:_SHOWN]]


def _stray_reads(repairer: Repairer, sanitized: SanitizerRun | None) -> list[Evidence]:
    """Gives chosen values to the reads that ASan reported."""
    reads = [report for report in sanitized.reports if report.address] if sanitized else []
    if not sanitized or not reads:
        return []
    filled = FilledRuns(repairer, sanitized.program)
    # ASan names the call's last byte or its start; the slot goes by the address after it.
    found = filled.decisive(reads, lambda read: (((read.address or 0) + n) % _STRAY_SLOTS for n in range(5)))
    if not found or not (filled.dependence_suffices or _agree_under_asan(repairer, sanitized)):
        return []
    return [
        replace(
            read.evidence, detail=f"this {read.evidence.detail}, and the output depends on what happens to be there"
        )
        for read in found
    ]


def _stray_writes(repairer: Repairer, sanitized: SanitizerRun | None) -> list[Evidence]:
    """Also the reads that a library function makes."""
    leads = [r.evidence for r in sanitized.reports if not r.fault and not r.address] if sanitized else []
    if not sanitized or not leads or not _agree_under_asan(repairer, sanitized):
        return []
    outcome = "the sides agree once nothing else is kept there"
    return [replace(lead, detail=f"this {lead.detail}; {outcome}") for lead in leads[:_SHOWN]]


def _agree_under_asan(repairer: Repairer, sanitized: SanitizerRun) -> bool:
    """There a stray write hits only padding, and a stray read gets zero."""
    runs = dict(repairer.runs)
    for side in repairer.host_sides:
        variant = under_asan(side, sanitized.launcher)
        if not (found := repairer.observe(replace(variant, env={**variant.env, **repairer.table({})}), [side])):
            return False
        runs[side] = found[side]
    return repairer.is_repaired(runs)


def _order(repairer: Repairer) -> list[Evidence]:
    """gcc evaluates arguments from the right, and clang and device code from the left. gcc also swaps operands, and
    more of them under -ffast-math."""
    variant = Variant(suspects=repairer.suspects(Fault.ORDER, repairer.keys), sought=Fault.ORDER)
    if not repairer.differs_when_strict and not _order_matters(repairer, variant):
        return []
    found = repairer.repair(variant)
    if not repairer.differs_when_strict and not _order_matters(repairer, replace(variant, suspects=found)):
        return []
    outcome = "their order is unspecified; the sides agree once those with effects go first, from left to right"
    return [item.evidence(f"{item.subject} affect each other, and {outcome}") for item in found]


def _order_matters(repairer: Repairer, variant: Variant) -> bool:
    """Where flags are part of the difference, a repair may only be in the optimiser's way. It is more than that if the
    two orders give different answers under strict arithmetic."""
    if not variant.suspects:
        return False
    side = repairer.host_sides[0]
    strict = side.build.compiler.strict_flags
    one, other = (repairer.observe(replace(variant, flags=flags), [side]) for flags in (strict, (*strict, REVERSED)))
    return bool(one and other and not repairer.baseline.repeats(one[side], other[side]))


def _aliasing(repairer: Repairer) -> list[Evidence]:
    """Finds the units that need -fno-strict-aliasing, and then the accesses in them."""
    if not (keys := repairer.units_needing("-fno-strict-aliasing")):
        return []
    found = repairer.repair(Variant(keys=keys, suspects=repairer.suspects(Fault.ALIASING, keys), sought=Fault.ALIASING))
    if not any(suspect.weight == PUNNED for suspect in found) and _is_folding(repairer):
        return []
    outcome = "which breaks the strict aliasing rule; the sides agree once this access may alias other types"
    if found or repairer.settled:
        return [suspect.evidence(f"{suspect.subject}, {outcome}") for suspect in found]
    detail = (
        "memory is accessed as two types in this file; the sides agree once it is compiled with -fno-strict-aliasing"
    )
    return [Evidence(kind=Fault.ALIASING.value, detail=detail, file=key.partition("#")[0]) for key in keys]


def _is_folding(repairer: Repairer) -> bool:
    """Knowing less about memory also keeps a constant from reaching a math call that the compiler would evaluate."""
    flags = {side.build.compiler.family.no_folding for side in repairer.host_sides}
    flag = next(iter(flags)) if len(flags) == 1 else "-fno-builtin"
    return flag is not None and None not in flags and repairer.repairs(Variant((flag,)))
