"""Sites that the bad side's machine code points to. A hint only orders the search."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.program.listing import instructions
from ciel.sides.baseline import Baseline
from ciel.source import library
from ciel.source.model import Site

_WORTH_A_COMPILE = 150
"""With fewer sites, the trials that hints would save cost less than the hints."""

_FUSED = re.compile(r"\b(vfn?m(add|sub)|fn?m(add|sub|l[as])\b|fma\.|v_fmac?_)")
_ESTIMATE = re.compile(r"\bv?(rcp|rsqrt)|\.approx|\.full|_ZGV|__svml")
_PACKED = re.compile(r"\bv?(add|sub|mul|fn?m\w+)p[sd]\b")
_DIVISION = re.compile(r"div")


def hinted_sites(baseline: Baseline, instrument: Instrumenter) -> frozenset[int]:
    build, runner, catalogue = baseline.bad.build, baseline.context.runner, instrument.catalogue
    if len(catalogue.sites) < _WORTH_A_COMPILE:
        return frozenset()
    readings = {unit: reading for unit, reading in instrument.readings[baseline.bad].items() if reading.sites}
    listings = runner.map(lambda unit: instructions(build, unit, runner), readings)
    found = set()
    for reading, listing in zip(readings.values(), listings, strict=True):
        paths = {name: Path(os.path.realpath(file.path)) for name, file in reading.parsed.files.items()}
        for site in reading.parsed.sites:
            number = catalogue.numbers[site.key]
            if _points_to(site, listing.get((paths[site.file], catalogue.line(number)), ())):
                found.add(number)
    return frozenset(found)


def _points_to(site: Site, emitted: Sequence[str]) -> bool:
    text = "\n".join(emitted)
    if site.operation == "div":
        return bool(_ESTIMATE.search(text)) or ("mul" in text and not _DIVISION.search(text))
    if site.operation == "sqrt" or site.operation in library.APPROXIMATE:
        return bool(_ESTIMATE.search(text))
    if site.accumulates and site.in_loop and _PACKED.search(text):
        return True
    return site.operation in ("add", "sub") and bool(_FUSED.search(text))
