"""A trace's result as text for a terminal."""

from collections.abc import Iterator

from click import style

from ciel.report.phrases import count, more, paragraphs
from ciel.report.printable import printable
from ciel.report.terminal import heading
from ciel.trace.result import Concept, Divergence, TraceResult

_SHOWN = 6
_WIDTH = 160
_COLOURS = {"diverged": "cyan", "same": "green", "undecided": "yellow"}


def headline(result: TraceResult) -> str:
    if divergence := result.divergence:
        if divergence.deleted_on:
            return f"the {divergence.deleted_on} side's compiler deleted a branch that the other side takes"
        return "a branch goes another way"
    if result.verdict == "same":
        return "both sides take the same source branches"
    if not result.undecided:
        return "no divergence was found, but the notes say what is amiss"
    return "no divergence was found, but not every branch could be compared"


def account(divergence: Divergence) -> str:
    """What the branch did, as a sentence."""
    if divergence.iteration:
        when = f"In iteration {divergence.iteration:,}"
        when += f" (evaluation {divergence.evaluation:,})" * (divergence.evaluation != divergence.iteration)
    else:
        when = f"At evaluation {divergence.evaluation:,}"
    when += f" of thread {divergence.thread}" * (divergence.thread != "0")
    values = {"good": str(divergence.good).lower(), "bad": str(divergence.bad).lower()}
    if assumed := values.pop(divergence.deleted_on or "", None):
        ((side, value),) = values.items()
        return (
            f"{when}, the condition is {value} on the {side} side. The {divergence.deleted_on} side has no test: "
            f"its flags let the compiler assume finite numbers, for which it is {assumed}."
        )
    return f"{when}, the condition is {values['good']} on the good side and {values['bad']} on the bad side."


def assurance(divergence: Divergence) -> str:
    if divergence.is_confirmed:
        return "Confirmed: both sides, rebuilt with marks in the branch, print what they did and show this."
    return "Not confirmed by a rebuild: this is read from line tables, which an optimiser can make misleading."


def alike(result: TraceResult) -> str:
    marked = f" ({result.marked:,} in builds with marks)" if result.marked else ""
    return f"{count(result.compared, 'branch', 'es')} compared and alike{marked}"


def groups(result: TraceResult) -> list[Concept]:
    """The concepts that several functions share, the most specific first."""
    shared = (concept for concept in result.concepts if concept.attributes and len(concept.functions) > 1)
    return sorted(shared, key=lambda concept: (-len(concept.attributes), -len(concept.functions)))


def render(result: TraceResult) -> str:
    return paragraphs(part(result) for part in (_head, _divergence, _undecided, _functions, _groups, _notes))


def _short(text: str, width: int = _WIDTH) -> str:
    return printable(text if len(text) <= width else text[: width - 3] + "...")


def _head(result: TraceResult) -> Iterator[str]:
    configurations = result.good.configuration, result.bad.configuration
    return heading(result.verdict, _COLOURS[result.verdict], headline(result), *configurations)


def _divergence(result: TraceResult) -> Iterator[str]:
    if found := result.divergence:
        yield (
            style(printable(f"{found.file}:{found.line}:{found.column}"), bold=True) + f": in {_short(found.function)}"
        )
        yield style(f"{found.line:>5} | ", dim=True) + _short(found.source.expandtabs(4))
        yield f"  {account(found)}"
        yield f"  {assurance(found)}"


def _undecided(result: TraceResult) -> Iterator[str]:
    if not result.undecided:
        return
    branches = count(len(result.undecided), "branch", "es")
    yield (
        f"It may not be the first: {branches} cannot be told." if result.divergence else f"{branches} cannot be told:"
    )
    for item in result.undecided[:_SHOWN]:
        condition = f" {_short(item.condition, 40)}:" if item.condition else ""
        yield f"  {printable(item.file)}:{item.line}:{condition} {printable(item.reason)}"
    yield from more(result.undecided, _SHOWN)


def _functions(result: TraceResult) -> Iterator[str]:
    changed = [function for function in result.functions if function.change]
    if changed:
        yield "Functions, by the change in their floating-point arithmetic:"
    for place, function in enumerate(changed[:_SHOWN], 1):
        file = f" ({printable(function.file)})" if function.file else ""
        how = f": {', '.join(function.attributes)}" if function.attributes else ""
        yield f"  {place}. {style(_short(function.function), bold=True)}{file}{how}"
        for label in sorted(function.good.keys() | function.bad.keys()):
            good, bad = function.good.get(label, 0), function.bad.get(label, 0)
            if label.endswith("arithmetic") and good != bad:
                yield f"       {label:<26}{good:>15,} -> {bad:,}"
    yield from more(changed, _SHOWN)


def _groups(result: TraceResult) -> Iterator[str]:
    if shared := groups(result):
        yield "Changed alike:"
    for concept in shared[: _SHOWN // 2]:
        yield f"  {_short(', '.join(concept.functions))}"
        yield f"       {', '.join(concept.attributes)}"


def _notes(result: TraceResult) -> Iterator[str]:
    if result.outputs_differ and not result.divergence:
        yield "The outputs differ; `ciel isolate` names the expressions that make them."
    elif not result.outputs_differ:
        yield "Standard output and exit status agree."
    yield from (f"note: {printable(note)}" for note in result.notes)
    blocks = f"{result.good.blocks:,} and {result.bad.blocks:,} blocks traced"
    yield style(f"{alike(result)}, {blocks}", dim=True)
