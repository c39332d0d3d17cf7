"""Rebuilds a side with marks in some conditions, and finds the marks in what was built.

Line tables only suggest how a source branch went. The marks in a trace show it, whatever the optimiser did.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Target
from ciel.program.build import Program
from ciel.promote.edits import Edit, Wrap
from ciel.sides.built import BuiltSide
from ciel.source import lexer
from ciel.source.model import ParsedUnit
from ciel.source.text import EXPANSION_LIMIT
from ciel.trace.branches import Branch
from ciel.trace.debuginfo import DebugInfo
from ciel.trace.recording import PlainRun
from ciel.trace.streams import Outcome, Sign

MOST = 1 << 15
"""A mark has 16 bits for its branch and its outcome."""
_HEADER = Path(__file__).with_name("native") / "marks.h"
_BEFORE, _AFTER = b"\x0f\x1f\x80", b"\xe1\x4c"


@dataclass(frozen=True)
class Marks(Probe):
    branches: Sequence[Branch]

    def change(self, target: Target, points: Points) -> Change:
        return Change(tuple(_edits(target.parsed, self.branches)), headers=(_HEADER,))


def marked_program(instrument: Instrumenter, side: BuiltSide, branches: Sequence[Branch]) -> Program:
    """Raises `BuildError`."""
    names = {unit.key: (side.build.root / unit.source).resolve() for unit in side.build.units}
    wanted = {(side.build.root / branch.source.name).resolve() for branch in branches}
    has_header = not wanted.issubset(names.values())
    instrument.read([key for key, path in names.items() if has_header or path in wanted])
    return instrument.build(side, [Marks(branches)])


def _edits(parsed: ParsedUnit, branches: Sequence[Branch]) -> Iterator[tuple[str, Edit]]:
    names = defaultdict(list)
    for name, file in parsed.files.items():
        names[file.text.removeprefix(lexer.BOM)].append(name)
    for number, branch in enumerate(branches):
        assert branch.markable
        for name in names.get(branch.source.whole, ()):
            shift = len(parsed.files[name].text) - len(branch.source.whole)
            begin, end = ((offset + shift) * EXPANSION_LIMIT for offset in branch.markable)
            yield name, Wrap((begin, end), "((", f") ? CIEL_MARK({2 * number + 1}) : CIEL_MARK({2 * number}))")


def signs(plain: PlainRun, count: int) -> list[list[Sign]]:
    """For each of `count` marked branches."""
    found: list[list[Sign]] = [[] for _ in range(count)]
    for module in plain.modules:
        for number, block in enumerate(module.code.blocks, module.first_number):
            code = module.code.binary.read(block.start, len(_BEFORE) + 2 + len(_AFTER))
            if code.startswith(_BEFORE) and code.endswith(_AFTER):
                branch, outcome = divmod(int.from_bytes(code[len(_BEFORE) : -len(_AFTER)], "little"), 2)
                if branch < count:
                    found[branch].append(Sign(number, 0, Outcome(outcome)))
    return found


def function_of(plain: PlainRun, mark: Sign) -> str:
    module = next(module for module in reversed(plain.modules) if module.first_number <= mark.block)
    address = module.code.blocks[mark.block - module.first_number].start
    frames = DebugInfo(module.path, module.name, [address]).frames(address)
    return frames[0].scope.name if frames else "?"
