"""Annotates culprits from the bad side's own machine code, for when source-level checks change what it prints."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import CielError
from ciel.result import Birth, Culprit
from ciel.sides.baseline import Baseline
from ciel.toolchain.families import Device
from ciel.toolchain.gpu import nvidia_gpu
from native_detectors.record import Detection, Event, Kind, Role

_INFINITIES = {Kind.POSITIVE_INFINITY, Kind.NEGATIVE_INFINITY}


def is_wanted(baseline: Baseline) -> bool:
    if baseline.bad.build.compiler.device is not Device.NVIDIA:
        return False
    from native_detectors.nvidia.architectures import HOPPER

    gpu = nvidia_gpu()
    return gpu is not None and gpu.architecture == f"sm_{HOPPER.number}"


def real_events(baseline: Baseline) -> list[Event]:
    """From the bad side built plainly but for line tables, which change no code. Raises `CielError`."""
    from ciel.detect.binary_lines import spelled
    from ciel.detect.nvidia import KernelWatch
    from ciel.detect.nvidia_patcher import GpuOptions

    context, side = baseline.context, baseline.bad
    build, runner = side.build, context.runner
    flag = build.compiler.family.line_tables
    watch = KernelWatch(build.plain.command[0], build.root, GpuOptions(), runner, context.cache, {})
    units = [unit for unit in build.units if unit.language.has_kernels]
    context.count(builds=1)
    objects = runner.map(lambda unit: build.compile(unit, extra=[flag]), units)
    program = build.link({unit.key: path for unit, path in zip(units, objects, strict=True)})
    with watch.serving():
        observation = side.run_once(program, baseline.timeout(side), watch.variables)
    found = watch.added_to(Detection(backend="binary", events=(), ending="exited", status=0))
    if not (found.gpu and found.gpu.checked_launches):
        raise CielError("no kernel could be checked; `ciel detect --binary` says why")
    if not baseline.repeats(baseline.plain_run(side), observation):
        raise CielError("the checks changed what the program prints")
    folder = context.job.folder
    computed = (event for event in found.events if event.operation != "store")
    return [replace(event, file=spelled(folder / Path(event.file), folder)) for event in computed if event.file]


def with_real_events(culprit: Culprit, events: Sequence[Event], on_good_side: Collection[Event]) -> Culprit:
    """Machine code has lines and no columns, so a kind that the good side also meets on these lines is left out."""

    def is_here(event: Event) -> bool:
        return event.file == culprit.file and culprit.line <= (event.line or 0) <= culprit.end_line

    known = {event.kind for event in on_good_side if is_here(event)} | set(map(Kind, culprit.exceptions or ()))
    new = sorted((event for event in events if is_here(event) and event.kind not in known), key=_time)
    if not new:
        return culprit
    kinds = {event.kind.value for event in new} | set(culprit.exceptions or ())
    flushes = any(event.detail == "flushed to zero" for event in new)
    return replace(
        culprit,
        exceptions=tuple(kind.value for kind in Kind if kind in kinds),
        divergence="exception",
        exception_side=_with_bad(culprit.exception_side),
        flushed_side=_with_bad(culprit.flushed_side) if flushes else culprit.flushed_side,
        birth=culprit.birth or _birth(culprit, new, events),
    )


def _time(event: Event) -> int:
    return event.order or 0


def _with_bad(side: str | None) -> str:
    return "both" if side in ("good", "both") else "bad"


def _birth(culprit: Culprit, here: Sequence[Event], events: Sequence[Event]) -> Birth | None:
    first = here[0]
    kinds = _INFINITIES if first.kind in _INFINITIES else {first.kind}
    origins = [
        item for item in events if item.role is Role.ORIGIN and item.kind in kinds and _time(item) <= _time(first)
    ]
    if not (origin := max(origins, key=_time, default=None)):
        return None
    assert origin.file and origin.line and origin.instruction
    at_culprit = origin in here
    return Birth(
        side="bad",
        kind=origin.kind.value,
        file=origin.file,
        line=origin.line,
        column=culprit.column if at_culprit and origin.line == culprit.line else 1,
        function=origin.function,
        expression=origin.instruction,
        at_culprit=at_culprit,
    )
