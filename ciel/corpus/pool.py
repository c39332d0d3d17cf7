"""Keeps worker processes for any thread to use. They belong to `Runner`s, so they die with this process."""

import contextlib
import dataclasses
import json
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ciel.corpus.task import Key, Method, failure
from ciel.envelope import Document
from ciel.toolchain.process import Ending, Finished, Runner, StoppedError

File = tuple[str, bool, bytes]
"""A relative path, whether the file is executable, and its content."""

_ATTEMPTS = 3
_USES = 500  # A worker is then replaced, which bounds whatever native libraries leak.
_POLL_SECONDS = 0.1


def empty_program(name: str, suffix: str) -> list[File]:
    return [(f"{name}/main{suffix}", False, b"int main(void) { return 0; }\n")]


class _Worker:
    def __init__(self) -> None:
        self.uses = 0
        with contextlib.ExitStack() as stack:
            self._runner = stack.enter_context(Runner(1))
            self.exchange = self._runner.folder("exchange")
            self._ready, self._done = (stack.enter_context(_pipe(self.exchange / name)) for name in ("ready", "done"))
            command = [sys.executable, "-P", "-m", "ciel.corpus.worker", str(self.exchange)]
            self._process = self._runner.start(
                lambda: self._runner.run(command, cwd=Path.cwd(), stdin=self.exchange / "ready")
            )
            self.close = stack.pop_all().close

    def ask(self, request: Document, abandoned: Callable[[], bool]) -> Document | Finished:
        """The reply, or how the process ended."""
        self.uses += 1
        (self.exchange / "request").write_text(json.dumps(request))
        os.write(self._ready, b"\n")
        waiting = select.poll()
        waiting.register(self._done, select.POLLIN)
        while not waiting.poll(_POLL_SECONDS * 1000):
            if abandoned():
                raise StoppedError
            if self._process.done():
                return self._process.result()
        os.read(self._done, 1)
        reply: Document = json.loads((self.exchange / "reply").read_bytes())
        return reply


@contextlib.contextmanager
def _pipe(path: Path) -> Iterator[int]:
    """Opened for both reading and writing, so that neither end waits for the other to open it."""
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class Pool:
    """Has as many workers as there have been threads in `evaluate` at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []

    def evaluate(self, folder: Path, key: Key, method: Method, jobs: int, abandoned: Callable[[], bool]) -> Document:
        """Raises `StoppedError`, with the evaluation's processes killed, soon after `abandoned()` holds."""
        request = {"folder": str(folder), "key": key, "method": dataclasses.asdict(method), "jobs": jobs}
        for _ in range(_ATTEMPTS):
            reply = self._ask(request | {"limit": method.limit}, abandoned)
            if not isinstance(reply, Finished):
                return reply
            if (reply.ending, reply.status) == (Ending.CRASHED, signal.SIGALRM):
                return failure(f"stopped at the limit of {method.limit:g} s for a program; --budget raises it")
        assert isinstance(reply, Finished)
        last_words = "".join(f": {line}" for line in reply.errors.splitlines()[-1:])
        return failure(f"its worker died {_ATTEMPTS} times, and last {reply.describe()}{last_words}")

    def evaluate_files(
        self, files: Iterable[File], program: str, key: Key, method: Method, abandoned: Callable[[], bool]
    ) -> Document:
        """Evaluate the folder `program` among `files`."""
        with Runner(1) as runner:
            root = runner.folder("corpus")
            (root / program).mkdir(parents=True)
            for name, executable, content in files:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
                (root / name).chmod(0o700 if executable else 0o600)
            return self.evaluate(root / program, key, method, 1, abandoned)

    def release_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.close()

    def _ask(self, request: Document, abandoned: Callable[[], bool]) -> Document | Finished:
        with self._lock:
            waiting = self._idle.pop() if self._idle else None
        worker = waiting or _Worker()
        try:
            reply = worker.ask(request, abandoned)
        except BaseException:
            worker.close()
            raise
        if isinstance(reply, Finished) or worker.uses >= _USES:
            worker.close()
        else:
            with self._lock:
                self._idle.append(worker)
        return reply
