"""Sites that the bad side's machine code points to. A hint only orders the search."""

import enum
import os
from collections.abc import Sequence
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.machine import instructions as code
from ciel.program.listing import Listing, instructions
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.source import library
from ciel.source.model import Site
from ciel.toolchain.unit import Unit

_WORTH_A_COMPILE = 150
"""With fewer sites, the trials that hints would save cost less than the hints."""


class Hint(enum.Enum):
    FUSED = enum.auto()
    ESTIMATED = enum.auto()
    VECTORISED = enum.auto()


def listing_of(instrument: Instrumenter, side: BuiltSide, unit: Unit) -> Listing:
    """Of a unit that has been read. Made once in a job."""
    context, lean = side.context, instrument.readings[side][unit].dialect.lean
    listing: Listing = context.shared.get(
        ("listing", side, unit), lambda: instructions(side.build, unit, context.runner, lean)
    )
    return listing


def hinted_sites(baseline: Baseline, instrument: Instrumenter, slow_trials: bool = False) -> dict[int, Hint]:
    runner, catalogue = baseline.context.runner, instrument.catalogue
    if len(catalogue.sites) < _WORTH_A_COMPILE and not slow_trials:
        return {}
    readings = {unit: reading for unit, reading in instrument.readings[baseline.bad].items() if reading.sites}
    listings = runner.map(lambda unit: listing_of(instrument, baseline.bad, unit), readings)
    found = {}
    for reading, listing in zip(readings.values(), listings, strict=True):
        paths = {name: Path(os.path.realpath(file.path)) for name, file in reading.parsed.files.items()}
        for site in reading.parsed.sites:
            number = catalogue.numbers[site.key]
            if hint := _hint(site, listing.get((paths[site.file], catalogue.line(number)), ())):
                found[number] = hint
    return found


def _hint(site: Site, emitted: Sequence[str]) -> Hint | None:
    if site.operation == "div" and code.find(code.PRODUCT, emitted) and not code.find(code.DIVISION, emitted):
        return Hint.ESTIMATED
    if site.operation in ("div", "sqrt", *library.APPROXIMATE):
        return Hint.ESTIMATED if code.find(f"{code.ESTIMATE}|{code.VECTOR_CALL}", emitted) else None
    if site.accumulates and site.in_loop and code.find(f"{code.PACKED_SUM}|{code.PACKED_PRODUCT}", emitted):
        return Hint.VECTORISED
    return Hint.FUSED if site.operation in ("add", "sub") and code.find(code.FUSED, emitted) else None
