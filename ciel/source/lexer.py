"""Preprocessing tokens. Source text is decoded as Latin-1 throughout, so that an index is a byte offset."""

import math
import re
from collections.abc import Iterable, Iterator

NEWLINE = re.compile(r"\r\n|\r|\n")
SPLICE = re.compile(r"\\[ \t]*(?:\r\n|\r|\n)")
LINE_MARKER = re.compile(r'# (\d+) "(.*)"')
"""As a preprocessor writes one, and starts its text with."""
BOM = "\xef\xbb\xbf"

_LITERAL = re.compile(r"((?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?|0x[\da-f.]+p[-+]?\d+)(f?)", re.IGNORECASE)
_TOKEN = re.compile(
    r"""(?P<skipped>[ \t\r\n\f\v]+ | \\[ \t]*(?:\r\n|\r|\n) | /\*.*?(?:\*/|\Z) | //(?:\\[ \t]*(?:\r\n|\r|\n)|[^\r\n])*)
    | (?:u8|[uUL])?R"(?P<tag>[^\s()\\]{0,16})\(.*?\)(?P=tag)"
    | (?:u8|[uUL])?(?:"(?:\\\r\n|\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*')
    | \.?[0-9](?:[eEpP][+-]|'[0-9A-Za-z]|(?:\\\r?\n)*[0-9A-Za-z_.])*
    | [A-Za-z_$\x80-\xff][0-9A-Za-z_$\x80-\xff]*(?:(?:\\\r?\n)+[0-9A-Za-z_$\x80-\xff]+)*
    | <<< | >>> | \.\.\. | <=> | ->\*? | <<= | >>= | \#\# | :: | \+\+ | -- | << | >> | && | \|\| | \.\*
    | [-+*/%&|^!=<>]= | .""",
    re.S | re.X,
)


def tokens(text: str, begin: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    return (found for found in _TOKEN.finditer(text, begin, len(text) if end is None else end) if not found["skipped"])


def words(text: str) -> list[str]:
    return [token[0] for token in tokens(text)]


def literal_value(word: str) -> float | None:
    """Of a `float` or `double` literal, to the precision of a double."""
    found = _LITERAL.fullmatch(word.replace("'", ""))
    if not found:
        return None
    try:
        return float.fromhex(found[1]) if "x" in found[1].lower() else float(found[1])
    except OverflowError:
        return math.inf


def one_line(text: str) -> str:
    """The same tokens without comments or line breaks."""
    return _TOKEN.sub(lambda found: " " if found["skipped"] else SPLICE.sub("", found[0]), text).strip()


def past_splices(text: str, offset: int) -> int:
    """Clang starts a token at the backslash of a splice that touches it."""
    while splice := SPLICE.match(text, offset):
        offset = splice.end()
    return offset


def directives(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """Where each preprocessor directive begins and ends, with its words after the `#`."""
    start, last, fresh = -1, 0, True
    found: list[str] = []
    for token in _TOKEN.finditer(text, len(BOM) if text.startswith(BOM) else 0):
        if token["skipped"]:
            if token[0][0] not in "/\\" and ("\n" in token[0] or "\r" in token[0]):
                if start >= 0:
                    yield start, last, found
                start, fresh = -1, True
            continue
        if start >= 0:
            found.append(token[0])
        elif fresh and token[0] == "#":
            start, found = token.start(), []
        fresh, last = False, token.end()
    if start >= 0:
        yield start, last, found


def closing(words: Iterable[str]) -> int | None:
    """The index of the parenthesis that closes the one with which `words` start. None if there is no such pair."""
    depth = 0
    for index, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        if depth <= 0:
            return index if index else None
    return None


def is_atomic(text: str) -> bool:
    """Whether the text is one token or in one pair of parentheses, so that it binds as a name does."""
    found = words(text)
    return len(found) == 1 or closing(found) == len(found) - 1
