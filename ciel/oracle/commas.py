"""Decimal commas, as a program prints them under a German or French locale: `x = 1,999999999`."""

import re

_NUMBER = r"(?<![\w.])(?<![0-9],)(?<![(\[{])[0-9]+,[0-9]+(?:[eEdD][-+]?[0-9]+)?(?![\w]|[.,][0-9])"
_ANY = re.compile(_NUMBER)
_ANY_BYTES = re.compile(_NUMBER.encode())
_NO_PAIR = re.compile(rb",(?:[0-9]{6}|0[0-9]{3}|0[0-9]$|[0-9]+[eEdD])")
"""What a second whole number, or a group of thousands, would hardly look like."""
_NEARBY = 200
_SAMPLED = 1 << 18
"""Bytes looked at, from each end of a long text."""


def as_points(line: str) -> str:
    """Of the same length. Lists such as `1,2,3`, `1,2.5` and `(3,4)` stay as they are."""
    return _ANY.sub(lambda found: found[0].replace(",", "."), line)


def are_possible(data: bytes) -> bool:
    return _ANY_BYTES.search(data) is not None


def are_certain(data: bytes) -> bool:
    """Whether some number shows that the commas between digits do not part columns, since something else does."""
    data = data if len(data) < 2 * _SAMPLED else data[:_SAMPLED] + b"\n" + data[-_SAMPLED:]
    for found in _ANY_BYTES.finditer(data):
        before = data[max(found.start() - _NEARBY, 0) : found.start()].rpartition(b"\n")[2].rstrip(b"+-").lstrip()
        after = data[found.end() : found.end() + 1]
        if before.endswith((b";", b"\t")) or after in (b";", b"\t"):
            return True
        if before.endswith((b" ", b"=", b":")) and _NO_PAIR.search(found[0]):
            return True
    return False
