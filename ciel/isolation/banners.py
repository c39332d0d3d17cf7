"""Finds the lines in which each side only says what it is: its compiler, its kind of build, its number of threads.

    Built by GCC 12.2.0 (Debug), 1 thread            Built by GCC 12.2.0 (Release), 4 thread

No promotion can make them equal, so a search that compares them fails, and only after trying everything. No label is
read. Each side's words must come from its own settings, or be text that only its own program holds.
"""

import functools
import itertools
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ciel.oracle import fields
from ciel.oracle.fields import Kind
from ciel.oracle.records import Mismatch
from ciel.result import Result
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide

_FIELDS = 2000
"""How many differing fields are looked at."""
_SHORTEST = 4
"""A shorter text is in any object by chance."""
_LISTED = 3
_WORD = re.compile(r"[^\W_]+(?:\.\d\w*)*")
_NUMBER_BY_MACRO = re.compile(r"-D\w+=[-\d.]\S*")
"""It is an input of the program, which the search can blame."""


@dataclass(frozen=True)
class Banners:
    baseline: Baseline
    """It does not compare them."""
    lines: Sequence[tuple[str, str]]
    """As each side prints them."""
    worded: Sequence[tuple[str, str]]
    """The other lines that differ in no number."""

    @property
    def are_all(self) -> bool:
        """Whether the sides differ in nothing else."""
        return bool(self.lines) and self.baseline.agree(self.baseline.good_run, self.baseline.bad_run)

    @property
    def warning(self) -> str:
        return f"the search passed over what only describes each side: {_shown(self.lines)}"

    def as_only_difference(self, draft: Result) -> Result:
        """Not `consistent`, since a count that equals the number of threads may be a result."""
        reason = (
            f"The sides differ only where each prints its own settings: {_shown(self.lines)}. There is no arithmetic "
            f"to search. If that is no result, leave it out with {_ignoring(self.lines, self.baseline)}. To see "
            "smaller differences, print more digits."
        )
        return replace(draft, verdict="unresolved", reason=reason)

    def with_advice(self, result: Result) -> Result:
        if result.verdict != "unresolved" or not self.worded or len(self.worded) >= len(result.differences):
            return result
        advice = (
            f"The sides also differ in words: {_shown(self.worded)}. If those only describe the build, they keep any "
            f"search from succeeding; leave them out with {_ignoring(self.worded, self.baseline)}."
        )
        return replace(result, reason=f"{result.reason or ''} {advice}".strip())


def find_banners(baseline: Baseline) -> Banners:
    sides = _Side(baseline.good), _Side(baseline.bad)
    found: list[list[Mismatch]] = []
    worded = []
    for line in baseline.judge.differing_lines(baseline.good_run, baseline.bad_run, _FIELDS):
        good = [item.good[slice(*item.good_span)] for item in line if item.good_span]
        bad = [item.bad[slice(*item.bad_span)] for item in line if item.bad_span]
        kinds = {part.kind for part in fields.split(" ".join([*good, *bad]))}
        if kinds.isdisjoint((Kind.REAL, Kind.NAN, Kind.INFINITY)):
            own = _left_of(good, bad), _left_of(bad, good)
            if _are_settings(own, sides) or _are_compiled_in(own, (line[0].good, line[0].bad), sides):
                found.append(line)
            elif kinds == {Kind.TEXT}:
                worded.append((line[0].good, line[0].bad))
    if found:
        baseline = replace(baseline, judge=baseline.judge.excusing(item for line in found for item in line))
    return Banners(baseline, list(dict.fromkeys((line[0].good, line[0].bad) for line in found)), worded)


class _Side:
    def __init__(self, side: BuiltSide) -> None:
        self._side = side
        self.is_optimised = side.build.compiler.configuration.level > 0

    @functools.cached_property
    def settings(self) -> set[str]:
        """The words of its commands, and of its compiler's version, in lower case."""
        spec, build = self._side.spec, self._side.build
        configuration = build.compiler.configuration
        texts = [configuration.text, *configuration.env.values(), spec.build or "", spec.run or ""]
        texts += {flag for unit in build.units for flag in unit.flags}
        texts += [configuration.version(self._side.context.runner), configuration.family.name]
        return set(_WORD.findall(_NUMBER_BY_MACRO.sub("", " ".join(texts)).lower()))

    @functools.cached_property
    def _objects(self) -> list[bytes]:
        return [path.read_bytes() for path in self._side.build.objects.values()]

    def holds(self, text: str) -> bool:
        return any(text.encode(errors="replace") in data for data in self._objects)


_Words = tuple[list[str], list[str]]


def _left_of(own: Sequence[str], other: Sequence[str]) -> list[str]:
    """Words that have only moved along the line are on both sides."""
    return list(Counter(_WORD.findall(" ".join(own))) - Counter(_WORD.findall(" ".join(other))))


def _are_settings(words: _Words, sides: tuple[_Side, _Side]) -> bool:
    """One of the words must be of that side alone. If it is a count, it must stand against another."""
    own, counts = set[str](), []
    for said, side, other in zip(words, sides, sides[::-1], strict=True):
        lower = {word.lower() for word in said}
        counts.append({word for word in lower if word.isdigit()})
        if not lower <= side.settings:
            return False
        own |= lower - other.settings
    return bool(own) and (all(counts) or not all(map(str.isdigit, own)))


def _are_compiled_in(words: _Words, lines: tuple[str, str], sides: tuple[_Side, _Side]) -> bool:
    """An optimiser can drop the text of a branch that it decides, so one side must be unoptimised."""
    if all(side.is_optimised for side in sides) or any(word.isdigit() for said in words for word in said):
        return False
    return all(
        any(side.holds(text) and not other.holds(text) for text in (line.strip(), *said) if len(text) >= _SHORTEST)
        for said, line, side, other in zip(words, lines, sides, sides[::-1], strict=True)
    )


def _shown(lines: Sequence[tuple[str, str]]) -> str:
    shown = "; ".join(f"'{good.strip()[:80]}' against '{bad.strip()[:80]}'" for good, bad in lines[:_LISTED])
    return shown + (f" and {len(lines) - _LISTED} more" if len(lines) > _LISTED else "")


def _ignoring(lines: Sequence[tuple[str, str]], baseline: Baseline) -> str:
    """By the words that start each line on both sides, if no other line has them; or else by both lines."""
    outputs = baseline.judge.outputs(baseline.good_run).values()

    def pattern(good: str, bad: str) -> str:
        shared = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(good.split(), bad.split(), strict=False))
        start = " ".join(word for word, _ in shared)
        counts = {sum(data.count(text.encode(errors="replace")) for data in outputs) for text in (start, good.strip())}
        texts = [start] if start and start in good and start in bad and len(counts) == 1 else [good, bad]
        return "|".join(re.escape(text.strip()[:80]).replace("\\ ", " ") for text in texts)

    return " ".join(dict.fromkeys(f"--ignore {shlex.quote(pattern(*pair))}" for pair in lines[:_LISTED]))
