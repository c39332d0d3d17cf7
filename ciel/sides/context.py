"""What every stage of one job shares."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ciel.errors import CielError
from ciel.program.direct import direct_workspace
from ciel.program.job import Job
from ciel.program.workspace import Workspace
from ciel.result import Stats
from ciel.search import OutOfBudgetError, Trial
from ciel.toolchain.cache import Cache
from ciel.toolchain.memo import Memo
from ciel.toolchain.process import Runner, StoppedError

if TYPE_CHECKING:
    from ciel.promote.promotion import Strength

T = TypeVar("T")
Listener = Callable[[str, Stats], None]
"""Told what Ciel is doing, and how much it has done, whenever either changes. Called from any thread."""
DEFAULT_ROUNDS = 30.0
_LEAST_SECONDS = 240.0
"""What the default bound allows at least. A tiny program's round is shorter than Ciel's own work for a trial."""


class Context:
    """A *round* is the time to build and run every side once, plainly. Until it is known, only `--budget` binds."""

    def __init__(self, job: Job, runner: Runner, listener: Listener | None = None) -> None:
        self.job, self.runner, self.cache = job, runner, Cache()
        self.warnings: dict[str, None] = {}
        self.history: dict[tuple[Strength, Trial], bool] = {}
        """Whether the sides agreed in each trial, in the order of asking."""
        self._listener, self._stage = listener, ""
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._started = time.monotonic()
        self._shares: dict[int, float] = {}
        self.round_seconds: float | None = None
        self.keeps_assembly = False
        """Whether the sides that are built now are likely to be asked for their instructions."""
        self._workspace: Memo[Workspace] = Memo()
        self.shared: Memo[Any] = Memo()
        """What several stages need and should make once, by keys of their own choosing."""

    def workspace(self) -> Workspace:
        """Where programs built from the job's sources run. All sides share it."""
        return self._workspace.get(None, lambda: direct_workspace(self.job, self.runner))

    @property
    def stats(self) -> Stats:
        with self._lock:
            seconds = self.elapsed
            rounds = round(seconds / self.round_seconds, 1) if self.round_seconds else 0.0
            return Stats(**self._counts, seconds=round(seconds, 3), rounds=rounds)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def allowed_seconds(self) -> float:
        """How long after the start a trial may still begin."""
        job, limits = self.job, [math.inf]
        if job.budget is not None:
            limits.append(job.budget)
        if self.round_seconds and job.rounds is not None:
            limits.append(job.rounds * self.round_seconds)
        elif self.round_seconds and job.budget is None:
            limits.append(max(_LEAST_SECONDS, DEFAULT_ROUNDS * self.round_seconds))
        return min(limits)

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

    def attempt(self, what: str, work: Callable[[], T]) -> T | None:
        """For what only adds to an answer, which stands whatever goes wrong here. A failure becomes a warning."""
        try:
            return work()
        except StoppedError:
            raise
        except OutOfBudgetError:
            self.warn(f"the budget ran out before Ciel could {what}")
        except Exception as error:
            self.warn(f"could not {what}: {error if isinstance(error, CielError) else repr(error)}")
        return None

    @contextlib.contextmanager
    def share_of_budget(self, share: float) -> Iterator[None]:
        """Within the block this thread finds the budget spent early, so that some is left for what follows."""
        self._shares[threading.get_ident()] = share
        try:
            yield
        finally:
            del self._shares[threading.get_ident()]

    def check_budget(self) -> None:
        if self.elapsed > self._shares.get(threading.get_ident(), 1.0) * self.allowed_seconds:
            raise OutOfBudgetError
