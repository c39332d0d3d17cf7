"""`ciel trace` from start to end: run each side plainly, trace it, and compare."""

import itertools
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ciel.errors import CielError
from ciel.oracle import Observation, Rules
from ciel.oracle.calibration import outcome
from ciel.sides.cautions import last_words
from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Ending, Runner
from ciel.trace.branches import Sources
from ciel.trace.confirmation import Confirmation, Runs
from ciel.trace.divergence import Search
from ciel.trace.lattice import concepts
from ciel.trace.listing import listing
from ciel.trace.outputs import output_judge
from ciel.trace.ranking import rank
from ciel.trace.recording import PlainRun, Recorder, Subject
from ciel.trace.result import SideSummary, TraceResult
from ciel.trace.side import TracedSide, analyse

_SLOWDOWN = 20
"""How many times longer than a plain run a traced one may take."""
_HANG_SECONDS = 2.0
"""The least time for which a side that never ends is traced."""
_SHORTEST_TIMEOUT = 10.0
_FOLDED_LINES = 300
_SANITIZER = re.compile(r"runtime does not come first in initial library list")


@dataclass(frozen=True)
class Options:
    timeout: float = 1800.0
    libraries: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)
    """How the two outputs are compared."""
    fold: bool = False
    """Whether the result holds the start of each side's folded trace."""
    folded: Path | None = None
    """A folder for every thread's whole folded trace, as text."""


def trace(
    subjects: Sequence[Subject],
    options: Options,
    runner: Runner,
    notes: Sequence[str] = (),
    announce: Callable[[str], None] = lambda stage: None,
) -> TraceResult:
    recorder, started = Recorder(runner, Cache()), time.time()
    announce("running both sides")
    plain_runs = _plain_runs(subjects, options, recorder)
    usual = max(plain.run.seconds for plain in plain_runs if plain.run.ending is not Ending.TIMED_OUT)
    hangs = [plain.run.ending is Ending.TIMED_OUT for plain in plain_runs]
    limits = [max(_HANG_SECONDS if hang else options.timeout, _SLOWDOWN * usual) for hang in hangs]
    announce("tracing")
    recordings = runner.map(lambda n: recorder.record(subjects[n], plain_runs[n], limits[n]), range(2))
    announce("reading the traces")
    sources = Sources(tuple(subject.root for subject in subjects))
    edges = runner.map(lambda made: {name: recorder.streams.count(p) for name, p in made.traces.items()}, recordings)
    good, bad = (analyse(subjects[n], plain_runs[n], recordings[n], edges[n], sources) for n in range(2))
    agree, repeats = output_judge((good, bad), options.rules, runner, limits, started)
    troubles = [*_troubles(good), *_troubles(bad)]
    if not repeats:
        troubles.append("the output differs between a plain and a traced run of one side; is the program repeatable?")
    outputs_differ = not agree(good.plain.run, bad.plain.run)
    announce("comparing")
    search = Search((good, bad), sources, recorder.streams, outputs_differ)
    announce("confirming")
    findings = Confirmation(search, (good, bad), Runs(recorder, runner, limits, agree), outputs_differ).findings()
    branch = findings.candidate.branch if findings.candidate else None
    readings = (side.readings.branches.get(branch) if branch else None for side in (good, bad))
    functions = rank((good, bad), sources, [reading.blocks if reading else () for reading in readings])
    announce("folding")
    summaries = runner.map(lambda side: _summary(side, options, recorder, sources), (good, bad))
    troubles += [f"{side.subject.name} side: {note}" for side in (good, bad) for note in side.notes]
    if good.recording.traces.keys() != bad.recording.traces.keys():
        troubles.append("the sides ran different threads or processes, and only those that both ran were compared")
    is_whole = not findings.undecided and not troubles
    return TraceResult(
        "diverged" if findings.divergence else "same" if is_whole else "undecided",
        findings.divergence,
        outputs_differ,
        findings.compared,
        findings.marked,
        findings.undecided,
        tuple(functions),
        tuple(concepts([(function.function, function.attributes) for function in functions])),
        summaries[0],
        summaries[1],
        (*notes, *troubles),
    )


def _plain_runs(subjects: Sequence[Subject], options: Options, recorder: Recorder) -> tuple[PlainRun, PlainRun]:
    """The good side runs first, to learn how long the bad one may take."""
    good = recorder.run_plainly(subjects[0], options.libraries, options.timeout)
    if good.run.ending is not Ending.EXITED or good.run.status in (126, 127):
        advice = (
            "Give it longer with --timeout" if good.run.ending is Ending.TIMED_OUT else "Check its arguments and input"
        )
        said = last_words(Observation(good.run))
        raise CielError(f"the good side, {subjects[0].label!r}, {good.run.describe()}. {advice}{said}")
    patience = min(options.timeout, max(_SHORTEST_TIMEOUT, 200 * good.run.seconds))
    bad = recorder.run_plainly(subjects[1], options.libraries, patience)
    for subject, plain in zip(subjects, (good, bad), strict=True):
        if not plain.modules and _SANITIZER.search(plain.run.errors):
            raise CielError(
                f"the {subject.name} side, {subject.label!r}, has a sanitizer that allows no library in LD_PRELOAD, "
                "as tracing needs; build it without -fsanitize"
            )
        if not plain.modules:
            raise CielError(
                f"the {subject.name} side, {subject.label!r}, ran no code that can be traced. It must be a dynamically "
                "linked x86-64 program, started with LD_PRELOAD left as it is"
                + "".join(f"\n  {note}" for note in plain.notes)
                + last_words(Observation(plain.run))
            )
    return good, bad


def _troubles(side: TracedSide) -> Iterator[str]:
    plain, traced, name = side.plain.run, side.recording.run, side.subject.name
    if outcome(plain) != outcome(traced):
        yield f"the {name} side {plain.describe()}, but {traced.describe()} when it was traced"
    elif not plain.ok:
        said = plain.errors.strip().splitlines()[-1:]
        yield f"the {name} side {plain.describe()}" + "".join(f", and last said: {line[:300]}" for line in said)
    if not side.recording.traces:
        yield f"the {name} side left no trace"


def _summary(side: TracedSide, options: Options, recorder: Recorder, sources: Sources) -> SideSummary:
    traces = side.recording.traces
    start: tuple[str, ...] = ()
    for thread in itertools.islice(traces, None if options.folded else int(options.fold)):
        folded = recorder.streams.fold(traces[thread])
        start = start or tuple(itertools.islice(listing(folded, side, sources), _FOLDED_LINES))
        if options.folded:
            options.folded.mkdir(exist_ok=True)
            path = options.folded / f"{side.subject.name}-{thread.replace('/', '-')}.txt"
            with path.open("w", encoding="utf-8", errors="replace") as file:
                file.writelines(f"{line}\n" for line in listing(folded, side, sources))
    return SideSummary(
        side.subject.label,
        side.plain.run.ending.value,
        tuple(module.name for module in side.plain.modules),
        len(traces),
        side.blocks,
        sum(path.stat().st_size for path in traces.values()),
        round(side.plain.run.seconds, 3),
        round(side.recording.run.seconds, 3),
        start,
    )
