"""Turns the table of a run into events, and into sentences about what the run did not cover."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from native_detectors.record import Activity, Caller, Event, Kind, Role, Source, merged
from native_detectors.x86.image import Call, Image
from native_detectors.x86.table import Entry, Finding, Flag, Module, Table

KINDS = {
    Finding.NAN: Kind.NAN,
    Finding.POSITIVE_INFINITY: Kind.POSITIVE_INFINITY,
    Finding.NEGATIVE_INFINITY: Kind.NEGATIVE_INFINITY,
    Finding.DIVISION_BY_ZERO: Kind.DIVISION_BY_ZERO,
    Finding.SUBNORMAL: Kind.SUBNORMAL,
    Finding.FLUSHED: Kind.SUBNORMAL,
}
_WITHOUT_KIND = {
    Finding.UNDERFLOW_TO_ZERO: "A result underflowed to zero",
    Finding.SATURATED: "A result overflowed and was rounded to the largest finite value",
    Finding.INTEGER_OUT_OF_RANGE: "A value was too large for the integer that it was converted to",
    Finding.INTEGER_FAULT: "An integer division by zero, or one that overflowed, raised SIGFPE",
    Finding.UNDECODED: "An instruction that is not decoded raised an exception, of unknown kind,",
}
_FORMATS = {2: "half", 4: "float", 8: "double"}
_ROLES = (Role.ORIGIN, Role.PROPAGATION, Role.DISAPPEARANCE)
_LIBM = re.compile(r"libm[.-].*")
# These raise an exception with a float division of their own, whatever the format of the operation.
_RAISERS = re.compile(r"_*(feraiseexcept|sfp_handle_exceptions|kernel_standard).*")
_PLACES_NAMED = 5


Locator = Callable[[Image, Collection[int]], Mapping[int, Source]]
"""Looks addresses up in a file's debug information."""


def interpret(
    table: Table,
    locate: Locator,
    name: Callable[[Path], str],
    callers: Mapping[int, Caller],
    *,
    with_kernels: bool = False,
) -> tuple[tuple[Event, ...], tuple[str, ...]]:
    """The events and the notes. `name` spells a module's path for the user, `callers` are Python's lines by their
    keys, and `with_kernels` says that something else reports on the GPU."""
    image = functools.cache(lambda module: Image(module.path) if module and module.is_unchanged else None)
    places = [_blamed(entry, image) for entry in table.entries]
    addresses: dict[Module | None, set[int]] = defaultdict(set)
    for module, call in places:
        addresses[module].add(call.address)
    sources = {module: locate(found, wanted) for module, wanted in addresses.items() if (found := image(module))}
    events, others = [], defaultdict(list)
    first_address: dict[object, int] = {}
    for entry, (module, call) in zip(table.entries, places, strict=True):
        source = sources.get(module, {}).get(call.address, Source())
        spelled = name(module.path) if module else None
        caller = callers.get(entry.python)
        if entry.finding not in KINDS:
            named = caller or source
            if not caller or caller.activity is Activity.PROGRAM:
                address = f"{spelled or 'generated code'}+{call.address:#x}"
                others[entry.finding].append(f"{named.file}:{named.line}" if named.line else address)
            continue
        event = replace(_event(entry, source, spelled, call.address), callers=(caller,) if caller else ())
        if entry.caller:
            event = _in_library(event, entry, call.callee, image(entry.at.module))
        elif _RAISERS.fullmatch(source.function or ""):
            event = replace(event, format=None, operation=None, operands=(), result=None, instruction=None)
        if source.line or source.function:
            # Unrolling and vectorising make several instructions of one operation.
            key = (module, source, event.operation, event.kind, event.role)
            event = replace(event, address=first_address.setdefault(key, call.address))
        events.append(event)
    notes = [*_coverage(table, with_kernels), *_missing_lines(events)]
    for module in addresses:
        if module and not image(module):
            notes.append(f"{name(module.path)} was changed or removed after it ran, so its events have no lines.")
    notes += [f"{_WITHOUT_KIND[finding]} at {_listed(where)}." for finding, where in others.items()]
    return merged(events), tuple(notes)


def _blamed(entry: Entry, image: Callable[[Module | None], Image | None]) -> tuple[Module | None, Call]:
    if not entry.caller:
        return entry.at.module, Call(entry.at.value, None)
    found = image(entry.caller.module)
    return entry.caller.module, found.call_before(entry.caller.value) if found else Call(entry.caller.value - 1, None)


def _event(entry: Entry, source: Source, module: str | None, address: int) -> Event:
    before, after = _FORMATS[entry.source_bytes], _FORMATS.get(entry.result_bytes)
    operation = {"convert": f"{before} to {after}", "to integer": f"{before} to integer"}.get(entry.operation)
    return Event(
        kind=KINDS[entry.finding],
        role=_ROLES[entry.role],
        format=after or before,
        count=entry.count,
        file=source.file,
        line=source.line,
        function=source.function,
        operation=operation or entry.operation,
        operands=entry.operands,
        result=entry.result if after else None,
        detail="flushed to zero" if entry.finding is Finding.FLUSHED else None,
        order=entry.order,
        time=entry.time,
        instruction=f"{entry.operation}, {entry.lanes} x {before}",
        address=address,
        module=module,
    )


def _in_library(event: Event, entry: Entry, callee: str | None, library: Image | None) -> Event:
    """The instruction's operands are the library's own business, and in libm so is its format."""
    file = entry.at.module.path.name if entry.at.module else "a library"
    kind = event.format
    if _LIBM.fullmatch(file):
        kind = _math_format(callee, library.function_names) if callee and library else None
    detail = ", ".join(filter(None, (f"inside {file}", event.detail)))
    return replace(event, format=kind, operation=callee, operands=(), result=None, instruction=None, detail=detail)


def _math_format(callee: str, exported: Collection[str]) -> str | None:
    """By suffix, where what is left is a function too: `erff` is float, and `erf` is not."""
    if callee not in exported or re.search(r"^fe|f\d+x?$", callee):
        return None
    name = re.sub(r"^__|_finite$|_r$", "", callee)
    return {"f": "float", "l": "long double"}.get(name[-1], "double") if name[:-1] in exported else "double"


def _listed(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _PLACES_NAMED
    return ", ".join(distinct[:_PLACES_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _spelled(flags: Flag) -> str:
    return ", ".join(str(flag.name).lower().replace("_", " ") for flag in flags)


def _missing_lines(events: Sequence[Event]) -> Iterator[str]:
    if modules := [event.module for event in events if event.module and not event.line and not event.callers]:
        yield f"No line was found for some events in {_listed(modules)}; build with -g to get lines."


def _coverage(table: Table, with_kernels: bool) -> Iterator[str]:
    yield (
        f"Hardware traps watched the SSE and AVX arithmetic of {table.programs} "
        f"program{'' if table.programs == 1 else 's'} on this machine, threads and forks included. They do not see a "
        "quiet NaN or an infinity pass through arithmetic, values that the compiler computed, or long double."
    )
    # Python's ctypes runs ldconfig to find a library.
    if unwatched := [name for name in table.unwatched if not name.startswith("ldconfig")]:
        yield (
            f"Not watched: {_listed(unwatched)}. A program escapes if it is static, setuid or 32-bit, or is "
            "started without Ciel's LD_PRELOAD and CIEL_TRAPS_TABLE."
        )
    if table.uses_gpu and not with_kernels:
        yield "A process loaded a GPU library. If it ran kernels, none of them was checked."
    if table.paused:
        yield (
            f"An instruction trapped so often that these exceptions were then only sampled: {_spelled(table.paused)}. "
            "Their counts are lower bounds, and later places may be missing."
        )
    if table.masked_by_program == Flag.UNDERFLOW:
        yield "A thread masked underflow without <fenv.h>, so its subnormals from then on are missing."
    elif table.masked_by_program:
        yield (
            f"A thread masked exceptions without <fenv.h> ({_spelled(table.masked_by_program)}), as _mm_setcsr or a "
            "jump out of a signal handler does. Its events from then on are missing."
        )
    if table.raised_by_x87:
        yield (
            "x87 arithmetic (long double) or feraiseexcept raised exceptions, at places that are not known: "
            f"{_spelled(table.raised_by_x87)}."
        )
    if table.raised_before_start:
        yield f"A library raised exceptions as it started, before the traps: {_spelled(table.raised_before_start)}."
    if table.overflowed:
        yield "The table of places filled up, so some events, modules or programs are missing."
