"""A result as a bug report in CommonMark. A program's text stands in no table, where a pipe would end its cell."""

import re
from collections.abc import Iterable, Iterator

from ciel.report import accuracy, spread_plot, wording
from ciel.report.phrases import VIA_TITLE, output_place, paragraphs, place, stretch, stretches, way_down
from ciel.report.printable import printable
from ciel.report.reasons import parting_lines, remedies
from ciel.report.wording import SHOWN, Line
from ciel.result import Culprit, Digits, Reproducer, Result, Side
from ciel.version import __version__

_DIFFERENCES, _INSTRUCTIONS = 5, 40


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def prose(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|&~#$]|^[-+=]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", escaped)


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def code(text: str) -> str:
    text = _one_line(text) or " "
    fence, pad = _backticks(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}"


def sentence(text: str) -> str:
    """For what Ciel says, which may name code."""
    parts = ((code(part) if is_code else _spaced(part)) for part, is_code in stretches(text))
    return "".join(parts).strip()


def _spaced(text: str) -> str:
    return (" " if text[:1].isspace() else "") + prose(text) + (" " if text[-1:].isspace() else "")


def _side(side: Side) -> str:
    return sentence(side.label) if side.build or side.run else code(side.label)


def block(text: str, language: str = "text") -> str:
    text = printable(text.replace("\r\n", "\n"), keep="\t\n").rstrip("\n")
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def render(result: Result) -> str:
    blocks = [
        f"# {prose(wording.headline(result))}",
        _bullets(f"{name}: {_side(side)}" for name, side in wording.sides(result)),
        sentence(result.reason or ""),
        sentence(wording.confirmation(result) or ""),
        *(text for index, item in enumerate(result.culprits[:SHOWN]) for text in _culprit(result, index, item)),
        *_rounding(result),
        *_other_findings(result),
        *_remedies(result),
        *_outputs(result),
        *_setting(result),
    ]
    return _finished(blocks, result, wording.notes(result))


def render_digits(result: Digits) -> str:
    blocks = [f"# {prose(wording.headline(result))}", code(result.configuration), *_rounding(result)]
    return _finished(blocks, result)


def _finished(blocks: list[str], result: Result | Digits, notes: Iterable[str] = ()) -> str:
    listed = _bullets([*map(sentence, wording.warnings(result)), *map(prose, notes)])
    end = [*(["## Notes", listed] if listed else []), f"Made by Ciel {__version__}: {wording.effort(result.stats)}."]
    return "\n\n".join(filter(None, [*blocks, *end])) + "\n"


def _rounding(result: Result | Digits) -> Iterator[str]:
    if sentences := _bullets(map(sentence, accuracy.summary(result))):
        yield from ("## How many digits hold", sentences)
    if numbers := accuracy.worst_first(result.numbers)[: wording.NUMBERS]:
        yield block(paragraphs(map(spread_plot.lines, numbers)))
    if result.sensitive:
        yield f"## {accuracy.SENSITIVE_TITLE}"
    for item in result.sensitive[:SHOWN]:
        yield f"### {code(place(item))}" + (f" in {code(item.function)}" if item.function else "")
        yield _source(wording.source(None, item))
        yield prose(" ".join(accuracy.sensitivity(item)))


def _source(lines: list[Line]) -> str:
    rows = []
    for line in lines:
        before, through = (text.expandtabs(4) for text in (line.before, line.before + line.marked))
        rows.append(f"{line.number:>5} | {(line.before + line.marked + line.after).expandtabs(4)}".rstrip())
        if line.marked:
            rows.append(f"      | {' ' * len(before)}{'^' * (len(through) - len(before))}")
    return block("\n".join(rows)) if rows else ""


def _culprit(result: Result, index: int, culprit: Culprit) -> Iterator[str]:
    yield f"## Culprit at {code(place(culprit))}" + f" in {code(culprit.function)}" * bool(culprit.function)
    yield _source(wording.source(result.dossier, culprit))
    yield prose(accuracy.effect_of(culprit) or "")
    if culprit.via:
        yield f"{VIA_TITLE}:"
        yield block("\n".join(way_down(culprit.via, SHOWN)))
    if culprit.twins:
        yield f"{accuracy.TWINS_TITLE}:"
        yield _bullets(f"{code(place(twin))}: {code(twin.expression)}" for twin in culprit.twins[:SHOWN])
    if explanation := culprit.explanation:
        yield f"**Cause: {prose(culprit.cause or 'unknown')}.** {sentence(explanation.evidence)}"
        if explanation.parting:
            yield block("\n".join(parting_lines(explanation.parting)))
        if explanation.disturbed:
            yield "Capturing the operands changed the output."
    yield prose(wording.exceptions(culprit) or "")
    if explanation and (explanation.good_instructions or explanation.bad_instructions):
        listings = ("good", explanation.good_instructions), ("bad", explanation.bad_instructions)
        shown = (
            f"{name}:\n\n" + block("\n".join([*lines[:_INSTRUCTIONS], *["..."] * (len(lines) > _INSTRUCTIONS)]))
            for name, lines in listings
        )
        yield _folded("Instructions for this line", "\n\n".join(shown))
    yield from _reproducer(wording.reproducer(result, index))


def _reproducer(item: Reproducer) -> Iterator[str]:
    if not item.text:
        yield f"There is no standalone reproducer: {sentence(item.note or '').rstrip('.')}."
        return
    yield f"### Reproducer: {code(item.name or '')}"
    yield block(item.text, {"c": "c", "f90": "fortran"}.get((item.name or "").rpartition(".")[2], "cuda"))
    session = (f"$ {command}\n{output}" for command, output in zip(item.commands, (item.good, item.bad), strict=False))
    yield block("\n".join(session), "console")
    yield "It was built and run under both configurations" + (f"; {prose(item.note)}." if item.note else ".")


def _other_findings(result: Result) -> Iterator[str]:
    for item in result.evidence[:SHOWN]:
        at = f" at {code(place(item))}" * bool(item.file)
        yield f"## Evidence{at}" + (f" in {code(item.function)}" if item.function else "")
        yield _source(wording.source(result.dossier, item))
        yield f"**{prose(item.kind)}:** {sentence(item.detail)}"
    for title, parts in wording.part_lists(result):
        yield f"## {prose(title)}"
        yield _bullets(
            code(stretch(part))
            + (f" in {code(part.function)}" if part.function else "")
            + ("" if part.effect is None else f": {part.effect:.1e}")
            for part in parts[:SHOWN]
        )
        yield f"And {len(parts) - SHOWN} more." * (len(parts) > SHOWN)


def _remedies(result: Result) -> Iterator[str]:
    loosely = [f"{wording.tolerance(result)} {code(result.tolerance)}."] if result.tolerance else []
    if listed := _bullets([*loosely, *map(sentence, remedies(result.flags, result.patch))]):
        yield from ("## Workarounds", listed)
    if result.patch and result.patch.text:
        yield _folded("The patch", block(result.patch.text, "diff"))


def _outputs(result: Result) -> Iterator[str]:
    yield "## Outputs"
    for item in result.differences[:_DIFFERENCES]:
        yield f"At {prose(output_place(item))}:"
        yield block(f"good | {item.good}\n bad | {item.bad}")
    for name, side in wording.sides(result):
        ending = f"The {name} side {wording.ending(side.ending, side.status)}"
        record = getattr(result.dossier, name, None)
        if record and record.output:
            what = "The start of its output" if record.output_is_cut else "Its output"
            yield _folded(f"{ending}. {what}", block(record.output))
        else:
            yield ending + (", and printed nothing." if record else ".")


def _setting(result: Result) -> Iterator[str]:
    if not (dossier := result.dossier):
        return
    yield "## Commands"
    commands = [*dossier.good.commands, *dossier.bad.commands] if dossier.good.commands and dossier.bad.commands else []
    yield block("\n".join([*commands, dossier.command]), "sh")
    if dossier.run:
        built = f"built with {code(dossier.build)} and " if dossier.build else ""
        yield f"Under each configuration, the project was {built}run with {code(dossier.run)}."
    yield "## Environment"
    facts = {"good compiler": dossier.good.compiler, "bad compiler": dossier.bad.compiler}
    machine = {"system": dossier.system, "processor": dossier.processor, "GPU": dossier.gpu, "Ciel": dossier.version}
    yield _bullets(f"{name}: {prose(text)}" for name, text in {**facts, **machine}.items() if text)
