"""Compares any two runs, in the way that `calibrate` learnt from repeated runs of both sides."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from ciel.oracle import lines
from ciel.oracle.binary import described
from ciel.oracle.comparer import Comparer
from ciel.oracle.fields import excerpt, skeleton, split
from ciel.oracle.formats import learn
from ciel.oracle.outputs import Outputs, in_any_order, outputs, variable_of, where_of
from ciel.oracle.records import Difference, Distance, Masked, Mismatch, Noisy, Observation, Span
from ciel.oracle.rules import Rules
from ciel.oracle.tally import Tally
from ciel.oracle.text import Text

if TYPE_CHECKING:
    from ciel.oracle.spread import Spread

_FIELD_LIMIT = 100_000
_SPAN_LIMIT = 200


@dataclass(frozen=True, kw_only=True)
class Judge:
    """Made by `calibrate`; safe to share between threads. In each method `a` is shown as good and `b` as bad."""

    rules: Rules
    masked: tuple[Masked, ...]
    noisy: tuple[Noisy, ...]
    loudest: Noisy | None
    """The field with the most noise for its size, among those that exceed the tolerances."""
    unstable: str | None
    """Why no verdict can be given."""
    erratic: bool
    """Whether a side changes in more than numbers, so that further runs would not help."""
    left_out: tuple[str, ...]
    """Outputs that change by themselves, where the sides clearly differ in the others."""
    comparers: Mapping[str, Comparer] = field(repr=False)
    unordered: frozenset[str]
    """The streams whose lines come in any order."""

    def outputs(self, run: Observation) -> Outputs:
        """The parts of `run` that are compared."""
        found = outputs(self.rules, run)
        if self.left_out:  # which may include files with a new name in every run
            found = {part: data for part, data in found.items() if part in self.comparers}
        return {part: in_any_order(data) if part in self.unordered else data for part, data in found.items()}

    def agree(self, a: Observation, b: Observation, slack: float = 1) -> bool:
        """`slack` multiplies the allowance for noise."""
        return next(self._mismatches(a, b, slack), None) is None

    def differences(self, a: Observation, b: Observation, limit: int = 20) -> list[Difference]:
        """The first lines or elements that differ, after the exit status if that does."""
        groups = itertools.groupby(self._mismatches(a, b), lambda m: (m[0], m[1].line, m[1].good, m[1].bad))
        return [
            _difference(where_of(key[0]), [mismatch for _, mismatch in itertools.islice(group, _SPAN_LIMIT)])
            for key, group in itertools.islice(groups, max(limit, 0))
        ]

    def fields(self, a: Observation, b: Observation) -> frozenset[tuple[str, int, Hashable]]:
        """(part, line of `a`, index on the line) for the first 100,000 fields that differ."""
        found = itertools.islice(self._mismatches(a, b), _FIELD_LIMIT)
        return frozenset((where, mismatch.line, mismatch.field) for where, mismatch in found)

    def changes(self, a: Observation, b: Observation) -> dict[tuple[str, int, int], tuple[str, str]]:
        """The two texts of each of `fields`."""
        return {
            (part, m.line, m.field): (m.good[slice(*m.good_span or (None,))], m.bad[slice(*m.bad_span or (None,))])
            for part, m in itertools.islice(self._mismatches(a, b), _FIELD_LIMIT)
        }

    def distance(self, a: Observation, b: Observation) -> Distance:
        tally = Tally()
        for _, found in self._parts(a, b):
            if isinstance(found, Mismatch):
                tally.add(None)
            else:
                found.comparer.measure(found.a, found.b, tally)
        return tally.distance(self.rules)

    def spread(self, reference: Observation, runs: Sequence[Observation]) -> "Spread":
        """How far each number that is compared moves from `reference` in `runs`, which may be none."""
        from ciel.oracle.spread import Spread

        return Spread(self, reference, runs)

    def allowing(self, spread: "Spread", factor: float) -> "Judge":
        """A judge that also lets each number differ by `factor` times its spread, and by one in its last digit if it
        has a spread. An infinite spread allows anything in that number's place, but words and shapes must still agree.
        In a long column or an array with rounding noise, no number's spread is taken as less than the median."""
        widened = {part: spread.widened(part, comparer, factor) for part, comparer in self.comparers.items()}
        return replace(self, comparers=widened)

    def differing_lines(self, a: Observation, b: Observation, limit: int) -> Iterator[list[Mismatch]]:
        """Of the first `limit` fields that differ, those of each line of text that both runs have."""
        found = itertools.islice(self._mismatches(a, b), limit)
        for (part, _), group in itertools.groupby(found, lambda item: (item[0], item[1].line)):
            mismatches = [mismatch for _, mismatch in group]
            if isinstance(self.comparers.get(part), Text) and all(m.line and m.field >= 0 for m in mismatches):
                yield mismatches

    def excusing(self, mismatches: Iterable[Mismatch]) -> "Judge":
        """A judge that lets these two texts stand for each other, on any line like theirs."""

        def described(line: str, span: Span | None) -> tuple[str, str]:
            return skeleton(split(line)), line[slice(*span)] if span else ""

        pairs = (frozenset((described(m.good, m.good_span), described(m.bad, m.bad_span))) for m in mismatches)
        rules = replace(self.rules, excused=frozenset(pairs))
        texts = {part: replace(one, rules=rules) for part, one in self.comparers.items() if isinstance(one, Text)}
        return replace(self, rules=rules, comparers={**self.comparers, **texts})

    def _mismatches(self, a: Observation, b: Observation, slack: float = 1) -> Iterator[tuple[str, Mismatch]]:
        for part, found in self._parts(a, b):
            if isinstance(found, Mismatch):
                yield part, found
            else:
                yield from zip(itertools.repeat(part), found.comparer.mismatches(found.a, found.b, slack))

    def _parts(self, a: Observation, b: Observation) -> Iterator[tuple[str, "Mismatch | _Pair"]]:
        """Each thing to compare: a mismatch if that is plain already, else its two contents if they differ."""
        if not a.exits_like(b):
            yield "exit", Mismatch(0, 0, a.run.describe(), b.run.describe())
        if self.rules.only and not (has_lines(self.rules, a) or has_lines(self.rules, b)):
            yield "stdout", Mismatch(0, 0, "(no line matches --only)", "(no line matches --only)")
        ours, theirs = self.outputs(a), self.outputs(b)
        for part in dict.fromkeys([*ours, *theirs, *self.rules.formats]):
            x, y = ours.get(part), theirs.get(part)
            if x is not None and y is not None:
                if x != y:
                    yield part, _Pair(self.comparer(part, x, y), x, y)
            elif not variable_of(part):
                yield part, Mismatch(0, 0, _size(a.files.get(part)), _size(b.files.get(part)))
            elif where_of(part) in ours and where_of(part) in theirs:
                good, bad = (f"({'no ' if data is None else ''}{variable_of(part)})" for data in (x, y))
                yield part, Mismatch(0, 0, good, bad)

    def comparer(self, part: str, *samples: bytes) -> Comparer:
        """Also for a file that no plain run wrote."""
        return self.comparers.get(part) or learn(self.rules, part, {str(n): [s] for n, s in enumerate(samples)}, {})[0]


class _Pair(NamedTuple):
    comparer: Comparer
    a: bytes
    b: bytes


def _size(data: bytes | None) -> str:
    return "(not written)" if data is None else f"({described(data)})"


def has_lines(rules: Rules, observation: Observation) -> bool:
    streams = observation.run.stdout, observation.run.stderr
    return any(next(lines.select(data, rules, stream=True), None) for data in streams)


def _difference(where: str, found: Sequence[Mismatch]) -> Difference:
    first = found[0]
    good_spans = [mismatch.good_span for mismatch in found if mismatch.good_span]
    bad_spans = [mismatch.bad_span for mismatch in found if mismatch.bad_span]
    good, good_kept = excerpt(first.good, good_spans, _focus(first.good, first.good_span, first.bad, first.bad_span))
    bad, bad_kept = excerpt(first.bad, bad_spans, _focus(first.bad, first.bad_span, first.good, first.good_span))
    return Difference(where, first.line, good, bad, good_kept, bad_kept)


def _focus(text: str, span: Span | None, other: str, other_span: Span | None) -> int:
    """The first character that differs, which may lie deep inside a long field."""
    if span is None or other_span is None:
        return span[0] if span else len(text)
    pairs = enumerate(zip(text[slice(*span)], other[slice(*other_span)], strict=False))
    return span[0] + next((offset for offset, (x, y) in pairs if x != y), 0)
