"""`ciel corpus`."""

import contextlib
import itertools
import math
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from ciel.cli._command import Command
from ciel.cli._input import redirected_input
from ciel.cli._options import together
from ciel.cli._output import (
    destination,
    require_report_folder,
    require_writable,
)
from ciel.corpus.local import Local
from ciel.corpus.programs import Corpus
from ciel.corpus.run import Pair, Plan, Shard, anchored, evaluate
from ciel.corpus.store import Store, open_store
from ciel.corpus.task import Backend, Method
from ciel.envelope import write_list
from ciel.errors import CielError
from ciel.report import corpus_diff, corpus_export
from ciel.report.printable import printable
from ciel.toolchain.process import default_jobs

_INPUT_LIMIT = 16 << 20  # it travels with every task
_PATH = click.Path(path_type=Path)


def _seconds(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("give a number of seconds, more than 0")
    return value


def _shard(context: click.Context, parameter: click.Parameter, text: str | None) -> Shard:
    if text is None:
        return Shard()
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text, re.ASCII)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write K/N with K from 1 to N, such as 3/8")
    return Shard(int(match[1]), int(match[2]))


_exports = together(
    click.option("--json", metavar="FILE", help="Write every result; - is standard output."),
    click.option("--csv", metavar="FILE", help="Write a row for each result; - is standard output."),
    click.option("--report", metavar="DIR", type=_PATH, help="Write the JSON and a page with plots there."),
)


@click.group("corpus")
def command() -> None:
    """Evaluate a folder of programs, and compare evaluations."""


command.command_class = Command


@command.command("run")
@click.argument("folder", metavar="DIR", type=_PATH)
@click.option("--good", metavar="CFG", multiple=True, help="The trusted configuration. Repeat it for a matrix.")
@click.option("--bad", metavar="CFG", multiple=True, help="The suspect configuration. Repeat it for a matrix.")
@click.option("--config", metavar="CFG", multiple=True, help="Repeated: set each against every later one.")
@click.option("--no-isolate", is_flag=True, help="Only compare and classify.")
@click.option("--no-explain", is_flag=True, help="Isolate, but do not look for causes.")
@click.option("--promote", type=click.Choice(["exact", "wide"]), help="Try only this strength of promotion.")
@click.option("--timeout", metavar="SECONDS", type=float, callback=_seconds, help="For each run of a program.")
@click.option(
    "--budget",
    metavar="SECONDS",
    type=float,
    callback=_seconds,
    default=Method.budget,
    help=f"For each program's search.  [default: {Method.budget}]",
)
@click.option("-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Programs at once.  [default: cores]")
@click.option("--shard", metavar="K/N", callback=_shard, help="Take every Nth program, from the Kth.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--wait", metavar="SECONDS", type=float, callback=_seconds, default=30, help="For Dask workers.  [default: 30]"
)
@click.option("--store", metavar="FILE", type=_PATH, help="The SQLite file of results.  [default: in Ciel's cache]")
@click.option("--retry", is_flag=True, help="Evaluate again what ended as error, unresolved or unstable.")
@click.option("--fresh", is_flag=True, help="Empty the store first.")
@_exports
def run_command(folder: Path, store: Path | None, json: str | None, csv: str | None, **options: Any) -> None:
    """Compare, classify and isolate every program folder under DIR. The same command resumes a run."""
    pairs = _pairs(options["good"], options["bad"], options["config"])
    plan = Plan(Corpus.find(folder), pairs, options["shard"])
    _check_exports(json, csv, [store] if store else [], options["report"])
    page = options["report"] and options["report"] / "page"
    for option, name in (("--report", page), ("--store", store), ("--json", json), ("--csv", csv)):
        if name and name != "-" and (program := plan.corpus.holder_of(Path(name))):
            raise CielError(f"{option} is inside the program {program}, which it would change; put it elsewhere")
    stdin = redirected_input(limit=_INPUT_LIMIT)
    method = Method(
        isolate=not options["no_isolate"],
        explain=not options["no_explain"],
        stdin=stdin.read_bytes().decode("latin-1") if stdin else "",
        **{name: options[name] for name in ("promote", "timeout", "budget")},
    )
    with contextlib.ExitStack() as stack:
        backend = stack.enter_context(_backend(plan.corpus, method, options))
        toolchain = {**backend.toolchain(plan.demand()), **method.settings}
        results = stack.enter_context(open_store(store or plan.default_store(toolchain), create=True))
        if options["fresh"]:
            results.clear()
        advice = "name another --store and compare the two with `ciel corpus diff`, or start again with --fresh"
        results.adopt(toolchain, "this run", advice)
        for done, total, document in evaluate(plan, backend, results, options["retry"], _tell):
            _tell(f"[{done}/{total}] {corpus_export.outcome(document, len(pairs) > 1)}")
        _publish(results, json, csv, options["report"])
        if not any(results.has_answer(*pair) for pair in pairs) and (row := next(results.rows(), None)):
            raise CielError(f"no program could be evaluated. The first, {row.key.name}: {row.document['error']}")


@command.command("report")
@click.argument("stores", metavar="STORE...", nargs=-1, required=True, type=_PATH)
@_exports
def report_command(stores: Sequence[Path], json: str | None, csv: str | None, report: Path | None) -> None:
    """Show or export stored results; those of several shards, together."""
    _check_exports(json, csv, stores, report)
    with open_store(None) as joined:
        _absorb(joined, stores)
        _publish(joined, json, csv, report)


@command.command("merge")
@click.argument("stores", metavar="STORE...", nargs=-1, required=True, type=_PATH)
@click.option("--out", metavar="FILE", type=_PATH, required=True, help="The new store.")
def merge_command(stores: Sequence[Path], out: Path) -> None:
    """Join the stores of several shards into a new one."""
    if os.path.lexists(out):
        raise CielError(f"{out} exists; name a new file for --out")
    try:
        with open_store(out, create=True) as merged:
            _absorb(merged, stores)
            click.echo(corpus_export.table(merged))
    except BaseException:
        out.unlink(missing_ok=True)
        raise


@command.command("diff")
@click.argument("old", type=_PATH)
@click.argument("new", type=_PATH)
@click.option("--json", metavar="FILE", help="Write the changes; - is standard output.")
def diff_command(old: Path, new: Path, json: str | None) -> None:
    """Show what changed between the stores OLD and NEW. Exits 1 if any result did."""
    _check_exports(json, None, [old, new])
    with open_store(old) as before, open_store(new) as after:
        for store in (before, after):
            if pending := store.count(pending=True):
                _tell(f"{store.label} is from an unfinished run: {pending} are not evaluated yet")
            if missing := store.missing_shards():
                _tell(f"{store.label} is missing shards: {', '.join(missing)}")
        was, now = before.toolchain(), after.toolchain()
        for subject in sorted(was.keys() | now.keys()):
            if was.get(subject) != now.get(subject):
                line = f"{subject}: {was.get(subject, 'not used')}  ->  {now.get(subject, 'not used')}"
                click.echo(printable(line), err=json == "-")
        count, matrix = 0, max(len(before.pairs()), len(after.pairs())) > 1
        for change in corpus_diff.changes(before, after):
            count += 1
            click.echo(corpus_diff.describe(change, matrix), err=json == "-")
        click.echo(f"{count} {'result' if count == 1 else 'results'} changed", err=json == "-")
        if json is not None:
            with destination(json) as file:
                write_list({"old": was, "new": now}, "changes", corpus_diff.changes(before, after), file)
    sys.exit(1 if count else 0)


def _pairs(good: Sequence[str], bad: Sequence[str], configurations: Sequence[str]) -> list[Pair]:
    good, bad, configurations = (list(dict.fromkeys(map(anchored, texts))) for texts in (good, bad, configurations))
    if len(configurations) > 1 and not good and not bad:
        return list(itertools.combinations(configurations, 2))
    if configurations or not good or not bad:
        raise click.UsageError("give --good and --bad, or else two or more different --config")
    pairs = list(itertools.product(good, bad))
    return [pair for pair in pairs if pair[0] != pair[1]] or pairs


def _backend(corpus: Corpus, method: Method, options: dict[str, Any]) -> contextlib.AbstractContextManager[Backend]:
    if options["scheduler"] is None:
        return Local(corpus, method, options["jobs"] or default_jobs())
    try:
        from ciel.corpus.cluster import Cluster
    except ImportError as error:
        raise CielError(f"--scheduler needs Dask ({error}); run: pip install 'dask[distributed]'") from None
    return Cluster(corpus, method, options["scheduler"], options["wait"], _tell)


def _check_exports(json: str | None, csv: str | None, stores: Sequence[Path], report: Path | None = None) -> None:
    """Before the work, so that hours are not followed by a complaint about a file's name."""
    if json == csv == "-":
        raise click.UsageError("only one of --json and --csv can go to standard output")
    require_report_folder(report, *stores, json, csv)
    for suffix, name in (("json", json), ("csv", csv)):
        if name is not None and name != "-":
            if os.path.realpath(name) in map(os.path.realpath, stores):
                raise CielError(f"{name} is named twice, and would be overwritten; give each file a name of its own")
            require_writable(Path(name), f"--{suffix}", f"results.{suffix}")


def _absorb(target: Store, paths: Iterable[Path]) -> None:
    for path in paths:
        with open_store(path) as source:
            target.absorb(source)


def _publish(store: Store, json: str | None, csv: str | None, report: Path | None) -> None:
    for name, write in ((json, corpus_export.write_json), (csv, corpus_export.write_csv)):
        if name is not None:
            with destination(name) as file:
                write(store, file)
    click.echo(corpus_export.table(store), err="-" in (json, csv))
    if report:
        _write_report(store, report)


def _write_report(store: Store, report: Path) -> None:
    """The results are read one at a time, so that a large store needs no more memory than a small one."""
    from ciel.report import corpus_page, folder

    programs = (row.document for row in store.rows())
    page = corpus_page.render({**corpus_export.scope(store), "programs": programs})
    written = folder.write(
        report, {folder.RESULT: lambda file: corpus_export.write_json(store, file), folder.PAGE: page}
    )
    _tell(f"ciel: wrote {written}")


def _tell(message: str) -> None:
    click.echo(printable(message), err=True)
