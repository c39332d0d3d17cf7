"""`ciel isolate`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ciel.cli._options import ProgramCommand, deliver, program_options, shared, typed_command
from ciel.cli._output import (
    destination,
    require_report_folder,
    require_writable,
    tell,
    write_report,
)
from ciel.program.job import Job
from ciel.report.progress import Progress
from ciel.result import Result


@click.command("isolate", cls=ProgramCommand)
@program_options
@click.option("--promote", type=click.Choice(["exact", "wide"]), help="Use one strength.  [default: exact, then wide]")
@click.option("--file", "files", metavar="GLOB", multiple=True, help="Search only in these files. Repeatable.")
@click.option("--function", "functions", metavar="GLOB", multiple=True, help="Search only in these functions.")
@click.option("--budget", metavar="SECONDS", type=float, help="End the search then, with the region found so far.")
@click.option("--rounds", metavar="N", type=float, help="End it after the work of building and running N times.")
@shared("no-precise")
@click.option("--no-explain", is_flag=True, help="Only name the expressions.")
@click.option("--patch", metavar="FILE", type=Path, help="Write a confirmed fix there, for `patch -p1`.")
@click.option("--report", metavar="DIR", type=Path, help="Write a bug report, a reproducer, SARIF and a page there.")
def command(patch: Path | None, report: Path | None, **options: Any) -> None:
    """Name the expressions that make two configurations disagree.

    With no SOURCE, it reads ciel.toml, or else takes the sources in this folder and their arguments from input.txt.

    Exit status: 0 for consistent, isolated, rounding or not-floating-point; 1 for unresolved or unstable;
    2 for an error. Ctrl-C and SIGTERM end the search with what is known by then.
    """
    from ciel.api import isolate_job
    from ciel.isolation.interruption import Interrupted

    if patch:
        require_writable(patch, "--patch", "fix.patch")
    require_report_folder(report, patch, options["json_file"], options["stdin"], options["expect"], *options["sources"])
    typed = typed_command() if report else None

    def search(job: Job, progress: Progress) -> Result:
        try:
            return isolate_job(replace(job, patch=bool(patch)), progress, typed)
        except Interrupted as interruption:
            return interruption.result

    result = deliver(search, options)
    if patch:
        _write_patch(result, patch)
    if report:
        write_report(report, result.to_json())
    if result.interrupted:
        raise KeyboardInterrupt
    sys.exit(int(result.verdict in ("unresolved", "unstable")))


def _write_patch(result: Result, path: Path) -> None:
    if not (result.patch and result.patch.text):
        why = "" if result.culprits else f": a patch needs culprits, and the verdict is {result.verdict}"
        tell(f"there is no patch, so {path} was not written{why}")
        return
    with destination(str(path)) as file:
        file.write(result.patch.text)
    tell(f"wrote {path}; apply it from this folder with `patch -p1`")
