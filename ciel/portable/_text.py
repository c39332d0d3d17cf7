"""Just enough lexing of preprocessed C++ to find brackets, and to edit it without moving a line."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ciel.errors import BuildError

# One leading character class lets the regex engine skip ordinary code quickly.
_NOT_CODE = re.compile(
    rb"""["'\#](?:
        (?<=\#)[^\n]*
      | (?<=R")(?:(?<!\wR")|(?<=\b[uUL]R")|(?<=\bu8R"))([^\s()\\"]{0,16})\((?s:.*?)(?:\)\1"|\Z)
      | (?<=")(?:[^"\\\n]++|\\.)*+"?
      | (?<=')(?:(?<!\w')|(?<=\b[uUL]')|(?<=\bu8'))(?:[^'\\\n]++|\\.)*+'?
    )""",
    re.VERBOSE,
)
_LINE_MARKER = re.compile(rb'# *(?:line +)?(\d+) "((?:[^"\\]|\\.)*)"([ \d]*)')
_IN_DECLARATION = re.compile(rb"[(){};]")
_BRACKETS = {ord("("): re.compile(rb"[()]"), ord("["): re.compile(rb"[][]"), ord("{"): re.compile(rb"[{}]")}
NAME = re.compile(rb"[A-Za-z_]\w*")
WORD = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$\\") | frozenset(range(128, 256))

Edit = tuple[int, int, bytes]
"""Start, end, and the text that replaces what lies between."""


@dataclass(frozen=True)
class Text:
    raw: bytes
    code: bytes
    """`raw` with literals and directives blanked out; offsets are the same in both."""
    start: int
    """Nothing before this offset is looked at."""

    def words(self, word: bytes) -> Iterator[int]:
        code = self.code
        at = code.find(word, self.start)
        while at >= 0:
            end = at + len(word)
            if (at == 0 or code[at - 1] not in WORD) and (end == len(code) or code[end] not in WORD):
                yield at
            at = code.find(word, end)

    def closing(self, opening: int) -> int:
        """The offset of the bracket that closes the one at `opening`."""
        code, depth = self.code, 0
        for bracket in _BRACKETS[code[opening]].finditer(code, opening):
            depth += 1 if code[bracket.start()] == code[opening] else -1
            if depth == 0:
                return bracket.start()
        raise self.error(opening, f"this '{chr(code[opening])}' is never closed. Check that the file compiles.")

    def body(self, at: int) -> tuple[int, int] | None:
        """The braces of the function whose declaration holds `at`, if it is a definition."""
        while (token := _IN_DECLARATION.search(self.code, at)) and token[0] == b"(":
            at = self.closing(token.start()) + 1
        return (token.start(), self.closing(token.start())) if token and token[0] == b"{" else None

    def opens_a_body(self, brace: int) -> bool:
        """Whether this brace starts a function or a controlled block, rather than a class or an initialiser."""
        return self.code.endswith((b")", b"]", b"const", b"mutable", b"noexcept", b"override"), 0, self.before(brace))

    def declaration_start(self, at: int) -> int:
        start = self.code.rfind(b";", 0, at) + 1
        return max(start, self.code.rfind(b"{", start, at) + 1, self.code.rfind(b"}", start, at) + 1)

    def is_in_system_header(self, at: int) -> bool:
        marker = _LINE_MARKER.match(self.raw, self.raw.rfind(b"\n# ", 0, at) + 1)
        return marker is not None and b"3" in self._entries.get(marker[2], b"")

    @cached_property
    def _entries(self) -> dict[bytes, bytes]:
        """The flags with which each file was entered. A 3 elsewhere may only mean a system header's macro."""
        markers = _LINE_MARKER.finditer(self.raw)
        return {marker[2]: marker[3] for marker in markers if marker[3].startswith(b" 1")}

    def own_files(self) -> list[str]:
        """The names of the source and of the headers that are not the system's."""
        names = dict.fromkeys(marker[2] for marker in _LINE_MARKER.finditer(self.raw, self.start))
        return [os.fsdecode(_unescaped(name)) for name in names if b"3" not in self._entries.get(name, b"")]

    def before(self, at: int) -> int:
        """The offset just past the last token before `at`."""
        while at > 0 and self.code[at - 1] <= 32:
            at -= 1
        return at

    def word_before(self, end: int) -> bytes:
        at = end
        while at > 0 and self.code[at - 1] in WORD:
            at -= 1
        return self.code[at:end]

    def error(self, at: int, message: str) -> BuildError:
        marker = at
        while marker > 0:
            marker = self.raw.rfind(b"\n#", 0, marker) + 1
            if found := _LINE_MARKER.match(self.raw, marker):
                line = int(found[1]) + self.raw.count(b"\n", marker, at) - 1
                name = _unescaped(found[2]).decode(errors="replace")
                return BuildError(f"{name}:{line}: {message}", "")
        line = self.raw.count(b"\n", 0, at) + 1
        return BuildError(f"line {line}: {message}", "")

    def edited(self, edits: list[Edit]) -> bytes:
        pieces, done = [], 0
        for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self.raw[done:start], new]
            done = max(done, end)
        return b"".join([*pieces, self.raw[done:]])


def _unescaped(name: bytes) -> bytes:
    return re.sub(rb'\\(["\\])', rb"\1", name)


def read(raw: bytes, start: int) -> Text:
    return Text(raw, raw[:start] + _NOT_CODE.sub(lambda found: b" " * len(found[0]), raw[start:]), start)
