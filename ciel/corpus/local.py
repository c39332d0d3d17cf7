"""Runs tasks on this machine."""

import itertools
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Self

import ciel
from ciel.corpus.pool import Pool, empty_program
from ciel.corpus.programs import Corpus
from ciel.corpus.task import Demand, Method, Task, Toolchain
from ciel.envelope import Document
from ciel.errors import CielError
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import Device
from ciel.toolchain.gpu import has_amd_gpu, nvidia_gpu
from ciel.toolchain.process import Runner


def survey(configurations: Iterable[str], with_gpu: bool) -> dict[str, str]:
    """The toolchain of this machine. Raises `CielError` for a compiler that is missing."""
    with Runner(1) as runner:
        found = {text: Configuration.parse(text).version(runner) for text in sorted(configurations)}
    if with_gpu and (gpu := nvidia_gpu()):
        found["the GPU"] = gpu.name
    return found | {"Ciel": ciel.__version__}


def require_gpu(configurations: Iterable[str]) -> None:
    for text in sorted(configurations):
        device = Configuration.parse(text).device
        if (device is Device.NVIDIA and not nvidia_gpu()) or (device is Device.AMD and not has_amd_gpu()):
            raise CielError(
                f"{text!r} needs an {device.value} GPU for these programs, and this machine has none; "
                "run where there is one, or reach one with --scheduler"
            )


class Local:
    def __init__(self, corpus: Corpus, method: Method, jobs: int) -> None:
        self._corpus, self._method, self._jobs = corpus, method, jobs
        self._pool = Pool()
        self._threads = ThreadPoolExecutor(jobs)
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._threads.shutdown(cancel_futures=True)
        self._pool.release_idle()

    def toolchain(self, demand: Demand) -> Toolchain:
        found = survey(demand.with_gpu | demand.without_gpu, bool(demand.with_gpu))
        if not demand.without_gpu:
            require_gpu(demand.with_gpu)
        return found

    def results(self, tasks: Iterable[Task], count: int) -> Generator[tuple[Task, Document], None, None]:
        # Whole programs in parallel waste nothing on speculation, so a search gets only the cores that would idle.
        jobs = max(1, self._jobs // max(1, count))
        running: dict[Future[Document], Task] = {}
        queue = iter(tasks)
        while True:
            for task in itertools.islice(queue, 2 * self._jobs - len(running)):
                request = (self._corpus.root / task.program, task.key, self._method, jobs, self._stopped.is_set)
                running[self._threads.submit(self._pool.evaluate, *request)] = task
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def probe(self, task: Task, suffix: str) -> Document:
        files = empty_program(task.program, suffix)
        return self._pool.evaluate_files(files, task.program, task.key, self._method, self._stopped.is_set)
