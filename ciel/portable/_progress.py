"""Marks that tell the scheduler how far each lane of a warp has come.

Volatile accesses and the warp functions that take no mask rely on lanes coming together again after a branch or a
loop. So in the functions that can reach one, each statement first stores its place, and each loop counts its passes:

    for (...) if (c) v[t] += v[t + d];
    at(1), passes = 0; for (...) { ++passes; at(2); if (c) { at(3); v[t] += v[t + d]; } at(4); }

runtime/order.c compares what is stored. No mark stands inside an expression, or in a loop that cannot step, so the
compiler fuses and vectorises as it would without them.
"""

import re
from collections.abc import Iterator, Mapping

from ciel.portable._text import NAME, Edit, Text

_LOOP_DEPTHS = 64
"""As CIEL_LOOP_DEPTHS in threads.h."""
_TOKEN = re.compile(rb"\w+|\S")
_LABEL = re.compile(rb"case\b(?:[^:;]|::)*:|\w+\s*:(?!:)")
_IN_STATEMENT = re.compile(rb"[][(){};]")


def progress_edits(text: Text, suspects: Mapping[int, frozenset[bytes]]) -> Iterator[Edit]:
    """`suspects` has, by the opening brace of each function to mark, the words by which it may step."""
    done: set[int] = set()
    for opening in sorted(suspects):
        yield from _Marker(text, opening, suspects[opening], done).edits()


class _Marker:
    """Follows C++'s grammar of statements. Its methods return the offset just past what they have read."""

    def __init__(self, text: Text, opening: int, suspects: frozenset[bytes], done: set[int]) -> None:
        self._text, self._code, self._opening = text, text.code, opening
        self._suspects, self._done = suspects, done
        self._frame = b"ciel_at%d" % opening
        self._deepest = 0
        self._edits: list[Edit] = []

    def edits(self) -> list[Edit]:
        if self._opening in self._done:
            return []
        self._done.add(self._opening)
        self._block(self._opening, 0)
        inside = self._opening + 1
        return [(inside, inside, b"::ciel_host::frame<%d> %s;" % (self._deepest, self._frame)), *self._edits]

    def _insert(self, at: int, new: bytes) -> None:
        self._edits.append((at, at, new))

    def _next(self, at: int) -> tuple[bytes, int, int]:
        token = _TOKEN.search(self._code, at)
        if not token:
            raise self._text.error(at, "this statement never ends. Check that the file compiles.")
        return token[0], token.start(), token.end()

    def _block(self, opening: int, depth: int) -> int:
        closing, at = self._text.closing(opening), opening + 1
        while self._next(at)[1] < closing:
            at = self._statement(at, depth)
        return closing + 1

    def _past_parentheses(self, at: int) -> int:
        opening = self._code.find(b"(", at)
        return self._text.closing(opening) + 1 if opening >= 0 else at

    def _statement(self, at: int, depth: int) -> int:
        """The mark goes at `at`, right after the previous token, so that a pragma stays next to its loop."""
        word, start, end = self._next(at)
        if word == b"{":
            return self._block(start, depth)
        if word in (b"}", b";"):
            return end
        if label := _LABEL.match(self._code, start):
            is_last = self._next(label.end())[0] == b"}"
            return label.end() if is_last else self._statement(label.end(), depth)
        place = start * _LOOP_DEPTHS + depth
        self._insert(at, b" %s.now = %d; " % (self._frame, place))
        if word in (b"for", b"while", b"do") and depth + 1 < _LOOP_DEPTHS:
            first = len(self._edits)
            self._insert(at, b"%s.own_loops[%d] = %d; " % (self._frame, 2 * depth, place))
            self._insert(at, b"%s.own_loops[%d] = 0; " % (self._frame, 2 * depth + 1))
            end = self._loop_body(end if word == b"do" else self._past_parentheses(end), depth)
            end = self._simple(end) if word == b"do" else end
            if self._suspects.isdisjoint(NAME.findall(self._code, start, end)):
                del self._edits[first:]
            return end
        if word == b"switch":
            return self._braced(self._past_parentheses(end), depth)
        if word == b"if":
            end = self._braced(self._past_parentheses(end), depth)
            following, _, after = self._next(end)
            return self._braced(after, depth) if following == b"else" else end
        return self._simple(start)

    def _braced(self, at: int, depth: int) -> int:
        self._insert(at, b" {")
        end = self._statement(at, depth)
        self._insert(end, b"}")
        return end

    def _loop_body(self, at: int, depth: int) -> int:
        self._deepest = max(self._deepest, depth + 1)
        first = len(self._edits)
        end = self._statement(at, depth + 1)
        place = end * _LOOP_DEPTHS + depth + 1
        arguments = b"%s.now, %s.own_loops[%d], %d" % (self._frame, self._frame, 2 * depth + 1, place)
        self._edits.insert(first, (at, at, b" { ::ciel_host::pass ciel_pass%d(%s);" % (at, arguments)))
        self._insert(end, b"}")
        return end

    def _simple(self, at: int) -> int:
        """An expression or a declaration. The lambdas and member functions in it are functions of their own."""
        nested = 0
        while token := _IN_STATEMENT.search(self._code, at):
            at = token.end()
            if token[0] == b"{":
                at = self._text.closing(token.start()) + 1
                if self._text.opens_a_body(token.start()) and self._code.find(b";", token.start(), at) >= 0:
                    self._edits += _Marker(self._text, token.start(), self._suspects, self._done).edits()
            elif token[0] == b"}":
                return token.start()
            elif token[0] != b";":
                nested += 1 if token[0] in b"([" else -1
            elif nested <= 0:
                return at
        return len(self._code)
