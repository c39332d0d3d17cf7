"""Runs one build of a side many times, with its operations rounded at random.

rounder = Rounder(instrument, baseline.good, sites, baseline.judge, timeout)
spread = rounder.spread()
if spread:
    harmless = rounder.allowing(spread).agree(baseline.good_run, baseline.bad_run)
"""

import contextlib
import functools
import math
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Points
from ciel.instrument.random_rounding import RandomRounding
from ciel.oracle import Judge, Observation
from ciel.oracle.spread import Spread
from ciel.program.build import Program
from ciel.rounding.plan import Plan, Role, Tally, empty_tallies, read_tallies
from ciel.rounding.sharing import Sharing
from ciel.search import OutOfBudgetError
from ciel.sides.built import BuiltSide
from ciel.source.compensation import compensated
from ciel.source.model import Form, Format, Site
from ciel.toolchain.families import Device
from ciel.toolchain.process import Ending

RUNS = 8
BEYOND = 4.0
"""A difference lies beyond rounding at this multiple of the spread, for a program that prints a few numbers."""
_FEWEST_RUNS = 4
_DEAR_SECONDS, _DEAR_ROUNDS = 8.0, 1.5
_PATIENCE, _LEAST_SECONDS = 25, 5.0
"""A run has hung when it takes this many times as long as the one that rounds to nearest, and this long."""
_LIKE, _LEAST_FOR_LIKE = 4, 2.0
"""The same, against a run that does as much work."""
_FEW_SITES = 200
"""With no more, kernels take little longer to compile in the way that runs quicker."""
_SLOW_KERNELS = 0.006
"""Seconds for each site by which a GPU's run is slower than the plain one, from which the runs to come repay another
build in that way."""


@dataclass(frozen=True)
class Outcome:
    observation: Observation
    tallies: Mapping[int, Tally]
    """Only site 0 has one, unless the plan records."""


def margin(spread: Spread) -> float:
    """The multiple of its spread by which a number must differ to be beyond it.

    Among many numbers, some have a small spread by chance. That tail falls as about the power of the number of runs.
    """
    return float(BEYOND * max(spread.moved / 8, 1) ** (1 / max(len(spread.runs) - 2, 2)))


class Rounder:
    """`program`, if given, was built from `side` with `RandomRounding(sites)`. Otherwise one is built when needed.
    `run_seconds` is how long the plain program takes, if that is known."""

    def __init__(
        self,
        instrument: Instrumenter,
        side: BuiltSide,
        sites: Points,
        judge: Judge,
        timeout: float,
        program: Program | None = None,
        run_seconds: float = 0.0,
        sharing: Sharing | None = None,
    ) -> None:
        self.instrument, self.side, self.sites, self.judge = instrument, side, sites, judge
        on_gpu = side.build.compiler.uses_gpu
        self.probe = RandomRounding(sites, on_gpu, run_seconds, in_line=on_gpu and len(sites) <= _FEW_SITES)
        self._timeout, self._program, self.sharing = timeout, program, sharing or Sharing()
        self.obstacle: str | None = None
        """Why `spread` gave None, as a clause."""
        self.random_runs: dict[int, Observation] = {}
        """By seed."""
        self.reference: Observation | None = None
        """The run that rounds to nearest, once `spread` has made it."""

    @functools.cached_property
    def roles(self) -> dict[int, Role]:
        """How each site rounds in a random run."""
        units = (reading.parsed for reading in self.instrument.readings[self.side].values())
        kept = {key for unit in units for key in compensated(unit)}
        sites = {number: self.instrument.catalogue.sites[number] for number in self.sites}
        sums = {(site.file, site.span) for site in sites.values() if site.accumulates}
        short = {(site.file, site.span) for site in sites.values() if site.is_short_sum}  # no bias can pile up there
        return {
            number: Role.RANDOM if (site.file, site.span) in short else _role(site, (site.file, site.span) in sums)
            for number, site in sites.items()
            if site.key not in kept
        }

    @property
    def failures(self) -> list[Observation]:
        """The random runs that crashed or hung."""
        return [run for run in self.random_runs.values() if run.run.ending is not Ending.EXITED]

    def spread(self, runs: int = RUNS) -> Spread | None:
        """How far each compared number moves from the reference. Costs `runs` + 1 runs, less those already made.

        Runs that crash or hang are left out, unless all do; see `failures`. When runs are dear or the budget is spent,
        fewer are made. None, with an `obstacle`, if there can be no spread.
        """
        context = self.side.context
        with contextlib.suppress(OutOfBudgetError):
            self.obstacle = self._prepare()
            if self.obstacle:
                return None
            context.announce("rounding at random")
            self._run_seeds([seed for seed in range(runs) if seed not in self.random_runs])
        if not self.reference or len(self.random_runs) < min(runs, _FEWEST_RUNS):
            self.obstacle = "the budget ran out"
            return None
        made = [run for _, run in sorted(self.random_runs.items())]
        ended = [run for run in made if run.run.ending is Ending.EXITED]
        return self.judge.spread(self.reference, ended or made)

    def allowing(self, spread: Spread) -> Judge:
        """A judge that sees only what lies beyond the spread."""
        return self.judge.allowing(spread, margin(spread))

    def run(self, plan: Plan, like: Observation | None = None) -> Outcome:
        """Raises `OutOfBudgetError` if the budget is spent before it ends. It should take no longer than `like`."""
        assert self._program
        context, last_site = self.side.context, max(self.sites)
        context.check_budget()
        folder = context.runner.folder("rounding")
        orders, tallies = folder / "orders", folder / "tallies"
        orders.write_bytes(plan.orders(last_site))
        tallies.write_bytes(empty_tallies(last_site if plan.records else 0))
        env = {"CIEL_ORDERS": str(orders), "CIEL_TALLIES": str(tallies)}
        patience, left = self._patience(like), context.allowed_seconds - context.elapsed
        try:
            with self.sharing.turn():
                observation = self.side.run(self._program, min(patience, max(left, _LEAST_SECONDS)), env)
            if observation.run.ending is Ending.TIMED_OUT and left < patience:
                raise OutOfBudgetError
            return Outcome(observation, read_tallies(tallies.read_bytes()))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _patience(self, like: Observation | None) -> float:
        if not self.reference:
            return self._timeout
        at_once = min(self.side.context.runner.jobs, RUNS) if self.probe.on_gpu else 1
        if like and like.run.ending is Ending.EXITED:
            return max(_LEAST_FOR_LIKE, _LIKE * at_once * like.run.seconds)
        return max(_LEAST_SECONDS, _PATIENCE * at_once * self.reference.run.seconds)

    def _run_seeds(self, seeds: list[int]) -> None:
        """The fewest that give a spread, and then the others unless those took long."""
        context, started = self.side.context, time.monotonic()

        def run(seed: int) -> None:
            self.random_runs[seed] = self.run(Plan(self.roles, seed)).observation

        first = _FEWEST_RUNS if self.probe.on_gpu else max(_FEWEST_RUNS, context.runner.jobs // 2 * 2)
        context.runner.map(run, seeds[:first])
        if time.monotonic() - started < max(_DEAR_SECONDS, _DEAR_ROUNDS * (context.round_seconds or math.inf)):
            context.runner.map(run, seeds[first:])

    def _prepare(self) -> str | None:
        """Builds the program and makes the reference run, or says what stands in the way."""
        if self.reference or self.obstacle:
            return None if self.reference else self.obstacle
        if not self.sites:
            return "the sources hold no floating-point operation that Ciel can round"
        if self.side.build.compiler.device is Device.AMD:
            return "kernels on an AMD GPU cannot be rounded at random; use a host compiler, which runs them on the CPU"
        if not self._program:
            self.side.context.check_budget()
            self.side.context.announce("building for random rounding")
            try:
                self._program = self.instrument.build(self.side, [self.probe])
            except BuildError as error:
                return f"the program does not build with its operations rewritten: {error}"
        outcome = self.run(Plan())
        if outcome.observation.run.ending is not Ending.EXITED:
            return f"with its operations rewritten, the program {outcome.observation.run.describe()}"
        if not outcome.tallies:
            return "no rewritten operation ran, or the command that starts the program dropped the variable CIEL_ORDERS"
        self.reference = outcome.observation
        is_slow = 0 < self.probe.run_seconds < self.reference.run.seconds - _SLOW_KERNELS * len(self.sites)
        if self.probe.on_gpu and is_slow and not self.probe.in_line:
            self.quicken_kernels()
        return None

    def quicken_kernels(self) -> None:
        """Builds the program again, in the way that takes longer and runs quicker."""
        with contextlib.suppress(BuildError):
            self._program = self.instrument.build(self.side, [replace(self.probe, in_line=True)], leave_out=False)


def _role(site: Site, accumulates: bool) -> Role:
    """The conversion that stores a running sum accumulates too."""
    is_real = site.format in (Format.FLOAT, Format.DOUBLE) and site.form in (Form.BINARY, Form.COMPOUND)
    if (
        is_real
        and site.operation in ("mul", "div")
        and (site.form is Form.BINARY or site.operands[0].format is site.format)
    ):
        return Role.RANDOM  # only sums and stores round otherwise, and this role has the quickest code
    if accumulates or site.form is Form.ALGORITHM:
        return Role.CARRIED
    return Role.SUMMED if site.form in (Form.COMPOUND, Form.STEP) else Role.RANDOM
