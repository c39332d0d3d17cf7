"""Has a long-lived process evaluate batches of inputs, and replaces it when it dies or sticks."""

import contextlib
import mmap
import select
import signal
import time
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ciel.errors import CielError
from ciel.hunt.function import MOST_ARGUMENTS, Ints
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner, Server
from ciel.toolchain.sandbox import Sandbox, run_contained

ROWS = 1 << 16
Statuses = NDArray[np.uint8]
RETURNED, HUNG, EXITED, THREW, FAULTED, NOT_RUN = 0, 128, 129, 130, 131, 255
"""A row's status, unless it is the number of a signal. native/server.c has the same constants and layout."""
_DONE = 6
_ERROR = slice(64, 320)
_START_LIMIT = 120.0
_GRACE = 30.0
_LONGEST = 1e6


def describe(status: int) -> str:
    names = {number.value: number.name for number in signal.Signals}
    known = {HUNG: "does not return", EXITED: "exits", THREW: "throws an exception", FAULTED: "faults on the GPU"}
    return known.get(status) or f"crashes with {names.get(status, f'signal {status}')}"


class Evaluator:
    """`launches` says that a batch is one kernel, which succeeds or fails as a whole. Each process starts in `cwd`,
    in a view of its own."""

    def __init__(
        self, runner: Runner, program: Path, configuration: Configuration, cwd: Path, timeout: float, launches: bool
    ) -> None:
        self.timeout, self.launches = min(timeout, _LONGEST), launches
        self._runner, self._program, self._configuration, self._cwd = runner, program, configuration, cwd
        self._path = runner.folder("batch") / "shared"
        self._stack = contextlib.ExitStack()
        self._server: Server | None = None
        self._launch_size = ROWS
        with self._path.open("w+b") as file:
            file.truncate(_ERROR.stop + ROWS * (1 + 8 + 8 * MOST_ARGUMENTS))
            self._memory = mmap.mmap(file.fileno(), 0)
        self._header = np.frombuffer(self._memory, np.int64, 8)
        self._statuses = np.frombuffer(self._memory, np.uint8, ROWS, _ERROR.stop)
        self._results = np.frombuffer(self._memory, np.int64, ROWS, _ERROR.stop + ROWS)
        self._inputs = np.frombuffer(self._memory, np.int64, -1, _ERROR.stop + 9 * ROWS)

    def __enter__(self) -> Self:
        self._started()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def stop(self) -> None:
        """The next batch gets a new process."""
        self._server = None
        self._stack.close()

    def run(self, which: int, bits: Ints, patience: float, deadline: float) -> tuple[Ints, Statuses]:
        """The results' bits and the statuses of the leading rows. It stops early at the deadline, or when calls fail
        in a way that costs time. A call on the host gets `patience` seconds of processor time."""
        bits = bits[:ROWS]
        if self.launches:
            return self._launch(which, bits, deadline)
        failure = self._exchange(which, bits, patience, deadline)
        done = int(self._header[_DONE])
        if failure and done < len(bits):
            self._statuses[done] = failure
            done += 1
        results, statuses = self._results[:done].copy(), self._statuses[:done].copy()
        if statuses.any() and np.isin(statuses, (HUNG, signal.SIGSEGV, signal.SIGBUS)).any():  # these may leave damage
            self.stop()
        return results, statuses

    def _launch(self, which: int, bits: Ints, deadline: float) -> tuple[Ints, Statuses]:
        """After a failure, cuts the batch down to the first row that fails alone, and ends there."""
        results, statuses = np.zeros(len(bits), np.int64), np.full(len(bits), RETURNED, np.uint8)
        done, size = 0, min(len(bits), self._launch_size)
        # Each failure costs a new process, so the row to blame is worth finding even past the deadline.
        while done < len(bits) and time.monotonic() < deadline + _GRACE:
            part = bits[done : done + size]
            if not (failure := self._exchange(which, part, self.timeout, deadline)):
                results[done : done + len(part)] = self._results[: len(part)]
                done += len(part)
            elif len(part) == 1:
                statuses[done] = failure
                return results[: done + 1], statuses[: done + 1]
            else:
                size = max(1, len(part) // 8)
        if size < min(len(bits), self._launch_size):  # no row fails alone: the batch as a whole took too long
            self._launch_size = size
        return results[:done], statuses[:done]

    def _exchange(self, which: int, bits: Ints, patience: float, deadline: float) -> int:
        """Returns 0, or the status that the loss of the process stands for."""
        server = self._started()
        # A call that blocks is given up by the clock, which runs on while the machine is busy with other work.
        blocked = self.timeout if patience >= self.timeout else min(self.timeout, 200 * patience)
        times = (max(patience, 1e-4), blocked, min(max(deadline - time.monotonic(), 0.01), _LONGEST))
        self._header[: _DONE + 1] = which, bits.shape[1], len(bits), *(int(1e6 * seconds) for seconds in times), 0
        self._inputs[: bits.size] = bits.reshape(-1)
        with contextlib.suppress(OSError):
            server.channel.send(b"!")
        return self._await(server, self.timeout if self.launches else 2 * self.timeout + 1)

    def _await(self, server: Server, limit: float) -> int:
        poll = select.poll()
        poll.register(server.channel, select.POLLIN)
        progress, since = 0, time.monotonic()
        while True:
            if poll.poll(100):
                with contextlib.suppress(OSError):
                    if server.channel.recv(1):
                        return 0
                time.sleep(0.001)  # the socket closes just before the process ends
            ending = server.ending()
            if self._header[_DONE] != progress:
                progress, since = int(self._header[_DONE]), time.monotonic()
            if ending is not None or time.monotonic() - since > limit:
                self._sandbox.require_unrefused("the function")
                self.stop()
                if ending is None:
                    return HUNG
                return -ending if ending < 0 else FAULTED if self._memory[_ERROR.start] else EXITED

    def _started(self) -> Server:
        if self._server is None:
            self._memory[_ERROR.start] = 0
            env = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}  # fewer queues to set up, which halves CUDA's start
            env |= {**self._configuration.env, **Compiler(self._configuration, (), self._runner, Cache()).emulation}
            self._sandbox = self._stack.enter_context(Sandbox(self._runner, self._cwd))
            command, env = self._sandbox.wrap([self._program, self._path], env)
            server = self._stack.enter_context(self._runner.serve(command, env))
            if failure := self._await(server, _START_LIMIT):
                reason = self._memory[_ERROR].partition(b"\0")[0].decode(errors="replace")
                if failure not in (FAULTED, HUNG):
                    reason = run_contained(self._runner, [self._program], cwd=self._cwd, timeout=10).errors.strip()[
                        -500:
                    ]
                raise CielError(
                    f"the program built by {self._configuration.text!r} {describe(failure)} before its first call; "
                    f"check the libraries and the global initialisers that it needs\n  {reason}".rstrip()
                )
            self._server = server
        return self._server
