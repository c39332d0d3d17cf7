"""What runs in the program's own order show of its sums: which differ, where partial sums go, and which race."""

from collections.abc import Iterator
from dataclasses import replace

from ciel.instrument.probe import Points
from ciel.reductions.agreement import Agreement
from ciel.reductions.steering import Plan, Role, Seen, Tally
from ciel.reductions.steps import Kind
from ciel.reductions.trials import Goal, Trials

_RUNS = 10
"""The most that an unsteady side gets to show that it still is."""
_LONG_SUM = 64
_WAIT, _LONGEST_WAIT = 0.5, 5.0
"""Seconds."""


class Survey:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._steps = trials, trials.inventory.steps
        self._plan = Plan(dict.fromkeys(trials.steerable, Role.OBSERVED | Role.LOOKS | Role.SHOWS))
        self.runs = trials.until_missed(
            trials.steerable, self._plan, _RUNS, Agreement(trials.baseline), Goal.REPETITION
        )
        records = [outcome.record for made in self.runs.values() for outcome in made]
        self._tallies = {n: [item.tallies.get(n) for item in records] for item in records for n in item.tallies}
        self.flows: set[tuple[int, int]] = set()
        for record in records:
            for (source, taker), times in record.flows.items():
                # A partial sum is scaled once. What is used over and over is a finished total.
                made = record.tallies[source].sums if source in record.tallies else 0
                if self._steps[taker].kind is not Kind.CARRY or times <= 2 * made:
                    self.flows.add((source, taker))

    def seen(self, number: int, what: Seen) -> bool:
        return any(what in tally.seen for tally in self._made(number))

    def passed_on(self) -> Points:
        """The steps whose sums go on at another, or in a reduction clause."""
        merged = (number for number in self._tallies if self.seen(number, Seen.MERGED))
        return frozenset(merged).union(source for source, _ in self.flows)

    def is_shared(self, number: int) -> bool:
        """Whether several threads or ranks add to one total there."""
        is_by_kind = self._steps[number].kind not in (Kind.UPDATE, Kind.CARRY)
        return is_by_kind or self.seen(number, Seen.HANDED_OVER) or self.seen(number, Seen.MERGED)

    def is_regrouped(self, number: int) -> bool:
        """Whether its terms fall into sums of another length in some run."""
        lengths = [tally.terms / max(1, tally.sums) if tally else 0 for tally in self._tallies.get(number, ())]
        return bool(lengths) and max(lengths) > 1.01 * min(lengths)

    def starts(self) -> Iterator[Points]:
        """Sets of steps to try, the likeliest first. More is not always better: a running value, such as a particle's
        position, keeps its unrounded sum only while it stays with one rank."""
        changing = {n for n, tallies in self._tallies.items() if len({item and item.of_order for item in tallies}) > 1}
        sums = {
            n for n in self._tallies if self._steps[n].kind is not Kind.CARRY and (n in changing or self.is_shared(n))
        }
        likely = {n for n in sums if self.is_shared(n) or self.is_regrouped(n) or self._is_long(n)}
        shared = {n for n in sums if self.is_shared(n)}
        feeding = shared | {source for source, taker in self._through_carries() if taker in shared} & likely
        # A seeming join, such as `mass - mass0`, may use finished totals, which with one rank equal partial sums.
        choices = [(likely, True), (feeding, False), (sums, True), (feeding, True), (likely, False)]
        starts = (self._with_carries(chosen, joins) | self._trials.fixed for chosen, joins in choices)
        yield from filter(None, dict.fromkeys(starts))

    def weight(self, number: int) -> float:
        """Where the same terms come in another order, a difference is born and not just passed on."""
        made = self._made(number)
        is_origin = len({tally.of_terms for tally in made}) == 1 and len({tally.of_order for tally in made}) > 1
        return (4.0 if is_origin else 1.0) * (3.0 if self.is_shared(number) or self.is_regrouped(number) else 1.0)

    def races(self) -> Points:
        """The steps that two threads were caught in at once. Costs a run, and its waits, if any two shared a total."""
        raced = {number for number in self._tallies if self.seen(number, Seen.RACED)}
        for side, (first, *_) in self.runs.items():
            tallies = first.record.tallies
            meetings = {
                n: item.meeting for n, item in tallies.items() if Seen.HANDED_OVER in item.seen and n not in raced
            }
            if meetings:
                roles = dict.fromkeys(tallies, Role.OBSERVED) | dict.fromkeys(meetings, Role.OBSERVED | Role.WAITS)
                wait = min(max(_WAIT, first.observation.run.seconds), _LONGEST_WAIT / len(meetings))
                plan = replace(self._plan, roles=roles, wait=wait, meetings=meetings)
                record = self._trials.run(side, self._trials.steerable, plan).record
                raced |= {number for number, tally in record.tallies.items() if Seen.RACED in tally.seen}
        return frozenset(raced)

    def _made(self, number: int) -> list[Tally]:
        return [tally for tally in self._tallies.get(number, ()) if tally]

    def _is_long(self, number: int) -> bool:
        return any(tally.terms >= _LONG_SUM * tally.sums or tally.sums < _LONG_SUM for tally in self._made(number))

    def _through_carries(self) -> set[tuple[int, int]]:
        """The flows, and those by way of carries."""
        flows, known = set(self.flows), 0
        while len(flows) > known:
            known = len(flows)
            carried = [(a, b) for a, b in self.flows if self._steps[a].kind is Kind.CARRY]
            flows |= {(source, b) for source, taker in flows for a, b in carried if a == taker}
        return flows

    def _with_carries(self, sums: set[int], joins: bool) -> Points:
        """Also the carries that lie between two of them, and with `joins` those that add up partial sums."""
        flows = self._through_carries()
        fed = {taker for source, taker in flows if source in sums and self._steps[taker].kind is Kind.CARRY}
        feeding = {source for source, taker in flows if taker in sums}
        joining = {n for n in fed if joins and self._steps[n].operation in ("add", "sub")}
        return frozenset(sums | (fed & feeding) | joining)
