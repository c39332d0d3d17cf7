"""The edits that promote a set of sites in one unit, and the header and runtime that the edited text calls."""

import enum
from collections.abc import Iterator, Mapping
from pathlib import Path

from ciel.promote.edits import FileEdit
from ciel.promote.exact import promote_exactly
from ciel.promote.wide import promote_widely
from ciel.source import library
from ciel.source.model import Form, Format, ParsedUnit, Site

NATIVE = Path(__file__).with_name("native")
HEADER = NATIVE / "ciel.h"
RUNTIME = NATIVE / "runtime.c"
RUNTIME_FLAGS = (
    "-O1",
    "-std=gnu99",
    "-fno-fast-math",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-builtin",
    "-foptimize-sibling-calls",
    "-fno-jump-tables",
)
RANDOM_RUNTIME = NATIVE / "random.c"
RANDOM_FLAGS = ("-O2", *RUNTIME_FLAGS[1:])
_SIMPLE_FORMATS = {Format.FLOAT, Format.DOUBLE, Format.LONG_DOUBLE, Format.INTEGER, Format.UNSIGNED}


class Strength(enum.Enum):
    EXACT = "exact"
    WIDE = "wide"


def promotion_edits(unit: ParsedUnit, promoted: Mapping[Site, int], strength: Strength) -> Iterator[FileEdit]:
    """`promoted` gives each promoted site of the unit its number."""
    if strength is Strength.EXACT:
        for site, number in promoted.items():
            yield from ((site.file, edit) for edit in promote_exactly(site, number))
        return
    for file in dict.fromkeys(site.file for site in promoted):
        sites = {site: number for site, number in promoted.items() if site.file == file}
        variables = [variable for variable in unit.variables if variable.file == file]
        yield from ((file, edit) for edit in promote_widely(sites, variables))


def header_parts(site: Site, strength: Strength) -> Iterator[str]:
    """The macros that switch on the parts of the header that `site` needs. Those parts are slow to compile."""
    composite = site.format not in _SIMPLE_FORMATS or site.operation == "sincos"
    if composite:
        yield "CIEL_GENERIC"
    rounded = site.form is Form.CALL and site.operation in library.APPROXIMATE
    if composite or (site.format is not Format.FLOAT and (rounded or strength is Strength.WIDE)):
        yield "CIEL_DOUBLE_DOUBLE"
