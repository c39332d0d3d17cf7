"""The source back end: build the program with a check at every site, and run it."""

import math
import shutil
from collections.abc import Iterator
from pathlib import Path

from ciel.detect import edits
from ciel.detect.checker import Checked, Checker
from ciel.detect.findings import find
from ciel.errors import BuildError, CielError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.disturbance import Disturbance
from ciel.instrument.places import left_out
from ciel.instrument.registers import fewer_registers
from ciel.program.side import Side
from ciel.search import Trial
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain import witness
from ciel.toolchain.families import Device
from ciel.toolchain.process import Ending
from native_detectors import source
from native_detectors.record import Detection, merged
from native_detectors.source.settings import Settings

_LISTED = 5


class CheckedProgram:
    """One side, built both plainly and with checks."""

    def __init__(self, context: Context, spec: Side, settings: Settings) -> None:
        context.announce("building")
        self._context, self._settings = context, settings
        self.side = side = build_side(context, spec)
        context.announce("reading the sources")
        self._instrument = Instrumenter(side)
        self._instrument.read()
        self.checker = Checker(self._instrument, settings, long_run=True)
        self._build([])

    def _build(self, flags: list[str]) -> None:
        self._context.announce("building with checks")
        flags = [*flags, "-g"] if self._settings.stop_at else flags
        sites = self.checker.checkable(self.side)
        try:
            self.program = self.checker.program(self.side, sites, flags)
        except BuildError:
            self.program = self.checker.program(self.side, sites, flags, leave_out=True)
            if len(sites) > 1 and sites <= self.checker.unbuildable:
                raise
        self.sites: Trial = sites - self.checker.unbuildable

    def keep(self, folder: Path) -> None:
        """Copy the checked executables and libraries to `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, path in self.program.overlay.items():
            if self.program.products and path.is_relative_to(self.program.products):
                shutil.copy(path, folder / Path(name).name)

    def run(self, *, echo: bool = True, plain_run: bool = True) -> Detection:
        """With `plain_run`, the program is also run without checks, to see whether they changed its output."""
        side, settings, notes = self.side, self._settings, []
        timeout = self._context.job.timeout or math.inf
        checked = self.checker.run(side, self.program, timeout, echo)
        if checked.lacked_registers:
            self._build(fewer_registers(side))
            checked = self.checker.run(side, self.program, timeout, echo)
            notes.append("With checks a kernel needed too many registers, so the program was run again with fewer.")
        run, tables = checked.observation.run, checked.tables
        self._require_checks(checked)
        events = merged(self.checker.event(tally) for tally in tables.tallies if not tally.quiet)
        stopped = any(event.kind in settings.stop_at for event in events)
        changed = None
        if plain_run and not stopped and run.ending is not Ending.TIMED_OUT:
            disturbance = self._instrument.disturbance(side, checked.observation)
            changed = disturbance.changed
            notes += _disturbance_notes(disturbance)
        return Detection(
            backend="source",
            events=events,
            ending="stopped" if stopped else run.ending.value,
            status=run.status,
            histograms=self.checker.histograms(tables),
            notes=(*notes, *self._gaps(checked), *(f"{note}." for note in side.build.notes)),
            configuration=side.text,
            sites=len(self.sites),
            output_changed=changed,
            findings=find(events),
            missed_kernels=side.build.compiler.uses_gpu and not tables.gpus,
        )

    def _require_checks(self, checked: Checked) -> None:
        """A run that was not watched must not pass for a clean one."""
        run, tables = checked.observation.run, checked.tables
        if tables.gpu_error:
            raise CielError(
                f"the GPU could not be given memory to count events in (error {tables.gpu_error}); "
                "check that it has memory to spare, or use a host compiler, which runs the kernels on the CPU"
            )
        if not tables.processes:
            raise CielError(
                f"no checked program started: the command {run.describe()}. Check the command given with --run; "
                f"it must start a program that the build made, and pass on the variable {source.FOLDER_VARIABLE}"
            )

    def _gaps(self, checked: Checked) -> Iterator[str]:
        side, tables, catalogue = self.side, checked.tables, self._instrument.catalogue
        for parsed in (reading.parsed for reading in self._instrument.readings[side].values() if reading.parsed.errors):
            yield f"Part of {parsed.main} could not be read, so operations may be missed: {parsed.errors[0]}"
        missed = [n for n, site in catalogue.sites.items() if n not in self.sites and edits.can_occur(site)]
        if skipped := left_out(self._instrument, missed):
            places = dict.fromkeys(f"{item.file}:{item.line} ({item.expression[:40]})" for item in skipped)
            more = " and more" if len(places) > _LISTED else ""
            yield f"Not checked: {', '.join(list(places)[:_LISTED])}{more}."
        if not self.sites:
            yield "The sources hold no floating-point operation that can be checked."
        if tables.full:
            yield "A table of events was full, so some are missing. Watch fewer kinds, or leave out the histograms."
        for code in sorted(set(witness.launch_failures(checked.observation.run.stderr))):
            yield f"A kernel launch failed with CUDA error {code}, so that kernel was not checked."
        if side.build.compiler.uses_gpu and not tables.gpus:
            yield "No kernel launch was seen, so only host code was checked."
        if side.build.compiler.device is Device.AMD:
            yield "Source checks have not yet been run on AMD hardware."


def _disturbance_notes(disturbance: Disturbance) -> Iterator[str]:
    if disturbance.changed is None:
        yield "The program's output varies between runs, so whether the checks changed it is not known."
    elif disturbance.example:
        before, after = disturbance.example
        yield (
            f"The checks changed the program's output, from {before!r} to {after!r}. They keep the compiler from "
            "fusing or reordering some operations, so the events are those of the checked build; --binary watches the "
            "unchanged one."
        )
