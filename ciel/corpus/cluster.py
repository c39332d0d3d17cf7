"""Runs tasks on a Dask cluster. Each task carries its program's files, so no file system is shared."""

import contextlib
import itertools
import logging
import os
import pickle
import queue
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Self

import distributed
from distributed.comm.addressing import resolve_address

from ciel.corpus import remote
from ciel.corpus.pool import File, empty_program
from ciel.corpus.programs import Corpus
from ciel.corpus.task import Demand, Method, Task, Toolchain, failure
from ciel.envelope import Document
from ciel.errors import CielError

_PROGRAM_LIMIT = 256 << 20
_IN_FLIGHT_LIMIT = 1 << 30
_CONNECT_SECONDS = 10
_ROSTER_SECONDS = 1


class Cluster:
    """`patience` is how many seconds to wait while there is no worker that the tasks could run on."""

    def __init__(
        self, corpus: Corpus, method: Method, address: str, patience: float, tell: Callable[[str], None]
    ) -> None:
        self._corpus, self._method, self._address = corpus, method, address
        self._patience, self._tell = patience, tell
        self._run = uuid.uuid4().hex
        self._numbers = itertools.count()
        self._expected: dict[str, str] = {}

    def __enter__(self) -> Self:
        if not self._address.strip():  # Dask would start a cluster of its own
            raise CielError("--scheduler is empty; give the address that `dask scheduler` printed")
        # Its client logs a traceback for each fault that it also raises, and those are reported below.
        logging.disable(logging.ERROR)
        connect: Any = distributed.Client
        try:
            # A client that fails on the address's form hangs at exit, and prints a traceback.
            resolve_address(self._address)
            self._client = connect(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise CielError(
                f"cannot reach a Dask scheduler at {self._address} ({error}); "
                "give the address that `dask scheduler` printed, such as tcp://HOST:8786"
            ) from None
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        with contextlib.suppress(Exception):  # a cluster that has gone must not hide the results, or the first error
            if kind is None:
                self._client.run(remote.release, on_error="ignore")
        with contextlib.suppress(Exception):
            self._client.close()

    def toolchain(self, demand: Demand) -> Toolchain:
        workers = self._wait_for_workers(bool(demand.with_gpu))
        seen: dict[str, dict[str, list[str]]] = {}
        for with_gpu in (False, True):
            wanted = demand.without_gpu | (demand.with_gpu if with_gpu else frozenset())
            chosen = [address for address, (_, declared) in workers.items() if declared == with_gpu]
            if not wanted or not chosen:
                continue
            with self._connected():
                arguments = (sorted(wanted), with_gpu and bool(demand.with_gpu))
                replies = self._client.run(remote.inspect, *arguments, workers=chosen, on_error="return")
            for address, reply in sorted(replies.items()):
                if isinstance(reply, Exception):
                    raise CielError(f"the worker {address} cannot take part: {reply}")
                for subject, version in reply.items():
                    seen.setdefault(subject, {}).setdefault(version, []).append(address)
        conflicts = [
            f"\n  {subject}: {version} on {', '.join(addresses)}"
            for subject, versions in seen.items()
            if len(versions) > 1
            for version, addresses in versions.items()
        ]
        if conflicts:
            raise CielError("the workers differ, so their results cannot be mixed; stop one kind:" + "".join(conflicts))
        self._expected = {subject: next(iter(versions)) for subject, versions in seen.items()}
        return dict(self._expected)

    def results(self, tasks: Iterable[Task], count: int) -> Generator[tuple[Task, Document], None, None]:
        running: dict[Any, tuple[Task, int]] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        upcoming, room, in_flight, next_roster = iter(tasks), 0, 0, 0.0
        while True:
            if time.monotonic() >= next_roster:
                workers = self._wait_for_workers(any(task.needs_gpu for task, _ in running.values()))
                room = 2 * sum(threads for threads, _ in workers.values())
                next_roster = time.monotonic() + _ROSTER_SECONDS
            while len(running) < room and in_flight < _IN_FLIGHT_LIMIT and (task := next(upcoming, None)):
                try:
                    files = self._files(task.program)
                except (CielError, OSError) as error:
                    yield task, failure(str(error))
                    continue
                future, size = self._submit(task, files), sum(len(content) for _, _, content in files)
                running[future] = task, size
                in_flight += size
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_ROSTER_SECONDS)
            except queue.Empty:
                continue
            task, size = running.pop(future)
            in_flight -= size
            yield task, self._collect(future)

    def probe(self, task: Task, suffix: str) -> Document:
        future = self._submit(task, empty_program(task.program, suffix))
        while not future.done():
            self._wait_for_workers(task.needs_gpu)
            time.sleep(0.1)
        return self._collect(future)

    def _files(self, program: str) -> list[File]:
        names = [*self._corpus.files(program), *self._corpus.headers]
        paths = [self._corpus.root / name for name in names]
        if sum(path.stat().st_size for path in paths) > _PROGRAM_LIMIT:
            raise CielError(f"its files pass the limit of {_PROGRAM_LIMIT >> 20} MiB for a cluster; run it locally")
        return [
            (name, os.access(path, os.X_OK), path.read_bytes())
            for name, path in zip(names, paths, strict=True)
            if os.access(path, os.R_OK)
        ]

    def _submit(self, task: Task, files: list[File]) -> Any:
        parcel = remote.Parcel(self._run, task.key, task.program, files, self._method, task.needs_gpu)
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would be lost with its worker
            return self._client.submit(
                remote.evaluate,
                pickle.dumps(parcel),
                key=f"ciel-{self._run}-{next(self._numbers)}",
                resources={remote.GPU_RESOURCE: 1} if task.needs_gpu else None,
            )

    def _collect(self, future: Any) -> Document:
        try:
            with self._connected():
                address, toolchain, result = future.result()
        except distributed.KilledWorker:
            return failure("every Dask worker that took it died")
        finally:
            future.release()
        for subject, version in toolchain.items():
            if (expected := self._expected.setdefault(subject, version)) != version:
                raise CielError(
                    f"the worker {address} has {version} for {subject}, and the others have {expected}; "
                    "its result was left out. Stop that worker and run the same command again to resume."
                )
        return dict(result)

    def _wait_for_workers(self, with_gpu: bool) -> dict[str, tuple[int, bool]]:
        deadline = time.monotonic() + self._patience
        kind = f"worker started with --resources {remote.GPU_RESOURCE}=N" if with_gpu else "worker"
        for attempt in itertools.count():
            with self._connected():
                workers: dict[str, tuple[int, bool]] = self._client.run_on_scheduler(remote.roster)
            if any(declared or not with_gpu for _, declared in workers.values()):
                break
            if time.monotonic() >= deadline:
                raise CielError(f"the scheduler at {self._address} has no {kind}; start one, or raise --wait")
            if not attempt:
                self._tell(f"Waiting up to {self._patience:g} s for a {kind}")
            time.sleep(0.2)
        return workers

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        """Dask reports a lost scheduler in many ways, some of them as a bare `Exception`."""
        try:
            yield
        except (CielError, distributed.KilledWorker):
            raise
        except Exception as error:
            raise CielError(
                f"the cluster at {self._address} failed ({type(error).__name__}: {error}). Check that the scheduler "
                "and every worker are running and have this version of Ciel; the same command then resumes."
            ) from None
