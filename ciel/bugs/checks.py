"""Looking for a bug that explains the difference. Each check ends in a repair that makes the two sides agree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ciel.bugs.repairs import Change, Lab
from ciel.bugs.sanitizers import Report, Sanitized, guarded, sanitize
from ciel.bugs.spots import PUNNED
from ciel.bugs.syntax import Fault, Spot
from ciel.bugs.uninitialised import find_uninitialised
from ciel.bugs.varying import Varying
from ciel.instrument.builder import Instrumenter
from ciel.instrument.reading import Reader
from ciel.result import Evidence
from ciel.search import OutOfBudgetError
from ciel.sides.baseline import Baseline
from ciel.toolchain.families import CLANG, GCC

_SHOWN = 3
_STRAY_SLOTS = 4096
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
        return tuple(_find(Lab(baseline, settled, Instrumenter(baseline, reader))))
    except OutOfBudgetError:
        baseline.context.warn("the budget ran out before a bug in the program could be ruled out")
        return ()


def _find(lab: Lab) -> list[Evidence]:
    if found := find_uninitialised(lab):
        return found
    if lab.settled and not lab.strict:
        return []  # both promotion and strict arithmetic settle it
    sanitized = sanitize(lab)
    reports = sanitized.reports if sanitized else ()
    # A check that an unrelated bug could pass by luck comes after the check for that bug.
    checks: list[Callable[[], list[Evidence]]] = [
        lambda: _undefined(lab, reports),
        lambda: _stray_reads(lab, sanitized),
        lambda: _order(lab),
        lambda: _aliasing(lab),
        lambda: _stray_writes(lab, sanitized),
        lambda: _wrapping(lab, sanitized),
    ]
    for check in checks if lab.strict else checks[1:2]:
        if found := check():
            return found
    for lead in (report.evidence for report in reports[:_SHOWN]):
        lab.context.warn(
            f"a sanitizer reports {lead.kind} at {lead.file}:{lead.line} ({lead.detail}), "
            "but that was not shown to be why the sides differ"
        )
    return []


def _holders(lab: Lab, reports: Sequence[Report]) -> list[str]:
    """A header may be in any unit."""
    files = {report.evidence.file for report in reports}
    keys = [key for key in lab.keys if key.partition("#")[0] in files]
    return keys if files <= {key.partition("#")[0] for key in keys} else lab.keys


def _is_at(spot: Spot, report: Report) -> bool:
    return spot.fault is report.fault and spot.file == report.evidence.file and report.evidence.line in spot.lines


def _undefined(lab: Lab, reports: Sequence[Report]) -> list[Evidence]:
    if not (reports := [report for report in reports if report.fault]):
        return []
    keys = _holders(lab, reports)
    leads, weights = {}, {}
    for spot in lab.spots(Fault.OVERFLOW, keys):
        if near := [report.evidence for report in reports if _is_at(spot, report)]:
            own = spot.evidence("")
            exact = [lead for lead in near if (lead.line, lead.column) == (own.line, own.column)]
            leads[spot], weights[spot] = (exact or near)[0], 10.0 if exact else 1.0
    found = lab.repair(Change(keys=keys, spots=list(leads)), weights)
    return [spot.evidence(_SENTENCES[spot.fault].format(spot.subject, leads[spot].detail)) for spot in found]


def _wrapping(lab: Lab, sanitized: Sanitized | None) -> list[Evidence]:
    """For the overflows that UBSan did not see, or that are in a macro or a library's template."""
    reports = [report for report in sanitized.reports if report.fault is Fault.OVERFLOW] if sanitized else []
    if (lab.settled and sanitized and not reports) or not (keys := lab.units_mended_by("-fwrapv")):
        return []
    spots = [spot for spot in lab.spots(Fault.OVERFLOW, keys) if spot.weight]
    if found := lab.repair(Change(keys=keys, spots=spots)):
        return [spot.evidence(_SENTENCES[spot.fault].replace(" ({})", "").format(spot.subject)) for spot in found]
    leads = [report.evidence for report in reports if not any(_is_at(spot, report) for spot in spots)]
    outcome = f"the sides agree once {', '.join(keys)} is compiled with -fwrapv"
    return [replace(lead, detail=f"signed integer overflow ({lead.detail}); {outcome}") for lead in leads[:_SHOWN]]


def _stray_reads(lab: Lab, sanitized: Sanitized | None) -> list[Evidence]:
    reads = [report for report in sanitized.reports if report.address] if sanitized else []
    if not sanitized or not reads:
        return []
    varying = Varying(lab, sanitized.program)
    # ASan names the call's last byte or its start; the slot goes by the address after it.
    found = varying.decisive(reads, lambda read: (((read.address or 0) + n) % _STRAY_SLOTS for n in range(5)))
    if not found or not (varying.is_telling or _is_mended_by_guards(lab, sanitized)):
        return []
    return [
        replace(
            read.evidence, detail=f"this {read.evidence.detail}, and the output depends on what happens to be there"
        )
        for read in found
    ]


def _stray_writes(lab: Lab, sanitized: Sanitized | None) -> list[Evidence]:
    """Also the reads that a library function makes."""
    leads = [r.evidence for r in sanitized.reports if not r.fault and not r.address] if sanitized else []
    if not sanitized or not leads or not _is_mended_by_guards(lab, sanitized):
        return []
    outcome = "the sides agree once nothing else is kept there"
    return [replace(lead, detail=f"this {lead.detail}; {outcome}") for lead in leads[:_SHOWN]]


def _is_mended_by_guards(lab: Lab, sanitized: Sanitized) -> bool:
    runs = dict(lab.runs)
    for side in lab.hosts:
        change = guarded(side, sanitized.launcher)
        if not (found := lab.observe(replace(change, env={**change.env, **lab.table({})}), [side])):
            return False
        runs[side] = found[side]
    return lab.mended(runs)


def _order(lab: Lab) -> list[Evidence]:
    """gcc evaluates arguments from the right, and clang and device code from the left."""
    good, bad = (side.build.compiler for side in (lab.baseline.good, lab.baseline.bad))
    if good.family is bad.family:
        return []
    found = lab.repair(Change(spots=lab.spots(Fault.ORDER, lab.keys), sought=Fault.ORDER))
    outcome = "the sides agree once they are evaluated from left to right"
    return [
        spot.evidence(f"the arguments of {spot.subject} affect each other, and their order is unspecified; {outcome}")
        for spot in found
    ]


def _aliasing(lab: Lab) -> list[Evidence]:
    if not (keys := lab.units_mended_by("-fno-strict-aliasing")):
        return []
    found = lab.repair(Change(keys=keys, spots=lab.spots(Fault.ALIASING, keys), sought=Fault.ALIASING))
    if not any(spot.weight == PUNNED for spot in found) and _is_folding(lab):
        return []
    outcome = "which breaks the strict aliasing rule; the sides agree once this access may alias other types"
    if found or lab.settled:
        return [spot.evidence(f"{spot.subject}, {outcome}") for spot in found]
    detail = (
        "memory is accessed as two types in this file; the sides agree once it is compiled with -fno-strict-aliasing"
    )
    return [Evidence(kind=Fault.ALIASING.value, detail=detail, file=key.partition("#")[0]) for key in keys]


def _is_folding(lab: Lab) -> bool:
    """Knowing less about memory also keeps a constant from reaching a math call that the compiler would evaluate."""
    families = {side.build.compiler.family.name for side in lab.hosts}
    flag = "-frounding-math" if families == {GCC.name} else "-fno-builtin"
    return families <= {GCC.name, CLANG.name} and lab.mended(lab.observe(Change((flag,))))
