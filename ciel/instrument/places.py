"""Turns sites into what a result says about them."""

import itertools
from collections.abc import Iterable

from ciel.instrument.builder import Instrumenter
from ciel.instrument.reading import Catalogue
from ciel.result import Culprit, Located, Part, Skipped
from ciel.source.model import Form, Format, Site
from ciel.source.text import Place, SourceFile, Span

_TYPES = {
    Format.FLOAT: "float",
    Format.DOUBLE: "double",
    Format.LONG_DOUBLE: "long double",
    Format.INTEGER: "integer",
    Format.UNSIGNED: "integer",
    Format.BOOL: "bool",
}
_LISTED = 200


def operation_name(site: Site) -> str:
    """As a result gives it: `sub`, `sin`, `float to double`."""
    if site.conversion and site.conversion.source is not site.conversion.target:
        return f"{_TYPES[site.conversion.source]} to {_TYPES[site.conversion.target]}"
    return site.operation


def culprits(catalogue: Catalogue, sites: Iterable[int]) -> tuple[Culprit, ...]:
    """One for each stretch of text: a product and its conversion to double are one culprit."""
    places: dict[tuple[str, Place], list[Site]] = {}
    for number in sorted(sites):
        places.setdefault((catalogue.sites[number].file, catalogue.place(number)), []).append(catalogue.sites[number])
    found = []
    for (file, place), there in places.items():
        operations = map(operation_name, sorted(there, key=lambda site: site.form is Form.CONVERSION))
        found.append(_culprit(file, place, there[0].function, tuple(operations)))
    return tuple(sorted(found, key=lambda culprit: (culprit.file, culprit.line, culprit.column, -culprit.end_column)))


def culprit_at(file: SourceFile, span: Span, function: str, operations: tuple[str, ...]) -> Culprit:
    """For a stretch of text that is no site."""
    return _culprit(file.name, file.place(span, span[0]), function, operations)


def _culprit(file: str, place: Place, function: str, operations: tuple[str, ...]) -> Culprit:
    return Culprit(
        file=file,
        line=place.line,
        column=place.column,
        end_line=place.end_line,
        end_column=place.end_column,
        function=function,
        expression=place.expression,
        operations=operations,
        source=place.lines,
    )


def extent(place: Located) -> tuple[str, int, int, int, int]:
    """What two expressions share if they are one stretch of text."""
    return place.file, place.line, place.column, place.end_line, place.end_column


def by_function(catalogue: Catalogue, sites: Iterable[int], depth: int = 1) -> list[list[int]]:
    """Sites grouped by their function, or with a greater `depth` by the blocks and statements within it."""

    def holder(number: int) -> tuple[object, ...]:
        return catalogue.sites[number].file, catalogue.sites[number].regions[:depth]

    return [list(group) for _, group in itertools.groupby(sorted(sites, key=lambda n: (holder(n), n)), holder)]


def part(catalogue: Catalogue, sites: list[int], effect: float | None = None) -> Part:
    """For sites of one function."""
    first, lines = catalogue.sites[sites[0]], [catalogue.lines(number) for number in sites]
    return Part(
        file=first.file,
        function=first.function or None,
        line=min(stretch[0] for stretch in lines),
        end_line=max(stretch[-1] for stretch in lines),
        sites=len(sites),
        effect=effect,
    )


def left_out(instrument: Instrumenter, unbuildable: Iterable[int]) -> tuple[Skipped, ...]:
    catalogue = instrument.catalogue
    found = [(catalogue.sites[n].file, catalogue.place(n), "it does not compile when promoted") for n in unbuildable]
    for readings in instrument.readings.values():
        for parsed in (reading.parsed for reading in readings.values()):
            found += [
                (item.file, parsed.files[item.file].place(item.span, item.span[0]), item.reason)
                for item in parsed.left_out[:_LISTED]
            ]
    skipped = {
        Skipped(file=file, line=place.line, column=place.column, expression=place.expression[:200], reason=reason)
        for file, place, reason in found
    }
    return tuple(sorted(skipped, key=lambda item: (item.file, item.line, item.column, item.expression))[:_LISTED])
