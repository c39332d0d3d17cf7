"""A project's file, and positions in it that can also point into the expansion of a macro.

A position is `offset * EXPANSION_LIMIT + inner`: a byte offset in the user's file and, when a macro's use starts there,
an index into its expansion. Positions therefore sort in reading order whichever uses are expanded.
"""

import bisect
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ciel.source import lexer

SOURCE_LIMIT = 64 << 20
EXPANSION_LIMIT = 1 << 20
Span = tuple[int, int]


class Scope(NamedTuple):
    """The body of a macro, in one of the times that it is expanded."""

    use: int
    """The offset of the outermost use."""
    number: int
    file: str


OWN_TEXT = Scope(-1, 0, "")
"""The file that holds the outermost use."""
Places = Mapping[Scope, Span]
"""In each scope, the text that gave rise to a token: the token itself, a parameter, or a macro's use."""


@dataclass(frozen=True, slots=True)
class Expansion:
    begin: int
    end: int
    text: str
    """On one line, with a space at each end, so that no token of it shares a position with the use's edges."""
    origins: tuple[tuple[int, int, int], ...] = ()
    """For each token that was written in the arguments: its index in `text`, its offset in the file, its length."""
    places: tuple[Places, ...] = field(default=(), compare=False)
    """For each token."""


@dataclass(frozen=True, slots=True)
class Place:
    """As a user counts: from 1, in characters, the end inclusive."""

    line: int
    column: int
    end_line: int
    end_column: int
    expression: str
    lines: tuple[str, ...]


def readable(text: str) -> str:
    """Source text as the characters that its author saw."""
    try:
        return text.encode("latin-1").decode("utf-8-sig")
    except UnicodeError:
        return text.removeprefix(lexer.BOM)


def line_breaks(text: str) -> str:
    return "\n" * len(lexer.NEWLINE.findall(text))


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Relative to the user's folder."""
    path: Path
    text: str
    expansions: tuple[Expansion, ...] = ()

    def expansion_at(self, position: int) -> Expansion | None:
        return self._by_offset.get(position // EXPANSION_LIMIT) if position % EXPANSION_LIMIT else None

    @functools.cached_property
    def _by_offset(self) -> dict[int, Expansion]:
        return {expansion.begin: expansion for expansion in self.expansions}

    def written_out(self, expansion: Expansion) -> str:
        """The expansion with the line breaks of the use that it replaces."""
        return expansion.text + line_breaks(self.text[expansion.begin : expansion.end])

    @functools.cached_property
    def expanded(self) -> str:
        pieces, last = [], 0
        for expansion in self.expansions:
            pieces += [self.text[last : expansion.begin], self.written_out(expansion)]
            last = expansion.end
        return "".join(pieces) + self.text[last:]

    @functools.cached_property
    def _expanded_starts(self) -> list[int]:
        starts, shift = [], 0
        for expansion in self.expansions:
            starts.append(expansion.begin + shift)
            shift += len(self.written_out(expansion)) - (expansion.end - expansion.begin)
        return starts

    def position(self, index: int) -> int:
        """The position of an index into `expanded`."""
        number = bisect.bisect_right(self._expanded_starts, index) - 1
        if number < 0:
            return index * EXPANSION_LIMIT
        expansion, inner = self.expansions[number], index - self._expanded_starts[number]
        beyond = inner - len(self.written_out(expansion))
        return expansion.begin * EXPANSION_LIMIT + inner if beyond < 0 else (expansion.end + beyond) * EXPANSION_LIMIT

    def index(self, position: int) -> int:
        """The index into `expanded` of a position."""
        offset, inner = divmod(position, EXPANSION_LIMIT)
        number = bisect.bisect_right(self.expansions, offset, key=lambda expansion: expansion.begin) - 1
        if number < 0:
            return offset
        expansion, start = self.expansions[number], self._expanded_starts[number]
        if offset == expansion.begin:
            return start + inner
        return start + len(self.written_out(expansion)) + offset - expansion.end

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in lexer.NEWLINE.finditer(self.text)), len(self.text) + 1]

    def line(self, position: int) -> int:
        return bisect.bisect_right(self._line_starts, position // EXPANSION_LIMIT)

    def _written(self, span: Span, anchor: int) -> Span:
        """Offsets in the user's text. What a macro's body holds is placed at the whole use."""
        first, last = self.expansion_at(span[0]), self.expansion_at(span[1])
        begin = first.begin if first else span[0] // EXPANSION_LIMIT
        end = last.end if last else span[1] // EXPANSION_LIMIT
        if first and first is last:
            starts = {index: origin for index, origin, _ in first.origins}
            ends = {index + length: origin + length for index, origin, length in first.origins}
            left, right = starts.get(span[0] % EXPANSION_LIMIT), ends.get(span[1] % EXPANSION_LIMIT)
            if left is not None and right is not None and left <= starts.get(anchor % EXPANSION_LIMIT, -1) < right:
                return left, right
        return begin, end

    def place(self, span: Span, anchor: int) -> Place:
        """`anchor` is the position of the span's operator, or its start."""
        begin, end = self._written(span, anchor)
        starts = self._line_starts
        line, end_line = bisect.bisect_right(starts, begin), bisect.bisect_right(starts, max(begin, end - 1))
        lines = (self.text[starts[number - 1] : starts[number]] for number in range(line, end_line + 1))
        return Place(
            line,
            len(readable(self.text[starts[line - 1] : begin])) + 1,
            end_line,
            len(readable(self.text[starts[end_line - 1] : end])),
            lexer.NEWLINE.sub("\n", readable(self.text[begin:end])),
            tuple(readable(text).rstrip("\r\n") for text in lines),
        )
