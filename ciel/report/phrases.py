"""The smallest pieces of a report's text: counts, places and the ends of lists."""

import re
from collections.abc import Iterable, Iterator, Sequence, Sized

from ciel.result import Difference, Evidence, Frame, Located, Magnifier, Number, Part

VIA_TITLE = "The operation is in a library's code, by way of"

_CODE_OR_QUOTATION = re.compile(r"(?<![\w`])`([^`\n]+)`(?![\w`])|(?<![\w`])'[^\n]*?'(?!\w)")


def stretches(sentence: str) -> Iterator[tuple[str, bool]]:
    """The parts of one of Ciel's sentences, and whether each is code, which it writes between backticks. Those inside a
    quotation are the program's own."""
    at = 0
    for found in _CODE_OR_QUOTATION.finditer(sentence):
        if found[1]:
            yield from ((sentence[at : found.start()], False), (found[1], True))
            at = found.end()
    yield sentence[at:], False


def count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def more(items: Sized, shown: int) -> list[str]:
    """The last line of a list in a terminal, if it was cut."""
    return [f"  and {len(items) - shown:,} more; --json lists them"] if len(items) > shown else []


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    """Each block is some lines. One with none leaves no gap."""
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def place(item: Located | Evidence | Magnifier) -> str:
    return ":".join(str(part) for part in (item.file, item.line, item.column) if part)


def way_down(frames: Sequence[Frame], shown: int = 6) -> list[str]:
    """One line for each frame after the user's own. Of a long way, the first steps and the last."""
    lines = [f"{frame.file}:{frame.line}: in {frame.function}" for frame in frames[1:]]
    if len(lines) <= shown + 1:
        return lines
    return [*lines[: shown // 2], f"and {len(lines) - shown} more calls, down to", *lines[-(shown // 2) :]]


def stretch(part: Part) -> str:
    lines = "-".join(str(line) for line in dict.fromkeys((part.line, part.end_line)) if line)
    return f"{part.file}:{lines}" if lines else part.file


def output_place(item: Difference | Number) -> str:
    where = output_name(item.where)
    return f"{where}, line {item.line}" if item.line else where


def output_name(where: str) -> str:
    return {"stdout": "output", "stderr": "standard error", "exit": "ending"}.get(where, where)
