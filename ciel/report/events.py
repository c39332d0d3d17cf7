"""A detection as text for a terminal, whichever back end made it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from click import style

from ciel.detect.contrast import Change, Contrast
from ciel.report import findings, wording
from ciel.report.findings import first, shortened, times
from ciel.report.phrases import more, paragraphs
from ciel.report.printable import printable
from native_detectors.record import (
    Coverage,
    Detection,
    Event,
    Finding,
    Histogram,
    Kind,
    Role,
    Severity,
    ranked,
    summary,
)

_COLOURS = {Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan"}
TITLES = {Role.ORIGIN: "Origins", Role.PROPAGATION: "Propagation", Role.DISAPPEARANCE: "Disappearances"}
_ORIGINS_SHOWN, _OTHERS_SHOWN, _HISTOGRAMS_SHOWN = 30, 10, 40
_BARS = "▁▂▃▄▅▆▇█"
_BINS = 24


def render(detection: Detection, contrast: Contrast | None = None, *, in_full: bool = False) -> str:
    """Machine code has many events that are nobody's fault, so its report gives them only `in_full`."""
    events = ranked(detection.events)
    exceptional = [event for event in events if event.kind.is_exceptional]
    by_findings = detection.backend == "binary" and detection.findings is not None
    blocks: list[Iterable[str]] = [_headline(detection, exceptional, by_findings)]
    if by_findings:
        blocks.append(_findings("Findings, the first born first", detection.findings or (), in_full))
        blocks.append(_findings("Left out", detection.left_out, in_full) if in_full else [])
    if in_full or not by_findings:
        blocks += [
            *(_section(TITLES[role], [e for e in exceptional if e.role is role], role is Role.ORIGIN) for role in Role),
            _section("Advisory", events[len(exceptional) :], False),
            _histograms(detection.histograms),
            _summary(events) if detection.gpu else [],
        ]
    notes = [*findings.left_out(detection.left_out), *detection.notes]
    if by_findings and events and not in_full:
        notes.append("--all lists every event, those of masks, imports and the insides of operators too.")
    blocks += [
        _untouched(detection.gpu) if detection.gpu else [],
        _contrast(contrast) if contrast else [],
        [f"note: {printable(note)}" for note in notes],
    ]
    return paragraphs(blocks)


def _headline(detection: Detection, exceptional: Sequence[Event], by_findings: bool) -> Iterator[str]:
    totals: Counter[Kind] = Counter()
    for event in exceptional:
        totals[event.kind] += event.count
    found = ", ".join(f"{totals[kind]:,} {kind}" for kind in Kind if totals[kind])
    gpu, is_bad = detection.gpu, bool(detection.findings if by_findings else found)
    title = f"findings: {findings.headline(detection)}" if by_findings else f"exceptions: {found or 'none'}"
    yield style(title, fg="red" if is_bad else "yellow" if findings.has_gaps(detection) else "green", bold=True)
    if gpu:
        yield f"  GPU: {gpu}"
    if detection.configuration:
        sites = "" if detection.sites is None else f", {detection.sites:,} operations checked"
        yield f"  {printable(detection.configuration)}{sites}"
    if ending := _ending(detection):
        yield f"  The program {ending}."
    if not by_findings and exceptional and not any(event.role is Role.ORIGIN for event in exceptional):
        yield "  None was born in a checked operation: look at the input, constants and libraries."


def _findings(title: str, found: Sequence[Finding], in_full: bool) -> Iterator[str]:
    shown = len(found) if in_full else _OTHERS_SHOWN
    if found:
        yield style(title, bold=True)
    for finding in found[:shown]:
        kind = style(finding.kind.value, fg=_COLOURS[finding.kind.severity], bold=True)
        yield f"  {printable(findings.place(finding))}: {kind} ({printable(findings.facts(finding))})"
        yield from (f"      {printable(line)}" for line in findings.story(finding))
    yield from more(found, shown)


def _ending(detection: Detection) -> str | None:
    if detection.ending == "exited":
        return f"exited with status {detection.status}" if detection.status else None
    if detection.ending in ("crashed", "timed-out", "interrupted"):
        return f"{wording.ending(detection.ending, detection.status)}; the counts are up to then"
    if detection.ending == "stopped":
        return "was stopped at an event of --stop-at"
    return "passed the output limit"


def _section(title: str, events: Sequence[Event], in_full: bool) -> Iterator[str]:
    shown = _ORIGINS_SHOWN if in_full else _OTHERS_SHOWN
    if events:
        yield style(title, bold=True)
    for event in events[:shown]:
        kind = style(event.kind.value, fg=_COLOURS[event.severity], bold=in_full)
        facts = [event.format, event.detail, "on the GPU" if event.on_gpu else None, times(event.count)]
        facts += [] if event.launch is None else [f"first in launch {event.launch:,}"]
        facts += [f"for {item.file}:{item.line}" for item in event.callers[:1] if item.line]
        yield f"  {_place(event)}: {kind} ({printable(', '.join(filter(None, facts)))})"
        what = printable(event.expression or event.instruction or "")
        if call := printable(first(event)) if in_full or event.role is Role.DISAPPEARANCE else "":
            yield f"      {what}{'   ' * bool(what)}{style(f'first: {call}', dim=True)}"
        elif what:
            yield f"      {what}"
    yield from more(events, shown)


def _summary(events: Sequence[Event]) -> Iterator[str]:
    if events:
        yield style(f"{'By format and kind':<38}{'places':>8}{'times':>16}", bold=True)
    for total in summary(events):
        yield f"  {total.format or 'unknown':<12}{total.kind.value:<24}{total.unique:>8,}{total.count:>16,}"


def _untouched(coverage: Coverage) -> Iterator[str]:
    kernels = [kernel for kernel in coverage.kernels if kernel.checked_launches < kernel.launches]
    if kernels:
        yield style("Kernels that ran unchecked", bold=True)
    for kernel in kernels[:_OTHERS_SHOWN]:
        yield f"  {printable(shortened(kernel.name))}"
        missed, reason = kernel.launches - kernel.checked_launches, kernel.reason or "of an unknown fault"
        yield f"      {missed:,} of {kernel.launches:,} launches, because {printable(reason)}"
    yield from more(kernels, _OTHERS_SHOWN)


def place(item: Event | Change) -> str:
    if item.file:
        return ":".join(str(part) for part in (item.file, item.line, getattr(item, "column", None)) if part)
    address = "" if item.address is None else f"+{item.address:#x}"
    return (shortened(item.kernel or "") or item.module or "unknown") + address


def _place(item: Event | Change) -> str:
    """With the function or kernel that holds it."""
    holder = item.function or item.kernel
    if not holder or (not item.file and holder == item.kernel):
        return printable(place(item))
    return printable(f"{place(item)} in {shortened(holder) if item.kernel else holder}")


def _histograms(histograms: Sequence[Histogram]) -> Iterator[str]:
    if histograms:
        yield style("Exponents of the results", bold=True)
    for item in histograms[:_HISTOGRAMS_SHOWN]:
        counts = (("normal or subnormal", sum(n for _, n in item.exponents)), ("zero", item.zeros))
        totals = ", ".join(f"{count:,} {name}" for name, count in (*counts, ("not finite", item.not_finite)) if count)
        yield f"  {printable(item.file)}:{item.line} {item.format}: {_bars(item.exponents)}({totals})"
    yield from more(histograms, _HISTOGRAMS_SHOWN)


def _bars(exponents: Sequence[tuple[int, int]]) -> str:
    if not exponents:
        return ""
    low, high = exponents[0][0], exponents[-1][0]
    bins = [0] * min(_BINS, high - low + 1)
    for exponent, count in exponents:
        bins[(exponent - low) * len(bins) // (high - low + 1)] += count
    bars = "".join(_BARS[(count * len(_BARS) - 1) // max(bins)] if count else " " for count in bins)
    return f"2^{low} {bars} 2^{high} "


def _contrast(contrast: Contrast) -> Iterator[str]:
    verdict = "here, and there" if contrast.changes else "the same events, with the same counts"
    yield style(f"Against {printable(contrast.against)}: {verdict}", bold=True)
    for change in contrast.changes[:_ORIGINS_SHOWN]:
        what = " ".join(filter(None, (change.kind, change.role, change.format, change.detail)))
        yield f"  {change.count:>10,} {change.other_count:>10,}  {_place(change)}: {printable(what)}"
    yield from more(contrast.changes, _ORIGINS_SHOWN)
