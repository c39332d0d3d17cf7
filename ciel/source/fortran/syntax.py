"""Tells what one statement is, and parses it.

Statements are parsed one by one, so that one which the grammar does not know costs no other its sites. Fortran has no
reserved words: `if(i) = 1` assigns, and in fixed form so does `do 10 i = 1.5`. So an assignment is looked for first.
"""

import enum
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ciel.source.fortran.expressions import (
    REMEMBERED,
    Expression,
    Shape,
    UnreadableError,
    expression,
    parse_expression,
    parse_statement,
)
from ciel.source.fortran.lines import Statement
from ciel.source.text import Span


class Kind(enum.Enum):
    """The values are what a statement of that kind starts with. The first that fits counts."""

    END_SCOPE = r"end ?(program|(sub)?module|subroutine|function|procedure|block ?data)\b|end$"
    END_INTERFACE = r"end ?interface\b"
    END_TYPE = r"end ?type\b"
    END_INNER = r"end ?(block|associate|select)\b"
    END_LOOP = r"end ?do\b"
    END_BRANCH = r"end ?if\b"
    PROCEDURE = r"[^:]*?\b(function|subroutine) [a-z]"
    BODY = r"module procedure\b"
    UNIT = r"(program|(sub)?module|block ?data)\b"
    CONTAINS = r"contains$"
    INTERFACE = r"(abstract )?interface\b"
    GUARD = r"(type is|class is|class default|rank|case)\b"
    TYPE = r"type\b(?! ?\()"
    USE = r"use\b"
    INCLUDE = r"include\b"
    DECLARATION = (
        r"(integer|real|double ?(precision|complex)|complex|logical|character|byte|type|class|procedure|implicit"
        r"|parameter|dimension|common|external|intrinsic|allocatable|pointer|target|public|private|entry)\b"
    )
    INNER = r"(block$|associate\b|select ?(case|type|rank)\b)"
    LOOP = r"do\b"
    BRANCH = r"if\b.*\) ?then$"
    OTHER_BRANCH = r"else ?if\b|else\b(?! ?where)"
    ACTION = r"(if|where|else ?where|forall|call|print|write|read|allocate)\b"
    INERT = (
        r"(format|data|save|intent|optional|value|volatile|protected|contiguous|asynchronous|bind|codimension|import"
        r"|equivalence|namelist|sequence|generic|final|enum|enumerator|continue|go ?to|return|stop|error ?stop|pause"
        r"|exit|cycle|assign|open|close|inquire|rewind|backspace|flush|wait|deallocate|nullify|sync|lock|unlock|event"
        r"|critical|end ?(file|where|forall|enum|critical))\b"
    )
    ASSIGNMENT = "assignment"
    UNKNOWN = ""


_KINDS = re.compile("|".join(f"(?P<{kind.name}>{kind.value})" for kind in Kind if kind is not Kind.ASSIGNMENT))
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
_BRACKET = re.compile(r"[][()]")
_NAME = re.compile(r"[a-z][\w$]* ?")
_COMMA_OR_BRACKET = re.compile(r"[,([]")
_NAMED = re.compile(r"[a-z][\w$]* ?:(?!:) ?")
_GUARDED = re.compile(r"(?:(?:else ?)?(?:if|where)|forall|do\b[ \d,]*(?:while|concurrent)|select ?case) ?(?=\()")
_SIZED = r"(?:integer|real|complex|logical|character)(?:\*\d+|\*?\((?:[^()]|\([^()]*\))*\))?"
_PREFIX = re.compile(rf"recursive|(?:im)?pure|elemental|module|double(?:precision|complex)|{_SIZED}|type\(\w+\)")
_FIRST_WORDS = re.compile(
    r"(end)(program|(?:sub)?module|subroutine|function|procedure|blockdata|interface|type|block|associate|select|do|if"
    r"|file|where|forall|enum)|(double)(precision|complex)|(do)(\d*,?)|(module)(procedure)|(type|class)(is)(?=\()"
    r"|(class)(default)|(abstract)(interface)|(else)(if|where)|(implicit)(none)?|((?:integer|real|complex|logical"
    r"|character)(?:\*\d+)?|program|module|blockdata|interface|type|use|byte|procedure|dimension|common|external"
    r"|intrinsic|allocatable|pointer|target|public|private|entry|else|call|print|read|case|data|save|optional|volatile"
    r"|import|enumerator|goto|return|stop|errorstop|pause|exit|cycle|assign|rewind|backspace|flush|include)"
)


@dataclass(frozen=True)
class Syntax:
    statement: Statement
    kind: Kind
    text: str
    """In lower case, with one blank at most between words, and without what its strings hold."""
    indexes: Sequence[int]
    """For each character of `text`, its index in the statement's."""
    start: int
    """Where it starts, after the name of its construct."""

    def span(self, begin: int, end: int) -> Span:
        return self.statement.span(self.indexes[begin], self.indexes[end - 1] + 1)

    def spelled(self, name: str) -> str:
        """A name in the case that its author chose."""
        found = re.search(rf"\b{re.escape(name)}\b", self.text)
        return "".join(self.statement.text[self.indexes[at]] for at in range(*found.span())) if found else name

    @functools.cached_property
    def expressions(self) -> Sequence[Expression]:
        """Those of an executable statement. An assignment is a binary `=`. Raises `UnreadableError`."""
        return _parsed(self.text, self.start)

    def parts(self) -> Iterator[Expression]:
        """Its expressions and all that are in them. Nothing if it cannot be read."""
        try:
            pending = list(self.expressions)
        except (UnreadableError, RecursionError):
            return
        while pending:
            yield (item := pending.pop())
            pending += item.parts


def read_statement(statement: Statement, is_fixed: bool, may_open_procedure: bool) -> Syntax:
    return Syntax(statement, *_read(statement.text, is_fixed, may_open_procedure))


@functools.lru_cache(4 * REMEMBERED)
def _read(written: str, is_fixed: bool, may_open_procedure: bool) -> tuple[Kind, str, Sequence[int], int]:
    masked = _STRING.sub(lambda found: f"'{'s' * (len(found[0]) - 2)}'", written).lower().replace("\t", " ")
    indexes = [at for at, sign in enumerate(masked) if sign != " " or (not is_fixed and at and masked[at - 1] != " ")]
    text = "".join([masked[at] for at in indexes])
    named = _NAMED.match(text)
    start = named.end() if named else 0
    for at in reversed(list(_word_ends(text, start, may_open_procedure)) if is_fixed else ()):
        if text[at : at + 1].isalnum():
            text = f"{text[:at]} {text[at:]}"
            indexes.insert(at, indexes[at - 1])
    return _kind(text, start), text, tuple(indexes), start


def _kind(text: str, start: int) -> Kind:
    if _equals_sign(text, start):
        return Kind.ASSIGNMENT
    found = _KINDS.match(text, start)
    return Kind[found.lastgroup] if found and found.lastgroup else Kind.UNKNOWN


def closing(text: str, opening: int) -> int:
    """The index after the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in _BRACKET.finditer(text, opening):
        depth += 1 if bracket[0] in "([" else -1
        if not depth:
            return bracket.end()
    return len(text)


def _equals_sign(text: str, start: int) -> int | None:
    """The index of the `=` or `=>` of an assignment."""
    at = start
    while name := _NAME.match(text, at):
        at = name.end()
        while text[at : at + 1] in ("(", "[", " "):
            at = at + 1 if text[at] == " " else closing(text, at)
        if not text.startswith("%", at):
            break
        at += 2 if text.startswith("% ", at) else 1
    if at == start or not text.startswith("=", at):
        return None
    rest = at
    while found := _COMMA_OR_BRACKET.search(text, rest):  # `do10i=1,5`
        if found[0] == ",":
            return None
        rest = closing(text, found.start())
    return at


def _word_ends(text: str, start: int, may_open_procedure: bool) -> Iterator[int]:
    """Where the keywords end, in a fixed-form statement without its blanks."""
    if _equals_sign(text, start):
        return
    if guard := re.compile(r"if(?=\()").match(text, start):
        yield from _word_ends(text, closing(text, guard.end()), False)
        return
    ends = [start]
    while may_open_procedure and (prefix := _PREFIX.match(text, ends[-1])):
        ends.append(prefix.end())
    header = re.compile(r"subroutine|function(?=[a-z][\w$]*\()").match(text, ends[-1])
    if header and may_open_procedure:
        yield from (*ends[1:], header.end())
    elif found := _FIRST_WORDS.match(text, start):
        yield from (found.end(group) for group, words in enumerate(found.groups(), 1) if words)


@functools.lru_cache(4 * REMEMBERED)
def _parsed(text: str, start: int) -> Sequence[Expression]:
    return tuple(_expressions(text, start))


def _expressions(text: str, start: int) -> Iterator[Expression]:
    start += text.startswith(" ", start)
    if sign := _equals_sign(text, start):
        if not text.startswith("=>", sign):
            target, value = map(expression, parse_statement(text, start).named_children)
            yield Expression(Shape.BINARY, target.begin, value.end, "=", [target, value])
    elif guard := _GUARDED.match(text, start):
        end = closing(text, guard.end())
        if "forall" in guard[0] or "concurrent" in guard[0]:
            yield expression(
                parse_statement(text[:end].replace(guard[0], "forall".rjust(len(guard[0])), 1) + "x=1", start)
            )
        else:
            yield parse_expression(text, guard.end(), end)
        yield from _expressions(text, end)
    elif re.compile(r"do\b.*?=").match(text, start):
        sign = text.index("=", start)
        yield parse_expression(f"{text[:sign]}[{text[sign + 1 :]}]", sign, len(text) + 1)
    elif opening := re.compile(r"associate|select ?(type|rank)").match(text, start):
        yield parse_expression(text.replace("=>", "= "), opening.end() - 1, len(text))
    elif re.compile(r"(call|print|write|read|allocate)\b").match(text, start):
        without_returns = re.sub(r"(?<=[,(])( ?)[*&](?= ?\d+ ?[,)])", r"\1 ", text)
        yield expression(parse_statement(without_returns, start))
