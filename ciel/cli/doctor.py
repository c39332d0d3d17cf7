"""`ciel doctor`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from ciel.cli._options import require_writable
from ciel.result import SCHEMA

_COLOURS = {"ok": "green", "absent": "yellow", "broken": "red"}


@click.command("doctor")
@click.option("--json", "json_file", metavar="FILE", help="Write the findings as JSON; - is standard output.")
def command(json_file: str | None) -> None:
    """Check which compilers and GPUs Ciel can use here, by building and running a small program with each.

    Exit status: 0 if Ciel can isolate with at least one compiler, else 2.
    """
    from ciel.isolation.checkup import check_machine

    if json_file and json_file != "-":
        require_writable(Path(json_file))
    checks = check_machine()
    for check in checks:
        state = click.style(f"{check.state:<7}", fg=_COLOURS[check.state])
        click.echo(f"{state}{check.name:<12}{check.detail}", err=json_file == "-")
    if json_file:
        with click.open_file(json_file, "w", encoding="utf-8") as file:
            file.write(json.dumps({"schema": SCHEMA, "checks": [asdict(check) for check in checks]}, indent=1) + "\n")
    working = {check.role for check in checks if check.state == "ok"}
    if not {"parser", "compiler"} <= working:
        click.echo("ciel: error: Ciel cannot work here yet; it needs libclang and a C or C++ compiler", err=True)
        sys.exit(2)
