"""`ciel detect --backend amd`: hardware traps in HIP kernels, caught by rocgdb. Not yet run on AMD hardware."""

import shutil
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ciel.detect.amd_build import DeviceBuild
from ciel.detect.binary_lines import locate
from ciel.errors import CielError
from ciel.program.build import Build, Program
from ciel.program.job import Job
from ciel.program.layout import laid_out
from ciel.program.workspace import Workspace
from ciel.sides.built import build_side
from ciel.sides.context import Context
from ciel.toolchain.families import Device
from ciel.toolchain.gpu import has_amd_gpu
from ciel.toolchain.process import Ending, Finished, Runner
from native_detectors.amd import debugger
from native_detectors.amd.assembly import Listing, mark, marked
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.gcn import Gcn
from native_detectors.amd.machine import Machine
from native_detectors.amd.search import Found, event_of, search
from native_detectors.record import Detection, Event, Kind, merged
from native_detectors.x86.image import Image
from native_detectors.x86.report import Source

K = TypeVar("K")

_UNPROVEN = "The AMD back end has not yet run on AMD hardware, so an empty result does not show a clean program."
_COVERAGE = (
    "Traps were enabled in the kernels built from these sources, not in host code or prebuilt libraries. "
    "A place is masked after its first trap, so counts are lower bounds."
)


def detect_amd(job: Job, runner: Runner, *, stop_at: Collection[Kind] = ()) -> Detection:
    """Builds the job under `job.bad`, and passes the output of the last run through."""
    if job.bad.configuration.device is not Device.AMD:
        raise CielError(
            f"the AMD back end needs AMD's compiler, not {job.bad.configuration.text!r}; try --config 'hipcc -O2'"
        )
    rocgdb = shutil.which("rocgdb") or shutil.which("/opt/rocm/bin/rocgdb")
    if not (rocgdb and has_amd_gpu()):
        missing = "an AMD GPU (access to /dev/kfd)" if rocgdb else "rocgdb, from ROCm, on the PATH"
        raise CielError(
            f"the AMD back end needs {missing}; the source-level checks with --config 'g++ -O2' run the kernels on "
            "the CPU. This back end has not yet run on AMD hardware"
        )
    return trap_kernels(job, plain_build(job, runner), rocgdb, runner, stop_at)


def plain_build(job: Job, runner: Runner) -> Build:
    build = build_side(Context(job, runner), job.bad, will_run=False).build
    if Path(build.plain.command[0]).name not in {Path(name).name for name in build.plain.overlay}:
        raise CielError(
            f"the AMD back end debugs one process, and cannot follow {job.bad.run!r}; name the built program itself, "
            "as in --run './app 10'"
        )
    return build


def trap_kernels(job: Job, build: Build, rocgdb: str, runner: Runner, stop_at: Collection[Kind] = ()) -> Detection:
    device, machine = DeviceBuild(build, runner), Gcn()
    units = [unit for unit in build.units if unit.language.has_kernels]
    assemblies = zip(units, runner.map(device.assembly, units), strict=True)
    parts = [(unit, target, Listing(text, machine)) for unit, found in assemblies for target, text in found.items()]
    listings = [listing for _, _, listing in parts]
    if not any(listing.entries for listing in listings):
        raise CielError("the sources hold no kernel, so the AMD back end has nothing to watch; name the HIP sources")
    session = Session(rocgdb, machine, build.workspace, runner, job.stdin, job.timeout)
    code_objects: dict[int, Path] = {}
    objects: dict[str, Path] = {}

    def run(changed: Mapping[int, str]) -> Trap | End:
        for number, text in changed.items():
            _replace(code_objects, number, device.code_object(*parts[number][:2], text))
        for unit in dict.fromkeys(parts[number][0] for number in changed):
            own = {target: code_objects[n] for n, (owner, target, _) in enumerate(parts) if owner == unit}
            _replace(objects, unit.key, device.host_object(unit, own))
        program = build.link(objects)
        outcome = session.run(program)
        if program.products:
            shutil.rmtree(program.products)
        return outcome

    result = search(listings, run, frozenset(stop_at))
    session.show_output()
    return Detection(
        backend="amd",
        events=merged(placed(result.found, listings, code_objects, build.root, runner)),
        ending=result.end.ending,
        status=result.end.status,
        notes=(_UNPROVEN, _COVERAGE, *filter(None, [result.unfinished]), *build.notes),
        configuration=job.bad.configuration.text,
    )


class Session:
    """Runs programs under a debugger, each in a fresh copy of the user's folder, since a run is cut short at a trap."""

    def __init__(
        self,
        tool: str,
        machine: Machine,
        workspace: Workspace,
        runner: Runner,
        stdin: Path | None = None,
        timeout: float | None = None,
    ) -> None:
        self._tool, self._machine, self._workspace, self._runner = tool, machine, workspace, runner
        self._stdin, self._timeout = stdin, timeout
        self._last: Finished | None = None

    def run(self, program: Program) -> Trap | End:
        log = self._runner.folder("debugger") / "log"
        command = debugger.command(self._tool, self._machine, log, program.command)
        # The debugger quotes arguments for a POSIX shell, and its messages are read in English.
        env = {"SHELL": "/bin/sh", "LANGUAGE": "C", "DEBUGINFOD_URLS": ""}
        with laid_out(self._workspace, program, self._runner, self._stdin, self._timeout) as folder:
            env |= {**program.env, "PWD": str(folder)}
            self._last = last = self._runner.run(command, cwd=folder, env=env, stdin=self._stdin, timeout=self._timeout)
        if last.ending in (Ending.TIMED_OUT, Ending.FLOODED):
            return End(last.ending.value, last.status)
        said = log.read_text(errors="replace") if log.exists() else ""
        if outcome := debugger.outcome(said):
            return outcome
        raise CielError(f"{self._tool} could not run the program; it said:\n{(last.errors + said).strip()[:2000]}")

    def show_output(self) -> None:
        if self._last:
            for stream, data in ((sys.stdout, self._last.stdout), (sys.stderr, self._last.stderr)):
                stream.flush()
                stream.buffer.write(data)
                stream.flush()


def placed(
    found: Sequence[Found], listings: Sequence[Listing], files: Mapping[int, Path], folder: Path, runner: Runner
) -> Iterator[Event]:
    """The events, with lines from the DWARF of the file that each listing went into."""
    for unit in dict.fromkeys(item.unit for item in found):
        image = Image(files[unit])
        marks = {symbol.name: symbol.address for symbol, _ in image.symbols(".symtab", ".strtab")}
        own = [(order, item, marks[mark(unit, item.span)]) for order, item in enumerate(found) if item.unit == unit]
        starts = {function.address for _, _, address in own if (function := image.function_at(address))}
        sources = locate(image, starts | {address for _, _, address in own}, folder, runner)
        first: dict[Source, int] = {}
        for order, item, address in own:
            source = sources.get(address, Source())
            if source.line:  # scheduling scatters one operation over several spans
                address = first.setdefault(source, address)
            function = image.function_at(address)
            if function and marked(source.function or ""):  # LLVM names code that is not inlined by its symbol
                source = replace(source, function=sources[function.address].function)
            yield replace(
                event_of(item, listings[unit], order),
                file=source.file,
                line=source.line,
                function=source.function,
                kernel=function.name if function else None,
                address=address - function.address if function else address,
            )


def _replace(files: dict[K, Path], key: K, path: Path) -> None:
    """Keeps the scratch folder from growing with the number of runs."""
    if key in files:
        files[key].unlink()
    files[key] = path
