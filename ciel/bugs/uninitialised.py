"""Finding the uninitialised value that the difference comes from.

One build gives every slot a value that is chosen at run time. When two runs of it differ, the output depends on a slot,
and nothing about the code has changed that could explain it otherwise. Initialising just that slot then shows whether
it is what the two sides differ by.
"""

from collections.abc import Sequence

from ciel.bugs.repairs import Repairer, Variant
from ciel.bugs.slots import HEAP
from ciel.bugs.suspects import Fault, Suspect
from ciel.bugs.varying import FilledRuns
from ciel.result import Evidence
from ciel.sides.bisecting import fewest
from ciel.sides.built import discard

_ALLOCATORS = ("malloc", "realloc", "aligned_alloc", "posix_memalign", "_Znwm", "_Znam")
_PATTERN = "-ftrivial-auto-var-init=pattern"
_MOST_FOUND = 5
_FEW_UNITS = 8
Slot = Suspect | None
"""None is every allocation that Ciel could not mark."""


def find_uninitialised(repairer: Repairer) -> list[Evidence]:
    if len(repairer.keys) > _FEW_UNITS and not _any_sign(repairer):
        return []
    suspects = repairer.suspects(Fault.UNINITIALISED, repairer.keys)
    side, flags = repairer.host_sides[0], ("-O0", "-fno-access-control")
    program = repairer.program(side, _filling(suspects, (*flags, _PATTERN)))
    program = program or repairer.program(side, _filling(suspects, flags))
    if not program:
        return []
    filled = FilledRuns(repairer, program)
    left: list[Slot] = [None, *suspects]
    found: list[list[Slot]] = []
    while len(found) < _MOST_FOUND and (group := filled.decisive(left, lambda s: [repairer.numbers[s] if s else 0])):
        found.append(group)
        left = [slot for slot in left if slot is not _named(group)]
    discard(program)

    def repairs(groups: Sequence[list[Slot]]) -> bool:
        return repairer.repairs(_initialising([_named(group) for group in groups]))

    needed = fewest(repairer.context, found, repairs)[1]
    if needed:
        return [_evidence(_named(group), "and the sides agree once it is set to zero") for group in needed]
    if found and filled.dependence_suffices:
        return [_evidence(_named(group), "and setting it changes the answer") for group in found]
    for item in (_evidence(_named(group), "though that is not why the sides differ") for group in found):
        repairer.context.warn(f"{item.file}:{item.line}: {item.detail}" if item.file else item.detail)
    return []


def _any_sign(repairer: Repairer) -> bool:
    """Spares a large project the reading of every unit. Flags name nothing, but show whether there is anything."""
    poisoned = Variant((_PATTERN,), runtime="fill.c", wrapped=_ALLOCATORS, env=repairer.table({0: 0x40}))
    runs = repairer.observe(poisoned)
    return runs is None or bool(repairer.changed_sides(runs))


def _filling(suspects: Sequence[Suspect], flags: tuple[str, ...]) -> Variant:
    return Variant(flags, suspects=suspects, sought=Fault.UNINITIALISED, runtime="fill.c", wrapped=_ALLOCATORS)


def _initialising(slots: Sequence[Slot]) -> Variant:
    """With no table, the runtime sets all that is allocated to zero."""
    named = [slot for slot in slots if slot and not _is_heap(slot)]
    flags = ("-DCIEL_INITIALISE", "-fno-access-control") if named else ()
    if any(map(_is_heap, slots)):
        return _filling(named, flags)
    return Variant(flags, suspects=named, sought=Fault.UNINITIALISED)


def _is_heap(slot: Slot) -> bool:
    return slot is None or slot.subject.startswith(HEAP)


def _named(group: Sequence[Slot]) -> Slot:
    """A member of an object on the heap matters together with its allocation, and says more."""
    return min(group, key=_is_heap)


def _evidence(slot: Slot, outcome: str) -> Evidence:
    detail = (
        f"{slot.subject if slot else 'memory from malloc or new'} is used uninitialised: the output depends on what"
    )
    detail += f" it happens to hold, {outcome}"
    return slot.evidence(detail) if slot else Evidence(kind=Fault.UNINITIALISED.value, detail=detail)
