"""Finds the places that produce the values in which the sides differ.

1. Both sides are built with every site promoted, every type made the same, and every tap. In one run the bad side is
   given the good side's value at each tap, inputs too, so each source that still differs makes a difference of its own.
2. Runs of the same build find the fewest of those sources that must be given for the outputs to agree.
3. Builds with only their taps find which types and sites are needed as well. The last of them is the confirmation.

Giving a value also hides every difference in what it was computed from. So a trial only counts if each tap that is
given computes what it did when its inputs were given too.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.probe import Points, Probe
from ciel.instrument.promotion import Promotion
from ciel.localise import suspicion
from ciel.localise.hints import hinted_sites
from ciel.program.build import Program
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.sides.built import BuiltSide
from ciel.toolchain.memo import Memo
from ciel.values.lockstep import Mark, Outcome, run_together
from ciel.values.plan import Plan
from ciel.values.taps import Origin, Role, Tapped
from ciel.values.widths import Retyped

_MOST_TYPES, _MOST_SITES = 12, 10
_NONE = frozenset[int]()


@dataclass(frozen=True)
class Setup:
    """One pair of builds. The sets hold the numbers of sites, and indexes into the plan's lists."""

    sites: Points = _NONE
    taps: Points = _NONE
    types: Points = _NONE
    is_strict: bool = False
    """Whether flags make the arithmetic strict. Where types differ, their operations cannot be promoted."""


@dataclass(frozen=True)
class Found:
    marks: Mapping[int, Mark]
    """Of the taps that differed when everything was given."""
    answer: Setup | None = None
    """With all of its taps given, the sides agree."""
    has_many_sites: bool = False
    """Whether the answer's sites are too many to have been narrowed down."""
    unsure: Points = _NONE
    """With no answer, the sources that would be one if their inputs were known to be the same."""
    without: Mapping[Origin, Outcome] = field(default_factory=dict)
    """The runs with all of the answer but one source."""


class Experiments:
    """Builds and runs, each made once. Thread-safe."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter, plan: Plan, probes: Sequence[Probe] = ()) -> None:
        self.baseline, self.instrument, self.plan, self._probes = baseline, instrument, plan, probes
        self._sides = baseline.good, baseline.bad
        self._support = frozenset(number for number, tap in enumerate(plan.taps) if tap.role is Role.SUPPORT)
        self._programs: Memo[tuple[Program, Program]] = Memo()
        self._outcomes: Memo[Outcome] = Memo()
        # One call's memory cannot be told from what other threads write meanwhile, nor which thread gets which work.
        words = (flag for side in self._sides for unit in side.build.units for flag in unit.flags)
        self.limits_threads = any(side.build.compiler.uses_openmp for side in self._sides) or "-fopenmp" in words

    def buildable(self, setup: Setup) -> Setup:
        """Without the edits that do not compile on either side. Raises `BuildError`."""
        while True:
            self.baseline.context.runner.map(functools.partial(self._build, setup=setup, leave_out=True), self._sides)
            sites, taps, types = (probe.points() - self.instrument.unbuildable(probe) for probe in self._edits(setup))
            fewer = replace(setup, sites=sites, taps=taps - self._support, types=types)
            if fewer == setup:
                return setup
            setup = fewer

    def _edits(self, setup: Setup) -> tuple[Probe, Probe, Probe]:
        support = self._support - self.instrument.unbuildable(Tapped((), _NONE))
        taps = Tapped(self.plan.taps, setup.taps | support if setup.taps or setup.types else _NONE)
        return Promotion(setup.sites), taps, Retyped(self.plan.retypings, setup.types)

    def _build(self, side: BuiltSide, setup: Setup, leave_out: bool = False) -> Program:
        probes = [*(probe for probe in self._edits(setup) if probe.points()), *self._probes]
        if setup.is_strict:
            flags = side.build.compiler.family.for_host(*side.build.compiler.strict_flags)
            probes.append(ExtraFlags(flags, flags, [unit.key for unit in side.build.units]))
        program = self.instrument.build(side, probes, leave_out)
        return replace(program, env={**program.env, "OMP_THREAD_LIMIT": "1"}) if self.limits_threads else program

    def programs(self, setup: Setup) -> tuple[Program, Program]:
        """The good and the bad side's. Raises `BuildError`."""

        def build() -> tuple[Program, Program]:
            good, bad = self.baseline.context.runner.map(lambda side: self._build(side, setup), self._sides)
            return good, bad

        return self._programs.get(setup, build)

    def run(self, setup: Setup, given: Points, equalise: bool = False) -> Outcome:
        self.baseline.context.check_budget()
        key = setup, given, equalise
        return self._outcomes.get(key, lambda: run_together(self.baseline, self.programs(setup), given, equalise))

    def agrees(self, outcome: Outcome) -> bool:
        return self.baseline.agree(outcome.good, outcome.bad)

    def hiding(self, setup: Setup, given: Points) -> Points:
        """Those of `given` that compute something else once their inputs are given too, or from run to run."""
        marks, usual = self.run(setup, given).marks, self.run(setup, setup.taps, equalise=True).marks
        return frozenset(
            number
            for number, mark in marks.items()
            if number not in usual or (mark.digest, mark.is_tainted) != (usual[number].digest, usual[number].is_tainted)
        )

    def settles(self, setup: Setup, given: Points | None = None) -> bool:
        """By default all of its taps are given."""
        given = setup.taps if given is None else given
        try:
            return self.agrees(self.run(setup, given)) and not (given and self.hiding(setup, given))
        except BuildError:
            return False


def find(experiments: Experiments, sites: Points) -> Found:
    """`sites` may be promoted. Raises `BuildError` and `OutOfBudgetError`."""
    plan, context = experiments.plan, experiments.baseline.context
    taps = frozenset(number for number, tap in enumerate(plan.taps) if tap.role is not Role.SUPPORT)
    types = frozenset(range(len(plan.retypings)))
    whole = experiments.buildable(Setup(sites & plan.sites, taps, types, is_strict=bool(types)))
    outcome = experiments.run(whole, whole.taps, equalise=True)
    marks = outcome.marks
    sources = frozenset(n for n, mark in marks.items() if mark.is_own and plan.taps[n].role is Role.SOURCE)
    # A function with a state of its own, such as `rand`, answers otherwise once it has been called more often.
    drifting = {plan.taps[number].origin.callee for number in outcome.uneven} - {""}
    origins = {number: plan.taps[number].origin for number in sources}
    sure = frozenset(n for n, origin in origins.items() if origin.is_sure and origin.callee not in drifting)
    needed = _needed(experiments, whole, sure)
    if needed is None:
        return Found(marks, unsure=(_needed(experiments, whole, sources) or _NONE) - sure)
    if not needed and (not whole.types or experiments.settles(replace(whole, taps=_NONE, types=_NONE))):
        return Found(marks)
    context.announce("confirming the values that differ")
    answer = _with_least_arithmetic(experiments, replace(whole, taps=needed))
    answer = answer and _with_fewest_types(experiments, answer)
    if not answer:
        return Found(marks)
    answer, has_many_sites = _with_fewest_sites(experiments, answer)
    needed = _fewest_sources(experiments, answer, answer.taps)
    if not needed and not answer.types:  # the taps only got in the optimiser's way
        return Found(marks)
    groups = _by_origin(plan, needed)
    without = {origin: experiments.run(answer, needed - own) for origin, own in groups.items()}
    return Found(marks, replace(answer, taps=needed), has_many_sites, without=without)


def _needed(experiments: Experiments, setup: Setup, sources: Points) -> Points | None:
    """None if giving all of them does not make the sides agree. A clock is among those that hide something."""
    while sources and (hiding := experiments.hiding(setup, sources)):
        sources -= hiding
    return _fewest_sources(experiments, setup, sources) if experiments.settles(setup, sources) else None


def _by_origin(plan: Plan, taps: Collection[int]) -> dict[Origin, Points]:
    groups: dict[Origin, Points] = {}
    for number in sorted(taps):
        origin = plan.taps[number].origin
        groups[origin] = groups.get(origin, _NONE) | {number}
    return groups


def _fewest_sources(experiments: Experiments, setup: Setup, sources: Points) -> Points:
    if not sources or experiments.settles(setup, _NONE):
        return _NONE
    groups = list(_by_origin(experiments.plan, sources).values())
    _, found = fewest(experiments.baseline.context, groups, lambda some: experiments.settles(setup, _NONE.union(*some)))
    experiments.baseline.context.check_budget()
    return _NONE.union(*found)


def _with_least_arithmetic(experiments: Experiments, setup: Setup) -> Setup | None:
    """The first that settles it of: no other change, promotion, strict flags, and both."""
    choices = [(sites, is_strict) for is_strict in {False, setup.is_strict} for sites in (_NONE, setup.sites)]
    setups = (replace(setup, sites=sites, is_strict=is_strict) for sites, is_strict in choices)
    return next(filter(experiments.settles, setups), None)


def _with_fewest_types(experiments: Experiments, setup: Setup) -> Setup | None:
    """None if there are too many to list."""
    if not setup.types or experiments.settles(replace(setup, types=_NONE)):
        return replace(setup, types=_NONE)
    ending, found = fewest(
        experiments.baseline.context,
        sorted(setup.types),
        lambda some: experiments.settles(replace(setup, types=frozenset(some))),
        most=_MOST_TYPES,
    )
    return replace(setup, types=frozenset(found)) if ending is Ending.MINIMAL else None


def _with_fewest_sites(experiments: Experiments, setup: Setup) -> tuple[Setup, bool]:
    """Also returns whether they are too many to list."""
    if not setup.sites or experiments.settles(replace(setup, sites=_NONE)):
        return replace(setup, sites=_NONE), False
    baseline, instrument = experiments.baseline, experiments.instrument
    baseline.context.announce("searching for the arithmetic that differs as well")
    entries = suspicion.entries(instrument.catalogue, setup.sites, {}, hinted_sites(baseline, instrument))
    ending, found = fewest(
        baseline.context,
        entries,
        lambda some: experiments.settles(replace(setup, sites=frozenset(entry.site for entry in some))),
        most=_MOST_SITES,
        weight=lambda entry: entry.weight,
        suspect=suspicion.SUSPECT,
    )
    if ending is not Ending.MINIMAL:
        return setup, True
    return replace(setup, sites=frozenset(entry.site for entry in found)), False
