"""Turns preprocessed CUDA into C++. prelude.h leaves the words that matter here unexpanded."""

import re
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path

from ciel.portable._architecture import refuse_skipped_code
from ciel.portable._flags import access_flags
from ciel.portable._launches import launch_edits, launches_one_thread
from ciel.portable._progress import progress_edits
from ciel.portable._refusals import ONE_THREAD_MARK
from ciel.portable._stepping import find_stepping
from ciel.portable._text import WORD, Edit, Text, read

_END_OF_PRELUDE = b"ciel_end_of_prelude"
_CHECKS_RACES = b"namespace ciel_checks_races"
_FUNCTION_NAME = re.compile(rb"__(?:func|FUNCTION)__\b")
_STORAGE = re.compile(rb"\b(?:extern|static)\b")
_ARRAY = re.compile(rb"(\w+)\s*(?:\[[^][]*\]\s*)+(?=[,;]|__attribute__)")
_BRACE = re.compile(rb"[{}]")
_VOLATILE_NAME = re.compile(rb"volatile\b[\w\s:<>]{0,400}?(?:\*[\w\s]{0,200}?\b(\w+)\s*[,;=)]|\b(\w+)\s*\[)")
_DEVICE_PRAGMA = re.compile(rb"#pragma +(?:unroll|nounroll|nv_|hd_warning_disable|diag_)[^\n]*")
# A member such as `using Tile = Tile<4>;`, which nvcc and clang accept and gcc does not.
_ALIAS_OF_ITSELF = re.compile(rb"using\s+(\w+)\s*=\s*\1\s*<")
_ASM = re.compile(rb"asm(?:__)?\s*(?:(?:volatile|__volatile__|inline)\s*)*\(")
_GPU_ASSEMBLY = re.compile(
    rb"[a-z]\.(?:[bsuf](?:8|16|32|64)|f16x2|bf16|pred|sync)\b|\b(?:membar|fence|cp\.async|prefetch)\.|\"(?:trap|exit);"
    rb"|\b[sv]_\w+_[biuf](?:16|32|64)\b|\bs_(?:waitcnt|barrier|nop)\b"
)


def prepare(preprocessed: bytes, folder: Path, is_clang: bool) -> tuple[bytes, list[str]]:
    """C++ for the output of `-E` under `host_flags`, with every line where it was, and the flags to compile it with.

    `folder` is where the preprocessor ran. Raises CielError for code that the host runner cannot run rightly.
    """
    text, qualifiers, edits = _read(preprocessed)
    refuse_skipped_code(text, folder)
    stepping = find_stepping(text, qualifiers)
    code = text.edited([*progress_edits(text, stepping.suspects), *edits])
    if launches_one_thread(text):
        code += b"\nstatic const char %s __attribute__((used)) = 0;\n" % ONE_THREAD_MARK
    flags = ["-fpermissive"] if not is_clang and _ALIAS_OF_ITSELF.search(text.code, text.start) else []
    if stepping.uses_volatile or _CHECKS_RACES in preprocessed:
        flags += access_flags(is_clang, stepping.uses_volatile)
    return code, flags


def translate(preprocessed: bytes) -> bytes:
    """As `prepare`, for a build that takes no further flags. Of volatile accesses, only subscripts are kept in step.

    Raises CielError for inline GPU assembly and for a launch that cannot be read.
    """
    text, qualifiers, edits = _read(preprocessed)
    return text.edited([*edits, *_lockstep_edits(text, qualifiers)])


def _read(preprocessed: bytes) -> tuple[Text, list[int], list[Edit]]:
    """The text, the offsets of its `__global__` and `__device__`, and the edits that make it C++."""
    text = read(preprocessed, max(preprocessed.find(_END_OF_PRELUDE), 0))
    _refuse_gpu_assembly(text)
    kernels, devices = list(text.words(b"__global__")), list(text.words(b"__device__"))
    edits = [
        *((at, at + len(b"__global__"), b"") for at in kernels),
        *((at, at + len(b"__device__"), b"") for at in devices),
        *(edit for at in kernels for edit in _kernel_edits(text, at)),
        *launch_edits(text),
        *_shared_edits(text),
        *_hint_edits(text),
    ]
    return text, sorted(kernels + devices), edits


def _refuse_gpu_assembly(text: Text) -> None:
    for asm in _ASM.finditer(text.code, text.start):
        if text.word_before(asm.start()) not in (b"", b"__"):
            continue
        statement = text.raw[asm.end() : text.closing(asm.end() - 1)]
        if _GPU_ASSEMBLY.search(re.sub(rb"\n#[^\n]*", b"", statement)):
            raise text.error(
                asm.start(),
                "inline GPU assembly (PTX) cannot run under a host compiler. Put it under `#ifdef __CUDA_ARCH__` "
                "with plain C++ in the `#else`, or use `nvcc -O0 --fmad=false` as this side.",
            )


def _kernel_edits(text: Text, at: int) -> Iterator[Edit]:
    """The body becomes a closure over the parameters, of which each thread gets a copy."""
    if body := text.body(at):
        opening, closing = body
        yield opening, opening + 1, b"{ ::ciel_host::run(__func__, [=]() mutable -> void {"
        yield closing, closing + 1, b"}); }"
        for name in _FUNCTION_NAME.finditer(text.code, opening, closing):
            if text.code[name.start() - 1] not in WORD:
                yield name.start(), name.end(), b"::ciel_kernel_name"


def _shared_edits(text: Text) -> Iterator[Edit]:
    """Blocks run one at a time, so shared memory is static memory; dynamic arrays all refer to one buffer.

    It is thread-local only so that the runtime can tell it from global memory by its address.
    """
    code = text.code
    declared: dict[bytes, int] = {}
    for at in text.words(b"__shared__"):
        start = text.declaration_start(at)
        end = code.find(b";", at) + 1
        storage = _STORAGE.search(code, start, end)
        yield (
            at,
            at + len(b"__shared__"),
            b"static thread_local" if not storage else b"thread_local" if storage[0] == b"static" else b"",
        )
        if not storage or storage[0] == b"static":
            continue
        arrays = list(_ARRAY.finditer(code, at, end))
        if not arrays:
            raise text.error(at, "cannot read this declaration. Write it as `extern __shared__ type name[];`.")
        yield storage.start(), storage.end(), b"__attribute__((unused)) static"
        for array in arrays:
            name = array[1]
            # `extern` may be repeated in one scope, but a definition may not.
            repeated = name in declared and _same_scope(code, declared[name], at)
            declared[array[1]] = at
            if repeated:
                name += b"_ciel_%d" % at
            yield array.start(1), array.end(1), b"(&%s)" % name
            stop = array.end() if code[array.end()] in b",;" else end - 1
            yield stop, stop, b" = reinterpret_cast<decltype(%s)>(::ciel_dynamic_shared)" % name


def _same_scope(code: bytes, first: int, second: int) -> bool:
    depth = 0
    for brace in _BRACE.finditer(code, first, second):
        depth += 1 if brace[0] == b"{" else -1
        if depth < 0:
            return False
    return depth == 0


def _lockstep_edits(text: Text, functions: list[int]) -> Iterator[Edit]:
    """Older code shares data within a warp through volatile arrays and no barrier, trusting lanes to move in step.

    So in device code the lanes of a warp meet before each subscript of a volatile array or pointer.
    """
    code = text.code
    bodies: dict[int, tuple[int, int] | None] = {}
    names: dict[tuple[int, int], set[bytes]] = {}
    declarations = set()
    for at in text.words(b"volatile"):
        index = bisect(functions, at) - 1
        if index < 0 or not (declaration := _VOLATILE_NAME.match(code, at)):
            continue
        if index not in bodies:
            bodies[index] = text.body(functions[index])
        if (body := bodies[index]) and at < body[1]:
            names.setdefault(body, set()).add(declaration[1] or declaration[2])
            declarations.add(declaration.start(2))
    uses = {
        use.span(1)
        for body, volatiles in names.items()
        for use in re.compile(rb"\b(%s)\s*\[" % b"|".join(sorted(volatiles))).finditer(code, *body)
    }
    for start, end in uses:
        if start not in declarations and _is_plain_use(text, start):
            yield start, end, b"(::ciel_lockstep(%d), %s)" % (start, code[start:end])


def _is_plain_use(text: Text, at: int) -> bool:
    """Neither a member nor a declarator. Within a list of declarators only the first has a word before it."""
    end = text.before(at)
    if text.code.endswith((b".", b"->", b"::"), 0, end):
        return False
    return text.word_before(end) in (b"", b"return", b"else", b"do")


def _hint_edits(text: Text) -> Iterator[Edit]:
    for pragma in _DEVICE_PRAGMA.finditer(text.raw, text.start):
        # Inside a raw string the line break before it is blanked too.
        if text.code[pragma.start() - 1] == ord("\n"):
            yield pragma.start(), pragma.end(), b""
    # This cannot be a macro: libstdc++ writes __attribute__((__noinline__)).
    for at in text.words(b"__noinline__"):
        if not text.code.endswith((b"(", b",", b"[", b"::"), 0, text.before(at)):
            yield at, at + len(b"__noinline__"), b"__attribute__((noinline))"
