"""The local variables that have no value when their scope is entered."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ciel.source.fortran.expressions import Expression, Shape
from ciel.source.fortran.outline import Placed
from ciel.source.fortran.scopes import Category, Scope
from ciel.source.fortran.syntax import Kind


class Unset(NamedTuple):
    name: Expression
    """Where its scope first reads it; if it only assigns to it, where it first does."""
    placed: Placed
    """The statement that does so."""
    start: int
    """The position of the first statement of its scope, in the same file."""


def unset_locals(statements: Sequence[Placed]) -> Iterator[Unset]:
    """The numeric ones. `statements` are the executable ones of a unit."""
    firsts: dict[Scope, Placed] = {}
    seen: dict[tuple[Scope, str], Unset] = {}
    read: set[tuple[Scope, str]] = set()
    for placed in statements:
        syntax, scope = placed.syntax, placed.within.scope
        called = re.match(r"([\w$]+) ?\(", syntax.text) if syntax.kind is Kind.ASSIGNMENT else None
        target = scope.find(called[1]) if called else None
        if scope not in firsts and target and not target.is_array:  # a statement function
            continue
        firsts.setdefault(scope, placed)
        parts = sorted(syntax.parts(), key=lambda item: item.begin)
        callees = {item.parts[0].begin for item in parts if item.shape is Shape.CALL or item.word == "subroutine_call"}
        targets = {item.begin for item in parts if item.shape is Shape.BINARY and item.word == "="}
        for item in (item for item in parts if item.shape is Shape.NAME):
            home = _home(scope, item.word, item.begin in callees, seen)
            if not home or home not in firsts or (home, item.word) in read:
                continue
            first = firsts[home].syntax.statement
            if first.file != syntax.statement.file:
                continue
            if item.begin in targets:
                seen.setdefault((home, item.word), Unset(item, placed, first.start))
            else:
                seen[home, item.word] = Unset(item, placed, first.start)
                read.add((home, item.word))
    yield from seen.values()


def _home(scope: Scope, name: str, has_arguments: bool, seen: Container[tuple[Scope, str]]) -> Scope | None:
    """The scope of a numeric variable that has no value when that scope is entered."""
    symbol = scope.find(name)
    if scope.type_of(name).category > Category.COMPLEX or (has_arguments and not (symbol and symbol.is_array)):
        return None
    if symbol:
        return None if symbol.is_given or symbol.scope.saves_all or name in symbol.scope.saved else symbol.scope
    while scope.host and (scope.is_construct or (scope.host, name) in seen):
        scope = scope.host
    return None if scope.saves_all or name in scope.saved else scope
