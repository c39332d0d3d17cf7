"""The file that the preloaded library fills. The layout is that of native/table.h."""

import enum
import os
import struct
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

EXACT_TRAPS = 200_000
"""How many traps at hot instructions a process takes before it starts to sample them."""

_HEADER = struct.Struct("<11Q")
_PROGRAM, _PROGRAMS = struct.Struct("<Qii112s"), 4096
_MODULE, _MODULES = struct.Struct("<3Q4096s"), 512
_ENTRY, _ENTRIES = struct.Struct("<7Q2I4d8B"), 1 << 16
_MODULES_AT = _HEADER.size + _PROGRAM.size * _PROGRAMS
_ENTRIES_AT = _MODULES_AT + _MODULE.size * _MODULES
_SIZE = _ENTRIES_AT + _ENTRY.size * _ENTRIES
_HIP = 2
_OPERATIONS = (
    *("unknown", "add", "sub", "mul", "div", "sqrt", "fma", "min", "max", "compare", "round", "scale", "convert"),
    *("to integer", "addsub", "add", "sub"),
)


class Finding(enum.IntEnum):
    NAN = 0
    POSITIVE_INFINITY = 1
    NEGATIVE_INFINITY = 2
    DIVISION_BY_ZERO = 3
    SUBNORMAL = 4
    FLUSHED = 5
    UNDERFLOW_TO_ZERO = 6
    SATURATED = 7
    INTEGER_OUT_OF_RANGE = 8
    INTEGER_FAULT = 9
    UNDECODED = 10


class Flag(enum.Flag):
    INVALID = 1
    DIVISION_BY_ZERO = 4
    OVERFLOW = 8
    UNDERFLOW = 16


@dataclass(frozen=True)
class Module:
    path: Path
    size: int
    modified: int

    @property
    def is_unchanged(self) -> bool:
        """Whether the file is still the one that ran."""
        try:
            status = self.path.stat()
        except OSError:
            return False
        return (status.st_size, status.st_mtime_ns) == (self.size, self.modified)


@dataclass(frozen=True)
class Address:
    module: Module | None
    """None for code that was made at run time."""
    value: int


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One finding in one role at one instruction, with the values of its first occurrence."""

    finding: Finding
    role: int
    count: int
    order: int
    python: int
    """The key of the Python line or operator on whose behalf it ran, or 0."""
    time: int
    at: Address
    caller: Address | None
    """The return address in the program, for an instruction in a system library."""
    operation: str
    operands: tuple[float, ...]
    result: float
    source_bytes: int
    result_bytes: int
    """0 if the result is not a floating-point value."""
    lanes: int


@dataclass(frozen=True, kw_only=True)
class Table:
    entries: tuple[Entry, ...]
    programs: int
    """How many times a program started with the library loaded."""
    unwatched: tuple[str, ...]
    """Programs that were started and did not load the library."""
    overflowed: bool
    stopped: bool
    uses_gpu: bool
    uses_hip: bool
    paused: Flag
    masked_by_program: Flag
    raised_before_start: Flag
    raised_by_x87: Flag


def create(path: Path, stop_at: Collection[Finding] = (), exact_traps: int = EXACT_TRAPS) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<2Q", sum(1 << finding for finding in set(stop_at)), exact_traps))
        file.truncate(_SIZE)


def read(path: Path) -> Table:
    data = memoryview(path.read_bytes())
    _, _, arrivals, _, dropped, stopped, gpu, *flags = _HEADER.unpack_from(data)
    paused, masked, early, x87 = map(Flag, flags)
    programs = _PROGRAM.iter_unpack(data[_HEADER.size : _MODULES_AT])
    modules: list[Module | None] = [None]
    for _, size, modified, name in _MODULE.iter_unpack(data[_MODULES_AT:_ENTRIES_AT]):
        modules.append(Module(Path(_text(name)), size, modified) if name[0] else None)
    entries = []
    for _, count, order, python, time, at, caller, module, caller_module, *first in _ENTRY.iter_unpack(
        data[_ENTRIES_AT:]
    ):
        if order:
            *operands, result, finding, role, operation, arity, source_bytes, result_bytes, lanes, _ = first
            entry = Entry(
                finding=Finding(finding),
                role=role,
                count=count,
                order=order,
                python=python,
                time=time,
                at=Address(modules[module], at),
                caller=Address(modules[caller_module], caller) if caller_module else None,
                operation=_OPERATIONS[operation],
                operands=tuple(operands[:arity]),
                result=result,
                source_bytes=source_bytes,
                result_bytes=result_bytes,
                lanes=lanes,
            )
            entries.append(entry)
    return Table(
        entries=tuple(sorted(entries, key=lambda entry: entry.order)),
        programs=arrivals,
        unwatched=tuple(sorted(_text(name) for _, launched, arrived, name in programs if launched > arrived)),
        overflowed=bool(dropped),
        stopped=bool(stopped),
        uses_gpu=bool(gpu),
        uses_hip=bool(gpu & _HIP),
        paused=paused,
        masked_by_program=masked,
        raised_before_start=early,
        raised_by_x87=x87,
    )


def _text(field: bytes) -> str:
    return os.fsdecode(field.partition(b"\0")[0])
