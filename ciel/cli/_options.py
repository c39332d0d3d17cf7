"""What `isolate` and `compare` share: their options, and how a result is delivered."""

import contextlib
import fcntl
import json
import os
import re
import shlex
import termios
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from ciel.errors import CielError
from ciel.program.job import Job
from ciel.program.request import make_job
from ciel.report.progress import Progress
from ciel.report.terminal import printable, render
from ciel.result import Result
from ciel.toolchain.unit import SUFFIXES

F = TypeVar("F", bound=Callable[..., Any])
_TYPED = "ciel.typed"
_SOURCE_NAME = re.compile(
    r".*\.(h|hh|hpp|hxx|cuh|inc|inl|tpp|f|f90|mk|cmake)|(gnu)?makefile|cmakelists\.txt|ciel\.toml|input\.txt"
    r"|compile_commands\.json",
    re.IGNORECASE,
)


class ProgramCommand(click.Command):
    """Keeps what follows `--` apart from the sources, as the parameter `args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_TYPED] = shlex.join(["ciel", self.name or "", *args])
        cut = args.index("--") if "--" in args else len(args)
        try:
            rest = super().parse_args(ctx, args[:cut])
        except click.NoSuchOption as error:
            flag = next((word for word in args[:cut] if word.startswith(error.option_name)), "")
            if not re.match(r"-[OfmlLIDUWg]|-(std|arch|pthread)|--use_fast_math", flag):
                raise
            message = f"{flag} is a compiler's flag; put it inside a quoted configuration, such as 'gcc {flag}'"
            raise click.UsageError(message, ctx) from None
        ctx.params["args"] = args[cut + 1 :] if cut < len(args) else None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["--good CFG --bad CFG [OPTIONS] [SOURCE...] [-- ARG...]"]


_OPTIONS = (
    click.argument("sources", nargs=-1),
    click.option("--good", metavar="CFG", help="The compiler and flags whose answer you trust, such as 'gcc -O0'."),
    click.option("--bad", metavar="CFG", help="The compiler and flags that give another answer."),
    click.option("--build", metavar="COMMAND", help="Build the project with this, in place of naming sources."),
    click.option("--compile-commands", metavar="FILE", help="Take the build from a compile_commands.json."),
    click.option("--run", metavar="COMMAND", help="Run what the project built with this."),
    click.option("--stdin", metavar="FILE", help="Give this file to the program as its standard input."),
    click.option("--rtol", type=float, help="Numbers within this relative difference agree."),
    click.option("--atol", type=float, help="Numbers within this absolute difference agree."),
    click.option("--ulps", type=int, help="Numbers within this many units in the last place agree."),
    click.option("--ignore", metavar="REGEX", multiple=True, help="Leave out the lines that match. Repeatable."),
    click.option("--only", metavar="REGEX", multiple=True, help="Compare only the lines that match. Repeatable."),
    click.option("--output", "outputs", metavar="FILE[:FORMAT]", multiple=True, help="Also compare this file."),
    click.option("--no-mask", is_flag=True, help="Compare timings, rates and dates too."),
    click.option("--test", metavar="COMMAND", help="Judge each run with this (exit 0 is good), not by comparing."),
    click.option("--timeout", metavar="SECONDS", type=float, help="Stop a run of the program after this long."),
    click.option("-j", "--jobs", metavar="N", type=int, help="Run N processes at once.  [default: all cores]"),
    click.option("--json", "json_file", metavar="FILE", help="Write the result as JSON; - is standard output."),
)


def program_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def typed_command() -> str:
    """The command line of the `ProgramCommand` that is running."""
    return str(click.get_current_context().meta[_TYPED])


def require_report_folder(folder: Path | None, *others: str | Path | None) -> None:
    """Said before the work. `others` are files that the command reads or writes, which the report must not replace."""
    if folder:
        from ciel.report.folder import require_usable

        require_usable(folder, inputs=[Path(name) for name in others if name])


def write_report(folder: Path | None, document: Mapping[str, Any]) -> None:
    if folder:
        from ciel.report.folder import rendered, write

        page = write(folder, rendered(json.loads(json.dumps(document))))  # just what `ciel report` would read
        click.echo(printable(f"ciel: wrote {page}"), err=True)


def deliver(work: Callable[[Job, Progress], Result], options: dict[str, Any]) -> Result:
    json_file, explain = options.pop("json_file"), not options.pop("no_explain", False)
    options["mask"] = False if options.pop("no_mask") else None
    options["precise"] = False if options.pop("no_precise", False) else None
    job = make_job(Path(), options, explain)
    if json_file not in (None, "-"):
        require_writable(Path(json_file))
    if job.chosen:
        click.echo(f"ciel: {printable(job.chosen)}", err=True)
    if not job.stdin and _has_input():
        click.echo("ciel: warning: the program does not get Ciel's standard input; use --stdin FILE", err=True)
    with Progress() as progress:
        result = work(job, progress)
    for warning in result.warnings:
        click.echo("ciel: warning: " + "\n".join(map(printable, warning.splitlines())), err=True)
    click.echo(render(result), err=json_file == "-", color=False if os.environ.get("NO_COLOR") else None)
    if json_file:
        with click.open_file(json_file, "w", encoding="utf-8") as file:
            file.write(json.dumps(result.to_json(), indent=1) + "\n")
    return result


def _has_input() -> bool:
    """Whether a file or a pipe with something in it was redirected here."""
    with contextlib.suppress(OSError):
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False


def require_writable(path: Path, option: str = "--json", example: str = "result.json") -> None:
    """Said before the search, whose result would otherwise be lost."""
    if path.suffix in SUFFIXES or _SOURCE_NAME.fullmatch(path.name):
        raise CielError(f"{option} {path} would overwrite a source file; give it a name such as {example}")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CielError(f"cannot write {option} {path}; name a file in a folder that exists and is writable")
