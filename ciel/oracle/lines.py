"""Walks the selected lines of an output, and pairs them with another output's, without copying either."""

import io
import itertools
from collections import Counter, deque
from collections.abc import Iterator

from ciel.oracle.fields import decode
from ciel.oracle.rules import Rules

LONG = 4096
"""A line of more bytes than this is data. Nothing in it is masked, and its fields are never all held."""

Place = tuple[bytes, int]
"""A line's shape, and how many lines of that shape came before. A line of bare numbers takes the shape of the last
line with words. Unlike the line's number, this stays put when other parts of the output grow."""
Line = tuple[int, bytes, Place]
NOWHERE: Place = (b"", 0)

_IN_NUMBERS = b"0123456789.+- \t\r\nabcdefABCDEFxXpPnNiI"
_WORDLESS = b",;:|()[]=%/*_#"
_LOOKAHEAD = 10_000


def _shape(line: bytes) -> bytes:
    """A fast, rough skeleton: what is left without any character that a number can hold."""
    return line.translate(None, _IN_NUMBERS) if len(line) <= LONG else b""


def select(data: bytes, rules: Rules, stream: bool, placed: bool = False) -> Iterator[Line]:
    """The lines that the rules keep, with their numbers, and their places if asked."""
    lines: Iterator[Line] = zip(itertools.count(1), io.BytesIO(data), itertools.repeat(NOWHERE))
    if _filters(rules, stream):
        lines = (line for line in lines if rules.selects(decode(line[1]), stream))
    return _place(lines) if placed else lines


def _filters(rules: Rules, stream: bool) -> bool:
    return bool(rules.ignore or (stream and rules.only))


def _place(lines: Iterator[Line]) -> Iterator[Line]:
    seen: dict[bytes, int] = {}
    heading = b""
    for number, line, _ in lines:
        shape = _shape(line)
        if shape.strip(_WORDLESS):
            heading = shape
        else:
            shape = heading + b"\n" + shape
        seen[shape] = before = seen.get(shape, -1) + 1
        yield number, line, (shape, before)


def count(data: bytes, rules: Rules, stream: bool) -> int:
    if _filters(rules, stream):
        return sum(1 for _ in select(data, rules, stream))
    return data.count(b"\n") + (data[-1:] not in b"\n")


def pair(a: Iterator[Line], b: Iterator[Line], surplus: int) -> Iterator[tuple[Line | None, Line | None]]:
    """Every line of both, in order. `a` has `surplus` more lines than `b`; exactly that many go without a partner."""
    if surplus == 0:
        return zip(a, b, strict=True)
    if surplus < 0:
        return ((x, y) for y, x in _pair_unequal(b, a, -surplus))
    return _pair_unequal(a, b, surplus)


def _pair_unequal(
    longer: Iterator[Line], shorter: Iterator[Line], surplus: int
) -> Iterator[tuple[Line | None, Line | None]]:
    ahead: deque[tuple[Line, bytes]] = deque()
    shapes: Counter[bytes] = Counter()

    def take() -> Line:
        line, shape = ahead.popleft()
        shapes[shape] -= 1
        if not shapes[shape]:
            del shapes[shape]
        return line

    for wanted in shorter:
        # Skipping all of `ahead` but its last line spends at most the surplus.
        while len(ahead) <= min(surplus, _LOOKAHEAD):
            line = next(longer)
            ahead.append((line, _shape(line[1])))
            shapes[ahead[-1][1]] += 1
        shape = _shape(wanted[1])
        if shape in shapes:
            while ahead[0][1] != shape:
                surplus -= 1
                yield take(), None
        yield take(), wanted
    for line in itertools.chain((line for line, _ in ahead), longer):
        yield line, None
