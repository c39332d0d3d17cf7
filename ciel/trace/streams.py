"""Reading traces without holding them: the commands of `native/stream.c`."""

import enum
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ciel.errors import CielError
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import build_native
from ciel.toolchain.process import Runner

NATIVE = Path(__file__).with_name("native")
Edge = tuple[int, int]
_MOMENT, _TALLY = 5, 24
"""The sizes of these structures of `native/compare.c`, in 64-bit words."""


class Outcome(enum.IntEnum):
    NO = 0
    YES = 1
    LEFT = 2
    """A loop ended by something other than its condition."""


class Sign(NamedTuple):
    """Entering `block` from `origin`, or from anywhere if that is 0, shows an outcome of a source branch."""

    block: int
    origin: int
    outcome: Outcome


class Passage(NamedTuple):
    times: int
    first: int
    """How many blocks the thread had run before."""


class Moment(NamedTuple):
    """One evaluation of a branch. All but the outcome count from 1, and are 0 for what did not happen."""

    evaluation: int
    time: int
    iteration: int
    visit: int
    """For a loop, how often it has been entered."""
    outcome: int


@dataclass(frozen=True)
class Tally:
    """One branch in one trace. `totals` and `first` are by outcome."""

    totals: tuple[int, ...]
    first: tuple[Moment, ...]
    mismatch: Moment
    turns: int
    """For a loop, how often its body ran in the visit that holds the mismatch."""


@dataclass(frozen=True)
class Comparison:
    sides: tuple[Tally, Tally]
    cut: bool
    """There was no memory for all the outcomes, so only the earlier ones were compared."""


class Item(NamedTuple):
    """The block `what` if `turns` is 0, and else a loop over the body `what`."""

    what: int
    turns: int


@dataclass(frozen=True)
class Folded:
    """A trace as nested loops, in two files."""

    top: Path
    bodies: Path

    def items(self, body: int | None = None) -> Iterator[Item]:
        """Those of a loop's body, or of the top level."""
        with (self.top if body is None else self.bodies).open("rb") as file:
            file.seek(16 * (body or 0))
            left = self.top.stat().st_size // 16 if body is None else int.from_bytes(file.read(16)[:8], "little")
            while left:
                words = np.frombuffer(file.read(16 * min(left, 256)), np.uint64).reshape(-1, 2)
                yield from map(Item._make, words.tolist())
                left -= len(words)


class Streams:
    def __init__(self, runner: Runner, cache: Cache) -> None:
        sources = [NATIVE / name for name in ("stream.c", "fold.c", "compare.c")]
        self._runner, self._tool = runner, build_native("stream", sources, ["-O2"], runner, cache)

    def finish(self, spool: Path, trace: Path) -> int:
        """Move the end of a trace from its spool to its file. Returns the errno that cut the trace short, or 0."""
        error = int(self._call("finish", spool, trace))
        spool.unlink()
        return error

    def count(self, trace: Path) -> dict[Edge, Passage]:
        """For each two blocks that ran one after the other. The first block follows block 0."""
        output = self._runner.folder("stream") / "edges"
        self._call("count", trace, output)
        rows = np.fromfile(output, np.uint64).reshape(-1, 3).tolist()
        return {divmod(pair, 1 << 32): Passage(times, first) for pair, times, first in rows}

    def fold(self, trace: Path) -> Folded:
        folder = self._runner.folder("stream")
        self._call("fold", trace, folder / "top", folder / "bodies")
        return Folded(folder / "top", folder / "bodies")

    def compare(
        self, traces: Sequence[Path], signs: Sequence[Sequence[Iterable[Sign]]], loops: Sequence[int | None]
    ) -> list[Comparison]:
        """`signs` holds, for each of the two traces, those of each branch. `loops` names, for each branch, the one that
        counts its iterations."""
        folder = self._runner.folder("stream")
        for side, table in enumerate(signs):
            rows = [(s.block, s.origin, branch, s.outcome) for branch, found in enumerate(table) for s in found]
            # A loop is left before the next one is entered.
            np.array(sorted(rows, key=lambda row: (row[0], not row[1])), np.uint32).tofile(folder / str(side))
        np.array([len(loops) if loop is None else loop for loop in loops], np.uint32).tofile(folder / "loops")
        self._call("compare", traces[0], folder / "0", traces[1], folder / "1", folder / "loops", folder / "verdicts")
        verdicts = np.fromfile(folder / "verdicts", np.uint64).reshape(-1, 2 * _TALLY + 1).tolist()
        shutil.rmtree(folder)
        return [Comparison((_tally(row[:_TALLY]), _tally(row[_TALLY:-1])), bool(row[-1])) for row in verdicts]

    def _call(self, command: str, *paths: Path) -> bytes:
        finished = self._runner.run([self._tool, command, *paths])
        if not finished.ok:
            why = finished.errors.strip() or f"the tool {finished.describe()}"
            raise CielError(f"cannot {command} a trace: {why}. If the disk is full, point TMPDIR at a larger one")
        return finished.stdout


def _tally(words: list[int]) -> Tally:
    *first, mismatch = (Moment(*words[start : start + _MOMENT]) for start in range(3, _TALLY - 1, _MOMENT))
    return Tally(tuple(words[:3]), tuple(first), mismatch, words[-1])
