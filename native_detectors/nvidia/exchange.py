"""What Ciel and the injected library tell each other. The layouts are those of native/exchange.h."""

import contextlib
import enum
import os
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from native_detectors.nvidia.cubin import Cubin
from native_detectors.nvidia.patch import Patch

_REPLY, _FIXUP = struct.Struct("<9Q"), struct.Struct("<QqII")
_HEADER = struct.Struct("<4Q224s")
_PROCESS = struct.Struct(f"{_HEADER.format}Q")
_CALL = struct.Struct("<3Q")
_CELL = struct.Struct("<QI4x")
_IMAGE_ALIGNMENT = 16


class _Verdict(enum.IntEnum):
    REFUSED = 0
    NOTHING_TO_CHECK = 1
    PATCHED = 2


class Request(NamedTuple):
    name: str
    registers: int
    borrow: bool
    files: tuple[str, ...]
    """The cubins in the run's folder that may be the kernel's."""

    @staticmethod
    def parse(data: bytes) -> "Request":
        head, _, name = data.removesuffix(b"\0").decode(errors="replace").partition("\n")
        borrow, registers, *files = head.split()
        return Request(name, int(registers), borrow == "1", tuple(files))


class Count(NamedTuple):
    cell: int
    """Counted over all the kernel's sites."""
    events: int
    first_launch: int


@dataclass(frozen=True)
class Record:
    """What became of one answer."""

    launches: int = 0
    checked: int = 0
    sampled_out: int = 0
    in_graphs: int = 0
    problem: str = ""
    counts: tuple[Count, ...] = ()
    discarded: tuple[Count, ...] = ()
    """Taken out of `counts`, since those values went unused."""


@dataclass(frozen=True)
class Process:
    unread_contexts: int
    """Those that ran a kernel after their counts were last known to be whole."""
    graph_launches: int
    other_launches: int
    """Through old calls, or in another context than the thread's."""
    unanswered_launches: int
    problem: str
    product_launches: int
    """Those of a framework's matrix products, which ran untouched because their results were read."""


def reply_without_copy(record: int, is_refused: bool) -> bytes:
    return _REPLY.pack(record, _Verdict.REFUSED if is_refused else _Verdict.NOTHING_TO_CHECK, *[0] * 7)


def reply_with_copy(record: int, cubin: Cubin, patch: Patch) -> bytes:
    image, offsets = cubin.rewritten(patch.contents, patch.infos)
    fixups = b"".join(
        _FIXUP.pack(offsets[item.section] + item.offset, item.addend, item.address, item.is_high)
        for item in patch.fixups
    )
    names = b"".join(name.encode() + b"\0" for name in (*patch.variables, *patch.constants))
    names += bytes(-(len(fixups) + len(names)) % _IMAGE_ALIGNMENT)
    sizes = len(patch.fixups), len(patch.variables), len(patch.constants), len(names), len(image)
    return b"".join(
        (_REPLY.pack(record, _Verdict.PATCHED, patch.borrows, patch.cell_bytes, *sizes), fixups, names, image)
    )


def read_record(folder: Path, number: int) -> Record:
    data = _content(folder / f"record-{number}")
    if len(data) < _HEADER.size:
        return Record()
    launches, checked, sampled_out, in_graphs, problem = _HEADER.unpack_from(data)
    cells = enumerate(_CELL.iter_unpack(data[_HEADER.size :])) if data[_HEADER.size :].strip(b"\0") else ()
    counts = tuple(Count(cell, events, ~first & 0xFFFFFFFF) for cell, (events, first) in cells if events)
    return Record(launches, checked, sampled_out, in_graphs, _text(problem), counts)


def read_processes(folder: Path) -> list[Process]:
    contents = (path.read_bytes() for path in sorted(folder.glob("process-*")))
    rows = (_PROCESS.unpack_from(data) for data in contents if len(data) >= _PROCESS.size)
    return [
        Process(unread, graphs, other, lost, _text(why), products)
        for unread, graphs, other, lost, why, products in rows
    ]


def read_calls(folder: Path) -> dict[int, list[tuple[int, int]]]:
    """By the number of a record, the key of each caller with the time of its first launch, the earliest first."""
    data, calls = _content(folder / "callers"), defaultdict(list)
    for record, key, time in _CALL.iter_unpack(data[: len(data) - len(data) % _CALL.size]):
        calls[record].append((key, time))
    return calls


def read_chains(folder: Path) -> dict[int, list[tuple[str, int]]]:
    """By key, the files and return addresses of a launch's stack, the innermost first."""
    fields, chains = iter(_content(folder / "chains").split(b"\0")[:-1]), {}
    with contextlib.suppress(StopIteration, ValueError):  # A killed process may have written half of one.
        for key in fields:
            frames = [(int(next(fields)), os.fsdecode(next(fields))) for _ in range(int(next(fields)))]
            chains[int(key)] = [(file, address) for address, file in frames]
    return chains


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")
