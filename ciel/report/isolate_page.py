"""The pages of `ciel isolate` and `ciel digits`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ciel.report import accuracy, html, phrases, spread_plot, wording
from ciel.report.reasons import remedies, values
from ciel.result import Digits, Result, TrialRecord

_WORDING = {"say": wording, "phrases": phrases, "accuracy": accuracy, "spread_plot": spread_plot}


@dataclass(frozen=True)
class Branch:
    """A row of the bisection tree."""

    trial: TrialRecord
    lines: str
    """The box-drawing characters that join it to its parent."""
    size: float
    """From 0 to 100, by the logarithm of its sites."""


def tree(trials: Sequence[TrialRecord]) -> Iterator[Branch]:
    children: dict[int | None, list[TrialRecord]] = {}
    for trial in trials:
        children.setdefault(trial.parent, []).append(trial)
    largest = math.log(1 + max([1, *(trial.sites for trial in trials)]))
    stack = [(trial, "", "") for trial in reversed(children.pop(None, []))]
    while stack:
        trial, own, below = stack.pop()
        yield Branch(trial, own, round(100 * math.log(1 + trial.sites) / largest, 1))
        for index, child in enumerate(reversed(children.pop(trial.number, []))):
            stack.append((child, below + ("├ " if index else "└ "), below + ("│ " if index else "  ")))


def pieces(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """`text` in order, and whether each piece is in a span."""
    done = 0
    for begin, end in sorted(spans):
        yield text[done:begin], False
        yield text[max(begin, done) : end], True
        done = max(done, end)
    yield text[done:], False


def listing(own: Sequence[str], other: Sequence[str]) -> list[tuple[str, bool]]:
    """Each instruction, and whether its operation is one that only this side has."""
    theirs = set(map(_mnemonic, other))
    return [(" ".join(text.split()), bool(other) and _mnemonic(text) not in theirs) for text in own]


def _mnemonic(instruction: str) -> str:
    """Without a PTX predicate, or the `v` that AVX puts before the same operation."""
    return next((word for word in instruction.split() if word[0] != "@"), "").removeprefix("v")


def render(result: Result) -> str:
    return html.render(
        "isolate.html",
        result=result,
        dossier=result.dossier,
        values=values,
        remedies=remedies(result.flags, result.patch),
        branches=list(tree(result.dossier.trials)) if result.dossier else [],
        pieces=pieces,
        listing=listing,
        **_WORDING,
    )


def render_digits(result: Digits) -> str:
    return html.render("digits.html", result=result, dossier=None, **_WORDING)
