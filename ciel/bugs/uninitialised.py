"""Finding the uninitialised value that the difference comes from.

One build gives every slot a value that is chosen at run time. When two runs of it differ, the output depends on a slot,
and nothing about the code has changed that could explain it otherwise. Initialising just that slot then shows whether
it is what the two sides differ by.
"""

from collections.abc import Sequence

from ciel.bugs.repairs import Change, Lab
from ciel.bugs.slots import HEAP
from ciel.bugs.syntax import Fault, Spot
from ciel.bugs.varying import Varying
from ciel.result import Evidence
from ciel.sides.bisecting import fewest
from ciel.sides.built import discard

_ALLOCATORS = ("malloc", "realloc", "aligned_alloc", "posix_memalign", "_Znwm", "_Znam")
_PATTERN = "-ftrivial-auto-var-init=pattern"
_MOST_FOUND = 5
_FEW_UNITS = 8
Slot = Spot | None
"""None is every allocation that Ciel could not mark."""


def find_uninitialised(lab: Lab) -> list[Evidence]:
    if len(lab.keys) > _FEW_UNITS and not _any_sign(lab):
        return []
    spots = lab.spots(Fault.UNINITIALISED, lab.keys)
    side, flags = lab.hosts[0], ("-O0", "-fno-access-control")
    program = lab.program(side, _filling(spots, (*flags, _PATTERN))) or lab.program(side, _filling(spots, flags))
    if not program:
        return []
    varying = Varying(lab, program)
    left: list[Slot] = [None, *spots]
    found: list[list[Slot]] = []
    while len(found) < _MOST_FOUND and (group := varying.decisive(left, lambda s: [lab.numbers[s] if s else 0])):
        found.append(group)
        left = [slot for slot in left if slot is not _named(group)]
    discard(program)

    def mends(groups: Sequence[list[Slot]]) -> bool:
        return lab.mended(lab.observe(_initialising([_named(group) for group in groups])))

    needed = fewest(lab.context, found, mends)[1]
    if needed:
        return [_evidence(_named(group), "and the sides agree once it is set to zero") for group in needed]
    if found and varying.is_telling:
        return [_evidence(_named(group), "and setting it changes the answer") for group in found]
    for evidence in (_evidence(_named(group), "though that is not why the sides differ") for group in found):
        lab.context.warn(f"{evidence.file}:{evidence.line}: {evidence.detail}" if evidence.file else evidence.detail)
    return []


def _any_sign(lab: Lab) -> bool:
    """Spares a large project the reading of every unit. Flags name nothing, but show whether there is anything."""
    poisoned = Change((_PATTERN,), runtime="fill.c", wrapped=_ALLOCATORS, env=lab.table({0: 0x40}))
    runs = lab.observe(poisoned)
    return runs is None or bool(lab.moved(runs))


def _filling(spots: Sequence[Spot], flags: tuple[str, ...]) -> Change:
    return Change(flags, spots=spots, sought=Fault.UNINITIALISED, runtime="fill.c", wrapped=_ALLOCATORS)


def _initialising(slots: Sequence[Slot]) -> Change:
    """With no table, the runtime sets all that is allocated to zero."""
    named = [slot for slot in slots if slot and not _is_heap(slot)]
    flags = ("-DCIEL_INITIALISE", "-fno-access-control") if named else ()
    if any(map(_is_heap, slots)):
        return _filling(named, flags)
    return Change(flags, spots=named, sought=Fault.UNINITIALISED)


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
