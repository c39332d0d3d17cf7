"""The flags that avoid a difference, for a result that has no culprits to explain.

A search that takes long starts this beside itself, so that the advice is there however the search ends.
"""

import threading

from ciel.result import Flags
from ciel.sides.baseline import Baseline

_PATIENCE_ROUNDS, _PATIENCE_SECONDS = 4, 10.0
"""A search that ends within either is not worth the builds."""
_TRIGGER_PATIENCE = 3
"""Times that."""


class FlagAdvice:
    """Must be closed. Under `--no-explain` it never has any."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._due = baseline, threading.Event()
        self._is_wanted = baseline.context.job.explain
        self._wants_trigger = True
        self._early: Flags | None = None
        self._search = baseline.context.runner.start(self._when_due)

    def _when_due(self) -> Flags | None:
        """The trigger takes more builds than what avoids the difference, and most results do without it."""
        if not self._is_asked_within(1):
            self._early = self._find(trigger=False)
            self._is_asked_within(_TRIGGER_PATIENCE)
        return self._find(self._wants_trigger) or self._early

    def _is_asked_within(self, times: int) -> bool:
        context = self._baseline.context
        patience = times * max(_PATIENCE_SECONDS, _PATIENCE_ROUNDS * (context.round_seconds or 0.0))
        return self._due.wait(min(patience, context.allowed_seconds / 2) - context.elapsed)

    def _find(self, trigger: bool) -> Flags | None:
        if not self._is_wanted:
            return None
        from ciel.explain.explainer import flags_alone

        return flags_alone(self._baseline, trigger=trigger)

    def start(self, trigger: bool = True) -> None:
        """Without the `trigger`, only the flags that avoid the difference are looked for."""
        self._wants_trigger = self._wants_trigger and trigger
        self._due.set()

    def result(self) -> Flags | None:
        self.start()
        return self._search.result()

    def so_far(self) -> Flags | None:
        return self._search.result() if self._search.done() and not self._search.exception() else self._early

    def close(self) -> None:
        """Starts no search from now on."""
        self._is_wanted = False
        self._due.set()
