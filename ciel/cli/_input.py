"""A standard input that was redirected or piped to Ciel, as a file that every run of the program can read.

A pipe may also be idle for ever, as in a CI job. So Ciel waits for its first byte only briefly, unless another command
of a pipeline holds the other end. Input that comes after Ciel has gone on without it is an error.
"""

import contextlib
import os
import select
import stat
from collections.abc import Iterator
from pathlib import Path

import click

from ciel.cli._output import tell
from ciel.errors import CielError
from ciel.toolchain.process import Runner

_LIMIT = 1 << 30
_CHUNK = 1 << 20
_BRIEFLY, _FOR_A_PIPELINE, _FOR_MORE = 0.2, 10.0, 60.0
_ADVICE = "save it and give --stdin FILE, or add </dev/null if the program reads nothing"


def redirected_input(named: Path | None = None, limit: int = _LIMIT) -> Path | None:
    """The file for the program to read, which lasts as long as the command. One that the user `named` wins."""
    try:
        status = os.fstat(0)
    except OSError:
        return named
    is_file = stat.S_ISREG(status.st_mode)
    if not (is_file or stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)):
        return named
    if named:
        if is_file and status.st_size and not os.path.samestat(status, named.stat()):
            tell(f"warning: the program reads {named}, and not Ciel's standard input")
        return named
    if is_file and os.lseek(0, 0, os.SEEK_CUR) == 0 and 0 < status.st_size <= limit:
        with contextlib.suppress(OSError):  # a here-document has no name
            path = Path("/proc/self/fd/0").readlink()
            if os.path.samestat(status, path.stat()):
                return path
    return _saved(_file_chunks() if is_file else _pipe_chunks(), limit)


def _saved(chunks: Iterator[bytes], limit: int) -> Path | None:
    if not (first := next(chunks, b"")):
        return None
    path = click.get_current_context().with_resource(Runner(1)).folder("input") / "standard-input"
    with path.open("wb") as file:
        file.write(first)
        for chunk in chunks:
            if file.tell() + len(chunk) > limit:
                raise CielError(f"standard input is larger than the limit of {limit >> 20} MiB; {_ADVICE}")
            file.write(chunk)
    return path


def _file_chunks() -> Iterator[bytes]:
    """The position stays, since a shell's loop may be reading the same file."""
    position = os.lseek(0, 0, os.SEEK_CUR)
    while chunk := os.pread(0, _CHUNK, position):
        position += len(chunk)
        yield chunk


def _pipe_chunks() -> Iterator[bytes]:
    if not _is_ready(_BRIEFLY):
        in_pipeline = _has_other_writer()
        if not (in_pipeline and _is_ready(_FOR_A_PIPELINE)):
            if in_pipeline:
                tell(f"warning: nothing came on standard input in {_FOR_A_PIPELINE:g} s, so the program gets none")
            click.get_current_context().call_on_close(_refuse_late_input)
            return
    while chunk := os.read(0, _CHUNK):
        yield chunk
        if not _is_ready(_FOR_MORE):
            raise CielError(f"standard input has not ended, and nothing more came in {_FOR_MORE:g} s; {_ADVICE}")


def _is_ready(seconds: float) -> bool:
    return bool(select.select([0], [], [], seconds)[0])


def _refuse_late_input() -> None:
    if _is_ready(0) and os.read(0, 1):
        raise CielError(f"standard input came too late to reach the program, so do not rely on this result; {_ADVICE}")


def _has_other_writer() -> bool:
    """Whether a process in Ciel's own group, as all of a pipeline are, has the pipe as its standard output."""
    pipe = os.fstat(0)
    for output in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(output.name)) == os.getpgrp() and os.path.samestat(pipe, (output / "fd/1").stat()):
                return True
    return False
