"""What `isolate` and `compare` share: their options, and how a result is delivered."""

import functools
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ciel.cli._command import Command
from ciel.cli._input import redirected_input
from ciel.cli._output import (
    require_json_file,
    show,
    tell,
    warn,
)
from ciel.program.job import Job
from ciel.program.request import make_job, make_single_job
from ciel.report.progress import Progress
from ciel.report.terminal import render
from ciel.result import Result

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_TYPED = "ciel.typed"


class ProgramCommand(Command):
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


class OneSideCommand(ProgramCommand):
    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["--config CFG [OPTIONS] [SOURCE...] [-- ARG...]"]


_SHARED = {
    "sources": click.argument("sources", nargs=-1),
    "good": click.option(
        "--good", metavar="CFG", help="The compiler and flags whose answer you trust, such as 'gcc -O0'."
    ),
    "bad": click.option("--bad", metavar="CFG", help="The compiler and flags that give another answer."),
    "expect": click.option(
        "--expect", metavar="FILE", help="In place of --good: the output that the program gave on another machine."
    ),
    "build": click.option(
        "--build", metavar="COMMAND", help="Build the project with this, in place of naming sources."
    ),
    "compile-commands": click.option(
        "--compile-commands", metavar="FILE", help="Take the build from a compile_commands.json."
    ),
    "run": click.option("--run", metavar="COMMAND", help="Run the program with this. Named sources make ./a.out."),
    "good-build": click.option("--good-build", metavar="COMMAND", help="The good side's own --build."),
    "bad-build": click.option("--bad-build", metavar="COMMAND", help="The bad side's own --build."),
    "good-run": click.option("--good-run", metavar="COMMAND", help="The good side's own --run."),
    "bad-run": click.option("--bad-run", metavar="COMMAND", help="The bad side's own --run."),
    "stdin": click.option("--stdin", metavar="FILE", help="Give this file to the program as its standard input."),
    "timeout": click.option(
        "--timeout", metavar="SECONDS", type=float, help="Stop a run of the program after this long."
    ),
    "jobs": click.option("-j", "--jobs", metavar="N", type=int, help="Run N processes at once.  [default: all cores]"),
    "json": click.option("--json", "json_file", metavar="FILE", help="Write the result as JSON; - is standard output."),
    "rtol": click.option("--rtol", type=float, help="Numbers within this relative difference agree."),
    "atol": click.option("--atol", type=float, help="Numbers within this absolute difference agree."),
    "ulps": click.option("--ulps", type=int, help="Numbers within this many units in the last place agree."),
    "ignore": click.option(
        "--ignore", metavar="REGEX", multiple=True, help="Leave out the lines that match. Repeatable."
    ),
    "only": click.option(
        "--only", metavar="REGEX", multiple=True, help="Compare only the lines that match. Repeatable."
    ),
    "output": click.option(
        "--output", "outputs", metavar="FILE[:FORMAT]", multiple=True, help="Also compare this file."
    ),
    "no-mask": click.option("--no-mask", is_flag=True, help="Compare timings, rates and dates too."),
    "test": click.option(
        "--test", metavar="COMMAND", help="Judge each run with this (exit 0 is good), not by comparing."
    ),
    "config": click.option(
        "--config", metavar="CFG", help="The compiler and flags, such as 'nvcc -O3'.  [default: bad in ciel.toml]"
    ),
    "no-precise": click.option("--no-precise", is_flag=True, help="Leave out the run in higher precision."),
}


def together(*options: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda made, option: option(made), reversed(options), function)


def shared(names: str) -> Decorator:
    """The options that mean the same in every command, such as `shared("stdin timeout")`."""
    return together(*(_SHARED[name] for name in names.split()))


TWO_SIDES = "sources good bad build good-build bad-build compile-commands run good-run bad-run"
program_options = shared(f"{TWO_SIDES} expect stdin rtol atol ulps ignore only output no-mask test timeout jobs json")


def typed_command() -> str:
    """The command line of the `ProgramCommand` that is running."""
    return str(click.get_current_context().meta[_TYPED])


def announced(job: Job) -> Job:
    """Says what Ciel chose by itself, and gives the job Ciel's own standard input."""
    tell(job.chosen)
    return replace(job, stdin=redirected_input(job.stdin))


def _as_settings(options: dict[str, Any]) -> dict[str, Any]:
    """`--no-mask` is `mask = false`."""
    switches = {name.removeprefix("no_"): False for name, value in options.items() if name.startswith("no_") and value}
    return {name: value for name, value in options.items() if not name.startswith("no_")} | switches


def one_side_job(options: dict[str, Any]) -> Job:
    settings = _as_settings(options)
    return announced(make_single_job(Path(), settings.pop("config"), settings))


def deliver(work: Callable[[Job, Progress], Result], options: dict[str, Any]) -> Result:
    json_file, explain = options.pop("json_file"), not options.pop("no_explain", False)
    require_json_file(json_file)
    job = announced(make_job(Path(), _as_settings(options), explain))
    with Progress() as progress:
        result = replace(work(job, progress), main_file=job.main_file)
    warn(result.warnings)
    show(render(result), result.to_json(), json_file)
    return result
