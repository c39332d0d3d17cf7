"""How runs with random rounding give way to the rest of a job, which may change that from another thread."""

import contextlib
import threading
from contextlib import AbstractContextManager


class Sharing:
    def __init__(self) -> None:
        self.one_at_a_time = False
        """Two runs on one GPU take as long as one after the other, and keep two cores waiting."""
        self.ends_experiments = False
        self._lock = threading.Lock()

    def turn(self) -> AbstractContextManager[object]:
        return self._lock if self.one_at_a_time else contextlib.nullcontext()
