"""Fixes for Fortran that call a helper, such as `fp_barrier(a * b) - c`.

Each helper is a small module that the patch puts at the top of the file that uses it, so the build needs no new file.
"""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from ciel.promote.edits import Edit, Layer, Replace, Wrap
from ciel.source import lexer
from ciel.source.fortran.lines import Statement
from ciel.source.fortran.syntax import Kind, read_statement
from ciel.source.model import Form, Format, ParsedUnit, Site
from ciel.source.text import EXPANSION_LIMIT

_TEMPLATE = Path(__file__).with_name("native") / "strict.f90.j2"
_REALS = (Format.FLOAT, Format.DOUBLE, Format.GENERIC)
_WIDER = {
    Format.COMPLEX_FLOAT: ("kind(1d0)", "kind(1.0)"),
    Format.COMPLEX_DOUBLE: ("selected_real_kind(r=650)", "kind(1d0)"),
}
"""A kind in which squares do not overflow, and the operation's own."""
_IN_ORDER = ("sum", "dot_product", "matmul")
_LONGEST_STEM = 24


def strictly(unit: ParsedUnit, site: Site, barrier: str = "barrier") -> list[Edit]:
    """Complex arithmetic is done in a wider kind. Nothing for a site that no helper suits."""
    if site.format in _WIDER and site.form is Form.BINARY:
        wider, own = (f", kind={kind})" for kind in _WIDER[site.format])
        return [Wrap(site.operands[0].span, "cmplx(", wider, Layer.OPERAND), Wrap(site.span, "cmplx(", own)]
    if site.file != unit.main or site.format not in _REALS or not site.regions:
        return []
    if site.operation in (*_IN_ORDER, "isnan"):
        return [*_using(unit, site, site.operation), Replace(site.operator, f"fp_{site.operation}(")]
    spans = [item.core for item in site.operands if item.format in _REALS or site.format is Format.GENERIC]
    if site.form in (Form.BINARY, Form.NEGATION, Form.CALL) and site.operation not in (
        "isfinite",
        "round",
        "floor",
        "ceil",
    ):
        spans.append(site.span)
    return [*_using(unit, site, barrier), *(Wrap(span, f"fp_{barrier}(", ")", Layer.OPERAND) for span in spans)]


def keeping_subnormals(unit: ParsedUnit, site: Site) -> list[Edit]:
    """A call ahead of the outermost construct that holds the site."""
    if site.file != unit.main or len(site.regions) < 2:
        return []
    first = _statement_at(unit, site.regions[1][1])
    if _kind(unit, first) is Kind.OTHER_BRANCH:
        first = _opening(unit, first)
    text = unit.files[site.file].text
    begin = text.rfind("\n", 0, first.start // EXPANSION_LIMIT) + 1
    call = f"{_indent(unit, first)}call fp_keep_subnormals()\n"
    return [*_using(unit, site, "keep_subnormals"), _inserted(text, begin, call)]


def _kind(unit: ParsedUnit, statement: Statement) -> Kind:
    assert unit.fortran
    return read_statement(statement, unit.fortran.form.is_fixed, True).kind


def _opening(unit: ParsedUnit, branch: Statement) -> Statement:
    """The IF that an ELSE belongs to."""
    assert unit.fortran
    depth, statements = 0, unit.fortran.statements
    for statement in reversed(statements[: statements.index(branch)]):
        depth += {Kind.END_BRANCH: 1, Kind.BRANCH: -1}.get(_kind(unit, statement), 0)
        if depth < 0:
            return statement
    return statements[0]


def _statement_at(unit: ParsedUnit, position: int) -> Statement:
    assert unit.fortran
    own = [item for item in unit.fortran.statements if item.file == unit.main and item.runs]
    return next((item for item in reversed(own) if item.start <= position), own[0])


def _indent(unit: ParsedUnit, statement: Statement) -> str:
    text, start = unit.files[unit.main].text, statement.start // EXPANSION_LIMIT
    return re.sub(r"\S", " ", text[text.rfind("\n", 0, start) + 1 : start].removeprefix(lexer.BOM))


def _using(unit: ParsedUnit, site: Site, helper: str) -> list[Edit]:
    """The helper's module, and its USE after the first statement of the site's procedure."""
    assert unit.fortran
    text, header = unit.files[unit.main].text, _statement_at(unit, site.regions[0][1])
    stem = re.sub(r"\W", "_", Path(unit.main).stem, flags=re.ASCII)[:_LONGEST_STEM]
    module = f"fp_{helper}_in_{stem}"
    top = len(lexer.BOM) if text.startswith(lexer.BOM) else 0
    if _kind(unit, header) in (Kind.UNIT, Kind.PROCEDURE, Kind.BODY):
        after = text.find("\n", header.span(0, len(header.text))[1] // EXPANSION_LIMIT) + 1
    else:
        after = max(top, text.rfind("\n", 0, header.start // EXPANSION_LIMIT) + 1)
    source = _module(helper, module)
    if not unit.fortran.form.is_fixed:
        source = re.sub(r"(?m)^ {6}", "", source)
    use = f"{_indent(unit, header)}  use {module}\n"
    return [_inserted(text, top, source), _inserted(text, after, use)]


def _inserted(text: str, offset: int, lines: str) -> Edit:
    return Replace((offset * EXPANSION_LIMIT,) * 2, lines.replace("\n", "\r\n") if "\r\n" in text else lines)


@functools.cache
def _module(helper: str, module: str) -> str:
    import jinja2

    template = jinja2.Template(_TEMPLATE.read_text(), trim_blocks=True, lstrip_blocks=True)
    return str(template.render(helper=helper, module=module))


def modules_first(edits: Iterable[Edit]) -> list[Edit]:
    """In a main program with no first statement, a USE is inserted at the same place as the modules."""
    return sorted(edits, key=lambda edit: ["module", "use", ""].index(_opens(edit)))


def _opens(edit: Edit) -> str:
    found = re.match(r"\s*(module|use) fp_", edit.text) if isinstance(edit, Replace) else None
    return found[1] if found else ""
