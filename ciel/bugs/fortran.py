"""The checks for bugs in Fortran. As in C, each ends in a repair that makes the two sides agree."""

from dataclasses import replace

from ciel.bugs.fortran_suspects import ZERO
from ciel.bugs.repairs import Repairer, Variant
from ciel.bugs.suspects import Fault, Suspect
from ciel.promote.edits import Replace
from ciel.result import Evidence

_OTHER_VALUES = (" = 7", " = -123456789")


def find_fortran_bug(repairer: Repairer) -> list[Evidence]:
    """Where strict arithmetic settles the difference, a clamped subscript or a copied argument could only be in the
    optimiser's way."""
    found = _uninitialised(repairer)
    if found or not repairer.differs_when_strict:
        return found
    return _out_of_bounds(repairer) or _aliased(repairer) or _skipped(repairer)


def _variant(repairer: Repairer, sought: Fault, runtime: str | None = None) -> Variant:
    return Variant(suspects=repairer.suspects(sought, repairer.fortran_keys), sought=sought, runtime=runtime)


def _uninitialised(repairer: Repairer) -> list[Evidence]:
    variant = _variant(repairer, Fault.UNINITIALISED)
    found = repairer.repair(variant)
    shown = [item for item in found if _matters(repairer, variant, found, item)]
    detail = "is used uninitialised: the output depends on what it happens to hold, "
    if shown and _needs_saving(repairer, replace(variant, suspects=found)):
        detail += "and the good side's answer needs its value from the call before. Both sides give that answer once "
        detail += "local variables are saved: add SAVE. Setting it to zero gives another answer"
    else:
        detail += "and the sides agree once it is set to zero"
    return [item.evidence(f"{item.subject} {detail}") for item in shown]


def _needs_saving(repairer: Repairer, zeroing: Variant) -> bool:
    """Whether zeroing changes the good side's answer, and static storage gives that answer to both sides."""
    good = repairer.baseline.good
    zeroed = repairer.observe(zeroing, [good]) if good in repairer.host_sides else None
    if not zeroed or good not in repairer.changed_sides(zeroed):
        return False
    saved = repairer.observe(Variant(("-fno-automatic",)))
    return saved is not None and repairer.is_repaired(saved) and good not in repairer.changed_sides(saved)


def _matters(repairer: Repairer, variant: Variant, found: list[Suspect], suspect: Suspect) -> bool:
    """Whether another first value gives another output."""
    side, (edit,) = repairer.host_sides[0], suspect.edits
    assert isinstance(edit, Replace)
    zero = repairer.observe(replace(variant, suspects=found), [side])
    for value in _OTHER_VALUES:
        changed = replace(suspect, edits=(replace(edit, text=edit.text.removesuffix(ZERO) + value),))
        repairer.numbers.setdefault(changed, len(repairer.numbers) + 1)
        other = repairer.observe(replace(variant, suspects=[changed, *(set(found) - {suspect})]), [side])
        if zero and other and not repairer.baseline.repeats(zero[side], other[side]):
            return True
    return False


def _out_of_bounds(repairer: Repairer) -> list[Evidence]:
    variant = _variant(repairer, Fault.INDEX, "bounds.c")
    log = repairer.context.runner.folder("bounds") / "log"
    log.touch()
    if variant.suspects:
        repairer.observe(replace(variant, env={"CIEL_BOUNDS": str(log)}), repairer.host_sides[:1])
    seen = {int(number): values for number, *values in map(str.split, log.read_text().splitlines())}
    outside = {item: seen[repairer.numbers[item]] for item in variant.suspects if repairer.numbers[item] in seen}

    def described(item: Suspect) -> str:
        return "{} is out of bounds (index {}, of {} to {})".format(item.subject, *outside[item])

    found = repairer.repair(replace(variant, suspects=list(outside)))
    for item in [] if found else list(outside)[:3]:
        place = f"{item.file}:{item.lines[0]}"
        repairer.context.warn(f"{place}: {described(item)}, but that was not shown to be why the sides differ")
    return [item.evidence(f"{described(item)}; the sides agree once the index is kept in range") for item in found]


def _aliased(repairer: Repairer) -> list[Evidence]:
    """Copying the argument that is written would lose the result on both sides alike. So a repair counts only if it
    gives what one side gave before, as it does where the optimiser has worked from a copy."""
    variant = _variant(repairer, Fault.ARGUMENTS)
    for item in variant.suspects:
        runs = repairer.observe(replace(variant, suspects=[item]))
        if runs and repairer.is_repaired(runs) and len(repairer.changed_sides(runs)) < len(repairer.host_sides):
            detail = (
                "shares memory with another argument of this call, and one of them is changed, which Fortran forbids"
            )
            return [item.evidence(f"{item.subject} {detail}; the sides agree once a copy is passed")]
    return []


def _skipped(repairer: Repairer) -> list[Evidence]:
    detail = (
        "has a side effect, and a compiler may leave it out when the other operand of .and. or .or. decides the "
        "result; the sides agree once it is always called. Call it in a statement of its own"
    )
    found = repairer.repair(_variant(repairer, Fault.ORDER))
    return [item.evidence(f"{item.subject} {detail}") for item in found]
