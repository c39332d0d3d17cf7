"""The floating-point instructions that a line of the project leads to, each with the calls on the way down to it.

They are read from a linked program with line tables: from what was inlined into the line, and from the functions that
it calls, as far as those are not the project's own. One run tells which of them are reached.
"""

import collections
import functools
import os
import re
import shutil
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ciel.detect.binary_lines import inline_chains
from ciel.machine import instructions as code
from ciel.program.build import Program
from ciel.result import Frame
from ciel.sides.built import BuiltSide
from ciel.source import library
from native_detectors.record import Source

_FUNCTION = re.compile(r"([0-9a-f]+) <(.+)>:")
_INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\t(.+)")
_CALL = re.compile(r"(?:callq?|jmpq?|bl?)\s+[0-9a-f]+ <([^+>@]+)(?:@[^>]*)?>")
_ARITHMETIC = re.compile(
    "|".join(
        (
            code.SUM,
            code.PRODUCT,
            code.DIVISION,
            code.ESTIMATE,
            r"\b(v?(h?sub|hadd|addsub|sqrt|dp)[sp][sd]|fi?sub|fsqrt)",
        )
    )
)
_OF_CIEL = str(Path(__file__).parents[1]) + os.sep
_ANCHOR, _ROW = "ciel_watch_instructions", struct.Struct("=QQ")
_TIMEOUT = 300.0


@dataclass(frozen=True)
class Operation:
    instruction: str
    way: tuple[Frame, ...]
    """From the project's line down to the instruction's own."""


@dataclass(frozen=True)
class _Instruction:
    text: str
    callee: str | None
    frames: tuple[Frame, ...]
    """Outermost first, with real paths."""


@dataclass
class _Listed:
    functions: dict[str, list[tuple[int, str, str | None]]] = field(default_factory=dict)
    """The address, text and callee of each arithmetic instruction and call."""
    anchor: int = 0


class Disassembly:
    """`own` are the real paths of the project's files. It is empty if the tools cannot read the program."""

    def __init__(self, side: BuiltSide, program: Program, own: Collection[str], timeout: float) -> None:
        self._own = frozenset(own)
        self._functions: dict[str, list[_Instruction]] = {}
        for path in dict.fromkeys(program.overlay.values()):
            listed = _listed(side, path)
            self._functions |= _placed(side, path, listed, _reached(side, program, listed, timeout))
        self._by_line: dict[tuple[str, int], list[tuple[_Instruction, int]]] = {}
        for item in (item for items in self._functions.values() for item in items):
            depth = max((n for n, frame in enumerate(item.frames) if frame.file in self._own), default=None)
            if depth is not None:
                self._by_line.setdefault((item.frames[depth].file, item.frames[depth].line), []).append((item, depth))

    def beneath(self, file: str, lines: range) -> Iterator[Operation]:
        """The nearest first."""
        starts = (pair for line in lines for pair in self._by_line.get((file, line), ()))
        pending = collections.deque((item, item.frames[depth:]) for item, depth in starts)
        entered: set[str] = set()
        while pending:
            item, way = pending.popleft()
            if not item.callee or item.callee not in self._functions:
                yield Operation(item.text, way)
            elif item.callee not in entered:
                entered.add(item.callee)
                inner = self._functions[item.callee]
                pending += [(it, way + it.frames) for it in inner if all(at.file not in self._own for at in it.frames)]


def _listed(side: BuiltSide, path: Path) -> _Listed:
    runner, compiler = side.context.runner, side.build.compiler
    tool = runner.run([compiler.c_compiler, "-print-prog-name=objdump"], timeout=_TIMEOUT).stdout.decode().strip()
    printed = runner.folder("listing") / "text"  # more than a run may print
    command: list[str | Path] = [
        "/bin/sh",
        "-c",
        '"$0" -d --no-show-raw-insn "$1" > "$2"',
        tool or "objdump",
        path,
        printed,
    ]
    runner.run(command, timeout=_TIMEOUT)
    listed = _Listed()
    body: list[tuple[int, str, str | None]] = []
    with printed.open(errors="replace") as lines:
        for line in lines:
            if found := _INSTRUCTION.match(line):
                if call := _CALL.match(found[2]):
                    body.append((int(found[1], 16), f"call {call[1]}", call[1]))
                elif _ARITHMETIC.match(found[2]):
                    body.append((int(found[1], 16), " ".join(found[2].partition(" #")[0].split()), None))
            elif found := _FUNCTION.match(line):
                listed.anchor = int(found[1], 16) if found[2] == _ANCHOR else listed.anchor
                body = (
                    [] if "@" in found[2] or found[2].startswith("ciel_") else listed.functions.setdefault(found[2], [])
                )
    shutil.rmtree(printed.parent)
    _drop_idle_calls(listed.functions)
    return listed


def _reached(side: BuiltSide, program: Program, listed: _Listed, timeout: float) -> list[int]:
    """The addresses of the instructions that run; of all, where that cannot be told. See native/reached.c."""
    addresses = sorted({address for items in listed.functions.values() for address, _, _ in items})
    if not addresses or not listed.anchor:
        return addresses
    request = side.context.runner.folder("reached") / "request"
    request.write_bytes(_ROW.pack(listed.anchor, len(addresses)) + b"".join(_ROW.pack(item, 0) for item in addresses))
    side.run(program, timeout, {"CIEL_REACHED": str(request)})
    _, *rows = _ROW.iter_unpack(request.read_bytes())
    shutil.rmtree(request.parent)
    return [address for address, has_run in rows if has_run] or addresses


def _placed(side: BuiltSide, path: Path, listed: _Listed, addresses: Sequence[int]) -> dict[str, list[_Instruction]]:
    chains = inline_chains(path, addresses, side.context.runner) if addresses else {}
    return {
        name: [_Instruction(text, callee, _frames(chains[at])) for at, text, callee in items if at in chains]
        for name, items in listed.functions.items()
    }


def _drop_idle_calls(functions: dict[str, list[tuple[int, str, str | None]]]) -> None:
    """Keeps the calls that lead to arithmetic or to a math function, since looking up an address is slow."""
    callers = collections.defaultdict(set)
    for name, items in functions.items():
        for _, _, callee in items:
            callers[callee].add(name)
    pending = [callee for callee in callers if not callee or (callee not in functions and _is_math(callee))]
    computing = set(pending)
    while pending:
        fresh = callers[pending.pop()] - computing
        computing |= fresh
        pending += fresh
    for items in functions.values():
        items[:] = [item for item in items if item[2] in computing]


def _is_math(name: str) -> bool:
    return bool(library.operation_of(name) or re.match(f"{code.VECTOR_CALL}|{code.COMPLEX_CALL}", name))


def _frames(chain: Sequence[Source]) -> tuple[Frame, ...]:
    placed = ((_real(item.file or ""), item) for item in reversed(chain) if item.line)
    return tuple(
        Frame(file=file, line=item.line or 0, function=_bare(item.function or ""))
        for file, item in placed
        if not file.startswith(_OF_CIEL)
    )


_real = functools.cache(os.path.realpath)


@functools.cache
def _bare(function: str) -> str:
    """Without its template arguments and result type, which in an expression template run to pages."""
    name, depth = "", 0
    for piece in re.findall(r"operator ?(?:<<|>>|->|<=|>=|[<>](?![\w(]))|.", function):
        depth += piece == "<"
        name += "" if depth else piece
        depth -= piece == ">" and depth > 0
    return re.sub(r"^.*(?<!operator)(?<!anonymous) (?=[\w(])", "", name.strip())
