"""`ciel digits`: how many digits of one configuration's output hold, and where the others are lost."""

from dataclasses import replace

from ciel.errors import CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.origins import with_origins
from ciel.instrument.places import left_out
from ciel.instrument.random_rounding import RandomRounding
from ciel.localise.strays import find_strays
from ciel.localise.survey import poisoned_program
from ciel.oracle import Judge, Observation
from ciel.oracle.spread import Spread
from ciel.program.job import Job
from ciel.result import Digits
from ciel.rounding.nearer import with_precise
from ciel.rounding.numbers import held_against_precise, numbers
from ciel.rounding.precise import precise_run
from ciel.rounding.rounder import Rounder
from ciel.rounding.sensitive import sensitive
from ciel.sides.built import BuiltSide, build_side
from ciel.sides.cautions import last_words
from ciel.sides.context import Context, Listener
from ciel.sides.repeats import run_again, settle
from ciel.toolchain.process import Ending

_TIMEOUT = 1800.0
_SLOWDOWN, _LEAST_SECONDS = 200, 30.0
_NAMED = 3


def digits(job: Job, listener: Listener | None = None) -> Digits:
    """For a job with one side. Raises `CielError` if it cannot be built, run or rounded."""
    if job.test:
        raise CielError("digits measures the numbers that a program prints or writes, so it takes no --test")
    with job.runner() as runner:
        context = Context(job, runner, listener)
        context.announce("building")
        side = build_side(context, job.bad)
        instrument = Instrumenter(side)
        reading = runner.start(instrument.read)
        plain, judge = _plain_runs(side)
        sites = reading.result()
        timeout = max(job.timeout or _LEAST_SECONDS, _SLOWDOWN * plain[0].run.seconds)
        strays = runner.start(lambda: find_strays(instrument, side, timeout))
        probe = RandomRounding(sites, run_seconds=plain[0].run.seconds)
        program = poisoned_program(instrument, side, probe) if sites else None
        rounder = Rounder(instrument, side, sites, judge, timeout, program, probe.run_seconds)
        spread = rounder.spread()
        if not spread:
            raise CielError(f"cannot round {side.text!r} at random: {rounder.obstacle}")
        # Measured from the plain run, so that what its compiler did to the arithmetic counts too.
        from_plain = judge.spread(plain[0], [*spread.runs, *_differing(judge, plain)])
        if not from_plain.count:
            raise CielError("the program prints no number to measure; name a file that it writes with --output")
        _warn(rounder, spread, plain[0])
        for stray in strays.result()[:_NAMED]:
            context.warn(f"{stray.file}:{stray.line} {stray.detail}, so digits that hold may still be wrong")
        places = sensitive(rounder, spread)
        found, note = numbers(from_plain), ""
        unexplained = {(where, line) for where, line, _ in rounder.allowing(spread).fields(spread.reference, plain[0])}
        found = tuple(replace(item, beyond=True) if (item.where, item.line) in unexplained else item for item in found)
        if job.precise:
            side.context.announce("running in higher precision")
            found, note = with_precise(found, judge, from_plain, precise_run(instrument, side, timeout))
        return Digits(
            configuration=side.text,
            numbers=tuple(map(held_against_precise, found)),
            sensitive=with_origins(places, instrument),
            rounding_runs=len(rounder.random_runs),
            precise_note=note or None,
            warnings=tuple(context.warnings),
            stats=replace(context.stats, sites=len(sites)),
        )


def _plain_runs(side: BuiltSide) -> tuple[list[Observation], Judge]:
    """Enough of them to tell timings and noise from results."""
    limit = side.context.job.timeout or _TIMEOUT
    first = side.run(side.build.plain, limit)
    if first.run.ending is not Ending.EXITED or (
        first.run.status and not (first.run.stdout or any(first.files.values()))
    ):
        raise CielError(
            f"the program built with {side.text!r} {first.run.describe()}. Check its arguments and input"
            + last_words(first)
        )
    settled = settle({side: run_again(side, first, limit)}, limit)
    return list(settled.runs[side]), settled.judge


def _differing(judge: Judge, plain: list[Observation]) -> list[Observation]:
    """The plain runs that differ from the first: what threads or a random seed change does not hold either."""
    exact = judge.spread(plain[0], [])
    return [run for run in plain[1:] if exact.effect(run).count]


def _warn(rounder: Rounder, spread: Spread, plain: Observation) -> None:
    context, instrument = rounder.side.context, rounder.instrument
    if rounder.judge.noisy:
        context.warn(
            f"the output varies between plain runs ({rounder.judge.noisy[0].text.strip()!r}), and that counts against "
            "its digits; use one thread and a fixed seed to see rounding alone"
        )
    elif not rounder.allowing(spread).agree(spread.reference, plain):
        context.warn(
            f"{rounder.side.text!r} gives a result that rounding does not explain, and that counts against its digits; "
            "the cause is a flag or an uninitialised variable, which `ciel isolate` names if you compare this with "
            "'gcc -O0 -ftrivial-auto-var-init=pattern'"
        )
    if rounder.failures:
        context.warn(
            f"in {len(rounder.failures)} of {len(rounder.random_runs)} runs with random rounding the program "
            f"{rounder.failures[0].run.describe()}, so its ending depends on rounding"
        )
    elif spread.reshaped:
        context.warn(f"rounding changes more than numbers in {', '.join(spread.reshaped)}, such as words or lines")
    for reading in instrument.readings[rounder.side].values():
        if reading.parsed.errors:
            context.warn(
                f"part of {reading.parsed.main} could not be read, and is not rounded: {reading.parsed.errors[0]}"
            )
    skipped = left_out(instrument, instrument.unbuildable(rounder.probe))
    if skipped:
        named = ", ".join(f"{item.file}:{item.line} ({item.expression[:40]})" for item in skipped[:_NAMED])
        more = f" and {len(skipped) - _NAMED} more" if len(skipped) > _NAMED else ""
        context.warn(f"not rounded at random, so fewer digits may hold: {named}{more}")
