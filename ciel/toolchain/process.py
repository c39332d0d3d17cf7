"""The one module that starts processes. A `Runner` owns them, and the scratch folder they write to."""

import contextlib
import enum
import errno
import itertools
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

from ciel.errors import CielError
from ciel.toolchain.memo import Memo

T = TypeVar("T")
R = TypeVar("R")

BUILD_TIMEOUT = 3600.0
"""Seconds that one compilation or link may take."""
FEW_JOBS = 2
"""With no more, work that may not be needed takes a core from work that is."""
OUTPUT_LIMIT = 256 << 20
"""Bytes of standard output, or of standard error, after which a process is stopped."""
_LEAST_FREE = 16 << 20
"""Less counts as full, so that removing a program or an object cannot hide that a write has failed."""
_PROBED = 64 << 10
_FULL = (errno.ENOSPC, errno.EDQUOT)


class Ending(enum.Enum):
    EXITED = "exited"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    FLOODED = "flooded"


@dataclass(frozen=True)
class Finished:
    """`status` is the exit status, or the signal's number after a crash."""

    ending: Ending
    status: int
    stdout: bytes
    stderr: bytes
    seconds: float

    @property
    def ok(self) -> bool:
        return self.ending is Ending.EXITED and self.status == 0

    @property
    def errors(self) -> str:
        return self.stderr.decode(errors="replace")

    def describe(self) -> str:
        """How it ended, to follow a subject: 'crashed with SIGABRT'."""
        match self.ending:
            case Ending.EXITED:
                return f"exited with status {self.status}"
            case Ending.CRASHED:
                names = {number.value: number.name for number in signal.Signals}
                return f"crashed with {names.get(self.status, f'signal {self.status}')}"
            case Ending.TIMED_OUT:
                return f"timed out after {self.seconds:g} s"
            case Ending.FLOODED:
                return f"passed the output limit of {OUTPUT_LIMIT >> 20} MiB"


@dataclass(frozen=True)
class Server:
    """A process that lives on, and the socket that leads to it."""

    channel: socket.socket
    _child: "subprocess.Popen[bytes]"

    def ending(self) -> int | None:
        """Its exit status, or minus its signal's number; None while it runs. It stays unreaped."""
        found = os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if found is None:
            return None
        return found.si_status if found.si_code == os.CLD_EXITED else -found.si_status


class StoppedError(Exception):
    """Raised in a worker thread whose runner has closed."""


def default_jobs() -> int:
    return len(os.sched_getaffinity(0))


class Runner:
    """Runs at most `jobs` processes at once, from any thread. Leaving its `with` block kills them all and removes
    the scratch folder; a janitor process does the same if Ciel is killed. That folder is made in `place`, or else in
    `TMPDIR`. With `grace`, a process that must be stopped first gets SIGTERM and so many seconds."""

    def __init__(self, jobs: int | None = None, place: Path | None = None, grace: float = 0) -> None:
        self._place, self._grace = place, grace
        self.jobs = jobs or default_jobs()
        self.shared: Memo[bytes] = Memo()
        """Files that both sides need, by their cache key, so that they are built once."""
        self.read: set[str] = set()
        """The files outside the scratch folder that compilers and linkers have looked for, while `notes_reads`."""
        self.notes_reads = True
        self.links_quickly = False
        """Whether a program may be linked by another linker than its compiler's usual one."""
        self.has_brief_runs = False
        """Whether the program is known to end within some milliseconds, so that only builds cost time."""
        self._slots = threading.Semaphore(self.jobs)
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._closed = self._was_full = False
        self._numbers = itertools.count()
        # Tasks wait for tasks of their own, so the pool must not run out of threads; `_slots` bounds the real work.
        self._pool = ThreadPoolExecutor(max_workers=1 << 16)

    def __enter__(self) -> Self:
        self.scratch = Path(tempfile.mkdtemp(prefix="ciel-", dir=self._place)).resolve()
        self._janitor = subprocess.Popen(
            ["/bin/sh", Path(__file__).with_name("janitor.sh"), self.scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )
        self._environment = {**os.environ, "TMPDIR": str(self.folder("tmp"))}
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._lock:
            self._closed = True
            for group in self._groups:
                _kill(group, signal.SIGTERM if self._grace else signal.SIGKILL)
        self._wait_for_grace(lambda: not self._groups)
        with self._lock:
            for group in self._groups:
                _kill(group)
        self._pool.shutdown(cancel_futures=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self._janitor.communicate()
        if isinstance(error, OSError) and error.errno in _FULL and self._is_ours(error):
            raise self.full() from None

    def _wait_for_grace(self, is_over: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._grace
        with contextlib.suppress(KeyboardInterrupt):  # a second Ctrl-C ends the wait
            while time.monotonic() < deadline and not is_over():
                time.sleep(0.02)

    def _is_ours(self, error: OSError) -> bool:
        """A failed write names no file."""
        return error.filename is None or str(self.scratch) in f"{error.filename} {error.filename2}"

    def full(self) -> CielError:
        return CielError(
            f"TMPDIR ({self.scratch.parent}) is full; free some space there, or set TMPDIR to a larger disk"
        )

    def note_room(self) -> None:
        """Few programs check their writes, so a full disk would pass for a difference in their output. Call this before
        freeing much space, which a process that still runs may have lacked."""
        try:
            with tempfile.TemporaryFile(dir=self.scratch) as file:
                os.posix_fallocate(file.fileno(), 0, _PROBED)  # a quota shows only to a write
            usage = shutil.disk_usage(self.scratch)
            if usage.total and usage.free < _LEAST_FREE:
                self._was_full = True
        except OSError as error:
            if error.errno in _FULL:
                self._was_full = True

    def folder(self, label: str) -> Path:
        """A new, empty folder in the scratch folder."""
        path = self.scratch / f"{label}-{next(self._numbers)}"
        path.mkdir()
        return path

    def start(self, task: Callable[[], R]) -> Future[R]:
        """Begin `task` in another thread."""
        return self._pool.submit(task)

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """`task` of each item, in order, computed on up to `jobs` threads."""
        todo = list(items)
        if len(todo) <= 1:
            return [task(item) for item in todo]
        results: dict[int, R] = {}
        queue = list(enumerate(todo))[::-1]

        def work() -> None:
            while not self._closed:
                try:
                    index, item = queue.pop()
                except IndexError:
                    return
                try:
                    results[index] = task(item)
                except BaseException:
                    queue.clear()
                    raise
            raise StoppedError

        for worker in [self.start(work) for _ in range(min(self.jobs, len(todo)))]:
            worker.result()
        return [results[index] for index in range(len(todo))]

    @contextlib.contextmanager
    def more_slots(self, count: int) -> Iterator[None]:
        """For commands that wait for each other, and so must run at once however few `jobs` there are."""
        self._slots.release(count)
        try:
            yield
        finally:
            for _ in range(count):
                self._slots.acquire()

    def run(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        timeout: float | None = None,
        slot: bool = True,
        echo: bool = False,
    ) -> Finished:
        """Run `command` to its end in a process group of its own, and kill whatever it leaves running.

        `env` adds to Ciel's own environment. A command that cannot be started raises `CielError`.
        A command that waits for other commands of this runner must take no `slot`.
        With `echo` its output is also copied to `sys.stdout` and `sys.stderr` as it comes, and may be of any length.
        """
        with self._slots if slot else contextlib.nullcontext(), (stdin or Path(os.devnull)).open("rb") as source:
            if self._closed:
                raise StoppedError
            started = time.monotonic()
            try:
                child = subprocess.Popen(
                    command,
                    cwd=cwd or self.scratch,
                    env={**self._environment, **(env or {})},
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                raise CielError(f"cannot start {command[0]}: {error.strerror}") from None
            with child:
                try:
                    self._track(child.pid, running=True)
                    ending, stdout, stderr = _collect(child, None if timeout is None else started + timeout, echo)
                    seconds = time.monotonic() - started
                finally:
                    if self._grace and not _has_exited(child):
                        _kill(child.pid, signal.SIGTERM)
                        self._wait_for_grace(lambda: _has_exited(child))
                    _kill(child.pid)
                    self._track(child.pid, running=False)
        if self._closed:
            raise StoppedError
        self.note_room()
        if self._was_full:
            raise self.full()
        if ending is Ending.EXITED and child.returncode < 0:
            ending = Ending.CRASHED
        seconds = timeout if timeout and ending is Ending.TIMED_OUT else seconds
        return Finished(ending, abs(child.returncode), stdout, stderr, seconds)

    @contextlib.contextmanager
    def serve(self, command: Sequence[str | Path], env: Mapping[str, str]) -> Iterator[Server]:
        """Keep `command` running for the `with` block, in no job slot. Its last argument is the descriptor of its end
        of the socket, and what it prints is dropped."""
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    child = subprocess.Popen(
                        [*command, str(theirs.fileno())],
                        cwd=self.scratch,
                        env={**self._environment, **env},
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        pass_fds=[theirs.fileno()],
                        start_new_session=True,
                    )
            except OSError as error:
                raise CielError(f"cannot start {command[0]}: {error.strerror}") from None
            with child:
                try:
                    self._track(child.pid, running=True)
                    yield Server(ours, child)
                finally:
                    _kill(child.pid)
                    self._track(child.pid, running=False)

    @contextlib.contextmanager
    def passing_on_signals(self) -> Iterator[list[int]]:
        """In this block Ctrl-C and the like go to the running commands, which may want to save their work, and a second
        one kills them. Gives the signals that have come."""
        received: list[int] = []

        def pass_on(number: int, frame: object) -> None:
            for group in tuple(self._groups):
                _kill(group, signal.SIGKILL if received else signal.Signals(number))
            received.append(number)

        with contextlib.ExitStack() as restoring:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if threading.current_thread() is threading.main_thread() and signal.getsignal(number) != signal.SIG_IGN:
                    restoring.callback(signal.signal, number, signal.signal(number, pass_on))
            yield received

    def _track(self, group: int, running: bool) -> None:
        with self._lock:
            (self._groups.add if running else self._groups.discard)(group)
            assert self._janitor.stdin
            with contextlib.suppress(OSError, ValueError):
                self._janitor.stdin.write(b"%s %d\n" % (b"+" if running else b"-", group))
            if running and self._closed:
                raise StoppedError


def _kill(group: int, how: signal.Signals = signal.SIGKILL) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, how)


def _has_exited(child: "subprocess.Popen[bytes]") -> bool:
    """Leaves the child unreaped, so that its number cannot be reused before its group is killed."""
    return os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _show(stream: BinaryIO, chunk: bytes) -> None:
    """A reader that has gone, such as `head`, does not end the job."""
    try:
        stream.write(chunk)
        stream.flush()
    except BrokenPipeError:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def _collect(child: "subprocess.Popen[bytes]", deadline: float | None, echo: bool) -> tuple[Ending, bytes, bytes]:
    """Read both pipes until the child exits. A grandchild that keeps them open does not hold us."""
    assert child.stdout and child.stderr
    stdout, stderr = bytearray(), bytearray()
    ending, pause = Ending.EXITED, 0.0002
    with selectors.PollSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, stdout)
        pipes.register(child.stderr, selectors.EVENT_READ, stderr)
        while True:
            exited = _has_exited(child)
            if pipes.get_map():
                ready = pipes.select(0 if exited else 0.05)
            else:
                ready = []
                if not exited:
                    time.sleep(pause := min(pause * 2, 0.05))
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, 1 << 16):
                    pipe.data.extend(chunk)
                    if echo:
                        _show((sys.stdout if pipe.data is stdout else sys.stderr).buffer, chunk)
                        del pipe.data[OUTPUT_LIMIT:]
                else:
                    pipes.unregister(pipe.fileobj)
            if max(len(stdout), len(stderr)) > OUTPUT_LIMIT:
                ending = Ending.FLOODED
                del stdout[1 << 16 :], stderr[1 << 16 :]
                break
            if exited and not ready:
                break
            if deadline is not None and time.monotonic() > deadline:
                ending = Ending.EXITED if exited else Ending.TIMED_OUT
                break
    return ending, bytes(stdout), bytes(stderr)
