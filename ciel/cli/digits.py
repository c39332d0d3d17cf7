"""`ciel digits`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ciel.cli._options import OneSideCommand, one_side_job, shared
from ciel.cli._output import require_json_file, require_report_folder, show, warn, write_report
from ciel.report.progress import Progress
from ciel.report.terminal import render_digits


@click.command("digits", cls=OneSideCommand)
@shared("sources config build compile-commands run stdin ignore only output no-mask timeout no-precise jobs json")
@click.option("--report", metavar="DIR", type=Path, help="Write the JSON, a page with plots, Markdown and SARIF there.")
def command(json_file: str | None, report: Path | None, **options: Any) -> None:
    """Show how many digits of a program's output hold, and where the others are lost.

    With no SOURCE, it reads ciel.toml, or else takes the sources in this folder and their arguments from input.txt.

    Exit status: 0 whatever it finds; 2 for an error.
    """
    from ciel.rounding.digits import digits

    require_json_file(json_file)
    require_report_folder(report, json_file, options["stdin"], *options["sources"])
    job = one_side_job(options)
    with Progress() as progress:
        result = replace(digits(job, progress), main_file=job.main_file)
    warn(result.warnings)
    show(render_digits(result), result.to_json(), json_file)
    write_report(report, result.to_json())
