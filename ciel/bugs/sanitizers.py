"""Running a side under UBSan and ASan, and reading what they report. A report is a lead, never evidence."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ciel.bugs.repairs import Repairer, Variant
from ciel.bugs.suspects import Fault
from ciel.localise.strays import ASAN_FLAGS, ASAN_OPTIONS, logged_run, own_place, stray_accesses
from ciel.program.build import Program
from ciel.result import Evidence
from ciel.sides.built import BuiltSide
from ciel.toolchain.process import Ending
from ciel.toolchain.unit import Language

_CHECKS = {
    "signed-integer-overflow": (Fault.OVERFLOW, r"signed integer overflow|negation of"),
    "shift-exponent": (Fault.SHIFT, r"shift exponent"),
    "integer-divide-by-zero": (Fault.DIVISION, r"division by zero"),
    "float-cast-overflow": (Fault.CONVERSION, r"\S+ is outside the range of representable values"),
    "bounds": (Fault.INDEX, r"index -?\d+ out of bounds"),
    "return": (Fault.RETURN, r"execution reached the end of a value-returning"),
}
_WRAPPED = (
    *(f"__asan_report_load{size}_noabort" for size in (1, 2, 4, 8, 16, "_n")),
    *("free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"),
)


@dataclass(frozen=True)
class Report:
    evidence: Evidence
    fault: Fault | None = None
    """For UBSan's."""
    address: int | None = None
    """For a read whose value can be chosen, where its code is."""


@dataclass(frozen=True)
class SanitizerRun:
    """`launcher` is what the program had to be started through."""

    program: Program
    reports: tuple[Report, ...]
    launcher: tuple[str, ...]


def under_asan(side: BuiltSide, launcher: tuple[str, ...]) -> Variant:
    """Under ASan alone, where a stray write hits nothing of the program's, and a stray read can be given a value."""
    compiler = side.build.compiler
    flags = (*ASAN_FLAGS, *(compiler.family.cxx_sanitizer if compiler.languages != {Language.C} else ()))
    env = {"ASAN_OPTIONS": ASAN_OPTIONS}
    return Variant(flags, runtime="stray.c", wrapped=_WRAPPED, launcher=launcher, env=env)


def sanitize(repairer: Repairer) -> SanitizerRun | None:
    """The first host side, unoptimised; with UBSan alone where ASan is missing or cannot start."""
    side = repairer.host_sides[0]
    checks = ("-O0", "-g", "-fno-wrapv", *(f"-fsanitize={check}" for check in _CHECKS))
    both = under_asan(side, ())
    for variant in (replace(both, flags=(*both.flags, *checks)), Variant(checks, env=both.env)):
        if not (built := repairer.program(side, variant)):
            continue
        # Older ASan runtimes cannot cope with the address randomisation of newer kernels.
        fixed = [("setarch", os.uname().machine, "-R")] if variant.runtime and shutil.which("setarch") else []
        for launcher in [(), *fixed]:
            program = replace(built, command=(*launcher, *built.command))
            run, text = logged_run(side, program, repairer.baseline.timeout(side))
            strays = (Report(evidence, address=address) for evidence, address in stray_accesses(side, text))
            reports = tuple(dict.fromkeys([*_undefined(side, text), *strays]))
            if reports or run.ending is Ending.TIMED_OUT or (run.ending, run.status) == _ending(repairer, side):
                return SanitizerRun(_without_reports(repairer, program), reports, launcher)
    return None


def _without_reports(repairer: Repairer, program: Program) -> Program:
    """For runs whose output is compared. native/stray.c silences ASan, but gcc's UBSan is a library of its own."""
    path = repairer.context.runner.folder("ubsan") / "suppressions"
    path.write_text("".join(f"{check}:*\n" for check in _CHECKS))
    return replace(program, env={**program.env, "UBSAN_OPTIONS": f'suppressions="{path}"'})


def _ending(repairer: Repairer, side: BuiltSide) -> tuple[Ending, int]:
    return repairer.runs[side].run.ending, repairer.runs[side].run.status


def _undefined(side: BuiltSide, log: str) -> Iterator[Report]:
    for found in re.finditer(r"^(.+?):(\d+):(?:(\d+):)? runtime error: (.*)", log, re.M):
        fault = next((fault for fault, pattern in _CHECKS.values() if re.match(pattern, found[4])), None)
        if fault and (place := own_place(side, found[1], int(found[2]), int(found[3] or 0))):
            yield Report(
                replace(place, kind=fault.value, detail=found[4].removeprefix("signed integer overflow: ")), fault
            )
