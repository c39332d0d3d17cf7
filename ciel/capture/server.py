"""Ciel's end of the conversation with `native/intercept.c`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from ciel.toolchain import server
from ciel.toolchain.process import Runner

GO_ON = b"w"
GO_ON_UNWATCHED = b"u"
"""The process runs, and Ciel hears nothing of its children."""


@dataclass(frozen=True)
class Request:
    """A process of the build that is about to start. `env` holds only its search paths."""

    is_tool: bool
    parent: int
    cwd: Path
    program: Path
    args: tuple[str, ...]
    env: Mapping[str, str]


def exit_with(status: int, errors: str = "") -> bytes:
    return b"x" + bytes([status]) + errors.encode(errors="replace")


def become(command: Sequence[str]) -> bytes:
    return b"b" + b"".join(os.fsencode(word) + b"\0" for word in command)


def serving(folder: Path, answer: Callable[[Request], bytes], runner: Runner) -> AbstractContextManager[None]:
    return server.serving(folder, lambda data: answer(request) if (request := _decode(data)) else b"", runner)


def _decode(data: bytes) -> Request | None:
    words = os.fsdecode(data).split("\0")[:-1]
    if len(words) < 5 or len(words) < 5 + int(words[4]):
        return None
    kind, parent, cwd, program, count, *rest = words
    env = {name: value for name, _, value in (entry.partition("=") for entry in rest[int(count) :])}
    return Request(kind == "tool", int(parent), Path(cwd), Path(cwd, program), tuple(rest[1 : int(count)]), env)
