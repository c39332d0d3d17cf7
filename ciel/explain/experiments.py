"""Whether a flag does what promoting one culprit does. The others stay promoted, so only it is left to differ."""

from ciel.errors import CielError
from ciel.explain.variants import Variants
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.promotion import Promotion
from ciel.localise.suspicion import is_neutral
from ciel.localise.trials import Trials
from ciel.oracle import Observation
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.flags import read

_MOST = 16


class Experiments:
    def __init__(
        self, baseline: Baseline, instrument: Instrumenter, trials: Trials, culprits: Trial, variants: Variants
    ) -> None:
        self._baseline, self._instrument, self._trials = baseline, instrument, trials
        self._culprits, self._variants = culprits, variants
        self._known: dict[tuple[int, str, tuple[str, ...]], bool] = {}

    def avoiding_flag(self, number: int, name: str, cause: Cause, function: str = "") -> str | None:
        """The flag that turns `cause` off, if it removes this culprit's difference when given to the side `name`,
        which is `good`, `bad` or `both`. CONSTANT_FOLDING needs the `function` that is folded."""
        sides = [side for side in (self._baseline.good, self._baseline.bad) if name in (side.name, "both")]
        flags = tuple(_flag_against(cause, function, side) for side in sides)
        key = number, name, flags
        if key not in self._known:
            may_try = all(flags) and len(self._known) < _MOST
            self._known[key] = may_try and self._avoids(number, dict(zip(sides, flags, strict=True)))
        return flags[-1] if self._known[key] else None

    def _avoids(self, number: int, flags: dict[BuiltSide, str]) -> bool:
        baseline, fresh, others = self._baseline, self._trials.fresh, self._culprits - {number}
        sides = list(flags)
        runs = baseline.context.runner.map(lambda side: self._run(side, others, flags[side]), sides)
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
            configuration = side.build.compiler.configuration
            return self._variants.run(side, read([*configuration.flags, flag], configuration.family.syntax))
        readings = instrument.readings[side].items()
        held = [unit.key for unit, item in readings if instrument.held_by(item, self._culprits)]
        try:
            program = instrument.build(side, [Promotion(others, strength), ExtraFlags([flag], units=held)], False)
            return side.run_once(program, baseline.timeout(side))
        except CielError:
            return None


def _flag_against(cause: Cause, function: str, side: BuiltSide) -> str:
    """Empty where there is none, and for GPU programs, which are too slow to start for each culprit."""
    family = side.build.compiler.family
    if side.build.compiler.uses_gpu or family.host_prefix:
        return ""
    if cause is Cause.CONSTANT_FOLDING:
        return f"-fno-builtin-{function}"
    if cause is Cause.ROUNDING_MODE:
        return "-frounding-math"
    rule = family.arithmetic.rules.get(cause)
    return rule.avoided_by if rule else ""
