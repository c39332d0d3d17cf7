"""One process's share of a run: its ledger, and the file that tells Ciel what is in it."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .ledger import Call, Ledger, Reading, Sources, sources_of
from .places import OURS, Places

_BATCH = 4096
"""Calls between two waits for the device, unless the program waits anyway."""
_SAVING_NANOSECONDS = 500_000_000
_MOST_REPLAYS = 16
"""Of one compiled graph from one line."""

Replay = Callable[[], Sequence[Reading | None] | None]
"""Runs a compiled graph again, one operator at a time, and gives the readings of its results; None if it cannot."""


class Session:
    def __init__(self, places: Places, folder: Path) -> None:
        self.places, self.ledger, self.folder = places, Ledger(), folder
        self.is_on = True
        self.frameworks: list[str] = []
        self.has_unread_operators = False
        self._problem: str | None = None
        self._graphs: dict[int, bool] = {}
        """By the key of a graph's site: whether it could be replayed each time that a new event arose inside it."""
        self._kernel_births = 0
        self.when_off: list[Callable[[], None]] = []
        self.begin()

    def begin(self) -> None:
        """Also in the child of a fork, which leaves the calls so far to its parent."""
        self.lock = threading.RLock()
        self._path = self.folder / f"process-{os.urandom(8).hex()}"
        self.places.begin(self._path.name)
        self._graphs.clear()
        self.ledger.calls.clear()
        self.ledger.origins.clear()
        self._saved, self._saved_origins, self._is_whole = 0, 0, True

    def expect_calls(self) -> None:
        """From now on the process is in doubt until it finishes."""
        with self.lock:
            if self._is_whole:
                self._save(is_whole=False)

    def add(self, call: Call) -> None:
        with self.lock:
            self.ledger.calls.append(call)
            self.expect_calls()
            if len(self.ledger.calls) >= _BATCH or call.site.operator.reads:
                self.settle()

    def add_graph(self, call: Call, graph: object, replay: Replay, births: int) -> None:
        """A compiled graph is one call while all is finite, its kernels meet no new event, and the traps have seen no
        more `births` than before it. Otherwise a replay shows what happened inside, and serves for each later call with
        the same kinds of values from the same origins."""
        with self.lock:
            ledger, known = self.ledger, call.site.replays
            self.settle()
            cargo = [ledger.cargo_of(reading, call) for reading in call.inputs]
            kinds = tuple(reading.kinds for reading in (*call.inputs, *call.outputs))
            signature = (id(graph), kinds, tuple(map(sources_of, cargo)))
            is_new = self.places.kernel_births() != self._kernel_births or self.places.new_births.value != births
            self._graphs.setdefault(call.site.key, True)
            if is_new or (any(kinds) and signature not in known and len(known) < _MOST_REPLAYS):
                twins = replay()
                ledger.settle()
                self._kernel_births = self.places.kernel_births()
                self._graphs[call.site.key] &= twins is not None or not is_new
                used = [not any(item.is_held for item in items) for items in cargo]
                known[signature] = twins is not None and (used, _explained(call.outputs, twins))
            if not known.get(signature):
                self.add(call)
                return
            used, explained = known[signature]
            for items, is_used in zip(cargo, used, strict=True):
                for item in items if is_used else ():
                    item.use()
            for reading, sources in zip(call.outputs, explained, strict=True):
                if reading.kinds and not sources:
                    self.add(call._replace(outputs=[reading]))
                else:
                    ledger.write(reading, [ledger.held(call, reading, sources)] if sources else ())

    def settle(self) -> None:
        with self.lock:
            self.ledger.settle()
            is_due = time.monotonic_ns() - self._saved > _SAVING_NANOSECONDS
            if is_due or len(self.ledger.origins) != self._saved_origins:
                self._save(is_whole=False)

    def finish(self) -> None:
        if self.is_on and self.frameworks:
            outer = self.places.enter(OURS)
            try:
                with self.lock:
                    self.ledger.settle()
                    self._switch_off()
                    self._save(is_whole=True)
            except Exception as error:
                self.give_up(error)
            finally:
                self.places.enter(outer)

    def give_up(self, error: Exception) -> None:
        """The program goes on unwatched, and what was not settled stays in doubt."""
        self._switch_off()
        self._problem = self._problem or f"{type(error).__name__}: {error}".partition("\n")[0]
        with contextlib.suppress(OSError), self.lock:  # The run may be over, or the disk full.
            self._save(is_whole=False)

    def _switch_off(self) -> None:
        self.is_on = False
        for action in self.when_off:
            action()

    def _save(self, is_whole: bool) -> None:
        ledger = self.ledger
        state = {
            "frameworks": self.frameworks,
            "doubtful_from": None if is_whole else ledger.settled,
            "problem": self._problem,
            "has_unread_operators": self.has_unread_operators,
            "graphs": list(self._graphs.items()),
            "origins": [origin.to_json(ledger.scaler_has_stepped) for origin in ledger.origins.values()],
        }
        draft = self._path.with_name(f"draft-{self._path.name}")
        draft.write_text(json.dumps(state))
        draft.replace(self._path)
        self._saved, self._saved_origins, self._is_whole = time.monotonic_ns(), len(ledger.origins), is_whole


def _explained(outputs: Sequence[Reading], twins: Sequence[Reading | None]) -> list[Sources]:
    """The compiled code may round otherwise than the replay, so a twin explains a result only if they are alike."""
    return [
        sources_of(twin.memory.cargo if twin and real.kinds and twin.kinds == real.kinds else ())
        for real, twin in zip(outputs, twins, strict=True)
    ]
