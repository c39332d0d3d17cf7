"""Which routines a program defines and which it takes from outside, by the symbols of its objects."""

from collections.abc import Iterator

from ciel.machine.elf import LOCAL, Elf, Symbol
from ciel.sides.built import BuiltSide


def _symbols(side: BuiltSide) -> Iterator[Symbol]:
    for path in side.build.objects.values():
        yield from (symbol for symbol in Elf(path.read_bytes()).symbols() if symbol.binding != LOCAL)


def defined_symbols(side: BuiltSide) -> set[str]:
    return {symbol.name for symbol in _symbols(side) if symbol.section}


def outside_symbols(side: BuiltSide) -> set[str]:
    return {symbol.name for symbol in _symbols(side)} - defined_symbols(side)
