"""Builds a side with checks at its sites, runs it, and gives each event its place."""

import math
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.detect import edits
from ciel.detect.formulas import check_formulas
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.instrument.places import operation_name
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.promotion import fortran_runtime, promoted_fortran
from ciel.instrument.registers import MOST_REGISTERS, fewer_registers
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.promote.promotion import HEADER
from ciel.search import Trial
from ciel.sides.built import BuiltSide
from ciel.source.model import Site
from ciel.source.text import Place
from ciel.toolchain import witness
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import Device
from ciel.toolchain.natives import native_digest
from native_detectors import source
from native_detectors.record import Event, Histogram, Kind
from native_detectors.source.settings import Settings
from native_detectors.source.table import Tables, Tally, read_tables

_HEADER = Path(__file__).with_name("native") / "checked.h"
_APIS: dict[Device | None, str] = {Device.NVIDIA: "cuda", Device.AMD: "hip"}
_OUT_OF_REGISTERS = 701
_EXPRESSION_KEPT = 200


@dataclass(frozen=True)
class Checked:
    """One run of a checked program."""

    observation: Observation
    tables: Tables

    @property
    def lacked_registers(self) -> bool:
        return _OUT_OF_REGISTERS in witness.launch_failures(self.observation.run.stderr)


@dataclass(frozen=True)
class Checks(Probe):
    """The probe. For a `long_run`, the checks are made quicker to run and slower to compile."""

    sites: Points
    settings: Settings
    defines: Sequence[str]
    long_run: bool

    def points(self) -> Points:
        return self.sites

    def change(self, target: Target, points: Points) -> Change:
        sites, files, settings = target.sites(points), target.parsed.files, self.settings
        advisory = {kind for kind in settings.kinds | settings.stop_at if not kind.is_exceptional}
        by_formulas = self.long_run and not settings.histograms and advisory <= {Kind.COMPARISON}
        checks, done = check_formulas(sites) if by_formulas else ([], set())
        checks += [(s.file, edit) for s in sites if s not in done for edit in edits.check(s, sites[s], files[s.file])]
        # Checks need registers, so a tighter limit than any block calls for is eased.
        limits = re.findall(r"-maxrregcount[= ](\d+)", " ".join((target.side.text, *target.unit.flags)))
        eased = fewer_registers(target.side) if limits and int(limits[-1]) < MOST_REGISTERS else []
        defines = {name for site in sites for name in edits.needs(site)}
        return Change(checks, (HEADER, source.HEADER, _HEADER), defines, (*self.defines, *eased))

    def change_fortran(self, target: Target, points: Points) -> Change:
        """It is edited as for promotion, and native/checked_fortran.c takes the runtime's place."""
        return promoted_fortran(target, points)

    def runtime(self, compiler: Compiler) -> Runtime:
        api = _APIS.get(compiler.device)
        level = () if self.long_run else (compiler.support_level,)
        made = compiler.support_object(source.RUNTIME, *source.runtime_flags(api), *level, *self.defines)
        fortran = fortran_runtime(compiler)
        if fortran:
            headers = [word for header in (HEADER, source.HEADER, _HEADER) for word in ("-include", str(header))]
            # The cache knows a native file by its own folder alone.
            version = f"-DCIEL_HEADERS={native_digest(HEADER.parent)}{native_digest(source.HEADER.parent)}"
            options = ("-O2", "-D_GNU_SOURCE", version, *self.defines, *headers)
            fortran.append(compiler.support_object(_HEADER.with_name("checked_fortran.c"), *options))
        return Runtime([made, *fortran], source.link_flags(api))


class Checker:
    """Builds and runs checked programs, by the readings and the site numbers of `instrument`."""

    def __init__(self, instrument: Instrumenter, settings: Settings, long_run: bool = False) -> None:
        self.instrument, self.catalogue = instrument, instrument.catalogue
        self._probe = Checks(frozenset(), settings, settings.defines(len(self.catalogue.sites)), long_run)

    @property
    def unbuildable(self) -> Trial:
        return self.instrument.unbuildable(self._probe)

    def checkable(self, side: BuiltSide) -> Trial:
        return frozenset(
            self.catalogue.numbers[site.key]
            for reading in self.instrument.readings[side].values()
            for site in reading.parsed.sites
            if edits.is_checkable(site)
        )

    def program(self, side: BuiltSide, sites: Trial, flags: Sequence[str] = (), leave_out: bool = False) -> Program:
        """Raises `BuildError`."""
        return self.instrument.build(side, [replace(self._probe, sites=sites), ExtraFlags(flags)], leave_out)

    def run(self, side: BuiltSide, program: Program, timeout: float, echo: bool = False) -> Checked:
        folder = side.context.runner.folder("events")
        try:
            observation = side.run(program, timeout, {source.FOLDER_VARIABLE: str(folder)}, echo=echo)
            return Checked(observation, read_tables(folder))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def event(self, tally: Tally) -> Event:
        """It stands at its site's operator."""
        site = self.catalogue.sites[tally.site]
        operator, text = self._operator(site), " ".join(self.catalogue.place(tally.site).expression.split())
        return replace(
            tally.event,
            file=site.file,
            line=operator.line,
            column=operator.column,
            function=site.function or None,
            operation=operation_name(site),
            expression=text if len(text) <= _EXPRESSION_KEPT else f"{text[: _EXPRESSION_KEPT - 3]}...",
        )

    def histograms(self, tables: Tables) -> tuple[Histogram, ...]:
        lines = {
            number: self._operator(self.catalogue.sites[number]).line for number in {k[0] for k in tables.exponents}
        }
        found: dict[tuple[str, int, str], Counter[float]] = {}
        for (number, name, exponent), count in tables.exponents.items():
            found.setdefault((self.catalogue.sites[number].file, lines[number], name), Counter())[exponent] += count
        return tuple(
            Histogram(
                file=file,
                line=line,
                format=name,
                exponents=tuple(sorted((int(key), count) for key, count in counts.items() if math.isfinite(key))),
                zeros=counts[-math.inf],
                not_finite=counts[math.inf],
            )
            for (file, line, name), counts in sorted(found.items())
        )

    def _operator(self, site: Site) -> Place:
        units = (reading.parsed for readings in self.instrument.readings.values() for reading in readings.values())
        file = next(parsed.files[site.file] for parsed in units if site.file in parsed.files)
        return file.place(site.operator, site.operator[0])
