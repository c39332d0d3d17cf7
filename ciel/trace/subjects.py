"""The two programs to trace: built under two configurations, or given as they are."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.program.build import Program
from ciel.program.job import Job
from ciel.program.workspace import Workspace
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.process import Runner
from ciel.trace.binary import require_traceable
from ciel.trace.marks import marked_program
from ciel.trace.recording import Subject


def built(job: Job, runner: Runner) -> tuple[list[Subject], list[str]]:
    """Also returns what the user should know about the builds."""
    sides = tuple(
        side.under(replace(side.configuration, flags=(*side.configuration.flags, "-g"))) for side in job.sides
    )
    context = Context(replace(job, sides=sides), runner)
    subjects, notes = [], []
    for made in runner.map(lambda side: build_side(context, side), sides):
        name, side = made.name, made.build
        configuration = side.compiler.configuration
        if job.sources:
            require_traceable(next(iter(side.plain.overlay.values())), f"the program of {configuration.text!r}")
        if side.compiler.uses_gpu:
            notes.append(f"{name} side: only host code is traced, not the kernels that ran on the GPU")
        notes += [f"{name} side: {note}" for note in side.notes]
        if job.good.build != job.bad.build:
            notes.append(f"{name} side: built with `{made.spec.build}`")
        if job.good.run != job.bad.run and made.spec.run:
            notes.append(f"{name} side: run with `{made.spec.run}`")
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
                functools.partial(marked_program, Instrumenter(made), made),
            )
        )
    return subjects, notes


def existing(
    folder: Path, executables: Sequence[str], args: Sequence[str], stdin: str | None, runner: Runner
) -> list[Subject]:
    """They run where they are, so that they find their libraries."""
    for name in (*executables, *filter(None, [stdin])):
        if not (folder / name).is_file():
            raise CielError(f"{name} is not a file" if (folder / name).exists() else f"{name} does not exist")
    for name in executables:
        require_traceable(folder / name, name)
        if not os.access(folder / name, os.X_OK):
            raise CielError(f"{name} is not executable; run chmod +x on it")
    workspace = Workspace(folder, runner)
    source = folder / stdin if stdin else None
    return [
        Subject(side, name, Program((str(folder / name), *args)), workspace, folder, folder, source)
        for side, name in zip(("good", "bad"), executables, strict=True)
    ]
