"""Answers what the processes of a build or a run ask of Ciel while they wait."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path

from ciel.toolchain.process import Runner


@contextlib.contextmanager
def serving(folder: Path, answer: Callable[[bytes], bytes], runner: Runner) -> Iterator[None]:
    """Listens at `socket` in `folder`. A client sends one request and shuts its side. Each is answered in a thread of
    its own, and an exception in `answer` is raised when the block ends.

    A process that was killed leaves half a request, or no one to answer.
    """
    conversations: list[Future[None]] = []

    def converse(client: socket.socket) -> None:
        with client:
            reply = answer(b"".join(iter(lambda: client.recv(1 << 16), b"")))
            with contextlib.suppress(OSError):
                client.sendall(reply)

    def accept() -> None:
        with contextlib.suppress(OSError, RuntimeError):  # the socket or the runner has closed
            while True:
                client = listener.accept()[0]
                conversations.append(runner.start(lambda client=client: converse(client)))  # type: ignore[misc]

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen(socket.SOMAXCONN)
        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
    for conversation in conversations:
        conversation.result()
