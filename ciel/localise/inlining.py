"""Promotion makes a function larger. If that stops it from being inlined, it also stops its operations from being fused
with the caller's, and any few of its sites can take the blame. These trials keep it inlined."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.promotion import Promotion
from ciel.localise.trials import Trials
from ciel.machine.elf import FUNCTION, Elf
from ciel.search import Trial
from ciel.sides.baseline import Baseline


def inlines_less(baseline: Baseline, instrument: Instrumenter, trials: Trials, trial: Trial) -> bool:
    """Whether the bad side keeps or calls a function of its own more often with `trial` promoted than without."""
    side = baseline.bad
    if not side.build.compiler.family.eager_inlining or side.build.compiler.uses_gpu:
        return False
    promoted = instrument.objects(side, [Promotion(trial, trials.strength)])
    return any(_uses(path) - _uses(side.build.objects[key]) for key, path in promoted.items())


def _uses(path: Path) -> Counter[str]:
    elf = Elf(path.read_bytes())
    own = {
        symbol.index: symbol.name.partition(".")[0]
        for symbol in elf.symbols()
        if symbol.kind == FUNCTION and symbol.section and "ciel_" not in symbol.name
    }
    calls = (item.symbol for item in elf.relocations() if item.within.is_code and item.symbol in own)
    return Counter(set(own.values())) + Counter(own[index] for index in calls)


class Inlined:
    """An oracle like `Trials`, with the bad side's limits on inlining raised."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter, trials: Trials) -> None:
        self._baseline, self._instrument, self._trials = baseline, instrument, trials
        self.width = baseline.context.runner.jobs

    def __call__(self, trials: Sequence[Trial]) -> list[bool]:
        context = self._baseline.context
        context.check_budget()
        context.count(trials=len(trials))
        return context.runner.map(self._settles, trials)

    def _settles(self, trial: Trial) -> bool:
        baseline, side = self._baseline, self._baseline.bad
        flags = side.build.compiler.family.eager_inlining
        try:
            probes = [Promotion(trial, self._trials.strength), ExtraFlags(flags)]
            program = self._instrument.build(side, probes, leave_out=False)
        except BuildError:
            return False
        run = side.run_once(program, baseline.timeout(side))
        return baseline.agree(baseline.good_run, run) or (
            not self._trials.steady and baseline.agree(self._trials.fresh(baseline.good, trial), run)
        )
