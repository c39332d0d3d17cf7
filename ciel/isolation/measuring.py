"""When `isolate` measures what rounding does to the good side: once, and where it can, beside other work."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING

from ciel.instrument.builder import Instrumenter
from ciel.localise.survey import Survey
from ciel.rounding.sharing import Sharing
from ciel.sides.baseline import Baseline

if TYPE_CHECKING:
    from ciel.isolation.accuracy import Accuracy


class Measuring:
    """Every unit must have been read before it starts."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter) -> None:
        self._baseline, self._instrument, self._runner = baseline, instrument, baseline.context.runner
        self._started: Future[Accuracy | None] | None = None
        self._sharing = Sharing()

    def start(self, survey: Survey | None) -> Future[Accuracy | None]:
        from ciel.isolation.accuracy import measure_accuracy

        self._started = self._started or self._runner.start(
            lambda: measure_accuracy(self._baseline, self._instrument, survey, self._sharing)
        )
        return self._started

    @contextlib.contextmanager
    def beside_a_search(self) -> Iterator[None]:
        """For a search that waits for its compilers and leaves the GPU idle. The spread is measured meanwhile, and
        then the sensitive places, before they are known to be needed."""

        def measure() -> object:
            accuracy = measured.result()
            return accuracy and accuracy.is_within_spread and accuracy.sensitive

        self._sharing.one_at_a_time = True
        measured = self.start(None)
        self._runner.start(measure)
        try:
            yield
        finally:
            self._sharing.one_at_a_time = False

    def drop_places(self) -> None:
        """Ends a search for the sensitive places that was begun in vain."""
        self._sharing.ends_experiments = True
