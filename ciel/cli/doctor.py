"""`ciel doctor`."""

import click

from ciel.cli._command import Command
from ciel.cli._options import shared
from ciel.cli._output import (
    require_json_file,
    show,
)
from ciel.envelope import wrapped
from ciel.errors import CielError

_COLOURS = {"ok": "green", "absent": "yellow", "broken": "red"}


@click.command("doctor", cls=Command)
@shared("json")
def command(json_file: str | None) -> None:
    """Check which compilers and GPUs Ciel can use here, by building and running a small program with each.

    Exit status: 0 if Ciel can isolate with at least one compiler, else 2.
    """
    from ciel.isolation.checkup import check_machine

    require_json_file(json_file)
    checks = check_machine()
    lines = (click.style(f"{one.state:<7}", fg=_COLOURS[one.state]) + f"{one.name:<12}{one.detail}" for one in checks)
    show("\n".join(lines), wrapped({"checks": checks}), json_file)
    working = {check.role for check in checks if check.state == "ok"}
    if not {"parser", "compiler"} <= working:
        raise CielError("Ciel cannot work here yet; it needs libclang and a C or C++ compiler")
