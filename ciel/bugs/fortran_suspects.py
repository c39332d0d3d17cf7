"""Where a Fortran unit could have a bug: its local variables, its subscripts, and arguments that are passed twice."""

import re
from collections.abc import Iterator, Mapping

from ciel.bugs.slots import NUMBER
from ciel.bugs.suspects import Fault, Suspect
from ciel.promote.edits import Edit, Replace, Wrap
from ciel.source.fortran.expressions import Expression, Shape, UnreadableError
from ciel.source.fortran.outline import Outline, Placed
from ciel.source.fortran.scopes import Category, Scope
from ciel.source.fortran.syntax import Kind, Syntax
from ciel.source.text import SourceFile

ZERO = " = 0"
"""How the statement that initialises a variable ends."""
_Files = Mapping[str, SourceFile]


def fortran_suspects(outline: Outline, files: _Files, sought: Fault) -> Iterator[Suspect]:
    statements = [placed for placed in outline.placed if placed.syntax.statement.runs and not placed.initialised]
    if sought is Fault.UNINITIALISED:
        yield from _locals(statements, files)
        return
    for placed in statements:
        for item in _parts(placed.syntax):
            if sought is Fault.INDEX and item.shape is Shape.CALL:
                yield from _subscripts(placed, item, files)
            elif sought is Fault.ARGUMENTS and item.word == "argument_list":
                yield from _repeated(placed, item, files)


def _parts(syntax: Syntax) -> Iterator[Expression]:
    try:
        pending = list(syntax.expressions)
    except (UnreadableError, RecursionError):
        return
    while pending:
        yield (item := pending.pop())
        pending += item.parts


def _suspect(placed: Placed, fault: Fault, at: tuple[int, int], subject: str, edit: Edit, files: _Files) -> Suspect:
    file = files[placed.syntax.statement.file]
    lines = range(file.line(at[0]), file.line(at[1]) + 1)
    return Suspect(fault, file.name, at[0], subject, (edit,), lines, file, function=placed.within.function)


def _written(syntax: Syntax, item: Expression) -> str:
    return "".join(syntax.statement.text[at] for at in syntax.indexes[item.begin : item.end])


def _locals(statements: list[Placed], files: _Files) -> Iterator[Suspect]:
    """Each is set before the first statement of its scope, and placed where that scope first names it."""
    firsts: dict[Scope, Placed] = {}
    seen: set[tuple[Scope, str]] = set()
    for placed in statements:
        syntax, scope = placed.syntax, placed.within.scope
        called = re.match(r"([\w$]+) ?\(", syntax.text) if syntax.kind is Kind.ASSIGNMENT else None
        target = scope.find(called[1]) if called else None
        if scope not in firsts and target and not target.is_array:  # a statement function
            continue
        firsts.setdefault(scope, placed)
        parts = sorted(_parts(syntax), key=lambda item: item.begin)
        callees = {item.parts[0].begin for item in parts if item.shape is Shape.CALL or item.word == "subroutine_call"}
        for item in (item for item in parts if item.shape is Shape.NAME):
            home = _home(scope, item.word, item.begin in callees, seen)
            first = firsts.get(home) if home else None
            if (
                home
                and first
                and (home, item.word) not in seen
                and first.syntax.statement.file == syntax.statement.file
            ):
                seen.add((home, item.word))
                start = first.syntax.statement.start
                edit = Replace((start, start), f"{item.word}{ZERO}")
                subject = f"`{_written(syntax, item)}`"
                yield _suspect(placed, Fault.UNINITIALISED, syntax.span(item.begin, item.end), subject, edit, files)


def _home(scope: Scope, name: str, has_arguments: bool, seen: set[tuple[Scope, str]]) -> Scope | None:
    """The scope of a numeric variable that has no value when that scope is entered."""
    symbol = scope.find(name)
    if scope.type_of(name).category > Category.COMPLEX or (has_arguments and not (symbol and symbol.is_array)):
        return None
    if symbol:
        return None if symbol.is_given or symbol.scope.saves_all or name in symbol.scope.saved else symbol.scope
    while scope.host and (scope.is_construct or (scope.host, name) in seen):
        scope = scope.host
    return None if scope.saves_all or name in scope.saved else scope


def _subscripts(placed: Placed, item: Expression, files: _Files) -> Iterator[Suspect]:
    syntax, (array, *subscripts) = placed.syntax, item.parts
    symbol = placed.within.scope.symbol_of(array)
    name = syntax.text[array.begin : array.end]
    if not symbol or not symbol.is_array or "'" in name:
        return
    for dimension, subscript in enumerate(subscripts[:-1] if symbol.has_open_end else subscripts, 1):
        if subscript.shape not in (Shape.OTHER, Shape.KEYWORD):
            bounds = f"lbound({name}, {dimension}, 8), ubound({name}, {dimension}, 8)"
            edit = Wrap(syntax.span(subscript.begin, subscript.end), f"ciel_index({NUMBER}_4, int(", f", 8), {bounds})")
            subject = f"`{_written(syntax, item)}`"
            yield _suspect(placed, Fault.INDEX, syntax.span(item.begin, item.end), subject, edit, files)


def _repeated(placed: Placed, item: Expression, files: _Files) -> Iterator[Suspect]:
    """In parentheses, an argument is a copy."""
    syntax = placed.syntax
    arguments = [part.parts[0] if part.shape is Shape.KEYWORD else part for part in item.parts]
    names = [_variable(argument) for argument in arguments]
    for argument, name in zip(arguments, names, strict=True):
        if name and names.count(name) > 1:
            span = syntax.span(argument.begin, argument.end)
            yield _suspect(
                placed, Fault.ARGUMENTS, span, f"`{_written(syntax, argument)}`", Wrap(span, "(", ")"), files
            )


def _variable(item: Expression) -> str:
    """What it is a part of, such as `grid%u` for `grid%u(2:n)`."""
    if item.shape is Shape.CALL:
        return _variable(item.parts[0])
    if item.shape is Shape.MEMBER:
        return f"{_variable(item.parts[0])}%{item.word}"
    return item.word if item.shape is Shape.NAME else ""
