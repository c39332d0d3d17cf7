"""What the search asks: whether the two sides agree when a set of sites is promoted."""

import copy
from collections.abc import Sequence
from typing import Self

from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion
from ciel.localise.journal import Journal
from ciel.localise.packing import Packer
from ciel.localise.suspicion import is_neutral
from ciel.oracle import Observation
from ciel.promote.promotion import Strength
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.memo import Memo
from ciel.toolchain.process import FEW_JOBS, Ending

# Trials in a batch and in a pack, by whether a side uses a GPU.
_BATCH = {False: 12, True: 32}
_PACK = {False: 6, True: 32}


class Trials:
    """At one strength. `steady` says whether promoting every site left the good side's output as it was, if known."""

    def __init__(
        self, baseline: Baseline, instrument: Instrumenter, journal: Journal, strength: Strength, steady: bool | None
    ) -> None:
        self.baseline, self._instrument, self._journal, self._context = baseline, instrument, journal, baseline.context
        self.strength, self.steady = strength, steady
        self._packers = {side: Packer(baseline, instrument, side) for side in (baseline.good, baseline.bad)}
        self._on_gpu = baseline.good.build.compiler.uses_gpu or baseline.bad.build.compiler.uses_gpu
        self._fresh: Memo[Observation] = Memo()
        self._pairs: dict[Trial, tuple[Observation, Observation]] = {}
        self._fewest = 0
        self._packed: dict[Trial, Observation] = {}
        self.packed_on_host = False
        self.has_favourite = False
        """When set, the first trial is likely to be the answer."""
        self.careful = False
        """When set, every trial is a plain build of both sides, made now."""

    def judged_by(self, baseline: Baseline, steady: bool | None) -> Self:
        """The same trials under another comparison. Builds and runs are shared."""
        other = copy.copy(self)
        other.baseline, other.steady, other.careful, other._pairs = baseline, steady, False, {}
        other._fewest = 0
        return other

    @property
    def unbuildable(self) -> Trial:
        return self._instrument.unbuildable(Promotion(frozenset(), self.strength))

    @property
    def packs(self) -> bool:
        return not self.careful and self._packers[self.baseline.bad].usable

    @property
    def width(self) -> int:
        """The first pack often holds the answer, so it goes alone where the other core has work: the good side's
        pack, or what the explanation will need. On the host a favourite goes before it, in the plain build that
        would confirm it."""
        jobs = self._context.runner.jobs
        if not self.packs:
            return jobs
        if self.has_favourite and not (self._pairs or self._on_gpu):
            return 1
        will_explain = self._context.job.explain and self.baseline.may_change_arithmetic
        is_busy = jobs <= FEW_JOBS and (will_explain or not self.steady)
        return (_PACK if is_busy and len(self._pairs) <= 1 else _BATCH)[self._on_gpu]

    @property
    def alone(self) -> int:
        """How many sites to try singly before bisecting. It does not depend on -j, so neither does the answer."""
        return _BATCH[self._on_gpu] - 3 if self.packs else 1

    def __call__(self, trials: Sequence[Trial]) -> list[bool]:
        self._context.check_budget()
        self._context.count(trials=len(trials))
        answers = self._context.runner.map(self.confirm, trials) if self.careful else self._answers(trials, self.packs)
        self._context.history.update(zip(((self.strength, trial) for trial in trials), answers, strict=True))
        settled = [trial for trial, agreed in zip(trials, answers, strict=True) if agreed]
        self._announce(min(settled, key=len, default=frozenset()))
        return answers

    def _announce(self, settled: Trial) -> None:
        if not settled or 0 < self._fewest <= len(settled):
            return
        self._fewest, sites = len(settled), [self._instrument.catalogue.sites[number] for number in settled]
        functions, files = {site.function for site in sites}, {site.file for site in sites}
        where = min(files) if len(files) == 1 else f"{len(files)} files"
        if len(functions) == 1 and min(functions):
            where = f"{min(functions)} ({where})"
        self._context.announce(f"searching: down to {len(settled)} of the operations in {where}")

    def settled_in_pack(self, trial: Trial) -> bool:
        """Whether the bad side's copy in a pack gave what its plain build with `trial` gives."""
        run = self._packed.get(trial)
        return run is not None and self.baseline.repeats(run, self.fresh(self.baseline.bad, trial))

    def plainly(self, trials: Sequence[Trial]) -> list[bool]:
        return self._answers(trials, packs=False)

    def runs_of(self, trial: Trial) -> tuple[Observation, Observation]:
        """The good and the bad run by which a trial was judged. One that has not been asked is built now."""
        if not trial:
            return self.baseline.good_run, self.baseline.bad_run
        if trial not in self._pairs:
            self._answers([trial], packs=False)
        return self._pairs[trial]

    def _answers(self, trials: Sequence[Trial], packs: bool) -> list[bool]:
        baseline, ahead = self.baseline, None
        if packs and not self.steady:
            ahead = self._context.runner.start(lambda: self.observe(baseline.good, trials, packs))
        bad = dict(zip(trials, self.observe(baseline.bad, trials, packs), strict=True))
        good = dict.fromkeys(trials, baseline.good_run)
        if ahead:
            good |= zip(trials, ahead.result(), strict=True)
        elif not self.steady:
            # The good side is rebuilt only where the bad one has not come to the good answer.
            ended = [trial for trial in trials if bad[trial].run.ending is Ending.EXITED]
            apart = [trial for trial in ended if not baseline.agree(baseline.good_run, bad[trial])]
            runs = self.observe(baseline.good, [self._without_neutral(trial) for trial in apart])
            good |= zip(apart, runs, strict=True)
        self._pairs |= {trial: (good[trial], bad[trial]) for trial in trials}
        return [baseline.agree(good[trial], bad[trial]) for trial in trials]

    def _without_neutral(self, trial: Trial) -> Trial:
        """Without the sites that change nothing in a strict build, once the good side has been seen to be one."""
        sites = self._instrument.catalogue.sites
        if self.strength is Strength.WIDE or not trial:
            return trial
        neutral = frozenset(number for number, site in sites.items() if is_neutral(site))
        (run,) = self.observe(self.baseline.good, [neutral])
        return trial - neutral if self.baseline.agree(self.baseline.good_run, run) else trial

    def confirm(self, trial: Trial) -> bool:
        """By plain builds of both sides that hold these promotions and nothing else."""
        sides, known = (self.baseline.good, self.baseline.bad), self.unbuildable
        good, bad = self._context.runner.map(lambda side: self.fresh(side, trial), sides)
        if self.unbuildable != known:  # one side may hold a site that the other had to leave out
            return self.confirm(trial)
        self._pairs[trial] = good, bad
        return self.baseline.agree(good, bad)

    def observe(self, side: BuiltSide, trials: Sequence[Trial], packs: bool = False) -> list[Observation]:
        """By the cheapest means: the cache, a pack, or a plain build."""
        runner, packer = self._context.runner, self._packers[side]
        packs = packs and packer.usable and len(trials) > 1
        self.packed_on_host |= packs and not self._on_gpu
        found: dict[Trial, Observation | None] = {}
        for trial in trials:
            at_hand = not trial or (not packs and (side, trial) in self._fresh)
            found[trial] = self.fresh(side, trial) if at_hand else self._journal.get(side, trial, self.strength, packs)
        if packs and (todo := [trial for trial, run in found.items() if not run]):
            count = -(-len(todo) // _PACK[self._on_gpu])
            groups = [todo[start::count] for start in range(count)]
            results = runner.map(
                lambda group: packer.observe([t - self.unbuildable for t in group], self.strength), groups
            )
            for group, runs in zip(groups, results, strict=True):
                for trial, run in zip(group, runs, strict=True):
                    found[trial] = run
                    if run:
                        self._journal.put(side, trial, self.strength, True, run)
        if packs and side is self.baseline.bad:
            self._packed |= {trial: run for trial, run in found.items() if run}
        missing = [trial for trial, run in found.items() if not run]
        found |= zip(missing, runner.map(lambda trial: self.fresh(side, trial), missing), strict=True)
        return [run for trial in trials if (run := found[trial])]

    def fresh(self, side: BuiltSide, trial: Trial) -> Observation:
        """From a plain build made during this job. Sites that turn out not to compile are left out, now and later."""
        part = trial - self.unbuildable
        if not part:
            return self.baseline.plain_run(side)
        return self._fresh.get((side, part), lambda: self._build_and_run(side, part))

    def _build_and_run(self, side: BuiltSide, trial: Trial) -> Observation:
        program = self._instrument.build(side, [Promotion(trial, self.strength)])
        run = side.run_once(program, self.baseline.timeout(side))
        self._journal.put(side, trial, self.strength, False, run)
        return run
