"""A suspect is a place where a bug could be, with the edits that would give it a defined meaning."""

import enum
from dataclasses import dataclass, field

from ciel.promote.edits import Edit
from ciel.result import Evidence
from ciel.source import lexer
from ciel.source.model import ParsedUnit
from ciel.source.nodes import Node
from ciel.source.text import SourceFile, Span, readable


class Fault(enum.Enum):
    """The values are the kinds of evidence."""

    UNINITIALISED = "uninitialised"
    OVERFLOW = "signed-overflow"
    SHIFT = "shift-out-of-range"
    DIVISION = "integer-division-by-zero"
    CONVERSION = "conversion-out-of-range"
    INDEX = "out-of-bounds"
    RETURN = "missing-return"
    ALIASING = "strict-aliasing"
    ARGUMENTS = "aliased-arguments"
    ORDER = "evaluation-order"


@dataclass(frozen=True)
class Suspect:
    fault: Fault
    file: str
    position: int
    subject: str
    """What is there, to begin a sentence."""
    edits: tuple[Edit, ...]
    lines: range
    source: SourceFile = field(compare=False, repr=False)
    weight: float = field(default=1.0, compare=False)
    """How likely it is to be at fault. 0 if the edits are right only where a sanitizer saw the fault."""
    function: str = ""

    def fits(self, unit: ParsedUnit) -> bool:
        """Whether the unit holds its file, and expands alike any macro that its edits lie in."""
        file = unit.files.get(self.file)
        edges = (edge for edit in self.edits for edge in edit.span)
        return file is not None and all(file.expansion_at(edge) == self.source.expansion_at(edge) for edge in edges)

    def evidence(self, detail: str) -> Evidence:
        place = self.source.place((self.position, self.position + 1), self.position)
        return Evidence(
            kind=self.fault.value,
            detail=detail,
            file=self.file,
            line=place.line,
            column=place.column,
            function=self.function,
            source=place.lines[0],
        )


def suspect(node: Node, fault: Fault, offset: int, subject: str, *edits: Edit, weight: float = 1.0) -> Suspect:
    """`node` is in one of the user's files, and `offset` is the place in it to report."""
    assert node.file
    source = node.file.source
    first, last = map(source.line, span(node))
    return Suspect(fault, source.name, source.position(offset), subject, edits, range(first, last + 1), source, weight)


def span(node: Node, *offsets: int) -> Span:
    """The positions of a node; or of two offsets in its file; or of one, for an insertion."""
    assert node.file
    offsets = offsets or node.extent[1:]
    return node.file.source.position(offsets[0]), node.file.source.position(offsets[-1])


def quoted(node: Node) -> str:
    text = readable(lexer.one_line(node.text))
    return f"`{text if len(text) <= 60 else text[:57] + '...'}`"
