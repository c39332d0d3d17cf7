"""Edits as data, and applying them to a file."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ciel.source.text import EXPANSION_LIMIT, SourceFile, Span, line_breaks


class Layer(enum.IntEnum):
    """Among wrappers of one span, a higher layer goes outside a lower one."""

    SITE = 0
    NARROWING = 1
    CONVERSION = 2
    OPERAND = 3
    ARGUMENTS = 4


@dataclass(frozen=True, slots=True)
class Wrap:
    span: Span
    before: str
    after: str
    layer: Layer = Layer.SITE


@dataclass(frozen=True, slots=True)
class Replace:
    """Holds no other edit. An empty span is an insertion."""

    span: Span
    text: str


Edit = Wrap | Replace
FileEdit = tuple[str, Edit]
"""An edit, after the name of its file."""


def apply(file: SourceFile, edits: Iterable[Edit], keep_lines: bool = True) -> str:
    """The file's text with the edits made. A macro's use is written out only if an edit falls inside it.
    With `keep_lines`, the line breaks of replaced text stay, so that no line moves."""
    events: list[tuple[tuple[int, int, int, int, int], int, str]] = []
    for order, edit in enumerate(edits):
        begin, end = edit.span
        if isinstance(edit, Wrap):
            events.append(((begin, 2, -end, -edit.layer, -order), begin, edit.before))
            events.append(((end, 0, -begin, edit.layer, order), end, edit.after))
        else:
            events.append(((begin, 3 if end > begin else 1, 0, 0, order), end, edit.text))
    events.sort()
    opened = {item.begin for key, end, _ in events for edge in (key[0], end) if (item := file.expansion_at(edge))}
    view = SourceFile(file.name, file.path, file.text, tuple(item for item in file.expansions if item.begin in opened))
    pieces, last = [], 0
    for (begin, *_), end, text in events:
        first, after = view.index(begin), view.index(end)
        pieces += [view.expanded[last:first], text, line_breaks(view.expanded[first:after]) if keep_lines else ""]
        last = max(last, after)
    return "".join(pieces) + view.expanded[last:]


def at_offsets(edit: Edit) -> Edit:
    """An edit whose span was given in byte offsets, with that span in positions."""
    return replace(edit, span=(edit.span[0] * EXPANSION_LIMIT, edit.span[1] * EXPANSION_LIMIT))
