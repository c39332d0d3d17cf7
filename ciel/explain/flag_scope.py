"""Whether the flag that avoids a difference is needed only for the files that hold the culprits.

The rest of a large program then keeps its speed. It costs one compilation of those files, a link and a run.
"""

from dataclasses import replace

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.result import Flags
from ciel.search import Trial
from ciel.sides.baseline import Baseline


def with_files(flags: Flags | None, baseline: Baseline, instrument: Instrumenter, sites: Trial) -> Flags | None:
    """As it was if other files need the flag too, or the link does."""
    side = next((side for side in (baseline.good, baseline.bad) if flags and side.name == flags.avoid_side), None)
    if not (flags and flags.avoid and side) or flags.avoid_without or side.build.compiler.uses_gpu:
        return flags
    readings = instrument.readings[side]
    holders = {unit.key: item.parsed.main for unit, item in readings.items() if instrument.held_by(item, sites)}
    if not 0 < len(holders) < len(side.build.units):
        return flags
    try:
        program = instrument.build(side, [ExtraFlags(flags.avoid, (), holders.keys())])
    except BuildError:
        return flags
    runs = {other: baseline.plain_run(other) for other in (baseline.good, baseline.bad)}
    runs[side] = side.run_once(program, baseline.timeout(side))
    return replace(flags, avoid_files=tuple(sorted(set(holders.values())))) if baseline.agree(*runs.values()) else flags
