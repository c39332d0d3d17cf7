"""Turns the counts of a run into events, and says what the run did not cover."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from native_detectors.nvidia.exchange import Count, Process, Record
from native_detectors.nvidia.patch import Place
from native_detectors.nvidia.site import ACCUMULATORS, FROM_ZERO, Cell, Format, Rule
from native_detectors.record import Caller, Coverage, Event, KernelCoverage, Kind, Role, Source, merged

_KINDS = (Kind.NAN, Kind.POSITIVE_INFINITY, Kind.NEGATIVE_INFINITY, Kind.SUBNORMAL)
_MEANINGS = [(kind, role) for role in Role for kind in _KINDS] + [(kind, Role.ORIGIN) for kind in _KINDS[1:3]]
"""By cell."""
_POLES = (Rule.RECIPROCAL, Rule.INVERSE_ROOT, Rule.LOGARITHM)
_FLUSHED = "flushed to zero"
_UNDECIDED = "from an operand, or else born here"
_LISTED, _NAME_SHOWN = 5, 80


@dataclass(frozen=True)
class Answer:
    """What Ciel told the library about one kernel."""

    name: str
    refusal: str | None = None
    file: str | None = None
    """Of the cubin."""
    places: Sequence[Place] = ()
    unchecked: int = 0
    borrows: bool = False
    callers: tuple[Caller, ...] = ()
    """Filled in after the run, like `time`, which is that of the first launch."""
    time: int | None = None


Locator = Callable[[Answer, Place], Source]
Demangler = Callable[[set[str]], Mapping[str, str]]


def interpret(
    kernels: Sequence[tuple[Answer, Record]], processes: Sequence[Process], locate: Locator, demangle: Demangler
) -> tuple[tuple[Event, ...], Coverage, tuple[str, ...]]:
    found = [event for answer, record in kernels for event in _events(answer, record, locate)]
    unused = [
        event
        for answer, record in kernels
        for event in _events(answer, replace(record, counts=record.discarded), locate)
    ]
    clamped = [event for answer, record in kernels for event in _clamps(answer, record, locate)]
    names = demangle({answer.name for answer, _ in kernels} | {event.function for event in found if event.function})
    events = []
    first_address: dict[object, int | None] = {}
    for order, event in enumerate(sorted(found, key=lambda item: (item.launch or 0, item.address or 0))):
        assert event.kernel
        kernel, function = names[event.kernel], names[event.function or event.kernel]
        # Unrolling makes several instructions of one operation.
        key = (event.kernel, event.file, event.line, event.operation, event.kind, event.role, event.detail)
        address = first_address.setdefault(key, event.address) if event.line else event.address
        events.append(replace(event, kernel=kernel, function=function, address=address, order=order))
    coverage = _coverage(kernels, processes, names)
    notes = _notes(coverage, kernels, processes, events)
    return merged(events), coverage, (*notes, *_left_out(unused, clamped, names))


def _events(answer: Answer, record: Record, locate: Locator) -> Iterator[Event]:
    counted = [(count, answer.places[count.cell // len(Cell)], Cell(count.cell % len(Cell))) for count in record.counts]
    sightings = Counter((place.instruction, cell) for _, place, cell in counted)
    for count, place, cell in counted:
        # An infinity or a NaN stays in its sum, so it was born at a later wait only if no other saw one.
        rule = Rule[place.rule]
        if rule is Rule.CONTINUED_ACCUMULATOR and sightings[place.instruction, cell] > 1:
            rule = Rule.ACCUMULATOR
        for kind, role, detail in _meanings(place, rule, cell):
            yield _event(answer, place, count, locate(answer, place), kind, role, detail)


def _clamps(answer: Answer, record: Record, locate: Locator) -> Iterator[Event]:
    """Of finite values. They make no infinity, so they are only mentioned."""
    for count in record.counts:
        place = answer.places[count.cell // len(Cell)]
        if Rule[place.rule] is Rule.SATURATION and count.cell % len(Cell) == Cell.POSITIVE_ORIGIN:
            yield _event(answer, place, count, locate(answer, place), Kind.POSITIVE_INFINITY, Role.ORIGIN, None)


def _meanings(place: Place, rule: Rule, cell: Cell) -> Iterator[tuple[Kind, Role, str | None]]:
    kind, role = _MEANINGS[cell]
    if rule is Rule.LIKELY_STORE:
        return
    if rule is Rule.STORE:
        if kind is Kind.NAN:
            yield kind, Role.PROPAGATION, "stored to memory"
    elif rule is Rule.FLUSH:
        if cell is Cell.SUBNORMAL_ORIGIN:
            yield kind, role, _FLUSHED
    elif rule in ACCUMULATORS:
        if kind is Kind.SUBNORMAL:
            yield kind, role, "perhaps from an operand"
        elif rule in FROM_ZERO and role is Role.ORIGIN:
            yield kind, role, None
        else:
            yield kind, Role.PROPAGATION, _UNDECIDED
    elif rule is Rule.ATOMIC:
        if kind is not Kind.SUBNORMAL:
            yield kind, role, None
    elif rule is Rule.ADDEND:
        if kind is not Kind.SUBNORMAL:
            yield kind, Role.PROPAGATION, None
    elif rule is Rule.SATURATION:
        if kind is Kind.NAN:
            yield kind, role, None
        elif kind is not Kind.SUBNORMAL and role is Role.DISAPPEARANCE:
            yield kind, role, "clamped"
    elif rule is not Rule.TENSOR or role is not Role.DISAPPEARANCE:
        yield kind, role, _FLUSHED if place.flushes and cell is Cell.SUBNORMAL_DISAPPEARANCE else None
    is_infinity_born = cell in (Cell.POSITIVE_ORIGIN, Cell.NEGATIVE_ORIGIN)
    if cell >= Cell.POSITIVE_BY_ZERO or (is_infinity_born and rule in _POLES):
        yield Kind.DIVISION_BY_ZERO, role, None


def _event(
    answer: Answer, place: Place, count: Count, source: Source, kind: Kind, role: Role, detail: str | None
) -> Event:
    form = place.operand_format if role is Role.DISAPPEARANCE or not place.result_format else place.result_format
    return Event(
        kind=kind,
        role=role,
        format=Format[form].label if form else None,
        count=count.events,
        file=source.file,
        line=source.line,
        function=source.function,
        operation=place.operation,
        detail=detail,
        on_gpu=True,
        instruction=place.instruction,
        address=place.offset,
        kernel=answer.name,
        launch=count.first_launch,
        callers=answer.callers,
        time=answer.time,
    )


def _coverage(
    kernels: Sequence[tuple[Answer, Record]], processes: Sequence[Process], names: Mapping[str, str]
) -> Coverage:
    found: dict[tuple[str, str | None], KernelCoverage] = {}
    for answer, record in kernels:
        missed = record.launches - record.checked
        reason = (record.problem or answer.refusal) if missed > record.sampled_out else None
        if record.launches:
            item = KernelCoverage(
                name=names[answer.name],
                launches=record.launches,
                checked_launches=record.checked,
                sites=len(answer.places),
                unchecked_instructions=answer.unchecked,
                borrows_registers=answer.borrows,
                reason=reason or ("--sample left launches out" if missed else None),
            )
            if earlier := found.get((item.name, item.reason)):
                launches, checked = earlier.launches + item.launches, earlier.checked_launches + item.checked_launches
                item = replace(item, launches=launches, checked_launches=checked)
            found[item.name, item.reason] = item
    unknown = sum(process.other_launches + process.unanswered_launches for process in processes)
    products = sum(process.product_launches for process in processes)
    return Coverage(
        launches=sum(item.launches for item in found.values()) + unknown + products,
        checked_launches=sum(item.checked_launches for item in found.values()) + products,
        graph_launches=sum(process.graph_launches for process in processes),
        kernels=tuple(sorted(found.values(), key=lambda item: (item.checked_launches - item.launches, item.name))),
    )


def _left_out(unused: Sequence[Event], clamped: Sequence[Event], names: Mapping[str, str]) -> Iterator[str]:
    if listed := _places([event for event in unused if event.role is Role.ORIGIN], names):
        yield f"NaNs or infinities that a kernel computed ahead of a choice and never used are left out: {listed}."
    if total := sum(event.count for event in clamped):
        yield f"Finite values too large for an 8-bit format were clamped: {total:,}, at {_places(clamped, names)}."


def _places(events: Sequence[Event], names: Mapping[str, str]) -> str:
    places = dict.fromkeys(
        f"{event.file}:{event.line}" if event.line else names[event.kernel or ""][:_NAME_SHOWN] for event in events
    )
    return ", ".join(list(places)[:_LISTED]) + " and more" * (len(places) > _LISTED)


def _notes(
    coverage: Coverage, kernels: Sequence[tuple[Answer, Record]], processes: Sequence[Process], events: Sequence[Event]
) -> Iterator[str]:
    if not processes:
        yield "No process started NVIDIA's driver with Ciel's library in it, so no kernel was checked."
    for problem in dict.fromkeys(process.problem for process in processes if process.problem):
        yield f"Kernels or their events are missing, because {problem}."
    if any(process.unread_contexts for process in processes):
        yield "A process ended before the last reading of its GPU's counts, so its latest events may be missing."
    if other := sum(process.other_launches for process in processes):
        yield f"Launches through old calls or into another context than the thread's were not checked: {other:,}."
    if lost := sum(process.unanswered_launches for process in processes):
        yield f"Launches for which the library could not reach Ciel were not checked: {lost:,}."
    if products := sum(process.product_launches for process in processes):
        yield f"Launches of matrix products were checked by their results alone: {products:,}. --all looks inside them."
    if coverage.graph_launches:
        nodes = sum(record.in_graphs for _, record in kernels)
        yield (
            f"Launches of graphs: {coverage.graph_launches:,}. The events of each are counted, but the coverage takes "
            f"their {nodes:,} kernel nodes once."
        )
    if partial := [item for item in coverage.kernels if item.checked_launches and item.unchecked_instructions]:
        total = sum(item.unchecked_instructions for item in partial)
        yield f"Floating-point instructions that have no check: {total:,}, in {len(partial):,} of the checked kernels."
    if any(not event.line and not any(caller.operation for caller in event.callers) for event in events):
        yield "No line was found for some events on the GPU; build with -lineinfo to get lines."
