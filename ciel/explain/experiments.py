"""Whether a flag does what promoting one culprit does. The others stay promoted, so only it is left to differ."""

from ciel.errors import CielError
from ciel.explain.variants import Variants, flags_of
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.promotion import Promotion
from ciel.localise.suspicion import is_neutral
from ciel.localise.trials import Trials
from ciel.oracle import Observation
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.families import NVCC

_MOST = 16


class Experiments:
    def __init__(
        self, baseline: Baseline, instrument: Instrumenter, trials: Trials, culprits: Trial, variants: Variants
    ) -> None:
        self._baseline, self._instrument, self._trials = baseline, instrument, trials
        self._culprits, self._variants = culprits, variants
        self._known: dict[tuple[int, str, str], bool] = {}

    def mends(self, number: int, name: str, flag: str) -> bool:
        """`name` is `good`, `bad` or `both`."""
        sides = [side for side in (self._baseline.good, self._baseline.bad) if name in (side.name, "both")]
        key = number, name, flag
        if key not in self._known:
            on_host = not any(side.build.compiler.uses_gpu or side.build.compiler.family is NVCC for side in sides)
            self._known[key] = on_host and len(self._known) < _MOST and self._mends(number, sides, flag)
        return self._known[key]

    def _mends(self, number: int, sides: list[BuiltSide], flag: str) -> bool:
        baseline, fresh, others = self._baseline, self._trials.fresh, self._culprits - {number}
        runs = baseline.context.runner.map(lambda side: self._run(side, others, flag), sides)
        first, last = runs[0], runs[-1]
        if not first or not last:
            return False
        if len(sides) > 1:
            return baseline.agree(first, last)
        side, opposite = sides[0], baseline.good if sides[0] is baseline.bad else baseline.bad
        if not others:
            return baseline.agree(baseline.plain_run(opposite), first)
        is_exact = is_neutral(self._instrument.catalogue.sites[number]) and side is baseline.bad
        agrees = baseline.agree(fresh(opposite, self._culprits), first) or (
            not is_exact and not opposite.build.compiler.uses_gpu and baseline.agree(fresh(opposite, others), first)
        )
        # The flag has shown nothing if the side gave the same without it.
        return agrees and not baseline.repeats(fresh(side, others), first)

    def _run(self, side: BuiltSide, others: Trial, flag: str) -> Observation | None:
        baseline, instrument, strength = self._baseline, self._instrument, self._trials.strength
        if not others:
            return self._variants.run(side, [*flags_of(side), flag])
        readings = instrument.readings[side].items()
        held = [unit.key for unit, item in readings if instrument.held_by(item, self._culprits)]
        try:
            program = instrument.build(side, [Promotion(others, strength), ExtraFlags([flag], units=held)], False)
            return side.run_once(program, baseline.timeout(side))
        except CielError:
            return None
