"""Many trials in one build: whole copies of a small C++, CUDA or HIP program, each in a namespace of its own.

Reading the system's headers, and starting CUDA, is then paid for once. A copy is optimised as the program alone would
be, almost always. Each pack therefore holds an unpromoted copy, and is believed only if that acts as the plain build.
On the host the inliner's limits are raised, so that no copy agrees only because promotion made a function too large.
"""

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.copies import Copies
from ciel.instrument.probe import Change, Points, Probe, Runtime, Target
from ciel.instrument.promotion import Promotion, promotion_runtime
from ciel.oracle import Observation
from ciel.program.build import Program
from ciel.promote.edits import Replace
from ciel.promote.promotion import HEADER, Strength
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide, discard
from ciel.source import lexer
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.families import Device
from ciel.toolchain.process import Ending, Finished

_DRIVER = Path(__file__).with_name("native") / "pack.h"
_LARGEST_TEXT = 16_000
_LONGEST_RUN = {False: 1.0, True: 30.0}
"""Seconds, by whether a GPU is used: there a plain run is mostly the wait for the driver."""


@dataclass(frozen=True)
class _Pack(Probe):
    """The program's one unit, once for each of `trials`."""

    trials: Sequence[Promotion]

    def change(self, target: Target, points: Points) -> Change:
        assert target.parsed.main_end
        file, brace = target.parsed.main_end
        ending = file, Replace((brace, brace), "return 0;")  # only the real `main` may fall off its end
        changes = [trial.change(target, trial.sites) for trial in self.trials]
        versions = [target.copies([ending, *change.edits], f"{n}-") for n, change in enumerate(changes)]
        compiler = target.side.build.compiler
        # Optimising each copy's host code would be half the cost of a CUDA pack.
        host_matters = not compiler.uses_gpu or compiler.configuration.has_flag("-Xcompiler .*")
        inlining = () if compiler.uses_gpu else compiler.family.eager_inlining
        return Change(
            headers=(HEADER,),
            defines={name for change in changes for name in change.defines},
            flags=(*(() if host_matters else compiler.family.unoptimised_host), *inlining),
            copies=_packed(target.copies((), "first-"), versions),
        )

    def runtime(self, compiler: Compiler) -> Runtime:
        return Runtime([promotion_runtime(compiler)])


class Packer:
    def __init__(self, baseline: Baseline, instrument: Instrumenter, side: BuiltSide) -> None:
        self._baseline, self._instrument, self._side = baseline, instrument, side
        self.usable = self._suits()
        """Turns false for good when a pack does not build, or its unpromoted copy behaves differently."""

    def _suits(self) -> bool:
        job, build, plain = self._baseline.context.job, self._side.build, self._baseline.plain_run(self._side)
        run = plain.run
        readings = list(self._instrument.readings[self._side].values())
        if len(job.sources) != 1 or not readings or job.stdin or job.test or job.rules.outputs:
            return False
        parsed, dialect = readings[0].parsed, readings[0].dialect
        return (
            parsed.main_end is not None
            and not (dialect.is_c or dialect.included or self._baseline.judge.noisy)
            and build.compiler.device is not Device.AMD
            and sum(len(file.text) for file in parsed.files.values()) <= _LARGEST_TEXT
            and not (run.stderr or plain.files)  # a pack records only what each copy prints
            and run.ending is Ending.EXITED
            and run.seconds <= _LONGEST_RUN[build.compiler.uses_gpu]
        )

    def observe(self, trials: Sequence[Trial], strength: Strength) -> list[Observation | None]:
        """None for a trial that has to be built alone."""
        side = self._side
        shares_process = side.build.compiler.uses_gpu
        copies: list[Trial] = [frozenset(), *trials, *([frozenset()] * shares_process)]
        try:
            program = self._instrument.build(side, [_Pack([Promotion(trial, strength) for trial in copies])])
        except BuildError:
            self.usable = False
            return [None] * len(trials)
        runs = self._run(program, len(copies))
        discard(program)
        controls = [run for run, trial in zip(runs, copies, strict=True) if not trial]
        if not all(run and not self._instrument.disturbance(side, run).changed for run in controls):
            self.usable = False
            return [None] * len(trials)
        return runs[1 : len(trials) + 1]

    def _run(self, program: Program, count: int) -> list[Observation | None]:
        side, seconds = self._side, math.ceil(self._baseline.timeout(self._side))
        folder = self._baseline.context.runner.folder("pack")
        runs: list[Observation | None] = []
        while len(runs) < count:
            env = {"CIEL_PACK": str(folder), "CIEL_PACK_FROM": str(len(runs)), "CIEL_PACK_SECONDS": str(seconds)}
            env["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"  # fewer queues to set up, which halves CUDA's start
            whole = side.run(program, seconds * count, env)
            if whole.run.stderr or whole.files:  # as after a failed launch
                runs = [None] * count
            before = len(runs)
            while len(runs) < count and (folder / f"{len(runs)}.status").exists():
                runs.append(_recorded(folder, len(runs)))
            if len(runs) < count and (len(runs) == before or (folder / f"{len(runs)}.out").exists()):
                runs += [None] * (1 if runs else count)
        shutil.rmtree(folder)
        return runs


def builds_each_gpu_trial(baseline: Baseline, instrument: Instrumenter) -> bool:
    """Whether the bad side runs on a GPU and cannot be packed, so that a trial costs seconds."""
    return baseline.bad.build.compiler.uses_gpu and not Packer(baseline, instrument, baseline.bad).usable


def _recorded(folder: Path, copy: int) -> Observation:
    status = int((folder / f"{copy}.status").read_text())
    ending = Ending.EXITED if os.WIFEXITED(status) else Ending.CRASHED
    code = os.WEXITSTATUS(status) if ending is Ending.EXITED else os.WTERMSIG(status)
    return Observation(Finished(ending, code, (folder / f"{copy}.out").read_bytes(), b"", 0.0))


def _packed(plain: Copies, versions: Sequence[Copies]) -> Copies:
    """The program's directives come first, alone: they include the system's headers outside any namespace, after which
    the copies' own includes of them do nothing."""
    files: dict[str, str] = {}
    macros: dict[str, None] = {}
    for name, text in plain.files.items():
        found = [(text[begin:end], words) for begin, end, words in lexer.directives(text)]
        files[name] = "".join(f"{line}\n" for line, words in found if words[:1] != ["pragma"] or words[1:] == ["once"])
        macros |= {words[1]: None for _, words in found if words[:1] == ["define"]}

    def sealed(name: str) -> str:
        save, restore = ("".join(f'#pragma {verb}_macro("{macro}")\n' for macro in macros) for verb in ("push", "pop"))
        return f'{save}#include "{name}"\n{restore}'

    main = sealed(plain.main) + '#include "ciel-driver.h"\n'
    for number, version in enumerate(versions):
        files |= version.files
        main += f"namespace ciel_copy_{number} {{\n{sealed(version.main)}}}\n"
    cases = "".join(f"CIEL_COPY({number}) " for number in range(len(versions)))
    main += f"CIEL_PACK_MAIN({len(versions)}, {cases})\n"
    name = f"ciel-pack{Path(plain.main).suffix}"
    files |= {name: main, "ciel-driver.h": _DRIVER.read_text()}
    return Copies(name, files)
