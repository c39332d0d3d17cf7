"""`ciel trace`."""

import importlib.util
import os
import platform
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ciel.cli._input import redirected_input
from ciel.cli._options import TWO_SIDES, ProgramCommand, announced, shared
from ciel.cli._output import (
    destination,
    require_writable,
    show,
)
from ciel.errors import CielError
from ciel.oracle import Rules
from ciel.program.request import make_job
from ciel.program.settings import checked
from ciel.report.progress import Progress
from ciel.result import Stats
from ciel.toolchain.process import Runner

if TYPE_CHECKING:
    from ciel.trace.result import TraceResult
    from ciel.trace.tracing import Options

_EXTRA = {"iced_x86": "iced-x86", "networkx": "networkx", "elftools": "pyelftools"}
_BUILD_OPTIONS = TWO_SIDES.replace("-", "_").split()
_SOURCES_TIMEOUT = 60.0


@click.command("trace", cls=ProgramCommand)
@shared(TWO_SIDES)
@click.option("--executables", nargs=2, metavar="GOOD BAD", help="Trace these two programs, and build nothing.")
@shared("stdin")
@click.option("--library", "libraries", metavar="GLOB", multiple=True, help="Also trace this library, such as libm.")
@shared("timeout jobs json")
@click.option("--html", "html_file", metavar="FILE", help="Write a page with the two sides' graphs.")
@click.option("--folded", metavar="DIR", help="Write each thread's whole trace there, as nested loops.")
def command(
    json_file: str | None, html_file: str | None, folded: str | None, libraries: tuple[str, ...], **given: Any
) -> None:
    """Show where two builds' control flow parts, and which functions' floating-point instructions changed.

    With no SOURCE, it reads ciel.toml, or else takes the sources in this folder and their arguments from input.txt.

    Exit status: 0 whatever it finds; 2 for an error.
    """
    _require_support()
    from ciel.report import trace_page, trace_text
    from ciel.trace.tracing import Options

    for option, name, example in (("--json", json_file, "trace.json"), ("--html", html_file, "trace.html")):
        if name is not None and (option, name) != ("--json", "-"):
            if Path(name).resolve() in (Path(program).resolve() for program in given["executables"] or ()):
                raise CielError(f"{option} {name} would overwrite a program; give it a name such as {example}")
            require_writable(Path(name), option, example)
    if folded is not None:
        if Path(folded).exists() and not Path(folded).is_dir():
            raise CielError(f"--folded {folded} is a file; name a folder")
        if not os.access(folded if Path(folded).exists() else Path(folded).parent, os.W_OK):
            raise CielError(f"cannot write --folded {folded}; name a folder that is writable")
    options = Options(libraries=libraries, fold=html_file is not None, folded=None if folded is None else Path(folded))
    result = _trace(given, options)
    show(trace_text.render(result), result.to_json(), json_file)
    if html_file:
        with destination(html_file) as file:
            file.write(trace_page.render(result))


def _require_support() -> None:
    if missing := [package for module, package in _EXTRA.items() if not importlib.util.find_spec(module)]:
        raise CielError(f"ciel trace needs {', '.join(missing)}; run: pip install {' '.join(missing)}")
    if platform.machine() != "x86_64":
        raise CielError(f"ciel trace works only on x86-64, and this machine is {platform.machine()}; try ciel isolate")


def _trace(given: dict[str, Any], options: "Options") -> "TraceResult":
    from ciel.trace.subjects import built, existing
    from ciel.trace.tracing import trace

    executables, job = given.pop("executables"), None
    if executables:
        if extra := next((key for key in _BUILD_OPTIONS if given[key]), None):
            what = "a source" if extra == "sources" else "--" + extra.replace("_", "-")
            raise CielError(f"give --executables or {what}, not both; a program's own arguments go after --")
        checked({key: given[key] for key in ("timeout", "jobs", "stdin") if given[key] is not None})
        given["stdin"] = given["stdin"] or str(redirected_input() or "")
        options = replace(options, timeout=given["timeout"] or options.timeout)
    else:
        job = announced(make_job(Path(), given))
        if job.expected:
            raise CielError("ciel trace needs two programs to run, and ciel.toml sets expect; give --good")
        rules = Rules(ignore=job.rules.ignore, only=job.rules.only, mask=job.rules.mask)
        timeout = job.timeout or (_SOURCES_TIMEOUT if job.sources else options.timeout)
        options = replace(options, rules=rules, timeout=timeout)
    with Progress() as progress, job.runner() if job else Runner(given["jobs"]) as runner:
        if job:
            progress("building both sides", Stats())
            subjects, notes = built(job, runner)
        else:
            subjects, notes = existing(Path.cwd(), executables, given["args"] or (), given["stdin"], runner), []
        return trace(subjects, options, runner, notes, lambda stage: progress(stage, Stats(builds=2 * bool(job))))
