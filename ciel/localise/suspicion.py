"""How likely each site is to be a culprit. It orders the search, and so decides between sets that are each minimal."""

from collections.abc import Iterable, Mapping

from ciel.instrument.reading import Catalogue
from ciel.localise.survey import Seen
from ciel.search import Entry
from ciel.source import library
from ciel.source.model import Form, Format, Site

SUSPECT = 20.0
"""The weight from which a site is suspected on evidence, and not only for its kind."""

_BY_OPERATION = {"div": 5.0, "sqrt": 3.0, "fma": 2.0, "mul": 2.0, "add": 2.0, "sub": 2.0, "sincos": 6.0}
_BY_OPERATION |= dict.fromkeys(library.APPROXIMATE, 6.0)
_BY_OPERATION |= dict.fromkeys(("isnan", "isinf", "isfinite", "fpclassify", "isnormal", "signbit"), 5.0)
_BY_OPERATION |= dict.fromkeys(library.SUMS, 7.0)
_SUMS = ("add", "sub")
_FEW_STATEMENTS = 2


def is_neutral(site: Site) -> bool:
    """Whether promoting it exactly is known to change nothing in a strict build."""
    if site.form is Form.CALL:
        return site.operation in library.EXACT or site.operation in library.TESTS
    if site.is_fortran and site.form in (Form.ALGORITHM, Form.LITERAL):
        return False
    return site.format not in (Format.COMPLEX_FLOAT, Format.COMPLEX_DOUBLE, Format.GENERIC)


def weight(site: Site, seen: Seen, is_term: bool) -> float:
    """An operation that rounds comes before one that only passes a value on, since promoting the second mostly helps by
    getting in the optimiser's way. `is_term` says that a sum takes its result, and so might be regrouped with it."""
    base = _BY_OPERATION.get(site.operation, 1.0 if site.form is Form.COMPARISON else 0.5)
    if site.accumulates and site.in_loop:
        base = 7.0
    elif site.fusable:
        base = 3.0 if site.operation == "mul" else 4.0
    elif is_term and site.operation in _SUMS:
        base = 3.5
    if Seen.SUBNORMAL in seen:
        return SUSPECT * (2 + base / 4)
    if seen & (Seen.INFINITY | Seen.NAN):
        tests = site.form is Form.COMPARISON or site.operation in library.TESTS or site.operation in library.COUNTS
        return SUSPECT + base if tests else 2 * base
    return base


def entries(catalogue: Catalogue, sites: Iterable[int], seen: Mapping[int, Seen], hinted: Iterable[int]) -> list[Entry]:
    """`hinted` are the sites that the machine code points to."""
    extra = dict.fromkeys(hinted, SUSPECT)
    chosen = {number: catalogue.sites[number] for number in sorted(sites)}
    terms = {(site.file, item.core) for site in chosen.values() if site.operation in _SUMS for item in site.operands}
    found = []
    for number, site in chosen.items():
        own = weight(site, seen.get(number, Seen.RAN), (site.file, site.span) in terms)
        found.append(Entry(number, (site.file, *site.regions), own + extra.get(number, 0)))
    return found


def has_favourite(among: Iterable[Entry]) -> bool:
    """Whether the evidence points to so few statements that the likeliest site is a good guess."""
    return 0 < len({entry.path for entry in among if entry.weight >= SUSPECT}) <= _FEW_STATEMENTS
