"""Reads what the agents of a run wrote."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from native_detectors.record import Activity, Caller, Fate, Finding, Kind, Step

_WITHOUT_OPERATOR = (Fate.READ, Fate.SCALER)
_AS_WRITTEN = {"_local_scalar_dense": "item", "_to_copy": "to", "_softmax": "softmax", "_log_softmax": "log_softmax"}


class Birth(NamedTuple):
    """An origin among a framework's operators, whether or not it matters."""

    time: int
    caller: Caller
    finding: Finding
    may_divide: bool
    """The range of a divisor held zero."""


@dataclass(frozen=True, kw_only=True)
class Tensors:
    """What all the Python processes of a run saw."""

    callers: Mapping[int, Caller] = field(default_factory=dict)
    births: Sequence[Birth] = ()
    judged_graphs: Set[Caller] = frozenset()
    """The calls of compiled graphs that were run again, one operator at a time, for each new event inside them."""
    doubts: Mapping[Caller, int] = field(default_factory=dict)
    """The operators of each process that did not live to judge them all, with the time up to which it did."""
    has_frameworks: bool = False
    is_whole: bool = False
    """Whether there were operators, and all of them were judged."""
    notes: Sequence[str] = ()


def read(folder: Path, spell: Callable[[str], str]) -> Tensors:
    """`spell` gives a file's name for the user."""
    places = list(_callers(folder / "places", spell))
    callers = {key: caller for key, caller, _ in places}
    # The products that a graph calls run under its key made odd.
    callers |= {key | 1: caller for key, caller in callers.items() if caller.activity is Activity.GRAPH}
    by_name = {path.name: json.loads(path.read_text()) for path in sorted(folder.glob("process-*"))}
    states = list(by_name.values())
    doubts: dict[Caller, int] = {}
    for _, caller, process in places:
        since = by_name[process]["doubtful_from"] if process in by_name else 0
        if process and since is not None:
            doubts[caller] = min(since, doubts.get(caller, since))
    has_gaps = any(state["doubtful_from"] or state["has_unread_operators"] for state in states)
    births = [_birth(origin, callers) for state in states for origin in state["origins"]]
    graphs = {(callers[key], is_judged) for state in states for key, is_judged in state["graphs"]}
    return Tensors(
        callers=callers,
        births=sorted(births, key=lambda birth: birth.time),
        judged_graphs={caller for caller, _ in graphs if (caller, False) not in graphs},
        doubts=doubts,
        has_frameworks=any(not state["problem"] for state in states),
        is_whole=bool(states) and not doubts and not has_gaps,
        notes=list(dict.fromkeys(_notes(folder, states))),
    )


def _callers(path: Path, spell: Callable[[str], str]) -> Iterator[tuple[int, Caller, str | None]]:
    """Each with its key, and for an operator its process."""
    for text in path.read_text().splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError):  # A killed process may have written half a line.
            fields = json.loads(text)
            key, process, file = fields.pop("key"), fields.pop("process", None), fields["file"]
            if fields.get("operation") in _AS_WRITTEN:
                fields["operation"] = _AS_WRITTEN[fields["operation"]]
            fields["file"] = spell(file) if file and not file.startswith("<") else file
            yield key, Caller(**fields | {"activity": Activity(fields["activity"])}), process


def _birth(origin: Mapping[str, Any], callers: Mapping[int, Caller]) -> Birth:
    caller = callers[origin["key"]]
    steps = tuple(_step(Fate(fate), callers[key]) for fate, key in origin["fates"])
    kinds = [Kind(name) for name in origin["kinds"]]
    if any(step.fate is Fate.BECAME_NAN for step in steps):
        kinds.append(Kind.NAN)
    finding = Finding(
        kind=kinds[0],
        kinds=tuple(kind for kind in Kind if kind in kinds),
        tensors=tuple(origin["operands"]),
        went_to=steps,
        **{name: origin[name] for name in ("cause", "format", "count", "detail", "left_out", "on_gpu")},
        **{name: getattr(caller, name) for name in ("file", "line", "function", "operation", "module", "backward")},
    )
    return Birth(origin["time"], caller, finding, origin["may_divide"])


def _step(fate: Fate, caller: Caller) -> Step:
    operation = None if fate in _WITHOUT_OPERATOR else caller.operation
    return Step(fate=fate, file=caller.file, line=caller.line, operation=operation, backward=caller.backward)


def _notes(folder: Path, states: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if (folder / "failure").exists():
        yield f"Python's lines were not found, because of {(folder / 'failure').read_text()}."
    for state in states:
        names = " and ".join(state["frameworks"])
        if state["problem"]:
            yield (
                f"The operators of {names} could not be watched to the end ({state['problem']}). For the rest, every "
                "origin in an instruction counts as a finding."
            )
        elif state["doubtful_from"]:
            yield f"A process ended before its latest operators of {names} were judged, so findings may be missing."
        else:
            yield f"The operands and results of the operators of {names} were checked for NaNs and infinities."
        if state["has_unread_operators"]:
            yield (
                "Some tensors could not be read: sparse or nested ones, subclasses such as DTensor, or those of CUDA "
                "graphs. Every origin in an instruction of their operators counts as a finding."
            )
