"""Searches the sites of some units for a confirmed, minimal set."""

import copy
import fnmatch
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Self

from ciel.instrument.builder import Instrumenter
from ciel.localise import suspicion
from ciel.localise.hints import Hint, hinted_sites
from ciel.localise.inlining import Inlined, inlines_less
from ciel.localise.journal import Journal
from ciel.localise.packing import builds_each_gpu_trial
from ciel.localise.survey import Reach, Seen, take_survey
from ciel.localise.trials import Trials
from ciel.program.job import Job
from ciel.promote.promotion import Strength
from ciel.search import Ending, Found, OutOfBudgetError, Trial, minimise
from ciel.sides.baseline import Baseline
from ciel.source.model import Site

_PARTS = 30
_SLOW_RUN = 1.0
"""Seconds, with every site promoted."""
_BYSTANDER_ROUNDS = 6
_LUCKY_ROUNDS = 6
_NOTHING = Found(Ending.UNSETTLED, frozenset())


@dataclass(frozen=True)
class Answer:
    found: Found
    trials: Trials
    confirmed: bool
    bystanders: Trial = frozenset()
    """Culprits that do not feed the output that differs, for which no better ones were found."""


@dataclass(frozen=True)
class Alike:
    """The sites of an answer that both sides seem to compute alike."""

    sites: Trial = frozenset()
    proven: Trial = frozenset()
    """Those that are no culprits, even if no other answer is found."""
    similar: Trial = frozenset()
    """Other sites that could be found in the same false way."""


LikenessCheck = Callable[[Baseline, Instrumenter, Trials, Trial, Mapping[int, Seen]], Alike]


def is_in_files(site: Site, job: Job) -> bool:
    path = PurePath(site.file)
    return not job.files or any(path.match(name) or fnmatch.fnmatchcase(site.file, name) for name in job.files)


def is_wanted(site: Site, job: Job) -> bool:
    names = (site.function, site.function.rpartition("::")[2])
    in_function = any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in job.functions)
    return is_in_files(site, job) and (in_function or not job.functions)


class Localiser:
    def __init__(
        self, baseline: Baseline, instrument: Instrumenter, sites: Trial, check: LikenessCheck | None = None
    ) -> None:
        self._check, self._innocent = check, frozenset[int]()
        self._baseline, self._instrument, self._context = baseline, instrument, baseline.context
        is_slow = builds_each_gpu_trial(baseline, instrument)
        hinted = self._context.runner.start(lambda: hinted_sites(baseline, instrument, is_slow))
        self._journal = Journal(baseline, instrument)
        self.survey = take_survey(baseline, instrument, sites)
        self.has_slow_runs = self.survey is not None and self.survey.run.run.seconds > _SLOW_RUN
        self._sites, self._hints = sites, hinted.result()
        if self.has_slow_runs and not self._hints:
            self._hints = hinted_sites(baseline, instrument, slow_trials=True)
        self._seen = self.survey.seen if self.survey else {}
        self._entries = suspicion.entries(instrument.catalogue, sites, self._seen, self._hints)
        self._idle = frozenset(number for number, marks in self._seen.items() if not marks)
        self.trials: dict[Strength, Trials] = {}

    @property
    def ran(self) -> Trial:
        return self._sites - self._idle

    @property
    def hinted(self) -> Trial:
        """The sites that ran and that the bad side's machine code points to."""
        return self.ran.intersection(self._hints)

    def judged_by(self, baseline: Baseline) -> Self:
        """The same survey and runs under a comparison that allows rounding, beyond which an FMA is no hint."""
        other = copy.copy(self)
        other._baseline, other.survey = baseline, self.survey and replace(self.survey, baseline=baseline)
        other._hints = {number: hint for number, hint in self._hints.items() if hint is not Hint.FUSED}
        other._entries = suspicion.entries(self._instrument.catalogue, self._sites, self._seen, other._hints)
        other.trials = {key: trials.judged_by(baseline, other._steady(key)) for key, trials in self.trials.items()}
        return other

    def search(self, strength: Strength, thorough: bool = False, most: int | None = None) -> Answer:
        """When `thorough`, also among sites that the good side never ran, and in parts if the whole fails. If more
        than `most` culprits are needed, it ends with a region that is not confirmed."""
        self._context.announce("searching" if strength is Strength.EXACT else "searching with wider types")
        return self._search(self._trials(strength), frozenset() if thorough else self._idle, thorough, most)

    def search_among(self, sites: Trial, most: int | None = None) -> Answer | None:
        """A confirmed, minimal answer of only these sites, promoted exactly. If there is none, it costs one trial."""
        trials, sites = self._trials(Strength.EXACT), sites & self._sites
        try:
            self._context.check_budget()
            # Where the good side has to be rebuilt too, both are built at once.
            if not sites or not (trials([sites])[0] if trials.steady else trials.confirm(sites)):
                return None
        except OutOfBudgetError:
            return None
        answer = self._search(trials, self._sites - sites, False, most)
        return answer if answer.confirmed and answer.found.ending is Ending.MINIMAL else None

    def _search(self, trials: Trials, without: Trial, thorough: bool, most: int | None) -> Answer:
        answer = self._attempt(trials, without, thorough, most)
        if not answer.confirmed and answer.found.ending is Ending.MINIMAL:
            trials.careful = True  # a pack or a shortcut misled the search
            answer = self._attempt(trials, without, thorough, most)
        return answer

    def _steady(self, strength: Strength) -> bool | None:
        return self.survey.steady if self.survey and strength is Strength.EXACT else None

    def _trials(self, strength: Strength) -> Trials:
        if strength not in self.trials:
            steady = self._steady(strength)
            self.trials[strength] = Trials(self._baseline, self._instrument, self._journal, strength, steady)
            running = (entry for entry in self._entries if entry.site not in self._idle)
            self.trials[strength].has_favourite = suspicion.has_favourite(running)
        return self.trials[strength]

    def _attempt(self, trials: Trials, without: Trial, thorough: bool, most: int | None) -> Answer:
        found = self._find(trials, without, most, _PARTS if thorough else 0)
        if not found.sites or found.ending is Ending.WIDESPREAD:
            return Answer(found, trials, False)
        doubts = rejected = self._doubts(found, trials)
        for _ in range(_BYSTANDER_ROUNDS if doubts else 0):
            without = without.union(rejected)
            other = self._find(trials, without, most)
            if other.ending is not Ending.MINIMAL:
                break
            if not (rejected := self._doubts(other, trials)):
                found, doubts = other, {}
                break
        found = self._by_parents(found, trials)
        self._context.announce("confirming")
        confirmed = self._confirm(found, trials)
        better = self._with_inlining_kept(found, trials, without, most) if confirmed else None
        if better:
            found, confirmed = better, better.ending is Ending.MINIMAL and self._confirm(better, trials)
        bystanders = frozenset(number for number in found.sites if doubts.get(number) is Reach.ELSEWHERE)
        return Answer(found, trials, confirmed, bystanders)

    def _find(self, trials: Trials, without: Trial, most: int | None, parts: int = 0) -> Found:
        """An answer with no site that the sides compute alike. One that only seems to be stays if nothing settles the
        difference without it, which is itself evidence that it differs."""
        found, fallback = self._minimise(trials, without | self._innocent, most, parts), None
        for _ in range(_LUCKY_ROUNDS):
            if found.ending is not Ending.MINIMAL:
                return fallback if fallback and found.ending is Ending.UNSETTLED else found
            alike = self._alike(found.sites, trials)
            if not alike.sites:
                return found
            self._context.announce("searching without what both sides compute alike")
            self._innocent |= alike.proven
            fallback = fallback or (None if alike.proven else found)
            without |= alike.sites | self._innocent
            found = self._minimise(trials, without | alike.similar, most)
            if found.ending is Ending.UNSETTLED and not alike.similar <= without:
                found = self._minimise(trials, without, most)
        return _NOTHING

    def _alike(self, sites: Trial, trials: Trials) -> Alike:
        check = self._check
        if not check:
            return Alike()
        alike = self._context.attempt(
            "compare the two sides' code", lambda: check(self._baseline, self._instrument, trials, sites, self._seen)
        )
        return alike or Alike()

    def _among(self, sites: Trial, trials: Trials) -> Found | None:
        found = self._minimise(trials, self._sites - sites, None)
        return found if found.ending is Ending.MINIMAL else None

    def _by_parents(self, found: Found, trials: Trials) -> Found:
        """Both products of `a * b - c * d` are a minimal answer, and the difference alone is a better one."""
        if found.ending is not Ending.MINIMAL or len(found.sites) < 2:
            return found
        known, sites = self._instrument.catalogue.sites, found.sites
        spans = {(known[number].file, known[number].span): number for number in sites}
        for entry in self._entries:
            site = known[entry.site]
            operands = {spans.get((site.file, operand.core)) for operand in site.operands}
            if len(operands) > 1 and None not in operands:
                sites = sites - operands | {entry.site}
        return (self._among(sites, trials) if len(sites) < len(found.sites) else None) or found

    def _with_inlining_kept(self, found: Found, trials: Trials, without: Trial, most: int | None) -> Found | None:
        """What the search finds in its place, if this answer works only by keeping a function from being inlined."""
        if found.ending is not Ending.MINIMAL or trials.settled_in_pack(found.sites):
            return None
        if not inlines_less(self._baseline, self._instrument, trials, found.sites):
            return None
        inlined = Inlined(self._baseline, self._instrument, trials)
        try:
            if inlined([found.sites])[0]:
                return None
        except OutOfBudgetError:
            return Found(Ending.OUT_OF_BUDGET, found.sites)
        self._context.announce("searching with inlining kept")
        other = self._minimise(trials, without, most, oracle=inlined)
        return (self._among(other.sites, trials) or _NOTHING) if other.ending is Ending.MINIMAL else other

    def _minimise(
        self, trials: Trials, without: Collection[int], most: int | None, parts: int = 0, oracle: Inlined | None = None
    ) -> Found:
        entries = [
            entry for entry in self._entries if entry.site not in without and entry.site not in trials.unbuildable
        ]
        if not entries:
            return _NOTHING
        found = minimise(
            entries,
            oracle or trials,
            alone=0 if oracle else trials.alone,
            suspect=suspicion.SUSPECT,
            parts=parts,
            most_culprits=most,
        )
        return Found(found.ending, found.sites - trials.unbuildable)

    def _doubts(self, found: Found, trials: Trials) -> dict[int, Reach]:
        """Promoting a site can mend another's fault, by keeping the loop around both from being vectorised. These are
        the sites that may be such bystanders, since their values do not reach the output that differs."""
        if found.ending is not Ending.MINIMAL or not self.survey:
            return {}
        sites, catalogue, survey = sorted(found.sites), self._instrument.catalogue, self.survey
        sides = self._baseline.good, self._baseline.bad

        def reach_of(number: int) -> Reach:
            return survey.reach(number, lambda: [trials.fresh(side, found.sites - {number}) for side in sides])

        return {
            number: reach
            for number, reach in zip(sites, self._context.runner.map(reach_of, sites), strict=True)
            if reach is Reach.ELSEWHERE or (reach is Reach.NOTHING and catalogue.sites[number].in_loop)
        }

    def _confirm(self, found: Found, trials: Trials) -> bool:
        if not trials.confirm(found.sites):
            return False
        if found.ending is not Ending.MINIMAL or not trials.packed_on_host:
            return True
        # That no site can be dropped was seen in packs. A kernel is compiled alike there; host code need not be.
        return not any(trials.plainly([found.sites - {number} for number in sorted(found.sites)]))
