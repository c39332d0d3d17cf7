"""The page of `ciel detect`."""

from collections import Counter

from ciel.detect.contrast import Contrast, saved_detection
from ciel.envelope import Document, typed
from ciel.report import findings, html, plots, wording
from ciel.report.events import TITLES, place
from ciel.report.printable import printable
from native_detectors.record import Role, ranked, summary

_ROWS, _HISTOGRAMS = 100, 60


def render(document: Document) -> str:
    detection = saved_detection(document)
    events = ranked(detection.events)
    exceptional = [event for event in events if event.kind.is_exceptional]
    totals: Counter[str] = Counter()
    for event in events:
        totals[event.kind.value] += event.count
    kinds = dict.fromkeys(event.kind.value for event in exceptional)
    eventful = {(event.file, event.line) for event in exceptional}
    drawn = sorted(detection.histograms, key=lambda item: (item.file, item.line) not in eventful)[:_HISTOGRAMS]
    sections = [(TITLES[role], [event for event in exceptional if event.role is role]) for role in Role]
    headline = "Exceptions: " + (", ".join(f"{totals[kind]:,} {kind}" for kind in kinds) or "none")
    if detection.backend == "binary" and detection.findings is not None:
        headline = f"Findings: {findings.headline(detection)}"
    return html.render(
        "detect.html",
        detection=detection,
        headline=headline,
        ending=wording.ending(detection.ending, detection.status),
        has_no_origin=bool(exceptional) and not sections[0][1],
        totals=plots.bars(totals),
        sections=[*sections, ("Advisory", events[len(exceptional) :])],
        histograms=[(item, plots.bins(item.exponents, item.format)) for item in drawn],
        comparison=typed(Contrast, document["comparison"], "comparison") if "comparison" in document else None,
        summary=summary(events),
        rows=_ROWS,
        place=place,
        first=lambda event: printable(findings.first(event)),
        words=findings,
    )
