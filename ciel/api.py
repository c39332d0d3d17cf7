"""The Python interface. docs/results.md describes it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ciel.program.job import Job
from ciel.program.request import make_job, make_single_job
from ciel.result import Digits, Result

if TYPE_CHECKING:
    from ciel.sides.context import Listener


def isolate(
    good: str | None = None,
    bad: str | None = None,
    sources: Sequence[str | Path] = (),
    args: Sequence[str] | None = None,
    *,
    folder: str | Path = ".",
    explain: bool = True,
    patch: bool = False,
    **settings: Any,
) -> Result:
    """Name the expressions that make the configurations `good` and `bad` disagree.

    With no `sources`, it reads `ciel.toml` in `folder`, or else takes the sources there, and their arguments from
    `input.txt`. `settings` are the keys of `ciel.toml`, such as `timeout`, `jobs`, `rtol`, `build`, `good_run` and
    `expect`.
    With `patch`, the result's `patch` holds a confirmed fix. Raises `CielError` when the job cannot be done.
    """
    job = make_job(Path(folder), settings | {"good": good, "bad": bad, "sources": sources, "args": args}, explain)
    return isolate_job(replace(job, patch=patch))


def isolate_job(job: Job, listener: "Listener | None" = None, reported_as: str | None = None) -> Result:
    """What `ciel isolate` runs. Only a job with a saved output pays for importing what searches against one."""
    if job.expected:
        from ciel.isolation.expectation import isolate_against_file

        return isolate_against_file(job, listener, reported_as)
    from ciel.isolation.verdict import isolate

    return isolate(job, listener, reported_as)


def compare(
    good: str | None = None,
    bad: str | None = None,
    sources: Sequence[str | Path] = (),
    args: Sequence[str] | None = None,
    *,
    folder: str | Path = ".",
    **settings: Any,
) -> Result:
    """Build and run both configurations. The verdict is `consistent`, `different` or `unstable`; see `isolate`."""
    from ciel.sides.expected import compare

    return compare(make_job(Path(folder), settings | {"good": good, "bad": bad, "sources": sources, "args": args}))


def digits(
    config: str | None = None,
    sources: Sequence[str | Path] = (),
    args: Sequence[str] | None = None,
    *,
    folder: str | Path = ".",
    **settings: Any,
) -> Digits:
    """How many digits of the output hold under `config`, which defaults to `bad` in `ciel.toml`; see `isolate`."""
    from ciel.rounding.digits import digits

    return digits(make_single_job(Path(folder), config, settings | {"sources": sources, "args": args}))
