"""`ciel hunt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ciel.cli._command import Command
from ciel.cli._options import Decorator, shared
from ciel.cli._output import (
    require_json_file,
    show,
    tell,
    warn,
)
from ciel.errors import CielError
from ciel.program.settings import checked
from ciel.report.progress import Progress
from ciel.result import Stats
from ciel.toolchain.configuration import Configuration

if TYPE_CHECKING:
    from ciel.hunt.request import Request


def _choice(name: str, words: str, text: str) -> Decorator:
    choices = words.split()
    return click.option(name, type=click.Choice(choices), default=choices[0], show_default=True, help=text)


@click.command("hunt", cls=Command)
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@click.option("--function", "functions", metavar="NAME", multiple=True, help="The function to search. Repeatable.")
@click.option("--library", is_flag=True, help="Search the math library's double functions of one and two arguments.")
@click.option("--config", metavar="CFG", help="Search for NaNs, infinities and subnormals under this compiler.")
@click.option("--good", metavar="CFG", help="With --bad, search for the largest disagreement, and isolate it.")
@click.option("--bad", metavar="CFG", help="The compiler and flags to set against --good.")
@click.option(
    "--range", "ranges", metavar="X=LOW:HIGH", multiple=True, help="Keep a parameter within this. Repeatable."
)
@click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="Choose other inputs.  [default: 0]")
@click.option("--effort", metavar="N", type=click.IntRange(1), default=1, help="Search N times as long.")
@click.option("--budget", metavar="SECONDS", type=float, help="End a function's search then.  [default: 20 x effort]")
@click.option("--timeout", metavar="SECONDS", type=float, default=2.0, help="A longer call is a hang.  [default: 2]")
@_choice("--method", "hybrid bayes random", "Batches and then the model, or only one of them.")
@_choice("--sampling", "exponent value", "How the model, or --method random, spreads its inputs.")
@_choice("--split", "many two whole", "Into how many ranges the model cuts each parameter.")
@_choice("--acquisition", "ei ucb pi", "How the model picks its next input.")
@click.option("--no-isolate", is_flag=True, help="Only find the disagreement.")
@click.option("--no-explain", is_flag=True, help="Isolate it, but only name the expressions.")
@click.option("--table", is_flag=True, help="Print a Markdown table, as --library does.")
@click.option("-j", "--jobs", metavar="N", type=int, help="Run N compilers at once.  [default: all cores]")
@shared("json")
def command(json_file: str | None, table: bool, **options: Any) -> None:
    """Search a function's inputs for exceptional results or for inconsistencies.

    \b
      ciel hunt --config 'gcc -O2' model.c --function pressure --range t=0:1e4
      ciel hunt --config 'nvcc -O3' --function cosh
      ciel hunt --good 'gcc -O0' --bad 'gcc -O3 -ffast-math' model.c --function pressure

    NAME is a C, C++ or device function of floats and doubles in a SOURCE, or a function of the math library.

    Exit status: 0 whether or not anything is found; 2 for an error.
    """
    from ciel.hunt.session import hunt
    from ciel.report import hunt_text

    request = _request(options)
    require_json_file(json_file)
    notes: list[str] = []
    try:
        with Progress() as progress:
            result = hunt(request, lambda stage: progress(stage, Stats()), notes.append)
    finally:
        for note in notes:
            tell(note)
    warn(warning for one in result.searched if one.isolation for warning in one.isolation.warnings)
    render = hunt_text.table if table or options["library"] else hunt_text.render
    show(render(result), result.to_json(), json_file)


def _request(options: dict[str, Any]) -> "Request":
    from ciel.hunt.bayes import Acquisition, Model, Sampling, Split
    from ciel.hunt.request import Request
    from ciel.hunt.search import Method, Plan
    from ciel.hunt.space import read_ranges

    sides = [name for name in ("config", "good", "bad") if options[name] is not None]
    if sides not in (["config"], ["good", "bad"]):
        raise CielError("give either --config 'gcc -O2', to search for exceptions, or both --good and --bad")
    if options["library"] and (options["functions"] or options["sources"]):
        raise CielError("--library searches the math library alone; leave out --function and the sources")
    if not options["library"] and not options["functions"]:
        raise CielError("name the function to search, such as --function cosh, or give --library")
    checked({name: options[name] for name in ("budget", "timeout", "jobs") if options[name] is not None}, "--")
    model = Model(Sampling(options["sampling"]), Split(options["split"]), Acquisition(options["acquisition"]))
    return Request(
        Path.cwd(),
        tuple(Configuration.parse(options[side]) for side in sides),
        options["functions"],
        options["sources"],
        read_ranges(options["ranges"]),
        Plan(Method(options["method"]), model, options["seed"], options["effort"]),
        budget=options["budget"] or Request.budget * min(options["effort"], 10**9),
        timeout=options["timeout"],
        isolates=not options["no_isolate"],
        explains=not options["no_explain"],
        jobs=options["jobs"],
    )
