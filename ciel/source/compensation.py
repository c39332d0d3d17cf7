"""Finds the sums whose rounding error the program computes, as a compensated sum, a two-sum or a Veltkamp split does.

    t = s + y;
    c = (t - s) - y;

Three additions that algebra would reduce to zero have no other purpose. They work only as they are written, and
when rounded to nearest.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ciel.source import lexer
from ciel.source.model import Form, ParsedUnit, Site, SiteKey
from ciel.source.text import SourceFile, Span

_Words = tuple[str, ...]
_SIGNS = {"add": 1, "sub": -1}
_STATEMENT_ENDS = (";", "{", "}")
_LONGEST_TARGET = 120


@dataclass(frozen=True)
class _Sum:
    site: Site
    terms: tuple[tuple[_Words, int], ...]
    """Its two operands, each with its sign."""
    names: frozenset[_Words]
    """How another sum can refer to it: by its own text, or by what it is assigned to."""

    def using(self, earlier: "_Sum") -> Iterator[tuple[int, _Words, int]]:
        """For an operand that is `earlier`: its sign, and the other operand with its sign."""
        for (operand, sign), (other, other_sign) in (self.terms, self.terms[::-1]):
            if operand in earlier.names and earlier.site.span[1] <= self.site.span[1] and self is not earlier:
                yield sign, other, other_sign


def compensated(unit: ParsedUnit) -> set[SiteKey]:
    """The sites that must round to nearest."""
    functions: dict[tuple[str, object], list[Site]] = {}
    for site in unit.sites:
        if site.operation in _SIGNS and site.form in (Form.BINARY, Form.COMPOUND):
            functions.setdefault((site.file, site.regions[:1]), []).append(site)
    return {key for (name, _), sites in functions.items() for key in _in_function(unit.files[name], sites)}


def _in_function(file: SourceFile, sites: list[Site]) -> Iterator[SiteKey]:
    sums = [_read(file, site) for site in sorted(sites, key=lambda site: (site.span[1], -site.span[0]))]
    users: dict[_Words, list[_Sum]] = {}
    for item in sums:
        for operand, _ in item.terms:
            users.setdefault(operand, []).append(item)
    copies = _copies(file, sites)

    def after(earlier: _Sum) -> Iterator[tuple[_Sum, int, _Words, int]]:
        for name in earlier.names:
            for later in users.get(name, ()):
                yield from ((later, *use) for use in later.using(earlier))

    for first in sums:
        for second, first_sign, removed, removed_sign in after(first):
            for (one, one_sign), (other, other_sign) in (first.terms, first.terms[::-1]):
                if not _same(removed, one, copies) or first_sign * one_sign + removed_sign:
                    continue
                for _, second_sign, last, last_sign in after(second):
                    if _same(last, other, copies) and not second_sign * first_sign * other_sign + last_sign:
                        yield from _steps(first, second, sums)


def _steps(first: _Sum, second: _Sum, sums: list[_Sum]) -> Iterator[SiteKey]:
    """The two sums, and the later ones that take only their operands and results."""
    yield from (first.site.key, second.site.key)
    known = {*first.names, *second.names, *(operand for item in (first, second) for operand, _ in item.terms)}
    made = set(second.names)
    for later in sums:
        operands = {operand for operand, _ in later.terms}
        if later.site.span[1] >= second.site.span[1] and operands <= known and operands & made:
            known |= later.names
            made |= later.names
            yield later.site.key


def _words(file: SourceFile, span: Span) -> _Words:
    return tuple(lexer.words(file.expanded[file.index(span[0]) : file.index(span[1])]))


def _read(file: SourceFile, site: Site) -> _Sum:
    left, right = (_words(file, operand.core) for operand in site.operands)
    names = {left} if site.form is Form.COMPOUND else {_words(file, site.span), *_targets(file, site.span)}
    if site.is_fortran:
        names = {_words(file, site.span), tuple(lexer.words(site.target_text or ""))}
    return _Sum(site, ((left, 1), (right, _SIGNS[site.operation])), frozenset(names))


def _targets(file: SourceFile, span: Span) -> Iterator[_Words]:
    """Each ending of what stands before `=`: one of them is the target, without the type that may precede it."""
    begin, end = map(file.index, span)
    before = lexer.words(file.expanded[max(begin - _LONGEST_TARGET, 0) : begin])
    following = next(lexer.tokens(file.expanded, end), None)
    while before[-1:] == ["("]:
        before.pop()
    if before[-1:] == ["="] and following and following[0] in (";", ",", ")"):
        target = list(itertools.takewhile(lambda word: word not in _STATEMENT_ENDS, reversed(before[:-1])))[::-1]
        yield from (tuple(target[start:]) for start in range(len(target)))


def _copies(file: SourceFile, sites: list[Site]) -> set[frozenset[_Words]]:
    """The pairs of variables in assignments such as `old = sum;`."""
    begin = file.index(min(site.span[0] for site in sites))
    end = file.index(max(site.span[1] for site in sites))
    words = lexer.words(file.expanded[max(begin - 4 * _LONGEST_TARGET, 0) : end])
    fours = zip(words, words[1:], words[2:], words[3:], strict=False)
    return {frozenset({(a,), (b,)}) for a, sign, b, close in fours if sign == "=" and close in (";", ",")}


def _same(one: _Words, other: _Words, copies: set[frozenset[_Words]]) -> bool:
    return one == other or frozenset({one, other}) in copies
