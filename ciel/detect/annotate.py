"""Says whether each culprit meets exceptional values or only rounds, by running both sides with checks."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ciel.detect import annotate_binary, edits
from ciel.detect.checker import Checker
from ciel.errors import BuildError, CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.registers import fewer_registers
from ciel.localise.survey import Survey
from ciel.result import Birth, Culprit
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide, discard
from ciel.source.model import Form
from native_detectors.record import Event, Kind, Role, hexadecimal
from native_detectors.source.settings import EXCEPTIONAL, Settings
from native_detectors.source.table import FLUSHED, Tally

_FEW_SITES = 400
"""Up to this many, in the culprits' own units, are all checked at once. Else the others are checked only if a birth has
to be looked for."""
_SETTINGS = Settings(kinds=EXCEPTIONAL)
_ROUNDING_CAUSES = ("contraction", "reassociation", "reciprocal", "approx-function", "math-library", "excess-precision")
_NOT_FINITE = re.compile(r"(?<![a-z])(nan|inf)(inity)?(?![a-z])", re.IGNORECASE)
_INFINITIES = (Kind.POSITIVE_INFINITY, Kind.NEGATIVE_INFINITY)


@dataclass(frozen=True)
class _Watch:
    """What the checks saw on one side."""

    side: BuiltSide
    tallies: Sequence[Tally]
    faithful: bool
    """Whether it printed what the plain build prints."""

    def at(self, sites: Trial) -> list[Tally]:
        return [tally for tally in self.tallies if tally.site in sites]


def annotate(
    baseline: Baseline, instrument: Instrumenter, sites: Trial, survey: Survey | None = None
) -> Callable[[Culprit], Culprit]:
    """Runs the checks, and returns what adds their findings to a culprit at `sites`, best once its cause is known.
    If the checks fail, that leaves the culprit as it is. A good side that was surveyed may need no checks."""
    context = baseline.context
    context.announce("looking for exceptions")
    checker = Checker(instrument, _SETTINGS)
    is_uneventful = survey is not None and survey.is_uneventful(sites)
    is_unlikely = is_uneventful and not _shows_in_output(baseline)

    def watched(side: BuiltSide) -> _Watch:
        if side is baseline.good and is_uneventful:
            return _Watch(side, (), faithful=True)
        return _watch(baseline, checker, side, sites, is_unlikely)

    try:
        watches = context.runner.map(watched, (baseline.good, baseline.bad))
    except (CielError, OSError) as error:
        context.warn(f"the culprits could not be checked for exceptions: {error}")
        return lambda culprit: culprit
    good, bad = watches
    real = _real_events(baseline) if not bad.faithful and annotate_binary.is_wanted(baseline) else []
    on_good_side = [checker.event(tally) for tally in good.tallies] if real else []

    def annotated(culprit: Culprit) -> Culprit:
        own = _sites_of(culprit, instrument, sites)
        culprit = _annotated(baseline, checker, culprit, own, watches)
        if not real or _shares_lines(culprit, instrument, own):
            return culprit
        more = annotate_binary.with_real_events(culprit, real, on_good_side)
        on_bad_side = set(more.exceptions or ()) - set(culprit.exceptions or ()) | set(culprit.bad_exceptions or ())
        return replace(more, bad_exceptions=_listed(set(map(Kind, on_bad_side))))

    return annotated


def _real_events(baseline: Baseline) -> list[Event]:
    try:
        return annotate_binary.real_events(baseline)
    except (CielError, OSError) as error:
        baseline.context.warn(f"the bad side's machine code could not be checked for exceptions: {error}")
        return []


def _sites_of(culprit: Culprit, instrument: Instrumenter, sites: Trial) -> Trial:
    def holds(number: int) -> bool:
        place = instrument.catalogue.place(number)
        same = all(
            getattr(place, name) == getattr(culprit, name) for name in ("line", "column", "end_line", "end_column")
        )
        return same and instrument.catalogue.sites[number].file == culprit.file

    return frozenset(filter(holds, sites))


def _shares_lines(culprit: Culprit, instrument: Instrumenter, own: Trial) -> bool:
    """Whether a call or a division beside it could be what makes an exception on its lines."""
    catalogue = instrument.catalogue
    return any(
        number not in own and site.file == culprit.file and culprit.line <= catalogue.line(number) <= culprit.end_line
        for number, site in catalogue.sites.items()
        if site.form is Form.CALL or site.operation == "div"
    )


def _watch(baseline: Baseline, checker: Checker, side: BuiltSide, sites: Trial, is_unlikely: bool) -> _Watch:
    """If an exception `is_unlikely`, so is the need to look for its birth."""
    everything, catalogue = checker.checkable(side), checker.catalogue
    readings = checker.instrument.readings[side].values()
    held = frozenset().union(*(checker.instrument.held_by(reading, sites) for reading in readings))
    others = [reading for reading in readings if not checker.instrument.held_by(reading, sites)]
    if any(edits.can_occur(catalogue.sites[number]) for number in held - everything):
        raise CielError("a call outside any function cannot be checked")
    if is_unlikely or len(everything) > _FEW_SITES or any(reading.sites for reading in others):
        watch = _run(baseline, checker, side, sites & everything)
        if all(_origin_of(tally, watch.at(sites)) for tally in watch.at(sites)):
            return watch
    try:
        return _run(baseline, checker, side, everything)
    except BuildError:
        return _run(baseline, checker, side, sites & everything)


def _run(baseline: Baseline, checker: Checker, side: BuiltSide, sites: Trial, flags: Sequence[str] = ()) -> _Watch:
    program = checker.program(side, sites, flags)
    try:
        checked = checker.run(side, program, baseline.timeout(side))
    finally:
        discard(program)
    if checked.lacked_registers and not flags:
        return _run(baseline, checker, side, sites, fewer_registers(side))
    kernels = any(
        item.parsed.has_kernels and checker.instrument.held_by(item, sites)
        for item in checker.instrument.readings[side].values()
    )
    unseen = kernels and side.build.compiler.uses_gpu and not checked.tables.gpus
    if unseen or checked.lacked_registers or checked.tables.gpu_error or not checked.tables.processes:
        raise CielError(f"the checks did not run on the {side.name} side")
    return _Watch(side, checked.tables.tallies, not checker.instrument.disturbance(side, checked.observation).changed)


def _annotated(
    baseline: Baseline, checker: Checker, culprit: Culprit, sites: Trial, watches: Sequence[_Watch]
) -> Culprit:
    seen = [watch for watch in watches if watch.at(sites)]
    constants = [site for number in sites if (site := checker.catalogue.sites[number]).form is Form.CONSTANT]
    written = {Kind.NAN if site.operation == "nan" else Kind.POSITIVE_INFINITY for site in constants}
    good, bad = (written | {tally.event.kind for tally in watch.at(sites)} for watch in watches)
    flushing = [watch for watch in seen if any(tally.event.detail == FLUSHED for tally in watch.at(sites))]
    return replace(
        culprit,
        exceptions=_listed(good | bad),
        good_exceptions=_listed(good),
        bad_exceptions=_listed(bad),
        divergence="exception" if constants else _divergence(baseline, culprit, sites, watches),
        exception_side=_named(watches if constants else seen),
        flushed_side=_named(flushing),
        birth=next((birth for watch in seen[::-1] if (birth := _birth(checker, watch, sites))), None),
    )


def _listed(kinds: Collection[Kind]) -> tuple[str, ...]:
    return tuple(kind.value for kind in Kind if kind in kinds)


def _named(watches: Sequence[_Watch]) -> str | None:
    return "both" if len(watches) > 1 else watches[0].side.name if watches else None


def _divergence(baseline: Baseline, culprit: Culprit, sites: Trial, watches: Sequence[_Watch]) -> str:
    good, bad = (_summary(watch.at(sites)) for watch in watches)
    if good != bad:
        return "exception"
    in_output = _shows_in_output(baseline)
    if good:  # Both sides meet them alike, so they may have nothing to do with it.
        return "rounding" if culprit.cause in _ROUNDING_CAUSES and not in_output else "exception"
    # A check stops the compiler from reordering, and so from making an intermediate value that overflows.
    hidden = in_output and culprit.cause != "contraction" and not all(watch.faithful for watch in watches)
    return "unknown" if hidden and not any(watch.tallies for watch in watches) else "rounding"


def _shows_in_output(baseline: Baseline) -> bool:
    found = baseline.judge.differences(baseline.good_run, baseline.bad_run)
    return any(_not_finite(item.good) != _not_finite(item.bad) for item in found)


def _not_finite(text: str) -> list[str]:
    return [word.lower() for word, _ in _NOT_FINITE.findall(text)]


def _summary(tallies: Iterable[Tally]) -> set[tuple[object, ...]]:
    events = ((tally.site, tally.event) for tally in tallies)
    return {(site, event.kind, event.role, event.detail, event.count) for site, event in events}


def _origin_of(tally: Tally, tallies: Sequence[Tally]) -> Tally | None:
    """Values are not tracked. Of the origins of this kind that came before, it takes one that first made this very
    value, and else the latest."""
    event = tally.event
    kinds = _INFINITIES if event.kind in _INFINITIES else (event.kind,)
    before = tallies[: tallies.index(tally) + 1]
    origins = [item for item in before if item.event.role is Role.ORIGIN and item.event.kind in kinds]
    if event.role is Role.ORIGIN:
        return tally
    given = {hexadecimal(value) for value in event.operands if not math.isnan(value)}
    same = [item for item in origins if item.event.result is not None and hexadecimal(item.event.result) in given]
    return (same or origins)[-1] if origins else None


def _birth(checker: Checker, watch: _Watch, sites: Trial) -> Birth | None:
    first = watch.at(sites)[0]
    if not (origin := _origin_of(first, watch.tallies)):
        return None
    event = checker.event(origin)
    assert event.file and event.line and event.column and event.expression is not None
    return Birth(
        side=watch.side.name,
        kind=event.kind.value,
        file=event.file,
        line=event.line,
        column=event.column,
        function=event.function,
        expression=event.expression,
        at_culprit=origin.site in sites,
    )
