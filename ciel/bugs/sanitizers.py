"""Running a side under UBSan and ASan, and reading what they report. A report is a lead, never evidence."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ciel.bugs.repairs import Repairer, Variant
from ciel.bugs.suspects import Fault
from ciel.program.build import Program
from ciel.result import Evidence
from ciel.sides.built import BuiltSide
from ciel.source import lexer
from ciel.source.ownership import Ownership
from ciel.source.text import readable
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
_ADDRESS = ("-fsanitize=address", "-fsanitize-recover=address", "-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE")
_WRAPPED = (
    *(f"__asan_report_load{size}_noabort" for size in (1, 2, 4, 8, 16, "_n")),
    *("free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"),
)
# With its own handler for SIGSEGV, an ASan that cannot place its shadow memory prints without end.
_ASAN_OPTIONS = (
    "halt_on_error=0:detect_leaks=0:detect_odr_violation=0:alloc_dealloc_mismatch=0:new_delete_type_mismatch=0:"
    "verify_asan_link_order=0:handle_segv=0:max_malloc_fill_size=0:redzone=64:detect_stack_use_after_return=1:"
    "allocator_may_return_null=1:allow_addr2line=1:print_legend=0:color=never:stack_trace_format='@|%p|%l|%c|%s|%f'"
)
_LOGGING = ("/bin/sh", "-c", 'exec "$@" 2>>"$CIEL_LOG"', "sh")
_LOG_LIMIT = 64 << 20
_MEMORY_FAULTS = {
    "heap-buffer-overflow": ("out-of-bounds", "outside a block on the heap"),
    "stack-buffer-overflow": ("out-of-bounds", "past the end of a local variable"),
    "stack-buffer-underflow": ("out-of-bounds", "before the start of a local variable"),
    "dynamic-stack-buffer-overflow": ("out-of-bounds", "outside a variable-length array"),
    "global-buffer-overflow": ("out-of-bounds", "outside a global variable"),
    "heap-use-after-free": ("use-after-free", "in a block that was freed"),
    "stack-use-after-scope": ("use-after-scope", "in a local variable whose block has ended"),
    "stack-use-after-return": ("use-after-return", "in a local variable of a function that has returned"),
}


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
    flags = (*_ADDRESS, *(compiler.family.cxx_sanitizer if compiler.languages != {Language.C} else ()))
    env = {"ASAN_OPTIONS": _ASAN_OPTIONS}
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
            log = repairer.context.runner.folder("log") / "errors"
            log.touch()
            logging = replace(program, command=(*_LOGGING, *program.command))
            env = {"CIEL_LOG": str(log), "UBSAN_OPTIONS": "color=never"}
            run = side.run(logging, repairer.baseline.timeout(side), env).run
            with log.open("rb") as file:
                text = os.fsdecode(file.read(_LOG_LIMIT))
            log.unlink()
            reports = tuple(dict.fromkeys([*_undefined(side, text), *_stray(side, text)]))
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
        if fault and (place := _place(side, found[1], int(found[2]), int(found[3] or 0))):
            yield Report(
                replace(place, kind=fault.value, detail=found[4].removeprefix("signed integer overflow: ")), fault
            )


def _stray(side: BuiltSide, log: str) -> Iterator[Report]:
    for text in log.split("ERROR: AddressSanitizer: ")[1:]:
        access = re.search(r"^(READ|WRITE) of size (\d+).*\n((?:@\|.*\n)+)", text, re.M)
        if not access or not (fault := _MEMORY_FAULTS.get(text.split()[0])):
            continue
        frames = [line.split("|", 5)[1:] for line in access[3].splitlines()]
        detail = f"{'reads' if access[1] == 'READ' else 'writes'} {access[2]} bytes {fault[1]}"
        detail += _neighbour(text)
        for _, line, column, file, function in frames:
            if line.isdigit() and (place := _place(side, file, int(line), int(column))):
                is_library = re.match(r"_*(interceptor|asan)_|(mem|str|v?s?n?printf)\w*$", frames[0][4])
                address = int(frames[0][0], 16) if access[1] == "READ" and not is_library else None
                function = function.replace("(anonymous namespace)::", "").partition("(")[0]
                yield Report(replace(place, kind=fault[0], detail=detail, function=function), address=address)
                break


def _neighbour(report: str) -> str:
    """What the access missed. An address between two global variables is described by both."""
    near = re.findall(r"is located (\d+) bytes .*?global variable '([\w:]+)'", report)
    if near:
        return f", `{min(near, key=lambda pair: int(pair[0]))[1]}`"
    if local := re.search(r"'(\w+)'(?: \(line \d+\))? <== Memory access", report):
        return f", `{local[1]}`"
    block = re.search(r"is located (\d+ bytes .*?-byte region)", report)
    return f" ({block[1]})" if block else ""


def _place(side: BuiltSide, name: str, line: int, column: int) -> Evidence | None:
    """None outside the project."""
    root = side.build.root.resolve()
    ownership = Ownership([root, *(unit.source.parent for unit in side.build.units)])
    for folder in dict.fromkeys(unit.cwd for unit in side.build.units):
        path = (folder / name).resolve()
        if ownership.is_own(path) and path.is_file():
            lines = lexer.NEWLINE.split(path.read_bytes().decode("latin-1"))
            if 0 < line <= len(lines):
                text = lines[line - 1]
                return Evidence(
                    kind="",
                    detail="",
                    file=os.path.relpath(path, root),
                    line=line,
                    column=len(readable(text[: column - 1])) + 1 if column else None,
                    source=readable(text),
                )
    return None
