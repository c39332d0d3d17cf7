"""Runs both sides with some steps of their sums independent of order."""

import enum
import itertools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.probe import Points, Probe
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.reductions.agreement import Agreement
from ciel.reductions.probe import Inventory, Summation
from ciel.reductions.steering import Plan, Record, Role, read_record
from ciel.reductions.steps import Kind
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.memo import Memo


class Goal(enum.Enum):
    AGREEMENT = enum.auto()
    """Each side agrees with itself, and with the other."""
    REPETITION = enum.auto()
    """Each side agrees with itself."""


@dataclass(frozen=True)
class Outcome:
    observation: Observation
    record: Record


Runs = Mapping[BuiltSide, Sequence[Outcome]]


class Trials:
    """`unsteady` are the sides that disagree with themselves, and so are run several times for each question. With
    `strict`, both sides also get the flags that give IEEE arithmetic."""

    def __init__(
        self,
        baseline: Baseline,
        instrument: Instrumenter,
        inventory: Inventory,
        unsteady: Sequence[BuiltSide],
        strict: bool,
    ) -> None:
        self.baseline, self.inventory, self.unsteady = baseline, inventory, unsteady
        self._instrument, self.strict = instrument, strict
        self._programs: Memo[Program] = Memo()
        self._seeds = itertools.count(1)
        self.fixed = frozenset(
            number for number, step in inventory.steps.items() if inventory.has_gpu and step.kind is Kind.KERNEL_ATOMIC
        )
        """The steps that take a build of their own, since a run cannot be told to leave them alone."""
        self.steerable = frozenset(inventory.steps) - self.fixed
        self.shown: Points = frozenset()
        """The steps whose sums are known to go on elsewhere."""

    def run(self, side: BuiltSide, edited: Points, plan: Plan) -> Outcome:
        context = self.baseline.context
        context.check_budget()
        probes: list[Probe] = [Summation(self.inventory, edited)]
        if self.strict:
            probes.append(ExtraFlags(side.build.compiler.strict_flags, units=[unit.key for unit in side.build.units]))
        program = self._programs.get((side, edited), lambda: self._instrument.build(side, probes))
        board = context.runner.folder("sums") / "board"
        try:
            replace(plan, jitter=next(self._seeds) if side in self.unsteady else 0).write(
                board, len(self.inventory.steps)
            )
            observation = side.run(program, self.baseline.timeout(side), {"CIEL_SUMS": str(board)})
            return Outcome(observation, read_record(board))
        finally:
            shutil.rmtree(board.parent, ignore_errors=True)

    def exact(self, steps: Points, salt: int) -> Plan:
        roles = dict.fromkeys(steps, Role.EXACT | Role.LOOKS)
        roles |= dict.fromkeys(steps & self.shown, Role.EXACT | Role.LOOKS | Role.SHOWS)
        return Plan(roles, 0 if self.baseline.context.job.test else salt)

    def repeated(self, edited: Points, plan: Plan, times: int) -> Iterator[Runs]:
        """The runs so far: after one of each side, and then after each further run of the unsteady ones."""
        runs: dict[BuiltSide, list[Outcome]] = {self.baseline.good: [], self.baseline.bad: []}
        for sides in [list(runs), *([self.unsteady] * (times - 1) if self.unsteady else [])]:
            made = self.baseline.context.runner.map(lambda side: self.run(side, edited, plan), sides)
            for side, outcome in zip(sides, made, strict=True):
                runs[side].append(outcome)
            yield runs

    def until_missed(self, edited: Points, plan: Plan, times: int, agreement: Agreement, goal: Goal) -> Runs:
        for runs in self.repeated(edited, plan, times):
            if not self.meets(runs, agreement, goal):
                break
        return runs

    def meets(self, runs: Runs, agreement: Agreement, goal: Goal) -> bool:
        good, bad = self.firsts(runs)
        if goal is Goal.AGREEMENT and not agreement.agree(good, bad):
            return False
        return all(
            agreement.repeats(made[0].observation, other.observation) for made in runs.values() for other in made
        )

    def firsts(self, runs: Runs) -> tuple[Observation, Observation]:
        return runs[self.baseline.good][0].observation, runs[self.baseline.bad][0].observation
