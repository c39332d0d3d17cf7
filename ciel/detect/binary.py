"""`ciel detect --binary`: run any command with x86-64 hardware traps, and with checks in its NVIDIA kernels."""

import contextlib
import os
import platform
import shutil
import stat
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.detect.binary_lines import locate, spelled
from ciel.detect.findings import find, left_out
from ciel.detect.nvidia import KernelWatch
from ciel.detect.nvidia_patcher import GpuOptions
from ciel.detect.python import PythonWatch
from ciel.errors import CielError
from ciel.toolchain.cache import Cache
from ciel.toolchain.natives import preloadable
from ciel.toolchain.process import Finished, Runner
from native_detectors import x86
from native_detectors.python.report import Tensors
from native_detectors.record import Detection, Kind
from native_detectors.x86 import report, table
from native_detectors.x86.image import Image

_FROM_SOURCE = "or check its sources with `ciel detect --config`"


def detect_binary(
    command: Sequence[str],
    folder: Path,
    runner: Runner,
    cache: Cache,
    *,
    timeout: float | None = None,
    stdin: Path | None = None,
    stop_at: Collection[Kind] = (),
    env: Mapping[str, str] | None = None,
    exact_traps: int = table.EXACT_TRAPS,
    gpu: GpuOptions | None = None,
    tensors: bool = True,
) -> Detection:
    """Run `command` in `folder`, passing its output through. Raises `CielError` if nothing could be watched."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise CielError(f"hardware traps need Linux on x86-64; run the program there, {_FROM_SOURCE}")
    if not command:
        raise CielError("there is no command to run; write it like `ciel detect --binary -- ./app 10`")
    if stop_at and set(stop_at).isdisjoint(report.KINDS.values()):
        raise CielError(f"no hardware trap shows {min(stop_at)}; stop at another kind, {_FROM_SOURCE}")
    _require_preloadable(command[0], folder)
    path = runner.folder("traps") / "table"
    table.create(path, [finding for finding, kind in report.KINDS.items() if kind in stop_at], exact_traps)
    library = preloadable("ciel-traps", [x86.SOURCE], [*x86.COMPILE_FLAGS, *x86.LINK_FLAGS], runner, cache)
    python = PythonWatch(folder, runner, cache, env or {}, products=bool(gpu and gpu.products), tensors=tensors)
    variables = _environment(library, path, env or {}) | python.variables
    watch = KernelWatch(command[0], folder, gpu, runner, cache, variables) if gpu else None
    with python.serving(), watch.serving() if watch else contextlib.nullcontext():
        variables |= watch.variables if watch else {}
        finished, ending, status = _run(command, folder, runner, variables, stdin, timeout)
    found = table.read(path)
    path.unlink()
    if not found.programs:
        raise CielError(
            f"{command[0]} {finished.describe()} without loading Ciel's library, so nothing was watched. "
            f"See that it starts by itself and that {runner.scratch.parent} allows executable files, {_FROM_SOURCE}"
        )
    watch = watch if watch and watch.saw_driver() else None
    seen = python.read()
    events, notes = report.interpret(
        found,
        lambda image, addresses: locate(image, addresses, folder, runner),
        lambda file: spelled(file, folder),
        seen.callers,
        with_kernels=watch is not None,
    )
    if watch and stop_at:
        notes += ("--stop-at acts only on the host; the checks in kernels count and go on.",)
    ending = "stopped" if found.stopped and ending != "interrupted" else ending
    host = Detection(backend="binary", events=events, ending=ending, status=status, notes=notes)
    host = replace(host, missed_kernels=bool(gpu) and found.uses_hip)
    return _with_findings(watch.added_to(host, seen.callers) if watch else host, seen)


def detect_kernels(
    command: Sequence[str],
    folder: Path,
    runner: Runner,
    cache: Cache,
    gpu: GpuOptions,
    *,
    timeout: float | None = None,
    stdin: Path | None = None,
    env: Mapping[str, str] | None = None,
    tensors: bool = True,
) -> Detection:
    """The same with no traps on the host."""
    _executable(command[0], folder)
    watch = KernelWatch(command[0], folder, gpu, runner, cache, env or {})
    python = PythonWatch(folder, runner, cache, env or {}, products=gpu.products, tensors=tensors)
    with python.serving(), watch.serving():
        variables = {**(env or {}), **watch.variables, **python.variables}
        _, ending, status = _run(command, folder, runner, variables, stdin, timeout)
    notes = ("The host's arithmetic was not watched.",)
    host = Detection(backend="binary", events=(), ending=ending, status=status, notes=notes)
    seen = python.read()
    return _with_findings(watch.added_to(host, seen.callers), seen)


def _run(
    command: Sequence[str],
    folder: Path,
    runner: Runner,
    env: Mapping[str, str],
    stdin: Path | None,
    timeout: float | None,
) -> tuple[Finished, str, int]:
    """With the ending and the status to report. A run is often ended by hand once it shows a NaN."""
    with runner.passing_on_signals() as signals:
        finished = runner.run(command, cwd=folder, env=env, stdin=stdin, timeout=timeout, echo=True)
    return (finished, "interrupted", signals[0]) if signals else (finished, finished.ending.value, finished.status)


def _with_findings(detection: Detection, seen: Tensors) -> Detection:
    findings, notes = find(detection.events, seen), (*seen.notes, *detection.notes)
    return replace(detection, findings=findings, left_out=left_out(seen), notes=notes, followed_tensors=seen.is_whole)


def _executable(name: str, folder: Path) -> Path:
    found = shutil.which(str(folder / name) if "/" in name else name)
    if not found:
        hint = f"write ./{name}" if "/" not in name and (folder / name).is_file() else "check its path and permissions"
        raise CielError(f"cannot run {name}: it is not an executable file; {hint}")
    return Path(found)


def _require_preloadable(name: str, folder: Path) -> None:
    path = _executable(name, folder)
    image, status = Image(path), path.stat()
    changes_user = status.st_mode & stat.S_ISUID and status.st_uid != os.getuid()
    changes_group = status.st_mode & stat.S_ISGID and status.st_gid != os.getgid()
    if changes_user or changes_group:
        why = "is setuid or setgid, so the loader ignores preloaded libraries; run a copy without that bit"
    elif image.is_elf and not image.is_x86_64:
        why = "is not a 64-bit x86 program; build it as one"
    elif image.is_elf and not image.is_dynamic:
        why = "is statically linked, so no library can be preloaded; link it without -static"
    else:
        return
    raise CielError(f"cannot watch {name}: it {why}, {_FROM_SOURCE}")


def _environment(preloaded: Path, path: Path, given: Mapping[str, str]) -> dict[str, str]:
    def joined(name: str, ours: str) -> str:
        return ":".join(filter(None, (ours, given.get(name, os.environ.get(name)))))

    return {
        **given,
        "LD_PRELOAD": joined("LD_PRELOAD", str(preloaded)),
        # AddressSanitizer otherwise refuses to start behind another library.
        "ASAN_OPTIONS": joined("ASAN_OPTIONS", "verify_asan_link_order=0"),
        x86.TABLE_VARIABLE: str(path),
    }
