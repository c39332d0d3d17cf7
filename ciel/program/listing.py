"""The instructions that a compiler emits for each source line: host assembly, and PTX for NVIDIA kernels.

`ptxas` fuses some more products and sums after the PTX is written, so a listing shows only some of a kernel's FMAs.
"""

import codecs
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ciel.errors import BuildError
from ciel.program.build import Build
from ciel.toolchain.families import Device
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Unit

Listing = dict[tuple[Path, int], list[str]]

_FILE = re.compile(r'\.file\s+(\d+)\s+"((?:[^"\\]|\\.)*)"(?:\s+"((?:[^"\\]|\\.)*)")?')
_PLACE = re.compile(r"(?:\.loc|inlined_at)\s+(\d+)\s+(\d+)")
_CALLER = re.compile(r"@\[ (.+?):(\d+)(?::\d+)? ")
"""How clang names, in a comment of its PTX, the lines that a function was inlined into."""


def instructions(build: Build, unit: Unit, runner: Runner, lean: Sequence[str] = ()) -> Listing:
    """By real path and line, from one more compile with line tables, which change no code. Nor may the `lean` flags.
    Empty if that fails. The plain build may have kept its text."""
    listing: Listing = {}
    if kept := build.compiler_of(unit).assembly.get(unit):
        _read(kept.read_text("latin-1"), unit.cwd, listing)
        return listing
    folder, family = runner.folder("listing"), build.compiler_of(unit).family
    on_gpu = unit.language.has_kernels and build.compiler.device is not Device.HOST
    try:
        if family.host_prefix:  # `-S` reaches only the host compiler, so the PTX has to be kept
            flags = [family.line_tables, "--keep", "--keep-dir", str(folder), *family.for_host("-g1", "-S")]
            outputs = [build.compile(unit, extra=["-w", *flags]), *sorted(folder.glob("*.ptx"))[-1:]]
        else:
            flags = ["-w", *lean, "-g1", "-fno-lto", "-S", *["--offload-device-only"] * on_gpu]
            outputs = [build.compile(unit, extra=flags)]
        for output in outputs:
            _read(output.read_text("latin-1"), unit.cwd, listing)
            output.unlink()
        return listing
    except BuildError:
        return {}
    finally:
        shutil.rmtree(folder)


def _read(text: str, cwd: Path, listing: Listing) -> None:
    files = {number: _real(cwd, _unescaped(first), _unescaped(second)) for number, first, second in _FILE.findall(text)}
    targets: list[list[str]] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith(".loc\t") or line.startswith(".loc "):
            places = [(files[number], int(row)) for number, row in _PLACE.findall(line) if number in files]
            callers = _CALLER.findall(line.partition("//")[2])
            places += [(_real(cwd, os.fsdecode(name.encode("latin-1"))), int(row)) for name, row in callers]
            targets = [listing.setdefault(place, []) for place in dict.fromkeys(places)]
        elif (line[:1].isalpha() and not line.endswith(":")) or line.startswith("@"):
            instruction = " ".join(re.split(r"\s#|//", line)[0].split())
            for target in targets:
                target.append(instruction)


def _real(cwd: Path, *names: str) -> Path:
    return Path(os.path.realpath(cwd.joinpath(*names)))


def _unescaped(name: str) -> str:
    """Assemblers take octal escapes of single bytes."""
    return os.fsdecode(codecs.decode(name.encode("latin-1"), "unicode_escape").encode("latin-1"))
