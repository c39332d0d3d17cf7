"""`ciel detect`."""

import contextlib
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ciel.cli._input import redirected_input
from ciel.cli._options import OneSideCommand, one_side_job, shared
from ciel.cli._output import (
    new_folder,
    require_json_file,
    require_report_folder,
    show,
    write_report,
)
from ciel.detect.contrast import contrast, read_detection
from ciel.detect.findings import fails, find, thinned
from ciel.envelope import wrapped
from ciel.errors import CielError
from ciel.program.job import Job
from ciel.program.settings import checked
from ciel.report.events import render
from ciel.report.progress import Progress
from ciel.toolchain.cache import Cache
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from native_detectors.record import Detection, Kind
from native_detectors.source.settings import Settings

_GROUPS = {
    **{kind.value: {kind} for kind in Kind},
    "inf": {Kind.POSITIVE_INFINITY, Kind.NEGATIVE_INFINITY},
    "latent": {kind for kind in Kind if kind.startswith("latent")},
    "exceptional": {kind for kind in Kind if kind.is_exceptional},
    "advisory": {kind for kind in Kind if not kind.is_exceptional},
    "all": set(Kind),
}
_JOB = ("config", "sources", "args", "build", "compile_commands", "run", "stdin", "timeout", "jobs")
_SOURCE_ONLY = ("latent", "cancellation", "histogram", "keep", "against_config")
_BUILDING = ("config", "sources", "build", "compile_commands", "run", "backend")
_GPU_ONLY = ("no_host", "kernel", "skip_kernel", "sample")


def _kinds(ctx: click.Context, param: click.Parameter, values: Iterable[str]) -> frozenset[Kind]:
    names = [name.strip() for value in values for name in value.split(",")]
    if unknown := [name for name in names if name not in _GROUPS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(_GROUPS)}")
    return frozenset(kind for name in names for kind in _GROUPS[name])


def _percentage(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    most = 49 if param.name == "latent" else 100
    if value is not None and not 0 <= value <= most:
        raise click.BadParameter(f"give a percentage from 0 to {most}")
    return value


def _patterns(ctx: click.Context, param: click.Parameter, values: Iterable[str]) -> tuple[re.Pattern[str], ...]:
    try:
        return tuple(map(re.compile, values))
    except re.error as error:
        raise click.BadParameter(f"{error.pattern!r} is not a regular expression: {error}") from None


@click.command("detect", cls=OneSideCommand)
@shared("sources config build compile-commands run")
@click.option("--binary", is_flag=True, help="Watch the command after --, with no source and no rebuild.")
@click.option("--all", is_flag=True, help="With --binary, list every event, and not only the findings.")
@click.option("--accept", metavar="FILE[:LINE]", multiple=True, help="With --binary, make no finding there.")
@click.option("--no-tensors", is_flag=True, help="With --binary, do not read the tensors of PyTorch and JAX.")
@click.option("--no-gpu", is_flag=True, help="With --binary, watch only the host.")
@click.option("--no-host", is_flag=True, help="With --binary, watch only NVIDIA kernels.")
@click.option("--kernel", metavar="REGEX", multiple=True, callback=_patterns, help="With --binary, check only these.")
@click.option("--skip-kernel", metavar="REGEX", multiple=True, callback=_patterns, help="With --binary, skip these.")
@click.option("--sample", metavar="N", type=click.IntRange(1), help="With --binary, check 1 in N launches of a kernel.")
@click.option("--backend", type=click.Choice(["source", "amd"]), help="amd uses the traps of AMD GPUs.")
@shared("stdin")
@click.option("--kinds", metavar="KIND", multiple=True, callback=_kinds, help="Watch only these; exceptional is quick.")
@click.option("--fail-on", metavar="KIND", multiple=True, callback=_kinds, help="Exit with 1 for a finding of these.")
@click.option("--stop-at", metavar="KIND", multiple=True, callback=_kinds, help="Trap at the first of these.")
@click.option("--keep", metavar="DIR", help="Copy the checked program to this new folder, for a debugger.")
@click.option("--histogram", is_flag=True, help="Count the results of each line by exponent.")
@click.option(
    "--latent", metavar="PERCENT", type=float, callback=_percentage, help="Of the exponents, at each end.  [default: 5]"
)
@click.option(
    "--cancellation", metavar="PERCENT", type=float, callback=_percentage, help="Of the bits, lost.  [default: 57]"
)
@click.option("--against", metavar="FILE", help="Compare the events with the JSON of an earlier run.")
@click.option("--against-config", metavar="CFG", help="Compare the events with those under this configuration.")
@click.option("--no-plain-run", is_flag=True, help="Do not also run without checks to see if they change the output.")
@shared("timeout jobs json")
@click.option("--report", metavar="DIR", type=Path, help="Write the JSON and a page with plots there.")
def command(**options: Any) -> None:
    """Run a program and show where NaNs, infinities and subnormals are born.

    With no SOURCE, it reads ciel.toml, or else takes the sources in this folder and their arguments from input.txt.
    For a program that is already built: ciel detect --binary -- COMMAND...

    A KIND is nan, +inf, -inf, subnormal or division-by-zero (together: exceptional); cancellation, comparison,
    latent+inf, latent-inf or latent-underflow (advisory); or inf, latent or all. Commas separate several.

    Exit status: 0; with --fail-on, 1 for such a finding or a crash; 2 for an error or a timeout, or if --fail-on is
    given and none of the program's kernels was checked.
    """
    _refuse_misfits(options)
    json_file = options["json_file"]
    require_json_file(json_file)
    require_report_folder(options["report"], json_file, options["stdin"], options["keep"], *options["sources"])
    earlier = read_detection(Path(options["against"])) if options["against"] else None
    with contextlib.redirect_stdout(sys.stderr if json_file == "-" else sys.stdout):
        detection, other = _detect(options)
    other = other or earlier
    compared = contrast(detection, other, options["against"] or options["against_config"]) if other else None
    document = wrapped(detection.to_json() | ({"comparison": compared} if compared else {}))
    show(f"\n{render(detection, compared, in_full=options['all'])}", document, json_file, err=True)
    write_report(options["report"], document)
    if detection.ending == "interrupted":
        sys.exit(128 + detection.status)
    if detection.ending == "timed-out":
        raise CielError("the program timed out; give it longer with --timeout")
    if options["fail_on"] and (detection.ending == "crashed" or fails(detection, options["fail_on"])):
        sys.exit(1)
    if options["fail_on"] and detection.missed_kernels:
        advice = ", or give --no-gpu to judge the host alone" if options["binary"] else ""
        raise CielError(f"no kernel was checked, so the run cannot pass --fail-on; see the report for why{advice}")


def _refuse_misfits(options: dict[str, Any]) -> None:
    way = "--binary" if options["binary"] else "--backend amd" if options["backend"] == "amd" else None
    for name in (*_SOURCE_ONLY, *(_BUILDING if options["binary"] else ())) if way else ():
        if options[name] is not None and options[name] is not False and options[name] != ():
            given = "a SOURCE" if name == "sources" else f"--{name.replace('_', '-')}"
            advice = "; the command to watch goes after --" if name == "sources" else ""
            raise CielError(f"{given} cannot be used with {way}{advice}")
    for name in ("kinds", "fail_on", "stop_at") if options["backend"] == "amd" else ():
        if options[name] & _GROUPS["inf"] == {Kind.NEGATIVE_INFINITY}:
            raise CielError("AMD's traps do not give the sign of an infinity; use inf in place of -inf")
    chosen = [f"--{name.replace('_', '-')}" for name in (*_GPU_ONLY, "no_gpu") if options[name]]
    misplaced = [*chosen, *(f"--{name.replace('_', '-')}" for name in ("no_tensors", "accept") if options[name])]
    if misplaced and not options["binary"]:
        raise CielError(f"{misplaced[0]} needs --binary")
    if script := next((name for name in options["sources"] if str(name).endswith(".py")), None):
        raise CielError(f"{script} is a Python program; watch it with: ciel detect --binary -- python {script}")
    if options["no_gpu"] and len(chosen) > 1:
        raise CielError(f"{chosen[0]} cannot be used with --no-gpu")
    if options["no_host"] and options["stop_at"]:
        raise CielError("--stop-at cannot be used with --no-host, since the checks in kernels only count")
    if options["binary"] and not options["args"]:
        raise CielError("name the command to watch, as in: ciel detect --binary -- ./app 10")
    if options["against"] and options["against_config"]:
        raise CielError("give --against or --against-config, not both")
    if options["keep"] and (kept := Path(options["keep"])).exists() and (not kept.is_dir() or any(kept.iterdir())):
        raise CielError(f"--keep {kept} would overwrite what is there; name a new or empty folder")


def _detect(options: dict[str, Any]) -> tuple[Detection, Detection | None]:
    """The second is that of --against-config."""
    kinds = options["kinds"] | options["fail_on"] | options["stop_at"] if options["kinds"] else frozenset(Kind)
    if options["binary"]:
        found = thinned(_in_binary(options), options["accept"], Path.cwd())
    elif options["backend"] == "amd":
        from ciel.detect.amd import detect_amd

        job = _job(options)
        with job.runner() as runner:
            found = detect_amd(job, runner, stop_at=options["stop_at"], kinds=kinds)
    else:
        limits = {name: options[name] for name in ("latent", "cancellation") if options[name] is not None}
        histograms = options["histogram"] or bool(options["report"] and not options["kinds"])
        return _in_source(options, Settings(kinds, options["stop_at"], histograms=histograms, **limits))
    events = tuple(event for event in found.events if event.kind in kinds)
    findings = find(events) if found.findings is None else found.findings
    return replace(found, events=events, findings=tuple(item for item in findings if kinds & set(item.kinds))), None


def _in_binary(options: dict[str, Any]) -> Detection:
    from ciel.detect.binary import detect_binary, detect_kernels
    from ciel.detect.nvidia_patcher import GpuOptions

    checked({name: options[name] for name in ("timeout", "jobs", "stdin") if options[name] is not None})
    stdin = Path(options["stdin"]).absolute() if options["stdin"] else redirected_input()
    gpu = GpuOptions(
        only=options["kernel"], skipped=options["skip_kernel"], sample=options["sample"] or 1, products=options["all"]
    )
    timeout, tensors = options["timeout"], not options["no_tensors"]
    with Runner(options["jobs"]) as runner:
        if options["no_host"]:
            return detect_kernels(
                options["args"], Path.cwd(), runner, Cache(), gpu, timeout=timeout, stdin=stdin, tensors=tensors
            )
        return detect_binary(
            options["args"],
            Path.cwd(),
            runner,
            Cache(),
            timeout=timeout,
            stdin=stdin,
            tensors=tensors,
            stop_at=options["stop_at"],
            gpu=None if options["no_gpu"] else gpu,
        )


def _in_source(options: dict[str, Any], settings: Settings) -> tuple[Detection, Detection | None]:
    from ciel.detect.source import CheckedProgram
    from ciel.sides.context import Context

    job = _job(options)
    if options["against_config"] is not None:
        second = replace(job.bad, name="good", configuration=Configuration.parse(options["against_config"], job.folder))
        job = replace(job, sides=(second, job.bad))
    with job.runner() as runner:
        with Progress() as progress:
            context = Context(job, runner, progress)
            program = CheckedProgram(context, job.bad, settings)
            other = CheckedProgram(context, job.good, settings) if len(job.sides) > 1 else None
        if options["keep"]:
            with new_folder(Path(options["keep"])) as kept:
                program.keep(kept)
        plain_run = not options["no_plain_run"]
        found = program.run(plain_run=plain_run)
        if not other:
            return found, None
        theirs = other.run(echo=False, plain_run=plain_run)
    notes = [note for note in theirs.notes if note not in found.notes]
    if (theirs.ending, theirs.status) != (found.ending, found.status):
        notes.append(f"The program ended otherwise ({theirs.ending}, {theirs.status}).")
    return replace(found, notes=(*found.notes, *(f"Under {theirs.configuration!r}: {note}" for note in notes))), theirs


def _job(options: dict[str, Any]) -> Job:
    return one_side_job({name: options[name] for name in _JOB})
