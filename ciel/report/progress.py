"""Says what Ciel is doing and knows so far: in one line on a terminal, and elsewhere in a plain line now and then."""

import contextlib
import itertools
import os
import sys
import threading
import time
from typing import Self

from ciel.report.phrases import count
from ciel.report.printable import printable
from ciel.result import Stats

_CLEAR = "\r\x1b[K"
_QUIET_SECONDS, _BETWEEN_SECONDS, _REPEAT_SECONDS = 10.0, 2.0, 60.0
"""In a log: nothing for a short job, then each new stage, and an unchanged one only to show that the job is alive."""


class Progress:
    """A listener for a job's `Context`, which writes to standard error."""

    def __init__(self) -> None:
        self._latest = "starting", Stats()
        self._done = threading.Event()
        self._started = time.monotonic()
        is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._thread = threading.Thread(target=self._draw if is_terminal else self._log, daemon=True)

    def __call__(self, stage: str, stats: Stats) -> None:
        self._latest = stage, stats

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def _line(self) -> str:
        stage, stats = self._latest
        seconds = time.monotonic() - self._started
        return f"{printable(stage)}: {count(stats.trials, 'trial')}, {count(stats.builds, 'build')}, {seconds:.0f} s"

    def _log(self) -> None:
        said, when, wait = "", 0.0, _QUIET_SECONDS
        while not self._done.wait(wait):
            wait = _BETWEEN_SECONDS
            if self._latest[0] != said or time.monotonic() - when >= _REPEAT_SECONDS:
                said, when = self._latest[0], time.monotonic()
                with contextlib.suppress(OSError):  # the reader may have left
                    print(f"ciel: {self._line()}", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        for mark in itertools.cycle("-\\|/"):
            if self._done.wait(0.1):
                break
            line = f"{mark} {self._line()}"
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_CLEAR + line[: columns - 1], end="", file=sys.stderr, flush=True)
        print(_CLEAR, end="", file=sys.stderr, flush=True)
