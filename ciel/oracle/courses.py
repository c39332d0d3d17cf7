"""Compares texts of a program whose course depends on rounding, such as a solver that prints a line for each iteration.

    step 1 0.5          step 1 0.5
    step 2 0.25         end 3.5         `end` is paired with `end`, and `step 2` is absent
    end 3.0

Lines with the same words are of one *kind*, and the nth of a kind is paired with the nth. The *course* of a text is how
many lines of each kind it has. As a number may differ by some multiple of what rounding does to it, so may a count.
"""

import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ciel.oracle import lines
from ciel.oracle.records import Mismatch
from ciel.oracle.text import Text

Course = Counter[bytes]


class Aligned(NamedTuple):
    data: bytes
    """The lines of one text in the places of another's. Where it has none, the other's stays."""
    absent: Sequence[int] = ()
    """The numbers of those lines."""


def _placed(text: Text, data: bytes) -> Iterator[lines.Line]:
    seen: Course = Counter()
    for number, line, (kind, _) in lines.select(data, text.rules, text.stream, placed=True):
        if line.strip():
            yield number, line, (kind, seen[kind])
            seen[kind] += 1


def course(text: Text, data: bytes) -> Course:
    return Counter(kind for _, _, (kind, _) in _placed(text, data))


def without_last_words(own: Course, whole: Course) -> Course:
    """Of the kinds that a whole run lacks, only the first. A backtrace may follow it, which differs between builds."""
    added = [kind for kind in own if kind not in whole]
    return Counter({kind: count for kind, count in own.items() if kind not in added[1:]})


def aligned(text: Text, model: bytes, data: bytes) -> Aligned:
    own = {place: line for _, line, place in _placed(text, data)}
    result, absent = io.BytesIO(model).readlines(), []
    for number, line, place in _placed(text, model):
        if place not in own:
            absent.append(number)
        elif own[place].rstrip(b"\r\n") != line.rstrip(b"\r\n"):
            result[number - 1] = own[place].rstrip(b"\r\n") + line[len(line.rstrip(b"\r\n")) :]
    return Aligned(b"".join(result), absent)


@dataclass(frozen=True)
class Leeway:
    """How far rounding moves a course."""

    counts: Mapping[bytes, float] = field(default_factory=dict)
    optional: frozenset[bytes] = frozenset()
    """The kinds that some runs have and others lack."""

    @staticmethod
    def of(reference: Course, others: Sequence[Course], factor: float) -> "Leeway":
        kinds = set(reference).union(*others)
        moved = {kind: max((abs(other[kind] - reference[kind]) for other in others), default=0) for kind in kinds}
        optional = frozenset(kind for kind in kinds if not all(kind in item for item in (reference, *others)))
        return Leeway({kind: factor * amount for kind, amount in moved.items() if amount}, optional)

    def covers(self, a: Course, b: Course) -> bool:
        is_near = all(abs(a[kind] - b[kind]) <= self.counts.get(kind, 0) for kind in a.keys() | b.keys())
        return is_near and self.optional.issuperset(a.keys() ^ b.keys())


@dataclass(frozen=True)
class Elastic(Text):
    """Where two courses differ by no more than the leeway, compares only the lines that both texts have."""

    leeway: Leeway

    def mismatches(self, a: bytes, b: bytes, slack: float = 1) -> Iterator[Mismatch]:
        ours, theirs = course(self, a), course(self, b)
        if ours != theirs and self.leeway.covers(ours, theirs):
            b = aligned(self, a, b).data
        return super().mismatches(a, b, slack)
