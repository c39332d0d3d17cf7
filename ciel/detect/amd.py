"""`ciel detect --backend amd`: hardware traps in HIP kernels, caught by rocgdb. Not yet run on AMD hardware."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.detect.amd_build import TrappingBuild
from ciel.detect.amd_proof import prove_traps
from ciel.detect.amd_session import Session
from ciel.detect.binary_lines import locate
from ciel.errors import CielError
from ciel.program.build import Build
from ciel.program.job import Job
from ciel.sides.built import build_side, discard
from ciel.sides.context import Context
from ciel.toolchain.families import Device
from ciel.toolchain.gpu import has_amd_gpu
from ciel.toolchain.process import Runner
from native_detectors.amd.assembly import Listing, mark, marked
from native_detectors.amd.debugger import End, Trap
from native_detectors.amd.gcn import Gcn
from native_detectors.amd.search import Found, event_of, kind_of, search
from native_detectors.record import Detection, Event, Kind, Source, merged
from native_detectors.x86.image import Image

_UNPROVEN = (
    "Ciel's planted exceptions trapped on this GPU. Beyond that test, the AMD back end has not yet run on AMD hardware."
)
_ALL_KINDS = frozenset(Kind)
_COVERAGE = (
    "Traps were enabled in the kernels built from these sources, not in host code or prebuilt libraries. "
    "A place is masked after its first trap, so counts are lower bounds."
)


def detect_amd(
    job: Job, runner: Runner, *, stop_at: Collection[Kind] = (), kinds: Collection[Kind] = _ALL_KINDS
) -> Detection:
    """Builds the job under `job.bad`, and passes the output of the last run through.

    Raises `CielError` unless traps of these `kinds` are first seen to work on this GPU.
    """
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
    return trap_kernels(job, plain_build(job, runner), rocgdb, runner, stop_at, kinds)


def plain_build(job: Job, runner: Runner) -> Build:
    build = build_side(Context(job, runner), job.bad, will_run=False).build
    if Path(build.plain.command[0]).name not in {Path(name).name for name in build.plain.overlay}:
        raise CielError(
            f"the AMD back end debugs one process, and cannot follow {job.bad.run!r}; name the built program itself, "
            "as in --run './app 10'"
        )
    return build


def trap_kernels(
    job: Job,
    build: Build,
    rocgdb: str,
    runner: Runner,
    stop_at: Collection[Kind] = (),
    kinds: Collection[Kind] = _ALL_KINDS,
) -> Detection:
    session = Session(rocgdb, Gcn(), build.workspace, runner, job.stdin, job.timeout)
    trapping = TrappingBuild(build, runner)
    listings = trapping.listings
    if not any(listing.entries for listing in listings):
        raise CielError("the sources hold no kernel, so the AMD back end has nothing to watch; name the HIP sources")
    if not trapping.targets:
        raise CielError("the sources are built for different GPUs; give them all the same --offload-arch")
    prove_traps(job, build, trapping.targets, kinds, session, runner)

    def run(changed: Mapping[int, str]) -> Trap | End:
        program = trapping.link(changed)
        outcome = session.run(program)
        discard(program)
        return outcome

    result = search(listings, run, frozenset(stop_at))
    session.show_output()
    gap = result.unfinished or cut_short(result.end, build, job)
    if gap and not any(kind_of(item.cause) in kinds for item in result.found):
        raise CielError(f"cannot tell whether the kernels raise exceptions. {gap} Try without --backend amd")
    return Detection(
        backend="amd",
        events=merged(placed(result.found, listings, trapping.code_objects, build.root, runner)),
        ending=result.end.ending,
        status=result.end.status,
        notes=(_UNPROVEN, _COVERAGE, *filter(None, [_unwatched(listings), gap]), *build.notes),
        configuration=job.bad.configuration.text,
    )


def cut_short(end: End, build: Build, job: Job) -> str | None:
    """A sentence, if the program failed only because it was watched, as when it was denied a write."""
    if end.ending not in ("exited", "crashed") or end == End("exited", 0):
        return None
    with build.workspace.view(build.plain.overlay) as view:
        plain = view.run(build.plain.command, build.plain.env, job.stdin, job.timeout)
    if End(plain.ending.value, plain.status) == end:
        return None
    return f"The program ended otherwise under the debugger ({end.ending}, {end.status}) than without it."


def _unwatched(listings: Sequence[Listing]) -> str | None:
    if not any(listing.shields for listing in listings):
        return None
    return "Some instructions clamp their result to [0, 1]. They are not watched, since a trap would change the result."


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
                source = source._replace(function=sources[function.address].function)
            yield replace(
                event_of(item, listings[unit], order),
                file=source.file,
                line=source.line,
                function=source.function,
                kernel=function.name if function else None,
                address=address - function.address if function else address,
            )
