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
from ciel.source.model import ParsedUnit, Site, SiteKey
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
    found: dict[int, Hint] = {}
    for (unit, reading), listing in zip(readings.items(), listings, strict=True):
        hints = _in_unit(reading.parsed, listing, build.compiler_of(unit).allowed(False, unit))
        found |= {catalogue.numbers[key]: hint for key, hint in hints.items()}
    return found


def _in_unit(parsed: ParsedUnit, listing: Listing, allowed: frozenset[Cause]) -> dict[SiteKey, Hint]:
    """`allowed` is what the flags allow on the host."""
    paths = {name: Path(os.path.realpath(file.path)) for name, file in parsed.files.items()}
    lines = {site.key: (paths[site.file], parsed.files[site.file].line(site.operator[0])) for site in parsed.sites}
    with_products = {lines[site.key] for site in parsed.sites if site.operation == "mul"}
    found = {}
    for site in parsed.sites:
        emitted = listing.get(lines[site.key], ())
        if site.operation == "div" and code.find(code.PRODUCT, emitted) and not _is_exact(site, parsed):
            # The division that makes a reciprocal outside a loop stays on this line.
            is_hoisted = Cause.RECIPROCAL in allowed and lines[site.key] not in with_products
            if is_hoisted or not code.find(code.DIVISION, emitted):
                found[site.key] = Hint.ESTIMATED
        if hint := _hint(site, emitted):
            found[site.key] = hint
    return found | dict.fromkeys(compensated(parsed) if Cause.REASSOCIATION in allowed else (), Hint.CANCELLED)


def _is_exact(division: Site, parsed: ParsedUnit) -> bool:
    """Whether its divisor is a power of two, written as a literal."""
    file = parsed.files[division.file]
    begin, end = map(file.index, division.operands[-1].core)
    word = file.expanded[begin:end]
    divisor = float(word) if word.isdecimal() else lexer.literal_value(word)
    return divisor is not None and math.frexp(divisor)[0] == 0.5


def _hint(site: Site, emitted: Sequence[str]) -> Hint | None:
    if site.operation in ("div", "sqrt", *library.APPROXIMATE):
        return Hint.ESTIMATED if code.find(f"{code.ESTIMATE}|{code.VECTOR_CALL}", emitted) else None
    if site.accumulates and site.in_loop and code.find(f"{code.PACKED_SUM}|{code.PACKED_PRODUCT}", emitted):
        return Hint.VECTORISED
    return Hint.FUSED if site.operation in ("add", "sub") and code.find(code.FUSED, emitted) else None
