"""The search for the steps that must be independent of order.

1. Every step is handed to the runtime, and runs in the program's own order show what the sums do. If the difference is
   gone or far smaller in these runs, then rewriting the sums removed it, and their order is not to blame.
2. The same build is steered: first many steps are exact, and then the fewest that will do.
3. Both sides are built again with only those rewritten, and must agree with and without a salt.
4. If two threads were caught in one of those steps at once, it is a data race.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from ciel.instrument.probe import Points
from ciel.reductions.agreement import Agreement
from ciel.reductions.survey import Survey
from ciel.reductions.trials import Goal, Runs, Trials
from ciel.search import Ending
from ciel.sides.bisecting import fewest

_RUNS, CONFIRMING_RUNS = 4, 8
"""Of an unsteady side."""
_MOST_STEPS = 40
_FAR_SMALLER = 1e-3
_A_FEW_ULPS = 1e-13


@dataclass(frozen=True)
class Finding:
    survey: Survey
    races: Points
    """All that were seen."""
    goal: Goal | None = None
    """What was reached, if anything."""
    steps: Points = frozenset()
    """Those that it took. If one of them races, the race is the cause."""
    agreement: Agreement | None = None
    runs: Runs = field(default_factory=dict)
    """Of the confirming builds."""


class Search:
    """`split_differs` says that the sides are meant to share out their work in different ways."""

    def __init__(self, trials: Trials, split_differs: bool) -> None:
        self.trials, self._baseline, self._split_differs = trials, trials.baseline, split_differs

    def run(self, goals: Sequence[Goal]) -> Finding | None:
        """For the first of `goals` that can be reached. None if the program has no sums, or rewriting them
        is enough to make the sides agree."""
        trials = self.trials
        if not trials.inventory.steps:
            return None
        self._baseline.context.announce("looking for a sum whose order matters")
        survey = Survey(trials)
        trials.shown = survey.passed_on()
        races = survey.races()
        if not races and trials.meets(survey.runs, Agreement(self._baseline), Goal.AGREEMENT):
            return None
        for goal in goals:
            start, agreement = self._start(survey, goal)
            if not start:
                continue
            if not self._is_still_there(survey, agreement, goal):
                if races and not trials.strict:  # the runtime lets one thread at a time into an update
                    return Finding(survey, races, goal, races, agreement)
                continue
            for salts in ((1,), (1, 0, 2)):
                steps = self._fewest(survey, start, agreement, goal, salts)
                runs = self._confirmed(steps, agreement, goal) if steps else None
                if runs and (steps & races or self._differs_in_order(survey, steps, runs)):
                    return Finding(survey, races, goal, steps, agreement, runs)
                if runs or not steps:
                    break
        return Finding(survey, races)

    def effect(self, finding: Finding, steps: Points) -> float | None:
        """The relative difference between the sides when all of the answer but `steps` is independent of order."""
        assert finding.agreement
        runs, rest = (self._baseline.good_run, self._baseline.bad_run), finding.steps - steps
        if rest:
            runs = self.trials.firsts(next(self.trials.repeated(self._edited(rest), self.trials.exact(rest, 0), 1)))
        return finding.agreement.gap(*runs) or None

    def _edited(self, steps: Points) -> Points:
        return self.trials.steerable | steps

    def _start(self, survey: Survey, goal: Goal) -> tuple[Points, Agreement]:
        """Steps that reach the goal, or none. Of several such sets, the one that leaves least of the output aside."""
        trials, strict = self.trials, Agreement(self._baseline)
        plain, found = (self._baseline.good_run, self._baseline.bad_run), []
        for start in survey.starts():
            agreement = strict
            self._baseline.context.count(trials=1)
            for runs in trials.repeated(self._edited(start), trials.exact(start, 1), _RUNS):
                if agreement is strict and self._split_differs and goal is Goal.AGREEMENT:
                    agreement = strict.learnt_from(*trials.firsts(runs))
                if not trials.meets(runs, agreement, goal):
                    break
            else:
                if trials.unsteady or not agreement.agree(*plain):
                    found.append((start, agreement))
                    if not agreement.echoes:
                        break
        return min(found, key=lambda pair: len(pair[1].echoes), default=(frozenset(), strict))

    def _is_still_there(self, survey: Survey, agreement: Agreement, goal: Goal) -> bool:
        """Whether the rewritten program, in its own order, differs about as the plain one does."""
        if self.trials.meets(survey.runs, agreement, goal):
            return False
        if self.trials.strict:  # which takes away a part of the difference, of any size
            return True
        pairs = [(made[0].observation, made[-1].observation) for made in survey.runs.values()]
        loudest = self._baseline.judge.loudest
        plain = loudest.relative if loudest else 0.0
        if goal is Goal.AGREEMENT:
            pairs.append(self.trials.firsts(survey.runs))
            plain = agreement.gap(self._baseline.good_run, self._baseline.bad_run)
        ends_alike = all(
            made[0].observation.run.ending is self._baseline.plain_run(side).run.ending
            for side, made in survey.runs.items()
        )
        return ends_alike and (
            plain <= _A_FEW_ULPS or max(agreement.gap(*pair) for pair in pairs) >= _FAR_SMALLER * plain
        )

    def _fewest(self, survey: Survey, start: Points, agreement: Agreement, goal: Goal, salts: Sequence[int]) -> Points:
        trials = self.trials

        @functools.cache
        def settles(steps: Points) -> bool:
            if steps == start and len(salts) == 1:
                return True
            made = (
                trials.until_missed(self._edited(steps), trials.exact(steps, salt), _RUNS, agreement, goal)
                for salt in salts
            )
            return all(trials.meets(runs, agreement, goal) for runs in made)

        context = self._baseline.context
        ending, steps = fewest(
            context, sorted(start), lambda some: settles(frozenset(some)), most=_MOST_STEPS, weight=survey.weight
        )
        return frozenset(steps if ending is Ending.MINIMAL else ())

    def _confirmed(self, steps: Points, agreement: Agreement, goal: Goal) -> Runs | None:
        self._baseline.context.announce("confirming")
        for salt, times in ((2, 2), (0, CONFIRMING_RUNS)):
            runs = self.trials.until_missed(steps, self.trials.exact(steps, salt), times, agreement, goal)
            if not self.trials.meets(runs, agreement, goal):
                return None
        return runs

    def _differs_in_order(self, survey: Survey, steps: Points, runs: Runs) -> bool:
        """An exact total can also hide a few terms that the sides compute differently, by fewer roundings alone."""
        if self.trials.unsteady or any(map(survey.is_regrouped, steps)):
            return True
        good, bad = ({n: tally.of_terms for n, tally in made[0].record.tallies.items()} for made in runs.values())
        takers = {taker for source, taker in survey.flows if source in steps}
        return all(good.get(number) == bad.get(number) for number in steps - takers)
