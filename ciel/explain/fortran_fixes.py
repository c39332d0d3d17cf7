"""The changes that a Fortran programmer would make at a culprit, the mildest first. Builds decide which one works."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ciel.explain.fortran_helpers import keeping_subnormals, modules_first, strictly
from ciel.promote.edits import Edit, Replace, Wrap, apply
from ciel.source import lexer
from ciel.source.fortran.lines import Form as LineForm
from ciel.source.model import Form, ParsedUnit, Site
from ciel.source.text import EXPANSION_LIMIT, SourceFile, Span

Fix = Callable[[ParsedUnit, Site], list[Edit]]
_FREE_WIDTH = 132
_KIND = re.compile(r"\breal\s*\(\s*(?:kind\s*=\s*)?([a-z]\w*)\s*\)", re.I)


def _arithmetic(unit: ParsedUnit, site: Site) -> list[Site]:
    """That of its statement."""
    return [
        item
        for item in unit.sites
        if (item.file, item.regions) == (site.file, site.regions) and item.form is Form.BINARY
    ]


def _enclosed(unit: ParsedUnit, site: Site, spans: Sequence[Span]) -> list[Edit]:
    grouped = {
        operand.core for item in _arithmetic(unit, site) for operand in item.operands if operand.core != operand.span
    }
    return [Wrap(span, "(", ")") for span in spans if span not in grouped]


def _named_kind(unit: ParsedUnit, site: Site) -> list[Edit]:
    """By the name that its file uses most for a kind."""
    names = Counter(_KIND.findall(unit.files[site.file].text)).most_common(1)
    return _with_kind(site, names[0][0] if names else "8")


def _with_kind(site: Site, kind: str) -> list[Edit]:
    return [Wrap(operand.core, "", f"_{kind}") for operand in site.operands]


def _products(unit: ParsedUnit, site: Site) -> list[Edit]:
    """A compiler may not fuse or regroup across parentheses."""
    if site.form is Form.LITERAL:
        return _named_kind(unit, site)
    cores = {site.span, *(operand.core for operand in site.operands)}
    return _enclosed(
        unit, site, [item.span for item in _arithmetic(unit, site) if item.operation == "mul" and item.span in cores]
    )


def _every_step(unit: ParsedUnit, site: Site) -> list[Edit]:
    if site.form is Form.LITERAL:
        return _with_kind(site, "8")
    return _enclosed(unit, site, [item.span for item in _arithmetic(unit, site)])


def _with_neighbours(unit: ParsedUnit, site: Site) -> list[Edit]:
    """A compiler also regroups across statements, as when it cancels the `t = s + y` and `t - s` of a Kahan sum."""
    if site.form is not Form.BINARY:
        return _every_step(unit, site)
    block = [item for item in unit.sites if (item.file, item.regions[:-1]) == (site.file, site.regions[:-1])]
    sums = [item for item in block if item.form is Form.BINARY and item.operation in ("add", "sub")]
    return [*_every_step(unit, site), *(edit for item in sums for edit in _enclosed(unit, item, [item.span]))]


def _scalar_loop(unit: ParsedUnit, site: Site) -> list[Edit]:
    """Each compiler takes the other's directive for a comment."""
    text = unit.files[site.file].text
    start = next((at // EXPANSION_LIMIT for kind, at in reversed(site.regions) if kind == "loop"), None)
    if start is None or site.form in (Form.ALGORITHM, Form.LITERAL):
        return _products(unit, site)
    begin = text.rfind("\n", 0, start) + 1
    newline = "\r\n" if "\r\n" in text else "\n"
    directives = Replace((begin * EXPANSION_LIMIT,) * 2, f"!GCC$ NOVECTOR{newline}!DIR$ NOVECTOR{newline}")
    return [directives, *_products(unit, site)]


def _by_helper(barrier: str) -> Fix:
    def fix(unit: ParsedUnit, site: Site) -> list[Edit]:
        return _named_kind(unit, site) if site.form is Form.LITERAL else strictly(unit, site, barrier)

    return fix


def _unflushed(unit: ParsedUnit, site: Site) -> list[Edit]:
    return [*keeping_subnormals(unit, site), *_products(unit, site)]


def _strict_and_unflushed(unit: ParsedUnit, site: Site) -> list[Edit]:
    return [*keeping_subnormals(unit, site), *_by_helper("barrier")(unit, site)]


_UNFLUSHED = "a call that ends the flushing of subnormals in its thread, from there on"
FIXES: dict[str, Fix] = {
    "parentheses around products": _products,
    "parentheses around each operation": _every_step,
    "a directive that keeps the loop scalar": _scalar_loop,
    "parentheses around each sum of the block": _with_neighbours,
    "strict operations": _by_helper("barrier"),
    "strict operations that a pure procedure may use": _by_helper("pure_barrier"),
    _UNFLUSHED: _unflushed,
    f"strict operations and {_UNFLUSHED}": _strict_and_unflushed,
}


def patched_text(file: SourceFile, edits: Sequence[Edit], form: LineForm) -> str:
    """A line that grows too long is continued."""
    old = set(lexer.NEWLINE.split(file.text))
    lines = re.findall(r"([^\r\n]*)(\r\n|\r|\n|$)", apply(file, modules_first(edits), keep_lines=False))
    fixed_tails = _tails(file.text, form)
    return "".join(
        line + ending if line in old else (ending or "\n").join(_fitted(line, form, fixed_tails)) + ending
        for line, ending in lines
    )


def _tails(text: str, form: LineForm) -> set[str]:
    """What fixed form ignores at the ends of lines, such as sequence numbers."""
    return {line[form.width :] for line in lexer.NEWLINE.split(text)} - {""} if form.is_fixed and form.width else set()


def _fitted(line: str, form: LineForm, tails: set[str]) -> Iterator[str]:
    width = form.width or (len(line) if form.is_fixed else _FREE_WIDTH)
    tail = max((tail for tail in tails if line.endswith(tail) and len(line) - len(tail) > width), key=len, default="")
    code = line.removesuffix(tail).rstrip() if tail else line
    while len(code.partition("!")[0].rstrip()) > width:
        cut = code.rfind(" ", width // 2, width - 1)
        cut = cut if cut > 0 else width - 1
        yield code[:cut] if form.is_fixed else f"{code[:cut]}&"
        code = f"     &{code[cut:]}"
    yield code.ljust(width) + tail if tail else code
