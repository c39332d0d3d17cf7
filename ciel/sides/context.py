"""What every stage of one job shares."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ciel.program.direct import direct_workspace
from ciel.program.job import Job
from ciel.program.workspace import Workspace
from ciel.result import Stats
from ciel.search import OutOfBudgetError, Trial
from ciel.toolchain.cache import Cache
from ciel.toolchain.memo import Memo
from ciel.toolchain.process import Runner

if TYPE_CHECKING:
    from ciel.promote.promotion import Strength

Listener = Callable[[str, Stats], None]
"""Told what Ciel is doing, and how much it has done, whenever either changes. Called from any thread."""


class Context:
    def __init__(self, job: Job, runner: Runner, listener: Listener | None = None) -> None:
        self.job, self.runner, self.cache = job, runner, Cache()
        self.warnings: dict[str, None] = {}
        self.history: dict[tuple[Strength, Trial], bool] = {}
        """Whether the sides agreed in each trial, in the order of asking."""
        self._listener, self._stage = listener, ""
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._started = time.monotonic()
        self._workspace: Memo[Workspace] = Memo()
        self.shared: Memo[Any] = Memo()
        """What several stages need and should make once, by keys of their own choosing."""

    def workspace(self) -> Workspace:
        """Where programs built from the job's sources run. All sides share it."""
        return self._workspace.get(None, lambda: direct_workspace(self.job, self.runner))

    @property
    def stats(self) -> Stats:
        with self._lock:
            return Stats(**self._counts, seconds=round(time.monotonic() - self._started, 3))

    def count(self, **amounts: int) -> None:
        with self._lock:
            self._counts.update(amounts)
        self.announce(self._stage)

    def announce(self, stage: str) -> None:
        self._stage = stage
        if self._listener:
            self._listener(stage, self.stats)

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def check_budget(self) -> None:
        if self.job.budget is not None and time.monotonic() - self._started > self.job.budget:
            raise OutOfBudgetError
