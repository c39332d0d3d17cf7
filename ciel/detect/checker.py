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
from ciel.errors import BuildError
from ciel.instrument.places import operation_name
from ciel.instrument.promoter import Promoter
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.promote.rewrite import Rewritten, Strength
from ciel.search import Trial
from ciel.sides.built import BuiltSide
from ciel.source.model import Site
from ciel.source.text import Place
from ciel.toolchain import witness
from ciel.toolchain.families import NVCC, Device
from ciel.toolchain.unit import Unit
from native_detectors import source
from native_detectors.record import Event, Histogram, Kind
from native_detectors.source.settings import Settings
from native_detectors.source.table import Tables, Tally, read_tables

_HEADER = Path(__file__).with_name("native") / "checked.h"
_APIS: dict[Device | None, str] = {Device.NVIDIA: "cuda", Device.AMD: "hip"}
_OUT_OF_REGISTERS = 701
_REGISTERS = 64
"""With at most this many, any kernel fits a block of 1024 threads."""
_EXPRESSION_KEPT = 200


@dataclass(frozen=True)
class Checked:
    """One run of a checked program."""

    observation: Observation
    tables: Tables

    @property
    def lacked_registers(self) -> bool:
        return _OUT_OF_REGISTERS in witness.launch_failures(self.observation.run.stderr)


class Checker(Promoter):
    """A promoter whose edits are checks. It uses the readings and the numbers of `promoter`. For a `long_run`, the
    checks are made quicker to run and slower to compile."""

    def __init__(
        self, promoter: Promoter, settings: Settings, flags: Sequence[str] = (), long_run: bool = False
    ) -> None:
        super().__init__(promoter._baseline, promoter._reader)
        self.catalogue, self.readings = promoter.catalogue, promoter.readings
        self._defines, self._flags = settings.defines(len(self.catalogue.sites)), flags
        advisory = {kind for kind in settings.kinds | settings.stop_at if not kind.is_exceptional}
        self._by_formulas = long_run and not settings.histograms and advisory <= {Kind.COMPARISON}

    def checkable(self, side: BuiltSide) -> Trial:
        return frozenset(
            self.catalogue.numbers[site.key]
            for reading in self.readings[side].values()
            for site in reading.parsed.sites
            if edits.is_checkable(site)
        )

    def build(self, side: BuiltSide, sites: Trial) -> tuple[Program, Trial]:
        """The program, and the sites that were left out because they do not compile. Raises `BuildError`."""
        left_out: Trial = frozenset()
        while True:
            try:
                return self.program(side, sites - left_out, Strength.EXACT), left_out
            except BuildError as error:
                blamed = self.unbuildable(side, sites - left_out, Strength.EXACT, error) if sites > left_out else None
                if not blamed or (left_out | blamed == sites and len(sites) > 1):
                    raise
                left_out |= blamed

    def program(
        self, side: BuiltSide, trial: Trial, strength: Strength, extra: Sequence[str] = (), linked: Sequence[str] = ()
    ) -> Program:
        compiler, runner = side.build.compiler, self._context.runner
        api = _APIS.get(compiler.device)
        self._context.count(builds=1)
        flags = [*source.runtime_flags(api), *self._defines]
        runtime = runner.start(lambda: compiler.support_object(source.RUNTIME, *flags))
        extra = (*self._defines, "-include", str(source.HEADER), "-include", str(_HEADER), *self._flags, *extra)
        replaced = self.objects(side, trial, strength, extra)
        return side.build.link(replaced, [runtime.result()], [*source.link_flags(api), *linked])

    def rewritten(
        self, side: BuiltSide, unit: Unit, trial: Trial, strength: Strength, *_: object, **__: object
    ) -> Rewritten:
        reading, numbers = self.readings[side][unit], self.catalogue.numbers
        files = reading.parsed.files
        sites = {site: numbers[site.key] for site in reading.parsed.sites if numbers[site.key] in trial}
        checks, done = check_formulas(sites) if self._by_formulas else ([], set())
        checks += [(s.file, edit) for s in sites if s not in done for edit in edits.check(s, sites[s], files[s.file])]
        defines = frozenset(name for site in sites for name in edits.needs(site))
        return replace(super().rewritten(side, unit, frozenset(), strength, extra=checks), defines=defines)

    def compile(self, side: BuiltSide, unit: Unit, rewritten: Rewritten, extra: Sequence[str] = ()) -> Path:
        """Checks need registers, so a tighter limit than any block calls for is eased."""
        limits = re.findall(r"-maxrregcount[= ](\d+)", " ".join((side.text, *unit.flags)))
        is_tight = limits and int(limits[-1]) < _REGISTERS
        return super().compile(side, unit, rewritten, [*extra, *(fewer_registers(side) if is_tight else ())])

    def run(self, side: BuiltSide, program: Program, timeout: float, echo: bool = False) -> Checked:
        folder = self._context.runner.folder("events")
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
        units = (reading.parsed for readings in self.readings.values() for reading in readings.values())
        file = next(parsed.files[site.file] for parsed in units if site.file in parsed.files)
        return file.place(site.operator, site.operator[0])


def fewer_registers(side: BuiltSide) -> list[str]:
    return [*([] if side.build.compiler.family is NVCC else ["-Xcuda-ptxas"]), f"-maxrregcount={_REGISTERS}"]
