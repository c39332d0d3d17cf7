"""Where a site was written: in its own file, in a macro's arguments, or in the body of a macro, however nested."""

import itertools
from dataclasses import dataclass

from ciel.source import lexer
from ciel.source.model import ParsedUnit, Site
from ciel.source.text import EXPANSION_LIMIT, OWN_TEXT, Scope, SourceFile, Span


@dataclass(frozen=True)
class Written:
    """Byte offsets in `file`."""

    file: str
    span: Span
    operator: Span
    operands: tuple[Span, ...]
    in_macro: bool
    """Whether it is in a macro's body, and so serves other uses too."""


def locate(unit: ParsedUnit, site: Site) -> Written | None:
    """The outermost text that holds the site. None when no one stretch does, as when a macro pastes it together."""
    file = unit.files[site.file]
    spans = [site.span, *(operand.span for operand in site.operands)]
    spans += [site.operator] if site.operator[0] < site.operator[1] else []
    edges = [(_edge(file, begin, False), _edge(file, end, True)) for begin, end in spans]
    symbols = lexer.words(file.expanded[file.index(site.operator[0]) : file.index(site.operator[1])])
    for scope in sorted(edges[0][0]):
        name = site.file if scope == OWN_TEXT else scope.file
        if name and all(scope in side for pair in edges for side in pair):
            whole, *parts = ((begins[scope], ends[scope]) for begins, ends in edges)
            operator = parts.pop() if len(parts) > len(site.operands) else (whole[0], whole[0])
            is_ordered = all(a[1] <= b[0] for a, b in itertools.pairwise(parts)) and all(a < b for a, b in parts)
            is_whole = is_ordered and _is_all_within(file, site.span, scope, whole)
            if is_whole and lexer.words(unit.files[name].text[slice(*operator)]) == symbols:
                return Written(name, whole, operator, tuple(parts), scope != OWN_TEXT)
    return None


def _edge(file: SourceFile, position: int, is_end: bool) -> dict[Scope, int]:
    """Its offset in each scope where it lies between two stretches of text, and not inside a parameter or a use."""
    expansion = file.expansion_at(position)
    if not expansion:
        return {OWN_TEXT: position // EXPANSION_LIMIT}
    edges = [token.span()[is_end] for token in lexer.tokens(expansion.text)]
    if position % EXPANSION_LIMIT not in edges or len(edges) != len(expansion.places):
        return {}
    index = edges.index(position % EXPANSION_LIMIT)
    beside = index + (1 if is_end else -1)
    outer = expansion.places[beside] if 0 <= beside < len(edges) else {}
    own = expansion.places[index]
    return {scope: span[is_end] for scope, span in own.items() if not _holds(span, outer.get(scope))}


def _holds(span: Span, other: Span | None) -> bool:
    return other is not None and span[0] <= other[0] and other[1] <= span[1]


def _is_all_within(file: SourceFile, positions: Span, scope: Scope, span: Span) -> bool:
    """Whether each expanded token between two positions comes from `span`. Of `a * a`, in a macro whose parameter is
    `a`, both ends come from the argument, but the middle does not."""
    for expansion in filter(None, map(file.expansion_at, positions)):
        for token, places in zip(lexer.tokens(expansion.text), expansion.places, strict=True):
            is_between = positions[0] <= expansion.begin * EXPANSION_LIMIT + token.start() < positions[1]
            if is_between and not _holds(span, places.get(scope)):
                return False
    return True
