"""Runs the two sides at once, so that the bad side can compare each value with the good side's, and take that instead.

The values pass through rings of a fixed size in one mapped file, so neither memory nor disk grows with the length of a
run. native/stream.h is the other end, and has the same layout.
"""

import mmap
import shutil
import struct
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide

_HEADER = struct.Struct("=II24x8000x")
_ENDED = 8
_MARK = struct.Struct("=QQ8I40s40s")
_GIVEN = 16
_STREAMS_BYTES = 128 * (192 + 24 * 4096 + (4 << 20))


@dataclass(frozen=True)
class Example:
    """Two values that differed, as the runtime held them."""

    letter: str
    """As in a layout; `l` for a long double as two doubles, and `t` for text."""
    good: bytes
    bad: bytes
    part: int
    """0 for a result, else the number of the argument through which it was written."""
    index: int


@dataclass(frozen=True)
class Mark:
    """What was seen at a tap whose values differed."""

    order: int
    """Lower for one that first differed earlier."""
    is_own: bool
    """Whether it differed though its inputs did not."""
    is_tainted: bool
    """Whether it differed where an input did too, or could not be compared."""
    digest: int
    """Of the bad side's own values."""
    example: Example | None


@dataclass(frozen=True)
class Outcome:
    good: Observation
    bad: Observation
    marks: Mapping[int, Mark]
    uneven: frozenset[int]
    """In a run that equalises, the taps that one side passed more often than the other."""


def run_together(
    baseline: Baseline, programs: tuple[Program, Program], given: Collection[int], equalise: bool = False
) -> Outcome:
    """`programs` are the good and the bad side's. At the taps `given`, the bad one takes the good one's values.
    With `equalise` it takes the inputs of those calls as well."""
    runner, points = baseline.context.runner, max(given, default=0) + 1
    path = runner.folder("values") / "streams"
    timeout = max(map(baseline.timeout, (baseline.good, baseline.bad)))
    try:
        with path.open("w+b") as file:
            file.truncate(_HEADER.size + points * _MARK.size + _STREAMS_BYTES)  # only what is written takes room
            shared = mmap.mmap(file.fileno(), _HEADER.size + points * _MARK.size)

        def run(role: int, side: BuiltSide, variable: str) -> Observation:
            try:
                return side.run(programs[role], timeout, {variable: str(path)})
            finally:
                shared[_ENDED + 4 * role] = 1

        _HEADER.pack_into(shared, 0, points, equalise)
        for point in given:
            shared[_HEADER.size + point * _MARK.size + _GIVEN] = 1
        with runner.more_slots(2):
            leading = runner.start(lambda: run(0, baseline.good, "CIEL_LEADS"))
            bad = run(1, baseline.bad, "CIEL_FOLLOWS")
            good = leading.result()
        read = {point: _mark(shared, point) for point in given}
        marks = {point: mark for point, (mark, _) in read.items() if mark.order}
        return Outcome(good, bad, marks, frozenset(point for point, (_, surplus) in read.items() if surplus))
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


def _mark(shared: mmap.mmap, point: int) -> tuple[Mark, int]:
    """Also by how many calls the sides' counts differ."""
    fields = _MARK.unpack_from(shared, _HEADER.size + point * _MARK.size)
    digest, index, _, differing, tainted, order, part, letter, rank, surplus, good, bad = fields
    example = Example(chr(letter), good, bad, part, index) if rank else None
    return Mark(order, bool(differing), bool(tainted), digest, example), surplus
