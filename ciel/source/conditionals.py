"""A file's `#if` directives, and which arm of each a parse took. Spans here are byte offsets in the user's text."""

from collections.abc import Iterator
from dataclasses import dataclass

from ciel.source import lexer
from ciel.source.model import ParsedUnit, Site
from ciel.source.text import EXPANSION_LIMIT, Span


@dataclass(frozen=True)
class Arm:
    directive: Span
    word: str
    """`if`, `ifdef`, `elif`, `else` and so on."""
    body: Span


@dataclass(frozen=True)
class Conditional:
    file: str
    arms: tuple[Arm, ...]

    def is_reached(self, unit: ParsedUnit) -> bool:
        return self.file in unit.files and not _is_skipped(unit, self.file, self.arms[0].directive[0] - 1)

    def taken(self, unit: ParsedUnit) -> Arm | None:
        if not self.is_reached(unit):
            return None
        return next((arm for arm in self.arms if not _is_skipped(unit, self.file, arm.body[1] - 1)), None)

    def sites(self, unit: ParsedUnit) -> list[Site]:
        """Those in the arm that the unit takes."""
        arm = self.taken(unit)
        own = (site for site in unit.sites if arm and site.file == self.file)
        return [site for site in own if arm and arm.body[0] <= site.span[0] // EXPANSION_LIMIT < arm.body[1]]


def _is_skipped(unit: ParsedUnit, file: str, offset: int) -> bool:
    return any(begin <= offset < end for begin, end in unit.skipped.get(file, ()))


def conditionals(unit: ParsedUnit) -> Iterator[Conditional]:
    for name, file in unit.files.items():
        opened: list[list[Arm]] = []
        for begin, end, (word, *_) in (item for item in lexer.directives(file.text) if item[2]):
            if word in ("if", "ifdef", "ifndef"):
                opened.append([Arm((begin, end), word, (end, end))])
            elif opened and word in ("elif", "elifdef", "elifndef", "else", "endif"):
                last = opened[-1][-1]
                opened[-1][-1] = Arm(last.directive, last.word, (last.body[0], begin))
                if word == "endif":
                    yield Conditional(name, tuple(opened.pop()))
                else:
                    opened[-1].append(Arm((begin, end), word, (end, end)))
