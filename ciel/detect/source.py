"""The source back end: build the program with a check at every site, and run it."""

import contextlib
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

from ciel.detect import edits
from ciel.detect.checker import Checked, Checker, fewer_registers
from ciel.errors import CielError
from ciel.instrument.places import left_out
from ciel.instrument.promoter import Alone, Promoter
from ciel.instrument.reading import Reader
from ciel.oracle import Observation, calibrate
from ciel.program.side import Side
from ciel.search import Trial
from ciel.sides.built import BuiltSide, build_side
from ciel.sides.context import Context
from ciel.toolchain import witness
from ciel.toolchain.families import Device
from ciel.toolchain.process import Ending
from native_detectors import source
from native_detectors.record import Detection, merged
from native_detectors.source.settings import Settings

_LISTED = 5
_SHORTEST_TIMEOUT = 10.0


class CheckedProgram:
    """One side, built both plainly and with checks."""

    def __init__(self, context: Context, spec: Side, settings: Settings) -> None:
        context.announce("building")
        self._context, self._settings = context, settings
        self.side = side = build_side(context, spec)
        context.announce("reading the sources")
        self._promoter = Promoter(Alone(side), Reader(context.runner))
        self._promoter.read({unit.key for unit in side.build.units})
        self._build([])

    def _build(self, flags: list[str]) -> None:
        self._context.announce("building with checks")
        flags = flags + ["-g"] * bool(self._settings.stop_at)
        self.checker = Checker(self._promoter, self._settings, flags, long_run=True)
        sites = self.checker.checkable(self.side)
        self.program, unbuildable = self.checker.build(self.side, sites)
        self.sites: Trial = sites - unbuildable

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
            changed, note = _output_changed(side, checked.observation)
            notes += [note] if note else []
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
        side, tables, catalogue = self.side, checked.tables, self._promoter.catalogue
        for parsed in (reading.parsed for reading in self._promoter.readings[side].values() if reading.parsed.errors):
            yield f"Part of {parsed.main} could not be read, so operations may be missed: {parsed.errors[0]}"
        missed = [n for n, site in catalogue.sites.items() if n not in self.sites and edits.can_occur(site)]
        if skipped := left_out(self._promoter, missed):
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


def _output_changed(side: BuiltSide, checked: Observation) -> tuple[bool | None, str | None]:
    """The answer, if there is one, and a note for the user."""

    def plain() -> Observation:
        return side.run(side.build.plain, max(_SHORTEST_TIMEOUT, 3 * checked.run.seconds))

    def outcome(observation: Observation) -> tuple[object, ...]:
        return observation.run.ending, observation.run.status, observation.run.stdout, observation.files

    rules, first = side.context.job.rules, plain()
    if outcome(first) == outcome(checked):
        return False, None
    with contextlib.suppress(CielError):
        if calibrate(rules, [first], [checked]).agree(first, checked):
            return False, None
        second = plain()
        judge = calibrate(rules, [first, second], [checked])
        if judge.agree(first, checked):
            return False, None
        if not judge.unstable and (found := judge.differences(first, checked, 1)):
            return True, (
                f"The checks changed the program's output, from {found[0].good.strip()!r} to {found[0].bad.strip()!r}. "
                "They keep the compiler from fusing or reordering some operations, so the events are those of the "
                "checked build; --binary watches the unchanged one."
            )
    return None, "The program's output varies between runs, so whether the checks changed it is not known."
