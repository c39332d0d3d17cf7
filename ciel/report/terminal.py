"""A result as text for a terminal, in the manner of a compiler's diagnostics. click drops the colours in a pipe."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from click import style

from ciel.report import accuracy, spread_plot, wording
from ciel.report.phrases import VIA_TITLE, count, more, output_name, paragraphs, place, stretch, way_down
from ciel.report.printable import printable
from ciel.report.reasons import cause_lines, remedy_lines
from ciel.result import Culprit, Difference, Digits, Evidence, Located, Number, Part, Result

_SHOWN = 8
_DIFFERENCES = _NUMBERS = _SENSITIVE = 3
_LINE_WIDTH = 160
_COLOURS = {"consistent": "green", "different": "yellow", "isolated": "cyan", "not-floating-point": "magenta"}


def render(result: Result) -> str:
    configurations = result.good.label, result.bad.label
    colour = _colour_of(result.numbers) if result.verdict == "rounding" else _COLOURS.get(result.verdict, "red")
    blocks: list[Iterable[str]] = [
        heading(result.verdict, colour, wording.headline(result), *configurations),
        [printable(result.reason or "")],
        *map(_culprit, result.culprits),
        *map(_evidence, result.evidence),
        *_rounding(result, _NUMBERS),
        *(_parts(title, parts) for title, parts in wording.part_lists(result)),
        _differences(() if result.verdict == "rounding" and result.numbers else result.differences),
        map(printable, remedy_lines(result.flags, result.patch)),
        _notes(result),
    ]
    return paragraphs(blocks)


def render_digits(result: Digits) -> str:
    title = style(wording.headline(result), fg=_colour_of(result.numbers), bold=True)
    head = [title, f"  {printable(result.configuration)}"]
    return paragraphs([head, *_rounding(result, 2 * _NUMBERS), [style(wording.effort(result.stats), dim=True)]])


def _colour_of(numbers: Sequence[Number]) -> str:
    return "red" if accuracy.is_unstable(numbers) else "yellow" if accuracy.weakest(numbers) else "green"


def _rounding(result: Result | Digits, shown: int) -> Iterator[Iterable[str]]:
    yield map(printable, accuracy.summary(result))
    for number in accuracy.telling(result.numbers, shown):
        title, *rows = map(printable, spread_plot.lines(number))
        yield [style(title, bold=True), *rows]
    yield more(result.numbers, shown)
    if result.sensitive:
        yield [f"{accuracy.SENSITIVE_TITLE}:"]
    for item in result.sensitive[:_SENSITIVE]:
        yield [*_located(item), *(f"  {printable(sentence)}" for sentence in accuracy.sensitivity(item))]
    yield more(result.sensitive, _SENSITIVE)


def heading(verdict: str, colour: str, text: str, good: str, bad: str) -> Iterator[str]:
    yield style(verdict, fg=colour, bold=True) + style(printable(f": {text[:1].lower()}{text[1:]}"), bold=True)
    yield f"  good  {printable(good)}"
    yield f"  bad   {printable(bad)}"


def _width(text: str) -> int:
    sizes = (
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text.expandtabs(4)
    )
    return sum(sizes)


def _underlined(gutter: str, text: str, spans: Sequence[tuple[int, int]], label: str = "") -> Iterator[str]:
    """A long line is cut to a window that starts shortly before the first span."""
    text = printable(text)
    skip = max(0, spans[0][0] - 20) if spans and len(text) > _LINE_WIDTH else 0
    shown = "..." * bool(skip) + text[skip : skip + _LINE_WIDTH] + "..." * (len(text) > skip + _LINE_WIDTH)
    shift, marks = 3 * bool(skip) - skip, ""
    for begin, end in spans:
        left, right = _width(shown[: begin + shift]), _width(shown[: end + shift])
        marks = marks.ljust(left) + "^" * (right - max(left, len(marks)))
    yield f"{style(gutter, dim=True)}{shown.expandtabs(4)}"
    if marks.strip():
        blank = re.sub(r"[^|]", " ", gutter)
        yield f"{style(blank, dim=True)}{style(marks.rstrip() + label, fg='red', bold=True)}"


def _location(item: Located | Evidence) -> str:
    return style(printable(place(item)), bold=True) + (f": in {printable(item.function)}" if item.function else "")


def _located(item: Located) -> Iterator[str]:
    yield _location(item)
    for number, text in enumerate(item.source[:_SHOWN], item.line):
        label = f" {', '.join(item.operations)}" if number == item.line else ""
        yield from _underlined(f"{number:>5} | ", text, [wording.marked_columns(item, number, text)], label)


def _culprit(culprit: Culprit) -> Iterator[str]:
    yield from _located(culprit)
    if effect := accuracy.effect_of(culprit):
        yield f"  {effect}"
    yield from map(printable, cause_lines(culprit))
    if met := wording.exceptions(culprit):
        yield f"  {printable(met)}"
    if culprit.via:
        yield f"  {VIA_TITLE}:"
        yield from (printable(f"    {line}") for line in way_down(culprit.via))
    if culprit.twins:
        yield f"  {accuracy.TWINS_TITLE}:"
        yield from (printable(f"    {place(twin)}: {twin.expression[:80]}") for twin in culprit.twins[:_SHOWN])
        yield from more(culprit.twins, _SHOWN)


def _evidence(evidence: Evidence) -> Iterator[str]:
    if evidence.file:
        yield _location(evidence)
    if evidence.source and evidence.line:
        spans = [(evidence.column - 1, evidence.column)] if evidence.column else []
        yield from _underlined(f"{evidence.line:>5} | ", evidence.source, spans)
    yield f"  {evidence.kind}: {printable(evidence.detail)}"


def _parts(title: str, parts: Sequence[Part]) -> Iterator[str]:
    yield f"{title}:"
    for part in parts[: 2 * _SHOWN]:
        effect = f"{part.effect:8.1e}  " if part.effect is not None else ""
        sites = f" ({count(part.sites, 'operation')})" if part.sites else ""
        yield printable(f"  {effect}{stretch(part)}  {part.function or ''}{sites}".rstrip())
    yield from more(parts, 2 * _SHOWN)


def _differences(differences: Sequence[Difference]) -> Iterator[str]:
    for difference in differences[:_DIFFERENCES]:
        where = output_name(difference.where)
        yield style(printable(where) + (f":{difference.line}" if difference.line else ""), bold=True)
        yield next(_underlined(" good | ", difference.good, difference.good_spans))
        yield from _underlined("  bad | ", difference.bad, difference.bad_spans)
    if len(differences) > _DIFFERENCES:
        yield "and more; --json lists the first 20"


def _notes(result: Result) -> Iterator[str]:
    if confirmed := wording.confirmation(result):
        yield confirmed
    if result.tolerance:
        yield printable(f"{wording.tolerance(result)} {result.tolerance}.")
    yield from (f"note: {printable(remark)}" for remark in wording.remarks(result))
    yield style(wording.effort(result.stats), dim=True)
