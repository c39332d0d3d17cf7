"""Accesses outside a program's variables, as ASan reports them."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from ciel.errors import BuildError
from ciel.instrument.builder import Instrumenter
from ciel.instrument.flags import ExtraFlags
from ciel.program.build import Program
from ciel.result import Evidence
from ciel.sides.built import BuiltSide, discard
from ciel.source import lexer
from ciel.source.ownership import Ownership
from ciel.source.text import readable
from ciel.toolchain.process import Finished

ASAN_FLAGS = ("-fsanitize=address", "-fsanitize-recover=address", "-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE")
# With its own handler for SIGSEGV, an ASan that cannot place its shadow memory prints without end.
ASAN_OPTIONS = (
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


def find_strays(instrument: Instrumenter, side: BuiltSide, timeout: float) -> list[Evidence]:
    """By one build and one run. Nothing where ASan cannot be used, as on a GPU."""
    if side.build.compiler.device:
        return []
    flags = ExtraFlags(("-O0", "-g", *ASAN_FLAGS), ASAN_FLAGS[:1], [unit.key for unit in side.build.units])
    try:
        program = instrument.build(side, [flags])
    except BuildError:
        return []
    try:
        _, log = logged_run(side, replace(program, env={**program.env, "ASAN_OPTIONS": ASAN_OPTIONS}), timeout)
    finally:
        discard(program)
    return list(dict.fromkeys(evidence for evidence, _ in stray_accesses(side, log)))


def logged_run(side: BuiltSide, program: Program, timeout: float) -> tuple[Finished, str]:
    """With what it wrote to stderr, which may be more than a run's own may hold."""
    log = side.context.runner.folder("log") / "errors"
    log.touch()
    logging = replace(program, command=(*_LOGGING, *program.command))
    run = side.run(logging, timeout, {"CIEL_LOG": str(log), "UBSAN_OPTIONS": "color=never"}).run
    with log.open("rb") as file:
        text = os.fsdecode(file.read(_LOG_LIMIT))
    log.unlink()
    return run, text


def stray_accesses(side: BuiltSide, log: str) -> Iterator[tuple[Evidence, int | None]]:
    """Each with the address of its code, if it is a read of the program's own."""
    for text in log.split("ERROR: AddressSanitizer: ")[1:]:
        access = re.search(r"^(READ|WRITE) of size (\d+).*\n((?:@\|.*\n)+)", text, re.M)
        if not access or not (fault := _MEMORY_FAULTS.get(text.split()[0])):
            continue
        frames = [line.split("|", 5)[1:] for line in access[3].splitlines()]
        detail = f"{'reads' if access[1] == 'READ' else 'writes'} {access[2]} bytes {fault[1]}"
        detail += _neighbour(text)
        for _, line, column, file, function in frames:
            if line.isdigit() and (place := own_place(side, file, int(line), int(column))):
                is_library = re.match(r"_*(interceptor|asan)_|(mem|str|v?s?n?printf)\w*$", frames[0][4])
                address = int(frames[0][0], 16) if access[1] == "READ" and not is_library else None
                function = function.replace("(anonymous namespace)::", "").partition("(")[0]
                yield replace(place, kind=fault[0], detail=detail, function=function), address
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


def own_place(side: BuiltSide, name: str, line: int, column: int) -> Evidence | None:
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
