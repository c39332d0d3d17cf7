"""Calibrates a comparison on repeated runs of both sides, and then applies it to any two runs."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ciel.errors import CielError
from ciel.oracle import lines, noise
from ciel.oracle.binary import Bytes
from ciel.oracle.comparer import Comparer
from ciel.oracle.fields import excerpt
from ciel.oracle.records import Difference, Distance, Findings, Masked, Mismatch, Noisy, Observation, Span
from ciel.oracle.rules import Rules
from ciel.oracle.survey import survey
from ciel.oracle.tally import Tally
from ciel.oracle.text import Text
from ciel.toolchain.process import Ending, Finished

if TYPE_CHECKING:
    from ciel.oracle.spread import Spread

_FIELD_LIMIT = 100_000
_SPAN_LIMIT = 200
_NPY_MAGIC = b"\x93NUMPY"


@dataclass(frozen=True)
class Judge:
    """Made by `calibrate`; safe to share between threads. In each method `a` is shown as good and `b` as bad."""

    rules: Rules
    masked: tuple[Masked, ...]
    noisy: tuple[Noisy, ...]
    unstable: str | None
    _comparers: Mapping[str, Comparer] = field(repr=False)

    def agree(self, a: Observation, b: Observation) -> bool:
        return next(self._mismatches(a, b), None) is None

    def differences(self, a: Observation, b: Observation, limit: int = 20) -> list[Difference]:
        """The first lines or elements that differ, after the exit status if that does."""
        groups = itertools.groupby(self._mismatches(a, b), lambda m: (m[0], m[1].line, m[1].good, m[1].bad))
        return [
            _difference(key[0], [mismatch for _, mismatch in itertools.islice(group, _SPAN_LIMIT)])
            for key, group in itertools.islice(groups, max(limit, 0))
        ]

    def fields(self, a: Observation, b: Observation) -> frozenset[Hashable]:
        """(where, line of `a`, index on the line) for the first 100,000 fields that differ."""
        found = itertools.islice(self._mismatches(a, b), _FIELD_LIMIT)
        return frozenset((where, mismatch.line, mismatch.field) for where, mismatch in found)

    def distance(self, a: Observation, b: Observation) -> Distance:
        tally = Tally()
        for where, part in self._parts(a, b):
            if isinstance(part, Mismatch):
                tally.add(None)
            else:
                self._comparers[where].measure(*part, tally)
        return tally.distance(self.rules)

    def spread(self, reference: Observation, runs: Sequence[Observation]) -> "Spread":
        """How far each number that is compared moves from `reference` in `runs`, which may be none."""
        from ciel.oracle.spread import Spread

        return Spread(self._comparers, reference, runs)

    def allowing(self, spread: "Spread", factor: float) -> "Judge":
        """A judge that also lets each number differ by `factor` times its spread, and by one in its last digit if it
        has a spread. An infinite spread allows anything in that number's place, but words and shapes must still agree.
        In a long column or an array with rounding noise, no number's spread is taken as less than the median."""
        widened = {where: spread.widened(where, comparer, factor) for where, comparer in self._comparers.items()}
        return replace(self, _comparers=widened)

    def _mismatches(self, a: Observation, b: Observation, slack: float = 1) -> Iterator[tuple[str, Mismatch]]:
        for where, part in self._parts(a, b):
            if isinstance(part, Mismatch):
                yield where, part
            else:
                yield from zip(itertools.repeat(where), self._comparers[where].mismatches(*part, slack))

    def _parts(self, a: Observation, b: Observation) -> Iterator[tuple[str, Mismatch | tuple[bytes, bytes]]]:
        """Each thing to compare: a mismatch if that is plain already, else its two contents if they differ."""
        if not a.exits_like(b):
            yield "exit", Mismatch(0, 0, a.run.describe(), b.run.describe())
        if self.rules.only and not (_has_lines(self.rules, a) or _has_lines(self.rules, b)):
            yield "stdout", Mismatch(0, 0, "(no line matches --only)", "(no line matches --only)")
        for where in self._comparers:
            x, y = a.output(where), b.output(where)
            if x is None or y is None:
                good, bad = ("(not written)" if data is None else f"({len(data)} bytes)" for data in (x, y))
                yield where, Mismatch(0, 0, good, bad)
            elif x != y:
                yield where, (x, y)


def _has_lines(rules: Rules, observation: Observation) -> bool:
    return next(lines.select(observation.run.stdout, rules, stdout=True), None) is not None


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


def needs_more_runs(rules: Rules, good: Sequence[Observation], bad: Sequence[Observation]) -> bool:
    """Whether a side shows noise, beyond timings, in too few runs to know its spread."""
    short = {
        side
        for side, runs in (("good", good), ("bad", bad))
        if len(runs) < noise.RUNS and any((r.run.stdout, r.files) != (runs[0].run.stdout, runs[0].files) for r in runs)
    }
    if not short or _changing_exit(good, bad):
        return False
    findings = [found for _, found in _survey(rules, good, bad).values()]
    return not any(found.unstable for found in findings) and any(found.noisy_sides & short for found in findings)


def calibrate(rules: Rules, good: Sequence[Observation], bad: Sequence[Observation]) -> Judge:
    """Learn the timings and the noise from each side's runs. With one run of a side, only labels can be used."""
    _require_something(rules, [*good, *bad])
    surveyed = _survey(rules, good, bad)
    findings = [found for _, found in surveyed.values()]
    judge = Judge(
        rules,
        tuple(masked for found in findings for masked in found.masked),
        tuple(noisy for found in findings for noisy in found.noisy),
        _changing_exit(good, bad) or next((found.unstable for found in findings if found.unstable), None),
        {where: comparer for where, (comparer, _) in surveyed.items()},
    )
    loudest = next((found.loudest for found in findings if found.loudest), None)
    if judge.unstable or loudest is None or _stands_clear(judge, good, bad):
        return judge
    return replace(
        judge,
        unstable=f"The {loudest.side} side disagrees with itself: '{loudest.text.strip()}' ({loudest.where}:"
        f"{loudest.line}) varies by {loudest.spread:.2g} between runs, and no difference between the sides stands "
        "clear of the noise. Make the run repeatable (one thread, a fixed seed), or give a tolerance that covers it.",
    )


def _stands_clear(judge: Judge, good: Sequence[Observation], bad: Sequence[Observation]) -> bool:
    pairs = ((good[run % len(good)], bad[run % len(bad)]) for run in range(max(len(good), len(bad))))
    return all(next(judge._mismatches(a, b, noise.CLEAR), None) for a, b in pairs)


def _require_something(rules: Rules, runs: Sequence[Observation]) -> None:
    for name in rules.output_names:
        written = [data for run in runs if (data := run.files.get(name)) is not None]
        if not written:
            others = ", ".join(sorted({other for run in runs for other in run.written})[:8])
            raise CielError(
                f"neither side wrote {name}; --output takes one path relative to the folder of the run"
                + f", and the runs wrote {others}" * bool(others)
            )
        width = {"f32": 4, "f64": 8}.get(rules.formats[name] or "")
        if width and all(len(data) % width and not data.startswith(_NPY_MAGIC) for data in written):
            raise CielError(
                f"{name} has {len(written[0])} bytes, which is no whole number of {rules.formats[name]} values; "
                f"check the format, or use --output {name}:bytes"
            )
    if any(_has_lines(rules, run) for run in runs):
        return
    if rules.only:
        patterns = ", ".join(f"'{pattern}'" for pattern in rules.only)
        kept = " that --ignore keeps" if rules.ignore else ""
        raise CielError(f"--only {patterns} matches no line of output{kept} on either side; check the pattern")
    if not rules.outputs and any(run.run.stdout for run in runs):
        raise CielError(
            "--ignore leaves no line of output to compare; narrow the pattern, or name a file with --output"
        )


def _outcome(run: Finished) -> tuple[Ending, int]:
    return run.ending, run.status if run.ending in (Ending.EXITED, Ending.CRASHED) else 0


def _changing_exit(good: Sequence[Observation], bad: Sequence[Observation]) -> str | None:
    for side, runs in (("good", good), ("bad", bad)):
        for other in runs:
            if _outcome(other.run) != _outcome(runs[0].run):
                return (
                    f"The {side} side disagrees with itself: one run {runs[0].run.describe()} and another "
                    f"{other.run.describe()}. Look for a race, an uninitialised variable or too short a --timeout."
                )
    return None


def _survey(
    rules: Rules, good: Sequence[Observation], bad: Sequence[Observation]
) -> dict[str, tuple[Comparer, Findings]]:
    # A run that was cut short never agrees with anything, so it does not matter how far its output got.
    sides = {
        side: finished
        for side, runs in (("good", good), ("bad", bad))
        if (finished := [run for run in runs if run.run.ending is Ending.EXITED])
    }
    seconds = {side: max(run.run.seconds for run in runs) for side, runs in sides.items()}
    surveyed = {}
    for where, given in {"stdout": "text", **rules.formats}.items():
        contents = {
            side: written
            for side, runs in sides.items()
            if (written := [data for run in runs if (data := run.output(where)) is not None])
        }
        comparer, findings = _survey_one(where, rules, given, contents, seconds)
        for side, written in contents.items():
            if len(written) < len(sides[side]):
                findings.unstable = f"The {side} side disagrees with itself: only some of its runs write {where}."
        surveyed[where] = comparer, findings
    return surveyed


def _survey_one(
    where: str, rules: Rules, given: str | None, contents: Mapping[str, Sequence[bytes]], seconds: Mapping[str, float]
) -> tuple[Comparer, Findings]:
    samples = [runs[0] for runs in contents.values()]
    if given in ("f32", "f64") or (given is None and any(data.startswith(_NPY_MAGIC) for data in samples)):
        from ciel.oracle import arrays

        return arrays.survey(where, rules, given, contents)
    if given == "text" or (given is None and not any(b"\0" in data for data in samples)):
        habits, findings = survey(where, rules, contents, seconds)
        return Text(rules, where == "stdout", habits), findings
    findings = Findings()
    for side, runs in contents.items():
        if any(data != runs[0] for data in runs):
            findings.unstable = (
                f"The {side} side disagrees with itself: the bytes of {where} change between runs. If it holds "
                f"floating-point values, say so with --output {where}:f64 or {where}:f32."
            )
    return Bytes(), findings
