"""A hunt as text for a terminal, and as a Markdown table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from click import style

from ciel.hunt.function import Function, Scalar, literal
from ciel.hunt.outcomes import EXCEPTIONS, FAILURES, Kind
from ciel.hunt.result import Finding, Hunt, Outcome, Searched
from ciel.report import terminal
from ciel.report.printable import printable

_TESTS = {Kind.NAN: "isnan({})", Kind.PLUS_INF: "{} == INFINITY", Kind.MINUS_INF: "{} == -INFINITY"}


def render(hunt: Hunt) -> str:
    blocks = [block for one in hunt.searched for block in _function(one, hunt.configurations)]
    return "\n\n".join([*blocks, style(_effort(hunt), dim=True)])


def table(hunt: Hunt) -> str:
    """One row a function, with an input for each kind."""
    if len(hunt.configurations) == 2:
        head = ["function", "inputs", "good", "bad", "ulps"]
        rows = [_disagreement_cells(one) for one in hunt.searched]
        if any(one.isolation for one in hunt.searched):
            head.append("isolation")
            rows = [[*row, _isolation_cell(one)] for row, one in zip(rows, hunt.searched, strict=True)]
        summary = f"The sides disagree in {_share(sum(bool(one.findings) for one in hunt.searched), hunt)}."
    else:
        seen = {finding.outcome.kind for one in hunt.searched for finding in one.findings}
        kinds = [*EXCEPTIONS, *(kind for kind in FAILURES if kind in seen)]
        head = ["function", *(kind.label for kind in kinds)]
        rows = [[_cell(one, kind) for kind in kinds] for one in hunt.searched]
        found = [[item for item in one.findings if item.outcome.kind in EXCEPTIONS] for one in hunt.searched]
        plain = sum(any(not item.needs_subnormal for item in items) for items in found)
        summary = (
            f"Exceptions in {_share(sum(map(bool, found)), hunt)}, and in {_share(plain, hunt)} without a subnormal "
            "input."
        ) + " \\* Seen only with a subnormal input." * any(cell.endswith("*") for row in rows for cell in row)
    names = _names(hunt)
    rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
    lines = [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows)]
    noted = defaultdict(list)
    for name, one in zip(names, hunt.searched, strict=True):
        for note in one.notes:
            noted[note].append(name)
    notes = [f"- {', '.join(functions)}: {_code(note)}" for note, functions in noted.items()]
    return "\n".join([*lines, "", summary, _effort(hunt), *[""] * bool(notes), *notes])


def _effort(hunt: Hunt) -> str:
    return f"{sum(one.calls for one in hunt.searched):,} calls, seed {hunt.seed}, {hunt.seconds:.1f} s"


def _share(count: int, hunt: Hunt) -> str:
    return f"{count} of {len(hunt.searched)} functions ({count / len(hunt.searched):.0%})"


def _code(text: str) -> str:
    return f"`{re.sub('[`|]', '?', printable(text))}`"


def _names(hunt: Hunt) -> list[str]:
    """Overloads have their types."""
    functions = [one.function for one in hunt.searched]
    counts = Counter(function.name for function in functions)
    types = (f"({', '.join(parameter.spelled for parameter in function.parameters)})" for function in functions)
    return [_code(f.name + text * (counts[f.name] > 1)) for f, text in zip(functions, types, strict=True)]


def _inputs(inputs: tuple[float, ...], function: Function) -> str:
    """Exact, since a rounded input often lies on the other side of the boundary."""
    return ", ".join(_decimal(value, p.scalar) for p, value in zip(function.parameters, inputs, strict=True))


def _cell(one: Searched, kind: Kind) -> str:
    found = (item for item in one.findings if item.outcome.kind is kind)
    if not (first := min(found, key=lambda item: item.needs_subnormal, default=None)):
        return ""
    return _inputs(first.normal_inputs or first.inputs, one.function) + " \\*" * first.needs_subnormal


def _disagreement_cells(one: Searched) -> list[str]:
    if not one.findings or not (first := one.findings[0]).good:
        return ["", "", "", "0"]
    sides = (_shown(side, one.function) for side in (first.good, first.outcome))
    return [_inputs(first.inputs, one.function), *sides, "" if first.ulps is None else f"{first.ulps:.4g}"]


def _isolation_cell(one: Searched) -> str:
    if not one.isolation:
        return ""
    places = dict.fromkeys(_code(f"{culprit.file}:{culprit.line}") for culprit in one.isolation.culprits)
    return ", ".join(places) or one.isolation.verdict


def _decimal(value: float, scalar: Scalar) -> str:
    """The fewest digits that name the value in its own format."""
    return str(np.float32(value)) if scalar is Scalar.FLOAT else repr(value)


def _shown(outcome: Outcome, function: Function) -> str:
    return outcome.ending or "" if outcome.value is None else _decimal(outcome.value, function.result)


def _verb(outcome: Outcome, function: Function) -> str:
    return "gives " * (outcome.value is not None) + _shown(outcome, function)


def _function(one: Searched, configurations: tuple[str, ...]) -> Iterator[str]:
    labels = ("config",) if len(configurations) == 1 else ("good", "bad ")
    sides = [f"  {label}  {printable(text)}" for label, text in zip(labels, configurations, strict=True)]
    yield "\n".join([style(printable(one.function.signature), bold=True), *sides])
    for finding in one.findings:
        yield "\n".join(_finding(finding, one.function))
    if not one.findings:
        what = "NaN, infinity or subnormal" if len(configurations) == 1 else "disagreement"
        yield style("nothing found", fg="green", bold=True) + f": no {what} in {one.calls:,} calls"
    if one.isolation:
        yield terminal.render(replace(one.isolation, differences=(), tolerance=None))
    if one.notes:
        yield "\n".join(printable(line) for note in one.notes for line in f"note: {note}".splitlines())


def _finding(finding: Finding, function: Function) -> Iterator[str]:
    kind, call = finding.outcome.kind, function.call(finding.inputs)
    where = _named(finding.inputs, function)
    if finding.good:
        size = "" if finding.ulps is None else f" of {finding.ulps:.4g} ulp{'s' * (finding.ulps != 1)}"
        yield style(f"inconsistency{size}", fg="yellow", bold=True) + f" at {where}"
        yield f"  good {_verb(finding.good, function)}"
        yield f"  bad  {_verb(finding.outcome, function)}"
        yield f"  assert({_test(call, finding.good, function)});"
        return
    yield style(kind.label, fg="red", bold=True) + f" at {where}"
    if kind not in _TESTS:
        yield f"  it {_verb(finding.outcome, function)}"
    if boundary := finding.boundary:
        scalar = next(parameter.scalar for parameter in function.parameters if parameter.name == boundary.argument)
        outside = f"{boundary.argument} = {_decimal(boundary.outside, scalar)}"
        yield f"  it starts here: the next value, {outside}, {_verb(boundary.outcome, function)}"
    if finding.normal_inputs:
        yield f"  it needs no subnormal input: it is also at {_named(finding.normal_inputs, function)}"
    yield f"  {call};" if kind in FAILURES else f"  assert({_test(call, finding.outcome, function)});"


def _named(inputs: tuple[float, ...], function: Function) -> str:
    pairs = zip(function.parameters, inputs, strict=True)
    return ", ".join(f"{parameter.name} = {_decimal(value, parameter.scalar)}" for parameter, value in pairs)


def _test(call: str, outcome: Outcome, function: Function) -> str:
    assert outcome.value is not None
    return _TESTS.get(outcome.kind, f"{{}} == {literal(outcome.value, function.result)}").format(call)
