"""Decides which origins matter, and gives one finding for each place.

There are two kinds of evidence. The tensors of a framework show which values outlived an operator, and what became of
them. The events of instructions show every origin, and nearly nothing of its fate. So an instruction's origin is a
finding unless something speaks for it: it is part of an import, or of an operator whose results were read.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from native_detectors.python.report import Birth, Tensors
from native_detectors.record import Activity, Caller, Detection, Event, Fate, Finding, Kind, Role, Severity, Step

_INFINITE = (Kind.POSITIVE_INFINITY, Kind.NEGATIVE_INFINITY, Kind.DIVISION_BY_ZERO)
_NOT_FINITE = (Kind.NAN, *_INFINITE)
_OVERFLOWING = ("add", "sub", "mul", "fma")
_VECTOR_MATH = ("Sleef_", "__svml_", "mkl_vml_")
_GPU_TOOLS = (
    *("libcuda.", "libcupti.", "libnvidia-", "libnvrtc", "libnvJitLink.", "ptxas", "libtriton."),
    *("libcublasLt.", "libcudnn"),
)
"""On the host these compile, choose and launch kernels, and never compute with the program's values."""
_UNSEEN = "inside the operation, whose results were finite"


def find(events: Sequence[Event], tensors: Tensors | None = None) -> tuple[Finding, ...]:
    """NaNs and infinities come first, in the order of their births, and then subnormals."""
    tensors = tensors or Tensors()
    timed: list[tuple[float, Finding]] = [
        (birth.time, _refined(birth, events)) for birth in tensors.births if not birth.finding.left_out
    ]
    # The host and the kernels each number their own events.
    for in_kernel in (True, False):
        chosen = [event for event in events if event.kind.is_exceptional and bool(event.kernel) == in_kernel]
        timed += _of_instructions(sorted(chosen, key=_birth_order), tensors)
    timed.sort(key=lambda item: (item[1].kind.severity is not Severity.HIGH, item[0]))
    return _one_for_each_place(finding for _, finding in timed)


def left_out(tensors: Tensors) -> tuple[Finding, ...]:
    findings = (birth.finding for birth in tensors.births)
    return _one_for_each_place(item for item in findings if item.left_out and item.cause == "computed")


def thinned(detection: Detection, accepted: Collection[str], folder: Path) -> Detection:
    """Leaves out the findings at `accepted`, each a file or `FILE:LINE`. Values are not followed between processes or
    libraries, so a NaN that arrives after a finding has made one is taken for the same."""
    places = {}
    for text in accepted:
        file, line = match.groups() if (match := re.fullmatch(r"(.+):(\d+)", text)) else (text, 0)
        places[(folder / file).resolve(), int(line)] = text
    kept: list[Finding] = []
    others, used = list(detection.left_out), set()
    for finding in detection.findings or ():
        path = finding.file and (folder / finding.file).resolve()
        names = {text for (file, line), text in places.items() if file == path and line in (0, finding.line)}
        has_arrived = finding.cause in ("input", "literal") and finding.kind is Kind.NAN
        if names:
            used |= names
            others.append(replace(finding, left_out="accepted"))
        elif has_arrived and any(Kind.NAN in earlier.kinds for earlier in kept):
            others.append(replace(finding, left_out="again"))
        else:
            kept.append(finding)
    notes = (*detection.notes, *(f"There is no finding at {text} to accept." for text in accepted if text not in used))
    return replace(detection, findings=tuple(kept), left_out=tuple(others), notes=notes)


def fails(detection: Detection, kinds: Collection[Kind]) -> bool:
    """It goes by what the report shows: findings for machine code, and else events. Nothing follows a subnormal to its
    end, so that counts wherever the program meets it, and an infinity that is a finding may change its sign."""
    found = {kind for finding in detection.findings or () for kind in finding.kinds}
    counted = set(Kind) - set(_NOT_FINITE if detection.backend == "binary" else ())
    if found.intersection(_INFINITE):
        counted |= {Kind.POSITIVE_INFINITY, Kind.NEGATIVE_INFINITY}
    found |= {event.kind for event in detection.events if event.kind in counted and not _is_start_up(event)}
    return not found.isdisjoint(kinds)


def _birth_order(event: Event) -> tuple[float, bool]:
    return math.inf if event.order is None else event.order, event.kind is not Kind.DIVISION_BY_ZERO


def _is_start_up(event: Event) -> bool:
    return bool(event.callers) and all(caller.activity is Activity.START_UP for caller in event.callers)


def _family(kind: Kind) -> Kind:
    return Kind.POSITIVE_INFINITY if kind in _INFINITE else kind


def _refined(birth: Birth, events: Sequence[Event]) -> Finding:
    """An instruction has the very operands, and tells a division by zero from one that overflowed."""
    finding = birth.finding
    if finding.cause != "computed" or birth.caller.activity is not Activity.MATH_FUNCTION:
        return finding
    inside = [event for event in events if event.role is Role.ORIGIN and event.callers == (birth.caller,)]
    if birth.may_divide and any(event.kind is Kind.DIVISION_BY_ZERO for event in inside):
        finding = replace(finding, kind=Kind.DIVISION_BY_ZERO, kinds=_joined(finding.kinds, [Kind.DIVISION_BY_ZERO]))
    name = (finding.operation or "").strip("_")
    same = (event for event in inside if event.kind is finding.kind and event.operation == name)
    if event := min(same, key=_birth_order, default=None):
        finding = replace(finding, operands=event.operands, result=event.result)
    return finding


def _of_instructions(events: Sequence[Event], tensors: Tensors) -> Iterator[tuple[float, Finding]]:
    """`events` are in the order of their first occurrences."""
    explained = {birth.caller for birth in tensors.births if birth.finding.cause in ("computed", "uninitialised")}
    # A worker thread has no Python stack, but the thread that started the work shares it, and meets the same event.
    shared = {(event.place, event.kind, event.role) for event in events if event.callers}
    events = [event for event in events if event.callers or (event.place, event.kind, event.role) not in shared]
    judged = [(event, _answerable(event, tensors, explained)) for event in events]
    open_events = [event for event, callers in judged if callers is not None]
    born = {_family(event.kind) for event in open_events if event.role is Role.ORIGIN}
    for birth in tensors.births:
        # A NaN that the program left out must not answer for another that a kernel met.
        is_gone = birth.finding.left_out == "discarded"
        born |= {_family(kind) for kind in birth.finding.kinds} - ({Kind.NAN} if is_gone else set())
    masks = {_family(event.kind) for event in open_events if event.role is Role.DISAPPEARANCE} - {Kind.NAN}
    latest = 0
    for event, callers in judged:
        if callers is None:
            continue
        family = _family(event.kind)
        if event.role is not Role.ORIGIN:
            # A value with no origin came from outside. An infinity that vanishes again is a mask, or a bound.
            if family in born or family in masks:
                continue
            born.add(family)
        finding = _finding(event, callers, _steps(event, open_events))
        if event.kernel and finding.detail == _UNSEEN:
            # All that is known is when its kernel first ran, which says little in a loop of training.
            yield math.inf, finding
        else:
            latest = max(latest, event.time or 0)
            yield latest, finding


def _answerable(event: Event, tensors: Tensors, explained: Collection[Caller]) -> list[Caller] | None:
    """The callers for which nothing shows the event to be harmless, or None if something does for all."""
    module = Path(event.module or "").name
    if not event.kernel and module.startswith(_GPU_TOOLS):
        return None
    # What PyTorch meets outside its operators, as when `torch.tensor` fills new memory with NaNs, is in no tensor yet.
    if event.role is not Role.ORIGIN and tensors.has_frameworks and module.startswith("libtorch"):
        return None
    if not event.callers:
        return []
    is_explained = any(caller in explained for caller in event.callers)
    return [caller for caller in event.callers if not _is_settled(event, caller, tensors, is_explained)] or None


def _is_settled(event: Event, caller: Caller, tensors: Tensors, is_explained: bool) -> bool:
    """Whether the event is harmless, or is already a finding by way of the tensors."""
    if caller.activity in (Activity.PROGRAM, Activity.START_UP):
        return caller.activity is Activity.START_UP
    if event.kind not in _NOT_FINITE:
        return True
    time = math.inf if event.kernel or event.time is None else event.time
    if caller in tensors.doubts and time >= tensors.doubts[caller]:
        return False
    if event.role is not Role.ORIGIN:
        return True
    if caller in tensors.judged_graphs:
        return True
    # A math function answers for its own result. But a sum that overflows, as in a variance, can end as a wrong zero.
    overflows = event.kind is Kind.POSITIVE_INFINITY and event.operation in _OVERFLOWING
    overflows = overflows and not (event.function or "").startswith(_VECTOR_MATH)
    return is_explained or caller.activity is Activity.MATH_FUNCTION or not overflows


def _steps(origin: Event, events: Sequence[Event]) -> tuple[Step, ...]:
    """Values are not traced. A later event is this origin's only while no other could have made its value."""
    family, steps = _family(origin.kind), dict[Fate, Step]()
    for event in events:
        is_later = _birth_order(event) > _birth_order(origin)
        if event.role is Role.ORIGIN and _family(event.kind) is family and event.place != origin.place:
            break
        if event.role is Role.ORIGIN and _family(event.kind) is family and event.callers != origin.callers:
            break
        if is_later and (fate := _fate(family, event)):
            place = next((item for item in event.callers if item.is_python and not _is_own_python(event)), event)
            steps.setdefault(fate, Step(fate=fate, file=place.file, line=place.line, operation=event.operation))
    return tuple(steps.values())


def _fate(family: Kind, event: Event) -> Fate | None:
    if event.role is Role.ORIGIN:
        from_infinity = family in _INFINITE and event.kind is Kind.NAN and any(map(math.isinf, event.operands))
        return Fate.BECAME_NAN if from_infinity else None
    if _family(event.kind) is not family:
        return None
    if event.role is Role.DISAPPEARANCE:
        return Fate.MADE_FINITE if family in _NOT_FINITE else None
    return Fate.STORED if event.operation == "store" else Fate.PASSED_ON


def _finding(event: Event, callers: Sequence[Caller], steps: tuple[Step, ...]) -> Finding:
    shared = ("kind", "format", "count", "operation", "operands", "result", "detail", "on_gpu")
    finding = Finding(
        **{name: getattr(event, name) for name in (*shared, "file", "line", "column")},
        kinds=(event.kind,),
        cause="computed" if event.role is Role.ORIGIN else "input",
        function=event.function or event.kernel,
        expression=event.expression or event.instruction,
        inside=None if event.line else _own_place(event),
        went_to=steps,
    )
    placed = [caller for caller in callers if caller.line]
    lines = list(dict.fromkeys(f"{caller.file}:{caller.line}" for caller in placed))
    if not placed or (event.line and (_is_own_python(event) or not placed[0].is_python)):
        return replace(finding, called_from=tuple(lines))
    caller = placed[0]
    finding = replace(finding, file=caller.file, line=caller.line, column=None, function=caller.function)
    finding = replace(finding, inside=_own_place(event), called_from=tuple(lines[1:]))
    if caller.operation:
        finding = replace(finding, module=caller.module, backward=caller.backward, detail=_UNSEEN)
        finding = replace(finding, inside=f"{caller.operation}, {finding.inside}")
    return finding


def _is_own_python(event: Event) -> bool:
    """Whether its kernel was written in the user's Python, as with Triton."""
    return bool(event.file and event.file.endswith(".py") and not event.file.startswith("/"))


def _own_place(event: Event) -> str:
    holder = event.function or event.kernel
    if event.line:
        return f"{event.file}:{event.line}" + (f" in {holder}" if holder else "")
    if event.kernel:
        return f"{event.kernel}+{event.address or 0:#x}"
    if not event.module:
        return "generated code"
    return f"{event.module}+{event.address or 0:#x}" + (f" in {holder}" if holder else "")


def _joined(first: Collection[Kind], second: Collection[Kind]) -> tuple[Kind, ...]:
    return tuple(kind for kind in Kind if kind in first or kind in second)


def _one_for_each_place(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    places: dict[object, Finding] = {}
    for finding in findings:
        key = (finding.file, finding.line) if finding.line else finding.inside
        first = places.setdefault(key, finding)
        is_twin = (first.column, first.inside, first.operation) == (finding.column, finding.inside, finding.operation)
        if is_twin and finding.kind is Kind.DIVISION_BY_ZERO and first.kind in _INFINITE:
            first = replace(first, kind=finding.kind)
        places[key] = replace(first, kinds=_joined(first.kinds, finding.kinds))
    return tuple(places.values())
