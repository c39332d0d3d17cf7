"""Sites that the bad side's machine code points to. A hint only orders the search."""

import enum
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


class Hint(enum.Enum):
    FUSED = enum.auto()
    ESTIMATED = enum.auto()
    VECTORISED = enum.auto()


def hinted_sites(baseline: Baseline, instrument: Instrumenter) -> dict[int, Hint]:
    build, runner, catalogue = baseline.bad.build, baseline.context.runner, instrument.catalogue
    if len(catalogue.sites) < _WORTH_A_COMPILE:
        return {}
    readings = {unit: reading for unit, reading in instrument.readings[baseline.bad].items() if reading.sites}
    listings = runner.map(lambda unit: instructions(build, unit, runner), readings)
    found = {}
    for reading, listing in zip(readings.values(), listings, strict=True):
        paths = {name: Path(os.path.realpath(file.path)) for name, file in reading.parsed.files.items()}
        for site in reading.parsed.sites:
            number = catalogue.numbers[site.key]
            if hint := _hint(site, listing.get((paths[site.file], catalogue.line(number)), ())):
                found[number] = hint
    return found


def _hint(site: Site, emitted: Sequence[str]) -> Hint | None:
    text = "\n".join(emitted)
    if site.operation == "div" and "mul" in text and not _DIVISION.search(text):
        return Hint.ESTIMATED
    if site.operation in ("div", "sqrt", *library.APPROXIMATE):
        return Hint.ESTIMATED if _ESTIMATE.search(text) else None
    if site.accumulates and site.in_loop and _PACKED.search(text):
        return Hint.VECTORISED
    return Hint.FUSED if site.operation in ("add", "sub") and _FUSED.search(text) else None
