"""Control of the clocks that a run reads, through the library in native/.

Runs have the real clock, and the library only notes whether they read it. Two scripted clocks serve experiments:

- *Stretched*: each reading is more than half a second after the last. This shows which fields are timings.
- *Pinned*: each reading is microseconds after the last, from the same start in every run. Output that depends on the
  clock in any other way, such as by a seed, then repeats.
"""

import contextlib
import shutil
import struct
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.oracle import Observation
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import preloadable
from ciel.toolchain.process import Runner

_SOURCE = Path(__file__).with_name("native") / "all.c"
_PAGE = struct.Struct("8q1016q")
"""`struct page` of clock.h."""
_REAL, _STRETCHED, _PINNED = range(3)
_SECOND, _DAY = 10**9, 86400
_DATE_SHIFT = _DAY + 3660
"""Between the calendars of two stretched clocks, so that the day, the hour and the minute all differ."""
_SHIFT = 1.09375
"""Seconds between the starts of two stretched clocks. It is exact in binary, so differences round alike."""


@dataclass(frozen=True)
class Script:
    """What a run's clocks show."""

    mode: int = _REAL
    start: int = 0
    """Clocks with different numbers here start at different times."""
    patience: float = 0
    """The seconds after which a pinned clock that is read again and again follows the real one; 0 for never."""


REAL = Script()


def stretched(start: int) -> Script:
    return Script(_STRETCHED, start)


def pinned(patience: float) -> Script:
    return Script(_PINNED, patience=patience)


@dataclass(frozen=True)
class Page:
    """What the library and Ciel tell each other about one run."""

    path: Path
    library: Path

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with what makes a run use this page."""
        return {
            **env,
            "CIEL_CLOCK": str(self.path),
            "LD_PRELOAD": f"{env.get('LD_PRELOAD', '')}:{self.library}".lstrip(":"),
        }

    def noted_in(self, observation: Observation) -> Observation:
        _, _, _, _, was_read, was_polled, _, count, *pids = _PAGE.unpack(self.path.read_bytes())
        return replace(
            observation, pids=frozenset(pids[:count]), read_clock=bool(was_read), polled_clock=bool(was_polled)
        )


class Clock:
    """One for each job."""

    def __init__(self, runner: Runner, cache: Cache) -> None:
        self._runner = runner
        self._library = preloadable("clock", [_SOURCE], ["-O0", "-ldl"], runner, cache)
        # Ahead of every file's time, or `make` would complain, and far enough to tell whose a deadline is.
        self._date = (int(time.time()) // _DAY + 3) * _DAY + _DAY // 2
        self.usual = REAL
        """For every run that asks for no other. The first round may change it."""

    @contextlib.contextmanager
    def page(self, script: Script | None = None) -> Iterator[Page]:
        script = script or self.usual
        date, shift = self._date + _DATE_SHIFT * script.start, _SHIFT * script.start
        settings = script.mode, date * _SECOND, round(shift * _SECOND), round(script.patience * _SECOND)
        folder = self._runner.folder("clock")
        try:
            (folder / "page").write_bytes(struct.pack("4q", *settings).ljust(_PAGE.size, b"\0"))
            yield Page(folder / "page", self._library)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
