"""Joins the lines into which a Fortran library folded one `PRINT *`, as flang and Intel's do near column 80."""

from collections.abc import Sequence

from ciel.oracle.fields import Kind, decode, split

_COLUMNS = 72
"""Two lines that are together shorter than this are no halves of one."""
_LOOKAHEAD = 4
"""How many lines of the model in a row may be missing from the folded text."""


def unfolded(folded: Sequence[bytes], model: Sequence[bytes]) -> list[bytes]:
    """`folded`, with lines joined where that gives the words and the count of numbers of the next line of `model`."""
    outlines = [_outline(line) for line in model]
    joined: list[bytes] = []
    at = wanted = 0
    while at < len(folded):
        count, line = 1, folded[at]
        for ahead in range(wanted, min(wanted + _LOOKAHEAD, len(model))):
            if pieces := _pieces(folded, at, outlines[ahead]):
                count, line, wanted = len(pieces), _whole(pieces, model[ahead]), ahead + 1
                break
        joined.append(line)
        at += count
    return joined


def _outline(line: bytes) -> str:
    """Without blanks, since a fold may fall inside a word."""
    return "".join(part.text if part.kind is Kind.TEXT else "\0" for part in split(decode(line)))


def _pieces(folded: Sequence[bytes], start: int, outline: str) -> Sequence[bytes]:
    """The lines from `start` that make up `outline`, if any do."""
    matched = 0
    for end in range(start, len(folded)):
        piece = _outline(folded[end])
        is_fold = end == start or (piece and len(folded[end - 1]) + len(folded[end]) > _COLUMNS)
        if not is_fold or not outline.startswith(piece, matched):
            break
        matched += len(piece)
        if matched == len(outline):
            return folded[start : end + 1]
    return ()


def _whole(pieces: Sequence[bytes], model: bytes) -> bytes:
    """Each further piece starts with a blank, which is no part of a word that was cut."""
    words, line = set(model.split()), bytearray(pieces[0])
    for piece in pieces[1:]:
        cut = b"".join(line[-_COLUMNS:].split()[-1:] + piece.split()[:1])
        line += piece.lstrip() if cut in words and not cut[-1:].isdigit() else b" " + piece
    return bytes(line)
