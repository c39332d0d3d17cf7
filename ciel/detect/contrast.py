"""Reads a saved detection, and sets two side by side."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.envelope import Document, read, typed
from ciel.errors import CielError
from native_detectors.record import Detection, Event, Kind, Role, ranked


@dataclass(frozen=True, kw_only=True)
class Change:
    """The events of one kind at one place, whose count in this run is not that in the other."""

    kind: Kind
    role: Role
    file: str | None = None
    line: int | None = None
    function: str | None = None
    format: str | None = None
    detail: str | None = None
    module: str | None = None
    kernel: str | None = None
    address: int | None = None
    count: int = 0
    other_count: int = 0


@dataclass(frozen=True)
class Contrast:
    against: str
    """The other configuration, or the file that holds the other run."""
    changes: tuple[Change, ...]


def saved_detection(document: Document) -> Detection:
    """The reverse of `Detection.to_json`. A back end may have written a truth value as 0 or 1."""
    items = {
        name: [_with_numbers(item) for item in document[name]]
        for name in ("events", "findings", "left_out")
        if name == "events" or document.get(name) is not None
    }
    histograms = [
        item | {"exponents": sorted((int(exponent), count) for exponent, count in item["exponents"].items())}
        for item in document.get("histograms", ())
    ]
    if gpu := document.get("gpu"):
        kernels = [item | {"borrows_registers": bool(item["borrows_registers"])} for item in gpu["kernels"]]
        gpu = gpu | {"kernels": kernels}
    return typed(Detection, document | items | {"histograms": histograms, "gpu": gpu})


def _with_numbers(item: Document) -> Document:
    return item | {
        "operands": [float.fromhex(text) for text in item["operands"]],
        "result": item["result"] and float.fromhex(item["result"]),
        "on_gpu": bool(item["on_gpu"]),
    }


def read_detection(path: Path) -> Detection:
    problem = "is not the JSON of ciel detect; make one with --json"
    try:
        return saved_detection(read(path, problem))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise CielError(f"{path} {problem}") from None


def contrast(found: Detection, other: Detection, against: str) -> Contrast:
    here, there = _counts(ranked(found.events)), _counts(ranked(other.events))
    changed = (key for key in {**here, **there} if here[key] != there[key])
    return Contrast(against, tuple(replace(key, count=here[key], other_count=there[key]) for key in changed))


def _counts(events: Iterable[Event]) -> Counter[Change]:
    """By line where one is known, since columns and addresses move with small edits."""
    counts: Counter[Change] = Counter()
    for event in events:
        names = ["kind", "role", "file", "line", "function", "format", "detail"]
        if not event.line:
            names += ["module", "kernel", "address"]
        counts[Change(**{name: getattr(event, name) for name in names})] += event.count
    return counts
