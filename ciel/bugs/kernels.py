"""Finds an uninitialised local where the good side runs on a GPU, so that its values cannot be varied at run time.

Setting a variable that is always written before it is read changes nothing. So if setting some to zero removes a gross
difference, they were read unset. The check costs one round, and each variable found a bisection.
"""

from collections.abc import Sequence

from ciel.bugs.repairs import Repairs, Variant, scan
from ciel.bugs.suspects import Fault, Suspect
from ciel.instrument.builder import Instrumenter
from ciel.oracle import Observation
from ciel.result import Evidence
from ciel.search import Ending
from ciel.sides.baseline import Baseline
from ciel.sides.bisecting import fewest
from ciel.sides.built import BuiltSide

_ZEROED = Variant(sought=Fault.UNINITIALISED, defines=("CIEL_INITIALISE",))
_MOST_FOUND = 6
_LIKELIER = 8.0


def find_unset_locals(baseline: Baseline, instrument: Instrumenter) -> tuple[Evidence, ...]:
    """`instrument` must have read the units to look in."""
    context, sides = baseline.context, [baseline.good, baseline.bad]
    readings = instrument.readings[baseline.good].items()
    scanned = (item for unit, reading in readings for item in scan(baseline.good, unit, reading, Fault.UNINITIALISED))
    suspects = [item for item in dict.fromkeys(scanned) if _is_private_local(item)]
    if not suspects:
        return ()
    context.announce("looking for uninitialised variables")

    def observe(chosen: Sequence[int], changed: Sequence[BuiltSide]) -> list[Observation]:
        def run(side: BuiltSide) -> Observation:
            if side not in changed:
                return baseline.plain_run(side)
            program = instrument.build(side, [Repairs(_ZEROED, {index: suspects[index] for index in chosen})])
            return side.run_once(program, baseline.timeout(side))

        return context.runner.map(run, sides)

    everything = list(range(len(suspects)))
    runs = observe(everything, sides)
    if baseline.judge.distance(*runs).is_gross:
        return ()
    moves = [baseline.judge.distance(baseline.plain_run(side), run) for side, run in zip(sides, runs, strict=True)]
    changed = [side for side, move in zip(sides, moves, strict=True) if move.is_gross] or sides

    def repairs(chosen: list[int]) -> bool:
        return chosen == everything or not baseline.judge.distance(*observe(chosen, changed)).is_gross

    updated = _first_updated(suspects, instrument)
    ending, found = fewest(
        context,
        everything,
        repairs,
        most=_MOST_FOUND,
        weight=lambda index: _LIKELIER if index in updated else 1.0,
        suspect=_LIKELIER,
    )
    outcome = "is used uninitialised: the sides differ by little or nothing once it is set to zero"
    if ending is Ending.MINIMAL:
        return tuple(suspects[index].evidence(f"{suspects[index].subject} {outcome}") for index in found)
    return (Evidence(kind=Fault.UNINITIALISED.value, detail=f"a local variable {outcome}"),)


def _is_private_local(suspect: Suspect) -> bool:
    """Not an allocation, a member or a result; nor shared memory, which every thread would set at any time."""
    return suspect.subject.startswith("`") and "__shared__" not in (suspect.evidence("").source or "")


def _first_updated(suspects: Sequence[Suspect], instrument: Instrumenter) -> set[int]:
    """The indices of the variables whose first use in the text reads them, or adds to them."""
    likely = set()
    for reading in (item for readings in instrument.readings.values() for item in readings.values()):
        for variable in reading.parsed.variables:
            writes = [write.value.span[1] for write in variable.writes if not write.operator]
            uses = [span[0] for span in variable.reads] + [w.value.span[0] for w in variable.writes if w.operator]
            if variable.body is None and uses and min(uses) < min(writes, default=min(uses) + 1):
                likely.add((variable.file, f"`{variable.name}`"))
    return {index for index, item in enumerate(suspects) if (item.file, item.subject) in likely}
