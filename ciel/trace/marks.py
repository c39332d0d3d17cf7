"""Rebuilds a side with marks in some conditions, and finds the marks in what was built.

Line tables only suggest how a source branch went. The marks in a trace show it, whatever the optimiser did.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from ciel.instrument.promoter import Alone, Promoter
from ciel.instrument.reading import Reader
from ciel.program.build import Program
from ciel.promote.edits import Edit, Wrap
from ciel.promote.rewrite import Strength
from ciel.sides.built import BuiltSide
from ciel.source import lexer
from ciel.source.model import ParsedUnit
from ciel.source.text import EXPANSION_LIMIT
from ciel.trace.branches import Branch
from ciel.trace.debuginfo import DebugInfo
from ciel.trace.recording import Survey
from ciel.trace.streams import Outcome, Sign

MOST = 1 << 15
"""A mark has 16 bits for its branch and its outcome."""
_HEADER = Path(__file__).with_name("native") / "marks.h"
_BEFORE, _AFTER = b"\x0f\x1f\x80", b"\xe1\x4c"


class Marker:
    def __init__(self, side: BuiltSide) -> None:
        self._side = side
        self._promoter = Promoter(Alone(side), Reader(side.context.runner))

    def program(self, branches: Sequence[Branch]) -> Program:
        """Raises `BuildError`."""
        side, promoter = self._side, self._promoter
        names = {unit.key: (side.build.root / unit.source).resolve() for unit in side.build.units}
        wanted = {(side.build.root / branch.source.name).resolve() for branch in branches}
        has_header = not wanted.issubset(names.values())
        promoter.read([key for key, path in names.items() if has_header or path in wanted])
        units = [
            (unit, promoter.rewritten(side, unit, frozenset(), Strength.EXACT, extra=edits))
            for unit, reading in promoter.readings[side].items()
            if (edits := list(_edits(reading.parsed, branches)))
        ]
        flags = ("-include", str(_HEADER))
        objects = side.context.runner.map(lambda pair: promoter.compile(side, *pair, flags), units)
        return side.build.link({unit.key: path for (unit, _), path in zip(units, objects, strict=True)})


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


def signs(survey: Survey, count: int) -> list[list[Sign]]:
    """For each of `count` marked branches."""
    found: list[list[Sign]] = [[] for _ in range(count)]
    for module in survey.modules:
        for number, block in enumerate(module.code.blocks, module.first_number):
            code = module.code.binary.read(block.start, len(_BEFORE) + 2 + len(_AFTER))
            if code.startswith(_BEFORE) and code.endswith(_AFTER):
                branch, outcome = divmod(int.from_bytes(code[len(_BEFORE) : -len(_AFTER)], "little"), 2)
                if branch < count:
                    found[branch].append(Sign(number, 0, Outcome(outcome)))
    return found


def function_of(survey: Survey, mark: Sign) -> str:
    module = next(module for module in reversed(survey.modules) if module.first_number <= mark.block)
    address = module.code.blocks[mark.block - module.first_number].start
    frames = DebugInfo(module.path, module.name, [address]).frames(address)
    return frames[0].scope.name if frames else "?"
