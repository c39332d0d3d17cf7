"""Compares runs with no allowance for noise, and apart from what only tells how the work was split.

    threads: 1    sum = 12.090146129863335              threads: 2    sum = 12.090146129863392

No sum can make these lines equal. A word or a count that differs in the same way when the sums are independent of order
is an *echo* of the split, and so are lines of which there is one for each thread or rank. A real number never is.
"""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ciel.oracle import Observation, fields, lines
from ciel.oracle.outputs import where_of
from ciel.oracle.records import Mismatch
from ciel.oracle.text import Text
from ciel.sides.baseline import Baseline

_Echo = tuple[str, str, str, str, str]
"""A part of the output, the skeleton of each side's line, and each side's field."""
_MORE_WORKERS = 1.2
"""Lines of each worker are at least so many times as many on one side. A solver's iterations differ by less."""
_REAL = (fields.Kind.REAL, fields.Kind.NAN, fields.Kind.INFINITY)


@dataclass(frozen=True)
class Agreement:
    baseline: Baseline
    per_worker: frozenset[tuple[str, str]] = frozenset()
    """The part and the skeleton of such lines."""
    echoes: frozenset[_Echo] = frozenset()

    def repeats(self, first: Observation, second: Observation) -> bool:
        return self._holds(self.baseline.judge.agree(first, second, slack=0), first)

    def agree(self, good: Observation, bad: Observation) -> bool:
        if not (self.per_worker or self.echoes):
            return self.repeats(good, bad)
        return self._holds(good.exits_like(bad) and next(self._differences(good, bad), None) is None, good)

    def gap(self, good: Observation, bad: Observation) -> float:
        """The largest relative difference between two numbers."""
        return max((item.gap.relative for _, item in self._differences(good, bad) if item.gap), default=0.0)

    def learnt_from(self, good: Observation, bad: Observation) -> "Agreement":
        """With the echoes that these runs, whose sums are independent of order, share with the plain ones."""
        plain = self.baseline.good_run, self.baseline.bad_run
        counts = self._worker_lines(good, bad).items() & self._worker_lines(*plain).items()
        learnt = replace(self, per_worker=frozenset(key for key, _ in counts), echoes=frozenset())
        own, theirs = ({_echo(*found) for found in learnt._differences(*runs)} for runs in ((good, bad), plain))
        return replace(learnt, echoes=frozenset(echo for echo in own & theirs if echo))

    def set_aside(self) -> list[str]:
        """What is not compared, in words. A line has `#` for each number."""
        shown = {f"the lines '{line[:60]}'" for _, line in self.per_worker}
        for part, good, bad, first, second in self.echoes:
            where = f"'{(bad or good)[:60]}'" if bad or good else where_of(part)
            shown.add(f"{first} against {second} in {where}" if first and second else where)
        return sorted(shown)

    def _holds(self, agree: bool, one: Observation) -> bool:
        """Two runs that both fail the user's test do not agree."""
        return agree and not (self.baseline.context.job.test and one.run.status)

    def _worker_lines(self, good: Observation, bad: Observation) -> dict[tuple[str, str], tuple[int, int]]:
        judge, found = self.baseline.judge, {}
        ours, theirs = judge.outputs(good), judge.outputs(bad)
        for part in ours.keys() & theirs.keys():
            a, b = ours[part], theirs[part]
            if a.count(b"\n") != b.count(b"\n") and isinstance(judge.comparer(part, a, b), Text):
                first, second = (Counter(map(_skeleton, io.BytesIO(data))) for data in (a, b))
                for line in first.keys() & second.keys():
                    fewer, more = sorted((first[line], second[line]))
                    if more >= _MORE_WORKERS * fewer and line.strip("# "):
                        found[part, line] = first[line], second[line]
        return found

    def _differences(self, good: Observation, bad: Observation) -> Iterator[tuple[str, Mismatch]]:
        judge = self.baseline.judge
        ours, theirs = judge.outputs(good), judge.outputs(bad)
        for part in dict.fromkeys([*ours, *theirs]):
            a, b = ours.get(part), theirs.get(part)
            if a is None or b is None:
                found = iter([Mismatch(0, 0, "", "")])
            else:
                comparer, dropped = judge.comparer(part, a, b), {line for own, line in self.per_worker if own == part}
                if dropped:
                    a, b = (b"".join(x for x in io.BytesIO(data) if _skeleton(x) not in dropped) for data in (a, b))
                found = comparer.mismatches(a, b, 0)
            yield from ((part, item) for item in found if not self.echoes or _echo(part, item) not in self.echoes)


def _skeleton(line: bytes) -> str:
    return fields.skeleton(fields.split(fields.decode(line))) if len(line) <= lines.LONG else ""


def _echo(part: str, mismatch: Mismatch) -> _Echo | None:
    """None for what cannot be one."""
    if not (mismatch.good or mismatch.bad):  # a file that only one side writes
        return part, "", "", "", ""
    if mismatch.gap or not (mismatch.good_span or mismatch.bad_span):
        return None
    sides = (mismatch.good, mismatch.good_span), (mismatch.bad, mismatch.bad_span)
    good, bad = (_skeleton(line.encode()) if span else "" for line, span in sides)
    if not (mismatch.good_span and mismatch.bad_span):  # a line, or the end of one, that only one side prints
        return (part, good, bad, "", "") if (good + bad).strip("# ") else None
    first, second = (line[slice(*span)] for line, span in sides if span)
    if any(field.kind in _REAL for field in fields.split(f"{first} {second}")):
        return None
    return part, good, bad, first, second
