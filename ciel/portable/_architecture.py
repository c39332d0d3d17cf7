"""Refuses device code that the host would leave out in silence, because `__CUDA_ARCH__` is not defined here."""

import re
from collections.abc import Iterator
from pathlib import Path

from ciel.errors import CielError
from ciel.portable._text import Text, read

_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(if|el|endif)\w*(.*)", re.MULTILINE)
_COMMENT = re.compile(rb'"(?:[^"\\\n]|\\.)*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_MACRO = rb"(__CUDA_ARCH__|__HIP_DEVICE_COMPILE__)"
_TERM = rb"[\s(]*(?:defined)?[\s(]*" + _MACRO + rb"[\s)]*(?:>=?[\s(]*[1-9]\d*)?[\s)]*"
_TRUE_ONLY_ON_A_GPU = re.compile(_TERM + rb"(?:(?:&&|\|\|)" + _TERM + rb")*")


def refuse_skipped_code(text: Text, folder: Path) -> None:
    """Looks through the program's own files that went into the preprocessed `text`."""
    for name in text.own_files():
        path = folder / name
        source = path.read_bytes() if path.is_file() else b""
        if not re.search(_MACRO, source):
            continue
        for start in _skipped(source):
            line = source.count(b"\n", 0, start) + 1
            raise CielError(
                f"{name}:{line}: this device code is compiled only for a GPU and has no `#else`, so a host compiler "
                "would leave it out. Add an `#else` with plain C++ (it may be empty), or use a GPU compiler as this "
                "side, such as `nvcc -O0 --fmad=false`."
            )


def _skipped(source: bytes) -> Iterator[int]:
    """In a `__host__ __device__` function the host's branch is meant, so only the others count."""
    plain = _COMMENT.sub(lambda found: re.sub(rb"[^\n]", b" ", found[0]) if found[1] else found[0], source)
    text = read(plain, 0)
    bodies = list(_device_only_bodies(text))
    opened: list[int | None] = []
    for directive in _CONDITIONAL.finditer(plain):
        if directive[1] == b"if":
            is_for_gpu = b"ifndef" not in directive[0] and _TRUE_ONLY_ON_A_GPU.fullmatch(directive[2])
            opened.append(directive.start() if is_for_gpu else None)
        elif directive[1] == b"el":
            opened[-1:] = [None]
        elif opened and (start := opened.pop()) is not None:
            has_code = text.code[start : directive.start()].strip()
            if has_code and any(opening < start < closing for opening, closing in bodies):
                yield start


def _device_only_bodies(text: Text) -> Iterator[tuple[int, int]]:
    for at in (*text.words(b"__global__"), *text.words(b"__device__")):
        try:
            body = text.body(at)
        except CielError:  # before preprocessing, the branches of an #if may each open a bracket
            continue
        if body and b"__host__" not in text.code[text.declaration_start(at) : body[0]]:
            yield body
