"""Which routines a program defines and which it takes from outside, by the symbols of its objects."""

from collections.abc import Collection, Iterator

from ciel.machine.elf import LOCAL, Elf, Symbol
from ciel.sides.built import BuiltSide


def _symbols(side: BuiltSide, keys: Collection[str]) -> Iterator[Symbol]:
    for path in (path for key, path in side.build.objects.items() if key in keys):
        yield from (symbol for symbol in Elf(path.read_bytes()).symbols() if symbol.binding != LOCAL)


def defined_symbols(side: BuiltSide, keys: Collection[str]) -> set[str]:
    """In the units with these keys."""
    return {symbol.name for symbol in _symbols(side, keys) if symbol.section}


def outside_symbols(side: BuiltSide, keys: Collection[str]) -> set[str]:
    return {symbol.name for symbol in _symbols(side, keys)} - defined_symbols(side, keys)
