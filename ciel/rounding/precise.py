"""Runs a program in higher precision, with its values carried through variables, arrays and calls.

    run = precise_run(instrument, baseline.good, timeout)
    numbers, note = with_precise(numbers, spread, run, good, bad)        # nearer.py

The program is rebuilt with wider types and run three times. Two runs round every operation up and down, and so show the
error that the wider types leave. They take `0.1` for a tenth; the third takes it for what a `double` holds. Either may
be what the user calls exact, so a side is nearer only if all three say so. docs/rounding.md has the rest.
"""

import re
import shutil
import signal
from dataclasses import dataclass, replace

from ciel import portable
from ciel.errors import BuildError, CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Probe
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.rounding.format_uses import Sources, is_harmless, outside_functions
from ciel.rounding.retyping import Retyping
from ciel.sides.built import BuiltSide, build_side, discard
from ciel.sides.host_runner import refuse_races
from ciel.source import lexer
from ciel.source.compensation import compensated
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import Device
from ciel.toolchain.process import Ending
from ciel.toolchain.unit import Language

_LONGEST, _PATIENCE = 300.0, 3
"""Unless the job gives a time limit, a run may take this many seconds, or this many times what other rebuilds may."""
_ROUNDS, _ALWAYS_ALLOWED = 3, 20.0
"""Where the job knows its round, a run may take only so many, or so many seconds."""
_QUAD_SHARE = 0.25
"""Of the time that other rebuilds are allowed, arithmetic with 113 bits takes about this much."""
_SLOWDOWN, _LEAST_SECONDS = 5, 5.0
"""A run that rounds up or down is given this much, against the one that rounds to nearest."""
_LEAST_SLOWDOWN = 4
"""Of kernels on the CPU, when they have wider types and are not optimised."""
_LANGUAGES = (Language.C, Language.CXX, Language.CUDA, Language.HIP)
_SHARED_FLAG = re.compile(r"-[DUI].+|-std=.+")


@dataclass(frozen=True)
class PreciseRun:
    observation: Observation | None
    """With constants and input as they are written. None if it cannot be had."""
    note: str = ""
    """Then a sentence that says why."""
    rounded_down: Observation | None = None
    """`observation` rounds every operation up; this is its twin."""
    as_stored: Observation | None = None
    """Rounded to nearest, with constants and input as the narrow types hold them."""
    measures_error: bool = False
    """Whether the program computes rounding errors on purpose, so that it may print one."""


def cannot(reason: str) -> str:
    return f"There is no result in higher precision: {reason}."


def precise_run(instrument: Instrumenter, side: BuiltSide, timeout: float) -> PreciseRun:
    """Costs two builds and three runs. Units that `instrument` has not read are read, and no build may overlap that.

    Kernels for a GPU are run on the CPU. No failure of the program raises; it gives a note.
    """
    try:
        if side.build.compiler.uses_gpu:
            side = _on_the_cpu(side, timeout)
            instrument = Instrumenter(side)
        return _precise_run(instrument, side, timeout)
    except BuildError as error:
        first = re.search(r"^.*(\b[Ee]rror\b|undefined).*", error.errors, re.MULTILINE)
        said = (
            re.sub(r"ciel_(any|each|wide)_(\w+?)(_[df])?\b", r"\2", first[0].strip()[:200]) if first else error.summary
        )
        return PreciseRun(None, cannot(f"the program does not build with wider types ({said})"))
    except CielError as error:
        return PreciseRun(None, cannot(str(error).rstrip(".")))


def _precise_run(instrument: Instrumenter, side: BuiltSide, timeout: float) -> PreciseRun:
    if side.context.job.test:
        raise CielError("a test judges the runs, so no numbers are compared")
    if unread := [unit.key for unit in side.build.units if unit not in instrument.readings[side]]:
        instrument.read(unread)
    readings = instrument.readings[side]
    if any(unit.language is Language.FORTRAN for unit in readings):
        from ciel.rounding.fortran_retyping import fortran_retyping

        retyping = fortran_retyping(instrument, side)
        stored = instrument.build(side, [retyping])
        return _three_runs(instrument, side, stored, replace(retyping, as_written=True), _limit(side, timeout)[0])
    for unit in side.build.units:
        if unit.language not in _LANGUAGES or unit not in readings or not readings[unit].parsed.files:
            raise CielError(f"{unit.key} cannot be read as C, C++, CUDA or HIP, and only those are widened")
    files = {name: file for item in readings.values() for name, file in item.parsed.files.items()}
    if made := [name for name, file in files.items() if lexer.LINE_MARKER.match(file.text)]:
        raise CielError(f"{made[0]} is preprocessed, and so holds the system's headers, whose types cannot be widened")
    sources = Sources(files.values(), {word for item in readings.values() for word in item.dialect.definitions})
    if obstacle := sources.obstacle():
        raise CielError(obstacle)
    compiler, objects = side.build.compiler, list(side.build.objects.values())
    if compiler.device is Device.HOST:
        objects.append(compiler.support_object(portable.RUNTIME))
    outside = outside_functions(path.read_bytes() for path in objects)
    if foreign := sorted(name for name in outside if not is_harmless(name)):
        raise CielError(f"the program calls `{foreign[0]}`, of a library that is not rebuilt with it")
    uses_mpi = any(name.startswith("MPI_") for name in outside)
    timeout, is_long = _limit(side, timeout)
    probe = Retyping(
        False, uses_mpi or is_long, sources.macros, sources.types, only_floats="double" not in sources.vocabulary
    )
    probe, stored = _built(instrument, side, probe)
    run = _three_runs(instrument, side, stored, replace(probe, as_written=True), timeout)
    return replace(run, measures_error=run.measures_error or not sources.vocabulary.isdisjoint(("fma", "fmaf")))


def _limit(side: BuiltSide, timeout: float) -> tuple[float, bool]:
    """For one run, and whether arithmetic with 113 bits would pass it."""
    round_seconds = side.context.round_seconds
    if side.context.job.timeout:
        return timeout, False
    longest = min(_LONGEST, max(_ALWAYS_ALLOWED, _ROUNDS * round_seconds)) if round_seconds else _LONGEST
    return min(_PATIENCE * timeout, longest), timeout > _LONGEST or _QUAD_SHARE * timeout > longest


def _three_runs(
    instrument: Instrumenter, side: BuiltSide, stored: Program, as_written: Probe, timeout: float
) -> PreciseRun:
    running = side.context.runner.start(lambda: side.run_once(stored, timeout))
    written = instrument.build(side, [as_written])
    try:
        as_stored = _ended(running.result(), "with wider types")
        patience = min(timeout, max(_LEAST_SECONDS, _SLOWDOWN * as_stored.run.seconds))
        up, down = side.context.runner.map(
            lambda way: _ended(
                side.run(written, patience, {"CIEL_WIDE_ROUNDING": way}), f"when wider types round {way}"
            ),
            ("up", "down"),
        )
    finally:
        discard(written)
    has_two_sums = any(compensated(item.parsed) for item in instrument.readings[side].values())
    return PreciseRun(up, "", down, as_stored, has_two_sums)


def _built(instrument: Instrumenter, side: BuiltSide, probe: Retyping) -> tuple[Retyping, Program]:
    """With `long double` if the widest type does not compile, as in a library's templates."""
    try:
        return probe, instrument.build(side, [probe])
    except BuildError as error:
        if probe.extended:
            raise
        try:
            probe = replace(probe, extended=True)
            return probe, instrument.build(side, [probe])
        except BuildError:
            raise error from None


def _ended(observation: Observation, how: str) -> Observation:
    run = observation.run
    if run.ending is Ending.CRASHED and run.status in (signal.SIGILL, signal.SIGTRAP):
        raise CielError(
            "the program converts a number to an integer type that cannot hold it, which has no right result"
        )
    if said := re.search(r"^ciel wide: (.*)", run.errors, re.MULTILINE):
        raise CielError(said[1])
    if run.ending is not Ending.EXITED:
        raise CielError(f"{how}, the program {run.describe()}")
    return observation


def _on_the_cpu(side: BuiltSide, timeout: float) -> BuiltSide:
    """A GPU has no type wider than `double`, and no rounding mode to set."""
    configuration = side.spec.configuration
    compiler = next(filter(shutil.which, ("g++", "clang++")), "g++")
    host = Configuration.parse(f"{compiler} -O1")
    flags = (*host.flags, *filter(_SHARED_FLAG.fullmatch, configuration.flags))
    twin = build_side(side.context, side.spec.under(replace(host, flags=flags, environment=configuration.environment)))
    seconds = _limit(side, timeout)[0] / (1 if side.context.job.timeout else _LEAST_SLOWDOWN)
    if twin.run(twin.build.plain, seconds).run.ending is Ending.TIMED_OUT:
        raise CielError(f"on the CPU the kernels take over {seconds:.0f} s even as they are; try a smaller input")
    refuse_races(twin)
    return twin
