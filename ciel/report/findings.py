"""The findings of `ciel detect` in words, for the terminal and the page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from native_detectors.record import Detection, Event, Fate, Finding, Step

_NAME_SHOWN, _LINES_SHOWN = 160, 5
_FATES = {
    Fate.FIRST_USED: "was first used by {}",
    Fate.PASSED_ON: "passed through {}",
    Fate.STORED: "was written to memory by {}",
    Fate.BECAME_NAN: "became a NaN in {}",
    Fate.MADE_FINITE: "was turned into a finite value by {}",
    Fate.DISCARDED: "was left out by {}",
    Fate.SCALER: "reached the loss scaler {}",
    Fate.PARAMETER: "reached a parameter in {}",
    Fate.READ: "was read by the program {}",
    Fate.HELD: "was last seen in the result of {}",
}
_CAUSES = {
    "uninitialised": "It was in memory that nothing had written, which was allocated here.",
    "literal": "It is a constant, of the program's or of a library's.",
    "input": "It was first met here, and came from the input, a constant or code that was not checked.",
}


def headline(detection: Detection) -> str:
    totals = Counter(finding.kind for finding in detection.findings or ())
    if totals:
        return ", ".join(f"{count:,} {kind}" for kind, count in totals.items())
    if any(item.left_out == "accepted" for item in detection.left_out):
        return "none but those accepted"
    if detection.missed_kernels:
        return "none, but no kernel was checked"
    is_sure = detection.followed_tensors and not has_gaps(detection)
    return "none; nothing reached a result" if is_sure else "none in what was checked"


def has_gaps(detection: Detection) -> bool:
    gpu = detection.gpu
    is_partial = gpu is not None and (not gpu.launches or gpu.checked_launches < gpu.launches)
    return is_partial or detection.missed_kernels or detection.ending != "exited"


def place(finding: Finding) -> str:
    if not finding.line:
        return shortened(finding.inside or "unknown")
    where = ":".join(str(part) for part in (finding.file, finding.line, finding.column) if part)
    return f"{where} in {shortened(finding.function)}" if finding.function else where


def facts(finding: Finding) -> str:
    parts = (finding.format, finding.detail, "on the GPU" if finding.on_gpu else None, times(finding.count))
    return ", ".join(filter(None, parts))


def story(finding: Finding) -> Iterator[str]:
    """A line each for the operation, its operands, and what became of the value."""
    what = [first(finding) or finding.expression or finding.operation]
    what += [f"in the backward pass of {finding.backward}"] if finding.backward else []
    what += [f"in the module {finding.module}"] if finding.module else []
    what += [f"inside {shortened(_without_folder(finding.inside))}"] if finding.inside and finding.line else []
    if any(what):
        yield ", ".join(filter(None, what))
    if finding.tensors and finding.cause != "computed":
        yield f"tensor: {finding.tensors[0]}"
    elif finding.tensors:
        yield f"operands: {'; '.join(finding.tensors)}"
    if finding.cause in _CAUSES:
        yield _CAUSES[finding.cause]
    if finding.called_from:
        rest = len(finding.called_from) - _LINES_SHOWN
        lines = ", ".join(finding.called_from[:_LINES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
        yield f"The same kernel may have met it at {lines}." if finding.inside else f"Called from {lines}."
    for step in finding.went_to:
        yield f"It {_step(step)}."


def left_out(findings: Sequence[Finding]) -> Iterator[str]:
    said = {
        "scaler": "Overflows that the loss scaler caught, so that it skipped a step",
        "discarded": "NaNs or infinities that the program made and then left out, as a mask or `where` does",
        "again": "Other places that met a NaN, probably the same one",
        "accepted": "Findings that --accept names",
    }
    for reason, words in said.items():
        places = [f"{item.file}:{item.line}" for item in findings if item.left_out == reason]
        if places:
            yield f"{words}: {', '.join(places[:_LINES_SHOWN])}{' and more' if places[_LINES_SHOWN:] else ''}."


def first(item: Event | Finding) -> str:
    if not item.operands:
        return ""
    digits = 17 if item.format in ("double", "long double") else 9
    call = f"{item.operation or ''}({', '.join(f'{value:.{digits}g}' for value in item.operands)})"
    return call if item.result is None else f"{call} = {item.result:.{digits}g}"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def shortened(name: str) -> str:
    return name if len(name) <= _NAME_SHOWN else f"{name[:_NAME_SHOWN]}..."


def _without_folder(place: str) -> str:
    return re.sub(r"(?<![^ ])[^ ]*/(?=[^ /]+\+0x)", "", place)


def _step(step: Step) -> str:
    where = [step.operation, "in the backward pass" if step.backward else None]
    where += [f"at {step.file}:{step.line}"] if step.line else []
    is_compared = step.fate is Fate.MADE_FINITE and step.operation in ("lt", "le", "gt", "ge")
    return ("was compared by {}" if is_compared else _FATES[step.fate]).format(
        " ".join(filter(None, where)) or "an instruction"
    )
