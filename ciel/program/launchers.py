"""What a job needs when `srun` starts its program. The tracer's `launchers.c` keeps the tasks in their view."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ciel.toolchain.cache import cache_folder

GRACE = 5.0
"""Seconds in which an `srun` that is stopped may give its allocation back. Killed at once, it would leave that held."""
_SCRIPT_LIMIT = 1 << 16


def names_srun(folder: Path, command: str) -> bool:
    """Whether a run command does, or a script that it names. On several nodes, `mpirun` starts `srun` in its turn."""
    launchers = "srun" if os.environ.get("SLURM_JOB_NUM_NODES", "1") == "1" else "srun|mpirun|mpiexec"
    return any(re.search(rf"\b({launchers})\b", text) for text in (command, *_scripts(folder, command)))


def shared_scratch(folder: Path) -> Path | None:
    """Where other nodes can see a scratch folder. None if `TMPDIR` is on the project's file system, and so will do.
    Otherwise the cache's folder, since a cluster shares its home folders and seldom `/tmp`."""
    if Path(tempfile.gettempdir()).stat().st_dev == folder.stat().st_dev:
        return None
    with contextlib.suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        return cache_folder()
    return None


def _scripts(folder: Path, command: str) -> Iterable[str]:
    """The starts of the files that a command names."""
    for word in (*command.split(), *(["Makefile"] if "make" in command else [])):
        with contextlib.suppress(OSError, ValueError):
            path = folder / word.strip("'\";")
            if path.is_file():
                with path.open(errors="replace") as file:
                    yield file.read(_SCRIPT_LIMIT)
