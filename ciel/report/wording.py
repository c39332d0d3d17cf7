"""What the Markdown, the page and the SARIF log say alike about a result, as plain text."""

import re
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ciel.report import accuracy
from ciel.report.phrases import count
from ciel.report.reasons import rounds
from ciel.result import (
    Culprit,
    Digits,
    Evidence,
    Located,
    Part,
    ReportData,
    Reproducer,
    Result,
    Side,
    Stats,
)

SHOWN = 50
"""The most items of one list in a report. The JSON has them all."""
NUMBERS = 12
_REMARKS = 8
_FIXED_FORM = (".f", ".for", ".ftn", ".fpp", ".f77", ".inc")
_LAST_COLUMN = 72
_CARD_NUMBER = re.compile(rf"(?<=^.{{{_LAST_COLUMN}}})[\w .]{{1,8}}\s*$")
_CONTINUATION = re.compile(r"^ {5}\S")
_COMMENT_LINE = re.compile(r"[cC*!]")

CAUSES = {
    "contraction": "A product and a sum are fused into one operation, with one rounding.",
    "reassociation": "Operations are regrouped, and so rounded in another order.",
    "reciprocal": "A division is done through a reciprocal.",
    "approx-function": "A function is computed by a fast intrinsic or an estimate.",
    "math-library": "A function comes from another full-precision implementation.",
    "flush-to-zero": "A subnormal number is replaced by zero.",
    "finite-math": "The compiler assumes that no NaN or infinity occurs.",
    "signed-zero": "The sign of a zero is not kept.",
    "excess-precision": "Intermediate values are kept in a wider format.",
    "complex-range": "Complex arithmetic is done with no care for overflow or underflow.",
    "constant-folding": "The compiler computes a value itself, and not as the running program does.",
    "rounding-mode": "The compiler ignores the rounding mode that the program sets.",
    "reduction-order": "Threads, ranks or atomics add the terms of a sum in another order.",
    "library": "An outside routine gives another result.",
    "type-width": "A type or a literal has another precision.",
    "preprocessor": "A macro or an #if gives the sides different code or constants.",
    "nan-bits": "Both results are NaN, with other bits.",
}
_HEADLINES = {
    "consistent": "The two sides agree",
    "different": "The two sides disagree",
    "unstable": "A side disagrees with itself, so no comparison can be trusted",
    "unresolved": "The two sides disagree, and the difference was not narrowed to expressions",
    "not-floating-point": "The two sides disagree because of a bug in the program",
}
_SIDES = {"good": "the good side", "bad": "the bad side", "both": "both sides"}


@dataclass(frozen=True)
class Line:
    """A line of source, cut where its marked part begins and ends."""

    number: int
    before: str
    marked: str = ""
    after: str = ""


def headline(result: Result | Digits) -> str:
    if isinstance(result, Digits):
        left = accuracy.digits_left(result.numbers) if result.numbers else "no number was measured"
        return left[0].upper() + left[1:]
    if result.interrupted and result.verdict == "unresolved":
        return "The search was interrupted, and this is what was known by then"
    if result.verdict == "rounding":
        left = f"; {accuracy.digits_left(result.numbers)}" if accuracy.weakest(result.numbers) else ""
        return f"The two sides differ by rounding{left}"
    if result.verdict != "isolated":
        return _HEADLINES.get(result.verdict, result.verdict)
    causes = ", ".join(sorted({item.cause for item in result.culprits if item.cause} - {"unknown"}))
    verb = "makes" if len(result.culprits) == 1 else "make"
    text = f"{count(len(result.culprits), 'expression')} {verb} the two sides disagree"
    if result.up_to == "rounding":
        text += " by more than rounding"
    return f"{text}: {causes}" if causes else text


def ending(how: str, status: int) -> str:
    if how == "crashed":
        return f"crashed with {next((item.name for item in signal.Signals if item == status), f'signal {status}')}"
    said = {
        "timed-out": "timed out",
        "flooded": "passed the output limit",
        "stopped": "was stopped by --stop-at",
        "interrupted": "was interrupted",
    }
    return said.get(how, f"exited with status {status}")


def sides(result: Result) -> tuple[tuple[str, Side], ...]:
    return ("good", result.good), ("bad", result.bad)


def confirmation(result: Result) -> str | None:
    if result.verdict != "isolated" or not result.confirmed:
        return None
    if result.confirmed_by:
        return f"Confirmed: the sides agree when rebuilt with {result.confirmed_by}."
    these = "this expression" if len(result.culprits) == 1 else "these expressions"
    how = "exactly" if result.promotion == "exact" else "in a wider type"
    if result.good.saved and not result.good.configuration:
        return f"Confirmed: the bad side, rebuilt with only {these} computed {how}, gives {result.good.saved}."
    agree = "differ by no more than rounding explains" if result.up_to == "rounding" else "agree"
    return f"Confirmed: both sides, rebuilt with only {these} computed {how}, {agree}."


def tolerance(result: Result) -> str:
    """The start of a sentence that ends with `result.tolerance`."""
    if result.verdict == "rounding":
        return "To allow for this rounding when you compare runs, use"
    return "The two outputs agree under"


def _region_title(result: Result) -> str:
    if not result.confirmed:
        return "Where it lies"
    is_, has = ("these are", "these have") if len(result.region) > 1 else ("this is", "this has")
    return "The sides agree once " + (f"{is_} promoted" if result.promotion else f"{has} the good side's object code")


def part_lists(result: Result) -> Iterator[tuple[str, Sequence[Part]]]:
    if result.region:
        yield _region_title(result), result.region
    if result.ranking:
        yield f"By the largest {result.ranked_by} difference that each part makes alone", result.ranking


def _met(culprit: Culprit) -> str:
    """Such as "subnormal on both sides, and nan on the bad side"."""
    good, bad = culprit.good_exceptions, culprit.bad_exceptions
    if good is None or bad is None:  # only the kinds of either side are known
        joint = " or " if culprit.exception_side == "both" and culprit.divergence != "rounding" else " and "
        return f"{joint.join(culprit.exceptions or ())} on {_SIDES.get(culprit.exception_side or '', 'a side')}"
    kinds = {
        "both": [kind for kind in good if kind in bad],
        "good": [kind for kind in good if kind not in bad],
        "bad": [kind for kind in bad if kind not in good],
    }
    return ", and ".join(f"{' and '.join(names)} on {_SIDES[side]}" for side, names in kinds.items() if names)


def exceptions(culprit: Culprit) -> str | None:
    """None when they were not looked for."""
    met = _met(culprit)
    if culprit.divergence == "rounding":
        start = "Its result is rounded differently, and it meets" if rounds(culprit) else "It meets"
        return f"{start} {met} alike." if culprit.exceptions else f"{start} no exceptional value."
    if culprit.divergence == "unknown":
        return "It meets no exceptional value, but checking for them changed the output."
    if not culprit.divergence:
        return None
    text = f"It meets {met}" + (f", flushed to zero on {_SIDES[culprit.flushed_side]}" if culprit.flushed_side else "")
    if {"infinity", "nan"} & {*culprit.operations}:
        return f"{text}."
    if not (birth := culprit.birth):
        return f"{text}. The value comes from the input, a constant or a library."
    if birth.at_culprit:
        return f"{text}. The value is born here."
    return f"{text}. The value is likely born at {birth.file}:{birth.line}:{birth.column}, in {birth.expression}."


def reproducer(result: Result, index: int) -> Reproducer:
    made = (item for item in (result.dossier.reproducers if result.dossier else ()) if item.culprit == index)
    return next(made, Reproducer(culprit=index, note="the result was saved without --report"))


def source(data: ReportData | None, item: Located | Evidence) -> list[Line]:
    """The excerpt around `item`, or its own lines when `data` has none that matches them."""
    if not item.line:
        return []
    if isinstance(item, Located):
        own, last = item.source, item.end_line
    else:
        own, last = (item.source,) if item.source else (), item.line
    first, texts = item.line, own[:SHOWN]
    for excerpt in data.excerpts if data else ():
        offset = item.line - excerpt.line
        if (excerpt.file, excerpt.around) == (item.file, item.line) and 0 <= offset < len(excerpt.lines):
            is_current = not own or excerpt.lines[offset].strip() == own[0].strip()
            first, texts = (excerpt.line, excerpt.lines) if is_current else (first, texts)
    lines = []
    for number, text in enumerate(texts, first):
        begin, stop = marked_columns(item, number, text)
        is_marked = item.line <= number <= last
        lines.append(Line(number, text[:begin], text[begin:stop], text[stop:]) if is_marked else Line(number, text))
    return lines


def marked_columns(item: Located | Evidence, number: int, text: str) -> tuple[int, int]:
    """The part of a line of `item` to underline."""
    end = item.end_column if isinstance(item, Located) else None
    code = text
    if (item.file or "").lower().endswith(_FIXED_FORM) and max(item.column or 0, end or 0) <= _LAST_COLUMN:
        code = _CARD_NUMBER.sub("", code)
        if number != item.line:
            code = "" if _COMMENT_LINE.match(code) else _CONTINUATION.sub(" " * 6, code)
    begin = item.column - 1 if number == item.line and item.column else len(code) - len(code.lstrip())
    is_last = isinstance(item, Located) and number == item.end_line
    return begin, end if is_last and end else len(code.rstrip())


def remarks(result: Result) -> Iterator[str]:
    """On how the sides were built and compared. Each follows the word "note"."""
    yield from (note for note in result.good.notes[:SHOWN] if note in result.bad.notes)
    for name, side, other in (("good", result.good, result.bad), ("bad", result.bad, result.good)):
        yield from (f"{name} side: {note}" for note in side.notes[:SHOWN] if note not in other.notes)
    for varying in {(item.where, item.line, item.kind): item for item in result.varying[:_REMARKS]}.values():
        done = "compared against its noise" if varying.kind == "noise" else f"masked a {varying.kind}"
        yield f"{done} at {varying.where}:{varying.line}: {varying.text.strip()}"
    if len(result.varying) > _REMARKS:
        yield f"{len(result.varying) - _REMARKS} more fields vary; the JSON lists them"
    if result.verdict == "unresolved":
        for item in result.left_out[:_REMARKS]:
            yield f"left out {item.file}:{item.line}: {item.expression[:60]} ({item.reason})"
    if result.left_out:
        yield f"{count(len(result.left_out), 'expression')} could not be promoted; the JSON lists them"


def warnings(result: Result | Digits) -> Iterator[str]:
    return (f"Warning: {warning}" for warning in result.warnings[:SHOWN])


def notes(result: Result) -> Iterator[str]:
    """The end of a report in a file, after the warnings. They hold the program's text with no quotes around it."""
    yield from (f"Note: {remark}" for remark in remarks(result))
    if len(result.culprits) > SHOWN or len(result.evidence) > SHOWN:
        yield f"Only the first {SHOWN} findings are shown; result.json has them all."
    if not result.dossier:
        yield "The result was saved without --report, so it lacks versions, hardware, commands and trials."


def effort(stats: Stats) -> str:
    trials = [count(stats.trials, "trial")] if stats.trials else []
    cached = [f"{stats.cached} from the cache"] if stats.cached else []
    work = count(stats.builds, "build"), count(stats.runs, "run")
    spent = [f"{stats.rounds:.1f} rounds"] if stats.rounds else []
    return ", ".join([*trials, *work, *cached, *spent, f"{stats.seconds:.1f} s"])
