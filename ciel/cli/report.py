"""`ciel report`."""

from pathlib import Path

import click

from ciel.cli._command import Command
from ciel.cli._output import tell
from ciel.envelope import DamagedError, read
from ciel.errors import CielError
from ciel.report import folder

_FOREIGN = "is not a result that `ciel report` renders; give the JSON of `ciel isolate`, `digits`, `detect` or `corpus`"


@click.command("report", cls=Command)
@click.argument("file", metavar="FILE.json", type=Path)
@click.option("--out", metavar="DIR", type=Path, required=True, help="The folder for the report.")
def command(file: Path, out: Path) -> None:
    """Render the saved JSON of `ciel isolate`, `digits`, `detect` or `corpus`. Nothing is built or run."""
    document = read(file, _FOREIGN)
    if not document.keys() & folder.RENDERED:
        raise CielError(f"{file} {_FOREIGN}")
    try:
        files = folder.rendered(document)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        # Fields of the right type can still hold nonsense, such as a value that is not a number.
        problem = error if isinstance(error, DamagedError) else repr(error)
        raise CielError(f"{file} is damaged: {problem}; run the command that wrote it again") from None
    tell(f"wrote {folder.write(out, files, '--out')}")
