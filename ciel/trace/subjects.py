"""The two programs to trace: built under two configurations, or given as they are."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ciel.engine.baseline import builder
from ciel.engine.context import Context
from ciel.engine.side import Side
from ciel.errors import CielError
from ciel.program.build import Program
from ciel.program.job import Job
from ciel.program.workspace import Limits, Workspace
from ciel.toolchain.process import Runner
from ciel.trace.binary import require_traceable
from ciel.trace.marks import Marker
from ciel.trace.recording import Subject

_LIMITS = Limits(files=2000, size=256 << 20)


def built(job: Job, runner: Runner) -> tuple[list[Subject], list[str]]:
    """Also returns what the user should know about the builds."""
    good, bad = (replace(side, flags=(*side.flags, "-g")) for side in (job.good, job.bad))
    context = Context(replace(job, good=good, bad=bad), runner)
    subjects, notes = [], []
    for name, side in zip(("good", "bad"), runner.map(builder(context), (good, bad)), strict=True):
        side.compiler.require_gpu()
        configuration = side.compiler.configuration
        if job.sources:
            require_traceable(next(iter(side.plain.overlay.values())), f"the program of {configuration.text!r}")
        if side.compiler.uses_gpu:
            notes.append(f"{name} side: only host code is traced, not the kernels that ran on the GPU")
        notes += [f"{name} side: {note}" for note in side.notes]
        subjects.append(
            Subject(
                name,
                configuration.text,
                side.plain,
                side.workspace,
                side.root,
                job.folder,
                job.stdin,
                configuration.flags,
                Marker(Side(name, side, context)).program,
            )
        )
    return subjects, notes


def existing(
    folder: Path, executables: Sequence[str], args: Sequence[str], stdin: str | None, runner: Runner
) -> list[Subject]:
    """They run where they are, so that they find their libraries, but in a copy of `folder`."""
    for name in (*executables, *filter(None, [stdin])):
        if not (folder / name).is_file():
            raise CielError(f"{name} is not a file" if (folder / name).exists() else f"{name} does not exist")
    for name in executables:
        require_traceable(folder / name, name)
        if not os.access(folder / name, os.X_OK):
            raise CielError(f"{name} is not executable; run chmod +x on it")
    workspace = Workspace(folder, runner, _LIMITS, neighbours=any(".." in arg for arg in args))
    source = folder / stdin if stdin else None
    return [
        Subject(side, name, Program((str(folder / name), *args)), workspace, folder, folder, source)
        for side, name in zip(("good", "bad"), executables, strict=True)
    ]
