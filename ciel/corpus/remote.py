"""What runs inside Dask's scheduler and workers."""

import asyncio
import functools
import pickle
import threading
from dataclasses import dataclass
from typing import Any

import distributed

from ciel.corpus.local import require_gpu, survey
from ciel.corpus.pool import File, Pool
from ciel.corpus.task import Key, Method, failure
from ciel.envelope import Document
from ciel.errors import CielError
from ciel.toolchain.process import StoppedError

GPU_RESOURCE = "GPU"
_IDLE_SECONDS = 10

# A Dask worker calls plain functions, so what outlives a call has to live in the module.
_pool = Pool()


class _Sweeper:
    """Ends idle worker processes, since a coordinator that was killed cannot ask for that."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def postpone(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_IDLE_SECONDS, _pool.release_idle)
            self._timer.daemon = True
            self._timer.start()


_sweeper = _Sweeper()


@dataclass(frozen=True)
class Parcel:
    """A task with all it needs. `run` is unique to one `ciel corpus run`."""

    run: str
    key: Key
    program: str
    files: list[File]
    method: Method
    needs_gpu: bool


def roster(dask_scheduler: Any) -> dict[str, tuple[int, bool]]:
    """Each worker's threads, and whether it declares a GPU."""
    workers = dask_scheduler.workers.items()
    return {address: (each.nthreads, each.resources.get(GPU_RESOURCE, 0) >= 1) for address, each in workers}


async def inspect(configurations: list[str], with_gpu: bool) -> dict[str, str]:
    return await asyncio.to_thread(survey, configurations, with_gpu)


async def release() -> None:
    await asyncio.to_thread(_pool.release_idle)


@functools.lru_cache(maxsize=256)
def _toolchain(run: str, good: str, bad: str, with_gpu: bool) -> dict[str, str]:
    return survey({good, bad}, with_gpu)


def evaluate(packed: bytes) -> tuple[str, dict[str, str], Document]:
    """The worker's address and toolchain come with each result, because workers may join at any time."""
    parcel: Parcel = pickle.loads(packed)
    worker = distributed.get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    try:
        toolchain = _toolchain(parcel.run, parcel.key.good, parcel.key.bad, parcel.needs_gpu)
        if parcel.needs_gpu:
            require_gpu((parcel.key.good, parcel.key.bad))
    except CielError as error:
        raise CielError(f"on the worker {worker.address}, {error}") from None

    def abandoned() -> bool:
        """Dask cannot interrupt a thread. It marks the task when its client leaves."""
        return state.state == "cancelled" or worker.status.name in ("closing", "closed")

    try:
        result = _pool.evaluate_files(parcel.files, parcel.program, parcel.key, parcel.method, abandoned)
    except StoppedError:
        raise distributed.Reschedule from None
    except OSError as error:
        result = failure(f"on the worker {worker.address}: {error}")
    finally:
        _sweeper.postpone()
    return worker.address, toolchain, result
