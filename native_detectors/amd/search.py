"""Run to a trap, mask its place, rebuild, and repeat until no trap is left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from native_detectors.amd.assembly import Listing
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.machine import NOTHING, Cause
from native_detectors.record import Event, Kind, Role

MOST_RUNS = 200

# The hardware gives neither operands nor result.
_MEANINGS = {
    Cause.INVALID: (Kind.NAN, Role.ORIGIN, "invalid operation"),
    Cause.INPUT_SUBNORMAL: (Kind.SUBNORMAL, Role.PROPAGATION, "subnormal operand"),
    Cause.DIVISION_BY_ZERO: (Kind.DIVISION_BY_ZERO, Role.ORIGIN, None),
    Cause.OVERFLOW: (Kind.POSITIVE_INFINITY, Role.ORIGIN, "overflow, of either sign"),
    Cause.UNDERFLOW: (Kind.SUBNORMAL, Role.ORIGIN, "underflow, perhaps to zero"),
    Cause.INTEGER_DIVISION_BY_ZERO: (Kind.INTEGER_DIVISION_BY_ZERO, Role.ORIGIN, None),
}


@dataclass(frozen=True)
class Found:
    cause: Cause
    unit: int
    span: int
    is_exact: bool
    """False if the trap came even later than the fence allows for, and the span is only the nearest before it."""


@dataclass(frozen=True)
class Result:
    found: tuple[Found, ...]
    end: End
    runs: int
    unfinished: str | None = None
    """Why traps may be left, as a sentence."""


def search(
    listings: Sequence[Listing],
    run: Callable[[Mapping[int, str]], Trap | End],
    stop_at: frozenset[Kind] = frozenset(),
    most_runs: int = MOST_RUNS,
) -> Result:
    """`run` gets the new assembly of the units that changed, rebuilds, and runs to the first trap.

    A trap arrives some instructions late, perhaps past a branch or a return. So the first one in a unit only has the
    unit fenced, and places come from the runs after that. The cost is a run for each unit that traps, one for each
    place, and one to finish; a clean program runs once, without fences.
    """
    masks: dict[int, dict[int, Cause]] = {}
    found: list[Found] = []
    changed = {unit: listing.inject(unit) for unit, listing in enumerate(listings)}
    stopped = End("stopped", 0)
    for runs in range(1, most_runs + 1):
        trap = run(changed)
        if isinstance(trap, End):
            return Result(tuple(found), trap, runs)
        suspects = [trap.place[0]] if trap.place else range(len(listings))
        if unfenced := [unit for unit in suspects if unit not in masks]:
            masks |= {unit: {} for unit in unfenced}
            changed = {unit: listings[unit].inject(unit, fenced=True) for unit in unfenced}
            continue
        blamed = _blamed(trap, listings, masks)
        if not blamed:
            why = f"A trap ({_spelled(trap.causes)}) could not be placed or masked, so the search ended early."
            return Result(tuple(found), stopped, runs, why)
        found += blamed
        if any(kind_of(item.cause) in stop_at for item in blamed):
            return Result(tuple(found), stopped, runs)
        unit, span = blamed[0].unit, blamed[0].span
        masks[unit][span] = masks[unit].get(span, NOTHING) | trap.causes
        changed = {unit: listings[unit].inject(unit, fenced=True, masked=masks[unit])}
    return Result(tuple(found), stopped, most_runs, f"Traps were still left after {most_runs} runs.")


def _blamed(trap: Trap, listings: Sequence[Listing], masks: Mapping[int, Mapping[int, Cause]]) -> list[Found]:
    """The span of the trap, or else the nearest one before it with arithmetic, for each cause not yet masked there."""
    if not trap.place:
        return []
    unit, at = trap.place
    span = next((span for span in range(at, -1, -1) if listings[unit].spans[span].raising), None)
    if span is None:
        return []
    return [Found(cause, unit, span, span == at) for cause in trap.causes & ~masks[unit].get(span, NOTHING)]


def kind_of(cause: Cause) -> Kind:
    return _MEANINGS[cause][0]


def _spelled(causes: Cause) -> str:
    return ", ".join(str(cause.name).lower().replace("_", " ") for cause in causes)


def event_of(found: Found, listing: Listing, order: int) -> Event:
    """Without its source position. The count is 1, since a place is masked after its first trap."""
    kind, role, detail = _MEANINGS[found.cause]
    instructions = listing.instructions(found.span)
    formats = {listing.machine.format_of(instruction) for instruction in instructions}
    return Event(
        kind=kind,
        role=role,
        format=formats.pop() if len(formats) == 1 and kind is not Kind.INTEGER_DIVISION_BY_ZERO else None,
        count=1,
        detail="; ".join(filter(None, (detail, None if found.is_exact else "at or before this place"))) or None,
        order=order,
        on_gpu=True,
        instruction=instructions[0] if len(instructions) == 1 else None,
    )
