"""Finds the places in a unit where a kind of fault could be."""

from ciel.bugs import slots, spots
from ciel.bugs.syntax import Fault, Spot, Tree
from ciel.errors import CielError
from ciel.instrument.dialect import Dialect
from ciel.sides.built import BuiltSide
from ciel.source.libclang import TranslationUnit
from ciel.toolchain.unit import Unit


def scan(side: BuiltSide, unit: Unit, dialect: Dialect, fault: Fault) -> tuple[Spot, ...]:
    """All that a sanitizer checks comes with `Fault.OVERFLOW`."""
    found: list[Spot] = []
    try:
        with TranslationUnit(unit.source, dialect.flags() or (), {}) as parsed:
            tree = Tree(parsed, unit.source, side.build.root)
            for function in tree.functions():
                match fault:
                    case Fault.UNINITIALISED:
                        found += slots.slots(tree, function, dialect.is_c)
                    case Fault.ALIASING:
                        found += spots.accesses(function)
                    case Fault.ORDER:
                        found += spots.calls(function)
                    case _:
                        found += spots.operations(function, dialect.is_c)
            return tuple(dict.fromkeys(found))
    except CielError:
        return ()
