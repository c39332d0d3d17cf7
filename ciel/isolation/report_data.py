"""Gathers what a bug report needs beyond the answer. Only `--report` pays for it."""

import os
import platform
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ciel.instrument.places import operation_name
from ciel.instrument.reading import Catalogue
from ciel.isolation.reproducer import reproducers
from ciel.promote.promotion import Strength
from ciel.result import Excerpt, ReportData, Result, SideRecord, TrialRecord
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.sides.commands import side_commands
from ciel.source import lexer
from ciel.source.text import SOURCE_LIMIT, readable
from ciel.toolchain.gpu import nvidia_gpu
from ciel.version import __version__

History = Mapping[tuple[Strength, Trial], bool]
"""Whether the sides agreed in each trial, in the order of asking."""

_OUTPUT_BYTES, _OUTPUT_LINES = 6000, 40
_AROUND, _LONGEST_SPAN, _LINE_LENGTH, _PLACES = 5, 30, 2000, 50
_TRIALS = 200


def gather(
    result: Result, baseline: Baseline, catalogue: Catalogue | None, history: History, command: str
) -> ReportData:
    context, job, sides = baseline.context, baseline.context.job, (baseline.good, baseline.bad)
    context.announce("gathering the report")
    good, bad = context.runner.map(lambda side: _side(baseline, side), sides)
    gpu = nvidia_gpu() if any(side.build.compiler.uses_gpu for side in sides) else None
    return ReportData(
        version=__version__,
        command=command,
        build=None if result.bad.build else job.bad.build,
        run=f"{job.bad.run} {shlex.join(job.args)}".rstrip() if job.bad.run and job.bad.run == job.good.run else None,
        system=" ".join(filter(None, (platform.system(), platform.release(), platform.machine(), *_libc()))),
        processor=_processor(),
        gpu=f"{gpu.name} ({gpu.architecture})" if gpu else None,
        good=good,
        bad=bad,
        excerpts=tuple(_excerpts(result, job.folder)),
        trials=tuple(trial_records(catalogue, history)) if catalogue else (),
        trials_left_out=max(0, len(history) - _TRIALS),
        reproducers=reproducers(result.culprits, baseline),
    )


def _libc() -> list[str]:
    try:
        return [f"({os.confstr('CS_GNU_LIBC_VERSION')})"]
    except (ValueError, OSError):
        return []


def _processor() -> str | None:
    try:
        named = re.search(r"^(?:model name|cpu)\s*: *(.+)", Path("/proc/cpuinfo").read_text(errors="replace"), re.M)
    except OSError:
        return None
    return named[1] if named else None


def _side(baseline: Baseline, side: BuiltSide) -> SideRecord:
    output = baseline.plain_run(side).run.stdout
    start = b"".join(output[:_OUTPUT_BYTES].splitlines(keepends=True)[:_OUTPUT_LINES])
    return SideRecord(
        compiler=side.build.compiler.configuration.version(baseline.context.runner),
        commands=side_commands(side),
        output=start.decode(errors="replace"),
        output_is_cut=len(start) < len(output),
    )


def _excerpts(result: Result, folder: Path) -> Iterator[Excerpt]:
    places = [(item.file, item.line, item.end_line) for item in result.culprits]
    places += [(item.file, item.line, item.line) for item in result.evidence if item.file and item.line]
    files: dict[str, list[str]] = {}
    for (file, line), end_line in {(file, line): end for file, line, end in sorted(places[:_PLACES])}.items():
        if file not in files:
            files[file] = _lines(folder / file)
        first = max(1, line - _AROUND)
        if lines := files[file][first - 1 : min(end_line, line + _LONGEST_SPAN) + _AROUND]:
            yield Excerpt(
                file=file, around=line, line=first, lines=tuple(readable(text)[:_LINE_LENGTH] for text in lines)
            )


def _lines(path: Path) -> list[str]:
    """A generated source exists only in a side's tree, and gets no excerpt."""
    try:
        if not path.is_file() or path.stat().st_size > SOURCE_LIMIT:
            return []
        return lexer.NEWLINE.split(path.read_bytes().decode("latin-1").rstrip("\r\n"))
    except OSError:
        return []


def trial_records(catalogue: Catalogue, history: History) -> Iterator[TrialRecord]:
    """Of too many trials, those that agreed are kept first, since the others hang from them."""
    asked = list(history.items())
    kept = sorted(sorted(range(len(asked)), key=lambda index: not asked[index][1])[:_TRIALS])
    settled = [(index, *asked[index][0]) for index in kept if asked[index][1]]
    for index in kept:
        (strength, trial), agreed = asked[index]
        holders = [(len(sites), other) for other, how, sites in settled if how is strength and trial < sites]
        yield TrialRecord(
            number=index + 1,
            parent=min(holders)[1] + 1 if holders else None,
            promotion=strength.value,
            sites=len(trial),
            where=_where(catalogue, trial),
            agreed=agreed,
        )


def _where(catalogue: Catalogue, trial: Trial) -> str:
    sites = [catalogue.sites[number] for number in trial]
    if len(sites) == 1:
        place = catalogue.place(min(trial))
        text = f"{sites[0].file}:{place.line}:{place.column} {operation_name(sites[0])}"
        return f"{text} in {' '.join(place.expression.split())[:80]}"
    if len(files := {site.file for site in sites}) != 1:
        return _few(files) or "nothing"
    lines = [catalogue.line(number) for number in trial]
    stretch = "-".join(map(str, sorted({min(lines), max(lines)})))
    return f"{sites[0].file}:{stretch} {_few({site.function for site in sites} - {''})}".rstrip()


def _few(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(name[:80] for name in ordered[:3]) + f" and {len(ordered) - 3} more" * (len(ordered) > 3)
