"""`ciel compare`."""

import sys
from typing import Any

import click

from ciel.cli._options import ProgramCommand, deliver, program_options


@click.command("compare", cls=ProgramCommand)
@program_options
def command(**options: Any) -> None:
    """Build and run two configurations, and show how their results differ.

    With no SOURCE, it reads ciel.toml, or else takes the sources in this folder and their arguments from input.txt.

    Exit status: 0 if they agree; 1 if they differ, or a side disagrees with itself; 2 for an error.
    """
    from ciel.sides.expected import compare

    sys.exit(int(deliver(compare, options).verdict != "consistent"))
