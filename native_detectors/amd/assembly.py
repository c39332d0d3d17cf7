"""Enables exceptions in a unit's optimised assembly. Lines are only added, so the arithmetic stays as it was."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from native_detectors.amd.machine import NOTHING, WATCHED, Cause, Machine

_LABEL = re.compile(r'("[^"]+"|[\w.$@]+):\s*([;#].*)?')
_INSTRUCTION = re.compile(r"\s+([a-z]\w*(?:\s[^;#]*)?)([;#].*)?")
_FUNCTION = re.compile(r"^\s*\.type\s+(\S+),\s*@function", re.M)
_MARK = re.compile(r"__ciel_span_(\d+)_(\d+)")
_BOUNDARIES = (".loc", ".section", ".text", ".p2align", ".size")


@dataclass(frozen=True)
class Span:
    """Instructions that follow one another, for one source position. A span is what is located and masked."""

    lines: range
    raising: tuple[int, ...]
    """The lines that can raise an exception."""


def mark(unit: int, span: int) -> str:
    """The symbol that covers a span, by which a debugger names it wherever the code is loaded."""
    return f"__ciel_span_{unit}_{span}"


def marked(text: str) -> tuple[int, int] | None:
    """The unit and the span that `text` names."""
    match = _MARK.search(text)
    return (int(match[1]), int(match[2])) if match else None


class Listing:
    def __init__(self, assembly: str, machine: Machine) -> None:
        self.machine = machine
        self.entries = machine.entries(assembly)
        self._functions = set(_FUNCTION.findall(assembly))
        self._lines = assembly.split("\n")
        self._instructions = dict(_instructions(self._lines))
        self.shields = {n: pair for n, text in self._instructions.items() if (pair := machine.shield(text))}
        """What surrounds each line that is not watched, so that its result stays as it was."""
        raising = {n for n, text in self._instructions.items() if machine.can_raise(text) and n not in self.shields}
        self.spans = [Span(lines, tuple(n for n in lines if n in raising)) for lines in self._runs()]

    def instructions(self, span: int) -> list[str]:
        """Those that can raise an exception."""
        return [self._instructions[n] for n in self.spans[span].raising]

    def inject(self, unit: int, fenced: bool = False, masked: Mapping[int, Cause] | None = None) -> str:
        """With `fenced`, a trap arrives within the span that caused it. `masked` are the causes left off in a span."""
        before: dict[int, list[str]] = {}
        after: dict[int, list[str]] = {}

        def add(where: dict[int, list[str]], line: int, instructions: Sequence[str]) -> None:
            where.setdefault(line, []).extend(f"\t{instruction}" for instruction in instructions)

        for n, line in enumerate(self._lines):
            label = match[1] if (match := _LABEL.fullmatch(line)) else None
            if label in self.entries:
                # Before any other label: a kernel's first block may be the head of a loop.
                add(after, n, self.machine.enable(WATCHED))
            elif label in self._functions:
                # Of two symbols at one address, a debugger would name the function and not the mark.
                add(after, n, self.machine.fence[:1])
        for number, span in enumerate(self.spans):
            before.setdefault(span.lines[0], []).append(f"{mark(unit, number)}:")
        for n, (opening, closing) in self.shields.items():
            add(before, n, opening)
            add(after, n, closing)
        for n in self._endings():
            add(before, n, self.machine.fence)
        for number, span in enumerate(self.spans):
            name, last, off = mark(unit, number), span.lines[-1], (masked or {}).get(number, NOTHING)
            if fenced and span.raising:
                add(after, span.raising[-1], self.machine.fence)
            if off:
                add(before, span.raising[0], self.machine.enable(WATCHED & ~off))
                add(after, span.raising[-1], self.machine.enable(WATCHED))
            add(after, last, [f".size {name}, .-{name}"])
        edited = (text for n, line in enumerate(self._lines) for text in (*before.get(n, ()), line, *after.get(n, ())))
        return "\n".join(edited)

    def _endings(self) -> Iterator[int]:
        """The first line of each sequence that ends a kernel."""
        is_ending = False
        for n, instruction in self._instructions.items():
            if self.machine.ends(instruction) and not is_ending:
                yield n
            is_ending = self.machine.ends(instruction) and not self.machine.jumps(instruction)

    def _runs(self) -> Iterator[range]:
        run: list[int] = []
        for n, line in enumerate([*self._lines, ".text"]):
            if instruction := self._instructions.get(n):
                run.append(n)
            is_last = self.machine.jumps(instruction) if instruction else _is_boundary(line)
            if run and is_last:
                yield range(run[0], run[-1] + 1)
                run = []


def _is_boundary(line: str) -> bool:
    return bool(_LABEL.fullmatch(line.strip())) or line.lstrip().startswith(_BOUNDARIES)


def _instructions(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The metadata is YAML, in which a line can look like an instruction."""
    in_metadata = False
    for n, line in enumerate(lines):
        if line.strip() in (".amdgpu_metadata", ".end_amdgpu_metadata"):
            in_metadata = not in_metadata
        elif not in_metadata and (match := _INSTRUCTION.fullmatch(line)):
            yield n, " ".join(match[1].split())
