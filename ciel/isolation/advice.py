"""The flags that avoid a difference, for a result that has no culprits to explain.

A search that takes long starts this beside itself, so that the advice is there however the search ends.
"""

import threading

from ciel.result import Flags
from ciel.sides.baseline import Baseline

_PATIENCE_ROUNDS, _PATIENCE_SECONDS = 4, 10.0
"""A search that ends within either is not worth the builds."""


class FlagAdvice:
    """Must be closed. Under `--no-explain` it never has any."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._due = baseline, threading.Event()
        self._is_wanted = baseline.context.job.explain
        self._wants_trigger = True
        self._search = baseline.context.runner.start(self._when_due)

    def _when_due(self) -> Flags | None:
        context = self._baseline.context
        patience = max(_PATIENCE_SECONDS, _PATIENCE_ROUNDS * (context.round_seconds or 0.0))
        self._due.wait(min(patience, context.allowed_seconds / 2) - context.elapsed)
        if not self._is_wanted:
            return None
        from ciel.explain.explainer import flags_alone

        return flags_alone(self._baseline, trigger=self._wants_trigger)

    def start(self, trigger: bool = True) -> None:
        """Without the `trigger`, only the flags that avoid the difference are looked for."""
        self._wants_trigger = self._wants_trigger and trigger
        self._due.set()

    def result(self) -> Flags | None:
        self.start()
        return self._search.result()

    def so_far(self) -> Flags | None:
        return self._search.result() if self._search.done() and not self._search.exception() else None

    def close(self) -> None:
        """Starts no search from now on."""
        self._is_wanted = False
        self._due.set()
