"""Source lines for addresses, from DWARF. addr2line is there wherever a linker is, and follows separate debug files."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ciel.source.ownership import Ownership
from ciel.toolchain.process import Runner
from native_detectors.record import Caller, Source
from native_detectors.x86.image import Image

_TOOLS = ("llvm-addr2line", "addr2line")
_TIMEOUT = 600.0
_STUB = "__device_stub_"
_FRAME = re.compile(r"(.*):(\d+|\?)( \(discriminator \d+\))?")
_CLONE = re.compile(r"( \[clone [^\]]*\])+$|\.(constprop|isra|part|cold|_omp_fn|omp_outlined|llvm|lto_priv)\b.*")


def spelled(path: Path, folder: Path) -> str:
    """Relative to `folder`, if it is inside it."""
    for inner, outer in ((Path(os.path.normpath(path)), folder), (path.resolve(), folder.resolve())):
        if inner.is_relative_to(outer):
            return str(inner.relative_to(outer))
    return os.path.normpath(path)


def blamed(frames: Sequence[Source], folder: Path, ownership: Ownership) -> Source | None:
    """The innermost frame with a line. Code inlined from a system header is blamed on the line that uses it."""
    placed = [frame for frame in frames if frame.line]
    if not placed:
        return None
    frame = next((frame for frame in placed if ownership.is_own(frame.file or "")), placed[0])
    file = Path(frame.file or "")
    return frame._replace(file=spelled(file, folder) if file.is_absolute() else str(file))


def locate(image: Image, addresses: Collection[int], folder: Path, runner: Runner) -> dict[int, Source]:
    found, ownership = {}, Ownership([folder])
    chains = inline_chains(image.path, addresses, runner)
    for address in addresses:
        frames = chains.get(address, [])
        if frame := blamed(frames, folder, ownership):
            found[address] = frame
        elif symbol := image.function_at(address):
            found[address] = Source(function=(frames and frames[-1].function) or symbol.name)
    return found


def launch_sites(stacks: Mapping[int, Sequence[tuple[str, int]]], folder: Path, runner: Runner) -> dict[int, Caller]:
    """The user's innermost line in each stack of files and return addresses that has one."""
    calls: dict[str, set[int]] = defaultdict(set)
    for stack in stacks.values():
        for file, address in stack:
            calls[file].add(address - 1)
    lines = {file: inline_chains(folder / file, addresses, runner) for file, addresses in calls.items() if file}
    found, ownership = {}, Ownership([folder])
    for key, stack in stacks.items():
        frames = [frame for file, address in stack if file for frame in lines[file].get(address - 1, [])]
        # A compiler launches from a stub, which nvcc calls from a function with the kernel's own name and line.
        stubs = [index for index, frame in enumerate(frames) if _STUB in (frame.function or "")]
        first = stubs[-1] + 1 + (frames[stubs[-1]].file or "").endswith(".stub.c") if stubs else 0
        own = (frame for frame in frames[first:] if frame.line and ownership.is_own(frame.file or ""))
        if site := blamed(list(own), folder, ownership):
            found[key] = Caller(file=site.file, line=site.line, function=site.function, is_python=False)
    return found


def inline_chains(path: Path, addresses: Collection[int], runner: Runner) -> dict[int, list[Source]]:
    """For each address its frames, from the innermost inlined one outwards."""
    tool = next(filter(None, map(shutil.which, _TOOLS)), None)
    if not tool:
        return {}
    listing = runner.folder("addresses") / "list"
    listing.write_text("".join(f"{address:#x}\n" for address in addresses))
    # With no servers named, neither tool looks for debug information on the network.
    command = [tool, "-a", "-f", "-i", "-C", "-e", str(path)]
    finished = runner.run(command, stdin=listing, env={"DEBUGINFOD_URLS": ""}, timeout=_TIMEOUT)
    parts = re.split(r"^(0x[0-9a-f]+)\n", os.fsdecode(finished.stdout), flags=re.M)
    return {int(address, 16): _frames(text.split("\n")) for address, text in zip(parts[1::2], parts[2::2], strict=True)}


def _frames(lines: Sequence[str]) -> list[Source]:
    frames = []
    for function, where in zip(lines[::2], lines[1::2], strict=False):
        if match := _FRAME.fullmatch(where):
            line = int(match[2]) if match[2].isdecimal() and match[1] != "??" else 0
            frames.append(Source(match[1], line or None, None if function == "??" else _plain(function)))
    return frames


def _plain(function: str) -> str:
    """Without the parameters, or the suffix of a compiler's clone."""
    name, depth = _CLONE.sub("", function), 0
    for index in range(name.rfind(")"), 0, -1):
        depth += (name[index] == ")") - (name[index] == "(")
        if depth == 0:
            return name if "::" in name[name.rfind(")") :] else name[:index]
    return name
