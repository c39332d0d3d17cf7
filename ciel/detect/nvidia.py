"""The GPU half of `ciel detect --binary`: checks in the machine code of NVIDIA kernels."""

import contextlib
import functools
import os
import re
import shutil
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.detect import nvidia_self_test
from ciel.detect.binary_lines import blamed, launch_sites
from ciel.detect.nvidia_patcher import GpuOptions, Patcher
from ciel.errors import CielError
from ciel.source.ownership import Ownership
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import toolkit_folder
from ciel.toolchain.natives import plain_name, preloadable
from ciel.toolchain.process import Finished, Runner
from ciel.toolchain.server import serving
from native_detectors import nvidia
from native_detectors.nvidia import exchange, report
from native_detectors.nvidia.cubin import Cubin
from native_detectors.nvidia.discards import sifted
from native_detectors.nvidia.lines import Lines
from native_detectors.nvidia.patch import Place
from native_detectors.record import Caller, Detection, Source

_CUPTI_VARIABLE = "CIEL_CUPTI"
_CUPTI_NAMES = ("libcupti.so.13", "libcupti.so.12", "libcupti.so")
_DEMANGLERS = ("c++filt", "llvm-cxxfilt", "cu++filt")
_DEMANGLING_TIMEOUT = 60.0

_Kernel = tuple[report.Answer, exchange.Record]


class KernelWatch:
    """Run a program with `variables` while `serving`, and then ask for what was found."""

    def __init__(
        self, program: str, folder: Path, options: GpuOptions, runner: Runner, cache: Cache, env: Mapping[str, str]
    ) -> None:
        """`program` is the command's first word, which may lead to a Python that has CUPTI."""
        given = {**os.environ, **env}
        if given.get(nvidia.INJECTION_VARIABLE):
            raise CielError(
                f"{nvidia.INJECTION_VARIABLE} is set, and NVIDIA's driver takes one tool at a time; "
                "unset it, or give --no-gpu"
            )
        self._folder, self._runner, self._shared = folder, runner, plain_name(runner.folder("kernels"))
        self._new_watch = functools.partial(KernelWatch, program, folder, GpuOptions(trusts=True), runner, cache, env)
        self._env = env
        self._verdict: nvidia_self_test.Verdict | None = None
        self_test = (lambda: None) if options.trusts else self.self_test
        self._patcher = Patcher(self._shared, options, cache, self._demangled, self_test)
        self._lines = functools.cache(lambda file: Lines(self._patcher.cubin(file)))
        self.variables = {
            nvidia.INJECTION_VARIABLE: str(
                preloadable("ciel-inject", [nvidia.SOURCE], [*nvidia.COMPILE_FLAGS, *nvidia.LINK_FLAGS], runner, cache)
            ),
            nvidia.FOLDER_VARIABLE: str(self._shared),
            nvidia.CUPTI_VARIABLE: "\n".join(_cupti_files(program, folder, given.get(_CUPTI_VARIABLE))),
            nvidia.SAMPLE_VARIABLE: str(options.sample),
        }

    def serving(self) -> contextlib.AbstractContextManager[None]:
        return serving(self._shared, self._patcher.answer, self._runner)

    def saw_driver(self) -> bool:
        return bool(exchange.read_processes(self._shared))

    def added_to(self, host: Detection, python: Mapping[int, Caller] | None = None) -> Detection:
        """`python` has the lines of a Python program, by their keys. Without it, no launch gets its caller."""
        answers = self._patcher.answers
        kernels = [(answer, exchange.read_record(self._shared, number)) for number, answer in enumerate(answers)]
        if python is not None:
            kernels = self._with_callers(kernels, python)
        processes = exchange.read_processes(self._shared)
        if not any(process.unread_contexts for process in processes):
            kernels = [(answer, self._sifted(answer, record)) for answer, record in kernels]
        events, coverage, notes = report.interpret(kernels, processes, self._locate, self._demangled)
        notes = (self._verdict.note, *notes) if self._verdict else notes
        found = replace(host, events=(*host.events, *events), notes=(*notes, *host.notes), gpu=coverage)
        # A kernel with no arithmetic counts as checked, and so does a product, but neither shows that checks work.
        has_run_checks = any(record.checked and answer.places for answer, record in kernels)
        is_complete = 0 < coverage.launches == coverage.checked_launches
        return replace(found, missed_kernels=not (has_run_checks or is_complete))

    def self_test(self) -> str | None:
        """The fault of the checks on this machine's GPUs, if they have one. It is run once."""

        def run(variables: Mapping[str, str]) -> Finished:
            # The program holds a slot while it waits for its kernel, so nothing in the test may need one.
            env = {**self._env, **variables}
            return self._runner.run(
                nvidia_self_test.COMMAND, cwd=self._folder, env=env, timeout=nvidia_self_test.TIMEOUT, slot=False
            )

        def run_with_checks() -> tuple[Finished, Detection]:
            watch = self._new_watch()
            with watch.serving():
                finished = run(watch.variables)
            return finished, watch.added_to(Detection(backend="binary", events=(), ending="exited", status=0))

        self._verdict = self._verdict or nvidia_self_test.judge(run({}), run_with_checks)
        return self._verdict.fault

    def _with_callers(self, kernels: Sequence[_Kernel], python: Mapping[int, Caller]) -> list[_Kernel]:
        calls = exchange.read_calls(self._shared)
        eventful = {number: calls[number] for number, (_, record) in enumerate(kernels) if record.counts}
        keys = {key for launches in eventful.values() for key, _ in launches}
        chains = {key: chain for key, chain in exchange.read_chains(self._shared).items() if key in keys}
        known = {**python, **launch_sites(chains, self._folder, self._runner)}
        found = list(kernels)
        for number, launches in eventful.items():
            answer, record = kernels[number]
            callers = tuple(dict.fromkeys(known.get(key, Caller(is_python=False)) for key, _ in launches))
            found[number] = replace(answer, callers=callers, time=launches[0][1] if launches else None), record
        return found

    def _sifted(self, answer: report.Answer, record: exchange.Record) -> exchange.Record:
        if not (answer.file and record.counts):
            return record
        return sifted(self._patcher.cubin(answer.file), answer.places, record)

    def _locate(self, answer: report.Answer, place: Place) -> Source:
        assert answer.file
        return locate(self._patcher.cubin(answer.file), self._lines(answer.file), place, self._folder)

    def _demangled(self, names: set[str]) -> dict[str, str]:
        mangled = [name for name in names if re.fullmatch(r"_Z[\w$.]+", name, re.ASCII)]
        tool = next(filter(None, map(shutil.which, _DEMANGLERS)), None)
        found = {name: name for name in names}
        if mangled and tool:
            listing = self._runner.folder("names") / "list"
            listing.write_text("".join(f"{name}\n" for name in mangled))
            # The program holds a slot while it waits for its kernel.
            run = self._runner.run([tool, "-p"], stdin=listing, timeout=_DEMANGLING_TIMEOUT, slot=False)
            if run.ok and len(lines := run.stdout.decode(errors="replace").splitlines()) == len(mangled):
                found.update(zip(mangled, lines, strict=True))
        return found


def locate(cubin: Cubin, lines: Lines, place: Place, folder: Path) -> Source:
    frame = blamed(lines.at(place.section, place.offset), folder, Ownership([folder])) or Source()
    return frame._replace(function=frame.function or cubin.function_at(place.section, place.offset))


def _cupti_files(program: str, folder: Path, chosen: str | None) -> Iterator[str]:
    """The library takes one that the program has loaded, and else the first that loads."""
    if chosen:
        if not Path(chosen).is_file():
            raise CielError(f"{_CUPTI_VARIABLE} is {chosen!r}, which is not a file; set it to the path of libcupti.so")
        yield str(Path(chosen).absolute())
        return
    path = shutil.which(str(folder / program) if "/" in program else program)
    packages = [*Path(path).parent.parent.glob("lib/python3*/*-packages")] if path else []
    toolkit = toolkit_folder()
    folders = [
        *(wheel for site in packages for wheel in site.glob("nvidia/*/lib")),
        *(toolkit / name for name in ("lib64", "extras/CUPTI/lib64") if toolkit),
        *Path(sysconfig.get_path("purelib")).glob("nvidia/*/lib"),
    ]
    for name in _CUPTI_NAMES:
        yield name
        yield from (str(place / name) for place in folders if (place / name).exists())
