"""The Python interface. docs/results.md describes it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ciel.program.request import make_job, make_single_job
from ciel.result import Digits, Result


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
    `input.txt`. `settings` are the keys of `ciel.toml`, such as `timeout`, `jobs`, `rtol`, `build` and `run`.
    With `patch`, the result's `patch` holds a confirmed fix. Raises `CielError` when the job cannot be done.
    """
    from ciel.isolation.verdict import isolate

    job = make_job(Path(folder), settings | {"good": good, "bad": bad, "sources": sources, "args": args}, explain)
    return isolate(replace(job, patch=patch))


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
    from ciel.sides.comparison import compare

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
