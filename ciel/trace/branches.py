"""The branches of a C or C++ source file, from its tokens alone, so that no compiler flags are needed to find them."""

import bisect
import enum
import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ciel.source import lexer
from ciel.source.ownership import Ownership
from ciel.source.text import SOURCE_LIMIT
from ciel.trace.debuginfo import Position

Point = tuple[int, int]
"""A line and a column."""
Span = tuple[Point, Point]
"""The second is past the end."""

_NOWHERE: Span = ((0, 0), (0, 0))
_FORTRAN = re.compile(r"\.(f(or|pp|tn|\d\d)?|s|asm|rs|go|jl)", re.IGNORECASE)
_PAIRS = {"(": ")", "[": "]", "{": "}"}
_EXITS = ("break", "return", "goto", "throw", "continue")
_MORE_TERMS = dict.fromkeys(("&&", "||", "and", "or", "&", "|"), 1) | {"?": 2}
_CONSTANTS = ("0", "1", "true", "false", ";;")
_BEFORE_CONDITION = re.compile(r"[(\[{};,?:]|([-+*/%&|^]|<<|>>)?=|return|else|do|case|throw")
_CLASSIFIER = re.compile(r"(! )?(?:std :: |__builtin_)?is(nan|inf|finite)[fl]? \(")


class Kind(enum.Enum):
    IF = "if"
    CHOICE = "?:"
    LOOP = "loop"
    DO = "do"
    SWITCH = "switch"


@dataclass(eq=False)
class Branch:
    source: "Source"
    kind: Kind
    extent: Span
    tests: tuple[Span, ...]
    """Where compilers place the instructions that decide it."""
    start: Point
    condition: str
    yes: Span
    no: Span = _NOWHERE
    """For an `if` with no `else` whose arm ends in a jump, the rest of its block."""
    step: Span = _NOWHERE
    """The third clause of a `for`."""
    terms: int = 1
    """How many jumps its condition can need, as `&&` and its kin add some."""
    is_constant: bool = False
    """The text alone shows that it always goes one way."""
    leaves: bool = False
    """Its arm ends by leaving the loop around it."""
    has_exit: bool = False
    """It holds a jump statement."""
    if_finite: bool | None = None
    """For a test for NaN or infinity, its value for finite numbers."""
    markable: tuple[int, int] | None = None
    """The offsets of its condition, if that is an expression that can be wrapped."""
    parent: "Branch | None" = None

    @property
    def is_compound(self) -> bool:
        return self.terms > 1

    @property
    def is_loop(self) -> bool:
        return self.kind in (Kind.LOOP, Kind.DO)

    @property
    def ancestors(self) -> Iterator["Branch"]:
        branch = self
        while branch.parent:
            yield (branch := branch.parent)

    @property
    def loop(self) -> "Branch | None":
        return next((branch for branch in self.ancestors if branch.is_loop), None)


@dataclass(eq=False)
class Source:
    name: str
    whole: str
    lines: list[str]
    branches: list[Branch] = field(default_factory=list)
    """By where they start, an outer one first."""

    def tested_at(self, point: Point) -> Branch | None:
        """The innermost branch that an instruction at `point` may decide."""
        return next((branch for branch in self.around(point) if any(holds(span, point) for span in branch.tests)), None)

    def around(self, point: Point) -> list[Branch]:
        """The branches whose text holds `point`, the innermost first."""
        index = bisect.bisect(self.branches, point, key=lambda branch: branch.extent[0])
        chain = (self.branches[index - 1], *self.branches[index - 1].ancestors) if index else ()
        return [branch for branch in chain if holds(branch.extent, point)]

    def text(self, line: int) -> str:
        data = self.lines[line - 1].encode("latin-1")
        return data.decode() if data.decode(errors="ignore").encode() == data else self.lines[line - 1]


def holds(span: Span, point: Point) -> bool:
    return span[0] <= point < span[1]


class Sources:
    """Files with the same text are one source, wherever each side's compiler found them."""

    def __init__(self, roots: tuple[Path, ...]) -> None:
        self._roots = roots
        self._is_own = functools.cache(Ownership(roots).is_own)
        self._by_path: dict[str, Source | None] = {}
        self._by_text: dict[str, Source] = {}

    def is_installed(self, file: str) -> bool:
        return not self._is_own(file)

    def name(self, file: str) -> str:
        """Relative to the user's folder."""
        if not file or self.is_installed(file):
            return file
        return min((os.path.relpath(file, root) for root in self._roots), key=lambda name: name.count("../"))

    def of(self, file: str) -> Source | None:
        if file not in self._by_path:
            self._by_path[file] = self._read(file)
        return self._by_path[file]

    def tested_at(self, position: Position | None) -> Branch | None:
        source = self.of(position.file) if position and position.column else None
        return source.tested_at((position.line, position.column)) if source and position else None

    def _read(self, file: str) -> Source | None:
        path = Path(file)
        try:
            if self.is_installed(file) or not path.is_file() or path.stat().st_size > SOURCE_LIMIT:
                return None
            text = path.read_bytes().decode("latin-1").removeprefix(lexer.BOM)
        except OSError:
            return None
        if text not in self._by_text:
            self._by_text[text] = source = Source(self.name(file), text, lexer.NEWLINE.split(text))
            if not _FORTRAN.fullmatch(path.suffix):
                source.branches = _Parser(source, text).branches()
        return self._by_text[text]


class _Parser:
    """Works from the last token to the first, so that the end of every inner statement is known without recursion."""

    def __init__(self, source: Source, text: str) -> None:
        self._source, self._text = source, text
        directives = list(lexer.directives(text))
        self._is_renumbered = any(words and (words[0] == "line" or words[0].isdigit()) for _, _, words in directives)
        edges = [edge for start, end, _ in directives for edge in (start, end)]
        self._tokens = [token for token in lexer.tokens(text) if bisect.bisect(edges, token.start()) % 2 == 0]
        self._words = [*(token[0] for token in self._tokens), "}", "}", "}"]
        starts = [token.start() for token in self._tokens]
        self._after_pragma = {bisect.bisect(starts, start) for start, _, words in directives if words[:1] == ["pragma"]}
        self._lines = [0, *(newline.end() for newline in lexer.NEWLINE.finditer(text))]
        self._partner: dict[int, int] = {}
        self._block: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._exits = [index for index, word in enumerate(self._words) if word in _EXITS]

    def branches(self) -> list[Branch]:
        """None at all where positions cannot be trusted: after `#line`, or when `#if` leaves brackets unpaired."""
        if self._is_renumbered or not self._pair():
            return []
        readers = {"if": self._if, "for": self._loop, "while": self._loop, "switch": self._loop}
        readers |= {"do": self._do, "?": self._choice}
        found: dict[int, Branch] = {}
        for index in reversed(range(len(self._tokens))):
            if (reader := readers.get(self._words[index])) and (branch := reader(index)):
                found[index] = branch
                if branch.kind is Kind.DO:
                    found.pop(self._end(index + 1), None)
        branches = sorted(found.values(), key=lambda branch: (branch.extent[0], tuple(-n for n in branch.extent[1])))
        around: list[Branch] = []
        for branch in branches:
            while around and around[-1].extent[1] <= branch.extent[0]:
                around.pop()
            branch.parent = around[-1] if around else None
            around.append(branch)
        return branches

    def _pair(self) -> bool:
        opened: list[int] = []
        for index, word in enumerate(self._words[: len(self._tokens)]):
            if word == "if" and opened:
                self._block[index] = opened[-1]
            if word in _PAIRS:
                opened.append(index)
            elif word in _PAIRS.values():
                if not opened or _PAIRS[self._words[opened[-1]]] != word:
                    return False
                self._partner[index] = opened.pop()
                self._partner[self._partner[index]] = index
        return not opened

    def _point(self, offset: int) -> Point:
        line = bisect.bisect(self._lines, offset)
        return line, offset - self._lines[line - 1] + 1

    def _span(self, first: int, after: int) -> Span:
        after = min(after, len(self._tokens))
        if first >= after:
            return _NOWHERE
        return self._point(self._tokens[first].start()), self._point(self._tokens[after - 1].end())

    def _after(self, index: int) -> int:
        """The next token, past a whole pair of brackets."""
        return self._partner[index] + 1 if self._words[index] in _PAIRS else index + 1

    def _end(self, index: int) -> int:
        """The token after the statement that starts at `index`."""
        words = self._words
        while words[index : index + 2] == ["[", "["]:
            index = self._after(index)
        if index in self._ends:
            return self._ends[index]
        if words[index] == "{":
            return self._after(index)
        if words[index] == "try":
            index = self._after(index + 1)
            while words[index] == "catch":
                index = self._after(self._after(index + 1))
            return index
        if words[index + 1] == "(" and words[self._after(index + 1)] == "{":  # a macro that stands for a loop
            return self._after(self._after(index + 1))
        while words[index] not in (";", "}"):
            index = self._after(index)
        return index + (words[index] == ";")

    def _branch(self, kind: Kind, extent: range, tests: list[Span], condition: range, yes: range) -> Branch:
        words = self._words[condition.start : condition.stop]
        begin, end = self._tokens[condition.start].start(), self._tokens[condition.stop - 1].end()
        branch = Branch(
            self._source,
            kind,
            self._span(extent.start, extent.stop),
            tuple(tests),
            self._point(begin),
            " ".join(lexer.one_line(self._text[begin:end]).split()),
            self._span(yes.start, yes.stop),
            terms=1 + sum(_MORE_TERMS.get(word, 0) for word in words),
            is_constant=self._words[extent.start + 1] == "constexpr" or "".join(words) in _CONSTANTS,
            has_exit=bisect.bisect(self._exits, extent.start) < bisect.bisect_left(self._exits, extent.stop),
        )
        if kind is not Kind.SWITCH and yes and not branch.is_constant and self._is_expression(condition):
            branch.markable = begin, end
        while len(words) > 2 and words[0] == "(" and self._partner[condition.start] == condition.stop - 1:
            words, condition = words[1:-1], condition[1:-1]
        if (call := _CLASSIFIER.match(" ".join(words))) and self._after(
            condition[call[0].count(" ")]
        ) == condition.stop:
            branch.if_finite = (call[2] == "finite") != bool(call[1])
        elif len(words) == 3 and words[0] == words[2] and words[1] in ("==", "!="):
            branch.if_finite = words[1] == "=="
        return branch

    def _is_expression(self, condition: range) -> bool:
        """It is not in `if (auto x = f())`, `if (init; test)` or `for (x : xs)`."""
        index, words = condition.start, []
        while index < condition.stop:
            words.append(self._words[index])
            index = self._after(index)
        declares = "=" in words[2:] and sum(word.isidentifier() for word in words[: words.index("=", 2)]) > 1
        return not (declares or ";" in words or words.count(":") > words.count("?"))

    def _if(self, index: int) -> Branch | None:
        opening = index + 1 + (self._words[index + 1] == "constexpr")
        if self._words[opening] != "(" or (arm := self._after(opening)) == opening + 2:
            return None
        middle = self._end(arm)
        has_else = self._words[middle] == "else"
        end = self._ends[index] = self._end(middle + 1) if has_else else middle
        branch = self._branch(
            Kind.IF, range(index, end), [self._span(index, arm)], range(opening + 1, arm - 1), range(arm, middle)
        )
        last = self._last_statement(arm, middle)
        branch.leaves = last in _EXITS and last != "continue"
        block = self._block.get(index)
        if has_else:
            branch.no = self._span(middle + 1, end)
        elif last in _EXITS and block is not None and self._words[index - 1] in (";", "{", "}"):
            branch.no = self._span(end, self._partner[block])
        return branch

    def _last_statement(self, first: int, after: int) -> str:
        """The first word of the last statement in an arm."""
        if self._words[first] != "{":
            return self._words[first]
        index = last = first + 1
        while index < after - 1:
            index, last = max(self._end(index), index + 1), index
        return self._words[last]

    def _loop(self, index: int) -> Branch | None:
        if self._words[index + 1] != "(" or (body := self._after(index + 1)) == index + 3:
            return None
        end = self._ends[index] = self._end(body)
        kind = Kind.SWITCH if self._words[index] == "switch" else Kind.LOOP
        condition = range(index + 2, body - 1)
        marks = [n for n in condition if self._words[n] == ";"]
        if len(marks) == 2 and marks[0] + 1 < marks[1]:
            condition = range(marks[0] + 1, marks[1])
        branch = self._branch(kind, range(index, end), [self._span(index, body)], condition, range(body, end))
        if index in self._after_pragma:  # OpenMP prescribes the form of its loops
            branch.markable = None
        if len(marks) == 2:
            branch.step = self._span(marks[1] + 1, body - 1)
        return branch

    def _do(self, index: int) -> Branch | None:
        tail = self._end(index + 1)
        if self._words[tail : tail + 2] != ["while", "("] or (last := self._after(tail + 1)) == tail + 3:
            return None
        self._ends[index] = last + 1
        tests = [self._span(tail - (self._words[tail - 1] == "}"), last + 1)]  # clang uses the body's closing brace
        return self._branch(
            Kind.DO, range(index, last + 1), tests, range(tail + 2, last - 1), range(index + 1, tail - 1)
        )

    def _choice(self, index: int) -> Branch | None:
        words, first = self._words, index
        while first and not _BEFORE_CONDITION.fullmatch(words[first - 1]):
            before = self._partner[first - 1] if words[first - 1] in (")", "]") else first - 1
            if words[before] == "(" and words[before - 1] in ("if", "for", "while"):
                break
            first = before
        colon = self._operand_end(index + 1)
        if first == index or words[colon] != ":":
            return None
        end = self._ends[index] = self._operand_end(colon + 1)
        tests = [self._span(first, index + 1), self._span(colon, colon + 1)]  # gcc uses the colon in C
        branch = self._branch(Kind.CHOICE, range(first, end), tests, range(first, index), range(index + 1, colon))
        branch.no = self._span(colon + 1, end)
        return branch

    def _operand_end(self, index: int) -> int:
        while self._words[index] not in (")", "]", "}", ";", ",", ":"):
            index = self._ends.get(index, index + 1) if self._words[index] == "?" else self._after(index)
        return index
