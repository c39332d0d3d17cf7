"""Sites that the bad side's machine code or flags point to. A hint only orders the search."""

import enum
import math
import os
from collections.abc import Sequence
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.machine import instructions as code
from ciel.program.listing import Listing, instructions
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source import lexer, library
from ciel.source.compensation import compensated
from ciel.source.model import Site
from ciel.source.text import SourceFile
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.unit import Unit

_WORTH_A_COMPILE = 150
"""With fewer sites, the trials that hints would save cost less than the hints."""


class Hint(enum.Enum):
    FUSED = enum.auto()
    ESTIMATED = enum.auto()
    VECTORISED = enum.auto()
    CANCELLED = enum.auto()
    """A step of a compensated sum, which a compiler that may regroup can take for zero."""


def listing_of(instrument: Instrumenter, side: BuiltSide, unit: Unit) -> Listing:
    """Of a unit that has been read. Made once in a job."""
    context, lean = side.context, instrument.readings[side][unit].dialect.lean
    listing: Listing = context.shared.get(
        ("listing", side, unit), lambda: instructions(side.build, unit, context.runner, lean)
    )
    return listing


def hinted_sites(baseline: Baseline, instrument: Instrumenter, slow_trials: bool = False) -> dict[int, Hint]:
    runner, catalogue = baseline.context.runner, instrument.catalogue
    build = baseline.bad.build
    readings = {unit: reading for unit, reading in instrument.readings[baseline.bad].items() if reading.sites}
    is_free = all(unit in build.compiler_of(unit).assembly for unit in readings)
    if len(catalogue.sites) < _WORTH_A_COMPILE and not (slow_trials or is_free):
        return {}
    listings = runner.map(lambda unit: listing_of(instrument, baseline.bad, unit), readings)
    found = {}
    for (unit, reading), listing in zip(readings.items(), listings, strict=True):
        paths = {name: Path(os.path.realpath(file.path)) for name, file in reading.parsed.files.items()}
        sites = {catalogue.numbers[site.key]: site for site in reading.parsed.sites}
        products = {(site.file, catalogue.line(number)) for number, site in sites.items() if site.operation == "mul"}
        for number, site in sites.items():
            line = catalogue.line(number)
            emitted = listing.get((paths[site.file], line), ())
            if _is_by_reciprocal(site, reading.parsed.files[site.file], emitted, (site.file, line) in products):
                found[number] = Hint.ESTIMATED
            elif hint := _hint(site, emitted):
                found[number] = hint
        if Cause.REASSOCIATION in build.compiler_of(unit).allowed(False, unit):
            found |= {catalogue.numbers[key]: Hint.CANCELLED for key in compensated(reading.parsed)}
    return found


def _is_by_reciprocal(site: Site, file: SourceFile, emitted: Sequence[str], has_product: bool) -> bool:
    """Whether it is a division that became an inexact product. `has_product` is of its line as written. The division
    that makes a reciprocal outside a loop stays on that line."""
    if site.operation != "div" or not code.find(code.PRODUCT, emitted):
        return False
    begin, end = map(file.index, site.operands[-1].core)
    word = file.expanded[begin:end]
    divisor = float(word) if word.isdecimal() else lexer.literal_value(word)
    is_exact = divisor is not None and math.frexp(divisor)[0] == 0.5
    return not is_exact and not (has_product and code.find(code.DIVISION, emitted))


def _hint(site: Site, emitted: Sequence[str]) -> Hint | None:
    if site.operation in ("div", "sqrt", *library.APPROXIMATE):
        return Hint.ESTIMATED if code.find(f"{code.ESTIMATE}|{code.VECTOR_CALL}", emitted) else None
    if site.accumulates and site.in_loop and code.find(f"{code.PACKED_SUM}|{code.PACKED_PRODUCT}", emitted):
        return Hint.VECTORISED
    return Hint.FUSED if site.operation in ("add", "sub") and code.find(code.FUSED, emitted) else None
